#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# dracut's queue goes on until this is true.
[ -e /run/srp-root-tried ]

#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# dracut sources this once the root is mounted.
/usr/sbin/srp-root-timers

#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# dracut sources this, as $job, until the root disk is there. Once is enough: it waits by itself.
rm -f -- "${job:?}"
/usr/sbin/srp-connect-root

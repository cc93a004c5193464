#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# dracut sources this in each round of its queue. Once is enough, as srp-connect-root waits by itself.
[ -e /run/srp-root-tried ] || /usr/sbin/srp-connect-root
: >/run/srp-root-tried

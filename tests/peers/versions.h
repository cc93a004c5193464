/* SPDX-License-Identifier: GPL-2.0 */
/* How a block says which version it holds. It is text, so that a shell can write it too. */
#ifndef VERSIONS_H
#define VERSIONS_H

#define VERSION_PREFIX	"version "
/* Of a fixed width, so that memcmp() orders two of them. */
#define VERSION_FORMAT	VERSION_PREFIX "%010u"
#define VERSION_LEN	((int)sizeof(VERSION_PREFIX) - 1 + 10)

#endif

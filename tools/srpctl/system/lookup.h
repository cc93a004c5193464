/* SPDX-License-Identifier: GPL-2.0 */
/* From a name that the user gave to the hosts that it stands for. */
#ifndef SRPCTL_LOOKUP_H
#define SRPCTL_LOOKUP_H

#include "system/host.h"

/* Those that @name stands for: hostN, a disk, a map, an address or a port. */
struct host *find_hosts(const char *name);
/* As above, but @name has to name something. */
struct host *need_hosts(const char *name);
void fail_no_host(const char *name);
/* Whether the user's @name stands for @address, which is as in struct host. */
bool names_address(const char *name, const char *address);

#endif

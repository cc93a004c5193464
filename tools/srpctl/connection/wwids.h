/* SPDX-License-Identifier: GPL-2.0 */
/* Which disk each LUN of a path was. The driver knows that only while the host lasts. */
#ifndef SRPCTL_WWIDS_H
#define SRPCTL_WWIDS_H

#include "system/host.h"

/* Notes the WWIDs of @host's disks. One that was noted before stays, unless we @accept the new. */
void remember_disks(const struct host *host, bool accept);
/* The WWID that was noted for @disk, if it has another now; or NULL. */
const char *former_wwid(const struct host *host, const struct disk *disk);

#endif

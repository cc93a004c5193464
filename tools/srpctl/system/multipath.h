/* SPDX-License-Identifier: GPL-2.0 */
/* The maps of dm-multipath, as the kernel has them. multipathd need not be running. */
#ifndef SRPCTL_MULTIPATH_H
#define SRPCTL_MULTIPATH_H

#include "system/host.h"

struct path {
	const char *node;	/* /dev/sdX; NULL ends a list */
	const char *dir;
	const char *host;	/* hostN, of any driver; empty if it is no SCSI disk */
	const char *dm_state;	/* active or failed; NULL if dm does not tell us */
	const char *state;	/* active, or why it cannot carry I/O */
};

struct map {
	const char *name;	/* NULL ends a list */
	const char *dir;
	struct path *paths;
};

/* All are read once. */
const struct map *all_maps(void);
/* By its name or its node; or NULL. */
const struct map *find_map(const char *name);
/* The one that has the disk at @dir as a path, or NULL. */
const struct map *disk_map(const char *dir);
bool map_has_host(const struct map *map, const char *host);
bool map_has_any(const struct map *map, const struct host *hosts);
bool map_has_only(const struct map *map, const struct host *hosts);
/* Those that are not known to be unable to carry I/O. */
unsigned int active_paths(const struct map *map);
/* Whether nothing has it open, apart from its partitions' devices if they are idle too. */
bool map_is_idle(const struct map *map);

#endif

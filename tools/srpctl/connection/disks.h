/* SPDX-License-Identifier: GPL-2.0 */
/* The logical units, each with all the paths that it should have. */
#ifndef SRPCTL_DISKS_H
#define SRPCTL_DISKS_H

#include "system/multipath.h"
#include "connection/known.h"

struct lu_path {
	const struct known_path *known;
	const struct unit *unit;	/* NULL if the path is gone */
	const struct map *map;		/* that holds it, or NULL */
	const char *state;		/* active, or why it cannot carry I/O */
};

struct lu {
	const char *id;			/* its WWID, or the key of its one path */
	const char *name;		/* of its map, else of a device, else @id */
	const struct map *map;
	struct lu_path *paths;
	size_t count, usable;
};

/* From what open_known() has returned; and then NULL. */
struct lu **group_paths(const struct known_path *paths);
/* All of this machine, which are then remembered. The disks are sent commands only if we @ask. */
struct lu **survey(const struct host *hosts, bool ask);

#endif

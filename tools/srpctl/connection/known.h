/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The paths that this machine has had, and what was at the end of each. The kernel knows that
 * only while a host lasts. We keep it in a file, until the admin forgets or accepts.
 */
#ifndef SRPCTL_KNOWN_H
#define SRPCTL_KNOWN_H

#include "output/record.h"
#include "system/unit.h"
#include "connection/login.h"

struct known_path {
	const char *key;		/* NULL ends a list */
	struct json_object *facts;	/* as learn() and accept_path() write them */
	const struct unit *unit;	/* NULL if the path is gone */
};

struct change {
	const char *what;		/* NULL if there is none */
	const char *was, *now;
	bool fails_io;
};

/*
 * Locks and reads the file, and adds what is new among @units. Returns a path for each of those,
 * in their order, and then the others. Nothing is written before close_known().
 */
struct known_path *open_known(const struct unit *units);
void close_known(void);
/* Why the file could not be read or written; or NULL. */
const char *known_fault(void);

/* Between those two. Each returns whether it has changed anything. */
bool accept_path(const struct known_path *path);
bool forget_path(const struct known_path *path);

/* Whether it leads to another unit than it did. */
bool is_replaced(const struct known_path *path);
/* The first of its size, access and cache mode that is not what it was. Growth is no change. */
struct change find_change(const struct known_path *path);
/* Whether the target has a write cache that the kernel does not flush, and nobody has accepted. */
bool misses_flushes(const struct known_path *path);

/* Whether a rescan would bring a larger size or flushes, and has not yet been tried for that. */
bool is_outdated(const struct known_path *path);
/* Between open_known() and close_known(). */
void note_rescan(const struct known_path *path);

/* The fact "instance", which no other host has had. A host's name is reused. */
const char *host_instance(const struct host *host);
/* The fact "route", which is the same for a saved connection and for any host that serves it. */
const char *host_route(const struct host *host);
const char *login_route(const struct login *login);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* A login: a path that ought to have a host, and what came of that. */
#ifndef SRPCTL_LOGIN_H
#define SRPCTL_LOGIN_H

#include "system/host.h"
#include "connection/advice.h"

/* Which hosts on the same path make a login needless. */
enum sharing {
	SAME_EXTENSION,
	DAEMONS_EXTENSION,	/* that, or path_extension(), as "srp_daemon -n" gives */
	ANY_EXTENSION,
};

struct login {
	const char *line;		/* for add_target; NULL ends a list */
	struct srp_options options;
	const char *address;
	const struct port *port;	/* may be NULL over IP, or if there is a problem */
	bool routed;			/* the route chooses @port, and may choose another later */
	enum sharing sharing;
	const char *asked;		/* the items of @line that the user has chosen */
	const char *name;		/* of its saved connection, or NULL */
	bool skipped;			/* by restore --unattended or --early */
	bool quiet;			/* by --unattended, as its host was there */
	bool chosen;			/* by name, to be forgotten */

	const struct host *host;
	bool tried, is_new;
	struct problem problem;
};

/* login.c. A bad @line is fatal. */
struct login new_login(const struct port *port, const char *line, enum sharing sharing);
/* Over IP, from whichever of @ports the route leads through. */
struct login routed_login(const struct port *ports, const char *line, enum sharing sharing);
void set_extension(struct login *login, __u64 extension);
/* One that differs for each address of a target, and is the same after a reboot. */
__u64 path_extension(const struct srp_options *options);
const struct host *find_session(const struct login *login, const struct host *hosts);
void find_sessions(struct login *logins);
/* The items that were asked for and that the loaded driver lacks, each after a space. */
const char *lost_options(const struct login *login);
/* For those that have neither a host nor a problem. Reports nothing. */
void log_in(struct login *logins);

/* pause.c. "restore --unattended" leaves alone what the admin has disconnected. */
void pause_host(const struct host *host);
bool is_paused(const struct login *login);
void unpause(const struct login *login);

#endif

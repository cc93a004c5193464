/* SPDX-License-Identifier: GPL-2.0 */
/* The saved connections. A @path of NULL is the usual file, and "-" is standard input. */
#ifndef SRPCTL_SAVED_H
#define SRPCTL_SAVED_H

#include "connection/config.h"
#include "connection/login.h"

#define SAVED_FILE "/etc/srp_connections.conf"

/* A file that does not exist is empty, unless it is @needed. */
struct config read_saved(const char *path, bool needed);
/* Returns what is wrong, or NULL. Only the usual file may be missing. */
const char *try_read_saved(struct config *config, const char *path);
/* Exits unless it is good, and of a kind that can be replaced. */
struct config check_saved(const char *path);
/* One for each connection, in their order, with its host if it has one. */
struct login *saved_logins(const struct config *config);
/* Those that have a host. */
void save_logins(const char *path, const struct login *logins);
/* @names ends with NULL. */
void forget_connections(const char *path, const char **names);

#endif

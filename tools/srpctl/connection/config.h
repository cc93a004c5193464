/* SPDX-License-Identifier: GPL-2.0 */
/* The text of the saved connections, described in srpctl(8). Edits keep all else as it is. */
#ifndef SRPCTL_CONFIG_H
#define SRPCTL_CONFIG_H

#include "base/options.h"

#define MAX_CONNECTIONS	16384

struct entry {
	const char *name, *value;
	const char *comment;	/* the rest of its line */
	size_t line;		/* counted from 0 */
};

struct connection {
	const char *name;	/* NULL ends a list */
	const char *port;	/* a name or a GUID; NULL leaves it to the route */
	const char *items;	/* for add_target */
	struct srp_options options;

	struct entry *entries;
	size_t count;
	size_t first_line, last_line;
};

struct config {
	const char *path;
	const char *line_end;
	/* Each with its end. An edit puts any number of lines in the place of one. */
	const char **lines;
	size_t line_count;
	bool has_version;
	struct connection *connections;
	size_t count;
};

/* Returns the first fault, with @path and its line, or NULL. A NUL follows the @len bytes. */
const char *parse_config(struct config *config, const char *path, const char *text, size_t len);
char *config_text(const struct config *config);

/* These change the text only. @items are as for add_target, with port=, and then NULL. */
void add_connection(struct config *config, const char *name, char **items);
void update_connection(struct config *config, const struct connection *connection, char **items);
void remove_connection(struct config *config, const struct connection *connection);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* GIDs, GUIDs and the options of add_target, as people type them and as tools print them. */
#ifndef SRPCTL_ADDRESS_H
#define SRPCTL_ADDRESS_H

#include "base/util.h"

struct gid {
	__u64 prefix;	/* 0 if only the port GUID is known */
	__u64 guid;
};

bool parse_hex(const char *text, __u64 *value);
bool parse_gid(const char *text, struct gid *gid);
/* Whether @text is the GID that @wanted names. */
bool gid_matches(const struct gid *wanted, const char *text);
char *gid_text(const struct gid *gid);
/* @text in the short form if it is a GID, and otherwise unchanged. */
const char *short_gid(const char *text);

/* The last value of option @name in the NAME=VALUE items of @line, or NULL. */
const char *option_value(const char *line, const char *name);
bool option_hex(const char *line, const char *name, __u64 *value);

#endif

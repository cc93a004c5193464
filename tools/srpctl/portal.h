/* SPDX-License-Identifier: GPL-2.0 */
/* Portals: their settings as a list of sections, which configfs and the saved file share. */
#ifndef SRPCTL_PORTAL_H
#define SRPCTL_PORTAL_H

#include "util.h"

/* A value may stand between two of these. */
#define QUOTES "\"'"

enum section_kind { PORTAL, BACKEND, RULE, SECTION_KINDS };

struct setting {
	const char *name, *value;
	const char *origin;	/* "FILE:LINE: " or "", to go before a message */
};

/* In a list, the back ends and rules of a portal follow it. */
struct section {
	enum section_kind kind;
	const char *portal;
	const char *name;	/* NULL ends a list */
	const char *origin;
	struct setting *settings;
	size_t count;
};

/* portal_section.c. Bad input is fatal. */
extern const char *const section_words[SECTION_KINDS];
enum section_kind parse_section_kind(const char *word, const char *origin);
struct section new_section(enum section_kind kind, const char *portal, const char *name,
			   const char *origin);
void parse_setting(struct section *section, char *text, const char *origin);
const char *setting_value(const struct section *section, const char *name);

/* portal_configfs.c */
/* Of one portal or, if NULL, all. @with_status adds the attributes that cannot be written. */
struct section *read_portals(const char *portal, bool with_status);
void need_section(const struct section *section);
void change_section(const struct section *section);
void restore_portals(const struct section *sections);
void remove_section(const struct section *section);

/* portal_file.c. A @path of "-" is standard input or output. */
struct section *read_portal_file(const char *path);
void write_portal_file(const char *path, const struct section *sections);

#endif

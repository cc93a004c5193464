/* SPDX-License-Identifier: GPL-2.0 */
/* Portals: their settings as a list of sections, which configfs and the saved file share. */
#ifndef SRPCTL_PORTAL_H
#define SRPCTL_PORTAL_H

#include "base/util.h"

#define PORTAL_ROOT "/sys/kernel/config/srp_portal"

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

struct sent_initiator {
	const char *initiator;	/* NULL ends a list */
	const char *target, *backend, *group, *time;
};

/* section.c. Bad input is fatal. */
extern const char *const section_words[SECTION_KINDS];
enum section_kind parse_section_kind(const char *word, const char *origin);
struct section new_section(enum section_kind kind, const char *portal, const char *name,
			   const char *origin);
void add_setting(struct section *section, struct setting setting);
const struct setting *find_setting(const struct section *section, const char *name);
const char *setting_value(const struct section *section, const char *name);
const char *title_of(const struct section *section);

static inline bool is_item(const struct section *section)
{
	return section->name && section->kind != PORTAL;
}

const char *section_key(const struct section *section);
void *index_sections(const struct section *sections);
/* The one of the same portal, kind and name as @like, or NULL. */
const struct section *find_section(void *index, const struct section *like);
const struct section *find_portal(void *index, const char *name);

/* setting.c. The checks are fatal. */
extern const size_t section_limits[SECTION_KINDS];
/* "one of", and their names. */
const char *list_known_settings(enum section_kind kind);
void check_item_name(const struct section *section);
void check_setting(const struct section *section, const struct setting *setting);
/* With every setting, in a fixed order: its own, else that of @base, else the default. */
struct section complete_section(const struct section *section, const struct section *base);
bool names_a_backend(const char *value);
/* These take a complete section. A key is the same however the values are spelt. */
bool setting_is_on(const struct section *section, const char *name);
const char *initiator_key(const struct section *rule);
const char *service_key(const struct section *portal);
const char *port_key(const struct section *portal);

/* plan.c */
/* Complete sections: the @file over what is @live, which may be NULL, or the file alone. */
struct section *plan_portals(const struct section *file, const struct section *live, bool exact);
/*
 * Unless the plan is @whole, a missing setting may be live already, and gets a warning.
 * So does a name that looks mistyped or that no back end has; if @strict, that is a failure.
 */
void check_plan(const struct section *plan, bool whole, bool strict);

/* restore.c */
void restore_portals(const struct section *live, const struct section *plan);

/* configfs.c. Those that return false have reported a failure. */
bool portals_are_loaded(void);
/* Of one portal or, if NULL, all. @with_status adds the attributes that cannot be written. */
struct section *read_portals(const char *portal, bool with_status);
/* Whom a portal last sent where. */
struct sent_initiator *read_initiators(const char *portal);
const char *live_value(const struct section *section, const char *name);
bool section_exists(const struct section *section);
void need_section(const struct section *section);
bool make_section(const struct section *section);
/* Returns an errno, which report_refusal() can explain. */
int try_setting(const struct section *section, const char *name, const char *value);
bool report_refusal(const struct section *section, const struct setting *setting, int err);
bool disable_portal(const struct section *portal);
void change_section(const struct section *section);
bool delete_section(const struct section *section);

/* file.c. The text of the saved file. A NUL follows the @len bytes. A fault is fatal. */
struct section *parse_portals(const char *path, const char *text, size_t len);
bool text_has_portals(const char *text, size_t len);
char *portals_text(const struct section *sections);

/* watch.c. Note the portals' settings, so that the record can say whether they have changed. */
void watch_portals(void);

#endif

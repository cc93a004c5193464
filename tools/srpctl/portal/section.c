// SPDX-License-Identifier: GPL-2.0
/* Names and settings, from the command line or the saved file. */
#include "output/output.h"
#include "portal/portal.h"

const char *const section_words[SECTION_KINDS] = { "portal", "backend", "rule" };

enum section_kind parse_section_kind(const char *word, const char *origin)
{
	for (enum section_kind kind = PORTAL; kind < SECTION_KINDS; kind++)
		if (!strcasecmp(word, section_words[kind]))
			return kind;
	die(STATUS_USAGE, NULL, "%sexpected portal, backend or rule, not '%s'", origin, word);
}

/* A name becomes part of a path, and has to come back the same from a saved file. */
static void check_name(const char *name, const char *origin)
{
	if (!*name || equal(name, ".") || equal(name, "..") || strpbrk(name, "/\r\n") ||
	    !equal(name, trim(text_of("%s", name))))
		die(STATUS_USAGE, "one without slashes, line ends or spaces at its ends",
		    "%s'%s' cannot be a name", origin, name);
}

struct section new_section(enum section_kind kind, const char *portal, const char *name,
			   const char *origin)
{
	check_name(portal, origin);
	check_name(name, origin);
	return (struct section) { .kind = kind, .portal = portal, .name = name, .origin = origin };
}

const struct setting *find_setting(const struct section *section, const char *name)
{
	for (size_t i = 0; i < section->count; i++)
		if (equal(section->settings[i].name, name))
			return &section->settings[i];
	return NULL;
}

const char *setting_value(const struct section *section, const char *name)
{
	const struct setting *setting = find_setting(section, name);

	return setting ? setting->value : NULL;
}

const char *title_of(const struct section *section)
{
	return text_of("%s %s", section_words[section->kind], section->name);
}

/* No name has a slash. */
const char *section_key(const struct section *section)
{
	return text_of("%s/%d/%s", section->portal, section->kind, section->name);
}

void *index_sections(const struct section *section)
{
	void *index = NULL;

	for (; section && section->name; section++)
		index_add(&index, section_key(section), section);
	return index;
}

const struct section *find_section(void *index, const struct section *like)
{
	return index ? index_find(index, section_key(like)) : NULL;
}

const struct section *find_portal(void *index, const char *name)
{
	return find_section(index, &(struct section) { PORTAL, name, name });
}

void add_setting(struct section *section, struct setting setting)
{
	if (find_setting(section, setting.name))
		die(STATUS_USAGE, NULL, "%s%s is given twice", setting.origin, setting.name);
	*APPEND(section->settings, section->count) = setting;
}

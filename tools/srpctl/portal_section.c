// SPDX-License-Identifier: GPL-2.0
/* Names and settings, from the command line or the saved file. The kernel judges the values. */
#include "output.h"
#include "portal.h"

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

const char *setting_value(const struct section *section, const char *name)
{
	for (size_t i = 0; i < section->count; i++)
		if (equal(section->settings[i].name, name))
			return section->settings[i].value;
	return NULL;
}

static char *unquote(char *value)
{
	size_t len = strlen(value);

	if (len < 2 || !strchr(QUOTES, *value) || value[len - 1] != *value)
		return value;
	value[len - 1] = '\0';
	return value + 1;
}

/* Add the NAME=VALUE in @text, which is cut up. */
void parse_setting(struct section *section, char *text, const char *origin)
{
	const char *whole = text_of("%s", text);
	const char *name = lower(trim(strsep(&text, "=")));

	if (!text || !*name || name[strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789_")])
		die(STATUS_USAGE, NULL, "%sexpected SETTING=VALUE, not '%.80s'", origin, whole);
	if (setting_value(section, name))
		die(STATUS_USAGE, NULL, "%s%s is given twice", origin, name);
	*APPEND(section->settings, section->count) =
		(struct setting) { name, unquote(trim(text)), origin };
}

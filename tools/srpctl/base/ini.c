// SPDX-License-Identifier: GPL-2.0
/* Every later srpctl must still read version 1. */
#include "base/ini.h"
#include "base/kernel.h"

struct ini ini_start(const char *text, size_t len, enum ini_comments comments)
{
	return (struct ini) { comments, text, text + len, text_of("%s", text) };
}

/* The first ] that only a comment follows. If a name may hold "] #", one at the end comes first. */
static char *find_heading_end(char *text, enum ini_comments comments)
{
	char *last = text + strlen(text) - 1;

	if (comments == INI_SET_APART && *last == ']')
		return last;
	for (char *end = strchr(text, ']'); end; end = strchr(end + 1, ']'))
		if (strchr("#;", *skip_spaces(end + 1)))
			return end;
	return NULL;
}

static const char *take_heading(struct ini *ini, char *text, struct ini_line *line)
{
	char *end = find_heading_end(text, ini->comments);

	line->kind = INI_HEADING;
	if (!ini->has_version)
		return INI_NO_VERSION;
	if (!end)
		return "expected ] after the name";
	*end = '\0';
	text = trim(text + 1);
	line->name = strsep(&text, " \t");
	line->value = text ? trim(text) : end;
	ini->has_heading = true;
	return NULL;
}

/* The end of @text if it has none. A value that may start with # or ; has no space in it. */
static char *find_comment(char *text, enum ini_comments comments)
{
	char *value = text + strcspn(text, "="), *c;

	if (comments == INI_ANYWHERE)
		return text + strcspn(text, "#;");
	value += strspn(value, "= \t");
	for (c = value; *c; c++)
		if (strchr("#;", *c) && isspace((unsigned char)(c == value ? c[1] : c[-1])))
			break;
	return c;
}

static char *unquote(char *value)
{
	size_t len = strlen(value);

	if (len < 2 || !strchr(QUOTES, *value) || value[len - 1] != *value)
		return value;
	value[len - 1] = '\0';
	return trim(value + 1);
}

const char *ini_split_setting(char *text, struct ini_line *line)
{
	const char *shown = text_of("%.80s", text);
	char *name = lower(trim(strsep(&text, "=")));

	if (!text || !*name || name[strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789_")])
		return text_of("expected SETTING=VALUE, not '%s'", shown);
	line->kind = INI_SETTING;
	line->name = name;
	line->value = unquote(trim(text));
	return NULL;
}

static const char *take_setting(struct ini *ini, char *text, struct ini_line *line)
{
	char *comment = find_comment(text, ini->comments);
	const char *fault;

	line->comment = *comment ? text_of(" %s", comment) : "";
	*comment = '\0';
	fault = ini_split_setting(text, line);
	if (fault || ini->has_heading)
		return fault;
	if (ini->has_version || !equal(line->name, "version"))
		return INI_NO_VERSION;
	if (!equal(line->value, INI_VERSION))
		return text_of("this srpctl reads version " INI_VERSION ", not '%.80s'",
			       line->value);
	line->kind = INI_VERSION_LINE;
	ini->has_version = true;
	return NULL;
}

/* A line ends in LF, CRLF or CR. Files that were joined can have a byte order mark anywhere. */
const char *ini_take_line(struct ini *ini, struct ini_line *line)
{
	size_t len = strcspn(ini->rest, "\r\n");
	const char *after = ini->rest + len;
	size_t end_len = after[0] == '\r' && after[1] == '\n' ? 2 : !!*after;
	char *text = ini->copy;

	*line = (struct ini_line) { INI_COMMENT, ini->rest, len, end_len };
	ini->number++;
	if (after < ini->end && !*after)
		return "there is a NUL byte, as in UTF-16; save the file as UTF-8";
	ini->rest += len + end_len;
	ini->copy += len + end_len;
	text[len] = '\0';
	text = trim(text + str_has_prefix(text, BYTE_ORDER_MARK));
	if (!*text || *text == '#' || *text == ';')
		return NULL;
	return *text == '[' ? take_heading(ini, text, line) : take_setting(ini, text, line);
}

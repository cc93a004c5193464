// SPDX-License-Identifier: GPL-2.0
/* The saved file, described in srpctl(8). */
#include "base/ini.h"
#include "output/output.h"
#include "portal/portal.h"

struct parser {
	struct section *sections;
	size_t count;
	const char *portal;
	size_t items[SECTION_KINDS];	/* of that portal */
	void *seen;			/* only its keys count, as the sections move */
};

static void add_section(struct parser *parser, struct section section)
{
	const enum section_kind kind = section.kind;
	static const struct section any;

	check_item_name(&section);
	if (index_add(&parser->seen, section_key(&section), &any))
		die(STATUS_USAGE, NULL, "%s%s is given twice", section.origin, title_of(&section));
	if (kind == PORTAL)
		memset(parser->items, 0, sizeof(parser->items));
	else if (++parser->items[kind] > section_limits[kind])
		die(STATUS_USAGE, NULL, "%sa portal can have %zu %ss, and no more", section.origin,
		    section_limits[kind], section_words[kind]);
	*APPEND(parser->sections, parser->count) = section;
}

static void take_heading(struct parser *parser, const struct ini_line *line, const char *origin)
{
	enum section_kind kind = parse_section_kind(line->name, origin);
	const char *name = line->value;

	if (kind == PORTAL)
		parser->portal = name;
	if (!parser->portal)
		die(STATUS_USAGE, NULL, "%sa %s must follow its portal", origin,
		    section_words[kind]);
	if (strstr(name, "] #"))
		note("%sthe name is '%.80s', as a comment here cannot end in ]", origin, name);
	add_section(parser, new_section(kind, parser->portal, name, origin));
}

static void take_setting(struct parser *parser, const struct ini_line *line, const char *origin)
{
	struct section *section = &parser->sections[parser->count - 1];
	const struct setting setting = { line->name, line->value, origin };

	add_setting(section, setting);
	check_setting(section, &setting);
}

struct section *parse_portals(const char *path, const char *text, size_t len)
{
	struct ini ini = ini_start(text, len, INI_SET_APART);
	struct parser parser = {};

	while (ini.rest < ini.end) {
		struct ini_line line;
		const char *fault = ini_take_line(&ini, &line);

		if (fault)
			die(STATUS_USAGE, NULL, "%s:%zu: %s", path, ini.number, fault);
		if (line.kind == INI_HEADING)
			take_heading(&parser, &line, text_of("%s:%zu: ", path, ini.number));
		else if (line.kind == INI_SETTING)
			take_setting(&parser, &line, text_of("%s:%zu: ", path, ini.number));
	}
	if (!ini.has_version)
		die(STATUS_USAGE, "'srpctl portal save -' shows the format", "%s: " INI_NO_VERSION,
		    path);
	APPEND(parser.sections, parser.count);
	return parser.sections;
}

/* Whatever else may be wrong with it. In UTF-16 it may have some. */
bool text_has_portals(const char *text, size_t len)
{
	struct ini ini = ini_start(text, len, INI_SET_APART);
	struct ini_line line;

	if (strlen(text) < len)
		return true;
	while (ini.rest < ini.end) {
		ini_take_line(&ini, &line);
		if (line.kind == INI_HEADING)
			return true;
	}
	return false;
}

static void print_setting(FILE *file, const struct setting *setting)
{
	if (!*setting->value)
		fprintf(file, "%s =\n", setting->name);
	else if (strchr(QUOTES, *setting->value))
		fprintf(file, "%s = \"%s\"\n", setting->name, setting->value);
	else
		fprintf(file, "%s = %s\n", setting->name, setting->value);
}

char *portals_text(const struct section *section)
{
	char *text = NULL;
	size_t len;
	FILE *file = open_memstream(&text, &len);

	if (!file)
		checked(NULL);
	fputs("# SRP portals, for 'srpctl portal restore'. See srpctl(8).\n", file);
	fputs("version = " INI_VERSION "\n", file);
	for (; section->name; section++) {
		/* mkdir allows names that could not be read back. */
		new_section(section->kind, section->portal, section->name, "cannot save: ");
		fprintf(file, "\n[%s %s]\n", section_words[section->kind], section->name);
		for (size_t i = 0; i < section->count; i++)
			print_setting(file, &section->settings[i]);
	}
	return checked(ferror(file) || fclose(file) ? NULL : text);
}

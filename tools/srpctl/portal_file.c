// SPDX-License-Identifier: GPL-2.0
/* The saved file, described in srpctl(8). Every later srpctl must still read version 1. */
#include <ctype.h>
#include <fcntl.h>
#include <libgen.h>
#include <sys/stat.h>

#include "output.h"
#include "portal.h"

#define VERSION		"1"
#define MAX_FILE_MIB	16
#define BYTE_ORDER_MARK	"\xef\xbb\xbf"

struct parser {
	struct section header;	/* the settings before the first section */
	struct section *sections;
	size_t count;
	const char *portal;
	size_t items[SECTION_KINDS];	/* of that portal */
	void *seen;			/* only its keys count, as the sections move */
};

static char *read_text(const char *path)
{
	FILE *file = equal(path, "-") ? stdin : fopen(path, "re");
	static char text[(MAX_FILE_MIB << 20) + 1];
	size_t len = file ? fread(text, 1, sizeof(text), file) : 0;

	if (!file || ferror(file))
		die(errno == ENOENT ? STATUS_NOT_FOUND : STATUS_FAILED, advice_for_errno(errno),
		    "cannot read %s: %s", path, strerror(errno));
	if (len == sizeof(text))
		die(STATUS_USAGE, NULL, "%s is larger than %d MiB", path, MAX_FILE_MIB);
	if (memchr(text, '\0', len))
		die(STATUS_USAGE, "save it as UTF-8", "%s has NUL bytes, as UTF-16 does", path);
	return strncmp(text, BYTE_ORDER_MARK, 3) ? text : text + 3;
}

/* Cuts off the next line, which ends in LF, CRLF or CR. */
static char *next_line(char **rest)
{
	char *line = *rest, *end = line + strcspn(line, "\r\n");

	*rest = end + (end[0] == '\r' && end[1] == '\n' ? 2 : !!*end);
	*end = '\0';
	return trim(line);
}

static void check_version(const struct parser *parser, const char *origin)
{
	const char *version = setting_value(&parser->header, "version");

	if (!version || parser->header.count > 1)
		die(STATUS_USAGE, "'srpctl portal save -' shows the format",
		    "%sexpected 'version = %s', alone, before the first section", origin, VERSION);
	if (!equal(version, VERSION))
		die(STATUS_USAGE, "a newer srpctl",
		    "%sthis srpctl reads version " VERSION ", not '%s'",
		    parser->header.settings->origin, version);
}

/* A portal's name may hold any of ] and #, so a ] at the end of the line comes first. */
static char *heading_end(char *line)
{
	char *last = line + strlen(line) - 1;

	if (*last == ']')
		return last;
	for (char *end = strchr(line, ']'); end; end = strchr(end + 1, ']'))
		if (strspn(end + 1 + strspn(end + 1, " \t"), "#;"))
			return end;
	return NULL;
}

static void add_section(struct parser *parser, struct section section)
{
	const enum section_kind kind = section.kind;

	check_item_name(&section);
	if (index_add(&parser->seen, section_key(&section), &parser->header))
		die(STATUS_USAGE, NULL, "%s%s is given twice", section.origin, title_of(&section));
	if (kind == PORTAL)
		memset(parser->items, 0, sizeof(parser->items));
	else if (++parser->items[kind] > section_limits[kind])
		die(STATUS_USAGE, NULL, "%sa portal can have %zu %ss, and no more", section.origin,
		    section_limits[kind], section_words[kind]);
	*APPEND(parser->sections, parser->count) = section;
}

/* [KIND NAME] */
static void parse_heading(struct parser *parser, char *line, const char *origin)
{
	char *end = heading_end(line), *name;
	enum section_kind kind;

	check_version(parser, origin);
	if (!end)
		die(STATUS_USAGE, NULL, "%sexpected ] after the name", origin);
	*end = '\0';
	name = trim(line + 1);
	kind = parse_section_kind(strsep(&name, " \t"), origin);
	name = name ? trim(name) : end;
	if (kind == PORTAL)
		parser->portal = name;
	if (!parser->portal)
		die(STATUS_USAGE, NULL, "%sa %s must follow its portal", origin,
		    section_words[kind]);
	if (strstr(name, "] #"))
		note("%sthe name is '%.80s', as a comment here cannot end in ]", origin, name);
	add_section(parser, new_section(kind, parser->portal, name, origin));
}

/* No value has a space in it, but one may start with #. */
static char *without_comment(char *line)
{
	char *value = line + strcspn(line, "=");

	value += strspn(value, "= \t");
	for (char *c = value; *c; c++) {
		if (*c == '#' && (c == value ? isspace((unsigned char)c[1]) :
					       isspace((unsigned char)c[-1]))) {
			*c = '\0';
			break;
		}
	}
	return line;
}

static void add_setting(struct parser *parser, char *line, const char *origin)
{
	struct section *section = parser->count ? &parser->sections[parser->count - 1] :
						  &parser->header;

	parse_setting(section, without_comment(line), origin);
	if (parser->count)
		check_setting(section, &section->settings[section->count - 1]);
	else if (section->count > 1)
		check_version(parser, origin);
}

struct section *read_portal_file(const char *path)
{
	struct parser parser = {};
	char *rest = read_text(path);

	for (unsigned int number = 1; *rest; number++) {
		char *line = next_line(&rest);
		const char *origin;

		if (!*line || *line == '#' || *line == ';')
			continue;
		origin = text_of("%s:%u: ", path, number);
		if (*line == '[')
			parse_heading(&parser, line, origin);
		else
			add_setting(&parser, line, origin);
	}
	check_version(&parser, text_of("%s: ", path));
	APPEND(parser.sections, parser.count);
	return parser.sections;
}

/* Whatever else may be wrong with it. */
bool file_has_portals(const char *path)
{
	struct stat file;
	char *rest;

	if (equal(path, "-") || stat(path, &file) || !S_ISREG(file.st_mode))
		return false;
	for (rest = read_text(path); *rest;)
		if (*next_line(&rest) == '[')
			return true;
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

static bool print_sections(FILE *file, const struct section *section)
{
	fputs("# SRP portals, for 'srpctl portal restore'. See srpctl(8).\n", file);
	fputs("version = " VERSION "\n", file);
	for (; section->name; section++) {
		fprintf(file, "\n[%s %s]\n", section_words[section->kind], section->name);
		for (size_t i = 0; i < section->count; i++)
			print_setting(file, &section->settings[i]);
	}
	return !fflush(file) && !ferror(file);
}

/* Whatever happens, @path is the old file or the new one. Returns an errno. */
static int replace_file(const char *path, mode_t mode, const struct section *sections)
{
	char *temporary = text_of("%s.XXXXXX", path);
	int fd = mkostemp(temporary, O_CLOEXEC), err;
	FILE *file = fd < 0 ? NULL : fdopen(fd, "w");

	if (!file)
		return errno;
	if (!print_sections(file, sections) || fchmod(fd, mode) || fsync(fd) || fclose(file) ||
	    rename(temporary, path)) {
		err = errno;
		unlink(temporary);
		return err;
	}
	fd = open(dirname(temporary), O_RDONLY | O_CLOEXEC);
	return fd < 0 || !fsync(fd) || errno == EINVAL ? 0 : errno;
}

void write_portal_file(const char *path, const struct section *sections)
{
	struct stat old = { .st_mode = S_IFREG | 0644 };
	int err;

	/* mkdir allows names that could not be read back. */
	for (const struct section *section = sections; section->name; section++)
		new_section(section->kind, section->portal, section->name, "cannot save: ");
	if (equal(path, "-")) {
		print_sections(stdout, sections);
		return;
	}
	if (!stat(path, &old) && !S_ISREG(old.st_mode))
		die(STATUS_USAGE, "- stands for standard output", "%s is not a regular file", path);
	err = replace_file(realpath(path, NULL) ?: path, old.st_mode & 0777, sections);
	if (err)
		die(STATUS_FAILED, advice_for_errno(err), "cannot write %s: %s", path,
		    strerror(err));
}

// SPDX-License-Identifier: GPL-2.0
/* The portal's verbs write without reading, so only a comparison tells whether they changed any. */
#include <ftw.h>

#include "command.h"

#define PORTALS		"/sys/kernel/config/srp_portal"
#define PORTAL_FILE	"/etc/srp_portal.conf"
#define OPEN_FOLDERS	8

static const char *saved_file;
static char *before;
static FILE *snapshot;

/* A file that cannot be written is a status, and to read it may start a probe. */
static int take_entry(const char *path, const struct stat *file, int type, struct FTW *place)
{
	FILE *input = S_ISREG(file->st_mode) && file->st_mode & 0200 ? fopen(path, "re") : NULL;
	int byte;

	fprintf(snapshot, "%s\n", path);
	if (!input)
		return 0;
	while ((byte = getc(input)) != EOF)
		putc(byte ?: '\n', snapshot);
	fclose(input);
	return 0;
}

static char *take_snapshot(void)
{
	char *text;
	size_t len;

	snapshot = checked(open_memstream(&text, &len));
	nftw(PORTALS, take_entry, OPEN_FOLDERS, FTW_PHYS);
	if (saved_file && !exists(text_of("%s/.", saved_file)))
		nftw(saved_file, take_entry, OPEN_FOLDERS, 0);
	fclose(snapshot);
	return text;
}

void watch_portals(char **args)
{
	if (args)
		saved_file = *args ?: PORTAL_FILE;
	before = take_snapshot();
}

bool portals_have_changed(void)
{
	return before && !equal(before, take_snapshot());
}

// SPDX-License-Identifier: GPL-2.0
/* The portal's verbs write without reading, so only a comparison tells whether they changed any. */
#include <ftw.h>

#include "output/output.h"
#include "portal/portal.h"

#define OPEN_FOLDERS	8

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
	nftw(PORTAL_ROOT, take_entry, OPEN_FOLDERS, FTW_PHYS);
	fclose(snapshot);
	return text;
}

static bool portals_have_changed(void)
{
	return !equal(before, take_snapshot());
}

void watch_portals(void)
{
	before = take_snapshot();
	set_change_test(portals_have_changed);
}

// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <fcntl.h>
#include <glob.h>
#include <search.h>
#include <sys/param.h>
#include <time.h>

#include "base/util.h"

#define POLLS_PER_SECOND	50

/* Text copied from a web page can have no-break spaces. */
static size_t space_at(const char *text)
{
	return !strncmp(text, "\xc2\xa0", 2) ? 2 : !!isspace((unsigned char)*text);
}

char *trim(char *text)
{
	char *end;

	while (space_at(text))
		text += space_at(text);
	end = text;
	for (char *c = text; *c; c += space_at(c) ?: 1)
		if (!space_at(c))
			end = c + 1;
	if (*end)
		*end = '\0';
	return text;
}

char *lower(char *text)
{
	for (char *c = text; *c; c++)
		*c = tolower((unsigned char)*c);
	return text;
}

bool equal(const char *a, const char *b)
{
	return !strcmp(a, b);
}

/* Levenshtein's table, one row at a time. */
size_t edit_distance(const char *a, const char *b)
{
	const size_t len = strlen(b);
	size_t *row = checked(calloc(len + 1, sizeof(*row)));

	for (size_t j = 0; j <= len; j++)
		row[j] = j;
	for (; *a; a++) {
		size_t diagonal = row[0]++;

		for (size_t j = 1; j <= len; j++) {
			const size_t changed = diagonal + (*a != b[j - 1]);

			diagonal = row[j];
			row[j] = MIN(changed, MIN(row[j], row[j - 1]) + 1);
		}
	}
	return row[len];
}

const char *last_part(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

char **split_lines(const char *text)
{
	char *rest = text_of("%s", text), *line, **lines = NULL;
	size_t count = 0;

	while ((line = strsep(&rest, "\r\n")))
		if (*line)
			*APPEND(lines, count) = line;
	APPEND(lines, count);
	return lines;
}

struct index_entry {
	const char *key;
	void *value;
};

static int by_key(const void *a, const void *b)
{
	return strcmp(((const struct index_entry *)a)->key, ((const struct index_entry *)b)->key);
}

void *index_add(void **index, const char *key, const void *value)
{
	struct index_entry *entry = NULL, **found;
	size_t count = 0;

	APPEND(entry, count);
	*entry = (struct index_entry) { key, (void *)value };
	found = tsearch(entry, index, by_key);
	if (!found)
		checked(NULL);
	return *found == entry ? NULL : (*found)->value;
}

void *index_find(void *index, const char *key)
{
	struct index_entry **found = tfind(&(struct index_entry) { key }, &index, by_key);

	return found ? (*found)->value : NULL;
}

static int by_version(const void *a, const void *b)
{
	return strverscmp(*(char *const *)a, *(char *const *)b);
}

char **find_paths(const char *dir, const char *pattern)
{
	char *quoted = text_of("%s%s", dir, dir), *end = quoted;
	static char *none[1];
	glob_t found;

	for (; *dir; *end++ = *dir++)
		if (strchr("*?[\\", *dir))
			*end++ = '\\';
	*end = '\0';
	if (glob(text_of("%s/%s", quoted, pattern), GLOB_NOSORT, NULL, &found))
		return none;
	qsort(found.gl_pathv, found.gl_pathc, sizeof(*found.gl_pathv), by_version);
	return found.gl_pathv;
}

const char *real_path(const char *path)
{
	return realpath(path, NULL) ?: path;
}

bool is_below(const char *path, const char *dir)
{
	return !strncmp(path, dir, strlen(dir)) && path[strlen(dir)] == '/';
}

bool exists(const char *path)
{
	return !access(path, F_OK);
}

char *read_attribute(const char *dir, const char *name)
{
	int fd = open(text_of("%s/%s", dir, name), O_RDONLY | O_CLOEXEC);
	/* The kernel gives a whole attribute at once, and at most a page. */
	char page[65536];
	ssize_t len;

	if (fd < 0)
		return NULL;
	len = read(fd, page, sizeof(page) - 1);
	close(fd);
	if (len < 0)
		return NULL;
	page[len] = '\0';
	return text_of("%s", trim(page));
}

const char *attribute(const char *dir, const char *name)
{
	return read_attribute(dir, name) ?: "";
}

int write_attribute(const char *dir, const char *name, const char *value)
{
	int fd = open(text_of("%s/%s", dir, name), O_WRONLY | O_CLOEXEC);
	/* Without the newline, an empty value would never reach the driver. */
	const char *line = text_of("%s\n", value);
	int err;

	if (fd < 0)
		return errno;
	err = write(fd, line, strlen(line)) < 0 ? errno : 0;
	close(fd);
	return err;
}

double monotonic_seconds(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec + time.tv_nsec / 1e9;
}

/* By the clock, as @done may have to look at every process. */
bool wait_until(bool (*done)(const void *context), const void *context, unsigned int seconds)
{
	const double deadline = monotonic_seconds() + seconds;

	while (!done(context)) {
		if (monotonic_seconds() >= deadline)
			return false;
		usleep(1000000 / POLLS_PER_SECOND);
	}
	return true;
}

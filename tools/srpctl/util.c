// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <fcntl.h>
#include <glob.h>
#include <stdarg.h>

#include "output.h"

#define POLLS_PER_SECOND	50

static void *checked(void *memory)
{
	if (!memory) {
		fputs("srpctl: out of memory\n", stderr);
		exit(STATUS_FAILED);
	}
	return memory;
}

void *append(void *array, size_t *count, size_t size)
{
	char *elements;

	memcpy(&elements, array, sizeof(elements));
	elements = checked(reallocarray(elements, *count + 1, size));
	memcpy(array, &elements, sizeof(elements));
	return memset(elements + (*count)++ * size, 0, size);
}

char *text_of(const char *format, ...)
{
	va_list args;
	char *text;
	int len;

	va_start(args, format);
	len = vasprintf(&text, format, args);
	va_end(args);
	return checked(len < 0 ? NULL : text);
}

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

const char *last_part(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

static int by_version(const void *a, const void *b)
{
	return strverscmp(*(char *const *)a, *(char *const *)b);
}

char **find_paths(const char *dir, const char *pattern)
{
	char *quoted = checked(calloc(2, strlen(dir) + 1)), *end = quoted;
	static char *none[1];
	glob_t found;

	for (; *dir; *end++ = *dir++)
		if (strchr("*?[\\", *dir))
			*end++ = '\\';
	if (glob(text_of("%s/%s", quoted, pattern), GLOB_NOSORT, NULL, &found))
		return none;
	qsort(found.gl_pathv, found.gl_pathc, sizeof(*found.gl_pathv), by_version);
	return found.gl_pathv;
}

bool exists(const char *path)
{
	return !access(path, F_OK);
}

char *read_attribute(const char *dir, const char *name)
{
	int fd = open(text_of("%s/%s", dir, name), O_RDONLY | O_CLOEXEC);
	/* The kernel gives a whole attribute at once, and at most a page. */
	static char page[65536];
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

bool wait_until(bool (*done)(const void *context), const void *context, unsigned int seconds)
{
	for (unsigned int polls = seconds * POLLS_PER_SECOND; polls; polls--) {
		if (done(context))
			return true;
		usleep(1000000 / POLLS_PER_SECOND);
	}
	return done(context);
}

/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Strings and files. srpctl runs one command and exits, so the strings and
 * lists that its functions return are never freed.
 */
#ifndef SRPCTL_UTIL_H
#define SRPCTL_UTIL_H

#include <errno.h>
#include <linux/types.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define __printf(text, first) __attribute((format(printf, text, first)))

/* Exits if @memory is NULL. */
void *checked(void *memory);

/* A zeroed element at the end of @array, which has @count of them. */
#define APPEND(array, count) ((typeof(array))append(&(array), &(count), sizeof((array)[0])))
void *append(void *array, size_t *count, size_t size);

__printf(1, 2) char *text_of(const char *format, ...);
char *trim(char *text);
char *lower(char *text);
bool equal(const char *a, const char *b);
/* How many bytes have to be added, dropped or changed to make @a of @b. */
size_t edit_distance(const char *a, const char *b);
const char *last_part(const char *path);
/* Those that are not empty, and then NULL. */
char **split_lines(const char *text);

/* An index starts as NULL. Adding returns what had that key before, which then keeps it. */
void *index_add(void **index, const char *key, const void *value);
void *index_find(void *index, const char *key);

/* The paths that match, with host2 before host10, and then NULL. @dir is taken literally. */
char **find_paths(const char *dir, const char *pattern);
/* @path itself if it leads nowhere. */
const char *real_path(const char *path);
bool is_below(const char *path, const char *dir);
bool exists(const char *path);
/* Without the white space around it. NULL, with errno set, if it cannot be read. */
char *read_attribute(const char *dir, const char *name);
/* As above, but empty if it cannot be read. */
const char *attribute(const char *dir, const char *name);
/* Returns 0 or an errno. */
int write_attribute(const char *dir, const char *name, const char *value);
double monotonic_seconds(void);
bool wait_until(bool (*done)(const void *context), const void *context, unsigned int seconds);

#endif

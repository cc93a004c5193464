/* SPDX-License-Identifier: GPL-2.0 */
/* Reading and replacing the saved files. */
#ifndef SRPCTL_FILE_H
#define SRPCTL_FILE_H

#include "output/output.h"

struct file {
	const char *text;	/* a NUL follows its @len bytes */
	size_t len;
	enum status status;	/* unless STATUS_OK, it is empty and these two say why */
	const char *advice, *message;
};

/* A @path of "-" is standard input. */
struct file read_file(const char *path);
/* Exits unless it is a regular file, or none yet. */
void check_replaceable(const char *path);
/* Whatever happens, @path is the old file or the new one. Returns 0 or an errno. */
int try_replace_file(const char *path, const char *text);
/* As above, for a file of the user's. A failure is fatal. */
void replace_file(const char *path, const char *text);
/* Where it will be replaced: a link to it stays. */
const char *folder_of(const char *path);
noreturn void cannot_write(const char *path, int err);

#endif

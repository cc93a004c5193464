/* SPDX-License-Identifier: GPL-2.0 */
/* The syntax of both saved files: a version, and then sections of settings. */
#ifndef SRPCTL_INI_H
#define SRPCTL_INI_H

#include "base/util.h"

#define INI_VERSION	"1"
#define INI_NO_VERSION	"expected 'version = " INI_VERSION "', alone, before the first section"
#define BYTE_ORDER_MARK	"\xef\xbb\xbf"
/* A value may stand between two of these. */
#define QUOTES		"\"'"

/* Where a comment may start within a line. */
enum ini_comments {
	INI_ANYWHERE,
	INI_SET_APART,	/* as names and values may have a # or a ; in them */
};

struct ini {
	enum ini_comments comments;
	const char *rest, *end;
	char *copy;		/* of @rest, to cut up */
	size_t number;		/* of the line last taken, counted from 1 */
	bool has_version, has_heading;
};

struct ini_line {
	enum { INI_COMMENT, INI_VERSION_LINE, INI_HEADING, INI_SETTING } kind;
	const char *text;	/* as it is in the file, where no NUL ends it */
	size_t len, end_len;	/* without its line end, and of that */
	char *name, *value;	/* NAME = VALUE, or [NAME VALUE] */
	const char *comment;	/* the rest of a setting's line */
};

/* A NUL follows the @len bytes. */
struct ini ini_start(const char *text, size_t len, enum ini_comments comments);
/* Both return what is wrong, or NULL. A blank line is a comment. It stops at a NUL. */
const char *ini_take_line(struct ini *ini, struct ini_line *line);
/* Cuts up @text, which has no comment. */
const char *ini_split_setting(char *text, struct ini_line *line);

#endif

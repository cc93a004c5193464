/* SPDX-License-Identifier: GPL-2.0 */
/* What the command line can name, and the help for it. */
#ifndef SRPCTL_TABLE_H
#define SRPCTL_TABLE_H

#include "cmd/command.h"

struct command {
	const char *name;	/* NULL ends the table */
	const char *synopsis, *purpose;
	const char *example;	/* of its arguments */
	void (*run)(const struct request *request);
	int min_args, max_args;
	const char *options;	/* the letters of those beyond --json and --help */
	void (*print)(struct json_object *record);
};

extern const struct command commands[];

/* help.c */
noreturn void help_for_all(void);
noreturn void help_for(const struct command *command);

#endif

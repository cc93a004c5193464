/* SPDX-License-Identifier: GPL-2.0 */
/* The findings of srpctl health. srpctl(8) lists their kinds. */
#ifndef SRPCTL_PROBLEM_H
#define SRPCTL_PROBLEM_H

#include "connection/disks.h"

/* Also the exit statuses, which are those of a monitoring plugin. */
enum level { HEALTHY, WARNING, CRITICAL };

/* problem.c. Each has a cause, and the next step as @advice. */
void add_problem(enum level level, const char *kind, const char *subject, const char *message,
		 const char *advice);
/* Adds "problems" and "health". Returns the worst level. */
enum level describe_problems(struct json_object *record);

/* check_disks.c */
void check_disks(struct lu **all);

/* check_paths.c. Adds the saved "connections". */
void check_connections(struct json_object *record, const char *saved_file, const struct host *hosts,
		       struct lu **all);

#endif

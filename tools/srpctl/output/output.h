/* SPDX-License-Identifier: GPL-2.0 */
/* What srpctl prints. Text from a user or a target is escaped here, and only here. */
#ifndef SRPCTL_OUTPUT_H
#define SRPCTL_OUTPUT_H

#include <stdnoreturn.h>

#include "base/util.h"

/* The exit statuses of the manual page. */
enum status {
	STATUS_OK,
	STATUS_FAILED,
	STATUS_USAGE,
	STATUS_NOT_FOUND,
	STATUS_UNREACHABLE,
	STATUS_REFUSED,
	STATUS_IN_USE,
};

/* report.c. The first failure decides the exit status. @advice may be NULL. */
__printf(3, 4) void fail(enum status status, const char *advice, const char *format, ...);
#define die(...) (fail(__VA_ARGS__), finish())
__printf(1, 2) void note(const char *format, ...);
bool has_failed(void);
const char *advice_for_errno(int err);
noreturn void finish(void);
extern bool json_wanted;
/* Whether it is no failure that what was named does not exist. */
extern bool missing_ok;
/* The command has changed the system. */
void mark_changed(void);
/* For a command that cannot know as it goes. finish() calls @test. */
void set_change_test(bool (*test)(void));
/* Exit as a monitoring plugin does: with @level or, after any failure, with "unknown". */
void set_monitor_level(int level);

/* table.c. Cells are collected, and then printed in columns as wide as they need. */
char *printable(const char *text);
#define table_row(...) table_add((const char *[]){ __VA_ARGS__, NULL })
void table_add(const char *const *cells);
void table_print(const char *indent);

#endif

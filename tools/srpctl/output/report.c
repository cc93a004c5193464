// SPDX-License-Identifier: GPL-2.0
/* Failures, with what to try, and the exit status. */
#include <stdarg.h>

#include "output/output.h"
#include "output/record.h"

#define MONITOR_UNKNOWN	3

bool json_wanted, missing_ok;
static bool changed;
static bool (*change_test)(void);
static int monitor_level = -1;

static struct failure {
	enum status status;
	const char *message, *advice;
} *failures;
static size_t failure_count;

static __printf(1, 0) const char *say(const char *format, va_list args)
{
	char *message;

	if (vasprintf(&message, format, args) < 0)
		exit(STATUS_FAILED);
	fflush(stdout);
	fprintf(stderr, "srpctl: %s\n", printable(message));
	return message;
}

void note(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	say(format, args);
	va_end(args);
}

void fail(enum status status, const char *advice, const char *format, ...)
{
	const char *message;
	va_list args;

	va_start(args, format);
	message = say(format, args);
	va_end(args);
	if (missing_ok && status == STATUS_NOT_FOUND)
		return;
	*APPEND(failures, failure_count) = (struct failure) { status, message, advice };
	if (advice)
		fprintf(stderr, "  Try: %s\n", printable(advice));
}

bool has_failed(void)
{
	return failure_count;
}

const char *advice_for_errno(int err)
{
	return (err == EACCES || err == EPERM) && geteuid() ? "run this as root" : NULL;
}

void mark_changed(void)
{
	changed = true;
}

void set_change_test(bool (*test)(void))
{
	change_test = test;
}

void set_monitor_level(int level)
{
	monitor_level = level;
}

static void print_json(void)
{
	struct json_object *errors;

	add_flag(record_root(), "changed", changed || (change_test && change_test()));
	errors = add_list(record_root(), "errors");
	for (size_t i = 0; i < failure_count; i++) {
		struct json_object *error = add_object(errors, NULL);

		add_count(error, "status", failures[i].status);
		add_text(error, "message", failures[i].message);
		add_text(error, "advice", failures[i].advice);
	}
	fputs(record_text(record_root()), stdout);
}

void finish(void)
{
	if (json_wanted)
		print_json();
	if (fflush(stdout) || ferror(stdout))
		fail(STATUS_FAILED, NULL, "cannot write the output: %s", strerror(errno));
	if (monitor_level >= 0)
		exit(failure_count ? MONITOR_UNKNOWN : monitor_level);
	exit(failure_count ? failures[0].status : STATUS_OK);
}

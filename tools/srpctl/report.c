// SPDX-License-Identifier: GPL-2.0
/* Failures, with what to try, and the exit status. */
#include <stdarg.h>

#include "output.h"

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
	struct failure *failure = APPEND(failures, failure_count);
	va_list args;

	va_start(args, format);
	*failure = (struct failure) { status, say(format, args), advice };
	va_end(args);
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

static void end_json(void)
{
	json_end_to_top();
	json_array("errors");
	for (size_t i = 0; i < failure_count; i++) {
		json_object(NULL);
		json_number("status", text_of("%d", failures[i].status));
		json_string("message", failures[i].message);
		json_string("advice", failures[i].advice);
		json_end();
	}
	json_end();
	json_end();
	putchar('\n');
}

void finish(void)
{
	if (json_wanted)
		end_json();
	if (fflush(stdout) || ferror(stdout))
		fail(STATUS_FAILED, NULL, "cannot write the output: %s", strerror(errno));
	exit(failure_count ? failures[0].status : STATUS_OK);
}

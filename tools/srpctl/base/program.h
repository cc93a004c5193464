/* SPDX-License-Identifier: GPL-2.0 */
/* Running another program, with no shell in between. */
#ifndef SRPCTL_PROGRAM_H
#define SRPCTL_PROGRAM_H

#include "base/util.h"

struct outcome {
	int err;		/* the errno, if it could not be run */
	bool ok;
	char *output, *errors;
};

#define RUN(...) run_program((const char *[]){ __VA_ARGS__, NULL })
struct outcome run_program(const char *const *argv);
/* Why it has failed, on one line. */
const char *outcome_text(const struct outcome *outcome);

#endif

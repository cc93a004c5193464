/* SPDX-License-Identifier: GPL-2.0 */
/* What to try when a target cannot be reached. */
#ifndef SRPCTL_ADVICE_H
#define SRPCTL_ADVICE_H

#include "port.h"

/* Report @cause, met at @port with the options in @line, with the status and advice that fit. */
void fail_with_advice(const struct port *port, const char *line, const char *cause);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* The commands. Each reports its own failures; see output.h. */
#ifndef SRPCTL_COMMAND_H
#define SRPCTL_COMMAND_H

#include "output.h"

struct request {
	char **args;		/* after the command's name; NULL ends them */
	const char *port;
	bool all, dry_run, force;
};

void run_discover(const struct request *request);
void run_connect(const struct request *request);
void run_disconnect(const struct request *request);
void run_list(const struct request *request);
void run_show(const struct request *request);

void run_portal_set(const struct request *request);
void run_portal_backend(const struct request *request);
void run_portal_rule(const struct request *request);
void run_portal_remove(const struct request *request);
void run_portal_drain(const struct request *request);
void run_portal_undrain(const struct request *request);
void run_portal_list(const struct request *request);
void run_portal_save(const struct request *request);
void run_portal_restore(const struct request *request);

#endif

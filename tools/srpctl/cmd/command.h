/* SPDX-License-Identifier: GPL-2.0 */
/* The commands. Each reports its own failures; see output.h. */
#ifndef SRPCTL_COMMAND_H
#define SRPCTL_COMMAND_H

#include "output/output.h"

struct request {
	char **args;		/* after the command's name; NULL ends them */
	const char *port;
	const char *config;	/* the saved connections, or NULL for the usual file */
	unsigned int wait;	/* in seconds */
	bool all, dry_run, exact, force, save, forget, unattended, early;
};

struct json_object;
struct login;

void run_discover(const struct request *request);
void run_connect(const struct request *request);
void run_disconnect(const struct request *request);
void run_list(const struct request *request);
void run_show(const struct request *request);
void run_restore(const struct request *request);
void run_stop(const struct request *request);
void run_rescan(const struct request *request);
void run_reconnect(const struct request *request);
void run_set(const struct request *request);
void run_health(const struct request *request);
void run_metrics(const struct request *request);
void run_report(const struct request *request);
void run_accept(const struct request *request);
void run_forget(const struct request *request);

/* Each prints for people the record that a command has built. */
void print_discover(struct json_object *record);
void print_logins(struct json_object *record);
void print_disconnect(struct json_object *record);
void print_rescan(struct json_object *record);
void print_report(struct json_object *record);
void print_edited(struct json_object *record);
void print_drain(struct json_object *record);

/* outcome.c. Tune the hosts that were there, report each outcome, and build the record. */
void conclude(struct login *logins, const struct request *request);

void run_portal_set(const struct request *request);
void run_portal_backend(const struct request *request);
void run_portal_rule(const struct request *request);
void run_portal_remove(const struct request *request);
void run_portal_forget(const struct request *request);
void run_portal_disable(const struct request *request);
void run_portal_drain(const struct request *request);
void run_portal_undrain(const struct request *request);
void run_portal_list(const struct request *request);
void run_portal_save(const struct request *request);
void run_portal_restore(const struct request *request);

#endif

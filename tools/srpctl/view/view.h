/* SPDX-License-Identifier: GPL-2.0 */
/* Hosts, maps and ports, as they stand in a record and as they are printed. */
#ifndef SRPCTL_VIEW_H
#define SRPCTL_VIEW_H

#include "connection/disks.h"

/* describe.c. Adds "driver", "hosts", and the "maps" that have a path on one of them. */
void describe_hosts(struct json_object *record, const struct host *hosts);
void describe_ports(struct json_object *record, const struct port *ports);
const char *size_text(const char *bytes);

/* disks.c. Adds "disks": those with a path on one of @hosts or, if that is NULL, all. */
void describe_disks(struct json_object *record, struct lu **all, const struct host *hosts);
void list_disks(struct json_object **disks);

/*
 * health.c. Adds all hosts and disks, the saved "connections" and the "problems". The disks are
 * sent commands only if we @ask. Returns the worst level.
 */
int describe_health(struct json_object *record, const char *saved_file, bool ask);

/* Each prints such a record. */
void print_list(struct json_object *record);
void print_show(struct json_object *record);
void print_health(struct json_object *record);
void print_metrics(struct json_object *record);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* Hosts, maps and ports, as they stand in a record and as they are printed. */
#ifndef SRPCTL_VIEW_H
#define SRPCTL_VIEW_H

#include "output/record.h"
#include "system/host.h"
#include "system/port.h"

/* describe.c. Adds "driver", "hosts", and the "maps" that have a path on one of them. */
void describe_hosts(struct json_object *record, const struct host *hosts);
void describe_ports(struct json_object *record, const struct port *ports);
const char *size_text(const char *bytes);

/* health.c. Adds all hosts, the saved "connections" and the "problems". Returns the worst level. */
int describe_health(struct json_object *record, const char *saved_file);

/* Each prints such a record. */
void print_list(struct json_object *record);
void print_show(struct json_object *record);
void print_health(struct json_object *record);
void print_metrics(struct json_object *record);

#endif

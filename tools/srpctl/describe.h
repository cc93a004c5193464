/* SPDX-License-Identifier: GPL-2.0 */
/* Hosts, maps and ports, as they stand in a record. */
#ifndef SRPCTL_DESCRIBE_H
#define SRPCTL_DESCRIBE_H

#include "host.h"
#include "port.h"
#include "record.h"

/* Adds "driver", "hosts", and the "maps" that have a path on one of them. */
void describe_hosts(struct json_object *record, const struct host *hosts);
void describe_ports(struct json_object *record, const struct port *ports);
const char *size_text(const char *bytes);

/* health.c. Adds all hosts, the saved "connections" and the "problems". Returns the worst level. */
int describe_health(struct json_object *record, const char *saved_file);

#endif

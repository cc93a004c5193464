/* SPDX-License-Identifier: GPL-2.0 */
/* Finding targets, which ibsrpdm does for us. */
#ifndef SRPCTL_DISCOVER_H
#define SRPCTL_DISCOVER_H

#include "system/port.h"

/* Those of @ports that can reach a fabric. If there is none, says why and exits. */
struct port *usable_ports(const struct port *ports, bool infiniband_only);
/* A line for add_target for each target and partition that @port sees, and then NULL. */
char **discover(const struct port *port);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* The ports of this machine's RDMA devices. */
#ifndef SRPCTL_PORT_H
#define SRPCTL_PORT_H

#include "util.h"

struct port {
	const char *name;	/* DEVICE:NUMBER; NULL ends a list */
	const char *device, *number;
	const char *dir;	/* of the RDMA core */
	const char *srp_dir;	/* of ib_srp */
};

/* Those that @name stands for: DEVICE:NUMBER, DEVICE or, if NULL, all. */
struct port *find_ports(const char *name);
/* As above, but there is at least one. */
struct port *need_ports(const char *name);
const char *port_state(const struct port *port);
bool port_is_active(const struct port *port);
bool port_is_infiniband(const struct port *port);
char *port_pkeys(const struct port *port);

#endif

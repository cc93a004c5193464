/* SPDX-License-Identifier: GPL-2.0 */
/* The ports of this machine's RDMA devices. */
#ifndef SRPCTL_PORT_H
#define SRPCTL_PORT_H

#include "base/address.h"

struct port {
	const char *name;	/* DEVICE:NUMBER; NULL ends a list */
	const char *device, *number;
	const char *dir;	/* of the RDMA core */
	const char *srp_dir;	/* of ib_srp */
	struct gid gid;		/* its first */
};

/* Those that @name stands for: DEVICE:NUMBER, DEVICE or, if NULL, all. */
struct port *find_ports(const char *name);
/* As above, but there is at least one. */
struct port *need_ports(const char *name);
bool port_has_name(const struct port *port, const char *name);
const char *port_state(const struct port *port);
bool port_is_active(const struct port *port);
bool port_is_infiniband(const struct port *port);
char *port_pkeys(const struct port *port);

/* route.c. The one of @ports through which @dest is reached from @src, or NULL if none is. */
struct sockaddr_storage;
const struct port *route_port(const struct port *ports, const struct sockaddr_storage *src,
			      const struct sockaddr_storage *dest);

#endif

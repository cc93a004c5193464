// SPDX-License-Identifier: GPL-2.0
#include "output/output.h"
#include "system/port.h"

#define DEVICES "/sys/class/infiniband"

bool port_has_name(const struct port *port, const char *name)
{
	return !name || !strcasecmp(name, port->name) || !strcasecmp(name, port->device) ||
	       !strcasecmp(name, text_of("%s/%s", port->device, port->number)) ||
	       !strcasecmp(name, last_part(port->srp_dir));
}

struct port *find_ports(const char *name)
{
	struct port *ports = NULL;
	size_t count = 0;

	for (char **device = find_paths(DEVICES, "*"); *device; device++) {
		for (char **dir = find_paths(*device, "ports/*"); *dir; dir++) {
			struct port port = {
				.device = last_part(*device),
				.number = last_part(*dir),
				.dir = *dir,
			};

			port.name = text_of("%s:%s", port.device, port.number);
			port.srp_dir = text_of("/sys/class/infiniband_srp/srp-%s-%s", port.device,
					       port.number);
			parse_gid(attribute(port.dir, "gids/0"), &port.gid);
			if (port_has_name(&port, name))
				*APPEND(ports, count) = port;
		}
	}
	APPEND(ports, count);
	return ports;
}

struct port *need_ports(const char *name)
{
	struct port *ports = find_ports(name);
	const char *names = "one of";

	if (ports->name)
		return ports;
	ports = find_ports(NULL);
	if (!ports->name)
		die(STATUS_NOT_FOUND, "load the HCA's driver, such as mlx5_ib",
		    "this machine has no RDMA device");
	for (; ports->name; ports++)
		names = text_of("%s %s", names, ports->name);
	die(STATUS_NOT_FOUND, names, "there is no local port named '%s'", name);
}

/* The file says "4: ACTIVE". */
const char *port_state(const struct port *port)
{
	const char *state = attribute(port->dir, "state");

	return lower(text_of("%s", state + strspn(state, "0123456789: ")));
}

bool port_is_active(const struct port *port)
{
	return equal(port_state(port), "active");
}

bool port_is_infiniband(const struct port *port)
{
	return equal(attribute(port->dir, "link_layer"), "InfiniBand");
}

/* The valid entries of the P_Key table, between spaces. */
char *port_pkeys(const struct port *port)
{
	char *list = text_of("%s", "");

	for (char **path = find_paths(port->dir, "pkeys/*"); *path; path++) {
		const char *pkey = attribute(port->dir, text_of("pkeys/%s", last_part(*path)));

		if (strtoul(pkey, NULL, 16) & 0x7fff)
			list = text_of("%s %s", list, pkey);
	}
	return trim(list);
}

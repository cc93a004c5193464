// SPDX-License-Identifier: GPL-2.0
#include "base/options.h"
#include "output/output.h"
#include "system/lookup.h"
#include "system/multipath.h"
#include "system/port.h"

bool names_address(const char *name, const char *address)
{
	const char *ip = ip_address(address);
	struct gid gid;

	if (!ip)
		return parse_gid(name, &gid) && gid_matches(&gid, address);
	/* The port number may be left out, and with it the brackets. */
	return equal(ip, ip_address(name) ?:
			 ip_address(text_of("%s%s", name, strrchr(ip, ':'))) ?:
			 ip_address(text_of("[%s]%s", name, strrchr(ip, ':'))) ?: "");
}

/* The SCSI host of the device @name, if it is one; and otherwise @name. */
static const char *host_name(const char *name)
{
	const char *target = NULL;
	struct stat node;

	if (!stat(strchr(name, '/') ? name : lower(text_of("/dev/%s", name)), &node))
		target = strstr(node_dir(&node) ?: "", "/target");
	return target ? text_of("host%ld", strtol(target + strlen("/target"), NULL, 10)) :
			lower(text_of("%s", name));
}

static bool has_address(const struct host *host, const char *name, const struct port *ports)
{
	for (; ports->name; ports++)
		if (equal(ports->name, host->port))
			return true;
	return names_address(name, host->address ?: "") ||
	       names_address(name, attribute(host->dir, "dgid"));
}

/* A command may name every host or disk, so those two kinds of name read no other host. */
struct host *find_hosts(const char *name)
{
	const struct port *ports = find_ports(name);
	const struct map *map = find_map(name);
	struct host *hosts = host_named(host_name(name));
	size_t count = 0;

	if (hosts->name && !map)
		return hosts;
	hosts = NULL;
	for (const struct host *host = all_hosts(); host->name; host++)
		if ((map && map_has_host(map, host->name)) || has_address(host, name, ports))
			*APPEND(hosts, count) = *host;
	APPEND(hosts, count);
	return hosts;
}

void fail_no_host(const char *name)
{
	fail(STATUS_NOT_FOUND, "'srpctl list' shows the hosts, their GIDs and their disks",
	     "'%s' names no SRP host", name);
}

struct host *need_hosts(const char *name)
{
	struct host *hosts = find_hosts(name);

	if (!hosts->name && !find_ports(name)->name) {
		fail_no_host(name);
		finish();
	}
	return hosts;
}

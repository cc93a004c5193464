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

static bool has_name(const struct host *host, const char *name, const struct port *ports,
		     const struct map *map)
{
	struct stat node;

	if (!strcasecmp(name, host->name) || (map && map_has_host(map, host->name)) ||
	    names_address(name, host->address ?: "") ||
	    names_address(name, attribute(host->dir, "dgid")))
		return true;
	for (; ports->name; ports++)
		if (equal(ports->name, host->port))
			return true;
	return !stat(strchr(name, '/') ? name : lower(text_of("/dev/%s", name)), &node) &&
	       is_below(node_dir(&node) ?: "", real_path(text_of("%s/device", host->dir)));
}

struct host *find_hosts(const char *name)
{
	const struct port *ports = find_ports(name);
	const struct map *map = find_map(name);
	struct host *hosts = NULL;
	size_t count = 0;

	for (const struct host *host = all_hosts(); host->name; host++)
		if (has_name(host, name, ports, map))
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

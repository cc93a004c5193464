// SPDX-License-Identifier: GPL-2.0
/* From an IP address to the RDMA port that the RDMA CM will choose for it. */
#include <ifaddrs.h>
#include <netinet/in.h>

#include "system/port.h"

/* How sysfs prints them. */
#define MAC_TEXT_LEN	17
#define IPOIB_TEXT_LEN	59
#define GUID_TEXT_LEN	23

static bool same_ip(const struct sockaddr *a, const struct sockaddr_storage *b)
{
	const struct sockaddr_in6 *a6 = (const void *)a, *b6 = (const void *)b;
	const struct sockaddr_in *a4 = (const void *)a, *b4 = (const void *)b;

	if (!a || a->sa_family != b->ss_family)
		return false;
	if (a->sa_family == AF_INET)
		return a4->sin_addr.s_addr == b4->sin_addr.s_addr;
	return IN6_ARE_ADDR_EQUAL(&a6->sin6_addr, &b6->sin6_addr) &&
	       (!b6->sin6_scope_id || a6->sin6_scope_id == b6->sin6_scope_id);
}

/* To connect a datagram socket sends nothing, but has the kernel choose its source. */
static bool find_source(struct sockaddr_storage *src, const struct sockaddr_storage *dest)
{
	int fd = socket(dest->ss_family, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	socklen_t len = sizeof(*src);
	bool found = !connect(fd, (const struct sockaddr *)dest, sizeof(*dest)) &&
		     !getsockname(fd, (struct sockaddr *)src, &len);

	close(fd);
	return found;
}

static const char *find_interface(const struct sockaddr_storage *address)
{
	const char *name = NULL;
	struct ifaddrs *all;

	if (getifaddrs(&all))
		return NULL;
	/* An IPv4 address may have a label, as in eth0:1. */
	for (const struct ifaddrs *one = all; one && !name; one = one->ifa_next)
		if (same_ip(one->ifa_addr, address))
			name = text_of("%.*s", (int)strcspn(one->ifa_name, ":"), one->ifa_name);
	freeifaddrs(all);
	return name;
}

static bool serves(const struct port *port, const char *interface)
{
	const char *link = attribute(text_of("/sys/class/net/%s", interface), "address");
	__u64 id;

	/* An IPoIB address ends with the port's GUID, and an iWARP GID starts with the MAC. */
	if (strlen(link) == IPOIB_TEXT_LEN)
		return parse_hex(link + IPOIB_TEXT_LEN - GUID_TEXT_LEN, &id) &&
		       id == port->gid.guid;
	if (strlen(link) == MAC_TEXT_LEN && !port->gid.guid)
		return parse_hex(text_of("%s:00:00", link), &id) && id == port->gid.prefix;
	for (char **entry = find_paths(port->dir, "gid_attrs/ndevs/*"); *entry; entry++)
		if (equal(attribute("", *entry), interface))
			return true;
	return false;
}

const struct port *route_port(const struct port *ports, const struct sockaddr_storage *src,
			      const struct sockaddr_storage *dest)
{
	const char *interface = src->ss_family ? find_interface(src) : NULL;
	struct sockaddr_storage chosen;

	if (!interface && find_source(&chosen, dest))
		interface = find_interface(&chosen);
	for (; interface && ports->name; ports++)
		if (serves(ports, interface))
			return ports;
	return NULL;
}

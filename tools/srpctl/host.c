// SPDX-License-Identifier: GPL-2.0
#include <sys/sysmacros.h>

#include "address.h"
#include "host.h"
#include "output.h"

/* Whether @node is a disk, partition, tape or generic device of @host. */
bool host_has_node(const struct host *host, const struct stat *node)
{
	const char *path;

	if (!S_ISBLK(node->st_mode) && !S_ISCHR(node->st_mode))
		return false;
	path = realpath(text_of("/sys/dev/%s/%u:%u", S_ISBLK(node->st_mode) ? "block" : "char",
				major(node->st_rdev), minor(node->st_rdev)), NULL);
	return path && strstr(path, text_of("/%s/target", host->name));
}

static bool has_name(const struct host *host, const char *name)
{
	struct stat node;
	struct gid gid;

	if (!name || !strcasecmp(name, host->name))
		return true;
	if (parse_gid(name, &gid))
		return gid_matches(&gid, attribute(host->dir, "orig_dgid")) ||
		       gid_matches(&gid, attribute(host->dir, "dgid"));
	return !stat(strchr(name, '/') ? name : lower(text_of("/dev/%s", name)), &node) &&
	       host_has_node(host, &node);
}

struct host *find_hosts(const char *name)
{
	struct host *hosts = NULL;
	size_t count = 0;

	for (char **dir = find_paths("/sys/class/scsi_host", "host*"); *dir; dir++) {
		struct host host = { .name = last_part(*dir), .dir = *dir };
		struct stat file;

		if (stat(*dir, &file) || !equal(attribute(*dir, "proc_name"), "ib_srp") ||
		    !has_name(&host, name))
			continue;
		host.inode = file.st_ino;
		host.rport_dir = text_of("/sys/class/srp_remote_ports/port-%s:1",
					 host.name + strlen("host"));
		host.port = text_of("%s:%s", attribute(*dir, "local_ib_device"),
				    attribute(*dir, "local_ib_port"));
		*APPEND(hosts, count) = host;
	}
	APPEND(hosts, count);
	return hosts;
}

struct host *need_hosts(const char *name)
{
	struct host *hosts = find_hosts(name);

	if (!hosts->name)
		die(STATUS_NOT_FOUND, "'srpctl list' shows the hosts, their GIDs and their disks",
		    "'%s' names no SRP host", name);
	return hosts;
}

static bool same_id(const struct host *host, const char *line, const char *name)
{
	__u64 wanted = 0;

	option_hex(line, name, &wanted);
	return wanted == strtoull(attribute(host->dir, name), NULL, 16);
}

static bool has_address(const struct host *host, const char *line)
{
	const char *dest = option_value(line, "dest");
	struct gid gid;

	if (dest)
		return !strcasecmp(dest, host_target(host));
	return parse_gid(option_value(line, "dgid") ?: "", &gid) &&
	       gid_matches(&gid, host_target(host));
}

struct host *hosts_of_target(const char *port, const char *line, bool same_address)
{
	struct host *hosts = find_hosts(NULL), *kept = hosts;

	for (const struct host *host = hosts; host->name; host++)
		if (equal(host->port, port) && same_id(host, line, "id_ext") &&
		    same_id(host, line, "ioc_guid") && (!same_address || has_address(host, line)))
			*kept++ = *host;
	kept->name = NULL;
	return hosts;
}

/* The kernel's own ib_srp has only the state of the transport. */
const char *host_state(const struct host *host)
{
	return read_attribute(host->dir, "login_state") ?: attribute(host->rport_dir, "state");
}

/* The address that was given. With the RDMA CM, that is all there is to the chain. */
const char *host_target(const struct host *host)
{
	const char *gid = read_attribute(host->dir, "orig_dgid");

	return gid ? short_gid(gid) : attribute(host->dir, "redirect_chain");
}

struct disk *host_disks(const struct host *host)
{
	struct disk *disks = NULL;
	size_t count = 0;

	for (char **scsi = find_paths(host->dir, "device/target*/*:*:*:*"); *scsi; scsi++) {
		const char *dir = *find_paths(*scsi, "block/*");

		if (dir)
			*APPEND(disks, count) = (struct disk) {
				.node = text_of("/dev/%s", last_part(dir)),
				.lun = strrchr(*scsi, ':') + 1,
				.dir = dir,
				.scsi_dir = *scsi,
			};
	}
	APPEND(disks, count);
	return disks;
}

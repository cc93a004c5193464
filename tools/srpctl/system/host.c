// SPDX-License-Identifier: GPL-2.0
#include <scsi/scsi.h>
#include <sys/sysmacros.h>

#include "base/address.h"
#include "base/options.h"
#include "output/output.h"
#include "system/host.h"
#include "system/port.h"

#define DISK_WAIT_SECONDS	30
#define SECTOR_SIZE		512

bool driver_is_in_tree(void)
{
	return exists(MODULE_DIR) && !exists(MODULE_DIR "/version");
}

const char *node_dir(const struct stat *node)
{
	if (!S_ISBLK(node->st_mode) && !S_ISCHR(node->st_mode))
		return NULL;
	return real_path(text_of("/sys/dev/%s/%u:%u", S_ISBLK(node->st_mode) ? "block" : "char",
				 major(node->st_rdev), minor(node->st_rdev)));
}

static struct host read_host(const char *dir, ino_t inode)
{
	struct host host = { .name = last_part(dir), .dir = dir, .inode = inode };
	const char *gid = read_attribute(dir, "orig_dgid");

	host.rport_dir = text_of("/sys/class/srp_remote_ports/port-%s:1",
				 host.name + strlen("host"));
	host.port = text_of("%s:%s", attribute(dir, "local_ib_device"),
			    attribute(dir, "local_ib_port"));
	parse_hex(attribute(dir, "id_ext"), &host.id_ext);
	parse_hex(attribute(dir, "ioc_guid"), &host.ioc_guid);
	host.has_extension = parse_hex(attribute(dir, "initiator_ext"), &host.extension);
	host.by_ip = !gid;
	host.address = gid ? short_gid(gid) : ip_address(attribute(dir, "redirect_chain"));
	return host;
}

static struct host *read_hosts(const char *pattern)
{
	struct host *hosts = NULL;
	struct stat file;
	size_t count = 0;

	for (char **dir = find_paths("/sys/class/scsi_host", pattern); *dir; dir++)
		if (!stat(*dir, &file) && equal(attribute(*dir, "proc_name"), "ib_srp"))
			*APPEND(hosts, count) = read_host(*dir, file.st_ino);
	APPEND(hosts, count);
	return hosts;
}

struct host *all_hosts(void)
{
	return read_hosts("host*");
}

struct host *host_named(const char *name)
{
	return read_hosts(strpbrk(name, "*?[\\/") ? "" : name);
}

void add_once(struct host **hosts, size_t *count, const struct host *host)
{
	for (size_t i = 0; i < *count; i++)
		if (equal((*hosts)[i].name, host->name))
			return;
	*APPEND(*hosts, *count) = *host;
}

bool is_among(const struct host *hosts, const char *name)
{
	while (hosts->name && !equal(hosts->name, name))
		hosts++;
	return hosts->name;
}

/* The kernel's own ib_srp has only the state of the transport. */
const char *host_state(const struct host *host)
{
	return read_attribute(host->dir, "login_state") ?: attribute(host->rport_dir, "state");
}

bool host_is_live(const struct host *host)
{
	const char *state = host_state(host);

	return equal(state, "live") || equal(state, "running");
}

/* The address that was given. With the RDMA CM, that is all there is to the chain. */
const char *host_target(const struct host *host)
{
	return host->by_ip ? attribute(host->dir, "redirect_chain") : host->address;
}

char **host_units(const struct host *host)
{
	return find_paths(host->dir, "device/target*/*:*:*:*");
}

struct disk *host_disks(const struct host *host)
{
	struct disk *disks = NULL;
	size_t count = 0;

	for (char **scsi = host_units(host); *scsi; scsi++) {
		const char *dir = *find_paths(*scsi, "block/*");

		if (dir)
			*APPEND(disks, count) = (struct disk) {
				.node = text_of("/dev/%s", last_part(dir)),
				.dir = dir,
				.scsi_dir = *scsi,
			};
	}
	APPEND(disks, count);
	return disks;
}

/* A tape goes by the node that does not rewind. Without st or ch, there may be a generic one. */
struct tape_unit *host_tape_units(const struct host *host)
{
	struct tape_unit *units = NULL;
	size_t count = 0;

	for (char **scsi = host_units(host); *scsi; scsi++) {
		const int type = atoi(attribute(*scsi, "type"));
		const char *dir;

		if (type != TYPE_TAPE && type != TYPE_MEDIUM_CHANGER)
			continue;
		dir = *find_paths(*scsi, "scsi_tape/nst*[0-9]") ?:
		      *find_paths(*scsi, "scsi_changer/*") ?: *find_paths(*scsi, "scsi_generic/*");
		*APPEND(units, count) = (struct tape_unit) {
			.scsi_dir = *scsi,
			.node = dir ? text_of("/dev/%s", last_part(dir)) : NULL,
			.type = type == TYPE_TAPE ? "tape" : "changer",
		};
	}
	APPEND(units, count);
	return units;
}

unsigned long long disk_bytes(const char *dir)
{
	return strtoull(attribute(dir, "size"), NULL, 10) * SECTOR_SIZE;
}

const char *passive_state(const char *scsi_dir)
{
	const char *state = attribute(scsi_dir, "access_state");

	return equal(state, "standby") || equal(state, "unavailable") || equal(state, "offline") ?
	       state : NULL;
}

const char *unit_trouble(const char *host_dir, const char *scsi_dir)
{
	const char *login = read_attribute(host_dir, "login_state") ?: "live";
	const char *identity = attribute(scsi_dir, "srp_identity");
	const char *device = read_attribute(scsi_dir, "state") ?: "running";
	const struct port port = {
		.dir = text_of("/sys/class/infiniband/%s/ports/%s",
			       attribute(host_dir, "local_ib_device"),
			       attribute(host_dir, "local_ib_port")),
	};

	if (!equal(login, "live"))
		return login;
	if (equal(port_state(&port), "down"))
		return "port down";
	if (*identity && !equal(identity, "same") && !equal(identity, "none"))
		return identity;
	return equal(device, "running") ? NULL : device;
}

/* The first byte of the INQUIRY data is 0 only for a disk that is really there. */
static bool is_disk(const char *scsi_dir)
{
	FILE *inquiry = fopen(text_of("%s/inquiry", scsi_dir), "re");
	bool disk = inquiry && !fgetc(inquiry);

	if (inquiry)
		fclose(inquiry);
	return disk;
}

/* @context points into a list of units, and moves past those that are ready. */
static bool disks_are_ready(const void *context)
{
	for (char ***next = (char ***)context; **next; ++*next) {
		const char *block = *find_paths(**next, "block/*");

		/* The kernel makes this link after the disk's node. */
		if (is_disk(**next) && (!block || !*find_paths(block, "bdi")))
			return false;
	}
	return true;
}

/* A scan is over when its write returns, but sd takes the disks in its own time. */
bool await_disks(const struct host *host)
{
	char **next = host_units(host);
	const struct disk *disk;

	if (!wait_until(disks_are_ready, &next, DISK_WAIT_SECONDS)) {
		note("%s: a disk has not appeared yet; is sd_mod loaded?", host->name);
		return false;
	}
	for (disk = host_disks(host); disk->node && exists(disk->node); disk++)
		;
	if (disk->node)
		note("%s: there is no %s here, as this /dev is not the kernel's", host->name,
		     disk->node);
	return true;
}

/* SPDX-License-Identifier: GPL-2.0 */
/* The SCSI hosts of ib_srp, each a connection to one target port, and their disks. */
#ifndef SRPCTL_HOST_H
#define SRPCTL_HOST_H

#include <sys/stat.h>

#include "base/util.h"

#define MODULE_DIR "/sys/module/ib_srp"

struct host {
	const char *name;	/* hostN; NULL ends a list */
	const char *dir, *rport_dir;
	ino_t inode;		/* of @dir */
	const char *port;	/* DEVICE:NUMBER */
	__u64 id_ext, ioc_guid;
	bool by_ip;
	/* The in-tree driver shows neither the extension nor an IP address. */
	bool has_extension;
	__u64 extension;
	const char *address;	/* that was given, as target_address() spells it; or NULL */
};

struct disk {
	const char *node;	/* /dev/sdX; NULL ends a list */
	const char *dir, *scsi_dir;
};

/* A tape drive or a medium changer. */
struct tape_unit {
	const char *scsi_dir;	/* NULL ends a list */
	const char *node;	/* NULL if no driver has taken it */
	const char *type;
};

struct host *all_hosts(void);
/* A list with the one that is named hostN, or with none. */
struct host *host_named(const char *name);
/* Add @host to @hosts, which has @count and no end yet, unless it is there. */
void add_once(struct host **hosts, size_t *count, const struct host *host);
bool is_among(const struct host *hosts, const char *name);
const char *host_state(const struct host *host);
bool host_is_live(const struct host *host);
const char *host_target(const struct host *host);
/* The folders of its logical units, disks or not, and then NULL. */
char **host_units(const struct host *host);
struct disk *host_disks(const struct host *host);
struct tape_unit *host_tape_units(const struct host *host);
unsigned long long disk_bytes(const char *dir);
/* The ALUA state that the kernel last saw, if the unit takes no I/O in it; or NULL. */
const char *passive_state(const char *scsi_dir);
/* The state of its host, port, identity or device that keeps I/O from a unit; or NULL. */
const char *unit_trouble(const char *host_dir, const char *scsi_dir);
/* Says so if a disk does not come. */
bool await_disks(const struct host *host);
/* The folder in sysfs of a block or character device; NULL for any other file. */
const char *node_dir(const struct stat *node);
bool driver_is_in_tree(void);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* The SCSI hosts of ib_srp, each a connection to one target port, and their disks. */
#ifndef SRPCTL_HOST_H
#define SRPCTL_HOST_H

#include <sys/stat.h>

#include "util.h"

struct host {
	const char *name;	/* hostN; NULL ends a list */
	const char *dir, *rport_dir;
	ino_t inode;		/* of @dir */
	const char *port;	/* DEVICE:NUMBER */
};

struct disk {
	const char *node;	/* /dev/sdX; NULL ends a list */
	const char *lun;
	const char *dir, *scsi_dir;
};

/* host.c */
/* Those that @name stands for: hostN, a disk, a GID, a port GUID or, if NULL, all. */
struct host *find_hosts(const char *name);
/* As above, but there is at least one. */
struct host *need_hosts(const char *name);
/* Those of @port with the id_ext and ioc_guid of @line, and its dgid or dest if @same_address. */
struct host *hosts_of_target(const char *port, const char *line, bool same_address);
const char *host_state(const struct host *host);
const char *host_target(const struct host *host);
struct disk *host_disks(const struct host *host);
bool host_has_node(const struct host *host, const struct stat *node);

/* claim.c */
const char *claim_host(const struct host *host);

/* show.c */
void print_hosts(const struct host *hosts);

#endif

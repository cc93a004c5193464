// SPDX-License-Identifier: GPL-2.0
/* Finding out who uses a host's disks. */
#include <fcntl.h>
#include <limits.h>
#include <mntent.h>

#include "host.h"

static bool is_node_of(const struct host *host, const char *path)
{
	struct stat node;

	/* Looking at any other file could hang on a dead server. */
	return !strncmp(path, "/dev/", 5) && !stat(path, &node) && host_has_node(host, &node);
}

/* @table is in the format of fstab, which /proc/swaps is close enough to. */
static const struct mntent *find_entry(const struct host *host, const char *table)
{
	FILE *file = setmntent(table, "re");
	const struct mntent *entry;

	if (!file)
		return NULL;
	while ((entry = getmntent(file)) && !is_node_of(host, entry->mnt_fsname))
		;
	endmntent(file);
	return entry;
}

static const char *find_mount(const struct host *host)
{
	const struct mntent *entry = find_entry(host, "/proc/mounts");

	if (entry)
		return text_of("%s is mounted on %s", entry->mnt_fsname, entry->mnt_dir);
	entry = find_entry(host, "/proc/swaps");
	return entry ? text_of("%s is used for swap", entry->mnt_fsname) : NULL;
}

static const char *find_holder(const struct disk *disk)
{
	const char *holder = *find_paths(disk->dir, "holders/*") ?:
			     *find_paths(disk->dir, text_of("%s*/holders/*", last_part(disk->dir)));

	if (!holder)
		return NULL;
	return text_of("%s is held by %s", disk->node,
		       read_attribute(holder, "dm/name") ?: last_part(holder));
}

static const char *find_loop(const struct host *host)
{
	for (char **loop = find_paths("/sys/block", "loop*"); *loop; loop++) {
		const char *file = attribute(*loop, "loop/backing_file");

		if (is_node_of(host, file))
			return text_of("%s backs %s", file, last_part(*loop));
	}
	return NULL;
}

static const char *find_process(const struct host *host)
{
	char file[PATH_MAX];

	for (char **process = find_paths("/proc", "[0-9]*"); *process; process++) {
		const char *pid = last_part(*process);

		for (char **fd = find_paths(*process, "fd/*"); *fd; fd++) {
			ssize_t len = readlink(*fd, file, sizeof(file) - 1);

			file[len < 0 ? 0 : len] = '\0';
			if (is_node_of(host, file) && strtol(pid, NULL, 10) != getpid())
				return text_of("%s is open in %s (process %s)", file,
					       attribute(*process, "comm"), pid);
		}
	}
	return NULL;
}

/* This also finds users that have no name here, such as a mount in another namespace. */
static const char *claim(const struct disk *disk)
{
	if (open(disk->node, O_RDONLY | O_EXCL | O_NONBLOCK | O_CLOEXEC) >= 0)
		return NULL;
	if (errno == EBUSY)
		return text_of("%s is claimed by the kernel or by a program", disk->node);
	/* The disk is offline. A claim would have been reported first. */
	if (errno == ENXIO || errno == ENOMEDIUM)
		return NULL;
	return text_of("%s cannot be checked: %s", disk->node, strerror(errno));
}

/*
 * Says who uses @host. If that is nobody, returns NULL and keeps its disks open
 * exclusively until we exit, so that none can be mounted in the meantime.
 */
const char *claim_host(const struct host *host)
{
	const char *user = find_mount(host) ?: find_loop(host) ?: find_process(host);

	for (const struct disk *disk = host_disks(host); !user && disk->node; disk++)
		user = find_holder(disk) ?: claim(disk);
	return user;
}

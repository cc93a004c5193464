// SPDX-License-Identifier: GPL-2.0
/* Finding out who uses the devices below a folder in sysfs: a host's, or a logical unit's. */
#include <fcntl.h>
#include <limits.h>
#include <mntent.h>
#include <sys/resource.h>
#include <sys/sysmacros.h>

#include "output/output.h"
#include "system/claim.h"
#include "system/multipath.h"

static bool is_node_of(const char *dir, const char *path)
{
	struct stat node;

	/* Looking at any other file could hang on a dead server. */
	return !strncmp(path, "/dev/", 5) && !stat(path, &node) && node_is_below(&node, dir);
}

/* @table is in the format of fstab, which /proc/swaps is close enough to. */
static const struct mntent *find_entry(const char *dir, const char *table)
{
	FILE *file = setmntent(table, "re");
	const struct mntent *entry;

	if (!file)
		return NULL;
	while ((entry = getmntent(file)) && !is_node_of(dir, entry->mnt_fsname))
		;
	endmntent(file);
	return entry;
}

static const char *find_mount(const char *dir)
{
	const struct mntent *entry = find_entry(dir, "/proc/mounts");

	if (entry)
		return text_of("%s is mounted on %s", entry->mnt_fsname, entry->mnt_dir);
	entry = find_entry(dir, "/proc/swaps");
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

static const char *find_loop(const char *dir)
{
	for (char **loop = find_paths("/sys/block", "loop*"); *loop; loop++) {
		const char *file = attribute(*loop, "loop/backing_file");

		if (is_node_of(dir, file))
			return text_of("%s backs %s", file, last_part(*loop));
	}
	return NULL;
}

/* Not by its name, which a container chooses. Only what is cached, as a server may be dead. */
static bool is_open_node_of(const char *dir, const char *fd)
{
	struct statx file;
	struct stat node;

	if (statx(AT_FDCWD, fd, AT_STATX_DONT_SYNC, STATX_TYPE, &file))
		return false;
	node.st_mode = file.stx_mode;
	node.st_rdev = makedev(file.stx_rdev_major, file.stx_rdev_minor);
	return node_is_below(&node, dir);
}

static bool descends_from_udev(const char *process)
{
	while (!equal(attribute(process, "comm"), "systemd-udevd")) {
		const char *line = strstr(attribute(process, "status"), "\nPPid:");
		long parent = line ? strtol(line + strlen("\nPPid:"), NULL, 10) : 0;

		if (!parent)
			return false;
		process = text_of("/proc/%ld", parent);
	}
	return true;
}

/*
 * udev's rules read a disk after each event, such as a close after writing or a change in its
 * multipath map, and cope with its removal. The link's mode says how the file was opened.
 */
static bool is_probe(const char *process, const char *fd)
{
	struct stat link;

	return !lstat(fd, &link) && !(link.st_mode & 0200) && descends_from_udev(process);
}

static const char *find_process(const char *dir)
{
	for (char **process = find_paths("/proc", "[0-9]*"); *process; process++) {
		const char *pid = last_part(*process);

		/* It keeps each disk open to test it, and lets go of one that is removed. */
		if (equal(attribute(*process, "comm"), "multipathd") ||
		    strtol(pid, NULL, 10) == getpid())
			continue;
		for (char **fd = find_paths(*process, "fd/*"); *fd; fd++) {
			char file[PATH_MAX];
			ssize_t len = is_open_node_of(dir, *fd) && !is_probe(*process, *fd) ?
				      readlink(*fd, file, sizeof(file)) : -1;

			if (len >= 0)
				return text_of("%.*s is open in %s (process %s)", (int)len, file,
					       attribute(*process, "comm"), pid);
		}
	}
	return NULL;
}

/* Each claim is an open file, and four paths to 256 disks reach the usual limit. */
static void allow_many_files(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit))
		return;
	limit.rlim_cur = limit.rlim_max;
	setrlimit(RLIMIT_NOFILE, &limit);
}

/*
 * Only the last close writes a disk's cache out, and multipathd may keep it open; its removal
 * would then drop the data. Unlike fsync(), this sends nothing if there is none.
 */
static void write_out(const struct disk *disk, int fd)
{
	if (sync_file_range(fd, 0, 0, SYNC_FILE_RANGE_WRITE_AND_WAIT))
		note("%s has lost cached writes: %s", disk->node, strerror(errno));
}

/* This also finds users that have no name here, such as a mount in another namespace. */
static const char *claim(const struct disk *disk)
{
	static const char **claimed;
	static size_t count;
	int fd;

	for (size_t i = 0; i < count; i++)
		if (equal(claimed[i], disk->dir))
			return NULL;
	if (!count)
		allow_many_files();
	fd = open(disk->node, O_RDONLY | O_EXCL | O_NONBLOCK | O_CLOEXEC);
	if (fd >= 0) {
		*APPEND(claimed, count) = disk->dir;
		write_out(disk, fd);
		return NULL;
	}
	if (errno == EBUSY)
		return text_of("%s is claimed by the kernel or by a program", disk->node);
	/* The disk is offline. A claim would have been reported first. */
	if (errno == ENXIO || errno == ENOMEDIUM)
		return NULL;
	return text_of("%s cannot be checked: %s", disk->node, strerror(errno));
}

static const char *find_user(const char *dir)
{
	return find_mount(dir) ?: find_loop(dir) ?: find_process(dir);
}

/*
 * Says who uses @host. If that is nobody, returns NULL and keeps its disks open
 * exclusively until we exit, so that none can be mounted in the meantime. Unless
 * @leaving is NULL, a map is no user if it has an active path beyond those hosts.
 */
const char *claim_host(const struct host *host, const struct host *leaving)
{
	const char *user = find_user(text_of("%s/device", host->dir));

	for (const struct disk *disk = host_disks(host); !user && disk->node; disk++) {
		const struct map *map = leaving ? disk_map(disk->dir) : NULL;

		if (!map)
			user = find_holder(disk) ?: claim(disk);
		else if (!keeps_active_path(map, leaving))
			user = text_of("%s is held by %s, which %s have no active path", disk->node,
				       map->name, map->paths->dm_state ? "would" : "might");
	}
	return user;
}

/* Likewise for one logical unit. */
const char *claim_unit(const char *scsi_dir)
{
	struct disk disk = { .dir = *find_paths(scsi_dir, "block/*") };
	const char *user = find_user(scsi_dir);

	if (user || !disk.dir)
		return user;
	disk.node = text_of("/dev/%s", last_part(disk.dir));
	return find_holder(&disk) ?: claim(&disk);
}

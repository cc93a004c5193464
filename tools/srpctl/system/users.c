// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <limits.h>
#include <linux/loop.h>
#include <mntent.h>
#include <sys/ioctl.h>
#include <sys/sysmacros.h>

#include "system/host.h"
#include "system/users.h"

/* The inode of the first PID namespace, which the kernel fixes. */
#define PROC_PID_INIT_INO	0xeffffffcU

struct list {
	struct user *users;
	size_t count;
};

/* NULL unless @node belongs to a SCSI host. */
static const char *scsi_node_dir(const struct stat *node)
{
	const char *dir = node_dir(node);

	return dir && strstr(dir, "/host") ? dir : NULL;
}

static void add_user(struct list *list, const char *dir, const char *text)
{
	*APPEND(list->users, list->count) = (struct user) { text, dir };
}

/* @table is in the format of fstab, which /proc/swaps is close enough to. */
static void add_table(struct list *list, const char *table, bool is_swap)
{
	FILE *file = setmntent(table, "re");
	const struct mntent *entry;
	struct stat node;

	if (!file)
		return;
	while ((entry = getmntent(file))) {
		const char *name = entry->mnt_fsname;

		/* Looking at any other file could hang on a dead server. */
		if (strncmp(name, "/dev/", strlen("/dev/")) || stat(name, &node) ||
		    !scsi_node_dir(&node))
			continue;
		add_user(list, node_dir(&node), is_swap ? text_of("%s is used for swap", name) :
			 text_of("%s is mounted on %s", name, entry->mnt_dir));
	}
	endmntent(file);
}

/* Not by the name of its file, which may be deleted, or from another namespace. */
static void add_loop(struct list *list, const char *name)
{
	int fd = open(text_of("/dev/%s", name), O_RDONLY | O_CLOEXEC);
	struct stat node = { .st_mode = S_IFBLK };
	struct loop_info64 info = {};

	if ((fd < 0 || ioctl(fd, LOOP_GET_STATUS64, &info)) && errno != ENXIO)
		add_user(list, NULL, text_of("%s cannot be checked: %s", name, strerror(errno)));
	close(fd);
	node.st_rdev = info.lo_rdevice;
	if (scsi_node_dir(&node))
		add_user(list, node_dir(&node),
			 text_of("/dev/%s backs %s", last_part(node_dir(&node)), name));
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

/* Not by its name, which a container chooses. Only what is cached, as a server may be dead. */
static void add_open_file(struct list *list, const char *process, const char *link)
{
	char name[PATH_MAX];
	struct statx file;
	struct stat node;
	ssize_t len;

	if (statx(AT_FDCWD, link, AT_STATX_DONT_SYNC, STATX_TYPE, &file))
		return;
	node.st_mode = file.stx_mode;
	node.st_rdev = makedev(file.stx_rdev_major, file.stx_rdev_minor);
	if (!scsi_node_dir(&node) || is_probe(process, link))
		return;
	len = readlink(link, name, sizeof(name));
	if (len >= 0)
		add_user(list, node_dir(&node),
			 text_of("%.*s is open in %s (process %s)", (int)len, name,
				 attribute(process, "comm"), last_part(process)));
}

static void add_process(struct list *list, const char *process)
{
	const char *name = attribute(process, "comm");

	/* These open a disk to test it, and let go of one that is removed. */
	if (equal(name, "multipathd") || equal(name, "srpctl") ||
	    strtol(last_part(process), NULL, 10) == getpid())
		return;
	for (char **link = find_paths(process, "fd/*"); *link; link++)
		add_open_file(list, process, *link);
	/* A mapping outlasts the descriptor that it was made from. */
	for (char **link = find_paths(process, "map_files/*"); *link; link++)
		add_open_file(list, process, *link);
}

const struct user *find_users(void)
{
	struct list list = {};

	add_table(&list, "/proc/mounts", false);
	add_table(&list, "/proc/swaps", true);
	for (char **loop = find_paths("/sys/block", "loop*"); *loop; loop++)
		if (exists(text_of("%s/loop", *loop)))
			add_loop(&list, last_part(*loop));
	for (char **process = find_paths("/proc", "[0-9]*"); *process; process++)
		add_process(&list, *process);
	APPEND(list.users, list.count);
	return list.users;
}

const char *user_below(const struct user *user, const char *dir)
{
	const char *top = real_path(dir);

	while (user->text && user->dir && !is_below(user->dir, top))
		user++;
	return user->text;
}

bool sees_all_processes(void)
{
	struct stat namespace;

	return !stat("/proc/1/ns/pid", &namespace) && namespace.st_ino == PROC_PID_INIT_INO;
}

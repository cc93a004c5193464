// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <sys/resource.h>

#include "output/output.h"
#include "system/claim.h"
#include "system/luns.h"
#include "system/multipath.h"
#include "system/scsi.h"

#define STOP_USING_IT	"stop using it; --force may lose unwritten data"
#define CHECK_OTHERS	"check the other paths with 'srpctl list'; --force disconnects anyway"

static const char *find_holder(const struct disk *disk)
{
	const char *holder = *find_paths(disk->dir, "holders/*") ?:
			     *find_paths(disk->dir, text_of("%s*/holders/*", last_part(disk->dir)));

	if (!holder)
		return NULL;
	return text_of("%s is held by %s", disk->node,
		       read_attribute(holder, "dm/name") ?: last_part(holder));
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
	static void *claimed;
	int fd;

	if (index_find(claimed, disk->dir))
		return NULL;
	if (!claimed)
		allow_many_files();
	fd = open(disk->node, O_RDONLY | O_EXCL | O_NONBLOCK | O_CLOEXEC);
	if (fd >= 0) {
		index_add(&claimed, disk->dir, disk->dir);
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

/* Returns why @map needs the hosts in @leaving, or NULL if it has a path beyond them that works. */
static const char *why_map_needs(const struct map *map, const struct host *leaving)
{
	const char *detail = "";

	if (!map->paths->dm_state)
		return "which might have no active path";
	for (const struct path *path = map->paths; path->node; path++) {
		const char *why = text_of("is in the state '%s'", path->state);

		if (is_among(leaving, path->host))
			continue;
		if (equal(path->state, "active"))
			why = why_unit_cannot_take_over(text_of("%s/device", path->dir));
		if (!why)
			return NULL;
		detail = text_of(": %s %s", path->node, why);
	}
	return text_of("which would have no active path%s", detail);
}

/* A path to a unit that the target has dropped is of no use to its map, unless it is the last. */
static struct use find_map_use(const struct map *map, const struct host *host,
			       const struct disk *disk, const struct host *leaving)
{
	const char *why = why_map_needs(map, leaving);
	struct luns luns;

	if (!why)
		return (struct use) {};
	luns = report_luns(host);
	if (surely_lacks(&luns, disk->scsi_dir) && !map_has_only(map, leaving))
		return (struct use) {};
	return (struct use) {
		text_of("%s is held by %s, %s", disk->node, map->name, why),
		!map_has_only(map, leaving) ? CHECK_OTHERS :
		map_is_idle(map) ? text_of("multipath -f %s", map->name) : STOP_USING_IT
	};
}

struct use claim_host(const struct user *users, const struct host *host,
		      const struct host *leaving)
{
	struct use use = { user_below(users, text_of("%s/device", host->dir)), STOP_USING_IT };

	for (const struct disk *disk = host_disks(host); !use.text && disk->node; disk++) {
		const struct map *map = leaving ? disk_map(disk->dir) : NULL;

		use = map ? find_map_use(map, host, disk, leaving) :
			    (struct use) { find_holder(disk) ?: claim(disk), STOP_USING_IT };
	}
	return use;
}

const char *claim_unit(const struct user *users, const char *scsi_dir)
{
	struct disk disk = { .dir = *find_paths(scsi_dir, "block/*") };
	const char *user = user_below(users, scsi_dir);

	if (user || !disk.dir)
		return user;
	disk.node = text_of("/dev/%s", last_part(disk.dir));
	return find_holder(&disk) ?: claim(&disk);
}

// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <linux/dm-ioctl.h>
#include <sys/ioctl.h>

#include "system/multipath.h"

/* Enough for over a thousand paths. */
#define STATUS_LEN	65536

struct dm_status {
	int open_count;
	const char *type, *text;	/* of its first target */
};

/* This takes root. */
static bool read_status(const char *dir, struct dm_status *status)
{
	static struct {
		struct dm_ioctl head;
		char data[STATUS_LEN];
	} reply;
	int fd = open("/dev/" DM_DIR "/" DM_CONTROL_NODE, O_RDWR | O_CLOEXEC), err;
	const struct dm_target_spec *target;

	if (fd < 0)
		return false;
	reply.head = (struct dm_ioctl) {
		.version = { DM_VERSION_MAJOR },
		.data_size = sizeof(reply),
		.data_start = sizeof(reply.head),
		.flags = DM_NOFLUSH_FLAG,
	};
	snprintf(reply.head.name, sizeof(reply.head.name), "%s", attribute(dir, "dm/name"));
	err = ioctl(fd, DM_TABLE_STATUS, &reply);
	close(fd);
	if (err || !reply.head.target_count || reply.head.flags & DM_BUFFER_FULL_FLAG)
		return false;
	target = (void *)&reply + reply.head.data_start;
	status->open_count = reply.head.open_count;
	status->type = text_of("%s", target->target_type);
	status->text = text_of(" %s", (const char *)(target + 1));
	return true;
}

/* Each path is there as "MAJOR:MINOR A|F FAILURES". */
static const char *path_in_status(const char *status, const char *number)
{
	if (strstr(status, text_of(" %s A ", number)))
		return "active";
	return strstr(status, text_of(" %s F ", number)) ? "failed" : NULL;
}

/* dm learns of a fault only when I/O fails, and the driver may hold that back for long. */
static const char *path_state(const struct path *path)
{
	const char *scsi_dir = text_of("%s/device", path->dir);

	return unit_trouble(text_of("/sys/class/scsi_host/%s", path->host), scsi_dir) ?:
	       passive_state(scsi_dir) ?: path->dm_state ?: "active";
}

static struct path *read_paths(const char *dir, const char *status)
{
	struct path *paths = NULL;
	size_t count = 0;

	for (char **slave = find_paths(dir, "slaves/*"); *slave; slave++) {
		const char *address = last_part(real_path(text_of("%s/device", *slave)));
		struct path *path = APPEND(paths, count);

		path->node = text_of("/dev/%s", last_part(*slave));
		path->dir = *slave;
		path->host = strchr(address, ':') ?
			     text_of("host%.*s", (int)strcspn(address, ":"), address) : "";
		path->dm_state = path_in_status(status, attribute(*slave, "dev"));
		path->state = path_state(path);
	}
	APPEND(paths, count);
	return paths;
}

/* By their names in /sys/block. */
static void *map_index;

const struct map *all_maps(void)
{
	static struct map *maps;
	size_t count = 0;

	if (maps)
		return maps;
	for (char **dir = find_paths("/sys/block", "dm-*"); *dir; dir++) {
		struct dm_status status = { .text = "" };

		if (read_status(*dir, &status) ? equal(status.type, "multipath") :
		    !strncmp(attribute(*dir, "dm/uuid"), "mpath-", strlen("mpath-")))
			*APPEND(maps, count) = (struct map) {
				attribute(*dir, "dm/name"), *dir, read_paths(*dir, status.text)
			};
	}
	APPEND(maps, count);
	for (const struct map *map = maps; map->name; map++)
		index_add(&map_index, last_part(map->dir), map);
	return maps;
}

const struct map *find_map(const char *name)
{
	const char *node = last_part(strchr(name, '/') ? real_path(name) : name);

	for (const struct map *map = all_maps(); map->name; map++)
		if (!strcasecmp(node, map->name) || !strcasecmp(node, last_part(map->dir)))
			return map;
	return NULL;
}

const struct map *disk_map(const char *dir)
{
	char **holders = find_paths(dir, "holders/*");
	/* All of dm shares one claim, so a logical volume can hold a path beside its map. */
	const char *holder = holders[0] && !holders[1] ? holders[0] : NULL;

	return holder && all_maps()->name ? index_find(map_index, last_part(holder)) : NULL;
}

bool map_has_host(const struct map *map, const char *host)
{
	for (const struct path *path = map->paths; path->node; path++)
		if (equal(path->host, host))
			return true;
	return false;
}

bool map_has_any(const struct map *map, const struct host *hosts)
{
	while (hosts->name && !map_has_host(map, hosts->name))
		hosts++;
	return hosts->name;
}

bool map_has_only(const struct map *map, const struct host *hosts)
{
	for (const struct path *path = map->paths; path->node; path++)
		if (!is_among(hosts, path->host))
			return false;
	return map->paths->node;
}

unsigned int active_paths(const struct map *map)
{
	unsigned int count = 0;

	for (const struct path *path = map->paths; path->node; path++)
		count += equal(path->state, "active");
	return count;
}

bool map_is_idle(const struct map *map)
{
	struct dm_status status;
	int partitions = 0;

	for (char **holder = find_paths(map->dir, "holders/*"); *holder; holder++, partitions++)
		if (strncmp(attribute(*holder, "dm/uuid"), "part", strlen("part")) ||
		    !read_status(*holder, &status) || status.open_count)
			return false;
	return read_status(map->dir, &status) && status.open_count == partitions;
}

// SPDX-License-Identifier: GPL-2.0
/* srpctl rescan. */
#include "command.h"
#include "describe.h"
#include "luns.h"
#include "multipath.h"
#include "program.h"

static struct json_object *add_change(const char *change, const struct host *host,
				      const char *scsi_dir)
{
	struct json_object *entry = add_object(member(record_root(), "units"), NULL);
	const char *block = *find_paths(scsi_dir, "block/*");

	add_text(entry, "change", change);
	add_text(entry, "host", host->name);
	add_number(entry, "lun", strrchr(scsi_dir, ':') + 1);
	add_text(entry, "device", block ? text_of("/dev/%s", last_part(block)) : NULL);
	add_number(entry, "bytes", block ? text_of("%llu", disk_bytes(block)) : NULL);
	return entry;
}

static bool write_or_fail(const char *dir, const char *name, const char *value)
{
	int err = write_attribute(dir, name, value);

	if (err)
		fail(STATUS_FAILED, advice_for_errno(err), "cannot write %s/%s: %s", dir, name,
		     strerror(err));
	return !err;
}

static bool add_new_units(const struct host *host, char **old)
{
	if (!write_or_fail(host->dir, "scan", "- - -"))
		return false;
	await_disks(host);
	/* Both lists are in the same order. */
	for (char **unit = host_units(host); *unit; unit++) {
		while (*old && strverscmp(*old, *unit) < 0)
			old++;
		if (*old && equal(*old, *unit))
			continue;
		add_change("added", host, *unit);
		mark_changed();
	}
	return true;
}

static bool is_in_question(const char *scsi_dir)
{
	const char *identity = attribute(scsi_dir, "srp_identity");

	return equal(identity, "different") || equal(identity, "checking");
}

/* The list may be another target's if we have logged in since, or if a unit is not itself. */
static const char *why_doubt(const struct host *host, const char *logins)
{
	if (!host_is_live(host) || !equal(logins, attribute(host->dir, "logins")))
		return "the connection was lost meanwhile";
	for (char **unit = host_units(host); *unit; unit++)
		if (is_in_question(*unit))
			return text_of("the identity of %s is in question", last_part(*unit));
	return NULL;
}

static void remove_unit(const struct host *host, const char *scsi_dir, const char *doubt)
{
	const char *why = doubt ?: claim_unit(scsi_dir);
	struct json_object *entry = add_change("kept", host, scsi_dir);

	add_text(entry, "reason", why);
	if (why || !write_or_fail(scsi_dir, "delete", "1"))
		return;
	add_text(entry, "change", "removed");
	mark_changed();
}

static void resize_unit(const struct host *host, const char *scsi_dir)
{
	const char *block = *find_paths(scsi_dir, "block/*"), *wwid = attribute(scsi_dir, "wwid");
	unsigned long long before = block ? disk_bytes(block) : 0;

	if (!block || !write_or_fail(scsi_dir, "rescan", "1"))
		return;
	/* The driver compares identities only after a reconnect. */
	if (*wwid && !equal(wwid, read_attribute(scsi_dir, "wwid") ?: wwid)) {
		mark_changed();
		fail(STATUS_FAILED, "stop using it, delete it in sysfs, and rescan",
		     "/dev/%s was %s, and is now another disk", last_part(block), wwid);
	}
	if (disk_bytes(block) == before)
		return;
	add_count(add_change("resized", host, scsi_dir), "old_bytes", before);
	mark_changed();
}

static void rescan_host(const struct host *host)
{
	const char *logins = attribute(host->dir, "logins"), *doubt;
	char **old = host_units(host);
	struct luns luns;

	if (!host_is_live(host)) {
		fail(STATUS_UNREACHABLE, text_of("srpctl show %s", host->name), "%s is %s",
		     host->name, host_state(host));
		return;
	}
	if (!add_new_units(host, old) || !*old)
		return;
	luns = report_luns(host);
	doubt = why_doubt(host, logins);
	if (!luns.complete)
		note("%s: no complete list of LUNs was to be had, so none is removed", host->name);
	for (; *old; old++) {
		/* A disk that cannot say its size would be given 0. */
		if (surely_lacks(&luns, *old))
			remove_unit(host, *old, doubt);
		else if (luns.complete && !is_in_question(*old) && host_is_live(host) &&
			 !equal(attribute(*old, "srp_identity"), "absent"))
			resize_unit(host, *old);
	}
}

/* multipathd waits to be told, and needs all paths to agree. A map is never made smaller. */
static void grow_map(const struct map *map)
{
	unsigned long long before = disk_bytes(map->dir), size = disk_bytes(map->paths->dir);
	struct json_object *entry;
	struct outcome resize;

	for (const struct path *path = map->paths; path->node; path++) {
		if (disk_bytes(path->dir) == size)
			continue;
		note("%s keeps its size until all its paths have the same", map->name);
		return;
	}
	if (size <= before)
		return;
	resize = RUN("multipathd", "resize", "map", last_part(map->dir));
	if (disk_bytes(map->dir) != size) {
		fail(STATUS_FAILED, "check that multipathd is running",
		     "cannot resize %s: multipathd: %s", map->name, outcome_text(&resize));
		return;
	}
	entry = add_object(member(record_root(), "resized_maps"), NULL);
	add_text(entry, "map", map->name);
	add_count(entry, "bytes", size);
	add_count(entry, "old_bytes", before);
	mark_changed();
}

void run_rescan(const struct request *request)
{
	struct host *hosts = NULL;
	size_t count = 0;

	for (char **name = request->args; *name; name++)
		for (const struct host *host = need_hosts(*name); host->name; host++)
			add_once(&hosts, &count, host);
	APPEND(hosts, count);
	if (!*request->args)
		hosts = find_hosts(NULL);
	add_list(record_root(), "units");
	add_list(record_root(), "resized_maps");
	for (const struct host *host = hosts; host->name; host++)
		rescan_host(host);
	for (const struct map *map = all_maps(); map->name; map++)
		if (map_has_any(map, hosts))
			grow_map(map);
}

static const char *detail(struct json_object *entry)
{
	if (member(entry, "reason"))
		return text_of("the target no longer has it, but %s", field(entry, "reason"));
	if (member(entry, "old_bytes"))
		return text_of("%s to %s", size_text(field(entry, "old_bytes")),
			       size_text(field(entry, "bytes")));
	return member(entry, "bytes") ? size_text(field(entry, "bytes")) : "";
}

void print_rescan(struct json_object *record)
{
	struct json_object **unit = items_in(record, "units");
	struct json_object **map = items_in(record, "resized_maps");

	if (*unit || *map)
		table_row("CHANGE", "HOST", "LUN", "DEVICE", "DETAIL");
	else if (!has_failed())
		puts("Nothing has changed");
	for (; *unit; unit++)
		table_row(field(*unit, "change"), field(*unit, "host"), field(*unit, "lun"),
			  field(*unit, "device"), detail(*unit));
	for (; *map; map++)
		table_row("resized", "", "", field(*map, "map"), detail(*map));
	table_print("");
}

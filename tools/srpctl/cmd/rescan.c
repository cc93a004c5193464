// SPDX-License-Identifier: GPL-2.0
/* srpctl rescan. */
#include "base/program.h"
#include "system/claim.h"
#include "system/lookup.h"
#include "system/luns.h"
#include "system/multipath.h"
#include "system/scsi.h"
#include "connection/saved.h"
#include "view/view.h"
#include "cmd/command.h"

#define CHECK_SECONDS	5
#define DELETE_IT	"stop using it, delete it in sysfs, and rescan"

static bool unattended;
/* The folders of the units that we have deleted, and of those that we have rescanned. */
static void *removed, *rescanned;
/* The LUNs that each host has or has had, by lun_key(); and each such host, by its instance. */
static void *seen;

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

static void list_new_units(const struct host *host, char **old)
{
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
}

static bool add_new_units(const struct host *host, char **old)
{
	if (!write_or_fail(host->dir, "scan", "- - -"))
		return false;
	list_new_units(host, old);
	return true;
}

static const char *lun_key(const char *instance, const char *lun)
{
	return text_of("%s,%s", instance, lun);
}

/* A unit that the admin has deleted must stay away, so that it can be unmapped at the target. */
static bool add_unseen_units(const struct host *host)
{
	const char *instance = host_instance(host);
	const struct luns luns = report_luns(host);
	char **old = host_units(host);
	bool any = false;

	if (!*old)
		return index_find(seen, instance) || add_new_units(host, old);
	for (char **unit = old; *unit; unit++)
		index_add(&seen, lun_key(instance, strrchr(*unit, ':') + 1), host);
	for (size_t i = 0; i < luns.count; i++) {
		const char *lun = text_of("%llu", luns.numbers[i]);

		if (index_find(seen, lun_key(instance, lun)))
			continue;
		if (!write_or_fail(host->dir, "scan", text_of("0 0 %s", lun)))
			return false;
		any = true;
	}
	if (any)
		list_new_units(host, old);
	return true;
}

static bool has_identity(const char *scsi_dir, const char *identity)
{
	return equal(attribute(scsi_dir, "srp_identity"), identity);
}

static bool is_in_question(const char *scsi_dir)
{
	return has_identity(scsi_dir, "different") || has_identity(scsi_dir, "moved") ||
	       has_identity(scsi_dir, "checking");
}

static bool is_checked(const void *host)
{
	for (char **unit = host_units(host); *unit; unit++)
		if (has_identity(*unit, "checking"))
			return !host_is_live(host);
	return true;
}

/* It may be another target if a unit is not itself, or if the count of @logins has moved. */
static bool is_same_target(const struct host *host, const char *logins)
{
	const char *advice = text_of("srpctl show %s", host->name);

	wait_until(is_checked, host, CHECK_SECONDS);
	if (!host_is_live(host)) {
		fail(STATUS_UNREACHABLE, advice, "%s is %s", host->name, host_state(host));
		return false;
	}
	for (char **unit = host_units(host); *unit; unit++) {
		if (!is_in_question(*unit))
			continue;
		fail(STATUS_FAILED, has_identity(*unit, "different") ? DELETE_IT : advice,
		     "%s is left as it is: the identity of %s is in question", host->name,
		     last_part(*unit));
		return false;
	}
	if (equal(logins, attribute(host->dir, "logins")))
		return true;
	fail(STATUS_UNREACHABLE, advice, "%s lost its connection meanwhile", host->name);
	return false;
}

/* Returns false if it has turned out to be another disk. */
static bool resize_unit(const struct host *host, const char *scsi_dir)
{
	const char *block = *find_paths(scsi_dir, "block/*"), *wwid = attribute(scsi_dir, "wwid");
	unsigned long long before = block ? disk_bytes(block) : 0;
	const char *why = block ? why_unit_cannot_be_rescanned(scsi_dir) : NULL;

	if (why)
		add_text(add_change("skipped", host, scsi_dir), "reason", text_of("it %s", why));
	if (!block || why || !write_or_fail(scsi_dir, "rescan", "1"))
		return true;
	index_add(&rescanned, scsi_dir, scsi_dir);
	if (before && !disk_bytes(block))
		fail(STATUS_FAILED, "rescan again once it answers",
		     "/dev/%s has stopped answering, and now has size 0", last_part(block));
	if (disk_bytes(block) != before) {
		add_count(add_change("resized", host, scsi_dir), "old_bytes", before);
		mark_changed();
	}
	/* The driver compares identities only after a reconnect. */
	if (!*wwid || equal(wwid, read_attribute(scsi_dir, "wwid") ?: wwid))
		return true;
	mark_changed();
	fail(STATUS_FAILED, DELETE_IT, "/dev/%s was %s, and is now another disk", last_part(block),
	     wwid);
	return false;
}

static bool resize_units(const struct host *host, char **unit)
{
	const struct luns luns = report_luns(host);
	bool same = true;

	for (; *unit && host_is_live(host); unit++)
		if (!surely_lacks(&luns, *unit) && !is_in_question(*unit) &&
		    !has_identity(*unit, "absent"))
			same &= resize_unit(host, *unit);
	return same;
}

static void remove_unit(const struct user *users, const struct host *host, const char *scsi_dir)
{
	const char *user = sees_all_processes() ? claim_unit(users, scsi_dir) :
						  "it may be open outside this container";
	struct json_object *entry = add_change("kept", host, scsi_dir);

	add_text(entry, "reason", user);
	if (user || !write_or_fail(scsi_dir, "delete", "1"))
		return;
	add_text(entry, "change", "removed");
	index_add(&removed, scsi_dir, scsi_dir);
	mark_changed();
}

/* The units that we have come first, as only they can tell whose the others are. */
static bool rescan_host(const struct host *host)
{
	const char *logins = attribute(host->dir, "logins");
	char **old = host_units(host);
	const struct user *users = NULL;
	struct luns luns;

	if (!is_same_target(host, logins) || !resize_units(host, old) ||
	    !is_same_target(host, logins) || !add_new_units(host, old))
		return false;
	/* Again, as perhaps only a new unit answers. */
	luns = report_luns(host);
	if (!is_same_target(host, logins))
		return false;
	if (*old && !luns.complete)
		note("%s: no complete list of LUNs was to be had, so none is removed", host->name);
	for (; *old; old++) {
		if (!surely_lacks(&luns, *old))
			continue;
		users = users ?: find_users();
		remove_unit(users, host, *old);
	}
	return true;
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
		if (!unattended)
			note("%s keeps its size until all its paths have the same", map->name);
		return;
	}
	if (size <= before)
		return;
	/* multipathd flushes the map for this, which fails the I/O that is queued for a path. */
	if (!active_paths(map)) {
		if (!unattended)
			note("%s keeps its size until it has an active path", map->name);
		return;
	}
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

/* A unit that the admin has had removed is no longer expected. */
static void rescan_named(char **names)
{
	struct host *hosts = NULL, *doubtful = NULL;
	size_t count = 0, doubts = 0;
	const struct known_path *path;
	const struct unit *before;

	for (char **name = names; *name; name++)
		for (const struct host *host = need_hosts(*name); host->name; host++)
			add_once(&hosts, &count, host);
	APPEND(hosts, count);
	if (!*names)
		hosts = all_hosts();
	before = read_units(hosts);
	for (const struct host *host = hosts; host->name; host++)
		if (!rescan_host(host))
			*APPEND(doubtful, doubts) = *host;
	APPEND(doubtful, doubts);
	for (const struct map *map = all_maps(); map->name; map++)
		if (map_has_any(map, hosts) && !map_has_any(map, doubtful))
			grow_map(map);
	for (path = open_known(before); path->unit; path++)
		if (index_find(removed, path->unit->dir))
			forget_path(path);
	close_known();
}

/* @path to @end are those of @host. Returns false if a unit is in question, or in trouble. */
static bool follow_host(const struct host *host, const struct known_path *path,
			const struct known_path *end)
{
	const char *logins = attribute(host->dir, "logins");
	/* A host that has no unit yet has none to ask, so the kernel's scan asks. */
	bool scan = path == end, due = scan;

	if (!host_is_live(host))
		return false;
	for (const struct known_path *each = path; each < end; each++) {
		if (each->unit->reply.other_unit || is_in_question(each->unit->dir) ||
		    each->unit->reply.silent || stalled_seconds(each->unit))
			return false;
		scan |= each->unit->reply.new_luns;
		due |= scan || is_outdated(each);
	}
	if (!due)
		return true;
	for (; path < end; path++)
		if (is_outdated(path) && !resize_unit(host, path->unit->dir))
			return false;
	return is_same_target(host, logins) && (!scan || add_unseen_units(host));
}

static void note_seen_units(const struct known_path *path)
{
	for (; path->key; path++) {
		const char *instance = field(path->facts, "instance");

		index_add(&seen, instance, path);
		index_add(&seen, lun_key(instance, field(path->facts, "lun")), path);
	}
}

static void note_rescans(const struct unit *units)
{
	if (!rescanned)
		return;
	for (const struct known_path *path = open_known(units); path->unit; path++)
		if (index_find(rescanned, path->unit->dir))
			note_rescan(path);
	close_known();
}

/* This runs several times a minute, so it touches only what the disks say has changed. */
static void rescan_saved(const char *file)
{
	const struct host *hosts = all_hosts();
	struct unit *units = read_units(hosts);
	void *saved = NULL, *followed = NULL;
	const struct known_path *path, *end;
	struct config config;
	const char *fault = try_read_saved(&config, file);

	if (fault)
		fail(STATUS_USAGE, NULL, "%s", fault);
	else
		for (const struct login *login = saved_logins(&config); login->line; login++)
			if (login->host)
				index_add(&saved, login->host->name, login);
	for (struct unit *unit = units; unit->host; unit++)
		unit->skipped = !index_find(saved, unit->host->name);
	ask_disks(units, true);
	path = open_known(units);
	close_known();
	note_seen_units(path);
	for (const struct host *host = hosts; host->name; host++, path = end) {
		for (end = path; end->unit && end->unit->host == host; end++)
			;
		if (index_find(saved, host->name) && follow_host(host, path, end))
			index_add(&followed, host->name, host);
	}
	note_rescans(units);
	for (const struct map *map = all_maps(); followed && map->name; map++) {
		const struct path *each = map->paths;

		while (each->node && index_find(followed, each->host))
			each++;
		if (!each->node && each != map->paths)
			grow_map(map);
	}
}

void run_rescan(const struct request *request)
{
	unattended = request->unattended;
	if (unattended ? !!*request->args : !!request->config)
		die(STATUS_USAGE, NULL, "give either hosts, or --unattended and its --config");
	add_list(record_root(), "units");
	add_list(record_root(), "resized_maps");
	if (unattended)
		rescan_saved(request->config);
	else
		rescan_named(request->args);
}

static const char *detail(struct json_object *entry)
{
	if (member(entry, "reason") && equal(field(entry, "change"), "kept"))
		return text_of("the target no longer has it, but %s", field(entry, "reason"));
	if (member(entry, "reason"))
		return field(entry, "reason");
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
	else if (!has_failed() && !unattended)
		puts("Nothing has changed");
	for (; *unit; unit++)
		table_row(field(*unit, "change"), field(*unit, "host"), field(*unit, "lun"),
			  field(*unit, "device"), detail(*unit));
	for (; *map; map++)
		table_row("resized", "", "", field(*map, "map"), detail(*map));
	table_print("");
}

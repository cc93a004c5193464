// SPDX-License-Identifier: GPL-2.0
/* srpctl health: the disks, tapes and changers that are there. */
#include "view/problem.h"

/* The default timeout of a disk's command. */
#define HUNG_SECONDS	30
#define SCSI_DEVICES	"/sys/bus/scsi/devices"

static const char *accept_advice(const char *first, const struct lu *lu, const struct unit *unit)
{
	return text_of("%s, or run 'srpctl accept %s' if that was meant", first,
		       lu->map ? lu->name : unit_name(unit));
}

/* A map answers for its own paths. */
static enum level level_of(const struct lu_path *path)
{
	return path->map ? WARNING : CRITICAL;
}

/* The driver's text is "CAUSE; REMEDY". */
static void report_refusal(const struct lu_path *path, const char *text)
{
	const char *identity = attribute(path->unit->dir, "srp_identity");
	const bool absent = equal(identity, "absent");
	const bool foreign = absent || equal(identity, "different") || equal(identity, "moved");
	const int len = strcspn(text, ";");

	add_problem(absent ? level_of(path) : CRITICAL,
		    text_of("disk_%s", foreign ? identity : "refused"), unit_name(path->unit),
		    text_of("%.*s", len, text), text + len + strspn(text + len, "; "));
}

/* Returns whether the path leads to the unit that it should, as far as anyone can tell. */
static bool check_identity(const struct lu *lu, const struct lu_path *path)
{
	const struct unit *unit = path->unit;
	const char *refusal = attribute(unit->dir, "srp_refusal");

	if (*refusal)
		report_refusal(path, refusal);
	else if (unit->reply.other_unit)
		add_problem(CRITICAL, "disk_different", unit_name(unit),
			    text_of("LUN %s no longer answers as %s", unit->lun, unit->wwid),
			    "stop using it, and correct the target's LUN mapping");
	else if (is_replaced(path->known))
		add_problem(CRITICAL, "disk_replaced", unit_name(unit),
			    text_of("this LUN was %s, and is now %s", lu->id,
				    unit->wwid ?: "one without a WWID"),
			    accept_advice("correct the target's LUN mapping", lu, unit));
	else
		return true;
	return false;
}

static void check_readiness(const struct lu *lu, const struct lu_path *path)
{
	const struct unit *unit = path->unit;
	const char *name = unit_name(unit), *state = attribute(unit->dir, "state");
	const char *passive = unit->reply.passive ?: passive_state(unit->dir);

	if (!equal(state, "running"))
		add_problem(level_of(path), "disk_offline", name,
			    text_of("the device is %s", state),
			    text_of("read why in 'dmesg', and then write 'running' to %s",
				    text_of(SCSI_DEVICES "/%s/state", last_part(unit->dir))));
	else if (passive && (!path->map || !equal(passive, "standby")))
		add_problem(level_of(path), "disk_passive", name,
			    text_of("its target port is in the ALUA state %s", passive),
			    path->map ? "check that controller of the target" :
					"make that port active, or use multipath");
	else if (unit->reply.error)
		add_problem(level_of(path), "disk_failing", name,
			    text_of("it %s", unit->reply.error), "read the target's log");
	else if (!unit->bytes && is_fixed_disk(unit))
		add_problem(level_of(path), "disk_empty", name, "its size is 0",
			    "run 'srpctl rescan' once the target answers");
	else if (lu->map && !path->map)
		add_problem(WARNING, "path_unmapped", name,
			    text_of("it is not among the paths of %s", lu->name),
			    text_of("run 'multipathd add path %s'", last_part(name)));
	else if (unit->reply.unopened)
		add_problem(WARNING, "disk_unasked", name,
			    "it cannot be opened, so its state is unknown",
			    "check its nodes in /dev, and that no program has them to itself");
}

static void check_stall(const struct unit *unit)
{
	const unsigned long seconds = stalled_seconds(unit);

	if (seconds)
		add_problem(seconds < HUNG_SECONDS ? WARNING : CRITICAL, "disk_stalled",
			    unit_name(unit), text_of("a command has waited for %lu s", seconds),
			    "check the target's storage, and then the fabric");
}

/* dm-multipath passes a reservation conflict on, and tries no other path. */
static void check_reservation(const struct lu *lu, const struct lu_path *path)
{
	const struct reply *reply = &path->unit->reply;
	const __u64 key = reply->reservation_key;

	if (!reply->locked_out || member(path->known->facts, "locked_out"))
		return;
	add_problem(CRITICAL, "disk_reserved", unit_name(path->unit),
		    text_of("a reservation (%s%s) keeps this path from writing",
			    reply->reservation ?: "unknown",
			    key ? text_of(", key %#llx", key) : ""),
		    accept_advice("ask the cluster which machine should have the disk", lu,
				  path->unit));
}

static void check_change(const struct lu *lu, const struct lu_path *path)
{
	const struct change change = find_change(path->known);

	if (change.what)
		add_problem(change.fails_io || misses_flushes(path->known) ? CRITICAL : WARNING,
			    "disk_changed", unit_name(path->unit),
			    text_of("its %s was %s, and is now %s", change.what, change.was,
				    change.now),
			    text_of("run 'srpctl rescan'; then %s",
				    accept_advice("check the target", lu, path->unit)));
}

/* Which paths are in standby may change, as the target's controllers take turns. */
static void check_standbys(const struct lu *lu)
{
	size_t before = 0, now = 0;

	for (const struct lu_path *path = lu->paths; path < lu->paths + lu->count; path++) {
		const bool standby = equal(path->state, "standby");

		before += member(path->known->facts, "standby") ?
			  equal(field(path->known->facts, "standby"), "true") : standby;
		now += standby;
	}
	if (lu->map && now > before)
		add_problem(WARNING, "more_standby", lu->name,
			    text_of("%zu of its %zu paths are in ALUA standby, where %zu were", now,
				    lu->count, before),
			    accept_advice("check the target's controllers", lu, NULL));
}

void check_disks(struct lu **all)
{
	for (; *all; all++) {
		const struct lu *lu = *all;

		for (const struct lu_path *path = lu->paths; path < lu->paths + lu->count; path++) {
			/* A host without a connection has one line for all its disks. */
			if (!path->unit || !check_identity(lu, path) ||
			    !host_is_live(path->unit->host))
				continue;
			check_readiness(lu, path);
			check_stall(path->unit);
			check_reservation(lu, path);
			check_change(lu, path);
		}
		check_standbys(lu);
	}
}

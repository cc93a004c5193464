// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "system/file.h"
#include "system/scsi.h"
#include "connection/known.h"

#define FOLDER	"/var/lib/srpctl"
#define EMPTY	"{ \"version\": 1, \"paths\": {} }"

static struct {
	struct json_object *record, *paths;
	const char *text;	/* of @record, as it was read */
	const char *fault;
	int lock;		/* negative unless we may write */
} known;

/* The kernel's own ib_srp shows too little of a host to recognize the paths that ours has had. */
static const char *file_name(void)
{
	return driver_is_in_tree() ? FOLDER "/paths-in-tree.json" : FOLDER "/paths.json";
}

/* By the local port's GUID, which outlasts a new name. Over IP the route may take another port. */
static const char *route(__u64 id_ext, __u64 ioc_guid, const char *address, __u64 port_guid)
{
	return text_of("%016llx,%016llx,%s,%016llx", id_ext, ioc_guid, address, port_guid);
}

const char *host_route(const struct host *host)
{
	struct gid gid = {};

	if (!host->by_ip)
		parse_gid(attribute(host->dir, "sgid"), &gid);
	return route(host->id_ext, host->ioc_guid, host->address ?: "", gid.guid);
}

const char *host_instance(const struct host *host)
{
	static const char *boot;
	struct stat status = {};

	boot = boot ?: attribute("/proc/sys/kernel/random", "boot_id");
	stat(host->dir, &status);
	return text_of("%s,%llu", boot, (unsigned long long)status.st_ino);
}

const char *login_route(const struct login *login)
{
	const bool has_port = login->port && !srp_uses_rdma_cm(&login->options);

	return route(login->options.id_ext, login->options.ioc_guid, login->address,
		     has_port ? login->port->gid.guid : 0);
}

/* Without the extension, only the WWID tells the units of two sessions apart. */
static const char *key_of(const struct unit *unit)
{
	const struct host *host = unit->host;

	return text_of("%s,%s,%s", host_route(host),
		       host->has_extension ? text_of("%016llx", host->extension) : unit->wwid ?: "",
		       unit->lun);
}

static unsigned long long known_bytes(const struct known_path *path)
{
	return strtoull(field(path->facts, "bytes"), NULL, 10);
}

bool is_replaced(const struct known_path *path)
{
	return path->unit && member(path->facts, "wwid") &&
	       !equal(field(path->facts, "wwid"), path->unit->wwid ?: "");
}

/* The target's cache mode should be the kernel's, unless the admin has accepted another. */
static const char *target_cache(const struct known_path *path)
{
	return as_text(member(path->facts, "target_cache")) ?: field(path->facts, "cache");
}

bool misses_flushes(const struct known_path *path)
{
	return equal(path->unit->reply.cache ?: "", WRITE_BACK) &&
	       equal(path->unit->cache ?: "", WRITE_THROUGH) &&
	       !equal(field(path->facts, "target_cache"), WRITE_BACK);
}

static const char *rescan_reason(const struct unit *unit)
{
	return text_of("%s,%llu,%s", host_instance(unit->host), unit->reply.bytes,
		       unit->reply.cache ?: "");
}

/* A rescan freezes the disk's queue, and the kernel may refuse a size or keep a cache mode. */
bool is_outdated(const struct known_path *path)
{
	const struct unit *unit = path->unit;

	return (unit->reply.bytes > unit->bytes ||
		(unit->reply.bytes == unit->bytes && misses_flushes(path))) &&
	       !equal(field(path->facts, "rescanned_for"), rescan_reason(unit));
}

void note_rescan(const struct known_path *path)
{
	add_text(path->facts, "rescanned_for", rescan_reason(path->unit));
}

struct change find_change(const struct known_path *path)
{
	const struct unit *unit = path->unit;
	const unsigned long long bytes = unit->reply.bytes ?: unit->bytes;
	const struct change changes[] = {
		{ "access", field(path->facts, "access"), unit->reply.access, true },
		{ "cache mode", field(path->facts, "cache"), unit->cache },
		{ "cache mode at the target", target_cache(path), unit->reply.cache },
	};

	if (bytes && bytes < known_bytes(path))
		return (struct change) {
			"size", text_of("%llu bytes", known_bytes(path)),
			text_of("%llu bytes", bytes), true
		};
	for (const struct change *each = changes; each < changes + ARRAY_SIZE(changes); each++)
		if (*each->was && each->now && !equal(each->was, each->now))
			return *each;
	return (struct change) {};
}

static void learn_once(struct json_object *facts, const char *name, const char *value)
{
	if (value && !member(facts, name))
		add_text(facts, name, value);
}

static bool is_standby(const struct unit *unit)
{
	return equal(unit->reply.passive ?: "", "standby");
}

static void learn(const struct known_path *path)
{
	const struct unit *unit = path->unit;
	struct json_object *facts = path->facts;

	add_text(facts, "route", host_route(unit->host));
	add_text(facts, "instance", host_instance(unit->host));
	add_text(facts, "port", unit->host->port);
	add_text(facts, "target", unit->host->address);
	add_number(facts, "lun", unit->lun);
	learn_once(facts, "type", unit->type);
	learn_once(facts, "wwid", unit->wwid);
	if (is_replaced(path) || unit->reply.other_unit)
		return;
	/* The next medium may rightly be smaller, or read-only. */
	if (is_fixed_disk(unit)) {
		if (unit->bytes > known_bytes(path))
			add_count(facts, "bytes", unit->bytes);
		learn_once(facts, "cache", unit->cache);
		learn_once(facts, "access", unit->reply.access);
	}
	if (!unit->reply.reservation)
		return;
	if (!member(facts, "standby"))
		add_flag(facts, "standby", is_standby(unit));
	if (unit->reply.may_write && !unit->reply.passive)
		drop_member(facts, "locked_out");
}

bool accept_path(const struct known_path *path)
{
	const char *before = record_text(path->facts);
	const bool replaced = is_replaced(path);
	const struct unit *unit = path->unit;
	struct json_object *facts = path->facts;

	/* What cannot be seen now stays as it was, unless it was another unit's. */
	while (replaced && *plain_keys(facts))
		drop_member(facts, text_of("%s", *plain_keys(facts)));
	learn(path);
	if (unit->cache && member(facts, "cache")) {
		add_count(facts, "bytes", unit->bytes);
		add_text(facts, "cache", unit->cache);
	}
	if (unit->reply.cache && !equal(unit->reply.cache, target_cache(path)))
		add_text(facts, "target_cache", unit->reply.cache);
	if (unit->reply.access && member(facts, "access"))
		add_text(facts, "access", unit->reply.access);
	if (unit->reply.reservation)
		add_flag(facts, "standby", is_standby(unit));
	if (unit->reply.locked_out)
		add_flag(facts, "locked_out", true);
	return !equal(before, record_text(facts));
}

bool forget_path(const struct known_path *path)
{
	const bool was_known = member(known.paths, path->key);

	drop_member(known.paths, path->key);
	return was_known;
}

/* Early in the boot there may be no /var to write to. srp-rescan comes here again. */
static void lock_file(bool needed)
{
	if (needed)
		mkdir(FOLDER, 0755);
	known.lock = open(FOLDER "/lock", O_RDWR | O_CREAT | O_CLOEXEC, 0600);
	if (known.lock >= 0)
		flock(known.lock, LOCK_EX);
	else if (needed && !geteuid())
		known.fault = text_of("cannot write in " FOLDER ": %s", strerror(errno));
}

/* A file that we cannot read is left as it is. */
static void load_file(void)
{
	const struct file file = read_file(file_name());

	known.record = parse_record(file.status == STATUS_NOT_FOUND ? EMPTY : file.text);
	if (!equal(field(known.record, "version"), "1") ||
	    !is_object(member(known.record, "paths"))) {
		known.fault = file.message ?:
			      text_of("%s is damaged, or of a later version", file_name());
		known.record = parse_record(EMPTY);
		close(known.lock);
		known.lock = -1;
	}
	known.paths = member(known.record, "paths");
	known.text = record_text(known.record);
}

struct known_path *open_known(const struct unit *unit)
{
	struct known_path *paths = NULL;
	void *present = NULL;
	size_t count = 0;

	known.fault = NULL;
	lock_file(unit->host);
	load_file();
	for (; unit->host; unit++) {
		struct known_path *path = APPEND(paths, count);

		*path = (struct known_path) { key_of(unit), NULL, unit };
		path->facts = member(known.paths, path->key);
		if (!is_object(path->facts))
			path->facts = add_object(known.paths, path->key);
		/* The admin may have removed and forgotten it since the caller has looked. */
		if (!*plain_keys(path->facts) && !exists(unit->dir))
			forget_path(path);
		learn(path);
		index_add(&present, path->key, unit);
	}
	for (const char **key = object_keys(known.paths); *key; key++)
		if (!index_find(present, *key))
			*APPEND(paths, count) =
				(struct known_path) { *key, member(known.paths, *key) };
	APPEND(paths, count);
	return paths;
}

void close_known(void)
{
	const char *text = record_text(known.record);
	int err;

	if (known.lock < 0)
		return;
	err = equal(text, known.text) ? 0 : try_replace_file(file_name(), text);
	if (err)
		known.fault = text_of("cannot write %s: %s", file_name(), strerror(err));
	close(known.lock);
}

const char *known_fault(void)
{
	return known.fault;
}

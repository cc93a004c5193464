// SPDX-License-Identifier: GPL-2.0
/* Each logical unit with all its paths, in a record and as a table. */
#include "view/view.h"

static void add_path(struct json_object *paths, const struct lu_path *path)
{
	struct json_object *object = add_object(paths, NULL), *facts = path->known->facts, *changed;
	const struct unit *unit = path->unit;
	struct change change = unit ? find_change(path->known) : (struct change) {};

	if (is_replaced(path->known))
		change = (struct change) { "WWID", field(facts, "wwid"), unit->wwid };
	add_text(object, "device", unit ? unit->node : NULL);
	add_text(object, "host", unit ? unit->host->name : NULL);
	add_text(object, "port", field(facts, "port"));
	add_text(object, "target", as_text(member(facts, "target")));
	add_number(object, "lun", field(facts, "lun"));
	add_text(object, "state", path->state);
	add_number(object, "oldest_command_ms", unit ? oldest_command_ms(unit) : NULL);
	if (!change.what) {
		add_text(object, "change", NULL);
		return;
	}
	changed = add_object(object, "change");
	add_text(changed, "what", change.what);
	add_text(changed, "was", change.was);
	add_text(changed, "now", change.now);
}

/* The first path that knows a value gives it. */
static void add_properties(struct json_object *object, const struct lu *lu)
{
	const char *cache = NULL, *oldest = NULL;
	const struct reply *reply = NULL;
	unsigned long long bytes = 0;

	for (const struct lu_path *path = lu->paths; path < lu->paths + lu->count; path++) {
		const char *age = path->unit ? oldest_command_ms(path->unit) : NULL;

		if (!path->unit)
			continue;
		bytes = bytes ?: path->unit->bytes;
		cache = cache ?: path->unit->cache;
		if (!reply && path->unit->reply.reservation)
			reply = &path->unit->reply;
		if (age && (!oldest || atoll(age) > atoll(oldest)))
			oldest = age;
	}
	add_number(object, "bytes", bytes ? text_of("%llu", bytes) : NULL);
	add_text(object, "cache", cache);
	add_text(object, "reservation", reply ? reply->reservation : NULL);
	add_text(object, "reservation_key", reply && reply->reservation_key ?
		 text_of("%#llx", reply->reservation_key) : NULL);
	add_number(object, "oldest_command_ms", oldest);
}

static bool has_any(const struct lu *lu, const struct host *hosts)
{
	for (size_t i = 0; i < lu->count; i++)
		if (lu->paths[i].unit && is_among(hosts, lu->paths[i].unit->host->name))
			return true;
	return false;
}

void describe_disks(struct json_object *record, struct lu **all, const struct host *hosts)
{
	struct json_object *list = add_list(record, "disks");

	for (; *all; all++) {
		const struct lu *lu = *all;
		struct json_object *facts = lu->paths->known->facts, *object, *paths;

		if (hosts && !has_any(lu, hosts))
			continue;
		object = add_object(list, NULL);
		add_text(object, "name", lu->name);
		add_text(object, "id", lu->id);
		add_text(object, "type", field(facts, "type"));
		add_text(object, "map", lu->map ? lu->map->name : NULL);
		add_count(object, "expected_paths", lu->count);
		add_count(object, "usable_paths", lu->usable);
		add_properties(object, lu);
		paths = add_list(object, "paths");
		for (size_t i = 0; i < lu->count; i++)
			add_path(paths, lu->paths + i);
	}
}

static const char *remarks(struct json_object *disk)
{
	const char *text = "";

	for (struct json_object **path = items_in(disk, "paths"); *path; path++) {
		const char *name = as_text(member(*path, "device")) ?: field(*path, "port");
		struct json_object *change = member(*path, "change");

		if (!equal(field(*path, "state"), "active"))
			text = text_of("%s, %s %s", text, name, field(*path, "state"));
		else if (change)
			text = text_of("%s, %s %s was %s", text, name, field(change, "what"),
				       field(change, "was"));
	}
	return text + strspn(text, ", ");
}

void list_disks(struct json_object **disk)
{
	if (!*disk)
		return;
	putchar('\n');
	table_row("DISK", "ID", "SIZE", "CACHE", "PATHS", "OLDEST", "RESERVATION", "REMARKS");
	for (; *disk; disk++)
		table_row(field(*disk, "name"), field(*disk, "id"),
			  member(*disk, "bytes") ? size_text(field(*disk, "bytes")) :
			  equal(field(*disk, "type"), "disk") ? "" : field(*disk, "type"),
			  field(*disk, "cache"),
			  text_of("%s of %s", field(*disk, "usable_paths"),
				  field(*disk, "expected_paths")),
			  member(*disk, "oldest_command_ms") ?
			  text_of("%s ms", field(*disk, "oldest_command_ms")) : "",
			  field(*disk, "reservation"), remarks(*disk));
	table_print("");
}

// SPDX-License-Identifier: GPL-2.0
/* srpctl accept and srpctl forget: the admin says that what health reports was meant. */
#include "system/lookup.h"
#include "connection/disks.h"
#include "cmd/command.h"

static bool names_lu(const char *name, const struct lu *lu)
{
	const char *device = last_part(strchr(name, '/') ? real_path(name) : name);

	if (!strcasecmp(name, lu->id) ||
	    (lu->map && (!strcasecmp(device, lu->name) ||
			 !strcasecmp(device, last_part(lu->map->dir)))))
		return true;
	for (size_t i = 0; i < lu->count; i++)
		if (lu->paths[i].unit &&
		    !strcasecmp(device, last_part(unit_name(lu->paths[i].unit))))
			return true;
	return false;
}

static bool names_route(const char *name, const struct lu_path *path)
{
	return !strcasecmp(name, field(path->known->facts, "port")) ||
	       names_address(name, field(path->known->facts, "target")) ||
	       (path->unit && !strcasecmp(name, path->unit->host->name));
}

/* Returns whether @name, or NULL for all, names a path at all. */
static bool edit_named(struct lu **all, const char *name, struct json_object *list,
		       bool (*edit)(const struct known_path *path))
{
	bool found = false;

	for (; *all; all++) {
		const bool whole = !name || names_lu(name, *all);

		for (size_t i = 0; i < (*all)->count; i++) {
			const struct lu_path *path = (*all)->paths + i;
			struct json_object *entry;

			if (!whole && !names_route(name, path))
				continue;
			found = true;
			if (!edit(path->known))
				continue;
			entry = add_object(list, NULL);
			add_text(entry, "disk", (*all)->name);
			add_text(entry, "port", field(path->known->facts, "port"));
			add_text(entry, "target", as_text(member(path->known->facts, "target")));
			add_number(entry, "lun", field(path->known->facts, "lun"));
		}
	}
	return found;
}

static void edit_known(const struct request *request, bool ask,
		       bool (*edit)(const struct known_path *path))
{
	struct unit *units = read_units(all_hosts());
	struct lu **all;

	if (request->all == !!*request->args)
		die(STATUS_USAGE, "'srpctl list' shows the disks", "name a disk, or give --all");
	if (geteuid())
		die(STATUS_FAILED, "run this as root", "cannot change the known paths");
	if (ask)
		ask_disks(units, false);
	all = group_paths(open_known(units));
	add_list(record_root(), "paths");
	if (request->all)
		edit_named(all, NULL, member(record_root(), "paths"), edit);
	for (char **name = request->args; *name; name++)
		if (!edit_named(all, *name, member(record_root(), "paths"), edit))
			die(STATUS_NOT_FOUND, "'srpctl list' shows the disks",
			    "'%s' names no known disk or path, so nothing was changed", *name);
	close_known();
	if (known_fault())
		die(STATUS_FAILED, NULL, "%s", known_fault());
	if (*items_in(record_root(), "paths"))
		mark_changed();
}

static bool accept_present(const struct known_path *path)
{
	return path->unit && accept_path(path);
}

static bool forget_missing(const struct known_path *path)
{
	return !path->unit && forget_path(path);
}

void run_accept(const struct request *request)
{
	edit_known(request, true, accept_present);
}

void run_forget(const struct request *request)
{
	edit_known(request, false, forget_missing);
}

void print_edited(struct json_object *record)
{
	struct json_object **path = items_in(record, "paths");

	if (*path)
		table_row("DISK", "PORT", "TARGET", "LUN");
	else
		puts("Nothing has changed");
	for (; *path; path++)
		table_row(field(*path, "disk"), field(*path, "port"), field(*path, "target"),
			  field(*path, "lun"));
	table_print("");
}

// SPDX-License-Identifier: GPL-2.0
#include "connection/disks.h"

/* The map has only what the kernel last saw, so it too gets the disk's own word. */
static const char *state_in_map(const struct map *map, const struct unit *unit)
{
	const char *told = unit->reply.passive ?: unit->reply.error ? "failing" : NULL;

	for (struct path *path = map ? map->paths : NULL; path && path->node; path++) {
		if (!equal(path->node, unit->node))
			continue;
		if (told && (equal(path->state, "active") || equal(path->state, "failed")))
			path->state = told;
		return path->state;
	}
	return told ?: passive_state(unit->dir) ?: "active";
}

static const char *path_state(const struct lu_path *path)
{
	const struct unit *unit = path->unit;
	const char *state;

	if (!unit)
		return "missing";
	state = unit_trouble(unit->host->dir, unit->dir);
	if (state)
		return state;
	if (unit->reply.other_unit)
		return "different";
	if (is_replaced(path->known))
		return "replaced";
	state = state_in_map(path->map, unit);
	if (!equal(state, "active"))
		return state;
	if (*attribute(unit->dir, "srp_refusal"))
		return "refused";
	if (unit->block_dir && !unit->bytes)
		return "empty";
	if (unit->reply.locked_out)
		return "locked out";
	return stalled_seconds(unit) ? "stalled" : state;
}

static void add_path(struct lu *lu, const struct known_path *known)
{
	struct lu_path *path = APPEND(lu->paths, lu->count);
	const struct unit *unit = known->unit;

	*path = (struct lu_path) { known, unit };
	if (unit && unit->block_dir)
		path->map = disk_map(unit->block_dir);
	path->state = path_state(path);
	lu->usable += equal(path->state, "active");
	lu->map = lu->map ?: path->map;
	lu->name = lu->map ? lu->map->name : lu->name ?: unit ? unit_name(unit) : lu->id;
}

struct lu **group_paths(const struct known_path *path)
{
	struct lu **all = NULL;
	void *index = NULL;
	size_t count = 0;

	for (; path->key; path++) {
		const char *id = text_of("%s", as_text(member(path->facts, "wwid")) ?: path->key);
		struct lu *lu = index_find(index, id);

		if (!lu) {
			lu = checked(calloc(1, sizeof(*lu)));
			lu->id = id;
			index_add(&index, id, lu);
			*APPEND(all, count) = lu;
		}
		add_path(lu, path);
	}
	APPEND(all, count);
	return all;
}

struct lu **survey(const struct host *hosts, bool ask)
{
	struct unit *units = read_units(hosts);
	const struct known_path *paths;

	if (ask)
		ask_disks(units, false);
	paths = open_known(units);
	close_known();
	return group_paths(paths);
}

// SPDX-License-Identifier: GPL-2.0
/* srpctl health: the saved connections, and the paths that should be there and are not. */
#include "connection/saved.h"
#include "connection/tune.h"
#include "view/problem.h"

/* The missing paths of one route. There may be hundreds, so they share a line. */
struct loss {
	struct json_object *facts;	/* of the first */
	const struct lu *lu;		/* likewise */
	size_t count;
	bool critical;			/* a disk has no other path that works */
	bool reported;
};

struct losses {
	struct loss **list;
	size_t count;
	void *by_route;
};

static void add_loss(struct losses *losses, const struct lu *lu, struct json_object *facts)
{
	struct loss *loss = index_find(losses->by_route, field(facts, "route"));

	if (!loss) {
		loss = checked(malloc(sizeof(*loss)));
		*loss = (struct loss) { facts, lu };
		index_add(&losses->by_route, field(facts, "route"), loss);
		*APPEND(losses->list, losses->count) = loss;
	}
	loss->count++;
	loss->critical |= !lu->usable;
}

static void report_loss(const struct loss *loss)
{
	const char *port = field(loss->facts, "port");
	const char *target = as_text(member(loss->facts, "target"));
	const char *lun = field(loss->facts, "lun");

	add_problem(loss->critical ? CRITICAL : WARNING, "path_missing",
		    loss->count == 1 ? loss->lu->name : target ?: port,
		    loss->count == 1 ?
		    text_of("its path from %s to LUN %s of %s is gone", port, lun,
			    target ?: "an IP address") :
		    text_of("the paths from %s to %zu LUNs are gone", port, loss->count),
		    text_of("connect or rescan, or run 'srpctl forget %s' if that was meant",
			    loss->count == 1 && !strpbrk(loss->lu->id, " \\'") ? loss->lu->id :
										 target ?: port));
}

static bool has_other_path(const struct login *login, const struct host *host)
{
	for (; host->name; host++)
		if (host->id_ext == login->options.id_ext &&
		    host->ioc_guid == login->options.ioc_guid && host_is_live(host))
			return true;
	return false;
}

static void report_unconnected(const struct login *login, const struct host *hosts,
			       struct loss *loss)
{
	const char *why = login->problem.message;

	if (loss)
		loss->reported = true;
	add_problem((loss && loss->critical) || !has_other_path(login, hosts) ? CRITICAL : WARNING,
		    "not_connected", login->name,
		    text_of("saved, but not connected%s%s", why ? ": " : "", why ?: ""),
		    login->problem.advice ?: "run 'srpctl restore', which says why if it fails");
}

static void check_options(const struct login *login)
{
	if (*lost_options(login))
		add_problem(WARNING, "options_lost", login->name,
			    text_of("the kernel's own ib_srp is loaded, which lacks:%s",
				    lost_options(login)),
			    "build this driver for the running kernel, and reboot");
	for (char **item = line_items(login->asked); *item && host_is_live(login->host); item++) {
		const char *shown = drifted_item(login->host, *item);

		if (shown)
			add_problem(WARNING, "options_differ", login->name,
				    text_of("%s is saved, but %s has %s", *item, login->host->name,
					    shown),
				    is_tunable(*item) ?
				    "run 'srpctl restore', or keep it with 'srpctl set --save'" :
				    "disconnect it and run 'srpctl restore', or correct the file");
	}
}

static void check_saved_file(struct json_object *list, const char *path, const struct host *hosts,
			     const struct losses *losses)
{
	struct config config;
	const char *fault = try_read_saved(&config, path);

	if (fault) {
		add_problem(CRITICAL, "bad_file", "saved connections", fault,
			    "correct the file, or the next boot will have no disks");
		return;
	}
	for (const struct login *login = saved_logins(&config); login->line; login++) {
		struct json_object *connection = add_object(list, NULL);

		add_text(connection, "name", login->name);
		add_text(connection, "target", login->address);
		add_text(connection, "host", login->host ? login->host->name : NULL);
		if (login->host)
			check_options(login);
		else
			report_unconnected(login, hosts,
					   index_find(losses->by_route, login_route(login)));
	}
}

void check_connections(struct json_object *record, const char *saved_file, const struct host *hosts,
		       struct lu **all)
{
	struct losses losses = {};

	for (; *all; all++)
		for (size_t i = 0; i < (*all)->count; i++)
			if (!(*all)->paths[i].unit)
				add_loss(&losses, *all, (*all)->paths[i].known->facts);
	check_saved_file(add_list(record, "connections"), saved_file, hosts, &losses);
	for (size_t i = 0; i < losses.count; i++)
		if (!losses.list[i]->reported)
			report_loss(losses.list[i]);
	if (known_fault())
		add_problem(WARNING, "bad_memory", "known paths", known_fault(),
			    "mend or delete it; until then, a path that is gone may be missed");
}

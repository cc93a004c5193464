// SPDX-License-Identifier: GPL-2.0
/* What connect and restore do once their logins are over, and what they print. */
#include "connection/known.h"
#include "connection/tune.h"
#include "view/view.h"
#include "cmd/command.h"

static bool list_paths;

/* A saved connection has most likely made its host, so it is told only of what surely differs. */
static void report_ignored(const struct login *login, const struct refusal *refusal,
			   struct json_object *list)
{
	const char *ignored = "";

	for (char **item = line_items(login->asked); *item; item++) {
		const char *name = item_name(*item), *shown = shown_item(login->host, *item);

		if (driver_is_in_tree() && !in_tree_takes(*item) && !is_timer(*item)) {
			add_text(list, NULL, *item);
			continue;
		}
		if (equal(name, "dest") || equal(name, "dgid") || login->is_new ||
		    is_tunable(*item))
			continue;
		if (shown ? same_item(*item, shown) : !!login->name)
			continue;
		add_text(list, NULL, *item);
		ignored = text_of("%s %s", ignored, *item);
	}
	for (; refusal->item; refusal++) {
		if (driver_is_in_tree() && !is_timer(refusal->item))
			continue;
		add_text(list, NULL, refusal->item);
		note("%s: %s; not applied: %s", login->host->name, refusal_text(refusal),
		     refusal->item);
	}
	if (*lost_options(login))
		note("%s: the kernel's own ib_srp is loaded, which lacks:%s", login->host->name,
		     lost_options(login));
	if (*ignored)
		note("%s keeps its options until it is disconnected; not applied:%s",
		     login->host->name, ignored);
}

static void report_host(const struct login *login)
{
	const struct host *host = login->host;

	if (!login->is_new && !login->name)
		note("already connected, as %s", host->name);
	if (!host_is_live(host))
		fail(STATUS_UNREACHABLE, text_of("srpctl show %s", host->name), "%s is %s: %s",
		     host->name, host_state(host),
		     read_attribute(host->dir, "last_error") ?: "the connection is lost");
	else if (await_disks(host) && !host_disks(host)->node && !host_tape_units(host)->scsi_dir)
		note("%s: the target shows no disk to this initiator", host->name);
}

static void remember_disks(const struct host *hosts)
{
	struct unit *units = read_units(hosts);
	const struct known_path *path;

	ask_disks(units, false);
	path = open_known(units);
	close_known();
	for (; path->unit; path++)
		if (is_replaced(path))
			note("%s was %s, and is now another disk; 'srpctl accept' accepts it",
			     unit_name(path->unit), field(path->facts, "wwid"));
}

static struct json_object *add_path(struct json_object *paths, const struct login *login)
{
	struct json_object *path = add_object(paths, NULL);
	const struct host *host = login->host;
	const struct port *port = host && login->routed ? find_ports(host->port) : login->port;
	struct srp_options options = login->options;

	if (port && !port->name)
		port = NULL;
	if (host && host->has_extension)
		options.initiator_ext = host->extension;
	add_text(path, "name", login->name);
	add_text(path, "port", port ? port->name : NULL);
	add_text(path, "target", login->address);
	add_text(path, "initiator_id", port ? initiator_id(port, &options) : NULL);
	add_text(path, "add_target", login->line);
	add_text(path, "host", host ? host->name : NULL);
	add_flag(path, "new", host && login->is_new);
	return path;
}

void conclude(struct login *logins, const struct request *request)
{
	struct json_object *paths = add_list(record_root(), "paths");
	struct host *hosts = NULL;
	size_t count = 0;

	list_paths = request->all || request->dry_run;
	for (const struct login *login = logins; login->line; login++) {
		struct json_object *ignored = add_list(add_path(paths, login), "ignored_options");
		const struct refusal *refusals;

		if (login->skipped || (request->dry_run && login->problem.status != STATUS_USAGE))
			continue;
		if (!login->host) {
			fail_with(login->name ?: login->port ? login->port->name : login->address,
				  login->problem);
			continue;
		}
		refusals = tune_host(login->host, login->asked);
		if (login->quiet)
			continue;
		report_host(login);
		report_ignored(login, refusals, ignored);
		add_once(&hosts, &count, login->host);
	}
	APPEND(hosts, count);
	if (hosts->name)
		remember_disks(hosts);
	describe_hosts(record_root(), hosts);
}

void print_logins(struct json_object *record)
{
	struct json_object **path = items_in(record, "paths");

	if (*path && list_paths) {
		table_row("PORT", "TARGET", "INITIATOR ID FOR THE ACL", "HOST");
		for (; *path; path++)
			table_row(field(*path, "port"), field(*path, "target"),
				  field(*path, "initiator_id"), field(*path, "host"));
		table_print("");
	}
	if (!*items_in(record, "hosts"))
		return;
	if (list_paths)
		putchar('\n');
	print_list(record);
}

// SPDX-License-Identifier: GPL-2.0
/* srpctl disconnect and srpctl stop. */
#include <fcntl.h>
#include <sys/file.h>

#include "base/program.h"
#include "output/record.h"
#include "system/claim.h"
#include "system/lookup.h"
#include "system/multipath.h"
#include "connection/known.h"
#include "connection/saved.h"
#include "cmd/command.h"

#define REMOVAL_SECONDS	120
#define UDEV_SECONDS	5
#define LOCK_FILE	"/run/srpctl-disconnect.lock"

static bool dry_run;

/* Also those of the @saved connections that are named, which may have none. */
static struct host *choose_hosts(const struct request *request, struct login *saved)
{
	struct host *hosts = NULL;
	size_t count = 0;

	for (char **name = request->args; *name; name++) {
		const struct host *host = find_hosts(*name);
		bool found = host->name;

		for (; host->name; host++)
			add_once(&hosts, &count, host);
		for (struct login *login = saved; login->line; login++) {
			if (strcasecmp(*name, login->name) &&
			    !names_address(*name, login->address) &&
			    !(login->port && port_has_name(login->port, *name)))
				continue;
			found = true;
			login->chosen = true;
			if (login->host)
				add_once(&hosts, &count, login->host);
		}
		if (!found)
			fail_no_host(*name);
	}
	APPEND(hosts, count);
	return hosts;
}

/* A new host can have the same number at once, but its directory is another. */
static bool is_gone(const void *context)
{
	const struct host *host = context;
	struct stat dir;

	return stat(host->dir, &dir) || dir.st_ino != host->inode;
}

static bool start_removal(const struct host *host)
{
	int err = write_attribute(host->rport_dir, "delete", "1");

	/* Without its rport, the host is already on its way out. */
	if (err && err != ENOENT && err != ENODEV) {
		fail(STATUS_FAILED, advice_for_errno(err), "cannot disconnect %s: %s", host->name,
		     strerror(err));
		return false;
	}
	mark_changed();
	return true;
}

/* All at once, as each may have to wait for its writes in doubt. */
static void log_out(const struct host *host)
{
	struct json_object *gone = add_list(record_root(), "disconnected");
	struct host *leaving = NULL;
	size_t count = 0;

	for (; host->name; host++)
		if (dry_run || start_removal(host))
			*APPEND(leaving, count) = *host;
	for (host = leaving; count--; host++) {
		if (dry_run || wait_until(is_gone, host, REMOVAL_SECONDS))
			add_text(gone, NULL, host->name);
		else
			fail(STATUS_FAILED, "read the kernel's log with 'dmesg'",
			     "%s is still there after %d s", host->name, REMOVAL_SECONDS);
	}
}

static void need_full_view(const struct host *hosts)
{
	if (geteuid())
		die(STATUS_FAILED, "run this as root", "cannot see who uses %s", hosts->name);
	if (!sees_all_processes())
		die(STATUS_IN_USE, "run this in the machine's own PID namespace",
		    "%s may be in use: the processes outside this container cannot be seen",
		    hosts->name);
}

static void check_unused(const struct host *hosts)
{
	const struct user *users;

	if (!hosts->name)
		return;
	need_full_view(hosts);
	users = find_users();
	for (const struct host *host = hosts; host->name; host++) {
		const struct use use = claim_host(users, host, hosts);

		if (use.text)
			fail(STATUS_IN_USE, use.advice, "%s is in use: %s", host->name, use.text);
	}
}

static void forget(const struct request *request, struct login *login, const struct host *hosts)
{
	const char **names = NULL;
	struct json_object *list;
	size_t count = 0;

	for (; login->line; login++) {
		login->chosen |= request->all ||
				 (login->host && is_among(hosts, login->host->name));
		if (login->chosen)
			*APPEND(names, count) = login->name;
	}
	APPEND(names, count);
	if (!dry_run && *names)
		forget_connections(request->config, names);
	for (list = add_list(record_root(), "forgotten"); *names; names++)
		add_text(list, NULL, *names);
}

/*
 * The routes on which we stop expecting what is gone, once @hosts are. A connection that stays
 * saved will be back, and must then have the same disks.
 */
static void *routes_to_forget(const struct host *host, const struct login *login)
{
	void *kept = NULL, *routes = NULL;

	for (; login->line; login++)
		if (login->chosen)
			index_add(&routes, login_route(login), login);
		else if (login->host)
			index_add(&kept, login->host->name, login);
	for (; host->name; host++)
		if (!index_find(kept, host->name))
			index_add(&routes, host_route(host), host);
	return routes;
}

static void forget_paths(void *routes)
{
	for (const struct known_path *path = open_known(read_units(all_hosts())); path->key; path++)
		if (!path->unit && index_find(routes, field(path->facts, "route")))
			forget_path(path);
	close_known();
}

/* If any disk is in use, no host is touched. */
void run_disconnect(const struct request *request)
{
	struct login none = {}, *saved = &none;
	const struct host *hosts;
	struct config config;
	void *routes;

	dry_run = request->dry_run;
	if (request->all == !!*request->args)
		die(STATUS_USAGE, "'srpctl list' shows the hosts", "name a host, or give --all");
	if (request->config && !request->forget)
		die(STATUS_USAGE, NULL, "--config needs --forget");
	/* Until we exit, or two of us could each count on the other's path. Only root gets far. */
	if (!dry_run)
		flock(open(LOCK_FILE, O_RDWR | O_CREAT | O_CLOEXEC, 0600), LOCK_EX);
	if (request->forget) {
		config = check_saved(request->config);
		saved = saved_logins(&config);
	}
	hosts = request->all ? all_hosts() : choose_hosts(request, saved);
	if (!request->force && !has_failed())
		check_unused(hosts);
	if (has_failed())
		return;
	if (request->forget)
		forget(request, saved, hosts);
	else if (!try_read_saved(&config, NULL))
		saved = saved_logins(&config);
	routes = routes_to_forget(hosts, saved);
	for (const struct host *host = hosts; host->name && !dry_run; host++)
		pause_host(host);
	log_out(hosts);
	if (routes && !dry_run)
		forget_paths(routes);
}

/* The names of the hosts that have a path in a map that has to stay. */
static void *find_hosts_in_use(const struct host *hosts)
{
	void *in_use = NULL;

	for (const struct map *map = all_maps(); map->name; map++)
		if (!map_has_only(map, hosts) || !map_is_idle(map))
			for (const struct path *path = map->paths; path->node; path++)
				index_add(&in_use, path->host, map);
	return in_use;
}

/* A map that has lost its last path may queue I/O for ever, so it has to go first. */
static void flush_idle_maps(const struct host *hosts)
{
	void *in_use = find_hosts_in_use(hosts);

	for (const struct map *map = all_maps(); map->name; map++) {
		const struct path *path = map->paths;
		struct outcome flush;

		while (path->node && !index_find(in_use, path->host))
			path++;
		if (path->node || path == map->paths)
			continue;
		flush = RUN("multipath", "-f", text_of("/dev/%s", last_part(map->dir)));
		if (flush.ok)
			mark_changed();
		else
			note("cannot remove %s: multipath: %s", map->name, outcome_text(&flush));
	}
}

static bool is_unused(const void *host)
{
	return !claim_host(find_users(), host, NULL).text;
}

/* For shutdown. What is in use stays whole, as the root file system may be on it. */
void run_stop(const struct request *request)
{
	const struct config config = read_saved(request->args[0] ?: request->config, false);
	struct host *hosts = NULL, *unused = NULL;
	size_t count = 0, unused_count = 0;
	unsigned int seconds = UDEV_SECONDS;
	const struct user *users;

	for (const struct login *login = saved_logins(&config); login->line; login++)
		if (login->host)
			add_once(&hosts, &count, login->host);
	APPEND(hosts, count);
	if (hosts->name && !request->force)
		need_full_view(hosts);
	flush_idle_maps(hosts);
	users = find_users();
	for (const struct host *host = hosts; host->name; host++) {
		const char *user = claim_host(users, host, NULL).text;

		/* udev may claim a disk that has just been freed. Wait for it once. */
		if (user && seconds) {
			if (!wait_until(is_unused, host, seconds))
				seconds = 0;
			users = find_users();
			user = claim_host(users, host, NULL).text;
		}
		if (user)
			note("%s stays: %s", host->name, user);
		else
			*APPEND(unused, unused_count) = *host;
	}
	APPEND(unused, unused_count);
	log_out(unused);
}

void print_disconnect(struct json_object *record)
{
	for (struct json_object **name = items_in(record, "forgotten"); *name; name++)
		printf("%s %s\n", dry_run ? "Would forget" : "Forgot", printable(as_text(*name)));
	for (struct json_object **host = items_in(record, "disconnected"); *host; host++)
		printf("%s %s\n", dry_run ? "Would disconnect" : "Disconnected", as_text(*host));
}

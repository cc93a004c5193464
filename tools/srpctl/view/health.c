// SPDX-License-Identifier: GPL-2.0
/* srpctl health. It reads sysfs and sends nothing, so a dead target cannot hang it. */
#include <time.h>

#include "system/multipath.h"
#include "system/stall.h"
#include "connection/saved.h"
#include "connection/wwids.h"
#include "view/view.h"

#define FLAPS		3
#define FLAP_MINUTES	10

/* Also the exit statuses, which are those of a monitoring plugin. */
enum level { HEALTHY, WARNING, CRITICAL };

static const char *const level_names[] = { "ok", "warning", "critical" };

struct check {
	struct json_object *problems;
	enum level worst;
};

static void add_problem(struct check *check, enum level level, const char *kind,
			const char *subject, const char *message)
{
	struct json_object *problem = add_object(check->problems, NULL);

	add_text(problem, "level", level_names[level]);
	add_text(problem, "kind", kind);
	add_text(problem, "subject", subject);
	add_text(problem, "message", message);
	if (level > check->worst)
		check->worst = level;
}

/* A map answers for its own paths. */
static enum level level_of_disk(struct json_object *disk)
{
	return member(disk, "map") ? WARNING : CRITICAL;
}

static enum level level_of_host(struct json_object *host)
{
	for (struct json_object **disk = items_in(host, "disks"); *disk; disk++)
		if (level_of_disk(*disk) == CRITICAL)
			return CRITICAL;
	return *items_in(host, "tapes") ? CRITICAL : WARNING;
}

static unsigned int recent_losses(struct json_object *host)
{
	unsigned int count = 0;

	for (struct json_object **loss = items_in(host, "losses"); *loss; loss++) {
		struct tm when = {};

		count += strptime(field(*loss, "time"), "%FT%TZ", &when) &&
			 difftime(time(NULL), timegm(&when)) < FLAP_MINUTES * 60;
	}
	return count;
}

/* Also for a tape or a changer, which has no size. */
static void check_disk(struct check *check, struct json_object *disk, bool reachable)
{
	const char *identity = field(disk, "identity");
	const char *node = as_text(member(disk, "device")) ?: field(disk, "type");

	if (equal(identity, "different"))
		add_problem(check, CRITICAL, "disk_different", node,
			    "this is another logical unit, so it gets no I/O");
	else if (equal(identity, "moved"))
		add_problem(check, CRITICAL, "disk_moved", node,
			    "it has no identity and is at another port; if it is the same disk, write 'accept' to its srp_identity");
	else if (equal(identity, "absent"))
		add_problem(check, level_of_disk(disk), "disk_absent", node,
			    "the target has no logical unit here any more");
	else if (member(disk, "refusal"))
		add_problem(check, level_of_disk(disk), "disk_refused", node,
			    field(disk, "refusal"));
	else if (reachable && !equal(field(disk, "state"), "running"))
		add_problem(check, level_of_disk(disk), "disk_offline", node,
			    text_of("the device is %s", field(disk, "state")));
	else if (equal(field(disk, "bytes"), "0") && !equal(field(disk, "removable"), "true"))
		add_problem(check, level_of_disk(disk), "disk_empty", node,
			    "its size is 0; run 'srpctl rescan' once the target answers");
	else if (member(disk, "passive") && !member(disk, "map"))
		add_problem(check, CRITICAL, "disk_passive", node,
			    text_of("its target port is in the ALUA state %s; use multipath",
				    field(disk, "passive")));
}

static void check_host(struct check *check, struct json_object *host, const struct port *port)
{
	const char *name = field(host, "host"), *state = field(host, "state");
	bool live = equal(state, "live") || equal(state, "running");
	struct json_object *loss = *items_in(host, "losses");

	while (port->name && !equal(port->name, field(host, "port")))
		port++;
	if (!live)
		add_problem(check, level_of_host(host), "host_down", name,
			    !loss ? state :
			    text_of("%s since %s: %s", state, field(loss, "time"),
				    field(host, "last_error")));
	else if (port->name && !port_is_active(port))
		add_problem(check, level_of_host(host), "port_down", name,
			    text_of("its port %s is %s", port->name, port_state(port)));
	else if (equal(field(host, "scsi_state"), "recovery"))
		add_problem(check, level_of_host(host), "host_recovering", name,
			    "a command has timed out, and all I/O waits; check the target's storage");
	if (recent_losses(host) >= FLAPS)
		add_problem(check, WARNING, "flapping", name,
			    text_of("%u losses in %d minutes, the last: %s", recent_losses(host),
				    FLAP_MINUTES, field(loss, "cause")));
	for (struct json_object **disk = items_in(host, "disks"); *disk; disk++)
		check_disk(check, *disk, live);
	for (struct json_object **tape = items_in(host, "tapes"); *tape; tape++)
		check_disk(check, *tape, live);
}

static void check_stalls(struct check *check, const struct host *hosts)
{
	for (const struct stall *stall = find_stalls(hosts); stall->disk.node; stall++)
		add_problem(check, WARNING, "disk_stalled", stall->disk.node,
			    text_of("no %s has completed for %d s; check the target's storage",
				    stall->what, STALL_SECONDS));
}

/* Saved connections have lines of their own, which are critical. */
static void check_machine(struct check *check, const struct port *ports)
{
	if (!exists(MODULE_DIR))
		add_problem(check, WARNING, "no_driver", "ib_srp",
			    "it is not loaded; run 'modprobe ib_srp'");
	if (!ports->name)
		add_problem(check, WARNING, "no_device", "RDMA",
			    "there is no device; load the HCA's driver, such as mlx5_ib");
}

static void check_map(struct check *check, struct json_object *map)
{
	if (equal(field(map, "active_paths"), "0")) {
		add_problem(check, CRITICAL, "no_path", field(map, "map"), "no path is active");
		return;
	}
	/* Any other state has a line of its own, for the host or the disk. */
	for (struct json_object **path = items_in(map, "paths"); *path; path++)
		if (equal(field(*path, "state"), "failed"))
			add_problem(check, WARNING, "path_failed", field(map, "map"),
				    text_of("its path %s has failed", field(*path, "device")));
}

static bool has_other_path(const struct login *login, const struct host *host)
{
	for (; host->name; host++)
		if (host->id_ext == login->options.id_ext &&
		    host->ioc_guid == login->options.ioc_guid && host_is_live(host))
			return true;
	return false;
}

static void check_saved_host(struct check *check, const struct login *login)
{
	if (*lost_options(login))
		add_problem(check, WARNING, "options_lost", login->name,
			    text_of("the kernel's own ib_srp is loaded, which lacks:%s",
				    lost_options(login)));
	for (const struct disk *disk = host_disks(login->host); disk->node; disk++)
		if (former_wwid(login->host, disk))
			add_problem(check, CRITICAL, "disk_replaced", disk->node,
				    text_of("this LUN was %s; 'srpctl rescan' accepts the new disk",
					    former_wwid(login->host, disk)));
}

static void check_saved_login(struct check *check, struct json_object *connections,
			      const struct login *login, const struct host *hosts)
{
	struct json_object *connection = add_object(connections, NULL);
	const char *why = login->problem.message;

	add_text(connection, "name", login->name);
	add_text(connection, "target", login->address);
	add_text(connection, "host", login->host ? login->host->name : NULL);
	if (!login->host)
		add_problem(check, has_other_path(login, hosts) ? WARNING : CRITICAL,
			    "not_connected", login->name,
			    text_of("saved, but not connected%s%s", why ? ": " : "", why ?: ""));
	else
		check_saved_host(check, login);
}

int describe_health(struct json_object *record, const char *saved_file)
{
	const struct port *ports = find_ports(NULL);
	const struct host *hosts = all_hosts();
	struct json_object *connections;
	struct check check = {};
	struct config config;
	const char *fault;

	describe_hosts(record, hosts);
	connections = add_list(record, "connections");
	check.problems = add_list(record, "problems");
	check_machine(&check, ports);
	for (struct json_object **host = items_in(record, "hosts"); *host; host++)
		check_host(&check, *host, ports);
	for (struct json_object **map = items_in(record, "maps"); *map; map++)
		check_map(&check, *map);
	check_stalls(&check, hosts);

	/* The next boot would have no disks. */
	fault = try_read_saved(&config, saved_file);
	if (fault)
		add_problem(&check, CRITICAL, "bad_file", "saved connections", fault);
	else
		for (const struct login *login = saved_logins(&config); login->line; login++)
			check_saved_login(&check, connections, login, hosts);
	add_text(record, "health", level_names[check.worst]);
	return check.worst;
}

void print_health(struct json_object *record)
{
	struct json_object **problem = items_in(record, "problems");

	if (!*problem)
		puts("OK: no problems");
	/* A monitor may show only the first line. */
	for (enum level level = CRITICAL; level > HEALTHY; level--)
		for (struct json_object **each = problem; *each; each++)
			if (equal(field(*each, "level"), level_names[level]))
				printf("%s: %s: %s\n", level == CRITICAL ? "CRITICAL" : "WARNING",
				       printable(field(*each, "subject")),
				       printable(field(*each, "message")));
}

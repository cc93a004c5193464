// SPDX-License-Identifier: GPL-2.0
/* srpctl health: the machine, its hosts and its maps. */
#include <time.h>

#include "view/problem.h"
#include "view/view.h"

#define FLAPS		3
#define PLANNED_LOSS	"a reconnect was asked for"
#define FLAP_MINUTES	10

/* A map answers for its own paths. */
static enum level level_of_host(struct json_object *host)
{
	for (struct json_object **disk = items_in(host, "disks"); *disk; disk++)
		if (!member(*disk, "map"))
			return CRITICAL;
	return *items_in(host, "tapes") ? CRITICAL : WARNING;
}

static unsigned int recent_losses(struct json_object *host)
{
	unsigned int count = 0;

	for (struct json_object **loss = items_in(host, "losses"); *loss; loss++) {
		struct tm when = {};

		count += !equal(field(*loss, "cause"), PLANNED_LOSS) &&
			 strptime(field(*loss, "time"), "%FT%TZ", &when) &&
			 difftime(time(NULL), timegm(&when)) < FLAP_MINUTES * 60;
	}
	return count;
}

static void check_host(struct json_object *host, const struct port *port)
{
	const char *name = field(host, "host"), *state = field(host, "state");
	bool live = equal(state, "live") || equal(state, "running");
	struct json_object *loss = *items_in(host, "losses");
	const char *mend_port;

	while (port->name && !equal(port->name, field(host, "port")))
		port++;
	mend_port = port->name ? port_problem(port, false).advice : NULL;
	if (!live)
		add_problem(level_of_host(host), "host_down", name,
			    !loss ? state :
			    text_of("%s since %s: %s", state, field(loss, "time"),
				    field(host, "last_error")),
			    mend_port ?: "check the target, its cable and the subnet manager");
	else if (mend_port)
		add_problem(level_of_host(host), "port_down", name,
			    text_of("its port %s is %s", port->name, port_state(port)), mend_port);
	else if (equal(field(host, "scsi_state"), "recovery"))
		add_problem(level_of_host(host), "host_recovering", name,
			    "a command has timed out, and all I/O waits",
			    "check the target's storage");
	if (recent_losses(host) >= FLAPS)
		add_problem(WARNING, "flapping", name,
			    text_of("%u losses in %d minutes, the last: %s", recent_losses(host),
				    FLAP_MINUTES, field(loss, "cause")),
			    text_of("'srpctl show %s' has the cause of each", name));
}

/* The paths that are missing for that reason have lines of their own, which are critical. */
static void check_machine(const struct port *ports)
{
	if (!exists(MODULE_DIR))
		add_problem(WARNING, "no_driver", "ib_srp", "it is not loaded",
			    "run 'modprobe ib_srp'");
	if (!ports->name)
		add_problem(WARNING, "no_device", "RDMA", "there is no device",
			    "load the HCA's driver, such as mlx5_ib");
}

static void check_map(struct json_object *map)
{
	const char *name = field(map, "map");

	if (equal(attribute(find_map(name)->dir, "dm/suspended"), "1"))
		add_problem(CRITICAL, "map_suspended", name, "it is suspended, so its I/O waits",
			    text_of("run 'dmsetup resume %s' if no program is about to", name));
	if (equal(field(map, "active_paths"), "0")) {
		add_problem(CRITICAL, "no_path", name, "no path is active",
			    text_of("'srpctl list %s' has the state of each", name));
		return;
	}
	/* Any other state has a line of its own, for the host or the disk. */
	for (struct json_object **path = items_in(map, "paths"); *path; path++)
		if (equal(field(*path, "state"), "failed"))
			add_problem(WARNING, "path_failed", name,
				    text_of("its path %s has failed", field(*path, "device")),
				    "check that multipathd is running, and read its log");
}

int describe_health(struct json_object *record, const char *saved_file, bool ask)
{
	const struct port *ports = find_ports(NULL);
	const struct host *hosts = all_hosts();
	struct lu **all = survey(hosts, ask);

	if (ask && *all && geteuid())
		note("only root can ask the disks for their reservations and ALUA states");
	describe_hosts(record, hosts);
	describe_disks(record, all, NULL);
	check_machine(ports);
	for (struct json_object **host = items_in(record, "hosts"); *host; host++)
		check_host(*host, ports);
	check_disks(all);
	for (struct json_object **map = items_in(record, "maps"); *map; map++)
		check_map(*map);
	check_connections(record, saved_file, hosts, all);
	return describe_problems(record);
}

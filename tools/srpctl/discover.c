// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>

#include "address.h"
#include "advice.h"
#include "command.h"
#include "discover.h"
#include "host.h"

/* In the driver's words, so that the same advice applies. */
static const char *why_unusable(const struct port *port, bool infiniband_only)
{
	if (infiniband_only && !port_is_infiniband(port))
		return "not an InfiniBand port";
	if (equal(port_state(port), "down"))
		return "the local port is down";
	return port_is_active(port) ? NULL : "no subnet manager has activated the local port";
}

struct port *usable_ports(struct port *ports, bool infiniband_only)
{
	struct port *usable = NULL;
	size_t count = 0;

	for (const struct port *port = ports; port->name; port++)
		if (!why_unusable(port, infiniband_only))
			*APPEND(usable, count) = *port;
	if (count) {
		APPEND(usable, count);
		return usable;
	}
	for (const struct port *port = ports; port->name; port++)
		fail_with_advice(port, "", why_unusable(port, infiniband_only));
	finish();
}

static char *umad_device(const struct port *port)
{
	for (char **dir = find_paths("/sys/class/infiniband_mad", "umad*"); *dir; dir++) {
		char *node = text_of("/dev/infiniband/%s", last_part(*dir));

		if (!equal(attribute(*dir, "ibdev"), port->device) ||
		    !equal(attribute(*dir, "port"), port->number))
			continue;
		if (access(node, R_OK | W_OK))
			die(STATUS_FAILED, advice_for_errno(errno), "cannot use %s: %s", node,
			    strerror(errno));
		return node;
	}
	die(STATUS_FAILED, "modprobe ib_umad", "%s has no umad device, which discovery needs",
	    port->name);
}

/* Returns what it prints, complaints included. */
static FILE *start_ibsrpdm(const struct port *port, pid_t *pid)
{
	char *const argv[] = { "ibsrpdm", "-c", "-d", umad_device(port), NULL };
	posix_spawn_file_actions_t actions;
	int ends[2], err;

	if (pipe2(ends, O_CLOEXEC))
		die(STATUS_FAILED, NULL, "cannot make a pipe: %s", strerror(errno));
	err = posix_spawn_file_actions_init(&actions) ?:
	      posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO) ?:
	      posix_spawn_file_actions_adddup2(&actions, ends[1], STDERR_FILENO) ?:
	      posix_spawnp(pid, argv[0], &actions, NULL, argv, environ);
	if (err)
		die(STATUS_FAILED, "install the package srptools, and have /usr/sbin in PATH",
		    "cannot run ibsrpdm: %s", strerror(err));
	posix_spawn_file_actions_destroy(&actions);
	close(ends[1]);
	return fdopen(ends[0], "r");
}

/* A target chooses the text of its id_ext, so only numbers are taken over. */
static char *rebuild(const char *line)
{
	__u64 id_ext, ioc_guid, pkey, service_id, io_class;
	struct gid gid;
	char *clean;

	if (!option_hex(line, "id_ext", &id_ext) || !option_hex(line, "ioc_guid", &ioc_guid) ||
	    !option_hex(line, "pkey", &pkey) || !option_hex(line, "service_id", &service_id) ||
	    !parse_gid(option_value(line, "dgid") ?: "", &gid))
		return NULL;
	clean = text_of("id_ext=%016llx,ioc_guid=%016llx,dgid=%016llx%016llx", id_ext, ioc_guid,
			gid.prefix, gid.guid);
	clean = text_of("%s,pkey=%04llx,service_id=%016llx", clean, pkey, service_id);
	if (option_hex(line, "io_class", &io_class))
		clean = text_of("%s,io_class=%04llx", clean, io_class);
	return clean;
}

char **discover(const struct port *port)
{
	char **lines = NULL, *line = NULL;
	size_t count = 0, size;
	int status = -1;
	FILE *output;
	pid_t pid;

	output = start_ibsrpdm(port, &pid);
	while (getline(&line, &size, output) > 0) {
		char *target = rebuild(line);

		if (target)
			*APPEND(lines, count) = target;
		else if (*trim(line))
			note("%s: ibsrpdm: %s", port->name, trim(line));
	}
	fclose(output);
	waitpid(pid, &status, 0);
	if (status)
		fail_with_advice(port, "", "discovery failed");
	APPEND(lines, count);
	return lines;
}

static void print_target(const struct port *port, const char *line)
{
	static const char *const ids[] = { "pkey", "id_ext", "ioc_guid", "service_id" };
	const char *host = hosts_of_target(port->name, line, true)->name;
	const char *gid = short_gid(option_value(line, "dgid"));

	if (!json_wanted) {
		table_row(port->name, gid, option_value(line, "pkey"), option_value(line, "id_ext"),
			  option_value(line, "ioc_guid"), host ?: "");
		return;
	}
	json_object(NULL);
	json_string("port", port->name);
	json_string("target", gid);
	for (size_t i = 0; i < ARRAY_SIZE(ids); i++)
		json_string(ids[i], text_of("0x%s", option_value(line, ids[i])));
	json_string("add_target", line);
	json_string("host", host);
	json_end();
}

void run_discover(const struct request *request)
{
	const struct port *port = usable_ports(need_ports(request->port), true);
	size_t count = 0;

	if (json_wanted)
		json_array("targets");
	else
		table_row("PORT", "TARGET", "PKEY", "ID_EXT", "IOC_GUID", "HOST");
	for (; port->name; port++)
		for (char **line = discover(port); *line; line++, count++)
			print_target(port, *line);
	if (count)
		table_print("");
	else if (!has_failed())
		fail(STATUS_NOT_FOUND, "check that the target is running, and shares a partition",
		     "no target was found");
}

// SPDX-License-Identifier: GPL-2.0
#include "base/program.h"
#include "connection/advice.h"
#include "connection/discover.h"

struct port *usable_ports(const struct port *ports, bool infiniband_only)
{
	struct port *usable = NULL;
	size_t count = 0;

	for (const struct port *port = ports; port->name; port++)
		if (!port_problem(port, infiniband_only).status)
			*APPEND(usable, count) = *port;
	if (count) {
		APPEND(usable, count);
		return usable;
	}
	for (const struct port *port = ports; port->name; port++)
		fail_with(port->name, port_problem(port, infiniband_only));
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

/* A target chooses the text of its id_ext, so only numbers are taken over. */
static char *rebuild(const char *line)
{
	__u64 id_ext, ioc_guid, pkey, service_id, io_class;
	const char *iu_size = option_value(line, "max_it_iu_size");
	u32 bytes;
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
	if (iu_size && !kstrtou32(iu_size, 10, &bytes) && bytes <= INT_MAX)
		clean = text_of("%s,max_it_iu_size=%u", clean, bytes);
	return clean;
}

char **discover(const struct port *port)
{
	struct outcome ibsrpdm = RUN("ibsrpdm", "-c", "-d", umad_device(port));
	struct srp_options options;
	char **lines = NULL;
	size_t count = 0;

	if (ibsrpdm.err)
		die(STATUS_FAILED, "install the package srptools, and have /usr/sbin in PATH",
		    "cannot run ibsrpdm: %s", strerror(ibsrpdm.err));
	for (char **line = split_lines(ibsrpdm.output); *line; line++) {
		char *target = rebuild(*line);

		if (target && !parse_line(&options, target))
			*APPEND(lines, count) = target;
		else
			note("%s: ibsrpdm: %s", port->name, *line);
	}
	/* It also complains of each partition that a target is not in, which is no fault. */
	for (char **line = split_lines(ibsrpdm.errors); *line && (!ibsrpdm.ok || !count); line++)
		note("%s: ibsrpdm: %s", port->name, *line);
	if (!ibsrpdm.ok)
		fail(STATUS_UNREACHABLE, CHECK_THE_SM, "%s: discovery failed", port->name);
	APPEND(lines, count);
	return lines;
}

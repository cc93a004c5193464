// SPDX-License-Identifier: GPL-2.0
/* srpctl list and srpctl show. */
#include "address.h"
#include "command.h"
#include "host.h"
#include "port.h"

#define SECTOR_SIZE 512

enum kind { TEXT, NUMBER, GID };

struct field {
	const char *name;
	enum kind kind;
};

static const struct field host_fields[] = {
	{ "id_ext" }, { "ioc_guid" }, { "initiator_ext" }, { "service_id" }, { "sgid", GID },
	{ "orig_dgid", GID }, { "pkey" }, { "dgid", GID }, { "dlid", NUMBER }, { "path_pkey" },
	{ "cm_qpn", NUMBER }, { "redirect_chain" }, { "last_error" }, { "ch_count", NUMBER },
	{ "poll_queues", NUMBER }, { "can_queue", NUMBER }, { "req_lim", NUMBER },
	{ "logins", NUMBER }, { "redirects", NUMBER }, { "reconnects", NUMBER },
	{ "aborts", NUMBER }, { "zero_req_lim", NUMBER }, { "writes_held", NUMBER },
	{ "writes_fenced", NUMBER }, {}
};

static const struct field rport_fields[] = {
	{ "reconnect_delay", NUMBER }, { "fast_io_fail_tmo", NUMBER }, { "dev_loss_tmo", NUMBER },
	{}
};

static const struct field port_fields[] = {
	{ "link_layer" }, { "rate" }, { "lid" }, { "sm_lid" }, {}
};

static void put(const char *name, const char *value, enum kind kind)
{
	if (value && kind == GID)
		value = short_gid(value);
	if (!json_wanted && value)
		table_row(name, value);
	else if (json_wanted && kind == NUMBER)
		json_number(name, value);
	else if (json_wanted)
		json_string(name, value);
}

static void put_fields(const char *dir, const struct field *field)
{
	for (; field->name; field++)
		put(field->name, read_attribute(dir, field->name), field->kind);
}

static unsigned long long disk_bytes(const struct disk *disk)
{
	return strtoull(attribute(disk->dir, "size"), NULL, 10) * SECTOR_SIZE;
}

static const char *size_text(double size)
{
	const char *unit = "KMGTPE";

	for (size /= 1024; size >= 1024 && unit[1]; size /= 1024)
		unit++;
	return text_of("%.1f %ciB", size, *unit);
}

static void put_disk(const struct disk *disk)
{
	const char *vendor = attribute(disk->scsi_dir, "vendor");
	const char *model = attribute(disk->scsi_dir, "model");

	if (!json_wanted) {
		table_row(text_of("lun %s", disk->lun),
			  text_of("%s, %s, %s %s", disk->node, size_text(disk_bytes(disk)), vendor,
				  model));
		return;
	}
	json_object(NULL);
	json_string("device", disk->node);
	json_number("lun", disk->lun);
	json_number("bytes", text_of("%llu", disk_bytes(disk)));
	json_string("vendor", vendor);
	json_string("model", model);
	json_string("wwid", read_attribute(disk->scsi_dir, "wwid"));
	json_end();
}

static void put_host(const struct host *host)
{
	put("port", host->port, TEXT);
	put("target", host_target(host), TEXT);
	put("state", host_state(host), TEXT);
	put("transport_state", read_attribute(host->rport_dir, "state"), TEXT);
	put_fields(host->dir, host_fields);
	put_fields(host->rport_dir, rport_fields);
	if (json_wanted)
		json_array("disks");
	for (const struct disk *disk = host_disks(host); disk->node; disk++)
		put_disk(disk);
	if (json_wanted)
		json_end();
}

static void put_port(const struct port *port)
{
	char *history = read_attribute(port->srp_dir, "login_history"), *entry;

	put("state", port_state(port), TEXT);
	put("gid", read_attribute(port->dir, "gids/0"), GID);
	put_fields(port->dir, port_fields);
	put("pkeys", port_pkeys(port), TEXT);
	if (json_wanted)
		json_array("login_history");
	while ((entry = strsep(&history, "\n")) && *entry)
		put(json_wanted ? NULL : "login", entry, TEXT);
	if (json_wanted)
		json_end();
}

static void begin_record(const char *key, const char *name)
{
	if (json_wanted) {
		json_object(NULL);
		json_string(key, name);
	} else {
		puts(printable(name));
	}
}

static void end_record(void)
{
	if (json_wanted)
		json_end();
	else
		table_print("  ");
}

static void show_hosts(const struct host *host)
{
	if (json_wanted)
		json_array("hosts");
	for (; host->name; host++) {
		begin_record("host", host->name);
		put_host(host);
		end_record();
	}
	json_end_to_top();
}

static void show_ports(const struct port *port)
{
	if (json_wanted)
		json_array("ports");
	for (; port->name; port++) {
		begin_record("port", port->name);
		put_port(port);
		end_record();
	}
	json_end_to_top();
}

/* A line for each host. */
void print_hosts(const struct host *host)
{
	if (json_wanted) {
		show_hosts(host);
		return;
	}
	table_row("HOST", "PORT", "TARGET", "REDIRECTED TO", "STATE", "DISKS");
	for (; host->name; host++) {
		const char *reached = short_gid(attribute(host->dir, "dgid"));
		char *disks = text_of("%s", "");

		for (const struct disk *disk = host_disks(host); disk->node; disk++)
			disks = text_of("%s %s", disks, disk->node);
		table_row(host->name, host->port, host_target(host),
			  equal(reached, host_target(host)) ? "" : reached, host_state(host),
			  trim(disks));
	}
	table_print("");
}

void run_list(const struct request *request)
{
	const char *name = request->args[0];

	print_hosts(name ? need_hosts(name) : find_hosts(NULL));
}

void run_show(const struct request *request)
{
	const char *name = request->args[0];
	const struct port *ports = find_ports(name);

	show_ports(ports);
	show_hosts(name && !ports->name ? need_hosts(name) : find_hosts(name));
}

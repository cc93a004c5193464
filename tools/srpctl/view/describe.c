// SPDX-License-Identifier: GPL-2.0
#include "system/multipath.h"
#include "view/view.h"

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
	{ "writes_fenced", NUMBER }, { "outage_ms", NUMBER }, { "keepalive_ms", NUMBER },
	{ "ack_timeout_ms", NUMBER }, { "tl_retry_count", NUMBER }, { "write_grace_ms", NUMBER },
	{ "write_fence" }, { "standby" }, { "failed_logins", NUMBER }, { "proof_resets", NUMBER },
	{ "early_failovers", NUMBER }, {}
};

static const struct field rport_fields[] = {
	{ "reconnect_delay", NUMBER }, { "fast_io_fail_tmo", NUMBER }, { "dev_loss_tmo", NUMBER },
	{}
};

static const struct field port_fields[] = {
	{ "link_layer" }, { "rate" }, { "lid" }, { "sm_lid" }, {}
};

static void add_fields(struct json_object *object, const char *dir, const struct field *field)
{
	for (; field->name; field++) {
		const char *value = read_attribute(dir, field->name);

		if (field->kind == NUMBER)
			add_number(object, field->name, value);
		else
			add_text(object, field->name,
				 value && field->kind == GID ? short_gid(value) : value);
	}
}

static struct json_object *add_unit(struct json_object *list, const char *node,
				    const char *scsi_dir)
{
	const char *refusal = attribute(scsi_dir, "srp_refusal");
	struct json_object *object = add_object(list, NULL);

	add_text(object, "device", node);
	add_number(object, "lun", strrchr(scsi_dir, ':') + 1);
	add_text(object, "vendor", attribute(scsi_dir, "vendor"));
	add_text(object, "model", attribute(scsi_dir, "model"));
	add_text(object, "wwid", read_attribute(scsi_dir, "wwid"));
	add_text(object, "state", read_attribute(scsi_dir, "state"));
	add_text(object, "identity", read_attribute(scsi_dir, "srp_identity"));
	add_text(object, "refusal", *refusal ? refusal : NULL);
	return object;
}

static void add_disk(struct json_object *disks, const struct disk *disk)
{
	struct json_object *object = add_unit(disks, disk->node, disk->scsi_dir);
	const struct map *map = disk_map(disk->dir);

	add_count(object, "bytes", disk_bytes(disk->dir));
	add_flag(object, "removable", equal(attribute(disk->dir, "removable"), "1"));
	add_text(object, "passive", passive_state(disk->scsi_dir));
	add_text(object, "map", map ? map->name : NULL);
}

/* TIME MILLISECONDS ended|ongoing CAUSE */
static void add_loss(struct json_object *losses, char *line)
{
	struct json_object *loss = add_object(losses, NULL);

	add_text(loss, "time", strsep(&line, " "));
	add_number(loss, "length_ms", strsep(&line, " "));
	add_flag(loss, "ongoing", equal(strsep(&line, " ") ?: "", "ongoing"));
	add_text(loss, "cause", line);
}

static void add_host(struct json_object *hosts, const struct host *host)
{
	struct json_object *object = add_object(hosts, NULL), *list;

	add_text(object, "host", host->name);
	add_text(object, "port", host->port);
	add_text(object, "target", host_target(host));
	add_text(object, "state", host_state(host));
	add_text(object, "transport_state", read_attribute(host->rport_dir, "state"));
	add_text(object, "scsi_state", read_attribute(host->dir, "state"));
	add_fields(object, host->dir, host_fields);
	add_fields(object, host->rport_dir, rport_fields);
	list = add_list(object, "disks");
	for (const struct disk *disk = host_disks(host); disk->node; disk++)
		add_disk(list, disk);
	list = add_list(object, "tapes");
	for (const struct tape_unit *unit = host_tape_units(host); unit->scsi_dir; unit++)
		add_text(add_unit(list, unit->node, unit->scsi_dir), "type", unit->type);
	list = add_list(object, "losses");
	for (char **line = split_lines(attribute(host->dir, "loss_history")); *line; line++)
		add_loss(list, *line);
}

static void add_map(struct json_object *maps, const struct map *map)
{
	struct json_object *object = add_object(maps, NULL), *paths;

	add_text(object, "map", map->name);
	add_text(object, "device", text_of("/dev/%s", last_part(map->dir)));
	add_count(object, "bytes", disk_bytes(map->dir));
	add_count(object, "active_paths", active_paths(map));
	paths = add_list(object, "paths");
	for (const struct path *path = map->paths; path->node; path++) {
		struct json_object *entry = add_object(paths, NULL);

		add_text(entry, "device", path->node);
		add_text(entry, "host", *path->host ? path->host : NULL);
		add_text(entry, "state", path->state);
		add_text(entry, "dm_state", path->dm_state);
	}
}

void describe_hosts(struct json_object *record, const struct host *hosts)
{
	struct json_object *list = add_list(record, "hosts");

	for (const struct host *host = hosts; host->name; host++)
		add_host(list, host);
	list = add_list(record, "maps");
	for (const struct map *map = all_maps(); map->name; map++)
		if (map_has_any(map, hosts))
			add_map(list, map);
	add_text(record, "driver",
		 driver_is_in_tree() ? "in-tree" : read_attribute(MODULE_DIR, "version"));
}

void describe_ports(struct json_object *record, const struct port *port)
{
	struct json_object *ports = add_list(record, "ports");

	for (; port->name; port++) {
		struct json_object *object = add_object(ports, NULL);
		const char *gid = read_attribute(port->dir, "gids/0");

		add_text(object, "port", port->name);
		add_text(object, "state", port_state(port));
		add_text(object, "gid", gid ? short_gid(gid) : NULL);
		add_fields(object, port->dir, port_fields);
		add_text(object, "pkeys", port_pkeys(port));
		add_lines(object, "login_history", read_attribute(port->srp_dir, "login_history"));
	}
}

const char *size_text(const char *bytes)
{
	double size = strtod(bytes, NULL);
	const char *unit = "KMGTPE";

	for (size /= 1024; size >= 1024 && unit[1]; size /= 1024)
		unit++;
	return text_of("%.1f %ciB", size, *unit);
}

// SPDX-License-Identifier: GPL-2.0
/* srpctl metrics: the record of srpctl health, in the text format of Prometheus. */
#include "output/output.h"
#include "view/view.h"

static const struct host_metric {
	const char *name, *type, *key, *help;
} host_metrics[] = {
	{ "channels", "gauge", "ch_count", "Channels of the latest login." },
	{ "credits", "gauge", "req_lim", "Credits of the channel that has fewest." },
	{ "logins_total", "counter", "logins", "Successful logins." },
	{ "reconnects_total", "counter", "reconnects", "Successful logins after the first." },
	{ "failed_logins_total", "counter", "failed_logins", "Logins that failed." },
	{ "redirects_total", "counter", "redirects", "Redirects followed." },
	{ "aborts_total", "counter", "aborts", "Commands that the error handler tried to abort." },
	{ "credit_stalls_total", "counter", "zero_req_lim", "Commands that lacked a credit." },
	{ "writes_held_total", "counter", "writes_held", "Writes that were in doubt." },
	{ "writes_fenced_total", "counter", "writes_fenced", "Holds that a fence has ended." },
	{ "proof_resets_total", "counter", "proof_resets", "LUN resets that ended a doubt." },
	{ "early_failovers_total", "counter", "early_failovers", "Early fail-overs of commands." },
	{}
};

static const char *label(const char *name, const char *value)
{
	char *escaped = text_of("%s%s", value, value), *end = escaped;

	for (; *value; value++) {
		if (strchr("\\\"\n", *value))
			*end++ = '\\';
		*end++ = *value == '\n' ? 'n' : *value;
	}
	return text_of("%s=\"%.*s\"", name, (int)(end - escaped), escaped);
}

static const char *family;

static void begin_family(const char *name, const char *type, const char *help)
{
	family = name;
	printf("# HELP srp_%s %s\n# TYPE srp_%s %s\n", name, help, name, type);
}

static void sample(const char *labels, const char *value)
{
	printf("srp_%s{%s} %s\n", family, labels, value);
}

static const char *host_labels(struct json_object *host)
{
	return text_of("%s,%s,%s", label("host", field(host, "host")),
		       label("port", field(host, "port")), label("target", field(host, "target")));
}

static const char *is_one_of(const char *text, const char *one, const char *other)
{
	return equal(text, one) || equal(text, other) ? "1" : "0";
}

/* The in-tree driver lacks most of these. */
static void print_hosts(struct json_object **hosts)
{
	struct json_object **host;

	begin_family("host_up", "gauge", "Whether the host has a connection.");
	for (host = hosts; *host; host++)
		sample(host_labels(*host), is_one_of(field(*host, "state"), "live", "running"));
	for (const struct host_metric *metric = host_metrics; metric->name; metric++) {
		begin_family(text_of("host_%s", metric->name), metric->type, metric->help);
		for (host = hosts; *host; host++)
			if (member(*host, metric->key))
				sample(host_labels(*host), field(*host, metric->key));
	}
	begin_family("host_outage_seconds_total", "counter", "Time without a connection.");
	for (host = hosts; *host; host++)
		if (member(*host, "outage_ms"))
			sample(host_labels(*host),
			       text_of("%.3f", strtod(field(*host, "outage_ms"), NULL) / 1000));
}

static void print_disks(struct json_object **host)
{
	begin_family("disk_up", "gauge", "Whether the disk is running and is the one scanned.");
	for (; *host; host++) {
		for (struct json_object **disk = items_in(*host, "disks"); *disk; disk++) {
			const char *identity = as_text(member(*disk, "identity")) ?: "none";
			bool running = equal(field(*disk, "state"), "running");

			sample(text_of("%s,%s,%s", label("host", field(*host, "host")),
				       label("lun", field(*disk, "lun")),
				       label("device", field(*disk, "device"))),
			       running && !member(*disk, "refusal") ?
			       is_one_of(identity, "same", "none") : "0");
		}
	}
}

static const char *count_of(struct json_object **item, const char *level)
{
	size_t count = 0;

	for (; *item; item++)
		count += !level || equal(field(*item, "level"), level);
	return text_of("%zu", count);
}

static void print_maps(struct json_object **maps)
{
	begin_family("multipath_paths", "gauge", "Paths of the map.");
	for (struct json_object **map = maps; *map; map++)
		sample(label("map", field(*map, "map")), count_of(items_in(*map, "paths"), NULL));
	begin_family("multipath_active_paths", "gauge", "Paths of the map that can carry I/O.");
	for (struct json_object **map = maps; *map; map++)
		sample(label("map", field(*map, "map")), field(*map, "active_paths"));
}

void print_metrics(struct json_object *record)
{
	struct json_object **problems = items_in(record, "problems");

	begin_family("driver_info", "gauge", "The ib_srp that is loaded.");
	if (member(record, "driver"))
		sample(label("version", field(record, "driver")), "1");
	print_hosts(items_in(record, "hosts"));
	print_disks(items_in(record, "hosts"));
	print_maps(items_in(record, "maps"));
	begin_family("saved_connection_present", "gauge", "Whether the connection has a host.");
	for (struct json_object **each = items_in(record, "connections"); *each; each++)
		sample(label("name", field(*each, "name")), member(*each, "host") ? "1" : "0");
	begin_family("problems", "gauge", "Problems that srpctl health reports.");
	sample(label("level", "warning"), count_of(problems, "warning"));
	sample(label("level", "critical"), count_of(problems, "critical"));
}

// SPDX-License-Identifier: GPL-2.0
/* srpctl metrics: the record of srpctl health, in the text format of Prometheus. */
#include <time.h>

#include "system/scsi.h"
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

static const char *in_seconds(const char *ms)
{
	return text_of("%.3f", strtod(ms, NULL) / 1000);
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
			sample(host_labels(*host), in_seconds(field(*host, "outage_ms")));
}

static void print_devices(struct json_object *host, const char *list)
{
	for (struct json_object **disk = items_in(host, list); *disk; disk++) {
		const char *identity = as_text(member(*disk, "identity")) ?: "none";
		bool running = equal(field(*disk, "state"), "running");

		sample(text_of("%s,%s,%s", label("host", field(host, "host")),
			       label("lun", field(*disk, "lun")),
			       label("device", field(*disk, "device"))),
		       running && !member(*disk, "refusal") ?
		       is_one_of(identity, "same", "none") : "0");
	}
}

static const char *as_it_is(const char *value)
{
	return value;
}

static const char *is_write_back(const char *cache)
{
	return equal(cache, WRITE_BACK) ? "1" : "0";
}

static const char *is_reserved(const char *type)
{
	return equal(type, "none") ? "0" : "1";
}

static const struct disk_metric {
	const char *name, *key;
	const char *(*value_of)(const char *text);
	const char *help;
} disk_metrics[] = {
	{ "expected_paths", "expected_paths", as_it_is, "Paths that the disk should have." },
	{ "usable_paths", "usable_paths", as_it_is, "Paths that can carry its I/O now." },
	{ "oldest_command_seconds", "oldest_command_ms", in_seconds, "Age of its oldest command." },
	{ "size_bytes", "bytes", as_it_is, "Size of the disk." },
	{ "write_back", "cache", is_write_back, "Whether the kernel flushes its write cache." },
	{ "reserved", "reservation", is_reserved, "Whether the disk has a reservation." },
	{}
};

static void print_disks(struct json_object **disks)
{
	for (const struct disk_metric *metric = disk_metrics; metric->name; metric++) {
		begin_family(text_of("disk_%s", metric->name), "gauge", metric->help);
		for (struct json_object **disk = disks; *disk; disk++)
			if (member(*disk, metric->key))
				sample(text_of("%s,%s,%s", label("disk", field(*disk, "name")),
					       label("id", field(*disk, "id")),
					       label("type", field(*disk, "type"))),
				       metric->value_of(field(*disk, metric->key)));
	}
}

/* A series that is given twice would spoil the whole file. */
static void print_problems(struct json_object **problem)
{
	void *seen = NULL;

	begin_family("problem", "gauge", "A problem that srpctl health reports.");
	for (; *problem; problem++) {
		const char *labels = text_of("%s,%s,%s", label("level", field(*problem, "level")),
					     label("kind", field(*problem, "kind")),
					     label("subject", field(*problem, "subject")));

		if (!index_add(&seen, labels, labels))
			sample(labels, "1");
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
	begin_family("disk_up", "gauge", "Whether the disk is running and is the one scanned.");
	for (struct json_object **host = items_in(record, "hosts"); *host; host++) {
		print_devices(*host, "disks");
		print_devices(*host, "tapes");
	}
	print_disks(items_in(record, "disks"));
	print_maps(items_in(record, "maps"));
	begin_family("saved_connection_present", "gauge", "Whether the connection has a host.");
	for (struct json_object **each = items_in(record, "connections"); *each; each++)
		sample(label("name", field(*each, "name")), member(*each, "host") ? "1" : "0");
	begin_family("problems", "gauge", "Problems that srpctl health reports.");
	sample(label("level", "warning"), count_of(problems, "warning"));
	sample(label("level", "critical"), count_of(problems, "critical"));
	print_problems(problems);
	begin_family("check_timestamp_seconds", "gauge", "When srpctl gathered these metrics.");
	printf("srp_%s %lld\n", family, (long long)time(NULL));
}

// SPDX-License-Identifier: GPL-2.0
/* srpctl connect: from a GID to a line for add_target, and from there to disks or a cause. */
#include "address.h"
#include "advice.h"
#include "command.h"
#include "discover.h"
#include "host.h"

#define DISK_WAIT_SECONDS	30

/* What the user asked for. */
struct wish {
	const char *port;
	const char *options;	/* each after a comma */
	bool has_gid;
	struct gid gid;
};

static struct host *connected;
static size_t connected_count;

static void take_target(struct wish *wish, const char *text)
{
	if (wish->has_gid)
		die(STATUS_USAGE, "options are OPTION=VALUE", "'%s' is a second target", text);
	wish->has_gid = parse_gid(text, &wish->gid);
	if (wish->has_gid)
		return;
	if (wish->port || !find_ports(text)->name)
		die(STATUS_USAGE, "take one from 'srpctl discover'",
		    "'%s' is not a GID (32 hex digits, or as in fe80::2:c903:1:2)%s", text,
		    wish->port ? " or a port GUID" : ", a port GUID or a local port");
	wish->port = text;
}

static struct wish parse_wish(const struct request *request)
{
	struct wish wish = { .port = request->port, .options = "" };
	bool empty = true;
	char *item;

	for (char **arg = request->args; *arg; arg++) {
		for (char *rest = *arg; (item = strsep(&rest, ",\r\n"));) {
			if (!*trim(item))
				continue;
			empty = false;
			if (!strchr(item, '=') || option_value(item, "dgid"))
				take_target(&wish, option_value(item, "dgid") ?: trim(item));
			else
				wish.options = text_of("%s,%s", wish.options, trim(item));
		}
	}
	if (empty || (!wish.has_gid && !wish.port && !option_value(wish.options, "dest")))
		die(STATUS_USAGE, "take a GID from 'srpctl discover'", "the target is missing");
	return wish;
}

/* The driver's words for the failure of @line, from what its history has gained since @before. */
static const char *find_cause(const struct port *port, const char *line, const char *before)
{
	const char *entry = attribute(port->srp_dir, "login_history"), *ours;
	__u64 id_ext = 0;

	option_hex(line, "id_ext", &id_ext);
	ours = text_of(" id_ext=%016llx login failed: ", id_ext);
	while (strncmp(entry, before, strlen(entry))) {
		size_t len = strcspn(entry, "\n");
		const char *text = text_of("%.*s", (int)len, entry);
		const char *cause = strstr(text, "add_target refused: ");

		if (cause || strstr(text, ours))
			return cause ?: strstr(text, "login failed: ");
		entry += len + !!entry[len];
	}
	return NULL;
}

/* The first byte of the INQUIRY data is 0 only for a disk that is really there. */
static bool is_disk(const char *scsi_dir)
{
	FILE *inquiry = fopen(text_of("%s/inquiry", scsi_dir), "re");
	bool disk = inquiry && !fgetc(inquiry);

	if (inquiry)
		fclose(inquiry);
	return disk;
}

/* The scan is over when add_target returns, but sd takes the disks in its own time. */
static bool disks_are_ready(const void *context)
{
	const struct host *host = context;

	for (char **scsi = find_paths(host->dir, "device/target*/*:*:*:*"); *scsi; scsi++) {
		const char *block = *find_paths(*scsi, "block/*");

		if (!is_disk(*scsi))
			continue;
		if (!block || !exists(text_of("/dev/%s", last_part(block))) ||
		    !*find_paths(block, "bdi"))
			return false;
	}
	return true;
}

/* The host of @line. The driver allows one for each initiator_ext. */
static const struct host *find_host(const struct port *port, const char *line, bool same_address)
{
	const struct host *host = hosts_of_target(port->name, line, same_address), *newest = NULL;
	__u64 wanted = 0, extension;

	option_hex(line, "initiator_ext", &wanted);
	/* The kernel's own ib_srp does not show the extension. */
	for (; host->name; host++)
		if (!parse_hex(attribute(host->dir, "initiator_ext"), &extension) ||
		    extension == wanted)
			newest = host;
	return newest;
}

static void log_in(const struct port *port, const char *line)
{
	const char *history = attribute(port->srp_dir, "login_history");
	int err = write_attribute(port->srp_dir, "add_target", line);
	const struct host *host = !err || err == EEXIST ? find_host(port, line, err) : NULL;

	if (!exists(port->srp_dir))
		die(STATUS_FAILED, "modprobe ib_srp", "ib_srp is not loaded");
	if (advice_for_errno(err))
		die(STATUS_FAILED, advice_for_errno(err), "cannot log in: %s", strerror(err));
	if (!host) {
		fail_with_advice(port, line,
				 find_cause(port, line, history) ?:
				 text_of("login failed: %s", strerror(err ?: ECONNABORTED)));
		return;
	}
	if (err)
		note("already connected, as %s", host->name);
	if (!wait_until(disks_are_ready, host, DISK_WAIT_SECONDS))
		note("%s: a disk has not appeared yet; is sd_mod loaded?", host->name);
	else if (!host_disks(host)->node)
		note("%s: the target shows no disk to this initiator", host->name);
	*APPEND(connected, connected_count) = *host;
}

static void log_in_directly(const struct port *port, struct wish *wish)
{
	struct gid local = {};

	if (!wish->has_gid) {
		log_in(port, wish->options);
		return;
	}
	parse_gid(attribute(port->dir, "gids/0"), &local);
	log_in(port, text_of("dgid=%016llx%016llx,pkey=ffff%s",
			     wish->gid.prefix ?: local.prefix, wish->gid.guid, wish->options));
}

/* Whether option @name, if @options has it, is the same in @line. */
static bool agrees(const char *options, const char *line, const char *name)
{
	__u64 wanted, found;

	return !option_hex(options, name, &wanted) ||
	       (option_hex(line, name, &found) && found == wanted);
}

static bool same_target(const char *a, const char *b)
{
	return equal(option_value(a, "dgid"), option_value(b, "dgid")) && agrees(a, b, "id_ext") &&
	       agrees(a, b, "ioc_guid");
}

/* Returns whether @port sees any target that is wished for. */
static bool log_in_to_discovered(const struct port *port, const struct wish *wish)
{
	char **lines = discover(port);
	bool found = false;

	for (char **line = lines; *line; line++) {
		char **first = lines;

		/* A target is listed once for each partition that we share. */
		while (!same_target(*first, *line))
			first++;
		if (first != line || !agrees(wish->options, *line, "id_ext") ||
		    !agrees(wish->options, *line, "ioc_guid") ||
		    (wish->has_gid && !gid_matches(&wish->gid, option_value(*line, "dgid"))))
			continue;
		found = true;
		log_in(port, text_of("%s%s", *line, wish->options));
	}
	return found;
}

void run_connect(const struct request *request)
{
	struct wish wish = parse_wish(request);
	bool rdma_cm = option_value(wish.options, "dest");
	const struct port *port = usable_ports(need_ports(wish.port), !rdma_cm);

	if (rdma_cm || (wish.has_gid && option_value(wish.options, "id_ext") &&
			option_value(wish.options, "ioc_guid") &&
			option_value(wish.options, "service_id"))) {
		log_in_directly(port, &wish);
	} else {
		while (port->name && !log_in_to_discovered(port, &wish))
			port++;
		if (!port->name)
			fail(STATUS_NOT_FOUND,
			     "see 'srpctl discover', or also give id_ext=, ioc_guid= and service_id=",
			     "no such target was discovered: it is down, or has no path or partition in common with us");
	}
	APPEND(connected, connected_count);
	if (connected->name || json_wanted)
		print_hosts(connected);
}

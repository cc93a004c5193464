// SPDX-License-Identifier: GPL-2.0
/* srpctl connect: from a GID, a port or an IP address to the logins that it stands for. */
#include "connection/discover.h"
#include "connection/saved.h"
#include "cmd/command.h"

/* What the user asked for. */
struct wish {
	const char *port;
	const char *options;	/* each after a comma */
	const char **dests;	/* those items, which are not among @options */
	size_t dest_count;
	bool all, has_gid;
	struct gid gid;

	struct login *logins;
	size_t count;
};

static void take_target(struct wish *wish, const char *text)
{
	if (wish->has_gid)
		die(STATUS_USAGE, "options are OPTION=VALUE", "'%s' is a second target", text);
	wish->has_gid = parse_gid(text, &wish->gid);
	if (wish->has_gid)
		return;
	if (ip_address(text) || ip_address(text_of("%s:1", text)))
		die(STATUS_USAGE,
		    text_of("srpctl connect id_ext=ID ioc_guid=GUID dest=%s%s", text,
			    ip_address(text) ? "" : ":PORT"),
		    "'%s' is an IP address, which goes in dest=", text);
	if (wish->port || !find_ports(text)->name)
		die(STATUS_USAGE, "take one from 'srpctl discover'",
		    "'%s' is not a GID (32 hex digits, or as in fe80::2:c903:1:2)%s", text,
		    wish->port ? " or a port GUID" : ", a port GUID or a local port");
	wish->port = text;
}

static void take_option(struct wish *wish, const char *item)
{
	const char *fault = check_item(item);
	char **items;

	if (fault)
		die(STATUS_USAGE, NULL, "%s", fault);
	if (equal(item_name(item), "dest")) {
		*APPEND(wish->dests, wish->dest_count) = plain_item(item);
		return;
	}
	items = line_items(text_of("%s,%s", wish->options, plain_item(item)));
	for (wish->options = ""; *items; items++)
		wish->options = text_of("%s,%s", wish->options, *items);
}

static struct wish parse_wish(const struct request *request)
{
	struct wish wish = { .port = request->port, .options = "", .all = request->all };
	char **items = typed_items(request->args);

	for (char **item = items; *item; item++) {
		if (!strchr(*item, '=') || option_value(*item, "dgid"))
			take_target(&wish, option_value(*item, "dgid") ?: *item);
		else
			take_option(&wish, *item);
	}
	if (!wish.all && (!*items || (!wish.has_gid && !wish.port && !wish.dest_count)))
		die(STATUS_USAGE, "take a GID from 'srpctl discover', or give --all",
		    "the target is missing");
	return wish;
}

/* For one target, a session with an extension that the user once chose is another path. */
static enum sharing sharing_of(const struct wish *wish)
{
	if (option_value(wish->options, "initiator_ext"))
		return SAME_EXTENSION;
	return wish->all || (!wish->has_gid && !wish->dest_count) ? ANY_EXTENSION :
								    DAEMONS_EXTENSION;
}

static bool has_twin(const struct wish *wish, const struct login *login)
{
	for (const struct login *other = wish->logins; other < wish->logins + wish->count; other++)
		if (other->port == login->port && other->options.id_ext == login->options.id_ext &&
		    other->options.ioc_guid == login->options.ioc_guid)
			return true;
	return false;
}

/* Without --all the extension is 0 where it can be, as that is what most ACLs list. */
static void add_login(struct wish *wish, struct login login)
{
	login.asked = wish->options;
	if (login.sharing != SAME_EXTENSION && (wish->all || has_twin(wish, &login)))
		set_extension(&login, path_extension(&login.options));
	*APPEND(wish->logins, wish->count) = login;
}

/* As in add_target, the last dest counts; but with --all, each is a path. */
static void plan_by_ip(struct wish *wish, const struct port *ports)
{
	for (size_t i = wish->all ? 0 : wish->dest_count - 1; i < wish->dest_count; i++) {
		const char *line = text_of("%s%s", wish->dests[i], wish->options);

		add_login(wish, wish->port && !ports[1].name ?
				new_login(ports, line, sharing_of(wish)) :
				routed_login(ports, line, sharing_of(wish)));
	}
}

static void plan_directly(struct wish *wish, const struct port *port)
{
	do {
		const char *line = text_of("dgid=%016llx%016llx,pkey=ffff%s",
					   wish->gid.prefix ?: port->gid.prefix, wish->gid.guid,
					   wish->options);

		add_login(wish, new_login(port++, line, sharing_of(wish)));
	} while (wish->all && port->name);
}

/* Whether option @name, if @options has it, is the same in @line. */
static bool agrees(const char *options, const char *line, const char *name)
{
	__u64 wanted, found;

	return !option_hex(options, name, &wanted) ||
	       (option_hex(line, name, &found) && found == wanted);
}

/* A target is listed once for each partition that we share. */
static bool is_planned(const struct wish *wish, const struct login *login)
{
	for (const struct login *other = wish->logins; other < wish->logins + wish->count; other++)
		if (other->port == login->port && equal(other->address, login->address) &&
		    other->options.id_ext == login->options.id_ext &&
		    other->options.ioc_guid == login->options.ioc_guid)
			return true;
	return false;
}

static void plan_discovered(struct wish *wish, const struct port *port)
{
	for (char **line = discover(port); *line; line++) {
		struct login login = new_login(port, text_of("%s%s", *line, wish->options),
					       sharing_of(wish));

		if (agrees(wish->options, *line, "id_ext") &&
		    agrees(wish->options, *line, "ioc_guid") && !is_planned(wish, &login) &&
		    (!wish->has_gid || gid_matches(&wish->gid, login.address)))
			add_login(wish, login);
	}
}

static void plan(struct wish *wish)
{
	const struct port *port = need_ports(wish->port);

	if (wish->dest_count) {
		plan_by_ip(wish, port);
	} else if (wish->has_gid && option_value(wish->options, "id_ext") &&
		   option_value(wish->options, "ioc_guid") &&
		   option_value(wish->options, "service_id")) {
		plan_directly(wish, usable_ports(port, true));
	} else {
		/* One target takes one path, unless all are asked for. */
		for (port = usable_ports(port, true); port->name; port++)
			if (wish->all || !wish->has_gid || !wish->count)
				plan_discovered(wish, port);
		if (!wish->count)
			fail(STATUS_NOT_FOUND,
			     "see 'srpctl discover', or also give id_ext=, ioc_guid= and service_id=",
			     "no such target was discovered: it is down, or has no path or partition in common with us");
	}
	APPEND(wish->logins, wish->count);
}

/* An ACL that refuses 0 may have been made for srp_daemon; or another path may have taken 0. */
static void try_other_extension(struct wish *wish)
{
	for (struct login *login = wish->logins; login->line; login++) {
		bool taken = login->problem.status == STATUS_IN_USE && !wish->has_gid;

		if ((!login->problem.by_acl && !taken) || login->sharing == SAME_EXTENSION ||
		    login->options.initiator_ext || srp_uses_rdma_cm(&login->options))
			continue;
		set_extension(login, path_extension(&login->options));
		login->problem = (struct problem) {};
	}
	log_in(wish->logins);
}

void run_connect(const struct request *request)
{
	struct wish wish = parse_wish(request);

	if (request->config && !request->save)
		die(STATUS_USAGE, NULL, "--config needs --save");
	/* A file that is wrong changes nothing. */
	if (request->save)
		check_saved(request->config);
	plan(&wish);
	find_sessions(wish.logins);
	if (!request->dry_run) {
		log_in(wish.logins);
		try_other_extension(&wish);
		for (const struct login *login = wish.logins; login->line; login++)
			if (login->host)
				unpause(login);
	}
	conclude(wish.logins, request);
	if (request->save && !request->dry_run)
		save_logins(request->config, wish.logins);
}

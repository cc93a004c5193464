// SPDX-License-Identifier: GPL-2.0
#include "address.h"
#include "advice.h"
#include "output.h"

static const char *list_pkeys(const struct port *port, const char *line)
{
	return text_of("%s has %s; give one as pkey=, or have the subnet manager add the partition",
		       port->name, port_pkeys(port));
}

static const char *name_initiator(const struct port *port, const char *line)
{
	__u64 extension = 0;
	struct gid gid = {};

	option_hex(line, "initiator_ext", &extension);
	parse_gid(attribute(port->dir, "gids/0"), &gid);
	return text_of("add 0x%016llx%016llx to the target's ACL", extension, gid.guid);
}

/* The first whose words occur in the cause applies. */
static const struct remedy {
	const char *words;
	enum status status;
	const char *advice;
	const char *(*compose)(const struct port *port, const char *line);
} remedies[] = {
	{ "already logged in", STATUS_IN_USE,
	  "for another path to the same target, give a new initiator_ext=" },
	{ "add_target refused", STATUS_USAGE, NULL },
	{ "not an InfiniBand port", STATUS_UNREACHABLE,
	  "srpctl connect --port PORT id_ext=ID ioc_guid=GUID dest=ADDRESS:PORT" },
	{ "the local port is down", STATUS_UNREACHABLE,
	  "check the cable and the switch port; 'ibstat' shows the link" },
	{ "no subnet manager", STATUS_UNREACHABLE, "start opensm on one machine of the fabric" },
	{ "the SA does not answer", STATUS_UNREACHABLE,
	  "check with 'sminfo' that a subnet manager is running" },
	{ "discovery failed", STATUS_UNREACHABLE,
	  "check with 'sminfo' that a subnet manager is running" },
	{ "the SA knows no path", STATUS_UNREACHABLE,
	  "check the GID, that its port is up and in the partition, and the choice of --port" },
	{ "is not in the local port's table", STATUS_UNREACHABLE, NULL, list_pkeys },
	{ "no answer within", STATUS_UNREACHABLE,
	  "check that the last port named is up and is a full member of the partition" },
	{ "does not resolve", STATUS_UNREACHABLE, "ping the address from this machine" },
	{ "no route", STATUS_UNREACHABLE, "ping the address from this machine" },
	{ "the route leaves through", STATUS_UNREACHABLE, "name that device with --port" },
	{ "ACL does not list", STATUS_REFUSED, NULL, name_initiator },
	{ "the target port is disabled", STATUS_REFUSED, "enable the port on the target" },
	{ "unable to establish", STATUS_REFUSED,
	  "if this is a portal, run 'srpctl portal list' there: no back end may be usable" },
	{ "nothing listens", STATUS_REFUSED,
	  "start the target, or take service_id from 'srpctl discover'" },
	{ "redirect cycle", STATUS_REFUSED,
	  "these portals name each other as back ends; point one of them at a target" },
	{ "invalid redirect", STATUS_REFUSED, "correct the back end on the last portal named" },
	{ " redirects", STATUS_REFUSED, "shorten the chain of portals" },
	{ "stale connection", STATUS_REFUSED, "wait for the target to drop the old connection" },
	{ "login refused", STATUS_REFUSED, "read the target's log" },
	{ "rejected: ", STATUS_REFUSED, "read the target's log" },
	{ "", STATUS_FAILED, "read the kernel's log with 'dmesg'" },
};

void fail_with_advice(const struct port *port, const char *line, const char *cause)
{
	const struct remedy *remedy = remedies;

	while (!strstr(cause, remedy->words))
		remedy++;
	fail(remedy->status, remedy->compose ? remedy->compose(port, line) : remedy->advice,
	     "%s: %s", port->name, cause);
}

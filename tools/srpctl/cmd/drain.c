// SPDX-License-Identifier: GPL-2.0
/* srpctl portal drain and undrain. */
#include "base/address.h"
#include "base/kernel.h"
#include "output/record.h"
#include "portal/portal.h"
#include "cmd/command.h"

#define LIO_PORTS "/sys/kernel/config/target/srpt"

static struct section set_drain(const struct request *request, bool drain)
{
	struct section backend = new_section(BACKEND, request->args[0], request->args[1], "");

	need_section(&backend);
	add_setting(&backend, (struct setting) { "drain", drain ? "1" : "0", "" });
	change_section(&backend);
	return backend;
}

void run_portal_undrain(const struct request *request)
{
	set_drain(request, false);
}

static bool is_empty(const void *context)
{
	const struct section *backend = context;
	const struct sent_initiator *sent = read_initiators(backend->portal);

	for (; sent->initiator; sent++)
		if (equal(sent->backend, backend->name))
			return false;
	return true;
}

static bool has_successor(const struct section *backend)
{
	const char *group = live_value(backend, "group");

	for (const struct section *each = read_portals(backend->portal, false); each->name; each++)
		if (each->kind == BACKEND && equal(setting_value(each, "group"), group) &&
		    equal(setting_value(each, "drain"), "0") &&
		    !str_has_prefix(live_value(each, "state"), "down"))
			return true;
	return false;
}

static const char *nexus_of(const struct sent_initiator *sent)
{
	return text_of("%s %s", sent->initiator, sent->target);
}

/* Each initiator that was on @backend @before, and where it is now. Returns how many stay. */
static size_t describe_moves(const struct section *backend, const struct sent_initiator *before)
{
	struct json_object *list = add_list(record_root(), "initiators");
	const struct sent_initiator *now;
	void *latest = NULL;
	size_t staying = 0;

	for (now = read_initiators(backend->portal); now->initiator; now++)
		index_add(&latest, nexus_of(now), now);
	for (; before->initiator; before++) {
		struct json_object *object;
		bool stays;

		if (!equal(before->backend, backend->name))
			continue;
		now = index_find(latest, nexus_of(before));
		stays = now && equal(now->backend, backend->name);
		object = add_object(list, NULL);
		add_text(object, "initiator", before->initiator);
		add_text(object, "target", before->target);
		add_flag(object, "left", !stays);
		add_text(object, "backend", now ? now->backend : NULL);
		staying += stays;
	}
	return staying;
}

/* SRP gives a portal no way to end a connection between two other ports. */
static void say_how_to_move(const struct section *backend)
{
	struct gid gid;

	if (!has_successor(backend)) {
		note("no other back end of its group can take them; add or undrain one first");
		return;
	}
	note("to move an initiator with no stall, run 'srpctl reconnect DISK' on it");
	if (parse_gid(live_value(backend, "gid"), &gid))
		note("to move the rest, disable that port on the target; for LIO: %s",
		     text_of("echo 0 >" LIO_PORTS "/0x%016llx%016llx/tpgt_1/enable", gid.prefix,
			     gid.guid));
}

void run_portal_drain(const struct request *request)
{
	const struct section backend = set_drain(request, true);
	const struct sent_initiator *before = read_initiators(backend.portal);
	size_t staying;

	if (has_failed())
		return;
	if (!is_empty(&backend))
		say_how_to_move(&backend);
	if (request->wait)
		wait_until(is_empty, &backend, request->wait);
	staying = describe_moves(&backend, before);
	if (staying && request->wait)
		fail(STATUS_IN_USE, NULL, "%zu of its initiators have not left %s", staying,
		     backend.name);
}

void print_drain(struct json_object *record)
{
	struct json_object **each = items_in(record, "initiators");

	if (!*each)
		return;
	table_row("INITIATOR", "TARGET", "LEFT", "SENT_TO");
	for (; *each; each++)
		table_row(field(*each, "initiator"), field(*each, "target"),
			  equal(field(*each, "left"), "true") ? "yes" : "no",
			  field(*each, "backend"));
	table_print("");
}

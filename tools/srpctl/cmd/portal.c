// SPDX-License-Identifier: GPL-2.0
/* srpctl portal. */
#include <time.h>

#include "base/address.h"
#include "base/ini.h"
#include "output/record.h"
#include "system/file.h"
#include "portal/portal.h"
#include "cmd/command.h"

#define DEFAULT_FILE "/etc/srp_portal.conf"

static struct section named_portal(const char *name)
{
	return new_section(PORTAL, name, name, "");
}

static void warn_of_missing_backend(const struct section *section)
{
	const char *name = setting_value(section, section->kind == RULE ? "backend" :
									  "default_backend");

	if (name && names_a_backend(name) && !has_failed() &&
	    !section_exists(&(struct section) { BACKEND, section->portal, name }))
		note("portal %s has no backend %s yet", section->portal, name);
}

static void change(struct section section, char **settings)
{
	struct section portal = named_portal(section.portal);

	for (; *settings; settings++) {
		struct ini_line line;
		const char *fault = ini_split_setting(*settings, &line);

		if (fault)
			die(STATUS_USAGE, NULL, "%s", fault);
		add_setting(&section, (struct setting) { line.name, line.value, "" });
	}
	if (section.kind != PORTAL)
		need_section(&portal);
	change_section(&section);
	warn_of_missing_backend(&section);
}

void run_portal_set(const struct request *request)
{
	change(named_portal(request->args[0]), request->args + 1);
}

void run_portal_backend(const struct request *request)
{
	change(new_section(BACKEND, request->args[0], request->args[1], ""), request->args + 2);
}

void run_portal_rule(const struct request *request)
{
	change(new_section(RULE, request->args[0], request->args[1], ""), request->args + 2);
}

void run_portal_remove(const struct request *request)
{
	char **args = request->args;
	struct section section = named_portal(args[0]);

	if (args[1]) {
		section = new_section(parse_section_kind(args[1], ""), args[0], args[2] ?: "", "");
		if (section.kind == PORTAL)
			die(STATUS_USAGE, NULL, "expected backend or rule, not '%s'", args[1]);
	}
	need_section(&section);
	delete_section(&section);
}

void run_portal_forget(const struct request *request)
{
	const struct section portal = named_portal(request->args[0]);
	const struct setting group = { "groups/forget", request->args[1], "" };
	int err;

	need_section(&portal);
	err = try_setting(&portal, group.name, group.value);
	if (err)
		report_refusal(&portal, &group, err);
	else
		mark_changed();
}

void run_portal_disable(const struct request *request)
{
	const char *name = request->args[0];

	if (name) {
		struct section portal = named_portal(name);

		need_section(&portal);
	}
	for (const struct section *section = read_portals(name, false); section->name; section++)
		if (section->kind == PORTAL)
			disable_portal(section);
}

static const char *value(const struct section *section, const char *name)
{
	return setting_value(section, name) ?: "";
}

static struct json_object *describe_section(struct json_object *list, const struct section *section)
{
	struct json_object *object = add_object(list, NULL);

	add_text(object, "name", section->name);
	for (size_t i = 0; i < section->count; i++)
		add_text(object, section->settings[i].name, section->settings[i].value);
	return object;
}

static void describe_initiators(struct json_object *list, const char *portal)
{
	for (struct sent_initiator *sent = read_initiators(portal); sent->initiator; sent++) {
		struct json_object *object = add_object(list, NULL);

		add_text(object, "initiator", sent->initiator);
		add_text(object, "target", sent->target);
		add_text(object, "backend", sent->backend);
		add_text(object, "group", sent->group);
		add_number(object, "time", sent->time);
	}
}

static void describe_portals(const struct section *section, bool with_status)
{
	struct json_object *lists[SECTION_KINDS] = { add_list(record_root(), "portals") };

	for (; section->name; section++) {
		struct json_object *object = describe_section(lists[section->kind], section);

		if (section->kind != PORTAL)
			continue;
		lists[BACKEND] = add_list(object, "backends");
		lists[RULE] = add_list(object, "rules");
		if (with_status)
			describe_initiators(add_list(object, "initiators"), section->name);
	}
}

static void add_row(const struct section *section, bool first_of_kind)
{
	if (section->kind == PORTAL) {
		table_row("PORTAL", "PORT", "SERVICE_ID", "DEFAULT", "REDIRECTED", "REFUSED",
			  "STATE");
		table_row(section->name,
			  text_of("%s:%s", value(section, "device"), value(section, "port")),
			  value(section, "service_id"), value(section, "default_backend"),
			  value(section, "redirected"), value(section, "refused"),
			  value(section, "state"));
	} else if (section->kind == BACKEND) {
		if (first_of_kind)
			table_row("BACKEND", "GID", "PKEY", "REDIRECT", "REDIRECTED", "GROUP",
				  "STATE");
		table_row(section->name, short_gid(value(section, "gid")), value(section, "pkey"),
			  value(section, "redirect"), value(section, "redirected"),
			  value(section, "group"),
			  text_of("%s%s", value(section, "state"),
				  equal(value(section, "drain"), "1") ? ", drained" : ""));
	} else {
		if (first_of_kind)
			table_row("RULE", "INITIATOR", "BACKEND", "STRICT");
		table_row(section->name, value(section, "initiator"), value(section, "backend"),
			  equal(value(section, "strict"), "1") ? "yes" : "no");
	}
}

static void print_tables(const struct section *section)
{
	bool first_of_kind = true;

	for (; section->name; section++) {
		add_row(section, first_of_kind);
		first_of_kind = section[1].kind != section->kind || section->kind == PORTAL;
		if (first_of_kind)
			table_print(section->kind == PORTAL ? "" : "  ");
	}
}

static void print_initiators(const char *portal)
{
	struct sent_initiator *sent = read_initiators(portal);

	if (!sent->initiator)
		return;
	table_row("INITIATOR", "TARGET", "SENT_TO", "GROUP", "WHEN");
	for (; sent->initiator; sent++) {
		time_t seconds = strtoll(sent->time, NULL, 10);
		char when[32];

		strftime(when, sizeof(when), "%F %T", localtime(&seconds));
		table_row(sent->initiator, sent->target, sent->backend, sent->group,
			  text_of("%s", when));
	}
	table_print("  ");
}

void run_portal_list(const struct request *request)
{
	const char *name = request->args[0];

	if (name) {
		struct section portal = named_portal(name);

		need_section(&portal);
	}
	if (json_wanted) {
		describe_portals(read_portals(name, true), true);
		return;
	}
	print_tables(read_portals(name, true));
	if (name)
		print_initiators(name);
}

static struct file need_file(const char *path)
{
	const struct file file = read_file(path);

	if (file.status)
		die(file.status, file.advice, "%s", file.message);
	return file;
}

static void print_portals(const struct section *sections)
{
	if (json_wanted)
		describe_portals(sections, false);
	else
		fputs(portals_text(sections), stdout);
}

void run_portal_save(const struct request *request)
{
	const char *path = request->args[0] ?: DEFAULT_FILE;
	const struct section *live = read_portals(NULL, false);

	if (equal(path, "-")) {
		print_portals(live);
		return;
	}
	check_replaceable(path);
	if (!live->name && !request->force && exists(path)) {
		const struct file old = need_file(path);

		if (text_has_portals(old.text, old.len))
			die(STATUS_NOT_FOUND,
			    "'srpctl portal restore', or --force to empty the file",
			    "there is no portal, but %s has some", path);
	}
	replace_file(path, portals_text(live));
}

static void tell_removals(const struct section *live, const struct section *plan)
{
	void *index = index_sections(plan);

	for (; live && live->name; live++)
		if (!find_section(index, live))
			note("would remove %s%s", title_of(live),
			     live->kind == PORTAL ? "" : text_of(" of portal %s", live->portal));
}

void run_portal_restore(const struct request *request)
{
	const char *path = request->args[0] ?: DEFAULT_FILE;
	const struct file input = need_file(path);
	const struct section *file = parse_portals(path, input.text, input.len);
	const struct section *live = NULL, *plan;

	/* A file can be checked on any machine. */
	if (!request->dry_run || portals_are_loaded())
		live = read_portals(NULL, false);
	plan = plan_portals(file, live, request->exact);
	check_plan(plan, live || request->exact, request->exact && !request->force);
	if (has_failed())
		return;
	if (!request->dry_run) {
		restore_portals(live, plan);
		return;
	}
	tell_removals(live, plan);
	print_portals(file);
}

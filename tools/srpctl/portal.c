// SPDX-License-Identifier: GPL-2.0
/* srpctl portal. */
#include "address.h"
#include "command.h"
#include "portal.h"

#define DEFAULT_FILE "/etc/srp_portal.conf"

static struct section named_portal(const char *name)
{
	return new_section(PORTAL, name, name, "");
}

static void change(struct section section, char **settings)
{
	struct section portal = named_portal(section.portal);

	for (; *settings; settings++)
		parse_setting(&section, *settings, "");
	if (section.kind != PORTAL)
		need_section(&portal);
	change_section(&section);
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
	remove_section(&section);
}

static void set_drain(const struct request *request, bool drain)
{
	struct section backend = new_section(BACKEND, request->args[0], request->args[1], "");

	need_section(&backend);
	change(backend, (char *[]){ text_of("drain=%d", drain), NULL });
}

void run_portal_drain(const struct request *request)
{
	set_drain(request, true);
}

void run_portal_undrain(const struct request *request)
{
	set_drain(request, false);
}

static const char *value(const struct section *section, const char *name)
{
	return setting_value(section, name) ?: "";
}

static void begin_json_section(const struct section *section)
{
	json_object(NULL);
	json_string("name", section->name);
	for (size_t i = 0; i < section->count; i++)
		json_string(section->settings[i].name, section->settings[i].value);
}

static void print_json(const struct section *portal)
{
	json_array("portals");
	for (; portal->name; portal++) {
		if (portal->kind != PORTAL)
			continue;
		begin_json_section(portal);
		for (enum section_kind kind = BACKEND; kind < SECTION_KINDS; kind++) {
			json_array(text_of("%ss", section_words[kind]));
			for (const struct section *item = portal + 1;
			     item->name && item->kind != PORTAL; item++) {
				if (item->kind == kind) {
					begin_json_section(item);
					json_end();
				}
			}
			json_end();
		}
		json_end();
	}
	json_end();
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
			table_row("BACKEND", "GID", "PKEY", "REDIRECT", "REDIRECTED", "STATE");
		table_row(section->name, short_gid(value(section, "gid")), value(section, "pkey"),
			  value(section, "redirect"), value(section, "redirected"),
			  text_of("%s%s", value(section, "state"),
				  equal(value(section, "drain"), "1") ? ", drained" : ""));
	} else {
		if (first_of_kind)
			table_row("RULE", "INITIATOR", "BACKEND");
		table_row(section->name, value(section, "initiator"), value(section, "backend"));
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

void run_portal_list(const struct request *request)
{
	const char *name = request->args[0];

	if (name) {
		struct section portal = named_portal(name);

		need_section(&portal);
	}
	if (json_wanted)
		print_json(read_portals(name, true));
	else
		print_tables(read_portals(name, true));
}

void run_portal_save(const struct request *request)
{
	const char *path = request->args[0] ?: DEFAULT_FILE;

	if (json_wanted && equal(path, "-"))
		print_json(read_portals(NULL, false));
	else
		write_portal_file(path, read_portals(NULL, false));
}

void run_portal_restore(const struct request *request)
{
	const struct section *sections = read_portal_file(request->args[0] ?: DEFAULT_FILE);

	if (!request->dry_run)
		restore_portals(sections);
	else if (json_wanted)
		print_json(sections);
	else
		write_portal_file("-", sections);
}

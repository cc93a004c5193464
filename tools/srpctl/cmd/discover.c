// SPDX-License-Identifier: GPL-2.0
/* srpctl discover. */
#include "output/record.h"
#include "connection/discover.h"
#include "connection/login.h"
#include "cmd/command.h"

static void add_target(struct json_object *targets, const struct port *port, const char *line,
		       const struct host *hosts)
{
	static const char *const ids[] = { "pkey", "id_ext", "ioc_guid", "service_id" };
	struct json_object *target = add_object(targets, NULL);
	struct login login = new_login(port, line, ANY_EXTENSION);
	const struct host *host = find_session(&login, hosts);

	add_text(target, "port", port->name);
	add_text(target, "target", login.address);
	for (size_t i = 0; i < ARRAY_SIZE(ids); i++)
		add_text(target, ids[i], text_of("0x%s", option_value(line, ids[i])));
	add_text(target, "add_target", line);
	add_text(target, "host", host ? host->name : NULL);
}

void run_discover(const struct request *request)
{
	const struct port *port = usable_ports(need_ports(request->port), true);
	struct json_object *targets = add_list(record_root(), "targets");
	const struct host *hosts = all_hosts();
	size_t count = 0;

	for (; port->name; port++)
		for (char **line = discover(port); *line; line++, count++)
			add_target(targets, port, *line, hosts);
	if (!count && !has_failed())
		fail(STATUS_NOT_FOUND, "check that the target is running, and shares a partition",
		     "no target was found");
}

static const char *digits(struct json_object *target, const char *key)
{
	return field(target, key) + strlen("0x");
}

void print_discover(struct json_object *record)
{
	struct json_object **target = items_in(record, "targets");

	if (*target)
		table_row("PORT", "TARGET", "PKEY", "ID_EXT", "IOC_GUID", "HOST");
	for (; *target; target++)
		table_row(field(*target, "port"), field(*target, "target"), digits(*target, "pkey"),
			  digits(*target, "id_ext"), digits(*target, "ioc_guid"),
			  field(*target, "host"));
	table_print("");
}

// SPDX-License-Identifier: GPL-2.0
/* The tables of srpctl list and srpctl show. */
#include "output/output.h"
#include "view/view.h"

static void name_other_driver(struct json_object *record)
{
	if (equal(field(record, "driver"), "in-tree"))
		note("the kernel's own ib_srp is loaded, which shows less");
}

static void list_maps(struct json_object **map)
{
	if (!*map)
		return;
	putchar('\n');
	table_row("MAP", "PATH", "HOST", "STATE");
	for (; *map; map++)
		for (struct json_object **path = items_in(*map, "paths"); *path; path++)
			table_row(field(*map, "map"), field(*path, "device"), field(*path, "host"),
				  field(*path, "state"));
	table_print("");
}

void print_list(struct json_object *record)
{
	name_other_driver(record);
	table_row("HOST", "PORT", "TARGET", "REDIRECTED TO", "STATE", "DISKS");
	for (struct json_object **host = items_in(record, "hosts"); *host; host++) {
		const char *target = field(*host, "target"), *reached = field(*host, "dgid");
		char *disks = text_of("%s", "");

		for (struct json_object **disk = items_in(*host, "disks"); *disk; disk++)
			disks = text_of("%s %s", disks, field(*disk, "device"));
		for (struct json_object **tape = items_in(*host, "tapes"); *tape; tape++)
			disks = text_of("%s %s", disks,
					as_text(member(*tape, "device")) ?: field(*tape, "type"));
		table_row(field(*host, "host"), field(*host, "port"), target,
			  equal(reached, target) ? "" : reached, field(*host, "state"),
			  trim(disks));
	}
	table_print("");
	list_maps(items_in(record, "maps"));
	list_disks(items_in(record, "disks"));
}

/* The first field is the title. */
static void begin_section(struct json_object *object)
{
	const char **key = plain_keys(object);

	puts(printable(field(object, *key)));
	while (*++key)
		table_row(*key, field(object, *key));
}

static const char *disk_text(struct json_object *disk)
{
	const char *text = text_of("%s, %s, %s %s", field(disk, "device"),
				   size_text(field(disk, "bytes")), field(disk, "vendor"),
				   field(disk, "model"));

	if (member(disk, "identity") && !equal(field(disk, "identity"), "same"))
		text = text_of("%s, identity %s", text, field(disk, "identity"));
	return member(disk, "map") ? text_of("%s, a path of %s", text, field(disk, "map")) : text;
}

static void show_host(struct json_object *host)
{
	begin_section(host);
	for (struct json_object **disk = items_in(host, "disks"); *disk; disk++)
		table_row(text_of("lun %s", field(*disk, "lun")), disk_text(*disk));
	for (struct json_object **tape = items_in(host, "tapes"); *tape; tape++)
		table_row(text_of("lun %s", field(*tape, "lun")),
			  text_of("%s, %s, %s %s", as_text(member(*tape, "device")) ?: "no driver",
				  field(*tape, "type"), field(*tape, "vendor"),
				  field(*tape, "model")));
	for (struct json_object **loss = items_in(host, "losses"); *loss; loss++)
		table_row("loss", text_of("%s for %s ms%s: %s", field(*loss, "time"),
					  field(*loss, "length_ms"),
					  equal(field(*loss, "ongoing"), "true") ? " so far" : "",
					  field(*loss, "cause")));
	table_print("  ");
}

void print_show(struct json_object *record)
{
	name_other_driver(record);
	for (struct json_object **port = items_in(record, "ports"); *port; port++) {
		begin_section(*port);
		for (struct json_object **line = items_in(*port, "login_history"); *line; line++)
			table_row("login", as_text(*line));
		table_print("  ");
	}
	for (struct json_object **host = items_in(record, "hosts"); *host; host++)
		show_host(*host);
	for (struct json_object **map = items_in(record, "maps"); *map; map++) {
		begin_section(*map);
		for (struct json_object **path = items_in(*map, "paths"); *path; path++)
			table_row("path", text_of("%s, %s, %s", field(*path, "device"),
						  field(*path, "host"), field(*path, "state")));
		table_print("  ");
	}
}

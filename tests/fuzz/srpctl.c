// SPDX-License-Identifier: GPL-2.0
/* Any file of saved connections, any name of an address, and any answer to REPORT LUNS. */
#include <stdarg.h>

#include "address.h"
#include "config.h"
#include "luns.h"

#define REQUIRE(condition) ((condition) ? (void)0 : __builtin_trap())

/* srpctl frees nothing, so this stands in for its memory.c. */
static void *allocated[1 << 22];
static size_t allocated_count;

void *checked(void *memory)
{
	REQUIRE(memory && allocated_count < ARRAY_SIZE(allocated));
	allocated[allocated_count++] = memory;
	return memory;
}

void *append(void *array, size_t *count, size_t size)
{
	char *old, *new = checked(calloc(*count + 1, size));

	memcpy(&old, array, sizeof(old));
	if (*count)
		memcpy(new, old, *count * size);
	memcpy(array, &new, sizeof(new));
	return new + (*count)++ * size;
}

char *text_of(const char *format, ...)
{
	va_list args;
	char *text;

	va_start(args, format);
	REQUIRE(vasprintf(&text, format, args) >= 0);
	va_end(args);
	return checked(text);
}

/* Only report_luns() calls these two. */
char **host_units(const struct host *host)
{
	__builtin_trap();
}

bool host_is_live(const struct host *host)
{
	__builtin_trap();
}

static void reads_back(struct config *config, size_t count)
{
	const char *text = config_text(config);

	REQUIRE(!parse_config(config, "edited", text, strlen(text)) && config->count == count);
}

/* A file that was good is still good after each kind of edit. */
static void edit(struct config *config)
{
	size_t count = config->count;
	const char *items = config->connections->items, *port = config->connections->port;
	const char *name = config->connections->name;

	update_connection(config, config->connections, line_items("queue_size=7"));
	reads_back(config, count);
	REQUIRE(config->connections->options.queue_size == 7);
	remove_connection(config, config->connections);
	reads_back(config, count - 1);
	add_connection(config, name, line_items(port ? text_of("port=%s,%s", port, items) : items));
	reads_back(config, count);
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	char *text = memcpy(checked(calloc(1, size + 1)), data, size);
	struct luns luns = parse_luns(data, size);
	struct config config;
	struct gid gid;

	REQUIRE(!luns.complete || (luns.count && 8 * (luns.count + 1) <= size));
	parse_gid(text, &gid);
	ip_address(text);
	if (!parse_config(&config, "input", text, size) && config.count)
		edit(&config);
	while (allocated_count)
		free(allocated[--allocated_count]);
	return 0;
}

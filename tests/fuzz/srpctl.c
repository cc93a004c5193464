// SPDX-License-Identifier: GPL-2.0
/* Any saved file of either kind, any name of an address, and any answer of a unit. */
#include <setjmp.h>
#include <stdarg.h>

#include "base/address.h"
#include "output/output.h"
#include "system/luns.h"
#include "system/scsi.h"
#include "connection/config.h"
#include "portal/portal.h"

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

/* A list stands in for the C library's tree, whose nodes could not be freed. */
struct node {
	const void *key;
	struct node *next;
};

void *tfind(const void *key, void *const *list, comparison_fn_t compare)
{
	struct node *node = *list;

	while (node && compare(key, node->key))
		node = node->next;
	return node;
}

void *tsearch(const void *key, void **list, comparison_fn_t compare)
{
	struct node *node = tfind(key, list, compare);

	if (node)
		return node;
	node = checked(malloc(sizeof(*node)));
	*node = (struct node) { key, *list };
	*list = node;
	return node;
}

/* These three stand in for report.c. */
static jmp_buf refused;
static bool may_refuse;

void note(const char *format, ...)
{
}

void fail(enum status status, const char *advice, const char *format, ...)
{
}

void finish(void)
{
	REQUIRE(may_refuse);
	longjmp(refused, 1);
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

static const char *meaning_of(const struct section *file)
{
	return portals_text(plan_portals(file, NULL, true));
}

/* Portals that were read mean the same once they have been saved and read again. */
static void save_portals(const char *text, size_t len)
{
	bool has_some = text_has_portals(text, len);
	const struct section *file;
	const char *saved;

	may_refuse = true;
	file = parse_portals("input", text, len);
	check_plan(plan_portals(file, file, false), true, true);
	may_refuse = false;
	REQUIRE(has_some == !!file->name);
	saved = portals_text(file);
	REQUIRE(equal(meaning_of(file), meaning_of(parse_portals("saved", saved, strlen(saved)))));
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	char *text = memcpy(checked(calloc(1, size + 1)), data, size);
	struct luns luns = parse_luns(data, size);
	struct config config;
	struct gid gid;

	REQUIRE(!luns.complete || (luns.count && 8 * (luns.count + 1) <= size));
	parse_cache_mode(data, size);
	page_lacks_wwid(data, size, "naa.6001405abc100000");
	page_lacks_wwid(data, size, text);
	parse_gid(text, &gid);
	ip_address(text);
	if (!parse_config(&config, "input", text, size) && config.count)
		edit(&config);
	if (!setjmp(refused))
		save_portals(text, size);
	while (allocated_count)
		free(allocated[--allocated_count]);
	return 0;
}

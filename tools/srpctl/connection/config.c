// SPDX-License-Identifier: GPL-2.0
#include <stdarg.h>

#include "base/address.h"
#include "base/ini.h"
#include "connection/config.h"

#define MAX_LINE_LEN	4096
#define MAX_LINES	1000000

/* @line is counted from 0. Each step of the parser returns such a message, or NULL. */
static __printf(3, 4) const char *fault_at(const struct config *config, size_t line,
					   const char *format, ...)
{
	char message[2 * SRP_MESSAGE_LEN];
	va_list args;

	va_start(args, format);
	vsnprintf(message, sizeof(message), format, args);
	va_end(args);
	return text_of("%s:%zu: %s", config->path, line + 1, message);
}

static struct connection *current_connection(struct config *config)
{
	return config->count ? &config->connections[config->count - 1] : NULL;
}

static const struct entry *find_entry(const struct connection *connection, const char *name)
{
	for (size_t i = 0; i < connection->count; i++)
		if (equal(connection->entries[i].name, name))
			return &connection->entries[i];
	return NULL;
}

/* A fault of the settings together is laid at the heading. */
static const char *close_connection(struct config *config)
{
	struct connection *connection = current_connection(config);
	const char *fault;

	if (!connection)
		return NULL;
	if (!find_entry(connection, "dest") && !find_entry(connection, "pkey"))
		connection->items = text_of("%s,pkey=ffff", connection->items);
	connection->items += *connection->items == ',';
	fault = parse_saved_line(&connection->options, connection->items);
	if (!fault && !connection->port && !srp_uses_rdma_cm(&connection->options))
		fault = "port is missing: expected the GUID or the name of a local port";
	if (!fault)
		return NULL;
	return fault_at(config, connection->first_line, "connection %.80s: %s", connection->name,
			fault);
}

static const char *open_connection(struct config *config, const struct ini_line *heading,
				   size_t line)
{
	if (strcasecmp(heading->name, "connection") || !*heading->value)
		return fault_at(config, line, "expected [connection NAME]");
	if (config->count == MAX_CONNECTIONS)
		return fault_at(config, line, "there can be at most %d connections",
				MAX_CONNECTIONS);
	*APPEND(config->connections, config->count) = (struct connection) {
		.name = heading->value, .items = "", .first_line = line, .last_line = line,
	};
	return NULL;
}

/* The port need not exist yet. A number that is no GUID would never be found, though. */
static const char *check_port(const char *value)
{
	struct gid gid;

	if (parse_gid(value, &gid) || (isalpha((unsigned char)*value) && !strpbrk(value, " \t,=")))
		return NULL;
	return text_of("bad value '%.80s' for port: expected a GUID, or a name as in mlx5_0:1",
		       value);
}

static const char *take_entry(struct config *config, const struct entry *entry)
{
	struct connection *connection = current_connection(config);
	const char *item = text_of("%s=%s", entry->name, entry->value);
	bool is_port = equal(entry->name, "port");
	const char *fault = is_port ? check_port(entry->value) : check_item(item);

	if (strchr(item, ','))
		fault = "expected one setting on each line";
	if (fault)
		return fault_at(config, entry->line, "%s", fault);
	if (find_entry(connection, entry->name))
		return fault_at(config, entry->line, "%s is given twice", entry->name);
	*APPEND(connection->entries, connection->count) = *entry;
	connection->last_line = entry->line;
	if (is_port)
		connection->port = entry->value;
	else
		connection->items = text_of("%s,%s", connection->items, plain_item(item));
	return NULL;
}

/* What the driver takes for one and the same. Over IP the address chooses the port. */
static const char *nexus_of(const struct connection *connection)
{
	const struct srp_options *options = &connection->options;
	const struct entry *src = find_entry(connection, "src");
	const char *from = connection->port;
	struct gid gid;

	if (!from)
		from = text_of("%s %s", target_address(options), src ? src->value : "");
	else if (parse_gid(from, &gid))
		from = text_of("%llx", gid.guid);
	return text_of("%llx %llx %llx %s", options->id_ext, options->ioc_guid,
		       options->initiator_ext, from);
}

static const char *name_of(const struct connection *connection)
{
	return connection->name;
}

struct key {
	const char *text;
	const struct connection *connection;
};

static int by_text_and_line(const void *first, const void *second)
{
	const struct key *a = first, *b = second;

	return strcasecmp(a->text, b->text) ?: a->connection - b->connection;
}

static const char *find_double(const struct config *config, const char *what,
			       const char *(*key_of)(const struct connection *connection))
{
	struct key *keys = NULL;
	size_t count = 0;

	for (const struct connection *each = config->connections; each->name; each++)
		*APPEND(keys, count) = (struct key) { key_of(each), each };
	if (count)
		qsort(keys, count, sizeof(*keys), by_text_and_line);
	for (size_t i = 1; i < count; i++)
		if (!strcasecmp(keys[i - 1].text, keys[i].text))
			return fault_at(config, keys[i].connection->first_line,
					"connection %.80s has the same %s as that of line %zu",
					keys[i].connection->name, what,
					keys[i - 1].connection->first_line + 1);
	return NULL;
}

static const char *take_line(struct config *config, struct ini *ini)
{
	size_t at = config->line_count;
	struct ini_line line;
	const char *fault = ini_take_line(ini, &line);

	if (fault)
		return fault_at(config, at, "%s", fault);
	if (at == MAX_LINES)
		return fault_at(config, at, "there can be at most %d lines", MAX_LINES);
	if (line.kind != INI_COMMENT && line.len > MAX_LINE_LEN)
		return fault_at(config, at, "a line can have at most %d bytes", MAX_LINE_LEN);
	if (!at && line.end_len)
		config->line_end = text_of("%.*s", (int)line.end_len, line.text + line.len);
	*APPEND(config->lines, config->line_count) =
		text_of("%.*s%s", (int)(line.len + line.end_len), line.text,
			line.end_len ? "" : config->line_end);
	if (line.kind == INI_HEADING)
		return close_connection(config) ?: open_connection(config, &line, at);
	if (line.kind != INI_SETTING)
		return NULL;
	return take_entry(config, &(struct entry) { line.name, line.value, line.comment, at });
}

const char *parse_config(struct config *config, const char *path, const char *text, size_t len)
{
	struct ini ini = ini_start(text, len, INI_ANYWHERE);
	const char *fault = NULL;

	*config = (struct config) { .path = path, .line_end = "\n" };
	while (!fault && ini.rest < ini.end)
		fault = take_line(config, &ini);
	config->has_version = ini.has_version;
	fault = fault ?: close_connection(config);
	APPEND(config->connections, config->count);
	config->count--;
	return fault ?: find_double(config, "name", name_of) ?:
	       find_double(config, "port, id_ext, ioc_guid and initiator_ext", nexus_of);
}

char *config_text(const struct config *config)
{
	size_t len = 0;
	char *text, *end;

	for (size_t i = 0; i < config->line_count; i++)
		len += strlen(config->lines[i]);
	text = text_of("%*s", (int)len, "");
	end = text;
	for (size_t i = 0; i < config->line_count; i++)
		end = stpcpy(end, config->lines[i]);
	return text;
}

static const char *line_of(const struct config *config, const char *item, const char *comment)
{
	const char *name = item_name(item), *value = item_value(item);

	return text_of("%s = %s%s%s", name, equal(name, "dgid") ? short_gid(value) : value, comment,
		       config->line_end);
}

static void add_line(struct config *config, const char *text)
{
	*APPEND(config->lines, config->line_count) = text_of("%s%s", text, config->line_end);
}

void add_connection(struct config *config, const char *name, char **items)
{
	if (!config->has_version) {
		add_line(config, "# SRP connections, for 'srpctl restore'. See srpctl(8).");
		add_line(config, "version = " INI_VERSION);
		config->has_version = true;
	}
	add_line(config, "");
	add_line(config, text_of("[connection %s]", name));
	for (; *items; items++)
		*APPEND(config->lines, config->line_count) = line_of(config, *items, "");
}

/* The port stays as the user has spelt it. */
void update_connection(struct config *config, const struct connection *connection, char **items)
{
	const char **last = &config->lines[connection->last_line], *added = "";

	for (; *items; items++) {
		const struct entry *entry = find_entry(connection, item_name(*items));

		if (equal(item_name(*items), "port"))
			continue;
		if (!entry)
			added = text_of("%s%s", added, line_of(config, *items, ""));
		else if (!same_item(*items, text_of("%s=%s", entry->name, entry->value)))
			config->lines[entry->line] = line_of(config, *items, entry->comment);
	}
	*last = text_of("%s%s", *last, added);
}

/* With the empty line above it, which add_connection() has put there. */
void remove_connection(struct config *config, const struct connection *connection)
{
	size_t line = connection->first_line;

	line -= !*skip_spaces(config->lines[line - 1]);
	for (; line <= connection->last_line; line++)
		config->lines[line] = "";
}

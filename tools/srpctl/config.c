// SPDX-License-Identifier: GPL-2.0
/* Every later srpctl must still read version 1. */
#include <stdarg.h>

#include "address.h"
#include "config.h"

#define VERSION		"1"
#define EXPECTED_VERSION "expected 'version = " VERSION "', alone, before the first section"
#define BYTE_ORDER_MARK	"\xef\xbb\xbf"
#define QUOTES		"\"'"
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
	fault = parse_line(&connection->options, connection->items);
	if (!fault && !connection->port && !srp_uses_rdma_cm(&connection->options))
		fault = "port is missing: expected the GUID or the name of a local port";
	if (!fault)
		return NULL;
	return fault_at(config, connection->first_line, "connection %.80s: %s", connection->name,
			fault);
}

/* The first ] that only a comment follows, as a name may hold an IPv6 address. */
static char *end_of_heading(char *text)
{
	for (char *end = strchr(text, ']'); end; end = strchr(end + 1, ']'))
		if (strchr("#;", *skip_spaces(end + 1)))
			return end;
	return NULL;
}

static const char *parse_heading(struct config *config, char *text, size_t line)
{
	char *end = end_of_heading(text), *name;

	if (!config->has_version)
		return fault_at(config, line, EXPECTED_VERSION);
	if (!end)
		return fault_at(config, line, "expected ] at the end of the line");
	*end = '\0';
	name = trim(text + 1);
	if (strcasecmp(strsep(&name, " \t"), "connection") || !name)
		return fault_at(config, line, "expected [connection NAME]");
	if (config->count == MAX_CONNECTIONS)
		return fault_at(config, line, "there can be at most %d connections",
				MAX_CONNECTIONS);
	*APPEND(config->connections, config->count) = (struct connection) {
		.name = trim(name), .items = "", .first_line = line, .last_line = line,
	};
	return NULL;
}

static char *unquote(char *value)
{
	size_t len = strlen(value);

	if (len < 2 || !strchr(QUOTES, *value) || value[len - 1] != *value)
		return value;
	value[len - 1] = '\0';
	return trim(value + 1);
}

static const char *take_version(struct config *config, const struct entry *entry)
{
	if (config->has_version || !equal(entry->name, "version"))
		return fault_at(config, entry->line, EXPECTED_VERSION);
	if (!equal(entry->value, VERSION))
		return fault_at(config, entry->line,
				"this srpctl reads version " VERSION ", not '%.80s'", entry->value);
	config->has_version = true;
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

/* No value has a # or a ; in it. */
static const char *parse_entry(struct config *config, char *text, size_t line)
{
	char *comment = text + strcspn(text, "#;"), *value = strchr(text, '=');
	struct entry entry = { .line = line, .comment = *comment ? text_of(" %s", comment) : "" };

	if (!value || value > comment)
		return fault_at(config, line, "expected SETTING = VALUE, not '%.80s'", text);
	*comment = '\0';
	*value++ = '\0';
	entry.name = lower(trim(text));
	entry.value = unquote(trim(value));
	return config->count ? take_entry(config, &entry) : take_version(config, &entry);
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

/* Takes the line at @rest, which ends in LF, CRLF, CR or at @end. */
static const char *take_line(struct config *config, const char **rest, const char *end)
{
	size_t len = strcspn(*rest, "\r\n"), line = config->line_count;
	const char *text = *rest, *after = text + len;
	size_t end_len = after[0] == '\r' && after[1] == '\n' ? 2 : !!*after;
	char *content = text_of("%.*s", (int)len, text);

	if (after < end && !*after)
		return fault_at(config, line, "there is a NUL byte; save the file as UTF-8");
	if (line == MAX_LINES)
		return fault_at(config, line, "there can be at most %d lines", MAX_LINES);
	if (!line && end_len)
		config->line_end = text_of("%.*s", (int)end_len, after);
	*APPEND(config->lines, config->line_count) =
		text_of("%.*s%s", (int)(len + end_len), text, end_len ? "" : config->line_end);
	*rest = after + end_len;

	content = trim(content + str_has_prefix(content, BYTE_ORDER_MARK));
	if (!*content || *content == '#' || *content == ';')
		return NULL;
	if (len > MAX_LINE_LEN)
		return fault_at(config, line, "a line can have at most %d bytes", MAX_LINE_LEN);
	if (*content != '[')
		return parse_entry(config, content, line);
	return close_connection(config) ?: parse_heading(config, content, line);
}

const char *parse_config(struct config *config, const char *path, const char *text, size_t len)
{
	const char *end = text + len, *fault = NULL;

	*config = (struct config) { .path = path, .line_end = "\n" };
	while (!fault && text < end)
		fault = take_line(config, &text, end);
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
		add_line(config, "version = " VERSION);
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

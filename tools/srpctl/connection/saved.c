// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <sys/file.h>

#include "output/record.h"
#include "system/file.h"
#include "connection/saved.h"

/* A command that saves checks the file first, and reads it again once it has the lock. */
static struct {
	struct file file;
	struct config config;
} parsed;

static const char *parse_once(struct config *config, const char *path, const struct file *file)
{
	const char *fault = NULL;

	if (parsed.config.path && equal(parsed.config.path, path) && parsed.file.len == file->len &&
	    !memcmp(parsed.file.text, file->text, file->len))
		*config = parsed.config;
	else
		fault = parse_config(config, path, file->text, file->len);
	parsed.file = *file;
	parsed.config = fault ? (struct config) {} : *config;
	return fault;
}

static struct problem load(struct config *config, const char *path, bool needed)
{
	const struct file file = read_file(path);
	const char *fault;

	if (file.status == STATUS_NOT_FOUND && needed)
		return (struct problem) { file.status, "srpctl connect --save", file.message };
	if (file.status && file.status != STATUS_NOT_FOUND)
		return (struct problem) { file.status, file.advice, file.message };
	fault = parse_once(config, path, &file);
	return (struct problem) { fault ? STATUS_USAGE : STATUS_OK, NULL, fault };
}

const char *try_read_saved(struct config *config, const char *path)
{
	return load(config, path ?: SAVED_FILE, path).message;
}

struct config read_saved(const char *path, bool needed)
{
	struct config config;
	struct problem problem = load(&config, path ?: SAVED_FILE, needed);

	if (problem.status)
		die(problem.status, problem.advice, "%s", problem.message);
	return config;
}

struct config check_saved(const char *path)
{
	struct config config;

	path = path ?: SAVED_FILE;
	check_replaceable(path);
	config = read_saved(path, false);
	if (access(folder_of(path), W_OK))
		cannot_write(path, errno);
	return config;
}

/* The file is replaced, so it is its folder that editors take turns on. */
static int lock_folder(const char *path)
{
	int folder = open(folder_of(path), O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (folder < 0 || flock(folder, LOCK_EX))
		cannot_write(path, errno);
	return folder;
}

static void write_config(const struct config *config, const char *old_text)
{
	const char *text = config_text(config), *fault;
	struct config checked_again;

	/* The edits were made in its lines. */
	parsed.config.path = NULL;
	if (equal(text, old_text))
		return;
	fault = parse_config(&checked_again, config->path, text, strlen(text));
	if (fault)
		die(STATUS_USAGE, NULL, "nothing was saved, as that would give %s", fault);
	replace_file(config->path, text);
}

static bool is_port_of(const struct connection *connection, const struct port *port)
{
	struct gid gid;

	if (!connection->port)
		return true;
	if (parse_gid(connection->port, &gid))
		return gid.guid == port->gid.guid;
	return port_has_name(port, connection->port);
}

/* Timers that do not fit the module's other ones are no reason to be without the disks. */
static const char *line_that_fits(const struct connection *connection)
{
	struct srp_options options;

	return parse_line(&options, connection->items) ? without_timers(connection->items) :
							 connection->items;
}

static struct login login_of(const struct connection *connection, const struct port *ports)
{
	const char *line = line_that_fits(connection);
	struct login login = new_login(NULL, line, DAEMONS_EXTENSION);
	struct port *named = NULL;
	size_t count = 0;

	for (; ports->name; ports++)
		if (is_port_of(connection, ports))
			*APPEND(named, count) = *ports;
	APPEND(named, count);
	if (connection->port && named->name && !named[1].name)
		login.port = named;
	else if (connection->port && !named->name)
		login.problem = (struct problem) {
			STATUS_NOT_FOUND, "load the HCA's driver; 'srpctl show' lists the ports",
			text_of("there is no local port %s", connection->port)
		};
	else if (srp_uses_rdma_cm(&login.options))
		login = routed_login(named, line, SAME_EXTENSION);
	else
		login.problem = (struct problem) {
			STATUS_USAGE, text_of("port = %s", named->name),
			text_of("%s has more than one port", connection->port)
		};
	login.name = connection->name;
	login.asked = connection->items;
	return login;
}

/* srp_daemon's session stands in for one connection, and first for one that has its extension. */
static void share_once(struct login *logins)
{
	for (struct login *login = logins; login->line; login++) {
		const struct host *host = login->host;

		if (!host ||
		    (host->has_extension && host->extension == login->options.initiator_ext))
			continue;
		for (const struct login *other = logins; other->line && login->host; other++) {
			if (other == login || other->host != host ||
			    (other > login && other->options.initiator_ext != host->extension))
				continue;
			login->host = NULL;
			login->sharing = SAME_EXTENSION;
		}
	}
}

struct login *saved_logins(const struct config *config)
{
	const struct port *ports = find_ports(NULL);
	struct login *logins = NULL;
	size_t count = 0;

	for (const struct connection *each = config->connections; each->name; each++)
		*APPEND(logins, count) = login_of(each, ports);
	APPEND(logins, count);
	find_sessions(logins);
	share_once(logins);
	return logins;
}

/* Beside those that were given the host's own, or the next restore would change them. */
static const char *timers_of(const struct login *login)
{
	const char *module_timers = all_timers(&login->options), *line = login->line;
	struct srp_options options;

	for (char **timer = line_items(module_timers); *timer; timer++)
		line = text_of("%s=%s,%s", item_name(*timer),
			       attribute(login->host->rport_dir, item_name(*timer)), line);
	return parse_line(&options, line) ? module_timers : all_timers(&options);
}

static const char *line_to_save(const struct login *login, const struct connection *old)
{
	const char *line = text_of("%s,initiator_ext=%016llx", login->line,
				   login->options.initiator_ext);
	__u64 pkey;

	/* A host that was there may be in another partition than the one that we would try. */
	if (!login->is_new && !login->host->by_ip && !option_value(login->asked, "pkey") &&
	    parse_hex(attribute(login->host->dir, "pkey"), &pkey))
		line = text_of("%s,pkey=%04llx", line, pkey);
	if (!login->options.has_timeouts)
		return line;
	/* A timer is good only beside the other two, and the module's may change. */
	for (char **timer = line_items(timers_of(login)); *timer; timer++)
		if (!option_value(line, item_name(*timer)) &&
		    !option_value(old->items ?: "", item_name(*timer)))
			line = text_of("%s,%s", line, *timer);
	return line;
}

/* A GUID outlasts a new name. Over IP the route is the better guide, unless the user chose. */
static char **items_to_save(const struct login *login, const struct connection *old)
{
	const char *line = line_to_save(login, old);

	if (!srp_uses_rdma_cm(&login->options))
		return line_items(text_of("port=0x%016llx,%s", login->port->gid.guid, line));
	if (login->routed || login->options.src.ss_family)
		return line_items(line);
	return line_items(text_of("port=%s,%s", login->port->name, line));
}

static bool is_saved_as(const struct login *login, const struct connection *connection)
{
	const struct srp_options *a = &login->options, *b = &connection->options;

	return a->id_ext == b->id_ext && a->ioc_guid == b->ioc_guid &&
	       a->initiator_ext == b->initiator_ext &&
	       (!login->port || is_port_of(connection, login->port)) &&
	       !memcmp(&a->dest, &b->dest, sizeof(a->dest)) &&
	       !memcmp(&a->src, &b->src, sizeof(a->src));
}

/* An index of names, whose letter case makes no difference. Returns whether @name is new. */
static bool add_name(void **names, const char *name)
{
	return !index_add(names, lower(text_of("%s", name)), name);
}

static const char *new_name(const struct login *login, void **taken)
{
	const char *stem = srp_uses_rdma_cm(&login->options) ? login->address :
			   text_of("%s-%s", login->port->name, login->address);
	const char *name = stem;

	for (unsigned int number = 2; !add_name(taken, name); number++)
		name = text_of("%s-%u", stem, number);
	return name;
}

static const char *save_login(struct config *config, struct login login, void **taken)
{
	const struct connection *old = config->connections;
	const char *name;

	if (login.host->has_extension)
		login.options.initiator_ext = login.host->extension;
	while (old->name && !is_saved_as(&login, old))
		old++;
	name = old->name ?: new_name(&login, taken);
	if (old->name)
		update_connection(config, old, items_to_save(&login, old));
	else
		add_connection(config, name, items_to_save(&login, old));
	return name;
}

void save_logins(const char *path, const struct login *logins)
{
	struct json_object *saved = add_list(record_root(), "saved");
	int folder = lock_folder(path ?: SAVED_FILE);
	struct config config = read_saved(path, false);
	const char *old_text = config_text(&config), **names = NULL;
	void *taken = NULL, *hosts = NULL;
	size_t count = 0;

	for (const struct connection *each = config.connections; each->name; each++)
		add_name(&taken, each->name);
	for (const struct login *login = logins; login->line; login++)
		if (login->host && add_name(&hosts, login->host->name))
			*APPEND(names, count) = save_login(&config, *login, &taken);
	write_config(&config, old_text);
	close(folder);
	for (size_t i = 0; i < count; i++)
		add_text(saved, NULL, names[i]);
	if (!path && !config.count && count)
		note("saved in %s; for each boot, run 'systemctl enable --now srp-restore'",
		     SAVED_FILE);
}

void forget_connections(const char *path, const char **names)
{
	int folder = lock_folder(path ?: SAVED_FILE);
	struct config config = read_saved(path, false);
	const char *old_text = config_text(&config);
	void *unwanted = NULL;

	for (; *names; names++)
		add_name(&unwanted, *names);
	for (const struct connection *each = config.connections; each->name; each++)
		if (index_find(unwanted, lower(text_of("%s", each->name))))
			remove_connection(&config, each);
	write_config(&config, old_text);
	close(folder);
}

// SPDX-License-Identifier: GPL-2.0
#include <netinet/in.h>
#include <pthread.h>

#include "connection/login.h"

/*
 * A login that has taken this long no longer holds up the next. The pause also spreads failures
 * out, so that each is read before the driver's short list of them has moved on.
 */
#define HEAD_START_NS	20000000
#define NS_PER_SECOND	1000000000

struct login new_login(const struct port *port, const char *line, enum sharing sharing)
{
	struct login login = { .line = line, .port = port, .sharing = sharing, .asked = "" };
	const char *fault = parse_line(&login.options, line);

	if (fault)
		die(STATUS_USAGE, NULL, "%s", fault);
	login.address = target_address(&login.options);
	return login;
}

struct login routed_login(const struct port *ports, const char *line, enum sharing sharing)
{
	struct login login = new_login(NULL, line, sharing);

	login.port = route_port(ports, &login.options.src, &login.options.dest);
	login.routed = !login.port || !login.options.src.ss_family;
	/* Then let the driver say why not, or find a way that we do not know of. */
	for (; !login.port && ports->name; ports++)
		if (port_is_active(ports))
			login.port = ports;
	if (!login.port)
		login.problem = (struct problem) {
			STATUS_UNREACHABLE, "'rdma link' shows the ports", "no RDMA port is active"
		};
	return login;
}

void set_extension(struct login *login, __u64 extension)
{
	login->options.initiator_ext = extension;
	login->line = text_of("%s,initiator_ext=%016llx", login->line, extension);
}

/* On InfiniBand it is what "srp_daemon -n" takes, so that the driver refuses a second session. */
__u64 path_extension(const struct srp_options *options)
{
	const struct sockaddr_in6 *six = (const struct sockaddr_in6 *)&options->dest;
	const struct sockaddr_in *four = (const struct sockaddr_in *)&options->dest;
	__u64 prefix;

	if (!srp_uses_rdma_cm(options))
		return get_unaligned_be64(options->dgid.raw + 8);
	if (four->sin_family == AF_INET)
		return (__u64)ntohs(four->sin_port) << 32 | ntohl(four->sin_addr.s_addr);
	/* Turn the prefix, or subnet 1's host 2 would meet subnet 2's host 1. */
	prefix = get_unaligned_be64(six->sin6_addr.s6_addr);
	return (prefix << 32 | prefix >> 32) ^ get_unaligned_be64(six->sin6_addr.s6_addr + 8) ^
	       (__u64)ntohs(six->sin6_port) << 48;
}

/* What the in-tree driver does not show agrees only once add_target has said so. */
static bool is_on_path(const struct login *login, const struct host *host)
{
	return host->id_ext == login->options.id_ext && host->ioc_guid == login->options.ioc_guid &&
	       host->by_ip == srp_uses_rdma_cm(&login->options) &&
	       (host->address ? equal(host->address, login->address) : login->tried) &&
	       ((login->routed && !login->tried) ||
		(login->port && equal(host->port, login->port->name))) &&
	       !equal(host_state(host), "removing");
}

static bool may_share(const struct login *login, const struct host *host)
{
	if (!host->has_extension)
		return login->tried || login->sharing != SAME_EXTENSION;
	return login->sharing == ANY_EXTENSION ||
	       (login->sharing == DAEMONS_EXTENSION &&
		host->extension == path_extension(&login->options));
}

const struct host *find_session(const struct login *login, const struct host *host)
{
	const struct host *shared = NULL;

	for (; host->name; host++) {
		if (!is_on_path(login, host))
			continue;
		if (host->has_extension && host->extension == login->options.initiator_ext)
			return host;
		if (may_share(login, host))
			shared = host;
	}
	return shared;
}

void find_sessions(struct login *login)
{
	const struct host *hosts = all_hosts();

	for (; login->line; login++)
		login->host = find_session(login, hosts);
}

const char *lost_options(const struct login *login)
{
	const char *lost = "";

	for (char **item = line_items(login->asked); *item && driver_is_in_tree(); item++)
		if (!in_tree_takes(*item) && !is_timer(*item))
			lost = text_of("%s %s", lost, *item);
	return lost;
}

/* The in-tree driver refuses a line with an option that it lacks. Its timers are set afterwards. */
static const char *line_for_driver(const struct login *login)
{
	const bool in_tree = driver_is_in_tree();
	const char *line = "";

	for (char **item = line_items(login->line); *item; item++)
		if (!in_tree || in_tree_takes(*item))
			line = text_of("%s%s%s", line, *line ? "," : "", plain_item(*item));
	return line;
}

/* In a thread of its own. */
static void attempt(struct login *login)
{
	const struct port *port = login->port;
	int err;

	login->problem = port_problem(port, !srp_uses_rdma_cm(&login->options));
	if (login->problem.status)
		return;
	err = write_attribute(port->srp_dir, "add_target", line_for_driver(login));
	login->is_new = !err;
	if (err && !exists(port->srp_dir))
		login->problem = (struct problem) {
			STATUS_FAILED, "modprobe ib_srp", "ib_srp is not loaded"
		};
	else if (err)
		login->problem = login_problem(port, &login->options, err);
}

static bool is_due(const struct login *login)
{
	return !login->host && !login->problem.status && !login->skipped;
}

static bool are_twins(const struct login *a, const struct login *b)
{
	return a->options.id_ext == b->options.id_ext &&
	       a->options.ioc_guid == b->options.ioc_guid &&
	       a->options.initiator_ext == b->options.initiator_ext &&
	       equal(a->port->name, b->port->name);
}

/* Only one of a set of twins can get in. One thread takes all, so that it is always the same. */
static struct login **take_twins(struct login *first)
{
	struct login **twins = NULL;
	size_t count = 0;

	for (struct login *login = first; login->line; login++) {
		if (login->tried || !is_due(login) || !are_twins(login, first))
			continue;
		login->tried = true;
		*APPEND(twins, count) = login;
	}
	APPEND(twins, count);
	return twins;
}

static void *attempt_each(void *list)
{
	for (struct login **twins = list; *twins; twins++)
		attempt(*twins);
	return NULL;
}

static bool ends_soon(pthread_t thread)
{
	struct timespec deadline;

	clock_gettime(CLOCK_REALTIME, &deadline);
	deadline.tv_nsec += HEAD_START_NS;
	deadline.tv_sec += deadline.tv_nsec / NS_PER_SECOND;
	deadline.tv_nsec %= NS_PER_SECOND;
	return !pthread_timedjoin_np(thread, NULL, &deadline);
}

/* With no limit on how many run at once, or silent targets would take every place. */
static void attempt_all(struct login *logins)
{
	pthread_t *slow = NULL, thread;
	size_t count = 0;

	for (struct login *login = logins; login->line; login++)
		login->tried = false;
	for (struct login *login = logins; login->line; login++) {
		struct login **twins;

		if (login->tried || !is_due(login))
			continue;
		twins = take_twins(login);
		if (pthread_create(&thread, NULL, attempt_each, twins))
			attempt_each(twins);
		else if (!ends_soon(thread))
			*APPEND(slow, count) = thread;
	}
	while (count)
		pthread_join(slow[--count], NULL);
}

void log_in(struct login *logins)
{
	const struct host *hosts;

	attempt_all(logins);
	hosts = all_hosts();
	for (struct login *login = logins; login->line; login++) {
		if (!login->tried || (!login->is_new && login->problem.status != STATUS_IN_USE))
			continue;
		login->host = find_session(login, hosts);
		if (login->host)
			login->problem = (struct problem) {};
		else if (login->is_new)
			login->problem = login_problem(login->port, &login->options, ECONNABORTED);
		if (login->is_new && login->host)
			mark_changed();
	}
}

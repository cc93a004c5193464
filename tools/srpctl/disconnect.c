// SPDX-License-Identifier: GPL-2.0
/* srpctl disconnect. If any disk is in use, no host is touched. */
#include "command.h"
#include "host.h"

#define REMOVAL_SECONDS	120

static struct host *choose_hosts(const struct request *request)
{
	struct host *hosts = NULL;
	size_t count = 0, i;

	if (request->all == !!*request->args)
		die(STATUS_USAGE, "'srpctl list' shows the hosts", "name a host, or give --all");
	if (request->all)
		return find_hosts(NULL);
	for (char **name = request->args; *name; name++) {
		for (const struct host *host = need_hosts(*name); host->name; host++) {
			for (i = 0; i < count && !equal(hosts[i].name, host->name); i++)
				;
			if (i == count)
				*APPEND(hosts, count) = *host;
		}
	}
	APPEND(hosts, count);
	return hosts;
}

/* A new host can have the same number at once, but its directory is another. */
static bool is_gone(const void *context)
{
	const struct host *host = context;
	struct stat dir;

	return stat(host->dir, &dir) || dir.st_ino != host->inode;
}

static bool log_out(const struct host *host)
{
	int err = write_attribute(host->rport_dir, "delete", "1");

	/* Without its rport, the host is already on its way out. */
	if (err && err != ENOENT && err != ENODEV) {
		fail(STATUS_FAILED, advice_for_errno(err), "cannot disconnect %s: %s", host->name,
		     strerror(err));
		return false;
	}
	if (wait_until(is_gone, host, REMOVAL_SECONDS))
		return true;
	fail(STATUS_FAILED, "read the kernel's log with 'dmesg'", "%s is still there after %d s",
	     host->name, REMOVAL_SECONDS);
	return false;
}

void run_disconnect(const struct request *request)
{
	const struct host *hosts = choose_hosts(request), *host;

	for (host = hosts; host->name && !request->force; host++) {
		const char *user = claim_host(host);

		if (user && geteuid())
			die(STATUS_FAILED, "run this as root", "%s: %s", host->name, user);
		if (user)
			fail(STATUS_IN_USE, "stop using it; --force may lose unwritten data",
			     "%s is in use: %s", host->name, user);
	}
	if (has_failed())
		return;
	if (json_wanted)
		json_array("disconnected");
	for (host = hosts; host->name; host++) {
		if (!request->dry_run && !log_out(host))
			continue;
		if (json_wanted)
			json_string(NULL, host->name);
		else
			printf("%s %s\n", request->dry_run ? "Would disconnect" : "Disconnected",
			       host->name);
	}
}

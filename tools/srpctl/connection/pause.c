// SPDX-License-Identifier: GPL-2.0
/* An empty file for each path that was disconnected. A reboot removes them. */
#include <fcntl.h>

#include "connection/login.h"

#define PAUSED "/run/srpctl"

static const char *marker(__u64 id_ext, __u64 ioc_guid, const char *address, const char *port)
{
	return text_of(PAUSED "/%016llx,%016llx,%s,%s", id_ext, ioc_guid, address, port);
}

static const char *marker_of(const struct login *login)
{
	return marker(login->options.id_ext, login->options.ioc_guid, login->address,
		      login->port && !srp_uses_rdma_cm(&login->options) ? login->port->name : "");
}

void pause_host(const struct host *host)
{
	const char *port = host->by_ip ? "" : host->port;
	int fd;

	if (!host->address)
		return;
	mkdir(PAUSED, 0755);
	fd = open(marker(host->id_ext, host->ioc_guid, host->address, port),
		  O_WRONLY | O_CREAT | O_CLOEXEC, 0644);
	if (fd >= 0)
		close(fd);
	else if (!geteuid())
		note("cannot write to " PAUSED ": %s; if %s is saved, it will come back",
		     strerror(errno), host->name);
}

bool is_paused(const struct login *login)
{
	return exists(marker_of(login));
}

void unpause(const struct login *login)
{
	unlink(marker_of(login));
}

// SPDX-License-Identifier: GPL-2.0
/* An empty file for each path that was disconnected. A reboot removes them. */
#include <fcntl.h>

#include "connection/login.h"

#define PAUSED "/run/srpctl"

/* An @extension of NULL stands for any, as the in-tree driver does not show it. */
static const char *marker(__u64 id_ext, __u64 ioc_guid, const __u64 *extension,
			  const char *address, const char *port)
{
	return text_of(PAUSED "/%016llx,%016llx,%s,%s,%s", id_ext, ioc_guid,
		       extension ? text_of("%016llx", *extension) : "", address, port);
}

static const char *marker_of(const struct login *login, const __u64 *extension)
{
	return marker(login->options.id_ext, login->options.ioc_guid, extension, login->address,
		      login->port && !srp_uses_rdma_cm(&login->options) ? login->port->name : "");
}

/* The other extension that the host of @login can have. */
static __u64 shared_extension(const struct login *login)
{
	if (login->host && login->host->has_extension)
		return login->host->extension;
	return login->sharing == SAME_EXTENSION ? login->options.initiator_ext :
						  path_extension(&login->options);
}

void pause_host(const struct host *host)
{
	const char *port = host->by_ip ? "" : host->port;
	const __u64 *extension = host->has_extension ? &host->extension : NULL;
	int fd;

	if (!host->address)
		return;
	mkdir(PAUSED, 0755);
	fd = open(marker(host->id_ext, host->ioc_guid, extension, host->address, port),
		  O_WRONLY | O_CREAT | O_CLOEXEC, 0644);
	if (fd >= 0)
		close(fd);
	else if (!geteuid())
		note("cannot write to " PAUSED ": %s; if %s is saved, it will come back",
		     strerror(errno), host->name);
}

bool is_paused(const struct login *login)
{
	const __u64 shared = shared_extension(login);

	return exists(marker_of(login, &login->options.initiator_ext)) ||
	       exists(marker_of(login, &shared)) || exists(marker_of(login, NULL));
}

void unpause(const struct login *login)
{
	const __u64 shared = shared_extension(login);

	unlink(marker_of(login, &login->options.initiator_ext));
	unlink(marker_of(login, &shared));
	unlink(marker_of(login, NULL));
}

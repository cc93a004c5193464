// SPDX-License-Identifier: GPL-2.0
/* srpctl reconnect. */
#include "system/lookup.h"
#include "connection/advice.h"
#include "view/view.h"
#include "cmd/command.h"

void run_reconnect(const struct request *request)
{
	const char *name = request->args[0];
	const struct host *host = need_hosts(name);
	int err;

	/* All paths of a map at once would be an outage. */
	if (!host->name || host[1].name)
		die(host->name ? STATUS_USAGE : STATUS_NOT_FOUND, text_of("srpctl list %s", name),
		    "'%s' has to name exactly one host", name);
	if (!exists(text_of("%s/reconnect", host->dir)))
		die(STATUS_FAILED, "sg_reset --host", "the ib_srp that is loaded cannot do that");
	err = write_attribute(host->dir, "reconnect", request->force ? "now" : "1");
	if (err == EIO && !request->force && host_is_live(host))
		die(STATUS_IN_USE, text_of("srpctl reconnect --force %s", host->name),
		    "%s stays: a write cache could not be flushed, and a move might lose its data",
		    host->name);
	if (advice_for_errno(err))
		die(STATUS_FAILED, advice_for_errno(err), "cannot reconnect %s: %s", host->name,
		    strerror(err));
	mark_changed();
	if (err)
		fail(err == EINVAL ? STATUS_UNREACHABLE :
		     err == EPROTO ? STATUS_REFUSED : status_of_login(err),
		     "wait: it keeps trying, at its last good address too",
		     "%s: reconnect failed: %s", host->name,
		     read_attribute(host->dir, "last_error") ?: strerror(err));
	describe_hosts(record_root(), find_hosts(host->name));
}

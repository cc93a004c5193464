// SPDX-License-Identifier: GPL-2.0
/* srpctl restore. */
#include "base/program.h"
#include "connection/saved.h"
#include "cmd/command.h"

#define PAUSE_SECONDS	2

static bool is_missing(const struct login *login)
{
	return !login->host && !login->skipped && login->problem.status != STATUS_USAGE;
}

/*
 * A restart of the RDMA stack unloads ib_srp. Wait for an active port, as loading it sooner could
 * keep the stack from stopping. If it cannot be loaded, each login says that it is not.
 */
static void load_driver(const struct login *login)
{
	while (login->line && !(is_missing(login) && login->port && port_is_active(login->port)))
		login++;
	if (login->line && !exists(MODULE_DIR))
		RUN("modprobe", "-a", "sd_mod", "ib_srp");
}

/* Ports and routes are looked up anew each time, as they may have appeared. */
static struct login *try_once(const struct config *config, const struct request *request,
			      const struct login *earlier)
{
	struct login *logins = saved_logins(config);

	for (struct login *login = logins; login->line; login++) {
		login->is_new = earlier && login->host && earlier[login - logins].is_new;
		if (request->unattended)
			login->skipped = !login->host && is_paused(login);
		else if (!request->dry_run)
			unpause(login);
		login->skipped |= request->early && srp_uses_rdma_cm(&login->options);
	}
	if (!request->dry_run) {
		load_driver(logins);
		log_in(logins);
	}
	return logins;
}

static void warn_of_timers(const struct config *config)
{
	struct srp_options options;

	for (const struct connection *each = config->connections; each->name; each++)
		if (parse_line(&options, each->items))
			note("%s:%zu: %s: its timers do not fit the module's; give all three",
			     config->path, each->first_line + 1, each->name);
}

void run_restore(const struct request *request)
{
	const struct config config = read_saved(request->args[0] ?: request->config, true);
	double deadline = monotonic_seconds() + (request->dry_run ? 0 : request->wait);
	struct login *logins = NULL, *login;

	if (!request->unattended)
		warn_of_timers(&config);
	for (;;) {
		logins = try_once(&config, request, logins);
		for (login = logins; login->line && !is_missing(login); login++)
			;
		if (!login->line || monotonic_seconds() >= deadline)
			break;
		sleep(PAUSE_SECONDS);
	}
	for (login = logins; login->line; login++) {
		/* That runs several times a minute, so say nothing of what was there. */
		login->quiet = request->unattended && login->host && !login->is_new;
		/* That would fail the unit, which then neither retries nor logs out. */
		if (login->problem.status == STATUS_USAGE && !request->dry_run)
			login->problem.status = STATUS_FAILED;
	}
	conclude(logins, request);
}

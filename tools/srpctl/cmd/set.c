// SPDX-License-Identifier: GPL-2.0
/* srpctl set. */
#include "system/lookup.h"
#include "connection/saved.h"
#include "connection/tune.h"
#include "view/view.h"
#include "cmd/command.h"

static const char *parse_items(char **args)
{
	const char *line = "";

	for (char **item = typed_items(args); *item; item++) {
		if (!strchr(*item, '='))
			die(STATUS_USAGE, NULL, "expected OPTION=VALUE, not '%s'", *item);
		if (check_item(*item))
			die(STATUS_USAGE, NULL, "%s", check_item(*item));
		if (!is_tunable(*item))
			die(STATUS_USAGE, "disconnect, and connect with it",
			    "%s cannot change on a host that is there", item_name(*item));
		line = text_of("%s,%s", line, plain_item(*item));
	}
	if (!*line)
		die(STATUS_USAGE, NULL, "an option is missing");
	return line + 1;
}

/* The saved connection of each of @hosts, with the items of @line. */
static struct login *logins_to_save(const char *path, const struct host *hosts, const char *line)
{
	const struct config config = check_saved(path);
	struct login *saved = saved_logins(&config), *logins = NULL;
	size_t count = 0;

	for (; hosts->name; hosts++) {
		struct login *login = saved;

		while (login->line && !(login->host && equal(login->host->name, hosts->name)))
			login++;
		if (!login->line)
			die(STATUS_NOT_FOUND, "srpctl connect --save",
			    "%s has no saved connection, so nothing was changed", hosts->name);
		login->line = text_of("%s,%s", login->line, line);
		for (char **item = line_items(line); *item; item++)
			login->options.has_timeouts |= is_timer(*item);
		*APPEND(logins, count) = *login;
	}
	APPEND(logins, count);
	return logins;
}

void run_set(const struct request *request)
{
	const char *line = parse_items(request->args + 1);
	const struct host *hosts = need_hosts(request->args[0]);
	struct login *logins = NULL;

	if (request->config && !request->save)
		die(STATUS_USAGE, NULL, "--config needs --save");
	if (request->save)
		logins = logins_to_save(request->config, hosts, line);
	for (const struct host *host = hosts; host->name; host++)
		for (const struct refusal *each = tune_host(host, line); each->item; each++)
			fail(each->err == EINVAL ? STATUS_USAGE : STATUS_FAILED,
			     advice_for_errno(each->err), "%s: %s: %s", host->name, each->item,
			     refusal_text(each));
	if (logins && !has_failed())
		save_logins(request->config, logins);
	describe_hosts(record_root(), hosts);
}

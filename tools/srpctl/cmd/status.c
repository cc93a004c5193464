// SPDX-License-Identifier: GPL-2.0
/* srpctl list, show, health and metrics: the commands that change no disk or connection. */
#include "system/lookup.h"
#include "view/view.h"
#include "cmd/command.h"

void run_list(const struct request *request)
{
	const char *name = request->args[0];
	const struct host *named = name ? need_hosts(name) : NULL, *hosts = all_hosts();
	struct lu **all = survey(hosts, true);

	describe_hosts(record_root(), named ?: hosts);
	describe_disks(record_root(), all, named);
}

void run_show(const struct request *request)
{
	const char *name = request->args[0];
	const struct port *ports = find_ports(name);
	const struct host none = {};

	describe_ports(record_root(), ports);
	describe_hosts(record_root(),
		       !name ? all_hosts() : ports->name ? &none : need_hosts(name));
}

void run_health(const struct request *request)
{
	set_monitor_level(describe_health(record_root(), request->config, true));
}

void run_metrics(const struct request *request)
{
	describe_health(record_root(), request->config, true);
}

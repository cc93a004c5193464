// SPDX-License-Identifier: GPL-2.0
/* Waking the monitor, and the logins, queries and readers that wait for a back end. */
#include "portal.h"

void portal_kick_monitor(struct srp_portal *portal)
{
	if (portal->binding)
		mod_delayed_work(portal->binding->events, &portal->binding->monitor_work, 0);
}

static void wake_logins(struct srp_portal *portal, const struct portal_backend *backend)
{
	struct portal_binding *binding = portal->binding;
	struct portal_waiter *waiter;

	if (!binding || !binding->login_count)
		return;
	list_for_each_entry(waiter, &binding->logins, node)
		if (!backend || waiter->awaited == backend)
			waiter->awaited = NULL;
	mod_delayed_work(binding->events, &binding->login_work, 0);
}

/* Whoever waits is to look again: at @backend or, if that is NULL, at everything. */
void portal_announce(struct srp_portal *portal, const struct portal_backend *backend)
{
	lockdep_assert_held(&portal->lock);
	WRITE_ONCE(portal->news, portal->news + 1);
	wake_up_all(&portal->wait);
	wake_logins(portal, backend);
	portal_kick_monitor(portal);
}

/* Drops the lock while it waits, so any back end may be gone afterwards. A signal is an error. */
int portal_await_news(struct srp_portal *portal, long timeout)
{
	unsigned int seen = portal->news;

	mutex_unlock(&portal->lock);
	timeout = wait_event_interruptible_timeout(portal->wait, READ_ONCE(portal->news) != seen,
						   timeout);
	mutex_lock(&portal->lock);
	return min(timeout, 0L);
}

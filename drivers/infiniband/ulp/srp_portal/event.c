// SPDX-License-Identifier: GPL-2.0
/*
 * Events: a probe has ended or a setting has changed. They wake the monitor, and the
 * logins, queries and readers that wait for a back end.
 */
#include "portal.h"

void portal_kick_monitor(struct srp_portal *portal)
{
	if (portal->binding)
		mod_delayed_work(portal->binding->wq, &portal->binding->monitor_work, 0);
}

static void portal_wake_logins(struct srp_portal *portal, const struct portal_backend *backend)
{
	struct portal_binding *binding = portal->binding;
	struct portal_waiter *waiter;

	if (!binding || !binding->login_count)
		return;
	list_for_each_entry(waiter, &binding->logins, node)
		if (!backend || waiter->awaited == backend)
			waiter->awaited = NULL;
	mod_delayed_work(binding->wq, &binding->login_work, 0);
}

/* Tell all waiters that @backend has changed or, if it is NULL, that anything may have. */
void portal_notify(struct srp_portal *portal, const struct portal_backend *backend)
{
	lockdep_assert_held(&portal->lock);
	WRITE_ONCE(portal->event_count, portal->event_count + 1);
	wake_up_all(&portal->wait);
	portal_wake_logins(portal, backend);
	portal_kick_monitor(portal);
}

/*
 * Wait for the next portal_notify(), or for @timeout. This drops portal->lock, so any back
 * end may be gone afterwards. Returns 0, or -ERESTARTSYS after a signal.
 */
int portal_wait_event(struct srp_portal *portal, long timeout)
{
	unsigned int seen = portal->event_count;

	mutex_unlock(&portal->lock);
	timeout = wait_event_interruptible_timeout(portal->wait,
						   READ_ONCE(portal->event_count) != seen, timeout);
	mutex_lock(&portal->lock);
	return min(timeout, 0L);
}

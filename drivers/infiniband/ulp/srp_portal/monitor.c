// SPDX-License-Identifier: GPL-2.0
/*
 * The monitor decides when back ends are probed. Every probe starts here, so one rate limit
 * covers them all. Requested probes go first; the other back ends are probed only while the
 * portal is in use.
 */
#include "portal.h"

static bool portal_is_in_use(const struct srp_portal *portal, ktime_t now)
{
	return now < portal->in_use_until;
}

static ktime_t portal_probe_due(const struct portal_backend *backend, ktime_t now)
{
	s64 interval = portal_probe_interval(backend->portal);

	if (backend->probe_binding || !ib_redirect_has_gid(&backend->to))
		return KTIME_MAX;
	if (backend->probe_requested)
		return PORTAL_NEVER;
	if (!portal_is_in_use(backend->portal, now) || !portal_is_probed(backend))
		return KTIME_MAX;
	if (backend->result.health != PORTAL_UP)
		interval = max(interval, PORTAL_DOWN_INTERVAL_NS);
	return backend->result.ended + interval;
}

/* The back end whose probe is due first. On a tie the oldest result wins, so that none starves. */
static struct portal_backend *portal_next_to_probe(struct srp_portal *portal, ktime_t now,
						   ktime_t *due)
{
	struct portal_backend *backend, *next = NULL;

	*due = KTIME_MAX;
	list_for_each_entry(backend, &portal->backends, node) {
		ktime_t time = portal_probe_due(backend, now);

		if (time < *due ||
		    (next && time == *due && backend->result.ended < next->result.ended)) {
			next = backend;
			*due = time;
		}
	}
	return next;
}

void portal_monitor_work(struct work_struct *work)
{
	struct portal_binding *binding = container_of(work, typeof(*binding), monitor_work.work);
	struct srp_portal *portal = binding->portal;
	struct portal_backend *backend;
	ktime_t now, due;

	guard(mutex)(&portal->lock);
	now = ktime_get();
	while (portal->binding && (backend = portal_next_to_probe(portal, now, &due))) {
		due = max(due,
			  binding->burst_refill_time - (PORTAL_PROBE_BURST - 1) * PORTAL_PROBE_NS);
		if (due > now) {
			queue_delayed_work(binding->wq, &binding->monitor_work,
					   nsecs_to_jiffies(due - now) + 1);
			return;
		}
		binding->burst_refill_time = max(binding->burst_refill_time, now) + PORTAL_PROBE_NS;
		portal_start_probe(backend);
	}
}

/* Keep probing in the background: a login, an initiator's query or a new setting has come. */
void portal_mark_in_use(struct srp_portal *portal)
{
	const ktime_t now = ktime_get();

	lockdep_assert_held(&portal->lock);
	if (!portal_is_in_use(portal, now))
		portal_kick_monitor(portal);
	portal->in_use_until = now + PORTAL_IN_USE_NS;
}

/*
 * Have the monitor probe @backend soon, unless a probe is under way. An event follows when
 * the probe ends. @hops counts the portals whose probes have led to this one.
 */
void portal_request_probe(struct portal_backend *backend, u8 hops)
{
	lockdep_assert_held(&backend->portal->lock);
	if (backend->probe_binding)
		return;
	if (!backend->probe_requested)
		portal_kick_monitor(backend->portal);
	backend->hops = backend->probe_requested ? min(backend->hops, hops) : hops;
	backend->probe_requested = true;
}

/*
 * Request a probe of each back end that accepts logins and whose result is too old. Returns
 * whether there is any such back end.
 */
bool portal_request_probes(struct srp_portal *portal, const struct portal_login *login,
			   const struct portal_max_age *max_age, u8 hops)
{
	struct portal_backend *backend;
	bool any = false;

	list_for_each_entry(backend, &portal->backends, node) {
		if (portal_accepts_logins(backend) && portal_needs_probe(backend, login, max_age)) {
			portal_request_probe(backend, hops);
			any = true;
		}
	}
	return any;
}

/*
 * The health of @backend in words, or an ERR_PTR() after a signal. With @may_probe it comes
 * from a new probe; without, reading starts none. The caller keeps @backend from being
 * removed.
 */
const char *portal_backend_state(struct portal_backend *backend, bool may_probe)
{
	struct srp_portal *portal = backend->portal;
	const ktime_t now = ktime_get();
	const struct portal_max_age max_age = may_probe ? (struct portal_max_age) { now, now } :
							  portal_max_age_at(portal, now);
	int err;

	for (;;) {
		if (!ib_redirect_has_gid(&backend->to))
			return "unknown: it has no GID";
		if (!portal->binding)
			return "unknown: the portal is not listening";
		if (!portal_needs_probe(backend, NULL, &max_age))
			break;
		if (may_probe)
			portal_request_probe(backend, 0);
		else if (!backend->probe_binding && !portal_is_in_use(portal, ktime_get()))
			return "unknown: the portal is idle, and only root can start a probe";
		err = portal_wait_event(portal, HZ);
		if (err)
			return ERR_PTR(err);
	}
	if (!backend->check && backend->result.health == PORTAL_UP)
		return "unchecked";
	return portal_health_name(backend->result.health);
}

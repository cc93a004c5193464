// SPDX-License-Identifier: GPL-2.0
/*
 * When back ends are probed. Every probe starts here, so one limit covers them
 * all: first those that somebody waits for, then, while the portal is in use, the rest.
 */
#include "portal.h"

static bool is_in_use(const struct srp_portal *portal, ktime_t now)
{
	return now < portal->in_use_until;
}

static ktime_t probe_due(const struct portal_backend *backend, ktime_t now)
{
	s64 interval = portal_probe_interval(backend->portal);

	if (backend->prober || !ib_redirect_has_gid(&backend->to))
		return KTIME_MAX;
	if (backend->wanted)
		return PORTAL_NEVER;
	if (!is_in_use(backend->portal, now) || !portal_is_probed(backend))
		return KTIME_MAX;
	if (backend->verdict.health != PORTAL_UP)
		interval = max(interval, PORTAL_DOWN_INTERVAL_NS);
	return backend->verdict.ended + interval;
}

/* Among those that are wanted, the oldest verdict goes first, so that none starves. */
static struct portal_backend *next_to_probe(struct srp_portal *portal, ktime_t now, ktime_t *due)
{
	struct portal_backend *backend, *next = NULL;

	*due = KTIME_MAX;
	list_for_each_entry(backend, &portal->backends, node) {
		ktime_t time = probe_due(backend, now);

		if (time < *due ||
		    (next && time == *due && backend->verdict.ended < next->verdict.ended)) {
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
	while (portal->binding && (backend = next_to_probe(portal, now, &due))) {
		due = max(due, binding->paid_until - (PORTAL_PROBE_BURST - 1) * PORTAL_PROBE_NS);
		if (due > now) {
			queue_delayed_work(binding->events, &binding->monitor_work,
					   nsecs_to_jiffies(due - now) + 1);
			return;
		}
		binding->paid_until = max(binding->paid_until, now) + PORTAL_PROBE_NS;
		portal_start_probe(backend);
	}
}

/* A login, an initiator's query or a change of settings. */
void portal_note_use(struct srp_portal *portal)
{
	const ktime_t now = ktime_get();

	lockdep_assert_held(&portal->lock);
	if (!is_in_use(portal, now))
		portal_kick_monitor(portal);
	portal->in_use_until = now + PORTAL_IN_USE_NS;
}

/*
 * Have a probe begin soon, unless one is under way; news follows. @hops counts
 * the portals whose probes have led to this one.
 */
void portal_want_probe(struct portal_backend *backend, u8 hops)
{
	lockdep_assert_held(&backend->portal->lock);
	if (backend->prober)
		return;
	if (!backend->wanted)
		portal_kick_monitor(backend->portal);
	backend->hops = backend->wanted ? min(backend->hops, hops) : hops;
	backend->wanted = true;
}

/* The same for all open back ends that need one. Returns whether there are any. */
bool portal_want_probes(struct srp_portal *portal, const struct portal_login *login,
			const struct portal_trust *trust, u8 hops)
{
	struct portal_backend *backend;
	bool any = false;

	list_for_each_entry(backend, &portal->backends, node) {
		if (portal_is_open(backend) && portal_needs_probe(backend, login, trust)) {
			portal_want_probe(backend, hops);
			any = true;
		}
	}
	return any;
}

/*
 * Its health in words, or an ERR_PTR() after a signal. Only if @may_probe does
 * asking change anything. The caller keeps the back end from being removed.
 */
const char *portal_backend_state(struct portal_backend *backend, bool may_probe)
{
	struct srp_portal *portal = backend->portal;
	const ktime_t now = ktime_get();
	const struct portal_trust trust = may_probe ? (struct portal_trust) { now, now } :
						      portal_trust_at(portal, now);
	int err;

	for (;;) {
		if (!ib_redirect_has_gid(&backend->to))
			return "unknown: it has no GID";
		if (!portal->binding)
			return "unknown: the portal is not listening";
		if (!portal_needs_probe(backend, NULL, &trust))
			break;
		if (may_probe)
			portal_want_probe(backend, 0);
		else if (!backend->prober && !is_in_use(portal, ktime_get()))
			return "unknown: the portal is idle, and only root can start a probe";
		err = portal_await_news(portal, HZ);
		if (err)
			return ERR_PTR(err);
	}
	if (!backend->check && backend->verdict.health == PORTAL_UP)
		return "unchecked";
	return portal_health_name(backend->verdict.health);
}

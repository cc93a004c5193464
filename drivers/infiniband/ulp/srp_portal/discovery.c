// SPDX-License-Identifier: GPL-2.0
/* Device Management: the portal shows the controllers of its back ends as its own. */
#include "portal.h"

/* Once one back end is up, how long a query waits for the others. */
#define STRAGGLER_MS	250

static bool is_advertised(const struct portal_backend *backend, const struct portal_trust *trust)
{
	return portal_is_open(backend) && backend->verdict.offer &&
	       !portal_needs_probe(backend, NULL, trust);
}

static bool any_advertised(struct srp_portal *portal, const struct portal_trust *trust)
{
	struct portal_backend *backend;

	list_for_each_entry(backend, &portal->backends, node)
		if (is_advertised(backend, trust))
			return true;
	return false;
}

static bool any_awaits_its_turn(struct srp_portal *portal, const struct portal_trust *trust)
{
	struct portal_backend *backend;

	list_for_each_entry(backend, &portal->backends, node)
		if (backend->wanted && portal_needs_probe(backend, NULL, trust))
			return true;
	return false;
}

/* Drops the lock while it waits. */
static void await_verdicts(struct srp_portal *portal, struct portal_trust *trust, u8 hops)
{
	unsigned long deadline = jiffies + msecs_to_jiffies(STRAGGLER_MS);
	const ktime_t arrived = ktime_get();

	*trust = portal_trust_at(portal, arrived);
	while (portal->binding && hops < PORTAL_MAX_HOPS) {
		bool probing = portal_want_probes(portal, NULL, trust, hops);
		long left;

		/* One that has not been asked yet is no straggler. */
		if (any_awaits_its_turn(portal, trust))
			deadline = jiffies + msecs_to_jiffies(STRAGGLER_MS);
		left = deadline - jiffies;
		if (any_advertised(portal, trust)) {
			if (!probing || left <= 0)
				return;
			portal_await_news(portal, left);
		} else if (trust->bad_since != arrived) {
			/* Before saying that there is nothing, ask those that were down. */
			trust->bad_since = arrived;
		} else if (probing) {
			portal_await_news(portal, MAX_SCHEDULE_TIMEOUT);
		} else {
			return;
		}
	}
}

static int update_catalog(struct srp_portal *portal, u8 hops)
{
	struct portal_backend *backend;
	struct portal_catalog *next;
	struct portal_trust trust;

	await_verdicts(portal, &trust, hops);
	next = kvzalloc(sizeof(*next), GFP_KERNEL);
	if (!next)
		return -ENOMEM;
	list_for_each_entry(backend, &portal->backends, node)
		if (is_advertised(backend, &trust) && catalog_merge(next, backend->verdict.offer))
			portal_log(warn_ratelimited, portal,
				   "cannot advertise more than %d controllers or %d services each",
				   CATALOG_SLOTS, CATALOG_SERVICES);
	if (catalog_replace(&portal->catalog, next))
		portal->change_id++;
	kvfree(next);
	return 0;
}

/* Count a query, and bring the catalog up to date if it is empty or must be @fresh. */
static int take_query(struct srp_portal *portal, const struct ib_gsi_request *request, bool fresh)
{
	const struct portal_probe_mark *mark = request->data;
	u8 hops = 0;

	atomic64_inc(&portal->queries);
	if (!memcmp(mark->magic, PORTAL_PROBE_MAGIC, sizeof(PORTAL_PROBE_MAGIC)))
		hops = min(mark->hops + 1, PORTAL_MAX_HOPS);
	else
		portal_note_use(portal);
	/* Half of a change is not to be advertised. */
	if (portal_is_paused(portal))
		fresh = false;
	return fresh || catalog_is_empty(&portal->catalog) ? update_catalog(portal, hops) : 0;
}

/* Discovery starts here. */
static u16 get_unit(void *context, const struct ib_gsi_request *request, void *reply)
{
	struct srp_portal *portal = context;
	struct dm_unit_info *unit = reply;

	guard(mutex)(&portal->lock);
	if (take_query(portal, request, true))
		return IB_MGMT_MAD_STATUS_BUSY;
	catalog_get_unit(&portal->catalog, unit);
	unit->change_id = cpu_to_be16(portal->change_id);
	return IB_MGMT_MAD_STATUS_SUCCESS;
}

static u16 get_profile(void *context, const struct ib_gsi_request *request, void *reply)
{
	struct srp_portal *portal = context;

	guard(mutex)(&portal->lock);
	if (take_query(portal, request, false))
		return IB_MGMT_MAD_STATUS_BUSY;
	return catalog_get_profile(&portal->catalog, request->attr_mod, reply);
}

static u16 get_services(void *context, const struct ib_gsi_request *request, void *reply)
{
	struct srp_portal *portal = context;

	guard(mutex)(&portal->lock);
	if (take_query(portal, request, false))
		return IB_MGMT_MAD_STATUS_BUSY;
	return catalog_get_services(&portal->catalog, request->attr_mod, reply);
}

static const struct ib_gsi_handler handlers[] = {
	{ IB_MGMT_METHOD_GET, DM_IO_UNIT_INFO, get_unit },
	{ IB_MGMT_METHOD_GET, DM_CONTROLLER_PROFILE, get_profile },
	{ IB_MGMT_METHOD_GET, DM_SERVICE_ENTRIES, get_services },
};

const struct ib_gsi_class portal_dm_class = {
	.mgmt_class = IB_MGMT_CLASS_DEVICE_MGMT,
	.version = DM_CLASS_VERSION,
	.resp_time = 21,	/* 8.6 s: a query may have to wait for probes */
	.handlers = handlers,
	.handler_count = ARRAY_SIZE(handlers),
};

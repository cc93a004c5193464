// SPDX-License-Identifier: GPL-2.0
/* Device Management: the portal shows the controllers of its back ends as its own. */
#include "portal.h"

/* Once one back end is up, how long a query waits for the others. */
#define SLOW_BACKEND_MS	250

static bool portal_is_advertised(const struct portal_backend *backend,
				 const struct portal_max_age *max_age)
{
	return portal_accepts_logins(backend) && backend->result.catalog &&
	       !portal_needs_probe(backend, NULL, max_age);
}

static bool portal_any_advertised(struct srp_portal *portal, const struct portal_max_age *max_age)
{
	struct portal_backend *backend;

	list_for_each_entry(backend, &portal->backends, node)
		if (portal_is_advertised(backend, max_age))
			return true;
	return false;
}

static bool portal_any_probe_queued(struct srp_portal *portal, const struct portal_max_age *max_age)
{
	struct portal_backend *backend;

	list_for_each_entry(backend, &portal->backends, node)
		if (backend->probe_requested && portal_needs_probe(backend, NULL, max_age))
			return true;
	return false;
}

/*
 * Wait until the probe results are recent enough to answer a query, and set @max_age to the
 * age that is accepted. This drops portal->lock.
 */
static void portal_wait_for_probes(struct srp_portal *portal, struct portal_max_age *max_age,
				   u8 hops)
{
	unsigned long deadline = jiffies + msecs_to_jiffies(SLOW_BACKEND_MS);
	const ktime_t arrived = ktime_get();

	*max_age = portal_max_age_at(portal, arrived);
	while (portal->binding && hops < PORTAL_MAX_HOPS) {
		bool probing = portal_request_probes(portal, NULL, max_age, hops);
		long left;

		/* A back end counts as slow only from the start of its probe. */
		if (portal_any_probe_queued(portal, max_age))
			deadline = jiffies + msecs_to_jiffies(SLOW_BACKEND_MS);
		left = deadline - jiffies;
		if (portal_any_advertised(portal, max_age)) {
			if (!probing || left <= 0)
				return;
			portal_wait_event(portal, left);
		} else if (max_age->bad_since != arrived) {
			/*
			 * Before answering with no controller, probe the back ends that
			 * were down.
			 */
			max_age->bad_since = arrived;
		} else if (probing) {
			portal_wait_event(portal, MAX_SCHEDULE_TIMEOUT);
		} else {
			return;
		}
	}
}

static int portal_update_catalog(struct srp_portal *portal, u8 hops)
{
	struct portal_backend *backend;
	struct portal_catalog *next;
	struct portal_max_age max_age;

	portal_wait_for_probes(portal, &max_age, hops);
	next = kvzalloc(sizeof(*next), GFP_KERNEL);
	if (!next)
		return -ENOMEM;
	list_for_each_entry(backend, &portal->backends, node)
		if (portal_is_advertised(backend, &max_age) &&
		    portal_catalog_merge(next, backend->result.catalog))
			portal_log(warn_ratelimited, portal,
				   "cannot advertise more than %d controllers or %d services each",
				   CATALOG_SLOTS, CATALOG_SERVICES);
	if (portal_catalog_replace(&portal->catalog, next))
		portal->change_id++;
	kvfree(next);
	return 0;
}

/* Count a query, and bring the catalog up to date if it is empty or must be @fresh. */
static int portal_dm_begin_query(struct srp_portal *portal, const struct ib_gsi_request *request,
				 bool fresh)
{
	const struct portal_probe_mark *mark = request->data;
	u8 hops = 0;

	atomic64_inc(&portal->queries);
	if (!memcmp(mark->magic, PORTAL_PROBE_MAGIC, sizeof(PORTAL_PROBE_MAGIC)))
		hops = min(mark->hops + 1, PORTAL_MAX_HOPS);
	else
		portal_mark_in_use(portal);
	/* During a pause the settings may be half changed, so keep the old catalog. */
	if (portal_is_paused(portal))
		fresh = false;
	if (!fresh && !portal_catalog_is_empty(&portal->catalog))
		return 0;
	return portal_update_catalog(portal, hops);
}

/* IOUnitInfo is the first query of a discovery, so it refreshes the catalog. */
static u16 portal_dm_get_unit(void *context, const struct ib_gsi_request *request, void *reply)
{
	struct srp_portal *portal = context;
	struct dm_unit_info *unit = reply;

	guard(mutex)(&portal->lock);
	if (portal_dm_begin_query(portal, request, true))
		return IB_MGMT_MAD_STATUS_BUSY;
	portal_catalog_get_unit(&portal->catalog, unit);
	unit->change_id = cpu_to_be16(portal->change_id);
	return IB_MGMT_MAD_STATUS_SUCCESS;
}

static u16 portal_dm_get_profile(void *context, const struct ib_gsi_request *request, void *reply)
{
	struct srp_portal *portal = context;

	guard(mutex)(&portal->lock);
	if (portal_dm_begin_query(portal, request, false))
		return IB_MGMT_MAD_STATUS_BUSY;
	return portal_catalog_get_profile(&portal->catalog, request->attr_mod, reply);
}

static u16 portal_dm_get_services(void *context, const struct ib_gsi_request *request, void *reply)
{
	struct srp_portal *portal = context;

	guard(mutex)(&portal->lock);
	if (portal_dm_begin_query(portal, request, false))
		return IB_MGMT_MAD_STATUS_BUSY;
	return portal_catalog_get_services(&portal->catalog, request->attr_mod, reply);
}

static const struct ib_gsi_handler handlers[] = {
	{ IB_MGMT_METHOD_GET, DM_IO_UNIT_INFO, portal_dm_get_unit },
	{ IB_MGMT_METHOD_GET, DM_CONTROLLER_PROFILE, portal_dm_get_profile },
	{ IB_MGMT_METHOD_GET, DM_SERVICE_ENTRIES, portal_dm_get_services },
};

const struct ib_gsi_class portal_dm_class = {
	.mgmt_class = IB_MGMT_CLASS_DEVICE_MGMT,
	.version = DM_CLASS_VERSION,
	.resp_time = 21,	/* 8.6 s: a query may have to wait for probes */
	.handlers = handlers,
	.handler_count = ARRAY_SIZE(handlers),
};

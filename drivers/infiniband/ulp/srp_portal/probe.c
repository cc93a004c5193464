// SPDX-License-Identifier: GPL-2.0
/* A probe asks a back end what it offers, by Device Management. monitor.c decides when. */
#include "portal.h"

#define PROBE_TIMEOUT_MS	500
#define PROBE_RETRIES		2
#define PROBE_MAX_NS		(5LL * NSEC_PER_SEC)

static const char *const health_names[] = {
	[PORTAL_UP] = "up",
	[PORTAL_NO_PATH] = "down: the subnet administrator gave no path to it",
	[PORTAL_SILENT] = "down: it does not answer",
	[PORTAL_NO_DEVICE_MANAGEMENT] = "down: it refuses Device Management queries",
	[PORTAL_NO_SERVICE] = "down: it does not offer the portal's service ID",
	[PORTAL_PROBE_FAILED] = "down: the probe failed",
};

static const struct ib_gsi_class dm_class = {
	.mgmt_class = IB_MGMT_CLASS_DEVICE_MGMT,
	.version = DM_CLASS_VERSION,
};

struct probe {
	struct portal_binding *binding;
	struct ib_redirect to;
	struct portal_probe_result result;
	struct portal_probe_mark mark;
};

const char *portal_health_name(enum portal_health health)
{
	return health_names[health];
}

static int portal_probe_get(struct probe *probe, u16 attr_id, u32 attr_mod, void *response,
			    size_t size)
{
	struct ib_gsi_query call = {
		.to = probe->to,
		.class = &dm_class,
		.method = IB_MGMT_METHOD_GET,
		.attr_id = attr_id,
		.attr_mod = attr_mod,
		.request = &probe->mark,
		.response = response,
		.size = size,
		.timeout_ms = PROBE_TIMEOUT_MS,
		.retries = PROBE_RETRIES,
	};
	int err;

	if (ktime_get() - probe->result.began > PROBE_MAX_NS)
		return -ETIMEDOUT;
	err = ib_gsi_call(probe->binding->client, &call);
	probe->to = call.to;
	return err;
}

static int portal_probe_controller(struct probe *probe, unsigned int slot)
{
	struct dm_service services[DM_SERVICES_PER_MAD];
	unsigned int first, count, i;
	struct dm_profile profile;
	int err;

	err = portal_probe_get(probe, DM_CONTROLLER_PROFILE, slot, &profile, sizeof(profile));
	if (err)
		return err;
	for (first = 0; first < profile.service_count; first += count) {
		count = min_t(unsigned int, profile.service_count - first, DM_SERVICES_PER_MAD);
		err = portal_probe_get(probe, DM_SERVICE_ENTRIES,
				       slot << 16 | (first + count - 1) << 8 | first, services,
				       sizeof(services));
		if (err)
			return err;
		for (i = 0; i < count; i++)
			if (services[i].id == probe->binding->service_id &&
			    portal_catalog_add(probe->result.catalog, &profile, &services[i]))
				portal_log(warn_ratelimited, probe->binding->portal,
					   "%pI6c offers more than %d controllers or %d services each",
					   &probe->to.gid, CATALOG_SLOTS, CATALOG_SERVICES);
	}
	return 0;
}

static int portal_probe_unit(struct probe *probe)
{
	struct dm_unit_info unit;
	unsigned int slot;
	int err;

	err = portal_probe_get(probe, DM_IO_UNIT_INFO, 0, &unit, sizeof(unit));
	if (err)
		return err;
	for (slot = 1; slot <= unit.slot_count; slot++) {
		if (dm_slot_state(&unit, slot) != DM_SLOT_PRESENT)
			continue;
		/* One controller that has just gone says nothing about the others. */
		err = portal_probe_controller(probe, slot);
		if (err && err != -EREMOTEIO)
			return err;
	}
	return 0;
}

/*
 * Whether the back end still answers on @path. The query has a GRH, so that another port
 * that has inherited the LID does not answer.
 */
static bool portal_probe_old_path(struct probe *probe, const struct ib_redirect *path)
{
	struct ib_gsi_query call = {
		.to = *path,
		.global = true,
		.class = &dm_class,
		.method = IB_MGMT_METHOD_GET,
		.attr_id = be16_to_cpu(IB_MGMT_CLASSPORTINFO_ATTR_ID),
		.timeout_ms = PROBE_TIMEOUT_MS,
	};
	int err = ib_gsi_call(probe->binding->client, &call);

	return !err || err == -EREMOTEIO || err == -EBUSY;
}

/* If the SA gives no path, it may only be busy or away, so try the @last path as well. */
static bool portal_probe_find_path(struct probe *probe, const struct ib_redirect *last)
{
	if (!ib_gsi_find_path(probe->binding->client, &probe->to,
			      PROBE_TIMEOUT_MS * (PROBE_RETRIES + 1)))
		return true;
	if (!last->lid || !portal_probe_old_path(probe, last))
		return false;
	probe->to = *last;
	return true;
}

static enum portal_health portal_probe_health(struct probe *probe, const struct ib_redirect *last,
					      bool check)
{
	if (!portal_probe_find_path(probe, last))
		return PORTAL_NO_PATH;
	probe->result.path = probe->to;
	if (!check)
		return PORTAL_UP;
	probe->result.catalog = kvzalloc(sizeof(*probe->result.catalog), GFP_KERNEL);
	if (!probe->result.catalog)
		return PORTAL_PROBE_FAILED;

	switch (portal_probe_unit(probe)) {
	case 0:
		if (portal_catalog_is_empty(probe->result.catalog))
			return PORTAL_NO_SERVICE;
		return PORTAL_UP;
	case -ETIMEDOUT:
		return PORTAL_SILENT;
	case -EREMOTEIO:
		return PORTAL_NO_DEVICE_MANAGEMENT;
	default:
		return PORTAL_PROBE_FAILED;
	}
}

/* Make @result the result of @backend. The caller frees the catalog that is left in @result. */
static void portal_store_result(struct portal_backend *backend, struct portal_probe_result *result)
{
	const char *name = backend->item.ci_name;

	if (result->health != backend->result.health)
		portal_log(info_ratelimited, backend->portal, "back end %*pE is %s",
			   (int)strlen(name), name, health_names[result->health]);
	if (result->health != PORTAL_UP) {
		backend->failed_probes++;
		kvfree(result->catalog);
		result->catalog = NULL;
	}
	swap(backend->result, *result);
	if (backend->result.health == PORTAL_UP) {
		kvfree(backend->last_catalog);
		backend->last_catalog = NULL;
	} else if (result->catalog) {
		swap(backend->last_catalog, result->catalog);
	}
}

static void portal_probe_work(struct work_struct *work)
{
	struct portal_backend *backend = container_of(work, struct portal_backend, work);
	struct srp_portal *portal = backend->portal;
	/* No P_Key: the portal need not be in the partition that it sends initiators to. */
	struct probe probe = { .to.qpn = 1, .mark.magic = PORTAL_PROBE_MAGIC };
	struct ib_redirect last_path;
	unsigned int generation;
	bool check;

	mutex_lock(&portal->lock);
	probe.binding = backend->probe_binding;
	probe.to.gid = backend->to.gid;
	probe.mark.hops = backend->hops;
	last_path = backend->result.path;
	check = backend->check;
	generation = backend->generation;
	mutex_unlock(&portal->lock);

	probe.result.began = ktime_get();
	probe.result.health = portal_probe_health(&probe, &last_path, check);
	probe.result.ended = ktime_get();

	mutex_lock(&portal->lock);
	if (generation == backend->generation && portal->binding)
		portal_store_result(backend, &probe.result);
	backend->probe_binding = NULL;
	portal_notify(portal, backend);
	mutex_unlock(&portal->lock);

	kvfree(probe.result.catalog);
	config_item_put(&backend->item);
}

static const struct portal_probe_result no_result = {
	.began = PORTAL_NEVER,
	.ended = PORTAL_NEVER,
};

void portal_init_probe(struct portal_backend *backend)
{
	INIT_WORK(&backend->work, portal_probe_work);
	backend->result = no_result;
}

/* Only the monitor calls this. An event follows when the probe ends. */
void portal_start_probe(struct portal_backend *backend)
{
	lockdep_assert_held(&backend->portal->lock);
	if (!backend->probe_requested)
		backend->hops = 0;
	backend->probe_requested = false;
	backend->probe_binding = backend->portal->binding;
	config_item_get(&backend->item);
	queue_work(backend->probe_binding->probe_wq, &backend->work);
}

/* Forget what is known of @backend, and what a running probe will find. */
void portal_discard_result(struct portal_backend *backend)
{
	lockdep_assert_held(&backend->portal->lock);
	kvfree(backend->result.catalog);
	kvfree(backend->last_catalog);
	backend->last_catalog = NULL;
	backend->result = no_result;
	backend->generation++;
	portal_notify(backend->portal, backend);
}

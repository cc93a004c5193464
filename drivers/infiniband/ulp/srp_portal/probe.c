// SPDX-License-Identifier: GPL-2.0
/* Asking a back end what it offers. monitor.c says when. */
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
	struct portal_verdict verdict;
	struct portal_probe_mark mark;
};

const char *portal_health_name(enum portal_health health)
{
	return health_names[health];
}

static int get(struct probe *probe, u16 attr_id, u32 attr_mod, void *response, size_t size)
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

	if (ktime_get() - probe->verdict.began > PROBE_MAX_NS)
		return -ETIMEDOUT;
	err = ib_gsi_call(probe->binding->client, &call);
	probe->to = call.to;
	return err;
}

static int read_controller(struct probe *probe, unsigned int slot)
{
	struct dm_service services[DM_SERVICES_PER_MAD];
	unsigned int first, count, i;
	struct dm_profile profile;
	int err;

	err = get(probe, DM_CONTROLLER_PROFILE, slot, &profile, sizeof(profile));
	if (err)
		return err;
	for (first = 0; first < profile.service_count; first += count) {
		count = min_t(unsigned int, profile.service_count - first, DM_SERVICES_PER_MAD);
		err = get(probe, DM_SERVICE_ENTRIES, slot << 16 | (first + count - 1) << 8 | first,
			  services, sizeof(services));
		if (err)
			return err;
		for (i = 0; i < count; i++)
			if (services[i].id == probe->binding->service_id &&
			    catalog_add(probe->verdict.offer, &profile, &services[i]))
				portal_log(warn_ratelimited, probe->binding->portal,
					   "%pI6c offers more than %d controllers or %d services each",
					   &probe->to.gid, CATALOG_SLOTS, CATALOG_SERVICES);
	}
	return 0;
}

static int read_unit(struct probe *probe)
{
	struct dm_unit_info unit;
	unsigned int slot;
	int err;

	err = get(probe, DM_IO_UNIT_INFO, 0, &unit, sizeof(unit));
	if (err)
		return err;
	for (slot = 1; slot <= unit.slot_count; slot++) {
		if (dm_slot_state(&unit, slot) != DM_SLOT_PRESENT)
			continue;
		/* One controller that has just gone says nothing about the others. */
		err = read_controller(probe, slot);
		if (err && err != -EREMOTEIO)
			return err;
	}
	return 0;
}

/* The GRH keeps a port that has inherited the LID from answering. */
static bool answers_on(struct probe *probe, const struct ib_redirect *path)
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

/* The SA may only be busy or away, so the back end itself has the last word. */
static bool find_path(struct probe *probe, const struct ib_redirect *last)
{
	if (!ib_gsi_find_path(probe->binding->client, &probe->to,
			      PROBE_TIMEOUT_MS * (PROBE_RETRIES + 1)))
		return true;
	if (!last->lid || !answers_on(probe, last))
		return false;
	probe->to = *last;
	return true;
}

static enum portal_health examine(struct probe *probe, const struct ib_redirect *last, bool check)
{
	if (!find_path(probe, last))
		return PORTAL_NO_PATH;
	probe->verdict.path = probe->to;
	if (!check)
		return PORTAL_UP;
	probe->verdict.offer = kvzalloc(sizeof(*probe->verdict.offer), GFP_KERNEL);
	if (!probe->verdict.offer)
		return PORTAL_PROBE_FAILED;

	switch (read_unit(probe)) {
	case 0:
		return catalog_is_empty(probe->verdict.offer) ? PORTAL_NO_SERVICE : PORTAL_UP;
	case -ETIMEDOUT:
		return PORTAL_SILENT;
	case -EREMOTEIO:
		return PORTAL_NO_DEVICE_MANAGEMENT;
	default:
		return PORTAL_PROBE_FAILED;
	}
}

/* Leaves in @verdict an offer to be freed. */
static void record(struct portal_backend *backend, struct portal_verdict *verdict)
{
	const char *name = backend->item.ci_name;

	if (verdict->health != backend->verdict.health)
		portal_log(info_ratelimited, backend->portal, "back end %*pE is %s",
			   (int)strlen(name), name, health_names[verdict->health]);
	if (verdict->health != PORTAL_UP) {
		backend->failed_probes++;
		kvfree(verdict->offer);
		verdict->offer = NULL;
	}
	swap(backend->verdict, *verdict);
	if (backend->verdict.health == PORTAL_UP) {
		kvfree(backend->old_offer);
		backend->old_offer = NULL;
	} else if (verdict->offer) {
		swap(backend->old_offer, verdict->offer);
	}
}

static void run_probe(struct work_struct *work)
{
	struct portal_backend *backend = container_of(work, struct portal_backend, work);
	struct srp_portal *portal = backend->portal;
	/* No P_Key: the portal need not be in the partition that it sends initiators to. */
	struct probe probe = { .to.qpn = 1, .mark.magic = PORTAL_PROBE_MAGIC };
	struct ib_redirect last_path;
	unsigned int generation;
	bool check;

	mutex_lock(&portal->lock);
	probe.binding = backend->prober;
	probe.to.gid = backend->to.gid;
	probe.mark.hops = backend->hops;
	last_path = backend->verdict.path;
	check = backend->check;
	generation = backend->generation;
	mutex_unlock(&portal->lock);

	probe.verdict.began = ktime_get();
	probe.verdict.health = examine(&probe, &last_path, check);
	probe.verdict.ended = ktime_get();

	mutex_lock(&portal->lock);
	if (generation == backend->generation && portal->binding)
		record(backend, &probe.verdict);
	backend->prober = NULL;
	portal_announce(portal, backend);
	mutex_unlock(&portal->lock);

	kvfree(probe.verdict.offer);
	config_item_put(&backend->item);
}

static const struct portal_verdict no_verdict = { .began = PORTAL_NEVER, .ended = PORTAL_NEVER };

void portal_init_probe(struct portal_backend *backend)
{
	INIT_WORK(&backend->work, run_probe);
	backend->verdict = no_verdict;
}

/* For the monitor. News follows. */
void portal_start_probe(struct portal_backend *backend)
{
	lockdep_assert_held(&backend->portal->lock);
	if (!backend->wanted)
		backend->hops = 0;
	backend->wanted = false;
	backend->prober = backend->portal->binding;
	config_item_get(&backend->item);
	queue_work(backend->prober->probes, &backend->work);
}

void portal_forget_verdict(struct portal_backend *backend)
{
	lockdep_assert_held(&backend->portal->lock);
	kvfree(backend->verdict.offer);
	kvfree(backend->old_offer);
	backend->old_offer = NULL;
	backend->verdict = no_verdict;
	backend->generation++;
	portal_announce(backend->portal, backend);
}

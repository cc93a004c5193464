// SPDX-License-Identifier: GPL-2.0
/* Asking a back end what it offers. Probes run when somebody needs the answer, not on a timer. */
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

struct probe {
	struct portal_binding *binding;
	struct ib_redirect to;
	struct portal_verdict verdict;
};

static int get(struct probe *probe, u16 attr_id, u32 attr_mod, void *response, size_t size)
{
	struct ib_gsi_query call = {
		.to = probe->to,
		.class = &portal_dm_class,
		.method = IB_MGMT_METHOD_GET,
		.attr_id = attr_id,
		.attr_mod = attr_mod,
		.response = response,
		.size = size,
		.timeout_ms = PROBE_TIMEOUT_MS,
		.retries = PROBE_RETRIES,
	};
	int err;

	if (ktime_get() - probe->verdict.time > PROBE_MAX_NS)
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

static enum portal_health examine(struct probe *probe, bool check)
{
	if (ib_gsi_find_path(probe->binding->client, &probe->to,
			     PROBE_TIMEOUT_MS * (PROBE_RETRIES + 1)))
		return PORTAL_NO_PATH;
	probe->verdict.lid = probe->to.lid;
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

/* Leaves the old verdict in @verdict. */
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
}

static void run_probe(struct work_struct *work)
{
	struct portal_backend *backend = container_of(work, struct portal_backend, work);
	struct srp_portal *portal = backend->portal;
	/* No P_Key: the portal need not be in the partition that it sends initiators to. */
	struct probe probe = { .to.qpn = 1, .verdict.time = ktime_get() };
	unsigned int generation;
	bool check;

	mutex_lock(&portal->lock);
	probe.binding = backend->prober;
	probe.to.gid = backend->to.gid;
	check = backend->check;
	generation = backend->generation;
	mutex_unlock(&portal->lock);

	probe.verdict.health = examine(&probe, check);

	mutex_lock(&portal->lock);
	if (generation == backend->generation && portal->binding)
		record(backend, &probe.verdict);
	backend->prober = NULL;
	portal_announce(portal);
	mutex_unlock(&portal->lock);

	kvfree(probe.verdict.offer);
	config_item_put(&backend->item);
}

void portal_init_probe(struct portal_backend *backend)
{
	INIT_WORK(&backend->work, run_probe);
	backend->verdict.time = PORTAL_NEVER;
}

/* Unless one is under way. The portal must be bound. News follows. */
void portal_start_probe(struct portal_backend *backend)
{
	lockdep_assert_held(&backend->portal->lock);
	if (backend->prober)
		return;
	backend->prober = backend->portal->binding;
	config_item_get(&backend->item);
	queue_work(backend->prober->probes, &backend->work);
}

/* Probe, side by side, the open back ends that need it. Returns whether there are any. */
bool portal_probe_all(struct srp_portal *portal, const struct portal_login *login,
		      const struct portal_trust *trust)
{
	struct portal_backend *backend;
	bool any = false;

	list_for_each_entry(backend, &portal->backends, node) {
		if (portal_is_open(backend) && portal_needs_probe(backend, login, trust)) {
			portal_start_probe(backend);
			any = true;
		}
	}
	return any;
}

void portal_forget_verdict(struct portal_backend *backend)
{
	lockdep_assert_held(&backend->portal->lock);
	kvfree(backend->verdict.offer);
	backend->verdict = (struct portal_verdict) { .time = PORTAL_NEVER };
	backend->generation++;
	portal_announce(backend->portal);
}

void portal_announce(struct srp_portal *portal)
{
	WRITE_ONCE(portal->news, portal->news + 1);
	wake_up_all(&portal->wait);
}

/* Drops the lock while it waits, so any back end may be gone afterwards. */
void portal_await_news(struct srp_portal *portal, long timeout)
{
	unsigned int seen = portal->news;

	mutex_unlock(&portal->lock);
	wait_event_timeout(portal->wait, READ_ONCE(portal->news) != seen, timeout);
	mutex_lock(&portal->lock);
}

/* Its health as of now, in words. The caller keeps the back end from being removed. */
const char *portal_backend_state(struct portal_backend *backend)
{
	const ktime_t now = ktime_get();
	const struct portal_trust trust = { now, now };

	for (;;) {
		if (!ib_redirect_has_gid(&backend->to))
			return "unknown: it has no GID";
		if (!backend->portal->binding)
			return "unknown: the portal is not listening";
		if (!portal_needs_probe(backend, NULL, &trust))
			break;
		portal_start_probe(backend);
		portal_await_news(backend->portal, MAX_SCHEDULE_TIMEOUT);
	}
	if (!backend->check && backend->verdict.health == PORTAL_UP)
		return "unchecked";
	return health_names[backend->verdict.health];
}

// SPDX-License-Identifier: GPL-2.0
/* Which back end gets a login. Nothing here waits or touches a device. */
#include <linux/siphash.h>

#include "portal.h"

/* Where the first channel of a nexus was sent. */
struct portal_pin {
	struct list_head node;
	struct portal_nexus nexus;
	u64 backend_serial;
	ktime_t expires;
};

/* Between probes of a back end that is up. A fifth of the rate is left for those that wait. */
s64 portal_probe_interval(const struct srp_portal *portal)
{
	return max(PORTAL_UP_INTERVAL_NS, portal->backend_count * (PORTAL_PROBE_NS * 5 / 4));
}

/*
 * Good news lasts until the next is overdue. Bad news is kept longer, or every
 * login would wait for a silent back end again.
 */
struct portal_trust portal_trust_at(const struct srp_portal *portal, ktime_t now)
{
	u64 interval = portal_probe_interval(portal);

	return (struct portal_trust) {
		.good_since = now - interval - interval / 4,
		.bad_since = now - interval - PORTAL_DOWN_NS,
	};
}

/* Whether the administrator lets it take new initiators. */
bool portal_is_open(const struct portal_backend *backend)
{
	return ib_redirect_has_gid(&backend->to) && !backend->drain;
}

/* Even without checks, a redirect by LID has to learn the LID. */
bool portal_is_probed(const struct portal_backend *backend)
{
	return backend->check || (backend->redirect == PORTAL_REDIRECT_LID && !backend->to.lid);
}

static bool verdict_is_good(const struct portal_backend *backend, const struct portal_login *login)
{
	const struct portal_verdict *verdict = &backend->verdict;
	__be64 halves[2];

	if (verdict->health != PORTAL_UP)
		return false;
	if (!login || !verdict->offer)
		return true;
	/* Which half of a target port ID is the controller's GUID depends on the I/O class. */
	memcpy(halves, login->nexus.target, sizeof(halves));
	return catalog_has(verdict->offer, halves[0]) || catalog_has(verdict->offer, halves[1]);
}

/* Whether its verdict is too old to decide on @login or, if that is NULL, on discovery. */
bool portal_needs_probe(const struct portal_backend *backend, const struct portal_login *login,
			const struct portal_trust *trust)
{
	if (!portal_is_probed(backend))
		return false;
	if (verdict_is_good(backend, login))
		return backend->verdict.ended < trust->good_since;
	return backend->verdict.began < trust->bad_since;
}

static bool may_serve(const struct portal_backend *backend, const struct portal_login *login,
		      const struct portal_trust *trust)
{
	return ib_redirect_has_gid(&backend->to) &&
	       (!portal_is_probed(backend) || verdict_is_good(backend, login) ||
		portal_needs_probe(backend, login, trust));
}

static const char *ruled_backend(struct srp_portal *portal, const void *id, size_t size)
{
	struct portal_rule *rule;

	list_for_each_entry(rule, &portal->rules, node)
		if (rule->initiator.size == size && !memcmp(rule->initiator.bytes, id, size))
			return rule->backend;
	return "";
}

/*
 * Rendezvous hashing: the highest score wins, so a back end that comes or goes
 * moves only its own initiators. The key is fixed so that all portals agree.
 */
static u64 score(const struct portal_backend *backend, const struct portal_login *login)
{
	static const siphash_key_t key;

	return siphash_4u64(get_unaligned_be64(login->nexus.initiator),
			    get_unaligned_be64(login->nexus.initiator + sizeof(u64)),
			    be64_to_cpu(backend->to.gid.global.subnet_prefix),
			    be64_to_cpu(backend->to.gid.global.interface_id), &key);
}

static struct portal_backend *choose_afresh(struct srp_portal *portal,
					    const struct portal_login *login,
					    const struct portal_trust *trust)
{
	const char *const wishes[] = {
		ruled_backend(portal, login->nexus.initiator, sizeof(login->nexus.initiator)),
		ruled_backend(portal, &login->port_guid, sizeof(login->port_guid)),
		portal->default_backend,
	};
	struct portal_backend *backend, *best = NULL;
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(wishes); i++)
		list_for_each_entry(backend, &portal->backends, node)
			if (!strcmp(backend->item.ci_name, wishes[i]) && portal_is_open(backend) &&
			    may_serve(backend, login, trust))
				return backend;

	list_for_each_entry(backend, &portal->backends, node)
		if (portal_is_open(backend) && may_serve(backend, login, trust) &&
		    (!best || score(backend, login) > score(best, login)))
			best = backend;
	return best;
}

static struct portal_pin *find_pin(struct srp_portal *portal, const struct portal_nexus *nexus)
{
	struct portal_pin *pin;

	list_for_each_entry_reverse(pin, &portal->pins, node)
		if (!memcmp(&pin->nexus, nexus, sizeof(*nexus)))
			return pin;
	return NULL;
}

static bool must_follow(const struct portal_login *login, const struct portal_pin *pin)
{
	return login->further_channel && pin && login->arrived < pin->expires;
}

/*
 * The best back end that is not known to be unfit, or NULL. If it needs a
 * probe, the caller is to wait for that and ask again.
 */
struct portal_backend *portal_choose(struct srp_portal *portal, const struct portal_login *login,
				     const struct portal_trust *trust)
{
	const struct portal_pin *pin = find_pin(portal, &login->nexus);
	struct portal_backend *backend;

	if (!must_follow(login, pin))
		return choose_afresh(portal, login, trust);
	/* Drained or not. And better no further channel than one to another target. */
	list_for_each_entry(backend, &portal->backends, node)
		if (backend->serial == pin->backend_serial && may_serve(backend, login, trust))
			return backend;
	return NULL;
}

static void unpin(struct srp_portal *portal, struct portal_pin *pin)
{
	list_del(&pin->node);
	portal->pin_count--;
	kfree(pin);
}

/* Remember where a login went. Without memory, its further channels are chosen afresh. */
void portal_pin(struct srp_portal *portal, const struct portal_login *login,
		const struct portal_backend *backend)
{
	struct portal_pin *pin = find_pin(portal, &login->nexus), *next;

	if (must_follow(login, pin))
		return;
	if (pin)
		unpin(portal, pin);
	list_for_each_entry_safe(pin, next, &portal->pins, node) {
		if (portal->pin_count < PORTAL_MAX_PINS && login->arrived < pin->expires)
			break;
		unpin(portal, pin);
	}

	pin = kmalloc(sizeof(*pin), GFP_KERNEL);
	if (!pin)
		return;
	pin->nexus = login->nexus;
	pin->backend_serial = backend->serial;
	pin->expires = login->arrived + PORTAL_PIN_NS;
	list_add_tail(&pin->node, &portal->pins);
	portal->pin_count++;
}

void portal_unpin_all(struct srp_portal *portal)
{
	struct portal_pin *pin, *next;

	list_for_each_entry_safe(pin, next, &portal->pins, node)
		unpin(portal, pin);
}

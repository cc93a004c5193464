// SPDX-License-Identifier: GPL-2.0
/* Which back end gets a login. Nothing here waits or touches a device. */
#include <linux/siphash.h>

#include "portal.h"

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

/* Which half of a target port ID is the controller's GUID depends on the I/O class. */
static bool has_target(const struct portal_catalog *offer, const struct portal_login *login)
{
	__be64 halves[2];

	memcpy(halves, login->nexus.target, sizeof(halves));
	return catalog_offers(offer, halves[1], halves[0]) ||
	       catalog_offers(offer, halves[0], halves[1]);
}

static bool verdict_is_good(const struct portal_backend *backend, const struct portal_login *login)
{
	const struct portal_verdict *verdict = &backend->verdict;

	return verdict->health == PORTAL_UP &&
	       (!login || !verdict->offer || has_target(verdict->offer, login));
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

/* Up or down, it is not known to be for other targets only. */
static bool may_have_target(const struct portal_backend *backend, const struct portal_login *login)
{
	const struct portal_catalog *offer = backend->verdict.offer ?: backend->old_offer;

	return ib_redirect_has_gid(&backend->to) && (!offer || has_target(offer, login));
}

static const struct portal_rule *find_rule(struct srp_portal *portal, const void *id, size_t size)
{
	static const struct portal_rule none;
	struct portal_rule *rule;

	list_for_each_entry(rule, &portal->rules, node)
		if (rule->initiator.size == size && !memcmp(rule->initiator.bytes, id, size))
			return rule;
	return &none;
}

static struct portal_backend *find_backend(struct srp_portal *portal, const char *name)
{
	struct portal_backend *backend;

	list_for_each_entry(backend, &portal->backends, node)
		if (!strcmp(backend->item.ci_name, name))
			return backend;
	return NULL;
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

/* One login's way through the rules. */
struct choice {
	struct srp_portal *portal;
	const struct portal_login *login;
	const struct portal_trust *trust;
	const char *group;	/* that the initiator must stay in, or NULL while that is open */
};

static bool is_fit(const struct choice *choice, const struct portal_backend *backend)
{
	return backend && (!choice->group || !strcmp(backend->group, choice->group)) &&
	       portal_is_open(backend) && may_serve(backend, choice->login, choice->trust);
}

static bool is_possible_home(const struct choice *choice, const struct portal_backend *backend)
{
	return may_have_target(backend, choice->login);
}

static struct portal_backend *best_by_hash(const struct choice *choice,
					   bool (*counts)(const struct choice *choice,
							  const struct portal_backend *backend))
{
	struct portal_backend *backend, *best = NULL;
	u64 best_score = 0;

	list_for_each_entry(backend, &choice->portal->backends, node) {
		u64 points = score(backend, choice->login);

		if ((!best || points > best_score) && counts(choice, backend)) {
			best = backend;
			best_score = points;
		}
	}
	return best;
}

/*
 * The group of @named, unless that is known to be for other targets only. An
 * empty one counts, so that a back end that has no GID yet sends nobody elsewhere.
 */
static const char *group_of(const struct choice *choice, const struct portal_backend *named)
{
	struct portal_backend *member;

	if (!named)
		return NULL;
	list_for_each_entry(member, &choice->portal->backends, node)
		if (!strcmp(member->group, named->group) &&
		    (!ib_redirect_has_gid(&member->to) || may_have_target(member, choice->login) ||
		     portal_needs_probe(member, choice->login, choice->trust)))
			return named->group;
	return NULL;
}

/* Where the hash would send it if all were up and open. So a failure changes nobody's group. */
static const char *group_by_hash(const struct choice *choice)
{
	const struct portal_backend *home = best_by_hash(choice, is_possible_home);

	return home ? home->group : NULL;
}

static struct portal_backend *choose_afresh(struct choice *choice, const struct portal_pin *pin,
					    char cause[PORTAL_CAUSE_SIZE])
{
	const struct portal_login *login = choice->login;
	struct srp_portal *portal = choice->portal;
	const struct portal_rule *rules[] = {
		find_rule(portal, login->nexus.initiator, sizeof(login->nexus.initiator)),
		find_rule(portal, &login->port_guid, sizeof(login->port_guid)),
	};
	struct portal_backend *backend;
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(rules); i++) {
		backend = find_backend(portal, rules[i]->backend);
		choice->group = choice->group ?: group_of(choice, backend);
		if (is_fit(choice, backend))
			return backend;
		if (rules[i]->strict) {
			snprintf(cause, PORTAL_CAUSE_SIZE,
				 "rule %s is strict, and its back end cannot take the login",
				 rules[i]->item.ci_name);
			return NULL;
		}
	}
	if (pin && !choice->group)
		choice->group = pin->group;
	backend = find_backend(portal, portal->default_backend);
	choice->group = choice->group ?: group_of(choice, backend) ?: group_by_hash(choice);
	if (!is_fit(choice, backend))
		backend = best_by_hash(choice, is_fit);
	if (!backend)
		snprintf(cause, PORTAL_CAUSE_SIZE,
			 "no back end in group %s is up, open to it and offers the target",
			 portal_group_name(choice->group ?: ""));
	return backend;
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
 * The best back end that is not known to be unfit; or NULL, and the @cause. If
 * it needs a probe, the caller is to wait for that and ask again.
 */
struct portal_backend *portal_choose(struct srp_portal *portal, const struct portal_login *login,
				     const struct portal_trust *trust,
				     char cause[PORTAL_CAUSE_SIZE])
{
	const struct portal_pin *pin = find_pin(portal, &login->nexus);
	struct choice choice = { portal, login, trust };
	struct portal_backend *backend;

	if (!must_follow(login, pin))
		return choose_afresh(&choice, pin, cause);
	/* Drained or not. And better no further channel than one to another target. */
	list_for_each_entry(backend, &portal->backends, node)
		if (backend->serial == pin->backend_serial && may_serve(backend, login, trust))
			return backend;
	snprintf(cause, PORTAL_CAUSE_SIZE, "%s, which has its first channel, is down or gone",
		 pin->backend);
	return NULL;
}

/* Remember where a login went. Without memory, the next is chosen as if it were the first. */
void portal_pin(struct srp_portal *portal, const struct portal_login *login,
		const struct portal_backend *backend)
{
	struct portal_pin *pin = find_pin(portal, &login->nexus);

	if (must_follow(login, pin))
		return;
	if (!pin && portal->pin_count == PORTAL_MAX_PINS)
		pin = list_first_entry(&portal->pins, struct portal_pin, node);
	if (pin) {
		list_del(&pin->node);
	} else {
		pin = kmalloc(sizeof(*pin), GFP_KERNEL);
		if (!pin)
			return;
		portal->pin_count++;
	}
	pin->nexus = login->nexus;
	pin->backend_serial = backend->serial;
	strscpy(pin->backend, backend->item.ci_name, sizeof(pin->backend));
	strscpy(pin->group, backend->group, sizeof(pin->group));
	pin->sent_at = ktime_get_real_seconds();
	pin->expires = login->arrived + PORTAL_PIN_NS;
	list_add_tail(&pin->node, &portal->pins);
}

/* A back end takes its initiators along into its new group. */
void portal_regroup_pins(const struct portal_backend *backend)
{
	struct portal_pin *pin;

	list_for_each_entry(pin, &backend->portal->pins, node)
		if (pin->backend_serial == backend->serial)
			strscpy(pin->group, backend->group, sizeof(pin->group));
}

/* For a portal that is being freed. */
void portal_unpin_all(struct srp_portal *portal)
{
	struct portal_pin *pin, *next;

	list_for_each_entry_safe(pin, next, &portal->pins, node)
		kfree(pin);
}

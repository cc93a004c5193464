// SPDX-License-Identifier: GPL-2.0
/* Which back end gets a login. Nothing here waits or touches a device. */
#include <linux/siphash.h>

#include "portal.h"

/*
 * The time between probes of a back end that is up. It leaves a fifth of the rate limit for
 * requested probes.
 */
s64 portal_probe_interval(const struct srp_portal *portal)
{
	return max(PORTAL_UP_INTERVAL_NS, portal->backend_count * (PORTAL_PROBE_NS * 5 / 4));
}

/*
 * A result of "up" is valid until the next probe is overdue. A result of "down" is valid
 * for longer, or every login would wait for a silent back end again.
 */
struct portal_max_age portal_max_age_at(const struct srp_portal *portal, ktime_t now)
{
	u64 interval = portal_probe_interval(portal);

	return (struct portal_max_age) {
		.good_since = now - interval - interval / 4,
		.bad_since = now - interval - PORTAL_DOWN_NS,
	};
}

/* Whether the administrator lets @backend take new initiators. */
bool portal_accepts_logins(const struct portal_backend *backend)
{
	return ib_redirect_has_gid(&backend->to) && !backend->drain;
}

/* A back end that is not checked is still probed if a redirect needs its LID from the SA. */
bool portal_is_probed(const struct portal_backend *backend)
{
	return backend->check || (backend->redirect == PORTAL_REDIRECT_LID && !backend->to.lid);
}

/* Which half of a target port ID is the controller's GUID depends on the I/O class. */
static bool portal_catalog_has_target(const struct portal_catalog *catalog,
				      const struct portal_login *login)
{
	__be64 halves[2];

	memcpy(halves, login->nexus.target, sizeof(halves));
	return portal_catalog_offers(catalog, halves[1], halves[0]) ||
	       portal_catalog_offers(catalog, halves[0], halves[1]);
}

static bool portal_result_is_good(const struct portal_backend *backend,
				  const struct portal_login *login)
{
	const struct portal_probe_result *result = &backend->result;

	return result->health == PORTAL_UP &&
	       (!login || !result->catalog || portal_catalog_has_target(result->catalog, login));
}

/* Whether the result of @backend is too old for @login or, if that is NULL, for discovery. */
bool portal_needs_probe(const struct portal_backend *backend, const struct portal_login *login,
			const struct portal_max_age *max_age)
{
	if (!portal_is_probed(backend))
		return false;
	if (portal_result_is_good(backend, login))
		return backend->result.ended < max_age->good_since;
	return backend->result.began < max_age->bad_since;
}

/* Whether @backend can take @login, or might according to a new probe. */
static bool portal_may_serve(const struct portal_backend *backend, const struct portal_login *login,
			     const struct portal_max_age *max_age)
{
	return ib_redirect_has_gid(&backend->to) &&
	       (!portal_is_probed(backend) || portal_result_is_good(backend, login) ||
		portal_needs_probe(backend, login, max_age));
}

/* False if @backend has no GID, or offered only other targets when it was last up. */
static bool portal_may_have_target(const struct portal_backend *backend,
				   const struct portal_login *login)
{
	const struct portal_catalog *catalog = backend->result.catalog ?: backend->last_catalog;

	return ib_redirect_has_gid(&backend->to) &&
	       (!catalog || portal_catalog_has_target(catalog, login));
}

/* Returns an empty rule if none names this initiator. */
static const struct portal_rule *portal_find_rule(struct srp_portal *portal, const void *id,
						  size_t size)
{
	static const struct portal_rule none;
	struct portal_rule *rule;

	list_for_each_entry(rule, &portal->rules, node)
		if (rule->initiator.size == size && !memcmp(rule->initiator.bytes, id, size))
			return rule;
	return &none;
}

static struct portal_backend *portal_find_backend(struct srp_portal *portal, const char *name)
{
	struct portal_backend *backend;

	list_for_each_entry(backend, &portal->backends, node)
		if (!strcmp(backend->item.ci_name, name))
			return backend;
	return NULL;
}

static bool portal_group_exists(struct srp_portal *portal, const char *group)
{
	struct portal_backend *backend;

	list_for_each_entry(backend, &portal->backends, node)
		if (!strcmp(backend->group, group))
			return true;
	return false;
}

/*
 * Rendezvous hashing: the highest score wins, so a back end that comes or goes
 * moves only its own initiators. The key is fixed so that all portals agree.
 */
static u64 portal_hash_score(const struct portal_backend *backend, const struct portal_login *login)
{
	static const siphash_key_t key;

	return siphash_4u64(get_unaligned_be64(login->nexus.initiator),
			    get_unaligned_be64(login->nexus.initiator + sizeof(u64)),
			    be64_to_cpu(backend->to.gid.global.subnet_prefix),
			    be64_to_cpu(backend->to.gid.global.interface_id), &key);
}

/* The state of choosing a back end for one login. */
struct choice {
	struct srp_portal *portal;
	const struct portal_login *login;
	const struct portal_max_age *max_age;
	const char *group;	/* the initiator's group, or NULL until that is known */
};

static bool portal_is_eligible(const struct choice *choice, const struct portal_backend *backend)
{
	return backend && (!choice->group || !strcmp(backend->group, choice->group)) &&
	       portal_accepts_logins(backend) &&
	       portal_may_serve(backend, choice->login, choice->max_age);
}

static bool portal_is_hash_candidate(const struct choice *choice,
				     const struct portal_backend *backend)
{
	return portal_may_have_target(backend, choice->login);
}

static struct portal_backend *
portal_best_by_hash(const struct choice *choice,
		    bool (*counts)(const struct choice *choice,
				   const struct portal_backend *backend))
{
	struct portal_backend *backend, *best = NULL;
	u64 best_score = 0;

	list_for_each_entry(backend, &choice->portal->backends, node) {
		u64 points = portal_hash_score(backend, choice->login);

		if ((!best || points > best_score) && counts(choice, backend)) {
			best = backend;
			best_score = points;
		}
	}
	return best;
}

/*
 * The group of @named, which a rule or default_backend names; or NULL if all of its members
 * are known to offer only other targets. A member with no GID yet counts as offering the
 * target, so that a half-configured group does not send its initiators to another.
 */
static const char *portal_group_of(const struct choice *choice, const struct portal_backend *named)
{
	struct portal_backend *member;

	if (!named)
		return NULL;
	list_for_each_entry(member, &choice->portal->backends, node)
		if (!strcmp(member->group, named->group) &&
		    (!ib_redirect_has_gid(&member->to) ||
		     portal_may_have_target(member, choice->login) ||
		     portal_needs_probe(member, choice->login, choice->max_age)))
			return named->group;
	return NULL;
}

/*
 * The group that the hash would choose if all back ends were up and none was drained, so
 * that a failure changes no initiator's group.
 */
static const char *portal_group_by_hash(const struct choice *choice)
{
	const struct portal_backend *best = portal_best_by_hash(choice, portal_is_hash_candidate);

	return best ? best->group : NULL;
}

static struct portal_backend *portal_choose_by_rules(struct choice *choice,
						     const struct portal_pin *pin,
						     char cause[PORTAL_CAUSE_SIZE])
{
	const struct portal_login *login = choice->login;
	struct srp_portal *portal = choice->portal;
	const struct portal_rule *rules[] = {
		portal_find_rule(portal, login->nexus.initiator, sizeof(login->nexus.initiator)),
		portal_find_rule(portal, &login->port_guid, sizeof(login->port_guid)),
	};
	struct portal_backend *backend;
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(rules); i++) {
		backend = portal_find_backend(portal, rules[i]->backend);
		choice->group = choice->group ?: portal_group_of(choice, backend);
		if (portal_is_eligible(choice, backend))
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
	backend = portal_find_backend(portal, portal->default_backend);
	if (!choice->group)
		choice->group = portal_group_of(choice, backend) ?: portal_group_by_hash(choice);
	if (!portal_is_eligible(choice, backend))
		backend = portal_best_by_hash(choice, portal_is_eligible);
	if (backend)
		return backend;
	if (choice->group && !portal_group_exists(portal, choice->group))
		snprintf(cause, PORTAL_CAUSE_SIZE,
			 "no back end in group %s is left; add one, or write that name to groups/forget",
			 portal_group_name(choice->group));
	else
		snprintf(cause, PORTAL_CAUSE_SIZE,
			 "no back end in group %s is up, open to it and offers the target",
			 portal_group_name(choice->group ?: ""));
	return NULL;
}

static struct portal_pin *portal_find_pin(struct srp_portal *portal,
					  const struct portal_nexus *nexus)
{
	struct portal_pin *pin;

	list_for_each_entry_reverse(pin, &portal->pins, node)
		if (!memcmp(&pin->nexus, nexus, sizeof(*nexus)))
			return pin;
	return NULL;
}

static bool portal_must_follow_pin(const struct portal_login *login, const struct portal_pin *pin)
{
	return login->multichannel && pin && login->arrived < pin->expires;
}

/*
 * Returns the best back end that may be able to take @login; or NULL, with @cause filled
 * in. If portal_needs_probe() is true of that back end, the caller waits for the probe and
 * calls again.
 */
struct portal_backend *portal_choose(struct srp_portal *portal, const struct portal_login *login,
				     const struct portal_max_age *max_age,
				     char cause[PORTAL_CAUSE_SIZE])
{
	const struct portal_pin *pin = portal_find_pin(portal, &login->nexus);
	struct choice choice = { portal, login, max_age };
	struct portal_backend *backend;

	if (!portal_must_follow_pin(login, pin))
		return portal_choose_by_rules(&choice, pin, cause);
	/*
	 * A further channel follows the first even to a drained back end. If that one is
	 * down, refuse: the channel must not reach another target.
	 */
	list_for_each_entry(backend, &portal->backends, node)
		if (backend->serial == pin->backend_serial &&
		    portal_may_serve(backend, login, max_age))
			return backend;
	snprintf(cause, PORTAL_CAUSE_SIZE, "%s, which has its first channel, is down or gone",
		 pin->backend);
	return NULL;
}

/* Remember where @login was sent. If memory is short, the next login is routed like a first. */
void portal_pin(struct srp_portal *portal, const struct portal_login *login,
		const struct portal_backend *backend)
{
	struct portal_pin *pin = portal_find_pin(portal, &login->nexus);

	if (portal_must_follow_pin(login, pin))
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

/* The group of @backend has changed. The initiators last sent to it move along. */
void portal_regroup_pins(const struct portal_backend *backend)
{
	struct portal_pin *pin;

	list_for_each_entry(pin, &backend->portal->pins, node)
		if (pin->backend_serial == backend->serial)
			strscpy(pin->group, backend->group, sizeof(pin->group));
}

/*
 * Let the initiators of a removed @group go to other groups. The rmdir of its last back end
 * must not do that: a replacement may follow, and a reconnect in between would find other
 * disks. Returns NULL, or why nothing was forgotten.
 */
const char *portal_forget_group(struct srp_portal *portal, const char *group)
{
	const unsigned int before = portal->pin_count;
	struct portal_pin *pin, *next;

	if (portal_group_exists(portal, group))
		return "that group still has a back end";
	list_for_each_entry_safe(pin, next, &portal->pins, node) {
		if (strcmp(pin->group, group))
			continue;
		list_del(&pin->node);
		kfree(pin);
		portal->pin_count--;
	}
	return portal->pin_count == before ? "no initiator was last sent to that group" : NULL;
}

/* Free the pins of a portal that is being freed itself. */
void portal_unpin_all(struct srp_portal *portal)
{
	struct portal_pin *pin, *next;

	list_for_each_entry_safe(pin, next, &portal->pins, node)
		kfree(pin);
}

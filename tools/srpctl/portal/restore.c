// SPDX-License-Identifier: GPL-2.0
/* Taking the portals from one state to another, and back if the module refuses a step. */
#include <signal.h>

#include "output/output.h"
#include "portal/portal.h"

/* Both lists have every setting. */
struct change {
	const struct section *from, *to;
	void *in_from, *in_to;
	bool undoing;
};

static bool differs(const struct section *from, const struct section *to, size_t i)
{
	return !equal(from->settings[i].value, to->settings[i].value);
}

/*
 * No write makes a setting blank again. And rules hold nothing but their
 * settings, which two of them could not exchange one write at a time.
 */
static bool must_remake(const struct section *from, const struct section *to)
{
	for (size_t i = 0; i < to->count; i++)
		if (differs(from, to, i) && (to->kind == RULE || !*to->settings[i].value))
			return true;
	return false;
}

/* Portals that are not wanted only stop for now, as that is easy to undo. */
static bool clear_the_way(const struct change *change)
{
	for (const struct section *from = change->from; from->name; from++) {
		const struct section *to = find_section(change->in_to, from);
		bool ok = true;

		if (!section_exists(from))
			continue;
		if (to && must_remake(from, to))
			ok = delete_section(from);
		else if (from->kind == PORTAL && (!to || !setting_is_on(to, "enable")))
			ok = !setting_is_on(from, "enable") || disable_portal(from);
		else if (!to && find_portal(change->in_to, from->portal))
			ok = delete_section(from);
		if (!ok)
			return false;
	}
	return true;
}

static bool bring_in(const struct change *change, const struct section *to)
{
	const struct section *from = find_section(change->in_from, to);
	struct section fresh;

	if (!from || !section_exists(to)) {
		if (!make_section(to))
			return false;
		fresh = complete_section(&(struct section) { to->kind }, NULL);
		from = &fresh;
	}
	for (size_t i = 0; i < to->count; i++) {
		const struct setting *setting = &to->settings[i];
		int err;

		if (!differs(from, to, i) || equal(setting->name, "enable"))
			continue;
		err = try_setting(to, setting->name, setting->value);
		/* It is to listen elsewhere. */
		if (err == EBUSY && disable_portal(to))
			err = try_setting(to, setting->name, setting->value);
		if (err)
			return report_refusal(to, setting, err);
	}
	return true;
}

static bool enable(const struct change *change, const struct section *portal, bool may_wait)
{
	int err;

	if (!setting_is_on(portal, "enable") ||
	    (!*portal->origin && equal(live_value(portal, "enable"), "1")))
		return true;
	err = try_setting(portal, "enable", "1");
	if (err == ENODEV && (may_wait || change->undoing))
		err = try_setting(portal, "enable", "wait");
	if (err)
		return report_refusal(portal, find_setting(portal, "enable"), err);
	if (!equal(live_value(portal, "state"), "listening"))
		note("%s is %s", title_of(portal), live_value(portal, "state"));
	return true;
}

static bool bring_all_in(const struct change *change)
{
	const struct section *portal, *item;

	for (portal = change->to; portal->name; portal++) {
		if (portal->kind != PORTAL)
			continue;
		if (!bring_in(change, portal))
			return false;
		for (enum section_kind kind = BACKEND; kind < SECTION_KINDS; kind++)
			for (item = portal + 1; is_item(item); item++)
				if (item->kind == kind && !bring_in(change, item))
					return false;
	}
	return true;
}

static void *index_listening(const struct section *portal)
{
	void *index = NULL;

	for (; portal->name; portal++)
		if (portal->kind == PORTAL && equal(live_value(portal, "state"), "listening"))
			index_add(&index, portal->name, portal);
	return index;
}

static bool apply(const struct section *from, const struct section *to, bool undoing)
{
	const struct change change = {
		from, to, index_sections(from), index_sections(to), undoing
	};
	void *listening = index_listening(from);
	bool ok = clear_the_way(&change) && bring_all_in(&change);

	/* An HCA may be late, but a misspelt one must not stop a portal that works. */
	for (; (ok || undoing) && to->name; to++)
		if (to->kind == PORTAL)
			ok &= enable(&change, to, !index_find(listening, to->name));
	for (; ok && from->name; from++)
		if (from->kind == PORTAL && !find_section(change.in_to, from))
			ok = delete_section(from);
	return ok;
}

/* Logins wait meanwhile, so that none is routed by half of the change. */
static void pause_portals(const struct section *portal, const char *value)
{
	for (; portal->name; portal++)
		if (portal->kind == PORTAL)
			try_setting(portal, "pause", value);
}

static const struct section *completed(const struct section *sections)
{
	return plan_portals(sections, NULL, true);
}

void restore_portals(const struct section *live, const struct section *plan)
{
	sigset_t all, old;

	live = completed(live);
	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, &old);
	pause_portals(live, "1");
	if (!apply(live, plan, false)) {
		pause_portals(live, "1");
		if (apply(completed(read_portals(NULL, false)), live, true))
			note("the portals are as they were");
		else
			note("not all of the change could be undone");
	}
	pause_portals(live, "0");
	sigprocmask(SIG_SETMASK, &old, NULL);
}

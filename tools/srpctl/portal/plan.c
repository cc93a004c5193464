// SPDX-License-Identifier: GPL-2.0
/* What the portals will be after a restore, and whether that can work. Nothing here changes any. */
#include "output/output.h"
#include "portal/portal.h"

struct section *plan_portals(const struct section *file, const struct section *live, bool exact)
{
	void *in_file = index_sections(file), *in_live = index_sections(exact ? NULL : live);
	struct section *plan = NULL;
	size_t count = 0;

	for (const struct section *section = file; section->name; section++) {
		const struct section *portal, *item;

		*APPEND(plan, count) = complete_section(section, find_section(in_live, section));
		if (is_item(section + 1))
			continue;
		/* What this portal has, and the file does not name, stays. */
		portal = find_portal(in_live, section->portal);
		for (item = portal ? portal + 1 : NULL; item && is_item(item); item++)
			if (!find_section(in_file, item))
				*APPEND(plan, count) = complete_section(item, NULL);
	}
	for (; !exact && live && live->name; live++)
		if (!find_portal(in_file, live->portal))
			*APPEND(plan, count) = complete_section(live, NULL);
	APPEND(plan, count);
	return plan;
}

/* The module allows it, as the back end may be made later. So a saved file can have it too. */
static void check_reference(void *index, const struct section *section, const char *name,
			    bool must_exist)
{
	const struct setting *setting = find_setting(section, name);
	const char *message;

	if (!names_a_backend(setting->value) ||
	    find_section(index, &(struct section) { BACKEND, section->portal, setting->value }))
		return;
	message = text_of("%s%s: %s: portal %s has no backend %s", setting->origin,
			  title_of(section), name, section->portal, setting->value);
	if (must_exist)
		fail(STATUS_USAGE, "correct the name, or give --force", "%s", message);
	else
		note("%s", message);
}

/* No two sections may lay claim to one @key. */
static void claim(void **claims, const char *key, const struct section *section,
		  enum status status, const char *what)
{
	const struct section *other = key ? index_add(claims, key, section) : NULL;

	if (other)
		fail(status, NULL, "%s%s and %s %s",
		     *section->origin ? section->origin : other->origin, title_of(other),
		     title_of(section), what);
}

static void check_address(void **claims, const struct section *portal, bool whole)
{
	static const char *const needed[] = { "device", "service_id" };

	if (!setting_is_on(portal, "enable"))
		return;
	for (size_t i = 0; i < ARRAY_SIZE(needed); i++) {
		const char *message = text_of("%s%s cannot be enabled: %s is not set",
					      portal->origin, title_of(portal), needed[i]);

		if (*setting_value(portal, needed[i]))
			continue;
		if (whole)
			fail(STATUS_USAGE, NULL, "%s", message);
		else
			note("%s", message);
		return;
	}
	claim(claims, service_key(portal), portal, STATUS_IN_USE,
	      "have the same service ID on one device");
	if (setting_is_on(portal, "discovery"))
		claim(claims, port_key(portal), portal, STATUS_IN_USE,
		      "both answer discovery on one port");
}

static void check_items(void *index, const struct section *portal, bool must_exist)
{
	size_t counts[SECTION_KINDS] = {};
	void *initiators = NULL;

	for (const struct section *item = portal + 1; is_item(item); item++) {
		if (++counts[item->kind] > section_limits[item->kind])
			die(STATUS_USAGE, NULL, "%s%s would have more than %zu %ss", portal->origin,
			    title_of(portal), section_limits[item->kind],
			    section_words[item->kind]);
		if (item->kind != RULE)
			continue;
		check_reference(index, item, "backend", must_exist);
		claim(&initiators, initiator_key(item), item, STATUS_USAGE,
		      "name the same initiator");
	}
}

void check_plan(const struct section *plan, bool whole, bool must_exist)
{
	void *index = index_sections(plan), *addresses = NULL;

	for (; plan->name; plan++) {
		if (plan->kind != PORTAL)
			continue;
		check_address(&addresses, plan, whole);
		check_reference(index, plan, "default_backend", must_exist);
		check_items(index, plan, must_exist);
	}
}

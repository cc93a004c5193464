// SPDX-License-Identifier: GPL-2.0
/* What the portals will be after a restore, and whether that can work. Nothing here changes any. */
#include "base/ini.h"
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

/* The module allows these mistakes, so a saved file can have them, and must still be read. */
static void report_mistake(const char *message, bool strict)
{
	if (strict)
		fail(STATUS_USAGE, "correct the name, or give --force", "%s", message);
	else
		note("%s", message);
}

/* Only names can be spelt in these ways. The module's parsers refuse them in other values. */
static const char *spelling_mistake(const char *setting, const char *value)
{
	/* U+2018 to U+201F, in UTF-8 */
	if (!strncmp(value, "\xe2\x80", 2) && (value[2] & 0xf8) == 0x98)
		return "curly quotes are part of the name";
	if (*value && strchr(",;", value[strlen(value) - 1]))
		return "the punctuation at its end is part of the name";
	if (equal(setting, "device") && strchr(value, ':'))
		return "the port's number belongs in the setting port";
	return NULL;
}

static void check_spelling(const struct section *section, bool strict)
{
	if (*section->origin && strchr(QUOTES, *section->name))
		report_mistake(text_of("%s%s: the quotes are part of the name", section->origin,
				       title_of(section)), strict);
	for (size_t i = 0; i < section->count; i++) {
		const struct setting *setting = &section->settings[i];
		const char *mistake = spelling_mistake(setting->name, setting->value);

		if (mistake && *setting->origin)
			report_mistake(text_of("%s%s: %s = %s: %s", setting->origin,
					       title_of(section), setting->name, setting->value,
					       mistake), strict);
	}
}

static void check_reference(void *index, const struct section *section, const char *name,
			    bool strict)
{
	const struct setting *setting = find_setting(section, name);

	if (!names_a_backend(setting->value) ||
	    find_section(index, &(struct section) { BACKEND, section->portal, setting->value }))
		return;
	report_mistake(text_of("%s%s: %s: portal %s has no backend %s", setting->origin,
			       title_of(section), name, section->portal, setting->value), strict);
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

static void check_items(void *index, const struct section *portal, bool strict)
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
		check_reference(index, item, "backend", strict);
		claim(&initiators, initiator_key(item), item, STATUS_USAGE,
		      "name the same initiator");
	}
}

void check_plan(const struct section *plan, bool whole, bool strict)
{
	void *index = index_sections(plan), *addresses = NULL;

	for (; plan->name; plan++) {
		check_spelling(plan, strict);
		if (plan->kind != PORTAL)
			continue;
		check_address(&addresses, plan, whole);
		check_reference(index, plan, "default_backend", strict);
		check_items(index, plan, strict);
	}
}

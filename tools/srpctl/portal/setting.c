// SPDX-License-Identifier: GPL-2.0
/* The settings that a saved file can hold. The module's own parsers judge their values. */
#include "base/kernel.h"
#include "output/output.h"
#include "portal/portal.h"

#include <srp_portal/parse.c>

#define CHECK_AS(name, type)				\
static const char *check_##name(const char *text)	\
{							\
	type value;					\
							\
	return portal_parse_##name(text, &value);	\
}

CHECK_AS(bool, bool)
CHECK_AS(port, u32)
CHECK_AS(qpn, u32)
CHECK_AS(sl, u8)
CHECK_AS(redirect, enum portal_redirect)
CHECK_AS(service_id, u64)
CHECK_AS(pkey, u16)
CHECK_AS(lid, u16)
CHECK_AS(gid, union ib_gid)
CHECK_AS(initiator, struct portal_initiator)

static const char *check_device(const char *text)
{
	char name[PORTAL_NAME_SIZE];

	return portal_parse_name(text, name);
}

static const char *check_group(const char *text)
{
	char group[PORTAL_NAME_SIZE];

	return portal_parse_group(text, group);
}

static const char *check_backend(const char *text)
{
	return portal_means_auto(text) ? NULL : check_device(text);
}

static const char *check_enable(const char *text)
{
	bool on, wait;

	return portal_parse_enable(text, &on, &wait);
}

static const struct known_setting {
	enum section_kind kind;
	const char *name;
	const char *initial;	/* NULL if it is not restored */
	const char *(*check)(const char *text);
} known_settings[] = {
	{ PORTAL, "device", "", check_device },
	{ PORTAL, "port", "1", check_port },
	{ PORTAL, "service_id", "", check_service_id },
	{ PORTAL, "discovery", "1", check_bool },
	{ PORTAL, "default_backend", "auto", check_backend },
	{ PORTAL, "enable", "0", check_enable },
	/* An older srpctl saves every file that it can write. */
	{ PORTAL, "pause", NULL, check_bool },
	{ BACKEND, "group", "none", check_group },
	{ BACKEND, "redirect", "path", check_redirect },
	{ BACKEND, "pkey", "auto", check_pkey },
	{ BACKEND, "lid", "auto", check_lid },
	{ BACKEND, "qpn", "1", check_qpn },
	{ BACKEND, "sl", "0", check_sl },
	{ BACKEND, "drain", "0", check_bool },
	{ BACKEND, "check", "1", check_bool },
	{ BACKEND, "gid", "", check_gid },
	{ RULE, "backend", "auto", check_backend },
	{ RULE, "strict", "0", check_bool },
	{ RULE, "initiator", "", check_initiator },
	{}
};

const size_t section_limits[SECTION_KINDS] = {
	[BACKEND] = PORTAL_MAX_BACKENDS,
	[RULE] = PORTAL_MAX_RULES,
};

void check_item_name(const struct section *section)
{
	const char *why = section->kind == PORTAL ? NULL : check_device(section->name);

	if (strlen(section->name) > NAME_MAX)
		why = why ?: "a name has at most 255 bytes";
	if (why)
		die(STATUS_USAGE, NULL, "%s'%.80s' cannot be a name: %s", section->origin,
		    section->name, why);
}

const char *list_known_settings(enum section_kind kind)
{
	const char *list = "one of";

	for (const struct known_setting *known = known_settings; known->name; known++)
		if (known->kind == kind && known->initial)
			list = text_of("%s %s", list, known->name);
	return list;
}

void check_setting(const struct section *section, const struct setting *setting)
{
	const struct known_setting *known = known_settings;
	const char *line = text_of("%s\n", setting->value), *why;
	char text[PORTAL_MAX_TEXT + 1];

	while (known->name && (known->kind != section->kind || !equal(known->name, setting->name)))
		known++;
	if (!known->name)
		die(STATUS_USAGE, list_known_settings(section->kind),
		    "%s%s has no setting %.80s", setting->origin, title_of(section), setting->name);
	why = portal_trim(text, line, strlen(line));
	if (!why && *text)
		why = known->check(text);
	if (why)
		die(STATUS_USAGE, NULL, "%s%s: %s: cannot take '%.80s': %s", setting->origin,
		    title_of(section), setting->name, setting->value, why);
}

/* With its value as the module would take it, or blank. */
static struct setting given_in(const struct section *section, const char *name)
{
	const struct setting *setting = section ? find_setting(section, name) : NULL;
	char text[PORTAL_MAX_TEXT + 1];

	if (!setting || portal_trim(text, setting->value, strlen(setting->value)))
		return (struct setting) { name, "", "" };
	return (struct setting) { name, text_of("%s", text), setting->origin };
}

struct section complete_section(const struct section *section, const struct section *base)
{
	struct section whole = { section->kind, section->portal, section->name, section->origin };

	for (const struct known_setting *known = known_settings; known->name; known++) {
		struct setting setting;

		if (known->kind != section->kind || !known->initial)
			continue;
		setting = given_in(section, known->name);
		if (!*setting.value)
			setting = given_in(base, known->name);
		if (!*setting.value)
			setting.value = known->initial;
		*APPEND(whole.settings, whole.count) = setting;
	}
	return whole;
}

bool setting_is_on(const struct section *section, const char *name)
{
	bool on, wait;

	return !portal_parse_enable(setting_value(section, name), &on, &wait) && on;
}

bool names_a_backend(const char *value)
{
	return *value && !portal_means_auto(value);
}

const char *initiator_key(const struct section *rule)
{
	struct portal_initiator initiator;

	if (portal_parse_initiator(setting_value(rule, "initiator"), &initiator))
		return NULL;
	return text_of("%u %llx %llx", initiator.size, get_unaligned_be64(initiator.bytes),
		       get_unaligned_be64(initiator.bytes + 8));
}

const char *service_key(const struct section *portal)
{
	u64 id = 0;

	portal_parse_service_id(setting_value(portal, "service_id"), &id);
	return text_of("%s service %llx", setting_value(portal, "device"), id);
}

const char *port_key(const struct section *portal)
{
	u32 port = 0;

	portal_parse_port(setting_value(portal, "port"), &port);
	return text_of("%s port %u", setting_value(portal, "device"), port);
}

// SPDX-License-Identifier: GPL-2.0
/* Reading and changing the tree of ib_srp_portal. Its attributes are found, not known. */
#include <sys/stat.h>

#include "output/output.h"
#include "portal/portal.h"

static const char *const groups[SECTION_KINDS] = { [BACKEND] = "backends", [RULE] = "rules" };

bool portals_are_loaded(void)
{
	return exists(PORTAL_ROOT);
}

static void need_module(void)
{
	if (portals_are_loaded())
		return;
	if (exists("/sys/module/ib_srp_portal"))
		die(STATUS_FAILED, "mount -t configfs none /sys/kernel/config",
		    "configfs is not mounted");
	die(STATUS_FAILED, "modprobe ib_srp_portal", "ib_srp_portal is not loaded");
}

static const char *dir_of(const struct section *section)
{
	if (section->kind == PORTAL)
		return text_of(PORTAL_ROOT "/%s", section->name);
	return text_of(PORTAL_ROOT "/%s/%s/%s", section->portal, groups[section->kind],
		       section->name);
}

bool section_exists(const struct section *section)
{
	return exists(dir_of(section));
}

const char *live_value(const struct section *section, const char *name)
{
	return attribute(dir_of(section), name);
}

void need_section(const struct section *section)
{
	need_module();
	if (!exists(text_of(PORTAL_ROOT "/%s", section->portal)))
		die(STATUS_NOT_FOUND, "srpctl portal list", "there is no portal %s",
		    section->portal);
	if (!exists(dir_of(section)))
		die(STATUS_NOT_FOUND, "srpctl portal list", "there is no %s", title_of(section));
}

/* Names may start with a dot. */
static char **entries(const char *dir)
{
	char **found = NULL;
	size_t count = 0;

	for (int hidden = 0; hidden < 2; hidden++)
		for (char **path = find_paths(dir, hidden ? ".*" : "*"); *path; path++)
			if (!equal(last_part(*path), ".") && !equal(last_part(*path), ".."))
				*APPEND(found, count) = *path;
	APPEND(found, count);
	return found;
}

static char **items_of(const char *portal_dir, enum section_kind kind)
{
	return entries(text_of("%s/%s", portal_dir, groups[kind]));
}

static struct section read_section(enum section_kind kind, const char *portal, const char *dir,
				   bool with_status)
{
	struct section section = { kind, portal, last_part(dir), "" };
	struct stat file;

	for (char **path = find_paths(dir, "*"); *path; path++) {
		struct setting setting = { .name = last_part(*path), .origin = "" };

		/* One lasts only for a change, and the other is a list. */
		if (equal(setting.name, "pause") || equal(setting.name, "initiators"))
			continue;
		if (!stat(*path, &file) &&
		    (!S_ISREG(file.st_mode) || !(file.st_mode & (with_status ? 0400 : 0200))))
			continue;
		setting.value = read_attribute(dir, setting.name);
		if (!setting.value)
			die(STATUS_FAILED, NULL, "cannot read %s: %s", *path, strerror(errno));
		*APPEND(section.settings, section.count) = setting;
	}
	return section;
}

struct section *read_portals(const char *portal, bool with_status)
{
	struct section *sections = NULL;
	size_t count = 0;

	need_module();
	for (char **dir = entries(PORTAL_ROOT); *dir; dir++) {
		const char *name = last_part(*dir);

		if (portal && !equal(name, portal))
			continue;
		*APPEND(sections, count) =
			read_section(PORTAL, name, *dir, with_status);
		for (enum section_kind kind = BACKEND; kind < SECTION_KINDS; kind++)
			for (char **item = items_of(*dir, kind); *item; item++)
				*APPEND(sections, count) =
					read_section(kind, name, *item, with_status);
	}
	APPEND(sections, count);
	return sections;
}

struct sent_initiator *read_initiators(const char *portal)
{
	FILE *file = fopen(text_of(PORTAL_ROOT "/%s/initiators", portal), "re");
	struct sent_initiator *list = NULL;
	char *fields[5];
	size_t count = 0;

	while (file && fscanf(file, "%ms %ms %ms %ms %ms", &fields[0], &fields[1], &fields[2],
			      &fields[3], &fields[4]) == ARRAY_SIZE(fields))
		*APPEND(list, count) = (struct sent_initiator) {
			fields[0], fields[1], fields[2], fields[3], fields[4]
		};
	if (file)
		fclose(file);
	APPEND(list, count);
	return list;
}

/* configfs returns only an errno. If the module got to see the request, it has said more. */
static const char *reason(const struct section *section, int err)
{
	const char *dir = text_of(PORTAL_ROOT "/%s", section->portal);
	const char *said = strstr(attribute(dir, "last_error"), ": cannot ");

	if (!said || err == EACCES || err == EPERM || err == EROFS || err == ENOENT ||
	    err == ENAMETOOLONG)
		return strerror(err);
	return said + 2;
}

static enum status status_of(int err)
{
	if (err == EBUSY || err == EADDRINUSE)
		return STATUS_IN_USE;
	if (err == ENODEV)
		return STATUS_NOT_FOUND;
	return err == EINVAL ? STATUS_USAGE : STATUS_FAILED;
}

bool make_section(const struct section *section)
{
	int err = mkdir(dir_of(section), 0755) ? errno : 0;

	if (!err || err == EEXIST)
		return true;
	fail(status_of(err), advice_for_errno(err), "%s%s: %s", section->origin, title_of(section),
	     reason(section, err));
	return false;
}

int try_setting(const struct section *section, const char *name, const char *value)
{
	return write_attribute(dir_of(section), name, value);
}

bool report_refusal(const struct section *section, const struct setting *setting, int err)
{
	fail(status_of(err), advice_for_errno(err), "%s%s: %s: %s", setting->origin,
	     title_of(section), setting->name, reason(section, err));
	return false;
}

static const char *list_settings(const struct section *section)
{
	struct section present = read_section(section->kind, "", dir_of(section), false);
	const char *list = "one of";

	for (size_t i = 0; i < present.count; i++)
		list = text_of("%s %s", list, present.settings[i].name);
	return list;
}

static bool write_setting(const struct section *section, const struct setting *setting)
{
	const char *dir = dir_of(section);
	struct stat file;
	int err;

	if (stat(text_of("%s/%s", dir, setting->name), &file) || !S_ISREG(file.st_mode) ||
	    !(file.st_mode & 0200)) {
		fail(STATUS_USAGE, list_settings(section), "%s%s has no setting %s",
		     setting->origin, title_of(section), setting->name);
		return false;
	}
	err = try_setting(section, setting->name, setting->value);
	return !err || report_refusal(section, setting, err);
}

bool disable_portal(const struct section *portal)
{
	return write_setting(portal, &(struct setting) { "enable", "0", "" });
}

/* A portal is disabled before its other settings are written, and enabled after them. */
static bool write_settings(const struct section *section)
{
	const struct setting *enable = NULL;
	bool ok = true;

	for (size_t i = 0; i < section->count; i++)
		if (equal(section->settings[i].name, "enable"))
			enable = &section->settings[i];
	if (enable && equal(enable->value, "0"))
		ok = write_setting(section, enable);
	for (size_t i = 0; i < section->count; i++)
		if (&section->settings[i] != enable)
			ok &= write_setting(section, &section->settings[i]);
	return ok && (!enable || write_setting(section, enable));
}

/* If a setting is refused, what was made for it is taken away again. */
void change_section(const struct section *section)
{
	bool is_new = !exists(dir_of(section));

	need_module();
	if (make_section(section) && !write_settings(section) && is_new)
		rmdir(dir_of(section));
}

static bool remove_dir(const char *dir)
{
	if (!rmdir(dir))
		return true;
	fail(STATUS_FAILED, advice_for_errno(errno), "cannot remove %s: %s", dir, strerror(errno));
	return false;
}

bool delete_section(const struct section *section)
{
	const char *dir = dir_of(section);

	if (section->kind == PORTAL) {
		/* Otherwise it would answer logins with half of its rules. */
		write_attribute(dir, "enable", "0");
		for (enum section_kind kind = RULE; kind > PORTAL; kind--)
			for (char **item = items_of(dir, kind); *item; item++)
				if (!remove_dir(*item))
					return false;
	}
	return remove_dir(dir);
}

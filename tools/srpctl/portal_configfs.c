// SPDX-License-Identifier: GPL-2.0
/* Reading and changing the tree of ib_srp_portal. Its attributes are found, not known. */
#include <fcntl.h>
#include <sys/stat.h>

#include "output.h"
#include "portal.h"

#define ROOT		"/sys/kernel/config/srp_portal"
#define LOG_PREFIX	";ib_srp_portal: "

static const char *const groups[SECTION_KINDS] = { [BACKEND] = "backends", [RULE] = "rules" };

static void need_module(void)
{
	if (exists(ROOT))
		return;
	if (exists("/sys/module/ib_srp_portal"))
		die(STATUS_FAILED, "mount -t configfs none /sys/kernel/config",
		    "configfs is not mounted");
	die(STATUS_FAILED, "modprobe ib_srp_portal", "ib_srp_portal is not loaded");
}

static const char *dir_of(const struct section *section)
{
	if (section->kind == PORTAL)
		return text_of(ROOT "/%s", section->name);
	return text_of(ROOT "/%s/%s/%s", section->portal, groups[section->kind], section->name);
}

static const char *title_of(const struct section *section)
{
	return text_of("%s %s", section_words[section->kind], section->name);
}

void need_section(const struct section *section)
{
	need_module();
	if (!exists(text_of(ROOT "/%s", section->portal)))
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
	for (char **dir = entries(ROOT); *dir; dir++) {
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

/* The kernel's log from now on, or -1. */
static int watch_log(void)
{
	static int log = -1;

	if (log < 0)
		log = open("/dev/kmsg", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	lseek(log, 0, SEEK_END);
	return log;
}

/* configfs returns only an errno. The module puts its reason in the log. */
static const char *reason(int log, int err)
{
	const char *found = strerror(err);
	char record[8192], *text;
	ssize_t len;

	while ((len = read(log, record, sizeof(record) - 1)) > 0) {
		record[len] = '\0';
		text = strstr(record, LOG_PREFIX);
		if (text && strstr(text, ": cannot ")) {
			text = strstr(text, ": cannot ") + 2;
			found = text_of("%.*s", (int)strcspn(text, "\n"), text);
		}
	}
	return found;
}

static enum status status_of(int err)
{
	if (err == EBUSY || err == EADDRINUSE)
		return STATUS_IN_USE;
	if (err == ENODEV)
		return STATUS_NOT_FOUND;
	return err == EINVAL ? STATUS_USAGE : STATUS_FAILED;
}

static bool make_dir(const struct section *section)
{
	int log = watch_log();
	int err = mkdir(dir_of(section), 0755) ? errno : 0;

	if (!err || err == EEXIST)
		return true;
	fail(status_of(err), advice_for_errno(err), "%s%s: %s", section->origin, title_of(section),
	     reason(log, err));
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
	int err, log = watch_log();
	struct stat file;

	if (stat(text_of("%s/%s", dir, setting->name), &file) || !S_ISREG(file.st_mode) ||
	    !(file.st_mode & 0200)) {
		fail(STATUS_USAGE, list_settings(section), "%s%s has no setting %s",
		     setting->origin, title_of(section), setting->name);
		return false;
	}
	err = write_attribute(dir, setting->name, setting->value);
	if (err)
		fail(status_of(err), advice_for_errno(err), "%s%s: %s: %s", setting->origin,
		     title_of(section), setting->name, reason(log, err));
	return !err;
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
	if (make_dir(section) && !write_settings(section) && is_new)
		rmdir(dir_of(section));
}

/* A portal with a fault in it is not enabled, as it could send logins to the wrong place. */
static void restore_portal(const struct section *portal)
{
	const struct section *item;
	bool ok = true;

	if (!make_dir(portal))
		return;
	for (enum section_kind kind = BACKEND; kind < SECTION_KINDS; kind++)
		for (item = portal + 1; item->name && item->kind != PORTAL; item++)
			if (item->kind == kind)
				ok &= make_dir(item) && write_settings(item);
	if (ok)
		write_settings(portal);
	else
		note("the settings of portal %s itself were not written", portal->name);
}

void restore_portals(const struct section *sections)
{
	need_module();
	for (; sections->name; sections++)
		if (sections->kind == PORTAL)
			restore_portal(sections);
}

static void remove_dir(const char *dir)
{
	if (rmdir(dir))
		die(STATUS_FAILED, advice_for_errno(errno), "cannot remove %s: %s", dir,
		    strerror(errno));
}

void remove_section(const struct section *section)
{
	const char *dir = dir_of(section);

	need_section(section);
	if (section->kind == PORTAL) {
		/* Otherwise it would answer logins with half of its rules. */
		write_attribute(dir, "enable", "0");
		for (enum section_kind kind = RULE; kind > PORTAL; kind--)
			for (char **item = items_of(dir, kind); *item; item++)
				remove_dir(*item);
	}
	remove_dir(dir);
}

// SPDX-License-Identifier: GPL-2.0
/*
 * The directory srp_portal/NAME/groups. Its file is an action, and so is kept out of the
 * portal's own directory, where srpctl saves each writable file as a setting.
 */
#include "configfs.h"

static struct srp_portal *portal_groups_owner(struct config_item *item)
{
	return container_of(to_config_group(item), struct srp_portal, groups_group);
}

static ssize_t portal_groups_forget_show(struct config_item *item, char *page)
{
	return sysfs_emit(page, "\n");
}

static const char *portal_groups_forget_set(struct config_item *item, const char *text)
{
	struct srp_portal *portal = portal_groups_owner(item);
	char group[PORTAL_NAME_SIZE];

	guard(mutex)(&portal->lock);
	return portal_parse_group(text, group) ?: portal_forget_group(portal, group);
}

PORTAL_ATTR(portal_groups_, forget);

static struct configfs_attribute *groups_attrs[] = {
	&portal_groups_attr_forget,
	NULL,
};

const struct config_item_type portal_groups_type = {
	.ct_owner = THIS_MODULE,
	.ct_attrs = groups_attrs,
};

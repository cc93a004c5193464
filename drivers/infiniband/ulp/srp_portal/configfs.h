/* SPDX-License-Identifier: GPL-2.0 */
/* What the configfs directories of a portal share. */
#ifndef PORTAL_CONFIGFS_H
#define PORTAL_CONFIGFS_H

#include "portal.h"

/*
 * A setter takes trimmed text, never empty. It returns NULL; or why it refuses the text,
 * and then it has changed nothing.
 */
typedef const char *(*portal_setter)(struct config_item *item, const char *text);

ssize_t portal_store(struct srp_portal *portal, struct config_item *item, const char *attribute,
		     portal_setter set, const char *page, size_t size);
void portal_settings_changed(struct srp_portal *portal);
int portal_check_new_item(struct srp_portal *portal, const char *name, unsigned int count,
			  unsigned int limit);
const char *portal_set_backend_name(struct srp_portal *portal, const char *text,
				    char name[PORTAL_NAME_SIZE]);

/* An attribute made of PREFIX_NAME_show() and PREFIX_NAME_set(). PREFIX_owner() is its portal. */
#define PORTAL_ATTR(prefix, name)							\
static ssize_t prefix##name##_store(struct config_item *item, const char *page, size_t size) \
{											\
	return portal_store(prefix##owner(item), item, #name, prefix##name##_set, page, size); \
}											\
CONFIGFS_ATTR(prefix, name)

extern const struct config_item_type portal_root_type;
extern const struct config_item_type portal_backends_type;
extern const struct config_item_type portal_rules_type;
extern const struct config_item_type portal_groups_type;

#endif

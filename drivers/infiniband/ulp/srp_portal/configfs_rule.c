// SPDX-License-Identifier: GPL-2.0
/* The directory srp_portal/NAME/rules. */
#include "configfs.h"

static struct portal_rule *to_rule(struct config_item *item)
{
	return container_of(item, struct portal_rule, item);
}

static struct srp_portal *portal_rule_owner(struct config_item *item)
{
	return to_rule(item)->portal;
}

static ssize_t portal_rule_initiator_show(struct config_item *item, char *page)
{
	struct portal_rule *rule = to_rule(item);

	guard(mutex)(&rule->portal->lock);
	if (!rule->initiator.size)
		return sysfs_emit(page, "\n");
	return sysfs_emit(page, "0x%*phN\n", rule->initiator.size, rule->initiator.bytes);
}

static const char *portal_rule_initiator_set(struct config_item *item, const char *text)
{
	struct portal_rule *rule = to_rule(item), *other;
	struct portal_initiator initiator;
	const char *why;

	guard(mutex)(&rule->portal->lock);
	why = portal_parse_initiator(text, &initiator);
	if (why)
		return why;
	/*
	 * An initiator has one rule at most, so the order in which rules were made cannot
	 * matter.
	 */
	list_for_each_entry(other, &rule->portal->rules, node)
		if (other != rule && !memcmp(&other->initiator, &initiator, sizeof(initiator)))
			return "another rule names this initiator";
	rule->initiator = initiator;
	return NULL;
}

static ssize_t portal_rule_backend_show(struct config_item *item, char *page)
{
	const char *name = to_rule(item)->backend;

	guard(mutex)(&to_rule(item)->portal->lock);
	return sysfs_emit(page, "%s\n", *name ? name : "auto");
}

static const char *portal_rule_backend_set(struct config_item *item, const char *text)
{
	struct portal_rule *rule = to_rule(item);

	guard(mutex)(&rule->portal->lock);
	return portal_set_backend_name(rule->portal, text, rule->backend);
}

static ssize_t portal_rule_strict_show(struct config_item *item, char *page)
{
	guard(mutex)(&portal_rule_owner(item)->lock);
	return sysfs_emit(page, "%d\n", to_rule(item)->strict);
}

static const char *portal_rule_strict_set(struct config_item *item, const char *text)
{
	guard(mutex)(&portal_rule_owner(item)->lock);
	return portal_parse_bool(text, &to_rule(item)->strict);
}

PORTAL_ATTR(portal_rule_, initiator);
PORTAL_ATTR(portal_rule_, backend);
PORTAL_ATTR(portal_rule_, strict);

static struct configfs_attribute *rule_attrs[] = {
	&portal_rule_attr_initiator,
	&portal_rule_attr_backend,
	&portal_rule_attr_strict,
	NULL,
};

static void portal_rule_release(struct config_item *item)
{
	kfree(to_rule(item));
}

static struct configfs_item_operations rule_ops = {
	.release = portal_rule_release,
};

static const struct config_item_type rule_type = {
	.ct_owner = THIS_MODULE,
	.ct_item_ops = &rule_ops,
	.ct_attrs = rule_attrs,
};

static struct config_item *portal_rule_make(struct config_group *group, const char *name)
{
	struct srp_portal *portal = container_of(group, struct srp_portal, rules_group);
	struct portal_rule *rule;
	int err;

	guard(mutex)(&portal->lock);
	err = portal_check_new_item(portal, name, portal->rule_count, PORTAL_MAX_RULES);
	if (err)
		return ERR_PTR(err);
	rule = kzalloc(sizeof(*rule), GFP_KERNEL);
	if (!rule)
		return ERR_PTR(-ENOMEM);
	config_item_init_type_name(&rule->item, name, &rule_type);
	rule->portal = portal;
	list_add_tail(&rule->node, &portal->rules);
	portal->rule_count++;
	return &rule->item;
}

static void portal_rule_drop(struct config_group *group, struct config_item *item)
{
	struct portal_rule *rule = to_rule(item);

	scoped_guard(mutex, &rule->portal->lock) {
		list_del(&rule->node);
		rule->portal->rule_count--;
		portal_settings_changed(rule->portal);
	}
	config_item_put(item);
}

static struct configfs_group_operations rules_ops = {
	.make_item = portal_rule_make,
	.drop_item = portal_rule_drop,
};

const struct config_item_type portal_rules_type = {
	.ct_owner = THIS_MODULE,
	.ct_group_ops = &rules_ops,
};

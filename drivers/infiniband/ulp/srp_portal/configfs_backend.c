// SPDX-License-Identifier: GPL-2.0
/* The directory srp_portal/NAME/backends. */
#include <linux/capability.h>

#include "configfs.h"

static struct portal_backend *to_backend(struct config_item *item)
{
	return container_of(item, struct portal_backend, item);
}

static struct srp_portal *portal_backend_owner(struct config_item *item)
{
	return to_backend(item)->portal;
}

static struct mutex *portal_backend_lock(struct config_item *item)
{
	return &portal_backend_owner(item)->lock;
}

#define BACKEND_SHOW(name, format, value)					\
static ssize_t portal_backend_##name##_show(struct config_item *item, char *page)	\
{										\
	guard(mutex)(portal_backend_lock(item));						\
	return sysfs_emit(page, format "\n", value);				\
}

BACKEND_SHOW(qpn, "%u", to_backend(item)->to.qpn)
BACKEND_SHOW(sl, "%u", to_backend(item)->to.sl)
BACKEND_SHOW(group, "%s", portal_group_name(to_backend(item)->group))
BACKEND_SHOW(drain, "%d", to_backend(item)->drain)
BACKEND_SHOW(check, "%d", to_backend(item)->check)
BACKEND_SHOW(redirected, "%llu", to_backend(item)->redirected)
BACKEND_SHOW(failed_probes, "%llu", to_backend(item)->failed_probes)

/*
 * After a write to a setting that probes depend on: discard the probe result, unless the
 * parser refused the value. Returns @why, the answer of that parser.
 */
static const char *portal_probe_setting_done(struct config_item *item, const char *why)
{
	if (!why)
		portal_discard_result(to_backend(item));
	return why;
}

static ssize_t portal_backend_gid_show(struct config_item *item, char *page)
{
	const struct ib_redirect *to = &to_backend(item)->to;

	guard(mutex)(portal_backend_lock(item));
	if (!ib_redirect_has_gid(to))
		return sysfs_emit(page, "\n");
	return sysfs_emit(page, "%pI6\n", &to->gid);
}

static const char *portal_backend_gid_set(struct config_item *item, const char *text)
{
	struct portal_backend *backend = to_backend(item);
	union ib_gid old;
	const char *why;

	guard(mutex)(portal_backend_lock(item));
	old = backend->to.gid;
	why = portal_parse_gid(text, &backend->to.gid);
	/*
	 * A new GID is another machine. The new serial detaches the old machine's pins, so
	 * that its initiators do not follow this back end into another group.
	 */
	if (memcmp(&old, &backend->to.gid, sizeof(old)))
		backend->serial = ++backend->portal->last_serial;
	return portal_probe_setting_done(item, why);
}

static ssize_t portal_backend_redirect_show(struct config_item *item, char *page)
{
	guard(mutex)(portal_backend_lock(item));
	return sysfs_emit(page, "%s\n", portal_redirect_name(to_backend(item)->redirect));
}

static const char *portal_backend_redirect_set(struct config_item *item, const char *text)
{
	guard(mutex)(portal_backend_lock(item));
	return portal_probe_setting_done(item,
					 portal_parse_redirect(text, &to_backend(item)->redirect));
}

static ssize_t portal_backend_pkey_show(struct config_item *item, char *page)
{
	const struct ib_redirect *to = &to_backend(item)->to;

	guard(mutex)(portal_backend_lock(item));
	return to->pkey ? sysfs_emit(page, "0x%04x\n", to->pkey) : sysfs_emit(page, "auto\n");
}

static const char *portal_backend_pkey_set(struct config_item *item, const char *text)
{
	guard(mutex)(portal_backend_lock(item));
	return portal_parse_pkey(text, &to_backend(item)->to.pkey);
}

static ssize_t portal_backend_lid_show(struct config_item *item, char *page)
{
	const struct ib_redirect *to = &to_backend(item)->to;

	guard(mutex)(portal_backend_lock(item));
	return to->lid ? sysfs_emit(page, "%u\n", to->lid) : sysfs_emit(page, "auto\n");
}

static const char *portal_backend_lid_set(struct config_item *item, const char *text)
{
	guard(mutex)(portal_backend_lock(item));
	return portal_probe_setting_done(item, portal_parse_lid(text, &to_backend(item)->to.lid));
}

static const char *portal_backend_qpn_set(struct config_item *item, const char *text)
{
	guard(mutex)(portal_backend_lock(item));
	return portal_parse_qpn(text, &to_backend(item)->to.qpn);
}

static const char *portal_backend_sl_set(struct config_item *item, const char *text)
{
	guard(mutex)(portal_backend_lock(item));
	return portal_parse_sl(text, &to_backend(item)->to.sl);
}

static const char *portal_backend_group_set(struct config_item *item, const char *text)
{
	const char *why;

	guard(mutex)(portal_backend_lock(item));
	why = portal_parse_group(text, to_backend(item)->group);
	if (!why)
		portal_regroup_pins(to_backend(item));
	return why;
}

static const char *portal_backend_drain_set(struct config_item *item, const char *text)
{
	guard(mutex)(portal_backend_lock(item));
	return portal_parse_bool(text, &to_backend(item)->drain);
}

static const char *portal_backend_check_set(struct config_item *item, const char *text)
{
	guard(mutex)(portal_backend_lock(item));
	return portal_probe_setting_done(item, portal_parse_bool(text, &to_backend(item)->check));
}

static ssize_t portal_backend_state_show(struct config_item *item, char *page)
{
	bool may_probe = ns_capable_noaudit(&init_user_ns, CAP_SYS_ADMIN);
	const char *state;

	guard(mutex)(portal_backend_lock(item));
	state = portal_backend_state(to_backend(item), may_probe);
	return IS_ERR(state) ? PTR_ERR(state) : sysfs_emit(page, "%s\n", state);
}

PORTAL_ATTR(portal_backend_, gid);
PORTAL_ATTR(portal_backend_, redirect);
PORTAL_ATTR(portal_backend_, pkey);
PORTAL_ATTR(portal_backend_, lid);
PORTAL_ATTR(portal_backend_, qpn);
PORTAL_ATTR(portal_backend_, sl);
PORTAL_ATTR(portal_backend_, group);
PORTAL_ATTR(portal_backend_, drain);
PORTAL_ATTR(portal_backend_, check);
CONFIGFS_ATTR_RO(portal_backend_, state);
CONFIGFS_ATTR_RO(portal_backend_, redirected);
CONFIGFS_ATTR_RO(portal_backend_, failed_probes);

static struct configfs_attribute *backend_attrs[] = {
	&portal_backend_attr_gid,
	&portal_backend_attr_redirect,
	&portal_backend_attr_pkey,
	&portal_backend_attr_lid,
	&portal_backend_attr_qpn,
	&portal_backend_attr_sl,
	&portal_backend_attr_group,
	&portal_backend_attr_drain,
	&portal_backend_attr_check,
	&portal_backend_attr_state,
	&portal_backend_attr_redirected,
	&portal_backend_attr_failed_probes,
	NULL,
};

static void portal_backend_release(struct config_item *item)
{
	kvfree(to_backend(item)->result.catalog);
	kfree(to_backend(item));
}

static struct configfs_item_operations backend_ops = {
	.release = portal_backend_release,
};

static const struct config_item_type backend_type = {
	.ct_owner = THIS_MODULE,
	.ct_item_ops = &backend_ops,
	.ct_attrs = backend_attrs,
};

static struct config_item *portal_backend_make(struct config_group *group, const char *name)
{
	struct srp_portal *portal = container_of(group, struct srp_portal, backends_group);
	struct portal_backend *backend;
	int err;

	guard(mutex)(&portal->lock);
	err = portal_check_new_item(portal, name, portal->backend_count, PORTAL_MAX_BACKENDS);
	if (err)
		return ERR_PTR(err);
	backend = kzalloc(sizeof(*backend), GFP_KERNEL);
	if (!backend)
		return ERR_PTR(-ENOMEM);
	config_item_init_type_name(&backend->item, name, &backend_type);
	backend->portal = portal;
	backend->serial = ++portal->last_serial;
	backend->to.qpn = 1;
	backend->check = true;
	portal_init_probe(backend);
	list_add_tail(&backend->node, &portal->backends);
	portal->backend_count++;
	return &backend->item;
}

static void portal_backend_drop(struct config_group *group, struct config_item *item)
{
	struct portal_backend *backend = to_backend(item);

	scoped_guard(mutex, portal_backend_lock(item)) {
		list_del(&backend->node);
		backend->portal->backend_count--;
		portal_discard_result(backend);
		portal_settings_changed(backend->portal);
	}
	config_item_put(item);
}

static struct configfs_group_operations backends_ops = {
	.make_item = portal_backend_make,
	.drop_item = portal_backend_drop,
};

const struct config_item_type portal_backends_type = {
	.ct_owner = THIS_MODULE,
	.ct_group_ops = &backends_ops,
};

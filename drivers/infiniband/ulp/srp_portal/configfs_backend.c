// SPDX-License-Identifier: GPL-2.0
/* The directory srp_portal/NAME/backends. */
#include <linux/capability.h>

#include "configfs.h"

static struct portal_backend *to_backend(struct config_item *item)
{
	return container_of(item, struct portal_backend, item);
}

static struct srp_portal *backend_owner(struct config_item *item)
{
	return to_backend(item)->portal;
}

static struct mutex *lock_of(struct config_item *item)
{
	return &backend_owner(item)->lock;
}

#define BACKEND_SHOW(name, format, value)					\
static ssize_t backend_##name##_show(struct config_item *item, char *page)	\
{										\
	guard(mutex)(lock_of(item));						\
	return sysfs_emit(page, format "\n", value);				\
}

BACKEND_SHOW(qpn, "%u", to_backend(item)->to.qpn)
BACKEND_SHOW(sl, "%u", to_backend(item)->to.sl)
BACKEND_SHOW(group, "%s", portal_group_name(to_backend(item)->group))
BACKEND_SHOW(drain, "%d", to_backend(item)->drain)
BACKEND_SHOW(check, "%d", to_backend(item)->check)
BACKEND_SHOW(redirected, "%llu", to_backend(item)->redirected)
BACKEND_SHOW(failed_probes, "%llu", to_backend(item)->failed_probes)

/* For a setting that decides what a probe does. Passes on a parser's answer. */
static const char *void_verdict(struct config_item *item, const char *why)
{
	if (!why)
		portal_forget_verdict(to_backend(item));
	return why;
}

static ssize_t backend_gid_show(struct config_item *item, char *page)
{
	const struct ib_redirect *to = &to_backend(item)->to;

	guard(mutex)(lock_of(item));
	if (!ib_redirect_has_gid(to))
		return sysfs_emit(page, "\n");
	return sysfs_emit(page, "%pI6\n", &to->gid);
}

static const char *backend_gid_set(struct config_item *item, const char *text)
{
	struct portal_backend *backend = to_backend(item);
	union ib_gid old;
	const char *why;

	guard(mutex)(lock_of(item));
	old = backend->to.gid;
	why = portal_parse_gid(text, &backend->to.gid);
	/* Another machine must not take the old one's initiators into a new group. */
	if (memcmp(&old, &backend->to.gid, sizeof(old)))
		backend->serial = ++backend->portal->last_serial;
	return void_verdict(item, why);
}

static ssize_t backend_redirect_show(struct config_item *item, char *page)
{
	guard(mutex)(lock_of(item));
	return sysfs_emit(page, "%s\n", portal_redirect_name(to_backend(item)->redirect));
}

static const char *backend_redirect_set(struct config_item *item, const char *text)
{
	guard(mutex)(lock_of(item));
	return void_verdict(item, portal_parse_redirect(text, &to_backend(item)->redirect));
}

static ssize_t backend_pkey_show(struct config_item *item, char *page)
{
	const struct ib_redirect *to = &to_backend(item)->to;

	guard(mutex)(lock_of(item));
	return to->pkey ? sysfs_emit(page, "0x%04x\n", to->pkey) : sysfs_emit(page, "auto\n");
}

static const char *backend_pkey_set(struct config_item *item, const char *text)
{
	guard(mutex)(lock_of(item));
	return portal_parse_pkey(text, &to_backend(item)->to.pkey);
}

static ssize_t backend_lid_show(struct config_item *item, char *page)
{
	const struct ib_redirect *to = &to_backend(item)->to;

	guard(mutex)(lock_of(item));
	return to->lid ? sysfs_emit(page, "%u\n", to->lid) : sysfs_emit(page, "auto\n");
}

static const char *backend_lid_set(struct config_item *item, const char *text)
{
	guard(mutex)(lock_of(item));
	return void_verdict(item, portal_parse_lid(text, &to_backend(item)->to.lid));
}

static const char *backend_qpn_set(struct config_item *item, const char *text)
{
	guard(mutex)(lock_of(item));
	return portal_parse_qpn(text, &to_backend(item)->to.qpn);
}

static const char *backend_sl_set(struct config_item *item, const char *text)
{
	guard(mutex)(lock_of(item));
	return portal_parse_sl(text, &to_backend(item)->to.sl);
}

static const char *backend_group_set(struct config_item *item, const char *text)
{
	const char *why;

	guard(mutex)(lock_of(item));
	why = portal_parse_group(text, to_backend(item)->group);
	if (!why)
		portal_regroup_pins(to_backend(item));
	return why;
}

static const char *backend_drain_set(struct config_item *item, const char *text)
{
	guard(mutex)(lock_of(item));
	return portal_parse_bool(text, &to_backend(item)->drain);
}

static const char *backend_check_set(struct config_item *item, const char *text)
{
	guard(mutex)(lock_of(item));
	return void_verdict(item, portal_parse_bool(text, &to_backend(item)->check));
}

static ssize_t backend_state_show(struct config_item *item, char *page)
{
	bool may_probe = ns_capable_noaudit(&init_user_ns, CAP_SYS_ADMIN);
	const char *state;

	guard(mutex)(lock_of(item));
	state = portal_backend_state(to_backend(item), may_probe);
	return IS_ERR(state) ? PTR_ERR(state) : sysfs_emit(page, "%s\n", state);
}

PORTAL_ATTR(backend_, gid);
PORTAL_ATTR(backend_, redirect);
PORTAL_ATTR(backend_, pkey);
PORTAL_ATTR(backend_, lid);
PORTAL_ATTR(backend_, qpn);
PORTAL_ATTR(backend_, sl);
PORTAL_ATTR(backend_, group);
PORTAL_ATTR(backend_, drain);
PORTAL_ATTR(backend_, check);
CONFIGFS_ATTR_RO(backend_, state);
CONFIGFS_ATTR_RO(backend_, redirected);
CONFIGFS_ATTR_RO(backend_, failed_probes);

static struct configfs_attribute *backend_attrs[] = {
	&backend_attr_gid,
	&backend_attr_redirect,
	&backend_attr_pkey,
	&backend_attr_lid,
	&backend_attr_qpn,
	&backend_attr_sl,
	&backend_attr_group,
	&backend_attr_drain,
	&backend_attr_check,
	&backend_attr_state,
	&backend_attr_redirected,
	&backend_attr_failed_probes,
	NULL,
};

static void release_backend(struct config_item *item)
{
	kvfree(to_backend(item)->verdict.offer);
	kfree(to_backend(item));
}

static struct configfs_item_operations backend_ops = {
	.release = release_backend,
};

static const struct config_item_type backend_type = {
	.ct_owner = THIS_MODULE,
	.ct_item_ops = &backend_ops,
	.ct_attrs = backend_attrs,
};

static struct config_item *make_backend(struct config_group *group, const char *name)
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

static void drop_backend(struct config_group *group, struct config_item *item)
{
	struct portal_backend *backend = to_backend(item);

	scoped_guard(mutex, lock_of(item)) {
		list_del(&backend->node);
		backend->portal->backend_count--;
		portal_forget_verdict(backend);
		portal_settings_changed(backend->portal);
	}
	config_item_put(item);
}

static struct configfs_group_operations backends_ops = {
	.make_item = make_backend,
	.drop_item = drop_backend,
};

const struct config_item_type portal_backends_type = {
	.ct_owner = THIS_MODULE,
	.ct_group_ops = &backends_ops,
};

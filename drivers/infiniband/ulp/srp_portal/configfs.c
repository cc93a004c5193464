// SPDX-License-Identifier: GPL-2.0
/* The directory srp_portal/NAME. */
#include <linux/module.h>

#include "configfs.h"

/* A write that is refused for this reason fails with EBUSY, and all others with EINVAL. */
static const char portal_is_busy[] = "write 0 to enable first";

static struct srp_portal *to_portal(struct config_item *item)
{
	return container_of(to_config_group(item), struct srp_portal, group);
}

static struct srp_portal *portal_owner(struct config_item *item)
{
	return to_portal(item);
}

static int portal_refuse_write(struct srp_portal *portal, struct config_item *item,
			       const char *attribute,
			       const char *page, size_t size, const char *why)
{
	if (size && page[size - 1] == '\n')
		size--;
	portal_set_error(portal, "%*pE/%s: cannot take '%*pE': %s", (int)strlen(item->ci_name),
			 item->ci_name, attribute, (int)min_t(size_t, size, 80), page, why);
	return why == portal_is_busy ? -EBUSY : -EINVAL;
}

/*
 * Blank lines are ignored: written line by line, "VALUE\n\n" is two writes, and the second
 * must not undo the first.
 */
static bool portal_is_blank(struct config_item *item, const char *attribute, const char *text)
{
	if (!*text)
		pr_info_ratelimited(KBUILD_MODNAME ": %*pE/%s: a blank line changes nothing\n",
				    (int)strlen(item->ci_name), item->ci_name, attribute);
	return !*text;
}

void portal_settings_changed(struct srp_portal *portal)
{
	portal_mark_in_use(portal);
	portal_notify(portal, NULL);
}

ssize_t portal_store(struct srp_portal *portal, struct config_item *item, const char *attribute,
		     portal_setter set, const char *page, size_t size)
{
	char text[PORTAL_MAX_TEXT + 1];
	const char *why = portal_trim(text, page, size);

	if (!why && !portal_is_blank(item, attribute, text))
		why = set(item, text);
	if (why)
		return portal_refuse_write(portal, item, attribute, page, size, why);
	portal_clear_error(portal);
	guard(mutex)(&portal->lock);
	portal_settings_changed(portal);
	return size;
}

/* Whether a back end or a rule of this name may join the @count that there are. */
int portal_check_new_item(struct srp_portal *portal, const char *name, unsigned int count,
			  unsigned int limit)
{
	char copy[PORTAL_NAME_SIZE];
	const char *why = portal_parse_name(name, copy);
	const char *owner = portal->group.cg_item.ci_name;

	if (why) {
		portal_set_error(portal, "%*pE: cannot make '%*pE': %s", (int)strlen(owner), owner,
				 (int)strnlen(name, 80), name, why);
		return -EINVAL;
	}
	if (count == limit) {
		portal_set_error(portal, "%*pE: cannot make '%*pE': the limit is %u",
				 (int)strlen(owner), owner, (int)strlen(name), name, limit);
		return -ENOSPC;
	}
	portal_clear_error(portal);
	return 0;
}

/* The back end may be made later, so a name that is unknown gets only a warning. */
const char *portal_set_backend_name(struct srp_portal *portal, const char *text,
				    char name[PORTAL_NAME_SIZE])
{
	struct portal_backend *backend;
	const char *why;

	if (portal_means_auto(text)) {
		name[0] = '\0';
		return NULL;
	}
	why = portal_parse_name(text, name);
	if (why)
		return why;
	list_for_each_entry(backend, &portal->backends, node)
		if (!strcmp(backend->item.ci_name, name))
			return NULL;
	portal_log(warn, portal, "there is no back end named %*pE yet", (int)strlen(name), name);
	return NULL;
}

/* Change one field of the address. While the portal is enabled, only its present value is taken. */
static const char *portal_set_address(struct srp_portal *portal, void *field, const void *value,
				      size_t size)
{
	lockdep_assert_held(&portal_bind_lock);
	if (portal->enabled && memcmp(field, value, size))
		return portal_is_busy;
	memcpy(field, value, size);
	return NULL;
}

static ssize_t portal_device_show(struct config_item *item, char *page)
{
	guard(mutex)(&portal_bind_lock);
	return sysfs_emit(page, "%s\n", to_portal(item)->address.device);
}

static const char *portal_device_set(struct config_item *item, const char *text)
{
	struct srp_portal *portal = to_portal(item);
	char name[PORTAL_NAME_SIZE];
	const char *why;

	static_assert(sizeof(name) == sizeof(portal->address.device));
	guard(mutex)(&portal_bind_lock);
	why = portal_parse_name(text, name) ?:
	      portal_set_address(portal, portal->address.device, name, sizeof(name));
	if (!why && !portal->enabled)
		portal->address.last_guid = 0;
	return why;
}

static ssize_t portal_port_show(struct config_item *item, char *page)
{
	guard(mutex)(&portal_bind_lock);
	return sysfs_emit(page, "%u\n", to_portal(item)->address.port);
}

static const char *portal_port_set(struct config_item *item, const char *text)
{
	struct srp_portal *portal = to_portal(item);
	u32 port;

	guard(mutex)(&portal_bind_lock);
	return portal_parse_port(text, &port) ?:
	       portal_set_address(portal, &portal->address.port, &port, sizeof(port));
}

static ssize_t portal_service_id_show(struct config_item *item, char *page)
{
	const struct portal_address *address = &to_portal(item)->address;

	guard(mutex)(&portal_bind_lock);
	if (!address->has_service_id)
		return sysfs_emit(page, "\n");
	return sysfs_emit(page, "0x%016llx\n", address->service_id);
}

static const char *portal_service_id_set(struct config_item *item, const char *text)
{
	struct srp_portal *portal = to_portal(item);
	const char *why;
	u64 id;

	guard(mutex)(&portal_bind_lock);
	why = portal_parse_service_id(text, &id) ?:
	      portal_set_address(portal, &portal->address.service_id, &id, sizeof(id));
	if (!why)
		portal->address.has_service_id = true;
	return why;
}

static ssize_t portal_discovery_show(struct config_item *item, char *page)
{
	guard(mutex)(&portal_bind_lock);
	return sysfs_emit(page, "%d\n", to_portal(item)->address.discovery);
}

static const char *portal_discovery_set(struct config_item *item, const char *text)
{
	struct srp_portal *portal = to_portal(item);
	bool on;

	guard(mutex)(&portal_bind_lock);
	return portal_parse_bool(text, &on) ?:
	       portal_set_address(portal, &portal->address.discovery, &on, sizeof(on));
}

static ssize_t portal_default_backend_show(struct config_item *item, char *page)
{
	const char *name = to_portal(item)->default_backend;

	guard(mutex)(&to_portal(item)->lock);
	return sysfs_emit(page, "%s\n", *name ? name : "auto");
}

static const char *portal_default_backend_set(struct config_item *item, const char *text)
{
	guard(mutex)(&to_portal(item)->lock);
	return portal_set_backend_name(to_portal(item), text, to_portal(item)->default_backend);
}

static ssize_t portal_pause_show(struct config_item *item, char *page)
{
	guard(mutex)(&to_portal(item)->lock);
	return sysfs_emit(page, "%d\n", portal_is_paused(to_portal(item)));
}

static const char *portal_pause_set(struct config_item *item, const char *text)
{
	struct srp_portal *portal = to_portal(item);
	const char *why;
	bool on;

	guard(mutex)(&portal->lock);
	why = portal_parse_bool(text, &on);
	if (!why)
		portal->paused_until = on ? ktime_get() + PORTAL_PAUSE_NS : 0;
	return why;
}

static ssize_t portal_enable_show(struct config_item *item, char *page)
{
	guard(mutex)(&portal_bind_lock);
	return sysfs_emit(page, "%d\n", to_portal(item)->enabled);
}

/* This bypasses portal_store(), because binding fails with errors other than EINVAL. */
static ssize_t portal_enable_store(struct config_item *item, const char *page, size_t size)
{
	char text[PORTAL_MAX_TEXT + 1];
	const char *why;
	bool on, wait;

	why = portal_trim(text, page, size);
	if (!why && portal_is_blank(item, "enable", text))
		return size;
	why = why ?: portal_parse_enable(text, &on, &wait);
	if (why)
		return portal_refuse_write(to_portal(item), item, "enable", page, size, why);
	portal_clear_error(to_portal(item));
	guard(mutex)(&portal_bind_lock);
	if (on)
		return portal_enable(to_portal(item), wait) ?: size;
	portal_disable(to_portal(item));
	return size;
}

static ssize_t portal_state_show(struct config_item *item, char *page)
{
	struct srp_portal *portal = to_portal(item);

	guard(mutex)(&portal_bind_lock);
	if (portal->binding)
		return sysfs_emit(page, "listening\n");
	return sysfs_emit(page, "%s%s%s\n", portal->enabled ? "waiting" : "disabled",
			  *portal->bind_error ? ": " : "", portal->bind_error);
}

static ssize_t portal_redirected_show(struct config_item *item, char *page)
{
	return sysfs_emit(page, "%lld\n", atomic64_read(&to_portal(item)->redirected));
}

static ssize_t portal_refused_show(struct config_item *item, char *page)
{
	return sysfs_emit(page, "%lld\n", atomic64_read(&to_portal(item)->refused));
}

static ssize_t portal_dropped_show(struct config_item *item, char *page)
{
	return sysfs_emit(page, "%lld\n", atomic64_read(&to_portal(item)->dropped));
}

static ssize_t portal_queries_show(struct config_item *item, char *page)
{
	return sysfs_emit(page, "%lld\n", atomic64_read(&to_portal(item)->queries));
}

static ssize_t portal_last_error_show(struct config_item *item, char *page)
{
	guard(spinlock)(&to_portal(item)->error_lock);
	return sysfs_emit(page, "%s\n", to_portal(item)->last_error);
}

static ssize_t portal_last_refusal_show(struct config_item *item, char *page)
{
	guard(mutex)(&to_portal(item)->lock);
	return sysfs_emit(page, "%s\n", to_portal(item)->last_refusal);
}

static int portal_print_pin(const struct portal_pin *pin, char *text, size_t size)
{
	return snprintf(text, size, "0x%16phN 0x%16phN %s %s %lld\n", pin->nexus.initiator,
			pin->nexus.target, pin->backend, portal_group_name(pin->group),
			pin->sent_at);
}

/*
 * initiators is a binary attribute, as the list outgrows a page. configfs asks for the size
 * and then hands out that many bytes, so a list that has changed in between is cut or
 * padded.
 */
static ssize_t portal_initiators_read(struct config_item *item, void *buffer, size_t size)
{
	struct srp_portal *portal = to_portal(item);
	char line[PORTAL_NAME_SIZE * 4];
	struct portal_pin *pin;
	size_t used = 0, len;

	guard(mutex)(&portal->lock);
	list_for_each_entry_reverse(pin, &portal->pins, node) {
		len = portal_print_pin(pin, line, sizeof(line));
		if (buffer && len > size - used)
			break;
		if (buffer)
			memcpy(buffer + used, line, len);
		used += len;
	}
	if (buffer)
		memset(buffer + used, '\n', size - used);
	return used;
}

PORTAL_ATTR(portal_, device);
PORTAL_ATTR(portal_, port);
PORTAL_ATTR(portal_, service_id);
PORTAL_ATTR(portal_, discovery);
PORTAL_ATTR(portal_, default_backend);
PORTAL_ATTR(portal_, pause);
CONFIGFS_ATTR(portal_, enable);
CONFIGFS_ATTR_RO(portal_, state);
CONFIGFS_ATTR_RO(portal_, redirected);
CONFIGFS_ATTR_RO(portal_, refused);
CONFIGFS_ATTR_RO(portal_, dropped);
CONFIGFS_ATTR_RO(portal_, queries);
CONFIGFS_ATTR_RO(portal_, last_error);
CONFIGFS_ATTR_RO(portal_, last_refusal);
CONFIGFS_BIN_ATTR_RO(portal_, initiators, NULL, 0);

static struct configfs_attribute *portal_attrs[] = {
	&portal_attr_device,
	&portal_attr_port,
	&portal_attr_service_id,
	&portal_attr_discovery,
	&portal_attr_default_backend,
	&portal_attr_pause,
	&portal_attr_enable,
	&portal_attr_state,
	&portal_attr_redirected,
	&portal_attr_refused,
	&portal_attr_dropped,
	&portal_attr_queries,
	&portal_attr_last_error,
	&portal_attr_last_refusal,
	NULL,
};

static struct configfs_bin_attribute *portal_bin_attrs[] = {
	&portal_attr_initiators,
	NULL,
};

static void portal_release(struct config_item *item)
{
	portal_unpin_all(to_portal(item));
	kvfree(to_portal(item));
}

static struct configfs_item_operations portal_ops = {
	.release = portal_release,
};

static const struct config_item_type portal_type = {
	.ct_owner = THIS_MODULE,
	.ct_item_ops = &portal_ops,
	.ct_attrs = portal_attrs,
	.ct_bin_attrs = portal_bin_attrs,
};

static struct config_group *portal_make(struct config_group *root, const char *name)
{
	struct srp_portal *portal = kvzalloc(sizeof(*portal), GFP_KERNEL);

	if (!portal)
		return ERR_PTR(-ENOMEM);
	portal->address.port = 1;
	portal->address.discovery = true;
	mutex_init(&portal->lock);
	spin_lock_init(&portal->error_lock);
	init_waitqueue_head(&portal->wait);
	INIT_LIST_HEAD(&portal->backends);
	INIT_LIST_HEAD(&portal->rules);
	INIT_LIST_HEAD(&portal->pins);

	config_group_init_type_name(&portal->group, name, &portal_type);
	config_group_init_type_name(&portal->backends_group, "backends", &portal_backends_type);
	config_group_init_type_name(&portal->rules_group, "rules", &portal_rules_type);
	config_group_init_type_name(&portal->groups_group, "groups", &portal_groups_type);
	configfs_add_default_group(&portal->backends_group, &portal->group);
	configfs_add_default_group(&portal->rules_group, &portal->group);
	configfs_add_default_group(&portal->groups_group, &portal->group);
	portal_add(portal);
	return &portal->group;
}

static void portal_drop(struct config_group *root, struct config_item *item)
{
	portal_remove(to_portal(item));
	config_item_put(item);
}

static struct configfs_group_operations root_ops = {
	.make_group = portal_make,
	.drop_item = portal_drop,
};

const struct config_item_type portal_root_type = {
	.ct_owner = THIS_MODULE,
	.ct_group_ops = &root_ops,
};

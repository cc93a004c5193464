// SPDX-License-Identifier: GPL-2.0
/* Binding a portal to a port and unbinding it, also as devices come and go. */
#include <rdma/ib_text.h>

#include "portal.h"

#define CAPABILITY_CHECK_INTERVAL	(2 * HZ)

struct portal_device {
	struct list_head node;
	struct ib_device *device;
	char name[IB_DEVICE_NAME_MAX];	/* kept, as a rename does not pass the old name */
};

/* Guards the lists of devices and portals, and the fields that struct srp_portal names. */
DEFINE_MUTEX(portal_bind_lock);
static LIST_HEAD(devices);
static LIST_HEAD(portals);
static struct ib_client portal_client;

/* Record and log why @portal is not listening. Returns @err. */
__printf(3, 4)
static int portal_bind_error(struct srp_portal *portal, int err, const char *format, ...)
{
	const char *name = portal->group.cg_item.ci_name;
	va_list args;

	va_start(args, format);
	vscnprintf(portal->bind_error, sizeof(portal->bind_error), format, args);
	va_end(args);
	portal_set_error(portal, "%*pE: cannot listen: %s", (int)strlen(name), name,
			 portal->bind_error);
	return err;
}

static int portal_start_listener(struct portal_binding *binding)
{
	struct srp_portal *portal = binding->portal;
	struct ib_cm_id *cm_id;
	int err;

	cm_id = ib_create_cm_id(binding->device, portal_cm_handler, binding);
	if (IS_ERR(cm_id))
		return portal_bind_error(portal, PTR_ERR(cm_id), "no CM ID: %pe", cm_id);
	binding->listener = cm_id;
	err = ib_cm_listen(cm_id, binding->service_id);
	if (err == -EBUSY)
		return portal_bind_error(portal, -EADDRINUSE,
					 "the service ID is taken on %s, by another portal or by a target; if by ib_srpt, unload that until the portal is enabled",
					 dev_name(&binding->device->dev));
	if (err)
		return portal_bind_error(portal, err, "ib_cm refused the service ID: %pe",
					 ERR_PTR(err));
	return 0;
}

/* The capability bit is how srp_daemon finds the ports to query. */
static int portal_set_capability(struct portal_binding *binding)
{
	struct ib_port_modify modify = { .set_port_cap_mask = IB_PORT_DEVICE_MGMT_SUP };

	return ib_modify_port(binding->device, binding->port, 0, &modify);
}

/*
 * ib_srpt clears the capability bit whenever it finds the Device Management class taken. No
 * event reports that, so poll for it.
 */
static void portal_capability_work(struct work_struct *work)
{
	struct portal_binding *binding = container_of(work, typeof(*binding), capability_work.work);
	struct ib_port_attr port;

	if (!ib_query_port(binding->device, binding->port, &port) &&
	    !(port.port_cap_flags & IB_PORT_DEVICE_MGMT_SUP))
		portal_set_capability(binding);
	queue_delayed_work(binding->wq, &binding->capability_work, CAPABILITY_CHECK_INTERVAL);
}

static int portal_start_discovery(struct portal_binding *binding)
{
	struct srp_portal *portal = binding->portal;
	struct ib_gsi_service *service;
	int err;

	service = ib_gsi_register_service(binding->device, binding->port, &portal_dm_class, portal);
	if (service == ERR_PTR(-EADDRINUSE))
		return portal_bind_error(portal, -EADDRINUSE,
					 "Device Management is taken on this port, by another portal or by a target; unload ib_srpt until the portal is enabled, or set discovery to 0");
	err = PTR_ERR_OR_ZERO(service);
	if (!err) {
		binding->discovery = service;
		err = portal_set_capability(binding);
	}
	if (err)
		return portal_bind_error(portal, err,
					 "the port cannot offer Device Management (%pe); set discovery to 0 to do without",
					 ERR_PTR(err));
	queue_delayed_work(binding->wq, &binding->capability_work, CAPABILITY_CHECK_INTERVAL);
	return 0;
}

static void portal_set_binding(struct srp_portal *portal, struct portal_binding *binding)
{
	struct portal_backend *backend;

	guard(mutex)(&portal->lock);
	portal->binding = binding;
	list_for_each_entry(backend, &portal->backends, node)
		portal_discard_result(backend);
	memset(&portal->catalog, 0, sizeof(portal->catalog));
	portal_mark_in_use(portal);
	portal_notify(portal, NULL);
}

/* Stop listening. This also undoes a portal_bind() that failed part of the way. */
static void portal_unbind(struct srp_portal *portal)
{
	struct ib_port_modify modify = { .clr_port_cap_mask = IB_PORT_DEVICE_MGMT_SUP };
	struct portal_binding *binding = portal->binding;

	if (!binding)
		return;
	/* With portal->binding cleared, no probe starts and nothing waits for one. */
	portal_set_binding(portal, NULL);
	ib_gsi_cancel_client(binding->client);
	if (binding->discovery) {
		cancel_delayed_work_sync(&binding->capability_work);
		ib_modify_port(binding->device, binding->port, 0, &modify);
		ib_gsi_unregister_service(binding->discovery);
	}
	if (binding->listener)
		ib_destroy_cm_id(binding->listener);
	mod_delayed_work(binding->wq, &binding->login_work, 0);
	cancel_delayed_work_sync(&binding->monitor_work);
	destroy_workqueue(binding->wq);
	destroy_workqueue(binding->probe_wq);
	ib_gsi_destroy_client(binding->client);
	kfree(binding);
}

static struct portal_binding *portal_create_binding(struct srp_portal *portal,
						    struct ib_device *device)
{
	struct portal_binding *binding = kzalloc(sizeof(*binding), GFP_KERNEL);
	int err = -ENOMEM;

	if (!binding)
		return ERR_PTR(err);
	binding->portal = portal;
	binding->device = device;
	binding->port = portal->address.port;
	binding->service_id = cpu_to_be64(portal->address.service_id);
	INIT_DELAYED_WORK(&binding->capability_work, portal_capability_work);
	INIT_DELAYED_WORK(&binding->monitor_work, portal_monitor_work);
	INIT_DELAYED_WORK(&binding->login_work, portal_login_work);
	INIT_LIST_HEAD(&binding->logins);
	binding->probe_wq = alloc_workqueue("srp_portal_probe", WQ_UNBOUND, PORTAL_MAX_BACKENDS);
	if (!binding->probe_wq)
		goto free_binding;
	binding->wq = alloc_workqueue("srp_portal", WQ_UNBOUND, 0);
	if (!binding->wq)
		goto free_probes;
	binding->client = ib_gsi_create_client(device, binding->port);
	if (!IS_ERR(binding->client))
		return binding;

	err = PTR_ERR(binding->client);
	destroy_workqueue(binding->wq);
free_probes:
	destroy_workqueue(binding->probe_wq);
free_binding:
	kfree(binding);
	return ERR_PTR(err);
}

static int portal_bind(struct srp_portal *portal, struct ib_device *device)
{
	const char *name = dev_name(&device->dev);
	const u8 port = portal->address.port;
	struct portal_binding *binding;
	int err;

	if (!rdma_is_port_valid(device, port))
		return portal_bind_error(portal, -ENODEV, "%s has no port %u", name, port);
	if (!rdma_protocol_ib(device, port))
		return portal_bind_error(portal, -EPROTONOSUPPORT,
					 "port %u of %s is not InfiniBand, and only the IB CM can redirect",
					 port, name);
	binding = portal_create_binding(portal, device);
	if (IS_ERR(binding))
		return portal_bind_error(portal, PTR_ERR(binding), "no resources on %s: %pe", name,
					 binding);
	portal_set_binding(portal, binding);

	err = portal_start_listener(binding);
	if (!err && portal->address.discovery)
		err = portal_start_discovery(binding);
	if (err)
		portal_unbind(portal);
	else
		portal->address.last_guid = device->node_guid;
	return err;
}

static bool portal_address_is_guid(const struct portal_address *address, __be64 guid)
{
	u8 bytes[sizeof(guid)];

	return ib_parse_guid(address->device, bytes) && !memcmp(bytes, &guid, sizeof(guid));
}

static bool portal_address_is_device(const struct portal_address *address,
				     const struct portal_device *entry)
{
	return !strcmp(address->device, entry->name) ||
	       portal_address_is_guid(address, entry->device->node_guid);
}

static struct ib_device *portal_find_device(const struct portal_address *address)
{
	struct portal_device *entry;

	list_for_each_entry(entry, &devices, node)
		if (portal_address_is_device(address, entry))
			return entry->device;
	return NULL;
}

/* A missing device is no error if @may_wait is set, or if the portal is enabled already. */
int portal_enable(struct srp_portal *portal, bool may_wait)
{
	const struct portal_address *address = &portal->address;
	struct ib_device *device = portal_find_device(address);
	int err;

	lockdep_assert_held(&portal_bind_lock);
	if (portal->binding)
		return 0;
	if (!*address->device)
		return portal_bind_error(portal, -EINVAL, "device is not set");
	if (!address->has_service_id)
		return portal_bind_error(portal, -EINVAL, "service_id is not set");
	if (device)
		err = portal_bind(portal, device);
	else
		err = portal_bind_error(portal, may_wait || portal->enabled ? 0 : -ENODEV,
					"there is no RDMA device named %*pE",
					(int)strlen(address->device), address->device);
	if (!err)
		portal->enabled = true;
	return err;
}

void portal_disable(struct srp_portal *portal)
{
	lockdep_assert_held(&portal_bind_lock);
	portal_unbind(portal);
	portal->enabled = false;
	portal->bind_error[0] = '\0';
}

void portal_add(struct srp_portal *portal)
{
	guard(mutex)(&portal_bind_lock);
	list_add_tail(&portal->node, &portals);
}

void portal_remove(struct srp_portal *portal)
{
	guard(mutex)(&portal_bind_lock);
	portal_disable(portal);
	list_del(&portal->node);
}

/*
 * A device that returns has its kernel name until udev renames it. By then ib_srpt would
 * have taken the service ID, so recognise the device by its GUID.
 */
static void portal_bind_waiting(const struct portal_device *entry)
{
	const __be64 guid = entry->device->node_guid;
	struct srp_portal *portal;

	list_for_each_entry(portal, &portals, node) {
		struct portal_address *address = &portal->address;

		if (!portal->enabled || portal->binding)
			continue;
		if (guid && address->last_guid == guid && !portal_address_is_guid(address, guid))
			strscpy_pad(address->device, entry->name, sizeof(address->device));
		if (portal_address_is_device(address, entry))
			portal_bind(portal, entry->device);
	}
}

static int portal_add_device(struct ib_device *device)
{
	struct portal_device *entry = kmalloc(sizeof(*entry), GFP_KERNEL);

	if (!entry)
		return -ENOMEM;
	entry->device = device;
	strscpy(entry->name, dev_name(&device->dev), sizeof(entry->name));
	ib_set_client_data(device, &portal_client, entry);

	guard(mutex)(&portal_bind_lock);
	list_add_tail(&entry->node, &devices);
	portal_bind_waiting(entry);
	return 0;
}

static void portal_rename_device(struct ib_device *device, void *client_data)
{
	struct portal_device *entry = client_data;
	struct srp_portal *portal;

	guard(mutex)(&portal_bind_lock);
	list_for_each_entry(portal, &portals, node)
		if (!strcmp(portal->address.device, entry->name))
			strscpy_pad(portal->address.device, dev_name(&device->dev),
				    sizeof(portal->address.device));
	strscpy(entry->name, dev_name(&device->dev), sizeof(entry->name));
	portal_bind_waiting(entry);
}

/* The device's portals stay enabled. They bind again when it, or another of its name, appears. */
static void portal_remove_device(struct ib_device *device, void *client_data)
{
	struct portal_device *entry = client_data;
	struct srp_portal *portal;

	guard(mutex)(&portal_bind_lock);
	list_for_each_entry(portal, &portals, node) {
		if (portal->binding && portal->binding->device == device) {
			portal_unbind(portal);
			portal_bind_error(portal, -ENODEV, "%s was removed",
					  dev_name(&device->dev));
		}
	}
	list_del(&entry->node);
	kfree(entry);
}

static struct ib_client portal_client = {
	.name = "srp_portal",
	.add = portal_add_device,
	.rename = portal_rename_device,
	.remove = portal_remove_device,
};

int portal_watch_devices(void)
{
	return ib_register_client(&portal_client);
}

void portal_unwatch_devices(void)
{
	ib_unregister_client(&portal_client);
}

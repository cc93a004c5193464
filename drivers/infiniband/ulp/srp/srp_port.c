// SPDX-License-Identifier: GPL-2.0
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/nsproxy.h>

#include "srp_port.h"
#include "srp_target.h"

#define to_port(p) container_of(p, struct srp_port, dev)

/* Add a line to the port's history of logins. */
void srp_port_record(struct srp_port *port, const char *format, ...)
{
	time64_t now = ktime_get_real_seconds();
	va_list args;
	struct va_format message = { .fmt = format, .va = &args };
	char *line;

	va_start(args, format);
	line = kasprintf(GFP_KERNEL, "%ptT%c %pV\n", &now, 'Z', &message);
	va_end(args);
	if (!line)
		return;
	scoped_guard(spinlock, &port->lock) {
		swap(line, port->history[port->history_next]);
		port->history_next = (port->history_next + 1) % SRP_HISTORY_LINES;
	}
	kfree(line);
}

/* The target's last use of its port. */
void srp_port_forget(struct srp_target *target)
{
	struct srp_port *port = target->port;

	guard(spinlock)(&port->lock);
	list_del(&target->port_entry);
	wake_up_all(&port->wait);
}

static bool same_nexus(const struct srp_options *a, const struct srp_options *b)
{
	return a->id_ext == b->id_ext && a->ioc_guid == b->ioc_guid &&
	       a->initiator_ext == b->initiator_ext;
}

/* -EAGAIN means that a twin is coming or going, and that its fate decides ours. */
static int enrol(struct srp_port *port, struct srp_target *target)
{
	struct srp_target *other;
	unsigned int count = 0;

	guard(spinlock)(&port->lock);
	if (port->closing)
		return -ENODEV;
	list_for_each_entry(other, &port->targets, port_entry) {
		enum srp_target_state state = READ_ONCE(other->state);

		if (same_nexus(&other->options, &target->options))
			return state == SRP_LIVE || state == SRP_RECONNECTING ? -EEXIST : -EAGAIN;
		count++;
	}
	if (count >= SRP_MAX_TARGETS)
		return -ENOSPC;
	list_add_tail(&target->port_entry, &port->targets);
	srp_target_start(target, current->nsproxy->net_ns);
	return 0;
}

static int refuse(struct srp_port *port, int err, const char *why)
{
	pr_err("%s: add_target refused: %s\n", dev_name(&port->dev), why);
	srp_port_record(port, "add_target refused: %s", why);
	return err;
}

static int add_target(struct srp_port *port, const struct srp_options *options)
{
	struct srp_target *target = srp_target_create(port, options);
	int err;

	if (!target)
		return -ENOMEM;
	wait_event_interruptible(port->wait, (err = enrol(port, target)) != -EAGAIN);
	if (err == -EAGAIN)
		err = -ERESTARTSYS;
	else if (err == -EEXIST)
		refuse(port, err, "already logged in with this id_ext, ioc_guid and initiator_ext");
	else if (err == -ENOSPC)
		refuse(port, err,
		       "a port can have at most " __stringify(SRP_MAX_TARGETS) " targets");
	else if (!err)
		err = srp_target_await(target);
	srp_target_put(target);
	return err;
}

static ssize_t add_target_store(struct device *dev, struct device_attribute *attr, const char *buf,
				size_t count)
{
	struct srp_port *port = to_port(dev);
	char message[SRP_MESSAGE_LEN];
	struct srp_options options;
	char *text;
	int err;

	/* sysfs cuts a longer write off, possibly in the middle of a value. */
	if (count >= PAGE_SIZE)
		return refuse(port, -E2BIG, "the line must be shorter than a page");
	text = kmemdup_nul(buf, count, GFP_KERNEL);
	if (!text)
		return -ENOMEM;
	err = srp_parse_options(&options, text, &srp_params, current->nsproxy->net_ns, message);
	kfree(text);
	if (err)
		return refuse(port, err, message);
	return add_target(port, &options) ?: count;
}
static DEVICE_ATTR_WO(add_target);

static ssize_t ibdev_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%s\n", dev_name(&to_port(dev)->device->dev));
}
static DEVICE_ATTR_RO(ibdev);

static ssize_t port_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%u\n", to_port(dev)->num);
}
static DEVICE_ATTR_RO(port);

/* Newest first, as far as whole lines fit. */
static ssize_t login_history_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	struct srp_port *port = to_port(dev);
	int age, len = 0;

	guard(spinlock)(&port->lock);
	for (age = 1; age <= SRP_HISTORY_LINES; age++) {
		const char *line = port->history[(port->history_next - age) % SRP_HISTORY_LINES];

		if (!line || len + strlen(line) >= PAGE_SIZE)
			break;
		len += sysfs_emit_at(buf, len, "%s", line);
	}
	return len;
}
static DEVICE_ATTR_RO(login_history);

static struct attribute *srp_port_attrs[] = {
	&dev_attr_add_target.attr,
	&dev_attr_ibdev.attr,
	&dev_attr_port.attr,
	&dev_attr_login_history.attr,
	NULL
};
ATTRIBUTE_GROUPS(srp_port);

static void release_port(struct device *dev)
{
	struct srp_port *port = to_port(dev);
	int i;

	for (i = 0; i < SRP_HISTORY_LINES; i++)
		kfree(port->history[i]);
	kfree(port);
}

static struct class srp_class = {
	.name = "infiniband_srp",
	.dev_groups = srp_port_groups,
	.dev_release = release_port,
};

static void port_event(struct ib_event_handler *handler, struct ib_event *event)
{
	struct srp_port *port = container_of(handler, struct srp_port, events);
	struct srp_target *target;

	switch (event->event) {
	case IB_EVENT_PORT_ERR:
	case IB_EVENT_PORT_ACTIVE:
	case IB_EVENT_LID_CHANGE:
	case IB_EVENT_PKEY_CHANGE:
	case IB_EVENT_SM_CHANGE:
	case IB_EVENT_CLIENT_REREGISTER:
		if (event->element.port_num == port->num)
			break;
		return;
	default:
		return;
	}
	guard(spinlock)(&port->lock);
	list_for_each_entry(target, &port->targets, port_entry)
		srp_target_port_event(target, event->event);
}

static int add_port(struct ib_device *device, u32 num, struct list_head *ports)
{
	struct srp_port *port = kzalloc(sizeof(*port), GFP_KERNEL);
	int err;

	if (!port)
		return -ENOMEM;
	port->device = device;
	port->num = num;
	spin_lock_init(&port->lock);
	INIT_LIST_HEAD(&port->targets);
	init_waitqueue_head(&port->wait);
	device_initialize(&port->dev);
	port->dev.class = &srp_class;
	port->dev.parent = device->dev.parent;
	err = dev_set_name(&port->dev, "srp-%s-%u", dev_name(&device->dev), num) ?:
	      device_add(&port->dev);
	if (err) {
		put_device(&port->dev);
		return err;
	}
	INIT_IB_EVENT_HANDLER(&port->events, device, port_event);
	ib_register_event_handler(&port->events);
	list_add_tail(&port->device_entry, ports);
	return 0;
}

static void start_closing(struct srp_port *port)
{
	struct srp_target *target;

	guard(spinlock)(&port->lock);
	port->closing = true;
	list_for_each_entry(target, &port->targets, port_entry)
		srp_target_remove(target);
	wake_up_all(&port->wait);
}

static bool has_no_targets(struct srp_port *port)
{
	guard(spinlock)(&port->lock);
	return list_empty(&port->targets);
}

static void remove_device(struct ib_device *device, void *data)
{
	struct list_head *ports = data;
	struct srp_port *port, *next;

	/* Cancel the logins first: removing add_target waits for its writers. */
	list_for_each_entry(port, ports, device_entry)
		start_closing(port);
	list_for_each_entry_safe(port, next, ports, device_entry) {
		wait_event(port->wait, has_no_targets(port));
		ib_unregister_event_handler(&port->events);
		device_unregister(&port->dev);
	}
	kfree(ports);
}

static void rename_device(struct ib_device *device, void *data)
{
	struct list_head *ports = data;
	char name[IB_DEVICE_NAME_MAX + 16];
	struct srp_port *port;

	list_for_each_entry(port, ports, device_entry) {
		snprintf(name, sizeof(name), "srp-%s-%u", dev_name(&device->dev), port->num);
		if (device_rename(&port->dev, name))
			pr_warn("cannot rename %s to %s\n", dev_name(&port->dev), name);
	}
}

static struct ib_client srp_client;

static int add_device(struct ib_device *device)
{
	struct list_head *ports = kmalloc(sizeof(*ports), GFP_KERNEL);
	u32 num;
	int err;

	if (!ports)
		return -ENOMEM;
	INIT_LIST_HEAD(ports);
	rdma_for_each_port(device, num) {
		err = add_port(device, num, ports);
		if (err) {
			remove_device(device, ports);
			return err;
		}
	}
	ib_set_client_data(device, &srp_client, ports);
	return 0;
}

static struct ib_client srp_client = {
	.name = "srp",
	.add = add_device,
	.remove = remove_device,
	.rename = rename_device,
};

int srp_ports_register(void)
{
	int err = class_register(&srp_class);

	if (err)
		return err;
	err = ib_register_client(&srp_client);
	if (err)
		class_unregister(&srp_class);
	return err;
}

void srp_ports_unregister(void)
{
	ib_unregister_client(&srp_client);
	class_unregister(&srp_class);
}

// SPDX-License-Identifier: GPL-2.0
/* Local ports: HCAs coming and going, and add_target. */
#undef pr_fmt
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/nsproxy.h>
#include <linux/sched/signal.h>

#include "srp.h"

#define SRP_MAX_TARGETS		512	/* per port */
#define SRP_SCAN_CUT		"the connection was lost during the LUN scan"

#define to_port(p) container_of(p, struct srp_port, dev)

static bool srp_same_nexus(const struct srp_options *a, const struct srp_options *b)
{
	return a->id_ext == b->id_ext && a->ioc_guid == b->ioc_guid &&
	       a->initiator_ext == b->initiator_ext;
}

/* -EAGAIN means that a target with the same IDs is coming or going, and may yet be in the way. */
static int srp_port_add(struct srp_port *port, struct srp_target *target)
{
	struct srp_target *other;
	unsigned int count = 0;

	guard(spinlock)(&port->lock);
	if (port->closing)
		return -ENODEV;
	list_for_each_entry(other, &port->targets, port_entry) {
		enum srp_target_state state = srp_target_state(other);

		if (srp_same_nexus(&other->options, &target->options))
			return state == SRP_LIVE || state == SRP_RECONNECTING ? -EEXIST : -EAGAIN;
		count++;
	}
	if (count >= SRP_MAX_TARGETS)
		return -ENOSPC;
	srp_target_start(target);
	return 0;
}

static int srp_refuse(struct srp_port *port, int err, const char *why)
{
	pr_err("%s: add_target refused: %s\n", dev_name(&port->dev), why);
	srp_port_record(port, "add_target refused: %s", why);
	return err;
}

static int srp_start_target(struct srp_port *port, struct srp_target *target)
{
	int err;

	wait_event_interruptible(port->wait, (err = srp_port_add(port, target)) != -EAGAIN);
	if (err == -EEXIST)
		return srp_refuse(port, err,
				  "already logged in with this id_ext, ioc_guid and initiator_ext");
	if (err == -ENOSPC)
		return srp_refuse(port, err,
				  "a port can have at most " __stringify(SRP_MAX_TARGETS)
				  " targets");
	return err == -EAGAIN ? -ERESTARTSYS : err;
}

/* A shell catches these signals, and dies of them only once its write has returned. */
static bool srp_writer_is_told_to_stop(void)
{
	unsigned long mask = sigmask(SIGINT) | sigmask(SIGTERM) | sigmask(SIGHUP);

	mask &= ~current->blocked.sig[0];
	return fatal_signal_pending(current) || sigtestsetmask(&current->pending.signal, mask) ||
	       sigtestsetmask(&current->signal->shared_pending.signal, mask);
}

/* Wait for the first login and the scan. Another signal, such as a timer's, must not undo them. */
static int srp_await_scan(struct srp_target *target)
{
	DEFINE_WAIT_FUNC(entry, woken_wake_function);
	int err;

	add_wait_queue(&target->owner.wait, &entry);
	while ((err = srp_scan_outcome(target)) == -EINPROGRESS && !srp_writer_is_told_to_stop())
		wait_woken(&entry, signal_pending(current) ? TASK_KILLABLE : TASK_INTERRUPTIBLE,
			   HZ);
	remove_wait_queue(&target->owner.wait, &entry);
	return err == -EINPROGRESS ? -EINTR : err;
}

/* After an error other than -EINTR, nothing is left that would be in the way of another try. */
static int srp_await_target(struct srp_target *target)
{
	int err = srp_await_scan(target);

	if (!err)
		return 0;
	srp_target_enter(target, SRP_REMOVING);
	if (err == -EINTR)
		return err;
	flush_work(&target->remove_work);
	if (err == -ECONNABORTED) {
		pr_err("host%u: login failed: " SRP_SCAN_CUT "\n", target->owner.host->host_no);
		srp_record_login(target, "login failed: " SRP_SCAN_CUT);
		srp_record_failure(target, err, SRP_SCAN_CUT);
		return err;
	}
	err = target->error ?: err;
	srp_record_failure(target, err, target->last_error);
	return err;
}

static int srp_add_target(struct srp_port *port, const struct srp_options *options)
{
	struct Scsi_Host *host = srp_host_alloc();
	int err;

	if (!host)
		return -ENOMEM;
	srp_target_init(host, port, options);
	err = srp_start_target(port, shost_priv(host)) ?: srp_await_target(shost_priv(host));
	scsi_host_put(host);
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
		return srp_refuse(port, -E2BIG, "the line must be shorter than a page");
	text = kmemdup_nul(buf, count, GFP_KERNEL);
	if (!text)
		return -ENOMEM;
	err = srp_parse_options(&options, text, &srp_params, current->nsproxy->net_ns, message);
	kfree(text);
	if (err)
		return srp_refuse(port, err, message);
	return srp_add_target(port, &options) ?: count;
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

static ssize_t login_history_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	return srp_history_show(to_port(dev), &to_port(dev)->logins, buf);
}
static DEVICE_ATTR_RO(login_history);

static ssize_t login_failures_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	return srp_history_show(to_port(dev), &to_port(dev)->failures, buf);
}
static DEVICE_ATTR_RO(login_failures);

static struct attribute *srp_port_attrs[] = {
	&dev_attr_add_target.attr,
	&dev_attr_ibdev.attr,
	&dev_attr_port.attr,
	&dev_attr_login_history.attr,
	&dev_attr_login_failures.attr,
	NULL
};
ATTRIBUTE_GROUPS(srp_port);

static void srp_release_port(struct device *dev)
{
	struct srp_port *port = to_port(dev);

	srp_history_free(&port->logins);
	srp_history_free(&port->failures);
	kfree(port);
}

static struct class srp_class = {
	.name = "infiniband_srp",
	.dev_groups = srp_port_groups,
	.dev_release = srp_release_port,
};

static void srp_port_event(struct ib_event_handler *handler, struct ib_event *event)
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

static int srp_add_port(struct ib_device *device, u32 num, struct list_head *ports)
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
	INIT_IB_EVENT_HANDLER(&port->events, device, srp_port_event);
	ib_register_event_handler(&port->events);
	list_add_tail(&port->device_entry, ports);
	return 0;
}

static void srp_port_start_closing(struct srp_port *port)
{
	struct srp_target *target;

	guard(spinlock)(&port->lock);
	port->closing = true;
	list_for_each_entry(target, &port->targets, port_entry)
		srp_target_enter(target, SRP_REMOVING);
	wake_up_all(&port->wait);
}

static bool srp_port_is_empty(struct srp_port *port)
{
	guard(spinlock)(&port->lock);
	return list_empty(&port->targets);
}

static void srp_remove_device(struct ib_device *device, void *data)
{
	struct list_head *ports = data;
	struct srp_port *port, *next;

	/* Cancel the logins first: removing add_target waits for its writers. */
	list_for_each_entry(port, ports, device_entry)
		srp_port_start_closing(port);
	list_for_each_entry_safe(port, next, ports, device_entry) {
		wait_event(port->wait, srp_port_is_empty(port));
		ib_unregister_event_handler(&port->events);
		device_unregister(&port->dev);
	}
	kfree(ports);
}

static void srp_rename_device(struct ib_device *device, void *data)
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

static int srp_add_device(struct ib_device *device)
{
	struct list_head *ports = kmalloc(sizeof(*ports), GFP_KERNEL);
	u32 num;
	int err;

	if (!ports)
		return -ENOMEM;
	INIT_LIST_HEAD(ports);
	rdma_for_each_port(device, num) {
		err = srp_add_port(device, num, ports);
		if (err) {
			srp_remove_device(device, ports);
			return err;
		}
	}
	ib_set_client_data(device, &srp_client, ports);
	return 0;
}

static struct ib_client srp_client = {
	.name = "srp",
	.add = srp_add_device,
	.remove = srp_remove_device,
	.rename = srp_rename_device,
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

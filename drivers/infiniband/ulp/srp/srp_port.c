// SPDX-License-Identifier: GPL-2.0
#undef pr_fmt
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/nsproxy.h>
#include <linux/sched/signal.h>

#include "srp_host.h"
#include "srp_port.h"
#include "srp_target.h"
#include "srp_work.h"

#define SRP_MAX_TARGETS		512	/* per port */
#define SRP_HISTORY_LINES	16
#define WRITER_CHECK		(HZ / 20)

struct srp_history {
	char *lines[SRP_HISTORY_LINES];
	unsigned int next;
};

struct srp_port {
	struct device dev;
	struct ib_device *device;
	u32 num;
	struct ib_event_handler events;
	struct list_head device_entry;

	/* Guards the fields below. Never taken in an interrupt; nests outside a target's locks. */
	spinlock_t lock;
	bool closing;
	struct list_head members;
	struct srp_history logins, failures;
	/* Woken when a target has left, or has finished its first login. */
	wait_queue_head_t wait;
};

/* A target's place on its port. Guarded by the port's lock, and freed when the target is gone. */
struct srp_member {
	struct list_head entry;
	struct srp_port *port;
	struct Scsi_Host *host;
	/* Whose write to add_target a signal has interrupted, and may now come again; or NULL. */
	struct pid *interrupted;
	struct delayed_work writer_work;
};

#define to_port(p) container_of(p, struct srp_port, dev)

/* Takes @line over. It may be NULL. */
static void add_line(struct srp_port *port, struct srp_history *history, char *line)
{
	if (!line)
		return;
	scoped_guard(spinlock, &port->lock) {
		swap(line, history->lines[history->next]);
		history->next = (history->next + 1) % SRP_HISTORY_LINES;
	}
	kfree(line);
}

/* Add a line to the port's history of logins. */
static __printf(2, 3) void record(struct srp_port *port, const char *format, ...)
{
	time64_t now = ktime_get_real_seconds();
	va_list args;
	struct va_format message = { .fmt = format, .va = &args };
	char *line;

	va_start(args, format);
	line = kasprintf(GFP_KERNEL, "%ptT%c %pV\n", &now, 'Z', &message);
	va_end(args);
	add_line(port, &port->logins, line);
}

static const struct srp_options *options_of(struct Scsi_Host *host)
{
	return &srp_target_config(shost_priv(host))->options;
}

static void record_login(struct srp_port *port, struct Scsi_Host *host, const char *line)
{
	record(port, "host%u id_ext=%016llx %s", host->host_no, options_of(host)->id_ext, line);
}

static void srp_member_record(void *owner, const char *line)
{
	struct srp_member *member = owner;

	record_login(member->port, member->host, line);
}

static void srp_member_connected(void *owner)
{
	struct srp_member *member = owner;

	wake_up_all(&member->port->wait);
}

static void srp_member_gone(void *owner)
{
	struct srp_member *member = owner;
	struct srp_port *port = member->port;

	/* Whoever has the lock after this sees the state, and does not start that work. */
	spin_lock(&port->lock);
	spin_unlock(&port->lock);
	cancel_delayed_work_sync(&member->writer_work);
	guard(spinlock)(&port->lock);
	list_del(&member->entry);
	put_pid(member->interrupted);
	kfree(member);
	wake_up_all(&port->wait);
}

static const struct srp_target_ops srp_member_ops = {
	.add_host = srp_host_add,
	.record = srp_member_record,
	.connected = srp_member_connected,
	.gone = srp_member_gone,
};

static bool same_nexus(const struct srp_options *a, const struct srp_options *b)
{
	return a->id_ext == b->id_ext && a->ioc_guid == b->ioc_guid &&
	       a->initiator_ext == b->initiator_ext;
}

/* -EAGAIN means that a twin is coming or going, and that its fate decides ours. */
static int enrol(struct srp_port *port, struct srp_member *member)
{
	struct srp_member *other;
	unsigned int count = 0;

	guard(spinlock)(&port->lock);
	if (port->closing)
		return -ENODEV;
	list_for_each_entry(other, &port->members, entry) {
		enum srp_target_state state = srp_target_state(shost_priv(other->host));

		if (same_nexus(options_of(other->host), options_of(member->host)))
			return state == SRP_LIVE || state == SRP_RECONNECTING ? -EEXIST : -EAGAIN;
		count++;
	}
	if (count >= SRP_MAX_TARGETS)
		return -ENOSPC;
	list_add_tail(&member->entry, &port->members);
	srp_target_start(shost_priv(member->host), &srp_member_ops, member);
	return 0;
}

static int refuse(struct srp_port *port, int err, const char *why)
{
	pr_err("%s: add_target refused: %s\n", dev_name(&port->dev), why);
	record(port, "add_target refused: %s", why);
	return err;
}

static bool has_exited(struct pid *pid)
{
	struct task_struct *task;

	guard(rcu)();
	task = pid_task(pid, PIDTYPE_PID);
	return !task || READ_ONCE(task->exit_state);
}

/* A shell catches SIGINT and SIGTERM, and dies of them only afterwards. */
static void srp_writer_work(struct work_struct *work)
{
	struct srp_member *member = container_of(work, struct srp_member, writer_work.work);
	struct srp_target *target = shost_priv(member->host);

	guard(spinlock)(&member->port->lock);
	if (!member->interrupted || !srp_target_is_starting(target))
		return;
	if (has_exited(member->interrupted))
		srp_target_remove(target);
	else
		queue_delayed_work(srp_wq[SRP_WQ_TIMER], &member->writer_work, WRITER_CHECK);
}

static int start_target(struct srp_port *port, struct Scsi_Host *host)
{
	struct srp_member *member = kzalloc(sizeof(*member), GFP_KERNEL);
	int err;

	if (!member)
		return -ENOMEM;
	member->port = port;
	member->host = host;
	INIT_DELAYED_WORK(&member->writer_work, srp_writer_work);
	wait_event_interruptible(port->wait, (err = enrol(port, member)) != -EAGAIN);
	if (!err)
		return 0;
	kfree(member);
	if (err == -EEXIST)
		refuse(port, err, "already logged in with this id_ext, ioc_guid and initiator_ext");
	else if (err == -ENOSPC)
		refuse(port, err,
		       "a port can have at most " __stringify(SRP_MAX_TARGETS) " targets");
	return err == -EAGAIN ? -ERESTARTSYS : err;
}

/* The host that this very write has started before a signal came, with a reference; or NULL. */
static struct Scsi_Host *resume_write(struct srp_port *port, const struct srp_options *options)
{
	struct srp_member *member;

	guard(spinlock)(&port->lock);
	list_for_each_entry(member, &port->members, entry) {
		if (member->interrupted != task_pid(current) ||
		    memcmp(options_of(member->host), options, sizeof(*options)) ||
		    srp_target_state(shost_priv(member->host)) >= SRP_REMOVING)
			continue;
		put_pid(member->interrupted);
		member->interrupted = NULL;
		get_device(&member->host->shost_gendev);
		return member->host;
	}
	return NULL;
}

static void interrupt_write(struct srp_port *port, struct Scsi_Host *host)
{
	struct srp_member *member;

	guard(spinlock)(&port->lock);
	list_for_each_entry(member, &port->members, entry) {
		if (member->host != host || srp_target_state(shost_priv(host)) >= SRP_REMOVING)
			continue;
		member->interrupted = get_pid(task_pid(current));
		queue_delayed_work(srp_wq[SRP_WQ_TIMER], &member->writer_work, WRITER_CHECK);
	}
}

#define SCAN_CUT "the connection was lost during the LUN scan"

/* For programs, which should not have to understand the words. */
static void record_failure(struct srp_port *port, struct Scsi_Host *host, int err)
{
	struct srp_target_status *status __free(kfree) = kmalloc(sizeof(*status), GFP_KERNEL);
	const struct srp_options *options = options_of(host);

	if (!status)
		return;
	srp_target_status(shost_priv(host), status);
	add_line(port, &port->failures,
		 kasprintf(GFP_KERNEL, "%016llx %016llx %016llx %d %u 0x%08x %s: %s\n",
			   options->id_ext, options->ioc_guid, options->initiator_ext, -err,
			   status->reject, status->refusal, status->chain,
			   err == -ECONNABORTED ? SCAN_CUT : status->last_error));
}

static int await_target(struct srp_port *port, struct Scsi_Host *host)
{
	static const char cut[] = "login failed: " SCAN_CUT;
	int err = srp_target_await(shost_priv(host));

	if (err == -ERESTARTSYS && fatal_signal_pending(current)) {
		srp_target_remove(shost_priv(host));
	} else if (err == -ERESTARTSYS) {
		interrupt_write(port, host);
	} else if (err == -ECONNABORTED) {
		pr_err("host%u: %s\n", host->host_no, cut);
		record_login(port, host, cut);
	}
	if (err && err != -ERESTARTSYS)
		record_failure(port, host, err);
	return err;
}

static int add_target(struct srp_port *port, const struct srp_options *options)
{
	struct Scsi_Host *host = resume_write(port, options);
	int err = 0;

	if (!host) {
		host = srp_host_alloc();
		if (!host)
			return -ENOMEM;
		srp_target_init(host, port->device, port->num, options);
		err = start_target(port, host);
	}
	err = err ?: await_target(port, host);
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
static ssize_t show_history(struct srp_port *port, const struct srp_history *history, char *buf)
{
	int age, len = 0;

	guard(spinlock)(&port->lock);
	for (age = 1; age <= SRP_HISTORY_LINES; age++) {
		const char *line = history->lines[(history->next - age) % SRP_HISTORY_LINES];

		if (!line || len + strlen(line) >= PAGE_SIZE)
			break;
		len += sysfs_emit_at(buf, len, "%s", line);
	}
	return len;
}

static ssize_t login_history_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	return show_history(to_port(dev), &to_port(dev)->logins, buf);
}
static DEVICE_ATTR_RO(login_history);

static ssize_t login_failures_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	return show_history(to_port(dev), &to_port(dev)->failures, buf);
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

static void release_port(struct device *dev)
{
	struct srp_port *port = to_port(dev);
	int i;

	for (i = 0; i < SRP_HISTORY_LINES; i++) {
		kfree(port->logins.lines[i]);
		kfree(port->failures.lines[i]);
	}
	kfree(port);
}

static struct class srp_class = {
	.name = "infiniband_srp",
	.dev_groups = srp_port_groups,
	.dev_release = release_port,
};

static void srp_port_event(struct ib_event_handler *handler, struct ib_event *event)
{
	struct srp_port *port = container_of(handler, struct srp_port, events);
	struct srp_member *member;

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
	list_for_each_entry(member, &port->members, entry)
		srp_target_port_event(shost_priv(member->host), event->event);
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
	INIT_LIST_HEAD(&port->members);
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

static void start_closing(struct srp_port *port)
{
	struct srp_member *member;

	guard(spinlock)(&port->lock);
	port->closing = true;
	list_for_each_entry(member, &port->members, entry)
		srp_target_remove(shost_priv(member->host));
	wake_up_all(&port->wait);
}

static bool has_no_targets(struct srp_port *port)
{
	guard(spinlock)(&port->lock);
	return list_empty(&port->members);
}

static void srp_remove_device(struct ib_device *device, void *data)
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

static int srp_add_device(struct ib_device *device)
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

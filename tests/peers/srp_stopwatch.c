// SPDX-License-Identifier: GPL-2.0
/*
 * While loaded, reads the clock around the entry points of one SCSI host's
 * driver, whichever that is, and around the verbs that it calls. For one CPU
 * under QEMU's icount, where a nanosecond is an instruction. Each account gets
 * its own time only: less what it calls, and less the cost of the probes.
 */
#include <linux/kprobes.h>
#include <linux/module.h>
#include <linux/sched/clock.h>
#include <rdma/ib_verbs.h>
#include <scsi/scsi_cmnd.h>
#include <scsi/scsi_host.h>

#define MAX_DEPTH		16
#define CALIBRATION_CALLS	256

static unsigned int host_no;
module_param_named(host, host_no, uint, 0444);
MODULE_PARM_DESC(host, "The number of the SCSI host");

static char *device_name = "softib0";
module_param_named(device, device_name, charp, 0444);
MODULE_PARM_DESC(device, "Its HCA");

enum {
	QUEUECOMMAND, COMMIT_RQS, CQ_HANDLER, OUTER,
	/* Those from here on count only when one of the above has called them. */
	FIRST_CALLEE,
	POST_SEND = FIRST_CALLEE, POST_RECV, POLL_CQ, NOTIFY_CQ, MAP_MR, SCSI_DONE, INNER,
	ACCOUNTS
};

static struct account {
	const char *name;	/* NULL: not the driver's time */
	struct kretprobe probe;
	bool armed;
	s64 own_ns;
	u64 calls, callees;
} accounts[ACCOUNTS] = {
	[QUEUECOMMAND] = { "queuecommand" },
	[COMMIT_RQS] = { "commit_rqs" },
	[CQ_HANDLER] = { "cq_handler", .probe.kp.symbol_name = "ib_poll_handler" },
	[POST_SEND] = { "post_send" },
	[POST_RECV] = { "post_recv" },
	[POLL_CQ] = { "poll_cq" },
	[NOTIFY_CQ] = { "req_notify_cq" },
	[MAP_MR] = { "map_mr_sg" },
};

/* The calls in progress. On one CPU, with no sleeper among them, they nest. */
static struct account *stack[MAX_DEPTH];
static unsigned int depth;
static u64 last_reading;

/* What a probe adds to the function that it is on, and to that function's caller. */
static s64 cost_inside, cost_outside;

static void charge_top(void)
{
	u64 now = sched_clock();

	if (depth)
		stack[depth - 1]->own_ns += now - last_reading;
	last_reading = now;
}

static int entered(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	struct account *account = container_of(get_kretprobe(instance), struct account, probe);

	/* The target's verbs run in hard interrupts. */
	if (in_hardirq() || depth == MAX_DEPTH || (!depth && account >= &accounts[FIRST_CALLEE]))
		return 1;
	charge_top();
	if (depth)
		stack[depth - 1]->callees++;
	account->calls++;
	stack[depth++] = account;
	return 0;
}

static int returned(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	charge_top();
	depth--;
	return 0;
}

static noinline void inner(void)
{
	barrier();
}

static noinline void outer(bool nest)
{
	if (nest)
		inner();
	barrier();
}

/* Time functions that do nothing. */
static void calibrate(void)
{
	void (*call)(bool nest) = outer;
	int i;

	OPTIMIZER_HIDE_VAR(call);
	guard(irqsave)();
	for (i = 0; i < CALIBRATION_CALLS; i++)
		call(true);
	cost_inside = div_s64(accounts[INNER].own_ns, CALIBRATION_CALLS);
	cost_outside = div_s64(accounts[OUTER].own_ns, CALIBRATION_CALLS) - cost_inside;
}

static int get_report(char *text, const struct kernel_param *param)
{
	const struct account *account;
	int len = 0;

	for (account = accounts; account < accounts + ACCOUNTS; account++)
		if (account->name)
			len += sysfs_emit_at(text, len, "in_%s=%lld\n", account->name,
					     account->own_ns - account->calls * cost_inside -
					     account->callees * cost_outside);
	return len;
}

static const struct kernel_param_ops report_ops = { .get = get_report };
module_param_cb(report, &report_ops, NULL, 0444);
MODULE_PARM_DESC(report, "Nanoseconds so far, by function");

static int find_verbs(struct ib_device *device)
{
	if (strcmp(dev_name(&device->dev), device_name))
		return -EOPNOTSUPP;
	accounts[POST_SEND].probe.kp.addr = (void *)device->ops.post_send;
	accounts[POST_RECV].probe.kp.addr = (void *)device->ops.post_recv;
	accounts[POLL_CQ].probe.kp.addr = (void *)device->ops.poll_cq;
	accounts[NOTIFY_CQ].probe.kp.addr = (void *)device->ops.req_notify_cq;
	accounts[MAP_MR].probe.kp.addr = (void *)device->ops.map_mr_sg;
	return 0;
}

static int find_functions(void)
{
	static struct ib_client client = { .name = KBUILD_MODNAME, .add = find_verbs };
	struct Scsi_Host *host = scsi_host_lookup(host_no);
	int err;

	if (!host)
		return -ENODEV;
	accounts[QUEUECOMMAND].probe.kp.addr = (void *)host->hostt->queuecommand;
	accounts[COMMIT_RQS].probe.kp.addr = (void *)host->hostt->commit_rqs;
	scsi_host_put(host);
	accounts[SCSI_DONE].probe.kp.addr = (void *)scsi_done;
	accounts[OUTER].probe.kp.addr = (void *)outer;
	accounts[INNER].probe.kp.addr = (void *)inner;
	err = ib_register_client(&client);
	if (err)
		return err;
	ib_unregister_client(&client);
	return accounts[POST_SEND].probe.kp.addr ? 0 : -ENODEV;
}

static void stopwatch_exit(void)
{
	struct account *account;

	for (account = accounts; account < accounts + ACCOUNTS; account++)
		if (account->armed)
			unregister_kretprobe(&account->probe);
}

static int __init stopwatch_init(void)
{
	int err = num_online_cpus() == 1 ? find_functions() : -EOPNOTSUPP;
	struct account *account;

	for (account = accounts; !err && account < accounts + ACCOUNTS; account++) {
		if (!account->probe.kp.addr && !account->probe.kp.symbol_name)
			continue;
		account->probe.entry_handler = entered;
		account->probe.handler = returned;
		account->probe.maxactive = MAX_DEPTH;
		err = register_kretprobe(&account->probe);
		account->armed = !err;
	}
	if (err)
		stopwatch_exit();
	else
		calibrate();
	return err;
}

module_init(stopwatch_init);
module_exit(stopwatch_exit);

MODULE_DESCRIPTION("Times an SRP initiator's data path, for benchmarks");
MODULE_LICENSE("GPL");

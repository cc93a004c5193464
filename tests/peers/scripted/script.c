// SPDX-License-Identifier: GPL-2.0
/* How tests drive the target: through the files in /sys/module/srp_scripted/parameters. */
#include <linux/module.h>

#include "scripted.h"

static const struct script good_behaviour = {
	.credits = 32,
	.max_it_iu = SZ_1K,
	.max_ti_iu = SZ_256,
	.login_opcode = SRP_LOGIN_RSP,
	.max_channels = UINT_MAX,
	.mute_lun = -1,
	.drop_at = -1,
};

struct script script;
struct tally tally;

module_param_named(credits, script.credits, int, 0644);
module_param_named(max_it_iu, script.max_it_iu, uint, 0644);
module_param_named(max_ti_iu, script.max_ti_iu, uint, 0644);
module_param_named(login_opcode, script.login_opcode, byte, 0644);
module_param_named(login_flags, script.login_flags, byte, 0644);
module_param_named(refusal, script.refusal, uint, 0644);
module_param_named(cm_reject, script.cm_reject, uint, 0644);
module_param_named(max_channels, script.max_channels, uint, 0644);
module_param_named(deaf, script.deaf, bool, 0644);
module_param_named(hung, script.hung, bool, 0644);
module_param_named(credit_by_request, script.credit_by_request, bool, 0644);
module_param_named(scst, script.scst, bool, 0644);
module_param_named(mode_select, script.mode_select, bool, 0644);
module_param_named(serial, script.serial, uint, 0644);
module_param_named(mute_lun, script.mute_lun, int, 0644);
module_param_named(greeting, script.greeting, int, 0644);
module_param_named(drop_at, script.drop_at, int, 0644);
module_param_named(requests, tally.requests.counter, int, 0444);
module_param_named(channels, tally.channels.counter, int, 0444);
module_param_named(held, tally.held.counter, int, 0444);
module_param_named(overdrafts, tally.overdrafts.counter, int, 0444);
module_param_named(external_tables, tally.external_tables.counter, int, 0444);
module_param_named(immediate, tally.immediate.counter, int, 0444);
module_param_named(keepalives, tally.keepalives.counter, int, 0444);
module_param_named(aborts, tally.aborts.counter, int, 0444);
module_param_named(resets, tally.resets.counter, int, 0444);
module_param_named(cred_rsps, tally.cred_rsps.counter, int, 0444);
module_param_named(aer_rsps, tally.aer_rsps.counter, int, 0444);
module_param_named(rdma_refused, tally.rdma_refused.counter, int, 0444);
module_param_named(unfired, tally.unfired.counter, int, 0444);
module_param_named(faults, script.faults.counter, int, 0444);
module_param_string(initiator_id, tally.initiator_id, sizeof(tally.initiator_id), 0444);
module_param_string(target_id, tally.target_id, sizeof(tally.target_id), 0444);

static const char *const fault_names[] = {
	[FAULT_HOLD] = "hold",
	[FAULT_SENSE] = "sense",
	[FAULT_SENSE_AFTER_CODE] = "sense-after-code",
	[FAULT_LONG_SENSE] = "long-sense",
	[FAULT_LONG_RESPONSE_DATA] = "long-response-data",
	[FAULT_RESPONSE_CODE] = "response-code",
	[FAULT_HALF] = "half",
	[FAULT_NOTHING] = "nothing",
	[FAULT_HUGE_RESIDUAL] = "huge-residual",
	[FAULT_OVERFLOW] = "overflow",
	[FAULT_SHORT] = "short",
	[FAULT_UNKNOWN_TAG] = "unknown-tag",
	[FAULT_STALE_TAG] = "stale-tag",
	[FAULT_TWICE] = "twice",
	[FAULT_KEEP_CREDIT] = "keep-credit",
	[FAULT_WRONG_DIRECTION] = "wrong-direction",
	[FAULT_PAST_THE_END] = "past-the-end",
	[FAULT_UNSAID] = "unsaid",
	[FAULT_BUSY] = "busy",
	[FAULT_TASK_SET_FULL] = "task-set-full",
	[FAULT_NOT_READY] = "not-ready",
};

/* "NAME [COUNT]", for the next COUNT reads and writes. A COUNT of 0 withdraws a fault. */
static int set_fault(const char *text, const struct kernel_param *param)
{
	int fault, left, count = 1;
	char name[24];

	if (sscanf(text, "%23s %d", name, &count) < 1)
		return -EINVAL;
	fault = sysfs_match_string(fault_names, name);
	if (fault < 0)
		return fault;
	script.fault = fault;
	left = atomic_xchg(&script.faults, count);
	if (count)
		atomic_add(left, &tally.unfired);
	return 0;
}
module_param_call(fault, set_fault, NULL, NULL, 0200);

static int set_reaction(const char *text, const struct kernel_param *param)
{
	static const char *const names[] = {
		[REACT_OBEY] = "obey",
		[REACT_REFUSE] = "refuse",
		[REACT_IGNORE] = "ignore",
		[REACT_FINISH_FIRST] = "finish-first",
		[REACT_PRETEND] = "pretend",
	};
	int reaction = sysfs_match_string(names, text);

	if (reaction < 0)
		return reaction;
	*(int *)param->arg = reaction;
	return 0;
}
module_param_call(on_abort, set_reaction, NULL, &script.on_abort, 0200);
module_param_call(on_reset, set_reaction, NULL, &script.on_reset, 0200);

static void order_disconnect(struct connection *c, int unused)
{
	connection_close(c);
}

/* "NAME [NUMBER]", carried out at once on every channel. */
static int set_order(const char *text, const struct kernel_param *param)
{
	static const struct {
		const char *name;
		void (*action)(struct connection *c, int argument);
	} orders[] = {
		{ "release", order_release },
		{ "credit", order_credit },
		{ "event", order_event },
		{ "logout", order_logout },
		{ "opcode", order_opcode },
		{ "strays", order_strays },
		{ "touch", order_touch },
		{ "touch-held", order_touch_held },
		{ "disconnect", order_disconnect },
	};
	int i, argument = 0;
	char name[16];

	if (sscanf(text, "%15s %i", name, &argument) < 1)
		return -EINVAL;
	for (i = 0; i < ARRAY_SIZE(orders); i++) {
		if (!strcmp(name, orders[i].name)) {
			visit_connections(orders[i].action, argument);
			return 0;
		}
	}
	return -EINVAL;
}
module_param_call(order, set_order, NULL, NULL, 0200);

/* Any write restores the settings, and zeroes the counts of events. */
static int set_behave(const char *text, const struct kernel_param *param)
{
	script = good_behaviour;
	memset_startat(&tally, 0, requests);
	return 0;
}
module_param_call(behave, set_behave, NULL, NULL, 0200);

static int __init scripted_init(void)
{
	int err = disk_create();

	if (err)
		return err;
	script = good_behaviour;
	err = connections_start();
	if (err)
		disk_destroy();
	return err;
}

static void __exit scripted_exit(void)
{
	connections_stop();
	disk_destroy();
}

module_init(scripted_init);
module_exit(scripted_exit);

MODULE_DESCRIPTION("An SRP target that misbehaves to order, for tests");
MODULE_LICENSE("GPL");

// SPDX-License-Identifier: GPL-2.0
/* ib_srp: a SCSI RDMA Protocol initiator. Parameters, loading and unloading. */
#undef pr_fmt
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/module.h>

#include "lu.h"

#define DEFAULT_CMD_SG_ENTRIES	12

struct srp_params srp_params = {
	.register_always = true,
	.topspin_workarounds = 1,
	.use_imm_data = true,
	.max_imm_data = 8192,
	.max_copy_data = 4096,
	.reconnect_delay = SRP_RECONNECT_DELAY,
	.fast_io_fail_tmo = SRP_FAST_IO_FAIL_TMO,
	.dev_loss_tmo = SRP_DEV_LOSS_TMO,
	.keepalive_ms = SRP_KEEPALIVE_AUTO,
	.write_grace_ms = 10000,
};

static unsigned int srp_sg_tablesize;
module_param(srp_sg_tablesize, uint, 0444);
MODULE_PARM_DESC(srp_sg_tablesize, "Old name of cmd_sg_entries");

module_param_named(cmd_sg_entries, srp_params.cmd_sg_entries, uint, 0444);
MODULE_PARM_DESC(cmd_sg_entries, "Descriptors that one SRP_CMD may hold, up to 255 (default 12)");

module_param_named(indirect_sg_entries, srp_params.indirect_sg_entries, uint, 0444);
MODULE_PARM_DESC(indirect_sg_entries, "Segments per command, unless sg_tablesize is given");

module_param_named(allow_ext_sg, srp_params.allow_ext_sg, bool, 0444);
MODULE_PARM_DESC(allow_ext_sg, "Let targets fetch descriptors that do not fit in an SRP_CMD");

module_param_named(register_always, srp_params.register_always, bool, 0444);
MODULE_PARM_DESC(register_always, "N: send one-segment buffers under an rkey for all of memory");

module_param_named(never_register, srp_params.never_register, bool, 0444);
MODULE_PARM_DESC(never_register, "Y: send every buffer under an rkey for all of memory");

module_param_named(topspin_workarounds, srp_params.topspin_workarounds, int, 0444);
MODULE_PARM_DESC(topspin_workarounds, "Use the port ID that Topspin and Cisco targets expect");

module_param_named(use_imm_data, srp_params.use_imm_data, bool, 0644);
MODULE_PARM_DESC(use_imm_data, "Ask to send small writes together with their commands");

module_param_named(max_imm_data, srp_params.max_imm_data, uint, 0644);
MODULE_PARM_DESC(max_imm_data, "Bytes in the largest such write (default 8192)");

module_param_named(ch_count, srp_params.ch_count, uint, 0444);
MODULE_PARM_DESC(ch_count,
		 "Channels per target, at most one per CPU (default: 4 per NUMA node, or one per vector if more)");

/* If the driver is built in, the module's name comes first. */
static const char *srp_param_name(const struct kernel_param *param)
{
	const char *dot = strchr(param->name, '.');

	return dot ? dot + 1 : param->name;
}

/* All of the parameters below have 32 bits, and are read as the option of that name is. */
static int srp_set_param(const char *text, const struct kernel_param *param)
{
	struct srp_params new = srp_params;
	u32 *value = (void *)&new + (param->arg - (void *)&srp_params);
	const char *name = srp_param_name(param);
	char word[32], message[SRP_MESSAGE_LEN];

	/* No valid value is this long, and an empty one is refused with the same message. */
	if (strscpy(word, skip_spaces(text), sizeof(word)) < 0)
		word[0] = '\0';
	if (srp_parse_setting(name, value, word, message)) {
		pr_err("%s\n", message);
		return -EINVAL;
	}
	if (srp_tmo_valid(new.reconnect_delay, new.fast_io_fail_tmo, new.dev_loss_tmo)) {
		pr_err("%s=%d does not fit: " SRP_TIMEOUT_RULES "\n", name, *value);
		return -EINVAL;
	}
	WRITE_ONCE(*(u32 *)param->arg, *value);
	return 0;
}

static int srp_get_param(char *text, const struct kernel_param *param)
{
	return srp_print_setting(srp_param_name(param), param->arg, text, PAGE_SIZE);
}

static const struct kernel_param_ops srp_param_ops = {
	.set = srp_set_param,
	.get = srp_get_param,
};

module_param_cb(max_copy_data, &srp_param_ops, &srp_params.max_copy_data, 0644);
MODULE_PARM_DESC(max_copy_data,
		 "Bytes in the largest read whose data is copied, not registered; 0 for none (default 4096)");

module_param_cb(ack_timeout_ms, &srp_param_ops, &srp_params.ack_timeout_ms, 0644);
MODULE_PARM_DESC(ack_timeout_ms,
		 "How long the HCA waits for an acknowledgment (default 0: as the path says)");

module_param_cb(keepalive_ms, &srp_param_ops, &srp_params.keepalive_ms, 0644);
MODULE_PARM_DESC(keepalive_ms,
		 "Test a connection after this long a silence; 0 is never (default auto: 5000, and only while idle)");

module_param_cb(write_grace_ms, &srp_param_ops, &srp_params.write_grace_ms, 0644);
MODULE_PARM_DESC(write_grace_ms,
		 "How long to hold a write that was unanswered when its connection ended (default 10000)");

module_param_cb(write_fence, &srp_param_ops, &srp_params.write_fence, 0644);
MODULE_PARM_DESC(write_fence,
		 "When to reset a LUN to prove that such a write is over: overlap (default), ordered or none");

module_param_cb(reconnect_delay, &srp_param_ops, &srp_params.reconnect_delay, 0644);
MODULE_PARM_DESC(reconnect_delay, "Seconds between reconnects once I/O is being failed, or off");

module_param_cb(fast_io_fail_tmo, &srp_param_ops, &srp_params.fast_io_fail_tmo, 0644);
MODULE_PARM_DESC(fast_io_fail_tmo,
		 "Seconds that I/O waits for a lost connection before it fails, or off");

module_param_cb(dev_loss_tmo, &srp_param_ops, &srp_params.dev_loss_tmo, 0644);
MODULE_PARM_DESC(dev_loss_tmo,
		 "Seconds from when I/O begins to wait until the disks are removed, or off");

static u32 srp_within(const char *name, u32 value, u32 min, u32 max)
{
	u32 allowed = clamp(value, min, max);

	if (allowed != value)
		pr_warn("%s must be from %u to %u; using %u\n", name, min, max, allowed);
	return allowed;
}

static void srp_adjust_params(struct srp_params *params)
{
	if (srp_sg_tablesize)
		pr_warn("srp_sg_tablesize is an old name; use cmd_sg_entries\n");
	params->cmd_sg_entries =
		srp_within("cmd_sg_entries",
			   params->cmd_sg_entries ?: srp_sg_tablesize ?: DEFAULT_CMD_SG_ENTRIES,
			   1, SRP_MAX_CMD_SG_ENTRIES);
	params->indirect_sg_entries_set = params->indirect_sg_entries;
	params->indirect_sg_entries =
		srp_within("indirect_sg_entries",
			   params->indirect_sg_entries ?: params->cmd_sg_entries,
			   params->cmd_sg_entries, SG_MAX_SEGMENTS);
}

/* In the order of srp.h. */
static const struct {
	struct workqueue_struct **queue;
	const char *name;
	unsigned int flags;
} srp_workqueues[] = {
	{ &srp_remove_wq, "remove" },
	{ &srp_scan_wq, "scan" },
	{ &srp_lu_wq, "lu", WQ_MEM_RECLAIM },
	{ &srp_state_wq, "state", WQ_MEM_RECLAIM },
	{ &srp_login_wq, "login", WQ_MEM_RECLAIM },
	{ &srp_timer_wq, "timer", WQ_MEM_RECLAIM },
};

static int srp_workqueues_create(void)
{
	int i;

	for (i = 0; i < ARRAY_SIZE(srp_workqueues); i++) {
		*srp_workqueues[i].queue = alloc_workqueue("srp_%s",
							   WQ_UNBOUND | srp_workqueues[i].flags,
							   WQ_MAX_ACTIVE, srp_workqueues[i].name);
		if (!*srp_workqueues[i].queue)
			return -ENOMEM;
	}
	return 0;
}

static void srp_release_shared(void)
{
	int i;

	for (i = 0; i < ARRAY_SIZE(srp_workqueues) && *srp_workqueues[i].queue; i++)
		destroy_workqueue(*srp_workqueues[i].queue);
	ib_sa_unregister_client(&srp_sa_client);
	srp_transport_unregister();
}

static int __init srp_init(void)
{
	int err;

	srp_adjust_params(&srp_params);
	srp_doubt_init();
	ib_sa_register_client(&srp_sa_client);
	err = srp_transport_register() ?: srp_workqueues_create() ?: srp_ports_register();
	if (err)
		srp_release_shared();
	return err;
}

static void __exit srp_exit(void)
{
	srp_ports_unregister();
	srp_lus_destroy();
	srp_release_shared();
}

module_init(srp_init);
module_exit(srp_exit);

MODULE_DESCRIPTION("SCSI RDMA Protocol initiator");
MODULE_LICENSE("GPL");
MODULE_VERSION(SRP_VERSION);

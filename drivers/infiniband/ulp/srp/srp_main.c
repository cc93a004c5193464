// SPDX-License-Identifier: GPL-2.0
/* ib_srp: a SCSI RDMA Protocol initiator. Parameters, loading and unloading. */
#undef pr_fmt
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/module.h>
#include <scsi/scsi_host.h>
#include <scsi/scsi_transport_srp.h>

#include "srp_cm.h"
#include "srp_host.h"
#include "srp_port.h"
#include "srp_work.h"

#define DEFAULT_CMD_SG_ENTRIES	12
#define WORD_LEN		16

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

/* Copy a parameter's value without the spaces and the line end around it. */
static bool take_word(char word[WORD_LEN], const char *text)
{
	if (strscpy(word, skip_spaces(text), WORD_LEN) < 0)
		return false;
	strim(word);
	return true;
}

static int set_number(const char *text, const struct kernel_param *param, unsigned int most)
{
	char word[WORD_LEN];

	if (take_word(word, text) && !param_set_uint_minmax(word, param, 0, most))
		return 0;
	pr_err("%s must be a number from 0 to %u\n", param->name, most);
	return -EINVAL;
}

static int set_copy(const char *text, const struct kernel_param *param)
{
	return set_number(text, param, SRP_MAX_COPY_LEN);
}

static const struct kernel_param_ops copy_ops = {
	.set = set_copy,
	.get = param_get_uint,
};

module_param_cb(max_copy_data, &copy_ops, &srp_params.max_copy_data, 0644);
MODULE_PARM_DESC(max_copy_data,
		 "Bytes in the largest command whose data is copied, not mapped; 0 for none (default 4096)");

static int set_ack_timeout(const char *text, const struct kernel_param *param)
{
	return set_number(text, param, SRP_MAX_ACK_TIMEOUT_MS);
}

static const struct kernel_param_ops ack_timeout_ops = {
	.set = set_ack_timeout,
	.get = param_get_uint,
};

module_param_cb(ack_timeout_ms, &ack_timeout_ops, &srp_params.ack_timeout_ms, 0644);
MODULE_PARM_DESC(ack_timeout_ms,
		 "How long the HCA waits for an acknowledgment (default 0: as the path says)");

/* Any number asks for haste, so the default needs a word of its own. */
static int set_keepalive(const char *text, const struct kernel_param *param)
{
	char word[WORD_LEN];

	if (!take_word(word, text) || strcasecmp(word, "auto"))
		return set_number(text, param, SRP_MAX_KEEPALIVE_MS);
	WRITE_ONCE(*(unsigned int *)param->arg, SRP_KEEPALIVE_AUTO);
	return 0;
}

static int get_keepalive(char *text, const struct kernel_param *param)
{
	unsigned int ms = *(unsigned int *)param->arg;

	return ms == SRP_KEEPALIVE_AUTO ? sysfs_emit(text, "auto\n") : sysfs_emit(text, "%u\n", ms);
}

static const struct kernel_param_ops keepalive_ops = {
	.set = set_keepalive,
	.get = get_keepalive,
};

module_param_cb(keepalive_ms, &keepalive_ops, &srp_params.keepalive_ms, 0644);
MODULE_PARM_DESC(keepalive_ms,
		 "Test a connection after this long a silence; 0 is never (default auto: 5000, with patient timers)");

static int set_grace(const char *text, const struct kernel_param *param)
{
	return set_number(text, param, SRP_MAX_WRITE_GRACE_MS);
}

static const struct kernel_param_ops grace_ops = {
	.set = set_grace,
	.get = param_get_uint,
};

module_param_cb(write_grace_ms, &grace_ops, &srp_params.write_grace_ms, 0644);
MODULE_PARM_DESC(write_grace_ms,
		 "How long to hold a write that was unanswered when its connection ended (default 10000)");

static int set_fence(const char *text, const struct kernel_param *param)
{
	char word[WORD_LEN];

	if (take_word(word, text) && srp_parse_fence(param->arg, word))
		return 0;
	pr_err("%s must be none or ordered\n", param->name);
	return -EINVAL;
}

static int get_fence(char *text, const struct kernel_param *param)
{
	return sysfs_emit(text, "%s\n", srp_fence_name(*(enum srp_write_fence *)param->arg));
}

static const struct kernel_param_ops fence_ops = {
	.set = set_fence,
	.get = get_fence,
};

module_param_cb(write_fence, &fence_ops, &srp_params.write_fence, 0644);
MODULE_PARM_DESC(write_fence,
		 "ordered: end that hold with an ORDERED command, if the target honours it (default none)");

static int set_timeout(const char *text, const struct kernel_param *param)
{
	struct srp_params new = srp_params;
	int *field = (void *)&new + (param->arg - (void *)&srp_params);
	char word[WORD_LEN];

	if (!take_word(word, text))
		return -EINVAL;
	if (!srp_parse_timeout(field, word)) {
		pr_err("%s must be a number of seconds, or off\n", param->name);
		return -EINVAL;
	}
	if (srp_tmo_valid(new.reconnect_delay, new.fast_io_fail_tmo, new.dev_loss_tmo)) {
		pr_err("%s=%d does not fit: " SRP_TIMEOUT_RULES "\n", param->name, *field);
		return -EINVAL;
	}
	WRITE_ONCE(*(int *)param->arg, *field);
	return 0;
}

static int get_timeout(char *text, const struct kernel_param *param)
{
	int seconds = *(int *)param->arg;

	return seconds < 0 ? sysfs_emit(text, "off\n") : sysfs_emit(text, "%d\n", seconds);
}

static const struct kernel_param_ops timeout_ops = {
	.set = set_timeout,
	.get = get_timeout,
};

module_param_cb(reconnect_delay, &timeout_ops, &srp_params.reconnect_delay, 0644);
MODULE_PARM_DESC(reconnect_delay, "Seconds between reconnects once I/O is being failed, or off");

module_param_cb(fast_io_fail_tmo, &timeout_ops, &srp_params.fast_io_fail_tmo, 0644);
MODULE_PARM_DESC(fast_io_fail_tmo, "Seconds from a lost connection to failing its I/O, or off");

module_param_cb(dev_loss_tmo, &timeout_ops, &srp_params.dev_loss_tmo, 0644);
MODULE_PARM_DESC(dev_loss_tmo, "Seconds from a lost connection to removing its disks, or off");

static unsigned int within(const char *name, unsigned int value, unsigned int min, unsigned int max)
{
	unsigned int allowed = clamp(value, min, max);

	if (allowed != value)
		pr_warn("%s must be from %u to %u; using %u\n", name, min, max, allowed);
	return allowed;
}

static void adjust_params(struct srp_params *params)
{
	if (srp_sg_tablesize)
		pr_warn("srp_sg_tablesize is an old name; use cmd_sg_entries\n");
	params->cmd_sg_entries =
		within("cmd_sg_entries",
		       params->cmd_sg_entries ?: srp_sg_tablesize ?: DEFAULT_CMD_SG_ENTRIES,
		       1, SRP_MAX_CMD_SG_ENTRIES);
	params->indirect_sg_entries_set = params->indirect_sg_entries;
	params->indirect_sg_entries =
		within("indirect_sg_entries", params->indirect_sg_entries ?: params->cmd_sg_entries,
		       params->cmd_sg_entries, SG_MAX_SEGMENTS);
}

static void release_shared(void)
{
	srp_workqueues_destroy();
	ib_sa_unregister_client(&srp_sa_client);
	srp_transport_unregister();
}

static int __init srp_init(void)
{
	int err;

	adjust_params(&srp_params);
	ib_sa_register_client(&srp_sa_client);
	err = srp_transport_register() ?: srp_workqueues_create() ?: srp_ports_register();
	if (err)
		release_shared();
	return err;
}

static void __exit srp_exit(void)
{
	srp_ports_unregister();
	release_shared();
}

module_init(srp_init);
module_exit(srp_exit);

MODULE_DESCRIPTION("SCSI RDMA Protocol initiator");
MODULE_LICENSE("GPL");
MODULE_VERSION(SRP_VERSION);

// SPDX-License-Identifier: GPL-2.0
/* The "control" file, which acts on the fabric, and the "counters" file. */
#undef pr_fmt
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/debugfs.h>
#include <linux/string_helpers.h>

#include "chassis.h"
#include "control.h"
#include "cq.h"
#include "fault.h"
#include "link.h"
#include "log.h"
#include "queue.h"

#define MAX_LINE	127
#define MAX_DELAY_MS	600000

/* Keeps HCAs from coming and going. */
static DEFINE_MUTEX(control_mutex);

static int parse_hca_name(const char *word, unsigned int *index)
{
	size_t prefix = str_has_prefix(word, "softib");

	return prefix && !kstrtouint(word + prefix, 10, index) ? 0 : -EINVAL;
}

static int parse_hca(const char *word, struct softib_hca **hca)
{
	unsigned int index;

	if (parse_hca_name(word, &index))
		return -EINVAL;
	*hca = softib_find_hca(index);
	return *hca ? 0 : -ENODEV;
}

static int parse_hex_or_any(const char *word, u32 limit, u32 *value)
{
	*value = SOFTIB_ANY;
	if (!strcmp(word, "any"))
		return 0;
	return kstrtou32(word, 16, value) || *value > limit ? -EINVAL : 0;
}

static int start_log(char **word)
{
	return softib_log_start();
}

static int parse_port(char *word, struct softib_port **port)
{
	struct softib_hca *hca;
	unsigned int num;
	int err;

	err = parse_hca(strsep(&word, "/"), &hca);
	if (err)
		return err;
	if (!word || kstrtouint(word, 10, &num))
		return -EINVAL;
	if (!num || num > hca->node.port_count)
		return -ENODEV;
	*port = &hca->ports[num];
	return 0;
}

static int set_link(char **word)
{
	struct softib_port *port;
	int err;

	err = parse_port(word[1], &port);
	if (err)
		return err;
	guard(spinlock_irqsave)(&softib_lock);
	if (!strcmp(word[2], "silent"))
		port->silent = true;
	else if (!strcmp(word[2], "up") || !strcmp(word[2], "down"))
		softib_set_link(port, !strcmp(word[2], "up"));
	else
		return -EINVAL;
	return 0;
}

static int set_mtu(char **word)
{
	struct softib_port *port;
	int bytes, err;

	if (kstrtoint(word[2], 10, &bytes) ||
	    ib_mtu_enum_to_int(ib_mtu_int_to_enum(bytes)) != bytes)
		return -EINVAL;
	err = parse_port(word[1], &port);
	if (err)
		return err;
	guard(spinlock_irqsave)(&softib_lock);
	softib_set_mtu(port, ib_mtu_int_to_enum(bytes));
	return 0;
}

static int plug(char **word)
{
	unsigned int index;

	return parse_hca_name(word[1], &index) ?: softib_plug(index);
}

static int unplug(char **word)
{
	unsigned int index;

	return parse_hca_name(word[1], &index) ?: softib_unplug(index);
}

static int break_connections(char **word)
{
	struct softib_hca *hca;
	struct softib_qp *qp;
	unsigned long qpn;
	int err;

	err = parse_hca(word[1], &hca);
	if (err)
		return err;
	guard(spinlock_irqsave)(&softib_lock);
	xa_for_each(&hca->qps, qpn, qp) {
		if (qp->ibqp.qp_type != IB_QPT_RC || !softib_qp_receives(qp))
			continue;
		if (!strcmp(word[0], "cq-error")) {
			softib_cq_fail(to_cq(qp->ibqp.recv_cq));
		} else {
			softib_qp_event(qp, IB_EVENT_QP_FATAL);
			softib_qp_fail(qp);
		}
	}
	return 0;
}

static int clear_mad_rules(char **word)
{
	if (strcmp(word[1], "off"))
		return -EINVAL;
	softib_clear_mad_rules();
	return 0;
}

static int add_mad_rule(char **word)
{
	static const char *const faults[] = {
		[SOFTIB_MAD_DROP] = "drop",
		[SOFTIB_MAD_DUPLICATE] = "duplicate",
		[SOFTIB_MAD_DELAY] = "delay",
		[SOFTIB_MAD_BUSY] = "busy",
	};
	int fault = match_string(faults, ARRAY_SIZE(faults), word[1]);
	struct softib_mad_rule rule = { .fault = fault };
	bool timed = fault == SOFTIB_MAD_DELAY;

	if (fault < 0 || timed != !!word[5] ||
	    parse_hex_or_any(word[2], U8_MAX, &rule.class) ||
	    parse_hex_or_any(word[3], U16_MAX, &rule.attribute) ||
	    kstrtou32(word[4], 10, &rule.count) || !rule.count ||
	    (word[5] && kstrtou32(word[5], 10, &rule.ms)) || rule.ms > MAX_DELAY_MS)
		return -EINVAL;
	return softib_add_mad_rule(&rule);
}

static int set_countdown(char **word)
{
	struct softib_hca *hca;
	int count, err;

	if (kstrtoint(word[2], 10, &count) || count < 0)
		return -EINVAL;
	err = parse_hca(word[1], &hca);
	if (!err)
		atomic_set(strcmp(word[0], "drop-acks") ? &hca->verbs_until_failure :
							  &hca->acks_to_drop, count);
	return err;
}

static const struct command {
	const char *name;
	int words;
	int (*run)(char **word);
	const char *arguments;
} commands[] = {
	{ "log", 1, start_log, "" },
	{ "link", 3, set_link, "softibN/PORT up|down|silent" },
	{ "mtu", 3, set_mtu, "softibN/PORT 256|512|1024|2048|4096" },
	{ "plug", 2, plug, "softibN" },
	{ "unplug", 2, unplug, "softibN" },
	{ "qp-error", 2, break_connections, "softibN" },
	{ "cq-error", 2, break_connections, "softibN" },
	{ "mad", 2, clear_mad_rules, "off" },
	{ "mad", 5, add_mad_rule, "drop|duplicate|busy CLASS ATTRIBUTE COUNT" },
	{ "mad", 6, add_mad_rule,
	  "delay CLASS ATTRIBUTE COUNT MS (at most " __stringify(MAX_DELAY_MS) ")" },
	{ "fail-verb", 3, set_countdown, "softibN K" },
	{ "drop-acks", 3, set_countdown, "softibN COUNT" },
};

static int run_command(const char *line, char **word, int words)
{
	const struct command *command;
	bool known = false;
	int err = -EINVAL;

	guard(mutex)(&control_mutex);
	for (command = commands; command < commands + ARRAY_SIZE(commands); command++) {
		if (strcmp(word[0], command->name))
			continue;
		known = true;
		if (words == command->words)
			err = command->run(word);
	}
	if (!err)
		return 0;
	pr_err("'%*pE' failed: %pe\n", (int)strlen(line), line, ERR_PTR(err));
	for (command = commands; command < commands + ARRAY_SIZE(commands); command++)
		if (err == -EINVAL && (!known || !strcmp(word[0], command->name)))
			pr_err("usage: %s %s\n", command->name, command->arguments);
	return err;
}

static ssize_t control_write(struct file *file, const char __user *text, size_t size, loff_t *pos)
{
	char line[MAX_LINE + 1] = {};
	int words, err;
	char **word;

	if (size > MAX_LINE)
		return -E2BIG;
	if (copy_from_user(line, text, size))
		return -EFAULT;
	string_lower(line, line);
	word = argv_split(GFP_KERNEL, line, &words);
	if (!word)
		return -ENOMEM;
	err = words ? run_command(strim(line), word, words) : 0;
	argv_free(word);
	return err ?: size;
}

static const struct file_operations control_fops = {
	.owner = THIS_MODULE,
	.write = control_write,
};

static unsigned int count_entries(struct xarray *array)
{
	unsigned int count = 0;
	unsigned long index;
	void *entry;

	xa_for_each(array, index, entry)
		count++;
	return count;
}

static void show_hca(struct seq_file *file, struct softib_hca *hca)
{
	guard(spinlock_irqsave)(&softib_lock);
	seq_printf(file, "softib%u qps=%u mrs=%u send_doorbells=%llu recv_doorbells=%llu",
		   hca->index, count_entries(&hca->qps), count_entries(&hca->mrs),
		   hca->count.send_doorbells, hca->count.recv_doorbells);
	seq_printf(file, " completions=%llu sends=%llu registrations=%llu invalidations=%llu",
		   hca->count.completions, hca->count.sends, hca->count.registrations,
		   hca->count.invalidations);
	seq_printf(file, " merged_segments=%llu verbs_failed=%d", hca->count.merged_segments,
		   atomic_read(&hca->verbs_failed));
	seq_printf(file, " interrupts=%llu work_requests=%llu firmware_commands=%ld orphans=%llu",
		   hca->count.interrupts, hca->count.work_requests,
		   atomic_long_read(&hca->firmware_commands), hca->count.orphans);
	seq_printf(file, " gap_registrations=%llu\n", hca->count.gap_registrations);
}

static int counters_show(struct seq_file *file, void *unused)
{
	unsigned int i;

	guard(mutex)(&control_mutex);
	for (i = 0; i < SOFTIB_MAX_HCAS; i++)
		if (softib_find_hca(i))
			show_hca(file, softib_find_hca(i));
	return 0;
}
DEFINE_SHOW_ATTRIBUTE(counters);

void softib_control_create_files(struct dentry *dir)
{
	debugfs_create_file("control", 0200, dir, NULL, &control_fops);
	debugfs_create_file("counters", 0400, dir, NULL, &counters_fops);
}

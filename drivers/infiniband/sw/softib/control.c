// SPDX-License-Identifier: GPL-2.0
/* The "control" file, which acts on the fabric, and the "counters" file. */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/debugfs.h>

#include "log.h"
#include "verbs.h"

/* Keeps HCAs from coming and going. */
static DEFINE_MUTEX(control_mutex);

static int set_link(unsigned int index, unsigned int num, const char *state)
{
	struct softib_hca *hca = softib_find_hca(index);

	if (!hca || !num || num > hca->node.port_count)
		return -ENODEV;
	guard(spinlock_irqsave)(&softib_lock);
	if (!strcmp(state, "silent"))
		hca->ports[num].silent = true;
	else if (!strcmp(state, "up") || !strcmp(state, "down"))
		softib_set_link(&hca->ports[num], !strcmp(state, "up"));
	else
		return -EINVAL;
	return 0;
}

static int break_connections(unsigned int index, bool by_cq)
{
	struct softib_hca *hca = softib_find_hca(index);
	struct softib_qp *qp;
	unsigned long qpn;

	if (!hca)
		return -ENODEV;
	guard(spinlock_irqsave)(&softib_lock);
	xa_for_each(&hca->qps, qpn, qp) {
		if (qp->ibqp.qp_type != IB_QPT_RC || !softib_qp_receives(qp))
			continue;
		if (by_cq) {
			softib_cq_fail(to_cq(qp->ibqp.recv_cq));
		} else {
			softib_qp_event(qp, IB_EVENT_QP_FATAL);
			softib_qp_fail(qp);
		}
	}
	return 0;
}

static int run_command(const char *line)
{
	unsigned int index, num;
	char word[8];

	if (!strcmp(line, "log"))
		return softib_log_start();
	if (sscanf(line, "link softib%u/%u %7s", &index, &num, word) == 3)
		return set_link(index, num, word);
	if (sscanf(line, "plug softib%u", &index) == 1)
		return softib_plug(index);
	if (sscanf(line, "unplug softib%u", &index) == 1)
		return softib_unplug(index);
	if (sscanf(line, "qp-error softib%u", &index) == 1)
		return break_connections(index, false);
	if (sscanf(line, "cq-error softib%u", &index) == 1)
		return break_connections(index, true);
	pr_err("unknown command '%*pE'\n", (int)strlen(line), line);
	return -EINVAL;
}

static ssize_t control_write(struct file *file, const char __user *text, size_t size, loff_t *pos)
{
	char line[80] = {};

	if (size >= sizeof(line))
		return -E2BIG;
	if (copy_from_user(line, text, size))
		return -EFAULT;
	guard(mutex)(&control_mutex);
	return run_command(strim(line)) ?: size;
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
	seq_printf(file, " merged_segments=%llu\n", hca->count.merged_segments);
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

// SPDX-License-Identifier: GPL-2.0
/*
 * A RAM back store for LIO whose writes stall. A write lands only when its stall is
 * over, so an old one can land after a newer one. The store sees every landing, so it
 * also counts the blocks that went back to an older version, however briefly.
 * tests/lib/store.sh drives it through LIO's files "control" and "info".
 */
#include <linux/delay.h>
#include <linux/module.h>
#include <linux/prandom.h>
#include <linux/scatterlist.h>
#include <linux/sizes.h>
#include <linux/vmalloc.h>
#include <rdma_compat.h>
#include <scsi/scsi_proto.h>
#include <target/target_core_backend.h>

#include "versions.h"

struct store {
	struct se_device dev;
	size_t size;
	u8 *data;
	struct mutex mutex;	/* guards what data points to, and the rest */
	u32 to_stall;
	u32 stall_ms;
	u32 backlog_ms;		/* for the next write, before it enters the task set */
	u32 jitter_ms;
	struct rnd_state random;
	u32 stalled;		/* by to_stall, and not landed yet */
	u32 pending;		/* for any reason */
	u32 landed;
	u32 went_back;
};

struct transfer {
	struct se_cmd *cmd;
	struct scatterlist *sgl;
	u32 nents;
	u8 *place;
};

struct late_write {
	struct delayed_work work;
	struct transfer transfer;
	bool stalled;
};

static struct workqueue_struct *landings;

static struct store *to_store(struct se_device *dev)
{
	return container_of(dev, struct store, dev);
}

static bool has_version(const u8 *block)
{
	return !memcmp(block, VERSION_PREFIX, strlen(VERSION_PREFIX));
}

static void land(struct store *store, const struct transfer *write)
{
	u8 old[VERSION_LEN];

	memcpy(old, write->place, VERSION_LEN);
	sg_copy_to_buffer(write->sgl, write->nents, write->place, write->cmd->data_length);
	store->landed++;
	if (has_version(old) && has_version(write->place) &&
	    memcmp(write->place, old, VERSION_LEN) < 0) {
		store->went_back++;
		pr_info(KBUILD_MODNAME ": block %llu went back from %.*s to %.*s\n",
			write->cmd->t_task_lba, VERSION_LEN, old, VERSION_LEN, write->place);
	}
}

static void end_stall(struct work_struct *work)
{
	struct late_write *late = container_of(work, struct late_write, work.work);
	struct store *store = to_store(late->transfer.cmd->se_dev);

	scoped_guard(mutex, &store->mutex) {
		land(store, &late->transfer);
		store->stalled -= late->stalled;
		store->pending--;
	}
	target_complete_cmd(late->transfer.cmd, SAM_STAT_GOOD);
	kfree(late);
}

static sense_reason_t start_write(struct store *store, const struct transfer *write)
{
	struct late_write *late = kzalloc(sizeof(*late), GFP_KERNEL);
	u32 ms;

	if (!late)
		return TCM_LOGICAL_UNIT_COMMUNICATION_FAILURE;
	late->transfer = *write;
	INIT_DELAYED_WORK(&late->work, end_stall);

	guard(mutex)(&store->mutex);
	if (store->to_stall) {
		store->to_stall--;
		store->stalled++;
		late->stalled = true;
		ms = store->stall_ms;
	} else {
		ms = reciprocal_scale(prandom_u32_state(&store->random), store->jitter_ms);
	}
	store->pending++;
	queue_delayed_work(landings, &late->work, msecs_to_jiffies(ms));
	return TCM_NO_SENSE;
}

static sense_reason_t execute_rw(struct se_cmd *cmd, struct scatterlist *sgl, u32 nents,
				 enum dma_data_direction direction)
{
	struct transfer transfer = { .cmd = cmd, .sgl = sgl, .nents = nents };
	u64 offset = cmd->t_task_lba * cmd->se_dev->dev_attrib.block_size;
	struct store *store = to_store(cmd->se_dev);

	if (offset >= store->size || cmd->data_length > store->size - offset)
		return TCM_ADDRESS_OUT_OF_RANGE;
	transfer.place = store->data + offset;
	if (direction == DMA_TO_DEVICE)
		return start_write(store, &transfer);
	scoped_guard(mutex, &store->mutex)
		sg_copy_from_buffer(sgl, nents, transfer.place, cmd->data_length);
	target_complete_cmd(cmd, SAM_STAT_GOOD);
	return TCM_NO_SENSE;
}

static sense_reason_t parse_cdb(struct se_cmd *cmd)
{
	static struct exec_cmd_ops ops = { .execute_rw = execute_rw };

	if (cmd->data_direction == DMA_TO_DEVICE && READ_ONCE(to_store(cmd->se_dev)->backlog_ms))
		msleep(xchg(&to_store(cmd->se_dev)->backlog_ms, 0));
	return sbc_parse_cdb(cmd, &ops);
}

static ssize_t control(struct se_device *dev, const char *text, ssize_t count)
{
	struct store *store = to_store(dev);
	u32 first, second;

	guard(mutex)(&store->mutex);
	if (sscanf(text, "size %u", &first) == 1 && !store->data) {
		store->size = (size_t)first * SZ_1M;
	} else if (sscanf(text, "stall %u %u", &first, &second) == 2) {
		store->to_stall = first;
		store->stall_ms = second;
	} else if (sscanf(text, "backlog %u", &first) == 1) {
		WRITE_ONCE(store->backlog_ms, first);
	} else if (sscanf(text, "jitter %u %u", &first, &second) == 2) {
		store->jitter_ms = first;
		prandom_seed_state(&store->random, second);
	} else {
		return -EINVAL;
	}
	return count;
}

static ssize_t show_info(struct se_device *dev, char *text)
{
	struct store *store = to_store(dev);

	guard(mutex)(&store->mutex);
	return sprintf(text, " to_stall=%u stalled=%u pending=%u landed=%u went_back=%u\n",
		       store->to_stall, store->stalled, store->pending, store->landed,
		       store->went_back);
}

static sector_t last_block(struct se_device *dev)
{
	return to_store(dev)->size / dev->dev_attrib.block_size - 1;
}

static struct se_device *alloc_store(struct se_hba *hba, const char *name)
{
	struct store *store = kzalloc(sizeof(*store), GFP_KERNEL);

	if (!store)
		return NULL;
	mutex_init(&store->mutex);
	return &store->dev;
}

static int configure_store(struct se_device *dev)
{
	struct store *store = to_store(dev);

	if (!store->size)
		return -EINVAL;
	dev->dev_attrib.hw_block_size = 512;
	dev->dev_attrib.hw_max_sectors = UINT_MAX;
	dev->dev_attrib.hw_queue_depth = 128;
	store->data = vzalloc(store->size);
	return store->data ? 0 : -ENOMEM;
}

static void destroy_store(struct se_device *dev)
{
	vfree(to_store(dev)->data);
}

static void free_store(struct se_device *dev)
{
	struct store *store = to_store(dev);

	/* LIO looks its devices up under RCU. */
	synchronize_rcu();
	kfree(store);
}

/* LIO insists on these two. */
static int attach_hba(struct se_hba *hba, u32 id)
{
	return 0;
}

static void detach_hba(struct se_hba *hba)
{
}

static const struct target_backend_ops backend = {
	.name = "slow",
	.inquiry_prod = "SLOW-STORE",
	.inquiry_rev = "1",
	.owner = THIS_MODULE,
	.attach_hba = attach_hba,
	.detach_hba = detach_hba,
	.alloc_device = alloc_store,
	.configure_device = configure_store,
	.destroy_device = destroy_store,
	.free_device = free_store,
	.parse_cdb = parse_cdb,
	.set_configfs_dev_params = control,
	.show_configfs_dev_params = show_info,
	.get_device_type = sbc_get_device_type,
	.get_blocks = last_block,
	.tb_dev_attrib_attrs = sbc_attrib_attrs,
};

static int __init slow_store_init(void)
{
	int err;

	landings = alloc_ordered_workqueue(KBUILD_MODNAME, 0);
	if (!landings)
		return -ENOMEM;
	err = transport_backend_register(&backend);
	if (err)
		destroy_workqueue(landings);
	return err;
}

static void __exit slow_store_exit(void)
{
	target_backend_unregister(&backend);
	destroy_workqueue(landings);
}

module_init(slow_store_init);
module_exit(slow_store_exit);

MODULE_DESCRIPTION("LIO back store that stalls and reorders writes, for tests");
MODULE_LICENSE("GPL");

// SPDX-License-Identifier: GPL-2.0
/*
 * Give the work items of a stacked disk lock classes of their own.
 *
 * The block layer has one class for the work items of all queues. dm's work enters a path's
 * queue, and del_gendisk() flushes the path's work with that queue frozen. With one class,
 * lockdep takes the two for a cycle, and then stops looking for real ones.
 */
#include <linux/blk-mq.h>
#include <linux/fs.h>
#include <linux/module.h>

static struct lock_class_key requeue_key, run_key;

/* The disk must have had no I/O yet. */
static int set_disk(const char *path, const struct kernel_param *param)
{
	struct file *file = filp_open(path, O_RDONLY | O_LARGEFILE, 0);
	struct blk_mq_hw_ctx *hctx;
	struct request_queue *q;
	unsigned long i;

	if (IS_ERR(file))
		return PTR_ERR(file);
	if (!S_ISBLK(file_inode(file)->i_mode)) {
		filp_close(file, NULL);
		return -ENOTBLK;
	}
	q = bdev_get_queue(I_BDEV(file->f_mapping->host));
	lockdep_init_map(&q->requeue_work.work.lockdep_map, "stacked requeue_work", &requeue_key,
			 0);
	queue_for_each_hw_ctx(q, hctx, i)
		lockdep_init_map(&hctx->run_work.work.lockdep_map, "stacked run_work", &run_key, 0);
	return filp_close(file, NULL);
}

static const struct kernel_param_ops disk_ops = { .set = set_disk };
module_param_cb(disk, &disk_ops, NULL, 0200);

/* There is no exit function, because the disks point to our keys. */
static int __init lock_class_init(void)
{
	return 0;
}

module_init(lock_class_init);

MODULE_DESCRIPTION("Tells lockdep a stacked disk from its paths, for tests");
MODULE_LICENSE("GPL");

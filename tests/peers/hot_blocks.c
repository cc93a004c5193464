// SPDX-License-Identifier: GPL-2.0
/*
 * Overwrite a few blocks of a disk with numbered versions, for as long as the module is
 * loaded. A version is written only when the one before has been acknowledged and read
 * back, so the disk may never see them out of order. A module, because a shell would
 * start a program for each write, and that is dear under emulation.
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/bvec.h>
#include <linux/fs.h>
#include <linux/kthread.h>
#include <linux/module.h>
#include <linux/uio.h>

#include "versions.h"

#define BLOCKS	4
/* Apart, so that no two writes are merged. */
#define STRIDE	(2 * PAGE_SIZE)
/* From the start of one write to the next, so a write that met a fault is overwritten at once. */
#define PERIOD	(HZ / 2)

static char *disk = "";
module_param(disk, charp, 0444);
MODULE_PARM_DESC(disk, "The disk, whose first 8 pages are overwritten");

static bool failed;
module_param(failed, bool, 0444);
MODULE_PARM_DESC(failed, "An I/O has failed, or a block was not as last written");

struct writer {
	struct task_struct *task;
	struct page *written;
	struct page *read;
	loff_t offset;
};

static struct writer writers[BLOCKS];
static struct file *file;

static bool transfer(struct page *page, loff_t offset, unsigned int direction)
{
	struct bio_vec vec = { .bv_page = page, .bv_len = PAGE_SIZE };
	struct iov_iter iter;
	ssize_t done;

	iov_iter_bvec(&iter, direction, &vec, 1, PAGE_SIZE);
	done = direction == ITER_SOURCE ? vfs_iter_write(file, &iter, &offset, 0) :
					  vfs_iter_read(file, &iter, &offset, 0);
	if (done != PAGE_SIZE)
		pr_err("I/O at byte %lld returned %zd\n", offset, done);
	return done == PAGE_SIZE;
}

static bool write_and_check(struct writer *writer, u32 version)
{
	char *written = page_address(writer->written), *read = page_address(writer->read);

	memset(written, version, PAGE_SIZE);
	sprintf(written, VERSION_FORMAT, version);
	if (!transfer(writer->written, writer->offset, ITER_SOURCE) ||
	    !transfer(writer->read, writer->offset, ITER_DEST))
		return false;
	if (!memcmp(read, written, PAGE_SIZE))
		return true;
	pr_err("wrote %s at byte %lld, and read %*pE\n", written, writer->offset, VERSION_LEN,
	       read);
	return false;
}

static int keep_writing(void *writer)
{
	u32 version = 0;

	while (!kthread_should_stop()) {
		unsigned long next = jiffies + PERIOD;

		if (!READ_ONCE(failed) && !write_and_check(writer, ++version))
			WRITE_ONCE(failed, true);
		schedule_timeout_idle(max_t(long, next - jiffies, 0));
	}
	return 0;
}

static int start_writer(struct writer *writer, unsigned int number)
{
	writer->offset = number * STRIDE;
	writer->written = alloc_page(GFP_KERNEL);
	writer->read = alloc_page(GFP_KERNEL);
	if (!writer->written || !writer->read)
		return -ENOMEM;
	writer->task = kthread_run(keep_writing, writer, "hot_block/%u", number);
	return PTR_ERR_OR_ZERO(writer->task);
}

static void stop_all(void)
{
	struct writer *writer;

	for (writer = writers; writer < writers + BLOCKS; writer++) {
		if (!IS_ERR_OR_NULL(writer->task))
			kthread_stop(writer->task);
		if (writer->written)
			__free_page(writer->written);
		if (writer->read)
			__free_page(writer->read);
	}
	filp_close(file, NULL);
}

static int __init start_all(void)
{
	unsigned int i;
	int err = 0;

	file = filp_open(disk, O_RDWR | O_DIRECT | O_LARGEFILE, 0);
	if (IS_ERR(file))
		return PTR_ERR(file);
	for (i = 0; i < BLOCKS && !err; i++)
		err = start_writer(&writers[i], i);
	if (err)
		stop_all();
	return err;
}

module_init(start_all);
module_exit(stop_all);

MODULE_DESCRIPTION("Overwrites a few blocks with numbered versions, for tests");
MODULE_LICENSE("GPL");

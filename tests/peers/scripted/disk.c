// SPDX-License-Identifier: GPL-2.0
/* A RAM disk, with just the commands that sd needs. */
#include <scsi/scsi_proto.h>

#include "scripted.h"

#define DISK_BYTES	SZ_4M
#define BLOCK		512
#define ASC_BAD_OPCODE	0x20
#define ASC_BAD_LBA	0x21
#define ASC_BAD_FIELD	0x24

static u8 *disk;

int disk_create(void)
{
	disk = alloc_pages_exact(DISK_BYTES, GFP_KERNEL | __GFP_ZERO);
	return disk ? 0 : -ENOMEM;
}

void disk_destroy(void)
{
	free_pages_exact(disk, DISK_BYTES);
}

static void refuse(struct task *task, u8 asc)
{
	*task = (struct task) { .sense_key = ILLEGAL_REQUEST, .asc = asc };
}

static void locate(const u8 *cdb, struct task *task)
{
	u64 offset = (u64)get_unaligned_be32(cdb + 2) * BLOCK;

	task->len = get_unaligned_be16(cdb + 7) * BLOCK;
	task->write = cdb[0] == WRITE_10;
	task->medium = true;
	if (offset + task->len > DISK_BYTES)
		refuse(task, ASC_BAD_LBA);
	else
		task->data = disk + offset;
}

/* Of the VPD pages there are only the list of them, and the serial number. */
static void inquire(const u8 *cdb, u8 lun, u8 reply[64], struct task *task)
{
	/* SCSI-2, so that nobody asks for a list of LUNs. It queues commands. */
	static const u8 inquiry[] = "\0\0\2\2\37\0\0\2TEST    SCRIPTED        0001";
	static const u8 pages[] = { 0, 0, 0, 2, 0, 0x80 };

	if (!cdb[1]) {
		task->len = sizeof(inquiry) - 1;
		memcpy(reply, inquiry, task->len);
		if (script.serial)
			reply[2] = 5;
		if (script.scst)
			memcpy(reply + 8, "SCST_BIO", 8);
	} else if (script.serial && !cdb[2]) {
		task->len = sizeof(pages);
		memcpy(reply, pages, task->len);
	} else if (script.serial && cdb[2] == 0x80) {
		put_unaligned_be32(0x00800000 + sprintf(reply + 4, "%u-%u", script.serial, lun),
				   reply);
		task->len = 4 + reply[3];
	} else {
		refuse(task, ASC_BAD_FIELD);
	}
	task->len = min_t(u32, task->len, get_unaligned_be16(cdb + 3));
}

/* Say what data @cdb moves. Any that is not on the disk is put in @reply. */
void disk_decode(const u8 *cdb, u8 lun, u8 reply[64], struct task *task)
{
	static const u8 luns[24] = { [3] = 16, [17] = 1 };
	/* The write cache is on. */
	static const u8 mode[24] = { 23, 0, 0, 0, 8, 18, 4 };

	*task = (struct task) { .data = reply };
	switch (cdb[0]) {
	case TEST_UNIT_READY:
	case SYNCHRONIZE_CACHE:
		break;
	case INQUIRY:
		inquire(cdb, lun, reply, task);
		break;
	case REPORT_LUNS:
		task->len = min_t(u32, sizeof(luns), get_unaligned_be32(cdb + 6));
		memcpy(reply, luns, task->len);
		break;
	case MODE_SENSE:
		task->len = min_t(u32, sizeof(mode), cdb[4]);
		memcpy(reply, mode, task->len);
		break;
	case MODE_SELECT:
		task->len = min_t(u32, sizeof(mode), cdb[4]);
		task->write = true;
		if (!script.mode_select)
			refuse(task, ASC_BAD_OPCODE);
		break;
	case READ_CAPACITY:
		put_unaligned_be32(DISK_BYTES / BLOCK - 1, reply);
		put_unaligned_be32(BLOCK, reply + 4);
		task->len = 8;
		break;
	case READ_10:
	case WRITE_10:
		locate(cdb, task);
		break;
	default:
		refuse(task, ASC_BAD_OPCODE);
	}
}

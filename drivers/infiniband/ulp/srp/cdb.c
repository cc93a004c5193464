// SPDX-License-Identifier: GPL-2.0
/* What a SCSI command may change. The layouts are those of SBC-4. When unsure, it is everything. */
#include "lu.h"

#define OPCODE_ORWRITE_16	0x8b
#define OPCODE_WRITE_ATOMIC_16	0x9c
#define OPCODE_WRITE_VERIFY_16	0x8e
#define UNMAP_HEADER_LEN	8
#define UNMAP_DESCRIPTOR_LEN	16

/* A command without data may well erase something, so this lists the ones that do not. */
bool srp_cdb_changes_unit(const u8 *cdb, enum dma_data_direction direction)
{
	if (direction != DMA_NONE)
		return direction != DMA_FROM_DEVICE;
	switch (cdb[0]) {
	case TEST_UNIT_READY:
	case REQUEST_SENSE:
	case INQUIRY:
	case START_STOP:
	case ALLOW_MEDIUM_REMOVAL:
	case SYNCHRONIZE_CACHE:
	case SYNCHRONIZE_CACHE_16:
	case VERIFY:
	case VERIFY_16:
		return false;
	default:
		return true;
	}
}

/* These commands change a unit's settings or reservations, or only compare, but write no block. */
static bool srp_leaves_blocks_alone(u8 opcode)
{
	switch (opcode) {
	case SRP_RESERVE_6:
	case SRP_RELEASE_6:
	case RESERVE_10:
	case RELEASE_10:
	case PERSISTENT_RESERVE_OUT:
	case MODE_SELECT:
	case MODE_SELECT_10:
	case LOG_SELECT:
	case MAINTENANCE_OUT:
	case VERIFY:
	case VERIFY_12:
	case VERIFY_16:
		return true;
	default:
		return false;
	}
}

static void srp_set_blocks(struct srp_blocks *blocks, u64 first, u32 count)
{
	blocks->first = first;
	/* To WRITE SAME, a count of 0 means all blocks up to the end. */
	blocks->last = count && first <= U64_MAX - count ? first + count - 1 : U64_MAX;
}

/**
 * srp_cdb_blocks() - the blocks of a disk that a command may change
 * @blocks: filled in
 * @cdb: 16 bytes, from a user
 * @direction: of the command's data
 *
 * For UNMAP, srp_unmap_blocks() can then narrow them down.
 *
 * Return: false if the command changes no block.
 */
bool srp_cdb_blocks(struct srp_blocks *blocks, const u8 *cdb, enum dma_data_direction direction)
{
	if (!srp_cdb_changes_unit(cdb, direction) || srp_leaves_blocks_alone(cdb[0]))
		return false;
	switch (cdb[0]) {
	case WRITE_6:
		srp_set_blocks(blocks, get_unaligned_be32(cdb) & 0x1fffff, cdb[4] ?: 256);
		break;
	case WRITE_10:
	case WRITE_VERIFY:
	case WRITE_SAME:
		srp_set_blocks(blocks, get_unaligned_be32(cdb + 2), get_unaligned_be16(cdb + 7));
		break;
	case WRITE_12:
	case WRITE_VERIFY_12:
		srp_set_blocks(blocks, get_unaligned_be32(cdb + 2), get_unaligned_be32(cdb + 6));
		break;
	case WRITE_16:
	case OPCODE_WRITE_VERIFY_16:
	case OPCODE_ORWRITE_16:
	case WRITE_SAME_16:
		srp_set_blocks(blocks, get_unaligned_be64(cdb + 2), get_unaligned_be32(cdb + 10));
		break;
	case OPCODE_WRITE_ATOMIC_16:
		srp_set_blocks(blocks, get_unaligned_be64(cdb + 2), get_unaligned_be16(cdb + 12));
		break;
	case COMPARE_AND_WRITE:
		srp_set_blocks(blocks, get_unaligned_be64(cdb + 2), cdb[13]);
		break;
	default:
		srp_set_blocks(blocks, 0, 0);
	}
	return true;
}

/* Narrow @blocks to what spans the descriptors in an UNMAP's whole parameter @list. */
void srp_unmap_blocks(struct srp_blocks *blocks, const u8 *list, size_t len)
{
	struct srp_blocks span = { .first = U64_MAX }, one;
	size_t at;

	for (at = UNMAP_HEADER_LEN; at + UNMAP_DESCRIPTOR_LEN <= len; at += UNMAP_DESCRIPTOR_LEN) {
		if (!get_unaligned_be32(list + at + 8))
			continue;
		srp_set_blocks(&one, get_unaligned_be64(list + at),
			       get_unaligned_be32(list + at + 8));
		span.first = min(span.first, one.first);
		span.last = max(span.last, one.last);
	}
	if (span.first <= span.last)
		*blocks = span;
}

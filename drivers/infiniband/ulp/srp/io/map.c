// SPDX-License-Identifier: GPL-2.0
/* Showing a command's memory to the target: bounced, immediate, registered or by global rkey. */
#include "io.h"

/* Segments of this length on average make a far shorter list than their pages do. */
#define LONG_SEGMENT	SZ_32K

static void srp_set_descriptor(struct srp_direct_buf *descriptor, u64 addr, u32 key, u32 len)
{
	descriptor->va = cpu_to_be64(addr);
	descriptor->key = cpu_to_be32(key);
	descriptor->len = cpu_to_be32(len);
}

static u32 srp_map_immediate(struct srp_channel *ch, struct srp_slot *slot, int nents)
{
	struct scatterlist *sg;
	int i;

	for_each_sg(scsi_sglist(slot->scmd), sg, nents, i)
		slot->sges[1 + i] = (struct ib_sge) { sg_dma_address(sg), sg_dma_len(sg),
						      ch->lkey };
	slot->send.num_sge += nents;
	return srp_describe_immediate(slot->iu.data, scsi_bufflen(slot->scmd));
}

/* Prepare the slot's next MR. Returns how many entries it covers whole, or an error. */
static inline int srp_register_memory(struct srp_channel *ch, struct srp_slot *slot,
				      struct scatterlist *sg, int nents, unsigned int *offset,
				      int access)
{
	struct ib_reg_wr *reg = &slot->mrs[slot->mrs_used];
	/* siw refuses a list that is longer than the MR, where other drivers map its start. */
	int most = max(ch->limits.mr_pages, ch->limits.list_pages);
	int covered = ib_map_mr_sg(reg->mr, sg, min(nents, most), offset, ch->limits.page_size);

	if (unlikely(covered < 0))
		return covered;
	/* A new key each time, so that the key of an earlier command opens nothing. */
	ib_update_fast_reg_key(reg->mr, ib_inc_rkey(reg->mr->rkey));
	reg->wr = (struct ib_send_wr) { .opcode = IB_WR_REG_MR, .wr_cqe = &ch->unsignaled_cqe };
	reg->key = reg->mr->rkey;
	reg->access = access;
	slot->mrs_used++;
	return covered;
}

/* Returns the number of descriptors, or an error. */
static int srp_map_registered(struct srp_channel *ch, struct srp_slot *slot, int nents, bool write)
{
	int access = write ? IB_ACCESS_REMOTE_READ : IB_ACCESS_LOCAL_WRITE | IB_ACCESS_REMOTE_WRITE;
	struct srp_direct_buf *descriptor = srp_cmd_table(slot->iu.data);
	struct scatterlist *sg = scsi_sglist(slot->scmd);
	unsigned int offset = 0;

	/* An HCA is quicker with a list of pages than with one that may have gaps. */
	slot->mrs = slot->own_mrs;
	if (ch->limits.list_pages) {
		const struct ib_mr *mr = slot->mrs->mr;

		if (scsi_bufflen(slot->scmd) / LONG_SEGMENT < nents &&
		    srp_register_memory(ch, slot, sg, nents, NULL, access) == nents) {
			srp_set_descriptor(descriptor, mr->iova, mr->rkey, mr->length);
			return 1;
		}
		slot->mrs_used = 0;
		slot->mrs++;
	}
	while (slot->mrs_used < ch->limits.data_mrs) {
		const struct ib_mr *mr = slot->mrs[slot->mrs_used].mr;
		int covered = srp_register_memory(ch, slot, sg, nents, &offset, access);

		if (unlikely(covered < 0))
			return covered;
		srp_set_descriptor(descriptor++, mr->iova, mr->rkey, mr->length);
		nents -= covered;
		if (likely(!nents))
			return slot->mrs_used;
		while (covered--)
			sg = sg_next(sg);
	}
	return -E2BIG;
}

static int srp_map_global(struct srp_channel *ch, struct srp_slot *slot, int nents)
{
	struct srp_direct_buf *table = srp_cmd_table(slot->iu.data);
	struct scatterlist *sg;
	int i;

	if (nents > ch->limits.descriptors)
		return -E2BIG;
	for_each_sg(scsi_sglist(slot->scmd), sg, nents, i)
		srp_set_descriptor(&table[i], sg_dma_address(sg), ch->global_rkey, sg_dma_len(sg));
	return nents;
}

/* The whole table lies in the IU's buffer, even if only its start is sent. */
static noinline_for_stack int srp_map_table(struct srp_channel *ch, struct srp_slot *slot,
					    int count, bool write)
{
	u64 addr = slot->iu.dma + SRP_TABLE_OFFSET;
	u32 key = ch->global_rkey;

	if (!ch->limits.global_rkey) {
		const struct ib_mr *mr = slot->mrs[slot->mrs_used].mr;
		u32 len = count * sizeof(struct srp_direct_buf);
		struct scatterlist sg;

		sg_init_one(&sg, srp_cmd_table(slot->iu.data), len);
		sg_dma_address(&sg) = addr;
		sg_dma_len(&sg) = len;
		if (srp_register_memory(ch, slot, &sg, 1, NULL, IB_ACCESS_REMOTE_READ) != 1)
			return -EIO;
		addr = mr->iova;
		key = mr->rkey;
	}
	return srp_describe_indirect(slot->iu.data, write, count, ch->limits.iu_descriptors, addr,
				     key);
}

static int srp_map_sg(struct srp_channel *ch, struct srp_slot *slot, int nents)
{
	bool write = slot->scmd->sc_data_direction == DMA_TO_DEVICE;
	int count;

	if (write && scsi_bufflen(slot->scmd) <= ch->grant.max_imm_len &&
	    nents < ch->limits.send_sges)
		return srp_map_immediate(ch, slot, nents);
	if (!ch->limits.data_mrs || (ch->limits.global_rkey && nents == 1))
		count = srp_map_global(ch, slot, nents);
	else
		count = srp_map_registered(ch, slot, nents, write);
	if (likely(count == 1))
		return srp_describe_direct(slot->iu.data, write);
	return count < 0 ? count : srp_map_table(ch, slot, count, write);
}

/* Other callers may count on bytes that a target leaves alone, or does not count. */
static bool srp_may_bounce(const struct srp_channel *ch, struct scsi_cmnd *scmd)
{
	return scsi_bufflen(scmd) <= ch->limits.copy_len &&
	       req_op(scsi_cmd_to_rq(scmd)) == REQ_OP_READ &&
	       scmd->submitter == SUBMITTED_BY_BLOCK_LAYER;
}

/**
 * srp_map_command() - map a command's data and describe it in the IU
 * @ch: the channel
 * @slot: gains the MRs and SGEs to post
 *
 * Return: the length of the IU, less any data in further SGEs; -ENOMEM if the
 * command may succeed later; or another error if it never will.
 */
int srp_map_command(struct srp_channel *ch, struct srp_slot *slot)
{
	struct scsi_cmnd *scmd = slot->scmd;
	enum dma_data_direction direction = scmd->sc_data_direction;
	int nents, len;

	slot->bounced = false;
	slot->mrs_used = 0;
	slot->send.num_sge = 1;
	if (!scsi_sg_count(scmd) || direction == DMA_NONE)
		return sizeof(struct srp_cmd);
	if (unlikely(direction == DMA_BIDIRECTIONAL))
		return -EINVAL;
	slot->bounced = srp_may_bounce(ch, scmd) &&
			srp_bounce_describe(ch, slot, srp_cmd_table(slot->iu.data));
	if (slot->bounced)
		return srp_describe_direct(slot->iu.data, false);
	nents = ib_dma_map_sg(ch->device, scsi_sglist(scmd), scsi_sg_count(scmd), direction);
	if (unlikely(!nents))
		return -ENOMEM;
	slot->mapped = true;
	len = srp_map_sg(ch, slot, nents);
	if (unlikely(len < 0))
		srp_unmap_command(ch, slot);
	return len;
}

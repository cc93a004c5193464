// SPDX-License-Identifier: GPL-2.0
/*
 * One MR, open to remote writes, covers the buffers of all slots, so that a reconnect has
 * only that one to replace. Behind each buffer it has the guard page, and a read lies at the
 * end of its buffer: a target that writes too much spoils the guard before any other read.
 * A buffer that is not in use holds zeroes, and so no read can see an earlier one's data.
 */
#include "srp_copy.h"

static void fill_buffer(struct srp_channel *ch, struct srp_buffer buffer, const void *data, u32 len)
{
	ib_dma_sync_single_for_cpu(ch->device, buffer.dma, len, DMA_BIDIRECTIONAL);
	if (data)
		memcpy(buffer.data, data, len);
	else
		memset(buffer.data, 0, len);
	ib_dma_sync_single_for_device(ch->device, buffer.dma, len, DMA_BIDIRECTIONAL);
}

/* The old key is dead by now, and the target has not seen the new one. */
static void srp_copies_registered(struct ib_cq *cq, struct ib_wc *wc)
{
	struct srp_channel *ch = cq->cq_context;
	struct srp_copies *copies = &ch->copies;
	u32 i;

	if (!srp_completion_ok(ch, wc))
		return;
	for (i = 0; i < ch->limits.copy_slots; i++)
		fill_buffer(ch, ch->slots[i].copy, NULL, copies->ring.stride);
	fill_buffer(ch, copies->guard, &copies->guard_word, sizeof(copies->guard_word));
	guard(spinlock_bh)(&ch->lock);
	WRITE_ONCE(copies->key, copies->mr->rkey);
	WRITE_ONCE(copies->state, SRP_COPIES_OPEN);
}

static void set_entry(struct scatterlist *sg, struct srp_buffer buffer, u32 len)
{
	sg_set_buf(sg, buffer.data, len);
	sg_dma_address(sg) = buffer.dma;
	sg_dma_len(sg) = len;
}

/* Before each registration, as cxgb4 spoils the list in posting it. */
static bool map_buffers(struct srp_channel *ch)
{
	int entries = 2 * ch->limits.copy_slots;

	return ib_map_mr_sg(ch->copies.mr, ch->copies.sg, entries, NULL, ch->limits.page_size) ==
	       entries;
}

static int alloc_buffers(struct srp_channel *ch)
{
	u32 i, count = ch->limits.copy_slots;
	struct srp_copies *copies = &ch->copies;

	copies->sg = kvmalloc_array(2 * count, sizeof(*copies->sg), GFP_KERNEL);
	if (!copies->sg ||
	    srp_ring_alloc(&copies->ring, ch->device, ch->node, count + 1,
			   ALIGN(ch->limits.copy_len, ch->limits.page_size), DMA_BIDIRECTIONAL))
		return -ENOMEM;
	copies->guard = srp_ring_buffer(&copies->ring, count);
	sg_init_table(copies->sg, 2 * count);
	for (i = 0; i < count; i++) {
		ch->slots[i].copy = srp_ring_buffer(&copies->ring, i);
		set_entry(&copies->sg[2 * i], ch->slots[i].copy, copies->ring.stride);
		set_entry(&copies->sg[2 * i + 1], copies->guard, ch->limits.page_size);
	}
	copies->guard_word = get_random_u64();
	copies->registered_cqe.done = srp_copies_registered;
	return 0;
}

/* Allocate whatever the last connection has not left. Failing that, reads are registered. */
void srp_copies_prepare(struct srp_channel *ch)
{
	const struct srp_limits *limits = &ch->limits;
	struct srp_copies *copies = &ch->copies;
	struct ib_mr *mr;

	if (!limits->copy_slots || copies->mr)
		return;
	if (!copies->sg && alloc_buffers(ch)) {
		srp_copies_free(ch);
		return;
	}
	mr = ib_alloc_mr(ch->pd, IB_MR_TYPE_MEM_REG,
			 limits->copy_slots * (copies->ring.stride / limits->page_size + 1));
	if (!IS_ERR(mr))
		copies->mr = mr;
}

static void free_mr(struct srp_copies *copies)
{
	if (copies->mr)
		ib_dereg_mr(copies->mr);
	copies->mr = NULL;
}

/* The connection is closed. Drop the key that it knew. */
void srp_copies_retire(struct srp_channel *ch)
{
	if (ch->copies.state != SRP_COPIES_OFF)
		free_mr(&ch->copies);
	ch->copies.state = SRP_COPIES_OFF;
	ch->copies.in_use = 0;
}

void srp_copies_free(struct srp_channel *ch)
{
	free_mr(&ch->copies);
	srp_ring_free(&ch->copies.ring);
	kvfree(ch->copies.sg);
	ch->copies.sg = NULL;
}

static void post_new_key(struct srp_channel *ch)
{
	struct srp_copies *copies = &ch->copies;
	struct ib_reg_wr reg = {
		.wr = { .opcode = IB_WR_REG_MR, .wr_cqe = &copies->registered_cqe },
		.mr = copies->mr,
		.access = IB_ACCESS_LOCAL_WRITE | IB_ACCESS_REMOTE_WRITE,
	};

	lockdep_assert_held(&ch->lock);
	/* A DMA mapping need not keep a buffer on a page boundary. */
	if (!map_buffers(ch)) {
		WRITE_ONCE(copies->state, SRP_COPIES_OFF);
		return;
	}
	WRITE_ONCE(copies->state, SRP_COPIES_REGISTERING);
	ib_update_fast_reg_key(reg.mr, ib_inc_rkey(reg.mr->rkey));
	reg.key = reg.mr->rkey;
	reg.wr.send_flags = IB_SEND_SIGNALED;
	srp_chain_add(&ch->unposted, &reg.wr);
	srp_channel_post(ch);
}

/* The list may be changed only now. */
static void srp_copies_invalidated(struct ib_cq *cq, struct ib_wc *wc)
{
	struct srp_channel *ch = cq->cq_context;

	if (!srp_completion_ok(ch, wc))
		return;
	guard(spinlock_bh)(&ch->lock);
	post_new_key(ch);
}

static void end_key(struct srp_channel *ch)
{
	struct srp_copies *copies = &ch->copies;
	struct ib_send_wr invalidate = {
		.opcode = IB_WR_LOCAL_INV,
		.send_flags = IB_SEND_SIGNALED,
		.wr_cqe = &copies->invalidated_cqe,
		.ex.invalidate_rkey = copies->key,
	};

	copies->invalidated_cqe.done = srp_copies_invalidated;
	WRITE_ONCE(copies->state, SRP_COPIES_REGISTERING);
	srp_chain_add(&ch->unposted, &invalidate);
	srp_channel_post(ch);
}

void srp_copies_start(struct srp_channel *ch)
{
	if (ch->copies.mr)
		post_new_key(ch);
}

/* The target may yet write for a command that is over. Lend no buffer until the key is new. */
void srp_copies_distrust(struct srp_channel *ch)
{
	struct srp_copies *copies = &ch->copies;

	if (copies->state == SRP_COPIES_OPEN)
		WRITE_ONCE(copies->state, SRP_COPIES_DRAINING);
	if (copies->state == SRP_COPIES_DRAINING && !copies->in_use)
		end_key(ch);
}

/* Describe the slot's buffer for its read, if it has one that can be used now. */
bool srp_copy_offer(struct srp_channel *ch, struct srp_slot *slot,
		    struct srp_direct_buf *descriptor)
{
	const struct srp_copies *copies = &ch->copies;
	u32 stride = copies->ring.stride, len = scsi_bufflen(slot->scmd);

	if (!slot->copy.data || READ_ONCE(copies->state) != SRP_COPIES_OPEN)
		return false;
	slot->copy_key = READ_ONCE(copies->key);
	descriptor->va = cpu_to_be64(copies->mr->iova + stride - len +
				     (u64)(slot - ch->slots) * (stride + ch->limits.page_size));
	descriptor->key = cpu_to_be32(slot->copy_key);
	descriptor->len = cpu_to_be32(len);
	return true;
}

static bool guard_is_intact(const struct srp_channel *ch)
{
	const struct srp_copies *copies = &ch->copies;
	const u64 *word = copies->guard.data;

	ib_dma_sync_single_for_cpu(ch->device, copies->guard.dma, sizeof(*word), DMA_BIDIRECTIONAL);
	/* What spoiled the data that we have just read had passed here before. */
	dma_rmb();
	return READ_ONCE(*word) == copies->guard_word;
}

/* Give an answered read its data. If they cannot be trusted, fail the session and say so. */
bool srp_copy_out(struct srp_channel *ch, struct srp_slot *slot)
{
	struct scsi_cmnd *scmd = slot->scmd;
	u32 len = scsi_bufflen(scmd), offset = ch->copies.ring.stride - len;
	void *data = slot->copy.data + offset;
	u64 dma = slot->copy.dma + offset;

	ib_dma_sync_single_for_cpu(ch->device, dma, len, DMA_BIDIRECTIONAL);
	scsi_sg_copy_from_buffer(scmd, data, len - scsi_get_resid(scmd));
	memset(data, 0, len);
	ib_dma_sync_single_for_device(ch->device, dma, len, DMA_BIDIRECTIONAL);
	if (likely(guard_is_intact(ch)))
		return true;
	srp_channel_fail(ch, "the target wrote past the end of a buffer");
	return false;
}

/* A read that had a buffer has its result. */
void srp_copy_end(struct srp_channel *ch, const struct srp_slot *slot)
{
	int result = slot->scmd->result;
	/* A busy target has not begun the command. */
	bool failed = result && result != SAM_STAT_BUSY && result != SAM_STAT_TASK_SET_FULL;

	ch->copies.in_use--;
	if (unlikely(failed || ch->copies.state != SRP_COPIES_OPEN))
		srp_copies_distrust(ch);
}

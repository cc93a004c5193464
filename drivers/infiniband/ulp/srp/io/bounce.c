// SPDX-License-Identifier: GPL-2.0
/*
 * A small read lands in a bounce buffer of its slot's own, and is copied out.
 *
 * One MR, open to remote writes, covers the buffers of all slots, so that a reconnect has
 * only that one to replace. Behind each buffer it has the guard page, and a read lies at the
 * end of its buffer: a target that writes too much spoils the guard before any other read.
 * A buffer that is not in use holds zeroes, and so no read can see an earlier one's data.
 */
#include <linux/highmem.h>

#include "io.h"

static void srp_bounce_fill(struct srp_channel *ch, struct srp_buffer buffer, const void *data,
			    u32 len)
{
	ib_dma_sync_single_for_cpu(ch->device, buffer.dma, len, DMA_BIDIRECTIONAL);
	if (data)
		memcpy(buffer.data, data, len);
	else
		memset(buffer.data, 0, len);
	ib_dma_sync_single_for_device(ch->device, buffer.dma, len, DMA_BIDIRECTIONAL);
}

/* The old key is dead by now, and the target has not seen the new one. */
static void srp_bounce_registered(struct ib_cq *cq, struct ib_wc *wc)
{
	struct srp_channel *ch = cq->cq_context;
	struct srp_bounce *bounce = &ch->bounce;
	u32 i;

	if (!srp_completion_ok(ch, wc))
		return;
	for (i = 0; i < ch->limits.bounce_slots; i++)
		srp_bounce_fill(ch, ch->slots[i].bounce, NULL, bounce->ring.stride);
	srp_bounce_fill(ch, bounce->guard, &bounce->guard_word, sizeof(bounce->guard_word));
	ch->awaited--;
	WRITE_ONCE(bounce->key, bounce->mr->rkey);
	WRITE_ONCE(bounce->state, SRP_BOUNCE_OPEN);
}

static void srp_set_sg(struct scatterlist *sg, struct srp_buffer buffer, u32 len)
{
	sg_set_buf(sg, buffer.data, len);
	sg_dma_address(sg) = buffer.dma;
	sg_dma_len(sg) = len;
}

/* The list is mapped for each registration, because cxgb4 spoils it in posting it. */
static bool srp_bounce_map(struct srp_channel *ch)
{
	int entries = 2 * ch->limits.bounce_slots;

	return ib_map_mr_sg(ch->bounce.mr, ch->bounce.sg, entries, NULL, ch->limits.page_size) ==
	       entries;
}

static int srp_bounce_alloc(struct srp_channel *ch)
{
	u32 i, count = ch->limits.bounce_slots;
	struct srp_bounce *bounce = &ch->bounce;

	bounce->sg = kvmalloc_array(2 * count, sizeof(*bounce->sg), GFP_KERNEL);
	if (!bounce->sg ||
	    srp_ring_alloc(&bounce->ring, ch->device, ch->node, count + 1,
			   ALIGN(ch->limits.copy_len, ch->limits.page_size), DMA_BIDIRECTIONAL))
		return -ENOMEM;
	bounce->guard = srp_ring_buffer(&bounce->ring, count);
	sg_init_table(bounce->sg, 2 * count);
	for (i = 0; i < count; i++) {
		ch->slots[i].bounce = srp_ring_buffer(&bounce->ring, i);
		srp_set_sg(&bounce->sg[2 * i], ch->slots[i].bounce, bounce->ring.stride);
		srp_set_sg(&bounce->sg[2 * i + 1], bounce->guard, ch->limits.page_size);
	}
	bounce->guard_word = get_random_u64();
	bounce->registered_cqe.done = srp_bounce_registered;
	return 0;
}

/* Allocate whatever the last connection has not left. Failing that, reads are registered. */
void srp_bounce_prepare(struct srp_channel *ch)
{
	const struct srp_limits *limits = &ch->limits;
	struct srp_bounce *bounce = &ch->bounce;
	struct ib_mr *mr;

	if (!limits->bounce_slots || bounce->mr)
		return;
	if (!bounce->sg && srp_bounce_alloc(ch)) {
		srp_bounce_free(ch);
		return;
	}
	mr = ib_alloc_mr(ch->pd, IB_MR_TYPE_MEM_REG,
			 limits->bounce_slots * (bounce->ring.stride / limits->page_size + 1));
	if (!IS_ERR(mr))
		bounce->mr = mr;
}

static void srp_bounce_free_mr(struct srp_bounce *bounce)
{
	if (bounce->mr)
		ib_dereg_mr(bounce->mr);
	bounce->mr = NULL;
}

/* The connection is closed. Drop the key that it knew. */
void srp_bounce_retire(struct srp_channel *ch)
{
	if (ch->bounce.state != SRP_BOUNCE_OFF)
		srp_bounce_free_mr(&ch->bounce);
	ch->bounce.state = SRP_BOUNCE_OFF;
	ch->bounce.in_use = 0;
}

void srp_bounce_free(struct srp_channel *ch)
{
	srp_bounce_free_mr(&ch->bounce);
	srp_ring_free(&ch->bounce.ring);
	kvfree(ch->bounce.sg);
	ch->bounce.sg = NULL;
}

static void srp_bounce_register(struct srp_channel *ch)
{
	struct srp_bounce *bounce = &ch->bounce;
	struct ib_reg_wr reg = {
		.wr = { .opcode = IB_WR_REG_MR, .wr_cqe = &bounce->registered_cqe },
		.mr = bounce->mr,
		.access = IB_ACCESS_LOCAL_WRITE | IB_ACCESS_REMOTE_WRITE,
	};

	lockdep_assert_held(&ch->lock);
	/* A DMA mapping need not keep a buffer on a page boundary. */
	if (!srp_bounce_map(ch)) {
		WRITE_ONCE(bounce->state, SRP_BOUNCE_OFF);
		return;
	}
	WRITE_ONCE(bounce->state, SRP_BOUNCE_REGISTERING);
	ib_update_fast_reg_key(reg.mr, ib_inc_rkey(reg.mr->rkey));
	reg.key = reg.mr->rkey;
	srp_channel_post_awaited(ch, &reg.wr);
}

/* The MR's list may be changed only after its invalidation has completed. */
static void srp_bounce_invalidated(struct ib_cq *cq, struct ib_wc *wc)
{
	struct srp_channel *ch = cq->cq_context;

	if (!srp_completion_ok(ch, wc))
		return;
	ch->awaited--;
	srp_bounce_register(ch);
}

static void srp_bounce_invalidate(struct srp_channel *ch)
{
	struct srp_bounce *bounce = &ch->bounce;
	struct ib_send_wr invalidate = {
		.opcode = IB_WR_LOCAL_INV,
		.wr_cqe = &bounce->invalidated_cqe,
		.ex.invalidate_rkey = bounce->key,
	};

	bounce->invalidated_cqe.done = srp_bounce_invalidated;
	WRITE_ONCE(bounce->state, SRP_BOUNCE_REGISTERING);
	srp_channel_post_awaited(ch, &invalidate);
}

void srp_bounce_start(struct srp_channel *ch)
{
	if (ch->bounce.mr)
		srp_bounce_register(ch);
}

/* The target may yet write for a command that is over. Use no buffer until the key is new. */
void srp_bounce_rekey(struct srp_channel *ch)
{
	struct srp_bounce *bounce = &ch->bounce;

	if (bounce->state == SRP_BOUNCE_OPEN)
		WRITE_ONCE(bounce->state, SRP_BOUNCE_DRAINING);
	if (bounce->state == SRP_BOUNCE_DRAINING && !bounce->in_use)
		srp_bounce_invalidate(ch);
}

/* Describe the slot's buffer for its read, if it has one that can be used now. */
bool srp_bounce_describe(struct srp_channel *ch, struct srp_slot *slot,
			 struct srp_direct_buf *descriptor)
{
	const struct srp_bounce *bounce = &ch->bounce;
	u32 stride = bounce->ring.stride, len = scsi_bufflen(slot->scmd);

	if (!slot->bounce.data || READ_ONCE(bounce->state) != SRP_BOUNCE_OPEN)
		return false;
	slot->bounce_key = READ_ONCE(bounce->key);
	descriptor->va = cpu_to_be64(bounce->mr->iova + stride - len +
				     (u64)(slot - ch->slots) * (stride + ch->limits.page_size));
	descriptor->key = cpu_to_be32(slot->bounce_key);
	descriptor->len = cpu_to_be32(len);
	return true;
}

static bool srp_guard_is_intact(const struct srp_channel *ch)
{
	const struct srp_bounce *bounce = &ch->bounce;
	const u64 *word = bounce->guard.data;

	ib_dma_sync_single_for_cpu(ch->device, bounce->guard.dma, sizeof(*word), DMA_BIDIRECTIONAL);
	/* What spoiled the data that we have just read had passed here before. */
	dma_rmb();
	return READ_ONCE(*word) == bounce->guard_word;
}

/* Most reads are of one whole page, for which the architecture has quicker routines. */
static void srp_move_data(struct scsi_cmnd *scmd, void *data, u32 len)
{
	struct scatterlist *sg = scsi_sglist(scmd);
	void *page;

	if (len != PAGE_SIZE || sg->length != len || sg->offset || !PAGE_ALIGNED(data) ||
	    scsi_get_resid(scmd)) {
		scsi_sg_copy_from_buffer(scmd, data, len - scsi_get_resid(scmd));
		memset(data, 0, len);
		return;
	}
	page = kmap_local_page(sg_page(sg));
	copy_page(page, data);
	kunmap_local(page);
	flush_dcache_page(sg_page(sg));
	clear_page(data);
}

/* Give an answered read its data. If the guard is spoilt, fail the session and return false. */
bool srp_bounce_copy_out(struct srp_channel *ch, struct srp_slot *slot)
{
	struct scsi_cmnd *scmd = slot->scmd;
	u32 len = scsi_bufflen(scmd), offset = ch->bounce.ring.stride - len;
	void *data = slot->bounce.data + offset;
	u64 dma = slot->bounce.dma + offset;

	ib_dma_sync_single_for_cpu(ch->device, dma, len, DMA_BIDIRECTIONAL);
	srp_move_data(scmd, data, len);
	ib_dma_sync_single_for_device(ch->device, dma, len, DMA_BIDIRECTIONAL);
	if (likely(srp_guard_is_intact(ch)))
		return true;
	srp_channel_fail(ch, "the target wrote past the end of a buffer");
	return false;
}

/* A read that had a buffer has its result. */
void srp_bounce_put(struct srp_channel *ch, const struct srp_slot *slot)
{
	int result = slot->scmd->result;
	/* A busy target has not begun the command. */
	bool failed = result && result != SAM_STAT_BUSY && result != SAM_STAT_TASK_SET_FULL;

	ch->bounce.in_use--;
	if (unlikely(failed || ch->bounce.state != SRP_BOUNCE_OPEN))
		srp_bounce_rekey(ch);
}

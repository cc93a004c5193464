// SPDX-License-Identifier: GPL-2.0
/* One MR covers the buffers of all internal commands, and is valid only while one is in use. */
#include "io.h"

#define BUFFERS_LEN	(SRP_INTERNAL_SLOTS * SRP_INTERNAL_DATA_LEN)
#define INDEX_MASK	0xffff

/* A slot is free when it waits for neither its response nor its SEND. */
struct srp_internal_slot {
	bool unanswered, send_pending;
	bool tmf;
	u32 batch;
	struct srp_internal *cmd;	/* NULL if nobody wants the outcome any more */
	unsigned long sent_at;
	u64 tag, lun;
	struct ib_cqe cqe;
};

/* Guarded by the channel's lock. */
struct srp_internal_slots {
	struct srp_ring ius, buffers;
	struct ib_mr *mr;		/* NULL with a global rkey */
	bool mr_used;			/* on this connection */
	unsigned int in_use;
	struct srp_internal_slot slots[SRP_INTERNAL_SLOTS];
};

#define srp_for_each_internal(slot, ch) \
	for (int __i = 0; __i < SRP_INTERNAL_SLOTS && (slot = &(ch)->internal->slots[__i]); __i++)

static void srp_internal_register(struct srp_channel *ch)
{
	struct ib_reg_wr reg = {
		.wr = { .opcode = IB_WR_REG_MR, .wr_cqe = &ch->unsignaled_cqe },
		.mr = ch->internal->mr,
		.access = IB_ACCESS_LOCAL_WRITE | IB_ACCESS_REMOTE_WRITE | IB_ACCESS_REMOTE_READ,
	};
	struct srp_buffer buffers = srp_ring_buffer(&ch->internal->buffers, 0);
	struct scatterlist sg;

	/* The list is built for each registration, because cxgb4 spoils it in posting it. */
	sg_init_one(&sg, buffers.data, BUFFERS_LEN);
	sg_dma_address(&sg) = buffers.dma;
	sg_dma_len(&sg) = BUFFERS_LEN;
	if (ib_map_mr_sg(reg.mr, &sg, 1, NULL, ch->limits.page_size) != 1) {
		srp_channel_fail(ch, "cannot map the buffers of internal commands");
		return;
	}
	ib_update_fast_reg_key(reg.mr, ib_inc_rkey(reg.mr->rkey));
	reg.key = reg.mr->rkey;
	ch->internal->mr_used = true;
	srp_chain_add(&ch->unposted, &reg.wr);
	srp_channel_post(ch);
}

static void srp_internal_invalidate(struct srp_channel *ch)
{
	struct ib_send_wr wr = {
		.opcode = IB_WR_LOCAL_INV,
		.wr_cqe = &ch->unsignaled_cqe,
		.ex.invalidate_rkey = ch->internal->mr->rkey,
	};

	srp_chain_add(&ch->unposted, &wr);
	srp_channel_post(ch);
}

static void srp_internal_end_if_over(struct srp_channel *ch, struct srp_internal_slot *slot)
{
	if (slot->unanswered || slot->send_pending)
		return;
	if (!--ch->internal->in_use && ch->internal->mr && srp_channel_is_open(ch))
		srp_internal_invalidate(ch);
	if (slot->cmd)
		slot->cmd->done(slot->cmd);
	slot->cmd = NULL;
}

static void srp_internal_sent(struct ib_cq *cq, struct ib_wc *wc)
{
	struct srp_internal_slot *slot = container_of(wc->wr_cqe, struct srp_internal_slot, cqe);
	struct srp_channel *ch = cq->cq_context;

	if (!srp_completion_ok(ch, wc))
		return;
	ch->awaited--;
	slot->send_pending = false;
	srp_internal_end_if_over(ch, slot);
}

/* Needs srp_internal_destroy() even if it fails. */
int srp_internal_create(struct srp_channel *ch)
{
	struct srp_internal_slots *internal = kzalloc(sizeof(*internal), GFP_KERNEL);
	int i;

	if (!internal)
		return -ENOMEM;
	ch->internal = internal;
	for (i = 0; i < SRP_INTERNAL_SLOTS; i++) {
		internal->slots[i].tag = SRP_TAG_INTERNAL + i;
		internal->slots[i].cqe.done = srp_internal_sent;
	}
	/* The MR needs the ring to be one piece of memory. */
	BUILD_BUG_ON(get_order(BUFFERS_LEN) > PAGE_ALLOC_COSTLY_ORDER);
	return srp_ring_alloc(&internal->ius, ch->device, ch->node, SRP_INTERNAL_SLOTS,
			      SRP_MIN_IU_LEN, DMA_TO_DEVICE) ?:
	       srp_ring_alloc(&internal->buffers, ch->device, ch->node, SRP_INTERNAL_SLOTS,
			      SRP_INTERNAL_DATA_LEN, DMA_BIDIRECTIONAL);
}

/* Allocate the MR, unless the last connection has left one. */
int srp_internal_prepare(struct srp_channel *ch)
{
	struct ib_mr *mr;

	if (ch->internal->mr || ch->limits.global_rkey)
		return 0;
	mr = ib_alloc_mr(ch->pd, IB_MR_TYPE_MEM_REG, BUFFERS_LEN / ch->limits.page_size + 2);
	if (IS_ERR(mr))
		return PTR_ERR(mr);
	ch->internal->mr = mr;
	return 0;
}

/* The connection is closed. End its internal commands, and drop the key that it knew. */
void srp_internal_retire(struct srp_channel *ch)
{
	struct srp_internal_slots *internal = ch->internal;
	struct srp_internal_slot *slot;

	scoped_guard(spinlock_bh, &ch->lock) {
		srp_for_each_internal(slot, ch) {
			if (!slot->unanswered && !slot->send_pending)
				continue;
			slot->unanswered = false;
			slot->send_pending = false;
			srp_internal_end_if_over(ch, slot);
		}
	}
	if (internal->mr_used) {
		ib_dereg_mr(internal->mr);
		internal->mr = NULL;
		internal->mr_used = false;
	}
}

void srp_internal_destroy(struct srp_channel *ch)
{
	struct srp_internal_slots *internal = ch->internal;

	if (internal->mr)
		ib_dereg_mr(internal->mr);
	srp_ring_free(&internal->buffers);
	srp_ring_free(&internal->ius);
	kfree(internal);
}

/* Returns the length of the IU. A short transfer must not show an earlier command's data. */
static u32 srp_internal_describe(struct srp_channel *ch, struct srp_cmd *iu, unsigned int index,
				 const struct srp_internal *cmd)
{
	struct srp_buffer buffer = srp_ring_buffer(&ch->internal->buffers, index);
	struct srp_direct_buf *descriptor = (void *)iu->add_data;
	const struct ib_mr *mr = ch->internal->mr;

	ib_dma_sync_single_for_cpu(ch->device, buffer.dma, cmd->len, DMA_BIDIRECTIONAL);
	if (cmd->data_out)
		memcpy(buffer.data, cmd->data, cmd->len);
	else
		memset(buffer.data, 0, cmd->len);
	ib_dma_sync_single_for_device(ch->device, buffer.dma, cmd->len, DMA_BIDIRECTIONAL);
	iu->buf_fmt = SRP_DATA_DESC_DIRECT << (cmd->data_out ? 4 : 0);
	descriptor->va = cpu_to_be64(mr ? mr->iova + index * SRP_INTERNAL_DATA_LEN : buffer.dma);
	descriptor->key = cpu_to_be32(mr ? mr->rkey : ch->global_rkey);
	descriptor->len = cpu_to_be32(cmd->len);
	return SRP_MIN_IU_LEN;
}

/* Returns the length of the IU. */
static u32 srp_internal_build(struct srp_channel *ch, const struct srp_internal_slot *slot,
			      struct srp_cmd *iu)
{
	const struct srp_internal *cmd = slot->cmd;

	memset(iu, 0, SRP_MIN_IU_LEN);
	if (cmd->tmf) {
		struct srp_tsk_mgmt *tmf = (void *)iu;

		tmf->opcode = SRP_TSK_MGMT;
		tmf->tag = slot->tag;
		tmf->tsk_mgmt_func = cmd->tmf;
		int_to_scsilun(cmd->lun, &tmf->lun);
		return sizeof(*tmf);
	}
	iu->opcode = SRP_CMD;
	iu->tag = slot->tag;
	int_to_scsilun(cmd->lun, &iu->lun);
	memcpy(iu->cdb, cmd->cdb, sizeof(cmd->cdb));
	return cmd->len ? srp_internal_describe(ch, iu, slot->tag & INDEX_MASK, cmd) : sizeof(*iu);
}

static void srp_internal_post(struct srp_channel *ch, struct srp_internal_slot *slot)
{
	struct srp_buffer iu = srp_ring_buffer(&ch->internal->ius, slot->tag & INDEX_MASK);
	struct ib_sge sge = { .addr = iu.dma, .lkey = ch->lkey };
	struct ib_send_wr wr = {
		.opcode = IB_WR_SEND,
		.wr_cqe = &slot->cqe,
		.sg_list = &sge,
		.num_sge = 1,
	};

	ib_dma_sync_single_for_cpu(ch->device, iu.dma, SRP_MIN_IU_LEN, DMA_TO_DEVICE);
	sge.length = srp_internal_build(ch, slot, iu.data);
	ib_dma_sync_single_for_device(ch->device, iu.dma, SRP_MIN_IU_LEN, DMA_TO_DEVICE);
	srp_channel_post_awaited(ch, &wr);
}

/**
 * srp_internal_send() - send a command of the driver's own
 * @ch: the first channel, with a connection that may have failed but is not yet closed
 * @cmd: is ours until its done() is called, at the latest when the connection is closed
 *
 * Return: 0; -EBUSY until another internal command has ended; or -EAGAIN for lack of a credit.
 * The next credit is then kept from the midlayer's commands, until an internal command takes it
 * or srp_internal_unreserve() is called.
 */
int srp_internal_send(struct srp_channel *ch, struct srp_internal *cmd)
{
	struct srp_internal_slots *internal = ch->internal;
	struct srp_internal_slot *slot = internal->slots;

	guard(spinlock_bh)(&ch->lock);
	if (internal->in_use == SRP_INTERNAL_SLOTS)
		return -EBUSY;
	ch->credits.reserved = false;
	if (!srp_credits_take(&ch->credits, false)) {
		ch->credits.reserved = true;
		return -EAGAIN;
	}
	while (slot->unanswered || slot->send_pending)
		slot++;
	if (!internal->in_use++ && internal->mr)
		srp_internal_register(ch);
	cmd->status = SAM_STAT_TASK_ABORTED;
	memset(cmd->sense, 0, sizeof(cmd->sense));
	slot->cmd = cmd;
	slot->unanswered = true;
	slot->send_pending = true;
	slot->tag += SRP_TAG_GENERATION;
	slot->lun = cmd->lun;
	slot->sent_at = jiffies;
	slot->tmf = cmd->tmf;
	srp_internal_post(ch, slot);
	slot->batch = ch->batches;
	cmd->batch = ch->batches;
	return 0;
}

void srp_internal_unreserve(struct srp_channel *ch)
{
	guard(spinlock_bh)(&ch->lock);
	ch->credits.reserved = false;
}

/* @cmd is about to be freed, and may be in flight. */
void srp_internal_forget(struct srp_channel *ch, const struct srp_internal *cmd)
{
	struct srp_internal_slot *slot;

	guard(spinlock_bh)(&ch->lock);
	srp_for_each_internal(slot, ch)
		if (slot->cmd == cmd)
			slot->cmd = NULL;
}

static void srp_internal_store(struct srp_channel *ch, struct srp_internal *cmd,
			       const struct srp_rsp *rsp, u32 len)
{
	struct srp_buffer buffer = srp_ring_buffer(&ch->internal->buffers, rsp->tag & INDEX_MASK);
	struct srp_result result;

	if (srp_check_rsp(&result, rsp, len, cmd->data_out, cmd->len))
		return;
	if (cmd->tmf)
		cmd->status = result.has_code && !result.code ? SAM_STAT_GOOD :
								SAM_STAT_CHECK_CONDITION;
	if (cmd->tmf || result.code)
		return;
	cmd->status = result.status;
	if (result.sense_len)
		memcpy_and_pad(cmd->sense, sizeof(cmd->sense), result.sense, result.sense_len, 0);
	cmd->len -= result.residual;
	if (!cmd->len || cmd->data_out)
		return;
	ib_dma_sync_single_for_cpu(ch->device, buffer.dma, cmd->len, DMA_BIDIRECTIONAL);
	memcpy(cmd->data, buffer.data, cmd->len);
}

/* Returns false if @rsp answers no internal command. */
bool srp_internal_received(struct srp_channel *ch, const struct srp_rsp *rsp, u32 len)
{
	unsigned int index = rsp->tag & INDEX_MASK;
	struct srp_internal_slot *slot;

	lockdep_assert_held(&ch->lock);
	if (!ch->internal || index >= SRP_INTERNAL_SLOTS)
		return false;
	slot = &ch->internal->slots[index];
	if (!slot->unanswered || slot->tag != rsp->tag)
		return false;
	if (slot->cmd)
		srp_internal_store(ch, slot->cmd, rsp, len);
	slot->unanswered = false;
	srp_internal_end_if_over(ch, slot);
	return true;
}

/* Find an internal command that has gone unanswered for @age. A reset may take any time. */
bool srp_internal_find_stale(struct srp_channel *ch, unsigned long age, u64 *lun, u64 *tag)
{
	struct srp_internal_slot *slot;

	lockdep_assert_held(&ch->lock);
	srp_for_each_internal(slot, ch) {
		if (slot->unanswered && !slot->tmf && time_after(jiffies, slot->sent_at + age)) {
			*lun = slot->lun;
			*tag = slot->tag;
			return true;
		}
	}
	return false;
}

/* The target will not answer the internal command @tag; or, if that is 0, any up to @batch. */
void srp_internal_dropped(struct srp_channel *ch, u64 lun, u64 tag, u32 batch)
{
	struct srp_internal_slot *slot;

	lockdep_assert_held(&ch->lock);
	if (!ch->internal)
		return;
	srp_for_each_internal(slot, ch) {
		if (slot->unanswered && slot->lun == lun &&
		    (tag ? slot->tag == tag : (s32)(slot->batch - batch) <= 0)) {
			slot->unanswered = false;
			srp_internal_end_if_over(ch, slot);
		}
	}
}

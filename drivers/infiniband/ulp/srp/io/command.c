// SPDX-License-Identifier: GPL-2.0
/*
 * The path of a command. Its registrations and its SEND are posted with the
 * rest of its batch, unsignaled. After the response its MRs are invalidated,
 * and that completion, which the send queue's order puts after the SEND's,
 * completes the command. One chain of invalidations is in flight at a time;
 * the responses that come meanwhile, or in one pass over the CQ, form the next.
 * No timer holds a command back. A command without MRs waits for its SEND instead,
 * and only the last such SEND of a batch is signaled. A read into a bounce
 * buffer has shown the HCA none of its caller's memory, and ends with its response.
 */
#include "../trace.h"
#include "io.h"

#define CDB_FUA	0x08

/* The IU starts out zeroed, and keeps what is the same as in the slot's last command. */
static void srp_fill_header(struct srp_slot *slot, struct scsi_cmnd *scmd)
{
	const struct srp_request *request = scsi_cmd_priv(scmd);
	struct srp_cmd *cmd = slot->iu.data;

	cmd->opcode = SRP_CMD;
	cmd->buf_fmt = SRP_NO_DATA_DESC;
	cmd->data_out_desc_cnt = 0;
	cmd->data_in_desc_cnt = 0;
	cmd->tag = slot->tag;
	if (slot->lun != scmd->device->lun) {
		slot->lun = scmd->device->lun;
		int_to_scsilun(slot->lun, &cmd->lun);
	}
	/* The midlayer pads a shorter CDB with zeroes. */
	memcpy(cmd->cdb, scmd->cmnd, sizeof(cmd->cdb));
	if (unlikely(request->fua))
		cmd->cdb[1] |= CDB_FUA;
}

static int srp_build_command(struct srp_channel *ch, struct srp_slot *slot, struct scsi_cmnd *scmd,
			     u32 unique_tag)
{
	u32 table_end = SRP_TABLE_OFFSET + ch->limits.descriptors * sizeof(struct srp_direct_buf);
	int len;

	slot->scmd = scmd;
	slot->tag = (slot->tag & -SRP_TAG_GENERATION) + SRP_TAG_GENERATION + unique_tag;
	ib_dma_sync_single_for_cpu(ch->device, slot->iu.dma, ch->command_ring.stride,
				   DMA_TO_DEVICE);
	srp_fill_header(slot, scmd);
	len = srp_map_command(ch, slot);
	ib_dma_sync_single_for_device(ch->device, slot->iu.dma, max_t(int, len, table_end),
				      DMA_TO_DEVICE);
	if (unlikely(len < 0))
		return len;

	slot->sges[0].length = len;
	slot->send_pending = !slot->mrs_used;
	slot->send.send_flags = 0;
	slot->send.wr_cqe = &ch->unsignaled_cqe;
	return 0;
}

static inline void srp_free_slot(struct srp_channel *ch, struct srp_slot *slot)
{
	srp_unmap_command(ch, slot);
	/* Pairs with srp_command_submit(). */
	smp_store_release(&slot->state, SRP_SLOT_FREE);
	if (unlikely(ch->shared)) {
		/* The next owner of the bit must find the slot free. */
		smp_mb__before_atomic();
		sbitmap_put(&ch->shared_slots, slot - ch->slots);
	}
}

/*
 * Only a later completion frees an unsignaled SEND's place in the queue. So ask for a completion
 * when half of the spare places are taken, and wait for each SEND when all are.
 */
static inline bool srp_may_go_unsignaled(struct srp_channel *ch)
{
	u32 posted = ch->unsignaled.posted, most = ch->limits.unsignaled_sends;

	return posted - ch->unsignaled.followed < most / 2 && posted - ch->unsignaled.reaped < most;
}

static inline int srp_add_to_batch(struct srp_channel *ch, struct srp_slot *slot)
{
	unsigned int i;

	/* The key was read without the lock. */
	if (slot->bounced &&
	    unlikely(ch->bounce.state != SRP_BOUNCE_OPEN || slot->bounce_key != ch->bounce.key))
		return -EBUSY;
	if (unlikely(!srp_credits_take(&ch->credits, false)))
		return -EAGAIN;
	slot->state = SRP_SLOT_SENT;
	slot->batch = ch->batches + 1;
	ch->unanswered++;
	ch->bounce.in_use += slot->bounced;
	trace_srp_command_send(slot->scmd, slot->tag, slot->mrs_used);
	for (i = 0; i < slot->mrs_used; i++)
		srp_chain_add(&ch->registrations, &slot->mrs[i].wr);
	srp_chain_add(&ch->unposted, &slot->send);
	if (slot->bounced && likely(srp_may_go_unsignaled(ch))) {
		slot->send_pending = false;
		ch->unsignaled.posted++;
	} else if (slot->send_pending) {
		list_add_tail(&slot->sending_entry, &ch->sending);
		ch->last_sending = slot;
		slot->unsignaled_before = ch->unsignaled.posted;
		ch->unsignaled.followed = ch->unsignaled.posted;
	}
	return 0;
}

static int srp_enqueue(struct srp_channel *ch, struct srp_slot *slot, bool last)
{
	int err;

	local_bh_disable();
	spin_lock(&ch->lock);
	err = srp_add_to_batch(ch, slot);
	if (last) {
		srp_channel_post_and_unlock(ch);
		return err;
	}
	if (unlikely(!delayed_work_pending(&ch->commit_work)))
		srp_channel_commit_later(ch);
	spin_unlock(&ch->lock);
	local_bh_enable();
	return err;
}

/**
 * srp_command_submit() - send a command, or queue it for the end of its batch
 * @ch: the channel
 * @scmd: the command
 * @unique_tag: its blk-mq tag and hardware queue
 *
 * Return: 0 if @scmd is now ours; -EAGAIN if it lacks a credit; -EBUSY or
 * -ENOMEM if it should come again for another reason; or another error.
 */
int srp_command_submit(struct srp_channel *ch, struct scsi_cmnd *scmd, u32 unique_tag)
{
	/* The error handler sends one command at a time, and never commits. */
	bool last = (scmd->flags & SCMD_LAST) || scmd->submitter != SUBMITTED_BY_BLOCK_LAYER;
	int index = blk_mq_unique_tag_to_tag(unique_tag);
	struct srp_slot *slot;
	int err;

	if (unlikely(ch->shared)) {
		index = sbitmap_get(&ch->shared_slots);
		if (index < 0)
			return -EBUSY;
		unique_tag = (unique_tag & ~BLK_MQ_UNIQUE_TAG_MASK) | index;
	/* Pairs with srp_free_slot(). A free slot belongs to the holder of its tag. */
	} else if (unlikely(smp_load_acquire(&ch->slots[index].state) != SRP_SLOT_FREE)) {
		return -EBUSY;
	}
	slot = &ch->slots[index];
	err = srp_build_command(ch, slot, scmd, unique_tag) ?: srp_enqueue(ch, slot, last);
	if (unlikely(err))
		srp_free_slot(ch, slot);
	return err;
}

/* Needs an RCU read-side section: the error handler waits it out before @scmd is reused. */
static inline void srp_finish(struct srp_channel *ch, struct srp_slot *slot)
{
	struct scsi_cmnd *scmd = slot->scmd;
	const struct srp_request *request = scsi_cmd_priv(scmd);

	trace_srp_command_done(scmd, slot->tag, slot->mrs_used);
	srp_free_slot(ch, slot);
	if (unlikely(scmd->result || request->watched))
		request->done(scmd);
	else
		scsi_done(scmd);
}

/* Complete a list of commands. Neither the HCA nor the target can reach their memory any more. */
static inline void srp_finish_all(struct srp_channel *ch, struct srp_slot *slot)
{
	struct srp_slot *next;

	guard(rcu)();
	for (; slot; slot = next) {
		next = slot->next;
		srp_finish(ch, slot);
	}
	if (unlikely(READ_ONCE(ch->watched)))
		wake_up_all(&ch->owner->wait);
}

/* Drops the channel's lock, and turns bottom halves on. */
void srp_unlock_and_finish(struct srp_channel *ch)
{
	struct srp_slot *finished = ch->finished;

	ch->finished = NULL;
	spin_unlock_bh(&ch->lock);
	if (finished)
		srp_finish_all(ch, finished);
}

static inline void srp_push_slot(struct srp_slot **list, struct srp_slot *slot)
{
	slot->next = *list;
	*list = slot;
}

/* Needs the channel's lock. */
void srp_invalidate_answered(struct srp_channel *ch)
{
	struct ib_send_wr *wr = NULL;
	struct srp_slot *slot;
	unsigned int i;

	if (ch->invalidating || !ch->answered || unlikely(ch->state != SRP_CHANNEL_OPEN))
		return;
	for (slot = ch->answered; slot; slot = slot->next) {
		for (i = 0; i < slot->mrs_used; i++) {
			wr = &slot->mrs[i].wr;
			wr->opcode = IB_WR_LOCAL_INV;
			wr->ex.invalidate_rkey = slot->mrs[i].key;
			srp_chain_add(&ch->unposted, wr);
		}
	}
	wr->send_flags = IB_SEND_SIGNALED;
	wr->wr_cqe = &ch->invalidated_cqe;
	ch->invalidating = ch->answered;
	ch->answered = NULL;
	srp_channel_post(ch);
}

/*
 * The CQ may hold more responses, and ib_core does not say which is the last.
 * But what is scheduled from its handler runs straight after, in the same softirq.
 */
static inline void srp_invalidate_soon(struct srp_channel *ch)
{
	if (ch->invalidating)
		return;
	if (ch->unanswered) {
		srp_schedule_send_pass(ch);
		return;
	}
	srp_invalidate_answered(ch);
	srp_await_sends(ch);
}

/* The command has its result. The caller has to finish ch->finished. */
static inline void srp_release(struct srp_channel *ch, struct srp_slot *slot)
{
	lockdep_assert_held(&ch->lock);
	/* Pairs with srp_post_batch(): a target can answer what we have not finished posting. */
	if (unlikely((s32)(slot->batch - smp_load_acquire(&ch->batches_posted)) > 0))
		srp_channel_finish_posting(ch);
	slot->state = SRP_SLOT_ANSWERED;
	ch->unanswered--;
	if (slot->bounced)
		srp_bounce_put(ch, slot);
	if (slot->send_pending) {
		ch->awaited++;
		srp_poll_sends(ch);
		srp_await_sends(ch);
	} else if (slot->mrs_used) {
		srp_push_slot(&ch->answered, slot);
		srp_invalidate_soon(ch);
	} else {
		srp_push_slot(&ch->finished, slot);
	}
}

/* End a command without the target's answer. Drops the lock, and takes it again. */
void srp_command_cancel(struct srp_channel *ch, struct srp_slot *slot, int result)
{
	slot->scmd->result = result;
	srp_release(ch, slot);
	srp_unlock_and_finish(ch);
	spin_lock_bh(&ch->lock);
}

/* Whether a channel that gets no new commands has completed all that it had. */
bool srp_channel_is_idle(const struct srp_channel *ch)
{
	const struct srp_slot *slot;

	for (slot = ch->slots; slot < ch->slots + ch->limits.queue_size; slot++)
		if (READ_ONCE(slot->state) != SRP_SLOT_FREE)
			return false;
	return true;
}

/**
 * srp_channel_cancel_all() - complete the commands that a stopped channel still has
 * @ch: idle; or stopped, and no handler of its completions still runs
 */
void srp_channel_cancel_all(struct srp_channel *ch)
{
	struct srp_slot *slot;

	for (slot = ch->slots; slot < ch->slots + ch->limits.queue_size; slot++) {
		if (slot->state == SRP_SLOT_FREE)
			continue;
		if (slot->state == SRP_SLOT_SENT)
			slot->scmd->result = SRP_UNANSWERED;
		slot->mrs_stale = slot->mrs_used;
		scoped_guard(rcu)
			srp_finish(ch, slot);
		cond_resched();
	}
}

void srp_inv_done(struct ib_cq *cq, struct ib_wc *wc)
{
	struct srp_channel *ch = cq->cq_context;
	struct srp_slot *slot;

	if (!srp_completion_ok(ch, wc))
		return;
	while ((slot = ch->invalidating)) {
		ch->invalidating = slot->next;
		srp_push_slot(&ch->finished, slot);
	}
	srp_invalidate_answered(ch);
}

/* This SEND has completed, and so have all before it. */
void srp_send_done(struct ib_cq *cq, struct ib_wc *wc)
{
	struct srp_slot *last = container_of(wc->wr_cqe, struct srp_slot, send_cqe);
	struct srp_channel *ch = cq->cq_context;
	struct srp_slot *slot;

	if (!srp_completion_ok(ch, wc))
		return;
	do {
		slot = list_first_entry(&ch->sending, struct srp_slot, sending_entry);
		list_del(&slot->sending_entry);
		slot->send_pending = false;
		if (slot->state == SRP_SLOT_ANSWERED) {
			ch->awaited--;
			srp_push_slot(&ch->finished, slot);
		}
	} while (slot != last);
	ch->unsignaled.reaped = last->unsignaled_before;
}

/* The midlayer asks again for the residual of a good read or write, with no limit. */
static bool srp_makes_no_progress(struct scsi_cmnd *scmd, const struct srp_result *result)
{
	return result->residual && !result->status &&
	       !blk_rq_is_passthrough(scsi_cmd_to_rq(scmd)) &&
	       scsi_bufflen(scmd) - result->residual < scmd->transfersize;
}

static noinline_for_stack void srp_store_result(struct srp_channel *ch, struct scsi_cmnd *scmd,
						const struct srp_rsp *rsp, u32 len)
{
	bool write = scmd->sc_data_direction == DMA_TO_DEVICE;
	struct srp_result result;
	const char *fault = srp_check_rsp(&result, rsp, len, write, scsi_bufflen(scmd));

	if (unlikely(!fault && srp_makes_no_progress(scmd, &result)))
		fault = "it reports success, but moved no data";
	if (unlikely(fault || result.code)) {
		srp_warn_limited(ch->owner, "bad response to tag %#llx: %s", rsp->tag,
				 fault ?: "the target could not process the command");
		scmd->result = DID_ERROR << 16;
		scsi_set_resid(scmd, scsi_bufflen(scmd));
		return;
	}
	scmd->result = result.status;
	scsi_set_resid(scmd, result.residual);
	if (unlikely(result.sense_len))
		memcpy_and_pad(scmd->sense_buffer, SCSI_SENSE_BUFFERSIZE, result.sense,
			       result.sense_len, 0);
}

static void srp_handle_response(struct srp_channel *ch, const struct srp_rsp *rsp, u32 len)
{
	u32 index = blk_mq_unique_tag_to_tag(rsp->tag);
	struct srp_slot *slot = index < ch->limits.queue_size ? &ch->slots[index] : NULL;

	srp_credits_add(&ch->credits, rsp->req_lim_delta);
	if (unlikely(!slot || slot->state != SRP_SLOT_SENT || slot->tag != rsp->tag)) {
		srp_warn_limited(ch->owner, "ignored a response with unknown tag %#llx", rsp->tag);
		return;
	}
	if (likely(!rsp->flags)) {
		slot->scmd->result = rsp->status;
		scsi_set_resid(slot->scmd, 0);
	} else {
		srp_store_result(ch, slot->scmd, rsp, len);
	}
	if (!slot->bounced || likely(srp_bounce_copy_out(ch, slot)))
		srp_release(ch, slot);
}

static void srp_repost_recv(struct srp_channel *ch, struct srp_recv *recv)
{
	int err;

	recv->wr.next = ch->spent_recvs;
	ch->spent_recvs = &recv->wr;
	if (++ch->spent_count < SRP_RECV_BATCH || unlikely(ch->state != SRP_CHANNEL_OPEN))
		return;
	err = ib_post_recv(ch->qp, ch->spent_recvs, NULL);
	ch->spent_recvs = NULL;
	ch->spent_count = 0;
	if (unlikely(err))
		srp_channel_fail(ch, "cannot post a receive: error %d", err);
}

static __always_inline void srp_handle_iu(struct srp_channel *ch, struct srp_recv *recv, u32 len)
{
	const struct srp_rsp *rsp = recv->data;

	ch->received++;
	if (likely(len >= sizeof(*rsp) && rsp->opcode == SRP_RSP &&
		   !(rsp->tag & SRP_TAG_TMF)))
		srp_handle_response(ch, rsp, len);
	else
		srp_control_received(ch, rsp, len);
	ib_dma_sync_single_for_device(ch->device, recv->sges[0].addr, len, DMA_FROM_DEVICE);
	srp_repost_recv(ch, recv);
}

void srp_recv_done(struct ib_cq *cq, struct ib_wc *wc)
{
	struct srp_recv *recv = container_of(wc->wr_cqe, struct srp_recv, cqe);
	struct srp_channel *ch = cq->cq_context;
	u32 len = min(wc->byte_len, recv->sges[0].length);

	if (unlikely(wc->status != IB_WC_SUCCESS)) {
		srp_completion_failed(ch, wc);
		return;
	}
	ib_dma_sync_single_for_cpu(ch->device, recv->sges[0].addr, len, DMA_FROM_DEVICE);
	spin_lock_bh(&ch->lock);
	if (likely(ch->state == SRP_CHANNEL_OPEN)) {
		srp_handle_iu(ch, recv, len);
	} else if (ch->state == SRP_CHANNEL_OPENING) {
		recv->early_len = len;
		ch->received++;
	}
	srp_unlock_and_finish(ch);
}

/* The login is done: take its credits, and read what the target has sent since. */
int srp_channel_start(struct srp_channel *ch)
{
	u32 i, early;

	guard(spinlock_bh)(&ch->lock);
	if (cmpxchg(&ch->state, SRP_CHANNEL_OPENING, SRP_CHANNEL_OPEN) != SRP_CHANNEL_OPENING)
		return -ECONNRESET;
	ch->credits.count = ch->grant.credits;
	srp_bounce_start(ch);
	early = ch->received;
	/* Receives complete in the order in which they were posted. */
	for (i = 0; i < early; i++)
		srp_handle_iu(ch, &ch->recvs[i], ch->recvs[i].early_len);
	return 0;
}

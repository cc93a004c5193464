// SPDX-License-Identifier: GPL-2.0
/*
 * The path of a command. Its registrations and its SEND are posted with the
 * rest of its batch, unsignaled. After the response its MRs are invalidated,
 * and that completion, which the send queue's order puts after the SEND's,
 * gives the command back. One chain of invalidations is in flight at a time;
 * the responses that come meanwhile, or in one pass over the CQ, form the next.
 * No timer holds a command back. One without MRs waits for its SEND instead,
 * and of those too only the last in a batch is signaled.
 */
#include <scsi/scsi_device.h>

#include "srp_target.h"
#include "srp_trace.h"

/* Ring the doorbell for all that has been queued. */
void srp_io_post(struct srp_channel *ch)
{
	int err;

	lockdep_assert_held(&ch->lock);
	if (!ch->unposted.first || unlikely(ch->closed))
		return;
	if (ch->last_sending) {
		ch->last_sending->send.send_flags = IB_SEND_SIGNALED;
		ch->last_sending->send.wr_cqe = &ch->last_sending->send_cqe;
		ch->last_sending = NULL;
	}
	err = ib_post_send(ch->qp, ch->unposted.first, NULL);
	srp_chain_init(&ch->unposted);
	if (unlikely(err)) {
		/* Part of the chain may be missing, so its order promises nothing any more. */
		WRITE_ONCE(ch->closed, true);
		srp_session_fail(ch->session, "cannot post a send: error %d", err);
	}
}

void srp_io_commit(struct srp_channel *ch)
{
	guard(spinlock_bh)(&ch->lock);
	srp_io_post(ch);
}

/* The IU starts out zeroed, and keeps what is the same as in the slot's last command. */
static void fill_header(struct srp_slot *slot, const struct scsi_cmnd *scmd)
{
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
}

static int build_command(struct srp_channel *ch, struct srp_slot *slot, struct scsi_cmnd *scmd,
			 u32 unique_tag)
{
	int len;

	slot->scmd = scmd;
	slot->tag = (slot->tag & -SRP_TAG_GENERATION) + SRP_TAG_GENERATION + unique_tag;
	ib_dma_sync_single_for_cpu(ch->device, slot->iu.dma, ch->command_ring.stride,
				   DMA_TO_DEVICE);
	fill_header(slot, scmd);
	len = srp_map_command(ch, slot);
	ib_dma_sync_single_for_device(ch->device, slot->iu.dma, ch->command_ring.stride,
				      DMA_TO_DEVICE);
	if (unlikely(len < 0))
		return len;

	slot->sges[0].length = len;
	slot->send_pending = !slot->mrs_used;
	slot->send.send_flags = 0;
	slot->send.wr_cqe = &ch->unsignaled_cqe;
	return 0;
}

static bool enqueue(struct srp_channel *ch, struct srp_slot *slot, bool last)
{
	unsigned int i;

	guard(spinlock_bh)(&ch->lock);
	if (unlikely(!srp_credits_take(&ch->credits, false)))
		return false;
	slot->state = SRP_SLOT_SENT;
	ch->unanswered++;
	trace_srp_command_send(slot);
	for (i = 0; i < slot->mrs_used; i++)
		srp_chain_add(&ch->unposted, &slot->mrs[i].wr);
	srp_chain_add(&ch->unposted, &slot->send);
	if (slot->send_pending) {
		list_add_tail(&slot->sending_entry, &ch->sending);
		ch->last_sending = slot;
	}
	if (last)
		srp_io_post(ch);
	return true;
}

/* Returns 0 if @scmd is now ours, -EBUSY or -ENOMEM if it should come again, or another error. */
int srp_io_submit(struct srp_channel *ch, struct scsi_cmnd *scmd, u32 unique_tag)
{
	struct srp_slot *slot = &ch->slots[blk_mq_unique_tag_to_tag(unique_tag)];
	/* The error handler sends one command at a time, and never commits. */
	bool last = (scmd->flags & SCMD_LAST) || scmd->submitter != SUBMITTED_BY_BLOCK_LAYER;
	int err;

	/* Pairs with finish(). A free slot belongs to the holder of its tag. */
	if (unlikely(smp_load_acquire(&slot->state) != SRP_SLOT_FREE))
		return -EBUSY;
	err = build_command(ch, slot, scmd, unique_tag);
	if (unlikely(err))
		return err;
	if (likely(enqueue(ch, slot, last)))
		return 0;
	atomic_inc(&ch->target->count.credit_stalls);
	srp_unmap_command(ch, slot);
	return -EBUSY;
}

/* Needs an RCU read-side section: the error handler waits it out before @scmd is reused. */
static inline void finish(struct srp_channel *ch, struct srp_slot *slot)
{
	struct scsi_cmnd *scmd = slot->scmd;

	srp_unmap_command(ch, slot);
	trace_srp_command_done(slot);
	/* Pairs with srp_io_submit(). */
	smp_store_release(&slot->state, SRP_SLOT_FREE);
	scsi_done(scmd);
}

/* Give a command back. Neither the HCA nor the target can reach its memory any more. */
void srp_io_finish(struct srp_channel *ch, struct srp_slot *slot)
{
	guard(rcu)();
	finish(ch, slot);
}

static void invalidate_answered(struct srp_channel *ch)
{
	struct ib_send_wr *wr = NULL;
	struct srp_slot *slot;
	unsigned int i;

	if (ch->invalidating || !ch->answered)
		return;
	/* A target can answer what we have not sent yet, and its requests are reused below. */
	srp_io_post(ch);
	if (unlikely(ch->closed))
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
	srp_io_post(ch);
}

/*
 * The CQ may hold more responses, and ib_core does not say which is the last.
 * But what is scheduled from its handler runs straight after, in the same softirq.
 */
static inline void invalidate_after_pass(struct srp_channel *ch)
{
	if (ch->invalidating || !ch->answered)
		return;
	if (!ch->unanswered) {
		invalidate_answered(ch);
	} else if (!ch->after_pass_due) {
		ch->after_pass_due = true;
		irq_poll_sched(&ch->after_pass);
	}
}

int srp_io_after_pass(struct irq_poll *poll, int budget)
{
	struct srp_channel *ch = container_of(poll, struct srp_channel, after_pass);

	guard(spinlock)(&ch->lock);
	ch->after_pass_due = false;
	irq_poll_complete(poll);
	invalidate_answered(ch);
	return 0;
}

/* The command has its result. Returns true if the caller is to finish it, outside the lock. */
static inline bool release(struct srp_channel *ch, struct srp_slot *slot)
{
	lockdep_assert_held(&ch->lock);
	slot->state = SRP_SLOT_ANSWERED;
	ch->unanswered--;
	if (!slot->mrs_used)
		return !slot->send_pending;
	slot->next = ch->answered;
	ch->answered = slot;
	return false;
}

/* End a command that the target has dropped. Called with the lock held, and may drop it. */
void srp_io_take_back(struct srp_channel *ch, struct srp_slot *slot, u8 host_status)
{
	slot->scmd->result = host_status << 16;
	srp_io_post(ch);
	if (!release(ch, slot)) {
		invalidate_answered(ch);
		return;
	}
	spin_unlock_bh(&ch->lock);
	srp_io_finish(ch, slot);
	spin_lock_bh(&ch->lock);
}

static inline void finish_all(struct srp_channel *ch, struct srp_slot *slot)
{
	struct srp_slot *next;

	guard(rcu)();
	for (; slot; slot = next) {
		next = slot->next;
		finish(ch, slot);
	}
}

void srp_io_invalidated(struct ib_cq *cq, struct ib_wc *wc)
{
	struct srp_channel *ch = cq->cq_context;
	struct srp_slot *finished;

	if (!srp_completion_ok(ch, wc))
		return;
	scoped_guard(spinlock_bh, &ch->lock) {
		finished = ch->invalidating;
		ch->invalidating = NULL;
		invalidate_after_pass(ch);
	}
	finish_all(ch, finished);
}

/* This SEND has completed, and so have all before it. */
void srp_io_sent(struct ib_cq *cq, struct ib_wc *wc)
{
	struct srp_slot *last = container_of(wc->wr_cqe, struct srp_slot, send_cqe);
	struct srp_channel *ch = cq->cq_context;
	struct srp_slot *slot, *finished = NULL;

	if (!srp_completion_ok(ch, wc))
		return;
	scoped_guard(spinlock_bh, &ch->lock) {
		do {
			slot = list_first_entry(&ch->sending, struct srp_slot, sending_entry);
			list_del(&slot->sending_entry);
			slot->send_pending = false;
			if (slot->state == SRP_SLOT_ANSWERED) {
				slot->next = finished;
				finished = slot;
			}
		} while (slot != last);
	}
	finish_all(ch, finished);
}

/* The midlayer asks again for the residual of a good read or write, with no limit. */
static bool makes_no_progress(struct scsi_cmnd *scmd, const struct srp_result *result)
{
	return result->residual && !result->status &&
	       !blk_rq_is_passthrough(scsi_cmd_to_rq(scmd)) &&
	       scsi_bufflen(scmd) - result->residual < scmd->transfersize;
}

static noinline_for_stack void store_result(struct srp_channel *ch, struct scsi_cmnd *scmd,
					    const struct srp_rsp *rsp, u32 len)
{
	bool write = scmd->sc_data_direction == DMA_TO_DEVICE;
	struct srp_result result;
	const char *fault = srp_check_rsp(&result, rsp, len, write, scsi_bufflen(scmd));

	if (unlikely(!fault && makes_no_progress(scmd, &result)))
		fault = "it reports success, but moved no data";
	if (unlikely(fault || result.code)) {
		srp_warn_limited(ch->target, "bad response to tag %#llx: %s", rsp->tag,
				 fault ?: "the target could not process the command");
		scmd->result = DID_ERROR << 16;
		return;
	}
	scmd->result = result.status;
	scsi_set_resid(scmd, result.residual);
	if (unlikely(result.sense_len))
		memcpy_and_pad(scmd->sense_buffer, SCSI_SENSE_BUFFERSIZE, result.sense,
			       result.sense_len, 0);
}

/* Returns the slot to finish, if any. */
static struct srp_slot *handle_response(struct srp_channel *ch, const struct srp_rsp *rsp, u32 len)
{
	u32 index = blk_mq_unique_tag_to_tag(rsp->tag);
	struct srp_slot *slot = index < ch->limits.queue_size ? &ch->slots[index] : NULL;

	srp_credits_add(&ch->credits, rsp->req_lim_delta);
	if (unlikely(!slot || slot->state != SRP_SLOT_SENT || slot->tag != rsp->tag)) {
		srp_warn_limited(ch->target, "ignored a response with unknown tag %#llx", rsp->tag);
		return NULL;
	}
	if (likely(!rsp->flags)) {
		slot->scmd->result = rsp->status;
		scsi_set_resid(slot->scmd, 0);
	} else {
		store_result(ch, slot->scmd, rsp, len);
	}
	if (release(ch, slot))
		return slot;
	invalidate_after_pass(ch);
	return NULL;
}

static void recycle(struct srp_channel *ch, struct srp_recv *recv)
{
	int err;

	recv->wr.next = ch->spent_recvs;
	ch->spent_recvs = &recv->wr;
	if (++ch->spent_count < SRP_RECV_BATCH || unlikely(ch->closed))
		return;
	err = ib_post_recv(ch->qp, ch->spent_recvs, NULL);
	ch->spent_recvs = NULL;
	ch->spent_count = 0;
	if (unlikely(err))
		srp_session_fail(ch->session, "cannot post a receive: error %d", err);
}

void srp_io_received(struct ib_cq *cq, struct ib_wc *wc)
{
	struct srp_recv *recv = container_of(wc->wr_cqe, struct srp_recv, cqe);
	struct srp_channel *ch = cq->cq_context;
	const struct srp_rsp *rsp = recv->data;
	struct srp_slot *finished = NULL;
	u32 len = wc->byte_len;

	if (!srp_completion_ok(ch, wc))
		return;
	ib_dma_sync_single_for_cpu(ch->device, recv->sge.addr, len, DMA_FROM_DEVICE);
	scoped_guard(spinlock_bh, &ch->lock) {
		ch->received++;
		if (likely(len >= sizeof(*rsp) && rsp->opcode == SRP_RSP &&
			   !(rsp->tag & SRP_TAG_TASK_MGMT)))
			finished = handle_response(ch, rsp, len);
		else
			srp_control_received(ch, rsp, len);
		ib_dma_sync_single_for_device(ch->device, recv->sge.addr, len, DMA_FROM_DEVICE);
		recycle(ch, recv);
	}
	if (finished)
		srp_io_finish(ch, finished);
}

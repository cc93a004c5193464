// SPDX-License-Identifier: GPL-2.0
/* The resources of a channel. All are allocated at login, and none per command. */
#include "srp_connect.h"
#include "srp_port.h"
#include "srp_target.h"

void srp_completion_failed(struct srp_channel *ch, const struct ib_wc *wc)
{
	/* A flush only says that something else has happened, and the event may come later. */
	if (wc->status == IB_WC_WR_FLUSH_ERR)
		srp_session_fail(ch->session, "the HCA has put the QP into the error state");
	else
		srp_session_fail(ch->session, "work request failed: %s",
				 ib_wc_status_msg(wc->status));
}

/* Returns the number of completions handled. Polled bios must end with bottom halves on. */
int srp_channel_poll(struct srp_channel *ch)
{
	int count;

	if (!spin_trylock(&ch->poll_lock))
		return 0;
	count = ib_process_cq_direct(ch->cq, ch->limits.recv_depth);
	spin_unlock(&ch->poll_lock);
	return count;
}

static void unsignaled_failed(struct ib_cq *cq, struct ib_wc *wc)
{
	srp_completion_ok(cq->cq_context, wc);
}

static void qp_event(struct ib_event *event, void *context)
{
	struct srp_channel *ch = context;

	if (event->event == IB_EVENT_QP_FATAL || event->event == IB_EVENT_QP_REQ_ERR ||
	    event->event == IB_EVENT_QP_ACCESS_ERR)
		srp_session_fail(ch->session, "%s", ib_event_msg(event->event));
}

/* A channel with a CQ, ready for srp_connect_target(). */
struct srp_channel *srp_channel_create(struct srp_session *session, unsigned int index, bool polled)
{
	struct srp_target *target = session->target;
	struct ib_device *device = target->port->device;
	struct srp_channel *ch = kzalloc(sizeof(*ch), GFP_KERNEL);
	struct srp_link *link = kzalloc(sizeof(*link), GFP_KERNEL);
	struct ib_cq *cq = ERR_PTR(-ENOMEM);

	if (ch && link)
		cq = ib_alloc_cq(device, ch, target->limits.send_depth + target->limits.recv_depth,
				 (target->options.comp_vector + index) % device->num_comp_vectors,
				 polled ? IB_POLL_DIRECT : IB_POLL_SOFTIRQ);
	if (IS_ERR(cq)) {
		kfree(link);
		kfree(ch);
		return ERR_CAST(cq);
	}
	spin_lock_init(&ch->lock);
	spin_lock_init(&ch->poll_lock);
	srp_chain_init(&ch->unposted);
	INIT_LIST_HEAD(&ch->sending);
	irq_poll_init(&ch->after_pass, 1, srp_io_after_pass);
	ch->session = session;
	ch->target = target;
	ch->device = device;
	ch->cq = cq;
	ch->lkey = target->pd->local_dma_lkey;
	ch->global_rkey = target->pd->unsafe_global_rkey;
	ch->polled = polled;
	ch->limits = target->limits;
	ch->task_mgmt.tag = SRP_TAG_TASK_MGMT;
	ch->unsignaled_cqe.done = unsignaled_failed;
	ch->invalidated_cqe.done = srp_io_invalidated;
	ch->link = link;
	link->ch = ch;
	return ch;
}

void srp_channel_describe_qp(struct srp_channel *ch, struct ib_qp_init_attr *attr)
{
	*attr = (struct ib_qp_init_attr) {
		.event_handler = qp_event,
		.qp_context = ch,
		.send_cq = ch->cq,
		.recv_cq = ch->cq,
		.cap.max_send_wr = ch->limits.send_depth,
		.cap.max_recv_wr = ch->limits.recv_depth,
		.cap.max_send_sge = ch->limits.send_sges,
		.cap.max_recv_sge = 1,
		.sq_sig_type = IB_SIGNAL_REQ_WR,
		.qp_type = IB_QPT_RC,
		.port_num = ch->target->port->num,
	};
}

static int alloc_mrs(struct srp_channel *ch)
{
	u32 i, count = ch->limits.queue_size * ch->limits.mrs;

	ch->mrs = kvcalloc(count, sizeof(*ch->mrs), GFP_KERNEL);
	if (!ch->mrs)
		return -ENOMEM;
	for (i = 0; i < count; i++) {
		struct ib_mr *mr = ib_alloc_mr(ch->target->pd, ch->limits.mr_type,
					       ch->limits.mr_pages);

		if (IS_ERR(mr))
			return PTR_ERR(mr);
		ch->mrs[i].mr = mr;
	}
	return 0;
}

static int alloc_slots(struct srp_channel *ch)
{
	u32 i, iu_len = SRP_TABLE_OFFSET + ch->limits.descriptors * sizeof(struct srp_direct_buf);
	int err;

	err = srp_ring_alloc(&ch->command_ring, ch->device, ch->limits.queue_size, iu_len,
			     DMA_TO_DEVICE);
	if (err)
		return err;
	ch->slots = kvcalloc(ch->limits.queue_size, sizeof(*ch->slots), GFP_KERNEL);
	if (!ch->slots)
		return -ENOMEM;
	for (i = 0; i < ch->limits.queue_size; i++) {
		struct srp_slot *slot = &ch->slots[i];

		slot->iu = srp_ring_buffer(&ch->command_ring, i);
		slot->mrs = &ch->mrs[i * ch->limits.mrs];
		slot->send_cqe.done = srp_io_sent;
		slot->send.opcode = IB_WR_SEND;
		slot->send.sg_list = slot->sges;
		slot->sges[0] = (struct ib_sge) { .addr = slot->iu.dma, .lkey = ch->lkey };
	}
	return 0;
}

static int alloc_controls(struct srp_channel *ch)
{
	int i, err;

	err = srp_ring_alloc(&ch->control_ring, ch->device, SRP_CONTROL_IUS, SRP_MIN_IU_LEN,
			     DMA_TO_DEVICE);
	for (i = 0; !err && i < SRP_CONTROL_IUS; i++) {
		ch->controls[i].cqe.done = srp_control_sent;
		ch->controls[i].iu = srp_ring_buffer(&ch->control_ring, i);
	}
	return err;
}

static int alloc_recvs(struct srp_channel *ch)
{
	u32 i, count = ch->limits.recv_depth;
	int err;

	err = srp_ring_alloc(&ch->recv_ring, ch->device, count, ch->grant.max_ti_iu_len,
			     DMA_FROM_DEVICE);
	if (err)
		return err;
	ch->recvs = kvcalloc(count, sizeof(*ch->recvs), GFP_KERNEL);
	if (!ch->recvs)
		return -ENOMEM;
	for (i = 0; i < count; i++) {
		struct srp_buffer buffer = srp_ring_buffer(&ch->recv_ring, i);
		struct srp_recv *recv = &ch->recvs[i];

		recv->data = buffer.data;
		recv->cqe.done = srp_io_received;
		recv->sge = (struct ib_sge) { buffer.dma, ch->grant.max_ti_iu_len, ch->lkey };
		recv->wr.wr_cqe = &recv->cqe;
		recv->wr.sg_list = &recv->sge;
		recv->wr.num_sge = 1;
		recv->wr.next = i + 1 < count ? &recv[1].wr : NULL;
	}
	return 0;
}

/* Allocate what depends on the login response. On failure the channel must be destroyed. */
int srp_channel_equip(struct srp_channel *ch, const struct srp_limits *limits)
{
	ch->limits = *limits;
	ch->credits.count = ch->grant.credits;
	return alloc_mrs(ch) ?: alloc_slots(ch) ?: alloc_controls(ch) ?: alloc_recvs(ch);
}

int srp_channel_post_receives(struct srp_channel *ch)
{
	return ib_post_recv(ch->qp, &ch->recvs[0].wr, NULL);
}

/**
 * srp_channel_destroy() - log a channel out and free it
 * @ch: no longer reachable from queuecommand or the error handler
 * @host_status: the DID_* code for commands that have no answer
 *
 * Commands go back to the midlayer only after the QP and the MRs are gone.
 * That is a stronger promise than a drained QP, and unlike draining it also
 * ends when the CQ or the whole HCA is broken.
 */
void srp_channel_destroy(struct srp_channel *ch, u8 host_status)
{
	u32 i;

	/* Its handler is over once we have had the lock. */
	irq_poll_disable(&ch->after_pass);
	scoped_guard(spinlock_bh, &ch->lock)
		WRITE_ONCE(ch->closed, true);
	srp_link_close(ch->link);
	ib_free_cq(ch->cq);
	for (i = 0; ch->mrs && i < ch->limits.queue_size * ch->limits.mrs && ch->mrs[i].mr; i++)
		ib_dereg_mr(ch->mrs[i].mr);

	for (i = 0; ch->slots && i < ch->limits.queue_size; i++) {
		struct srp_slot *slot = &ch->slots[i];

		if (slot->state == SRP_SLOT_SENT)
			slot->scmd->result = srp_unanswered_result(slot->scmd, host_status);
		if (slot->state != SRP_SLOT_FREE)
			srp_io_finish(ch, slot);
	}
	srp_ring_free(&ch->recv_ring);
	srp_ring_free(&ch->control_ring);
	srp_ring_free(&ch->command_ring);
	kvfree(ch->recvs);
	kvfree(ch->slots);
	kvfree(ch->mrs);
	kfree(ch->link);
	kfree(ch);
}

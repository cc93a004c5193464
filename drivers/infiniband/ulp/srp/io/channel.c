// SPDX-License-Identifier: GPL-2.0
/* The QP and the CQs of a channel: opening, and closing in a safe order. */
#include "io.h"

#define SRP_DRAIN_TIMEOUT	(2 * HZ)

static unsigned int srp_queue_bit(const struct srp_channel *ch, const struct ib_cq *cq)
{
	return cq == ch->send_cq ? SRP_SEND_QUEUE : SRP_RECV_QUEUE;
}

static void srp_unsignaled_failed(struct ib_cq *cq, struct ib_wc *wc)
{
	srp_completion_ok(cq->cq_context, wc);
}

static void srp_queue_event(struct ib_event *event, void *context)
{
	struct srp_channel *ch = context;

	switch (event->event) {
	case IB_EVENT_CQ_ERR:
		set_bit(srp_queue_bit(ch, event->element.cq), &ch->broken);
		wake_up_all(&ch->owner->wait);
		fallthrough;
	case IB_EVENT_QP_FATAL:
	case IB_EVENT_QP_REQ_ERR:
	case IB_EVENT_QP_ACCESS_ERR:
		srp_channel_fail(ch, "%s", ib_event_msg(event->event));
		break;
	default:
		break;
	}
}

/* Sleep until @check is true. Whatever makes it true must wake the owner's queue. */
bool srp_channel_wait(struct srp_channel *ch, bool (*check)(const void *), const void *what,
		      unsigned long deadline)
{
	long left;

	/* A polled CQ raises no interrupt, so there nothing happens unless we look. */
	while (ch->polled && srp_channel_poll(ch) && time_before(jiffies, deadline))
		cond_resched();
	while ((left = deadline - jiffies) > 0) {
		if (wait_event_timeout(ch->owner->wait, check(what), ch->polled ? 1 : left))
			return true;
		if (ch->polled)
			srp_channel_poll(ch);
	}
	return check(what);
}

static void srp_queue_drained(struct ib_cq *cq, struct ib_wc *wc)
{
	struct srp_channel *ch = cq->cq_context;

	clear_bit(srp_queue_bit(ch, cq), &ch->undrained);
	wake_up_all(&ch->owner->wait);
}

static void srp_commit_work(struct work_struct *work)
{
	srp_channel_commit(container_of(work, struct srp_channel, commit_work.work));
}

/* @ch must be zeroed. */
void srp_channel_init(struct srp_channel *ch)
{
	spin_lock_init(&ch->lock);
	spin_lock_init(&ch->post_lock);
	spin_lock_init(&ch->poll_lock);
	INIT_DELAYED_WORK(&ch->commit_work, srp_commit_work);
	srp_send_pass_init(ch);
	ch->tmf.tag = SRP_TAG_TMF;
	ch->keepalive.tag = SRP_TAG_KEEPALIVE;
	ch->unsignaled_cqe.done = srp_unsignaled_failed;
	ch->drained_cqe.done = srp_queue_drained;
}

static void srp_channel_reset(struct srp_channel *ch)
{
	srp_chain_init(&ch->registrations);
	srp_chain_init(&ch->unposted);
	memset(&ch->unsignaled, 0, sizeof(ch->unsignaled));
	INIT_LIST_HEAD(&ch->sending);
	ch->credits = (struct srp_credits) {};
	ch->last_sending = NULL;
	ch->unanswered = 0;
	ch->answered = NULL;
	ch->invalidating = NULL;
	ch->awaited = 0;
	ch->spent_recvs = NULL;
	ch->spent_count = 0;
	ch->received = 0;
	ch->tmf.waiting = false;
	ch->keepalive.unacked = NULL;
	ch->keepalive.unanswered = 0;
	ch->shared = false;
	ch->broken = 0;
	ch->undrained = 0;
}

static int srp_create_cqs(struct srp_channel *ch, u32 sends, u32 receives)
{
	const struct ib_cq_init_attr attr = { .cqe = sends, .comp_vector = ch->comp_vector };
	struct ib_cq *cq = ib_create_cq(ch->device, srp_send_interrupt, srp_queue_event, ch, &attr);

	if (IS_ERR(cq))
		return PTR_ERR(cq);
	ch->send_cq = cq;
	cq = ib_alloc_cq(ch->device, ch, receives, ch->comp_vector,
			 ch->polled ? IB_POLL_DIRECT : IB_POLL_SOFTIRQ);
	if (IS_ERR(cq))
		return PTR_ERR(cq);
	cq->event_handler = srp_queue_event;
	ch->recv_cq = cq;
	return 0;
}

/**
 * srp_channel_open() - begin a connection
 * @ch: closed, with its owner and limits set
 * @create_qp: returns a QP in the channel's PD, or an ERR_PTR()
 * @context: for @create_qp
 *
 * Return: 0, or an error. Either way, @ch has to be closed.
 */
int srp_channel_open(struct srp_channel *ch,
		     struct ib_qp *(*create_qp)(struct ib_qp_init_attr *attr, void *context),
		     void *context)
{
	u32 sends = ch->limits.send_depth + (ch->internal ? SRP_INTERNAL_WRS : 0) + SRP_DRAIN_WRS;
	u32 receives = srp_channel_receives(ch) + SRP_DRAIN_WRS;
	int err = srp_create_cqs(ch, sends, receives);
	struct ib_qp_init_attr attr;
	struct ib_qp *qp;

	if (err)
		return err;
	srp_channel_reset(ch);
	WRITE_ONCE(ch->state, SRP_CHANNEL_OPENING);
	attr = (struct ib_qp_init_attr) {
		.event_handler = srp_queue_event,
		.qp_context = ch,
		.send_cq = ch->send_cq,
		.recv_cq = ch->recv_cq,
		.cap.max_send_wr = sends,
		.cap.max_recv_wr = receives,
		.cap.max_send_sge = ch->limits.send_sges,
		.cap.max_recv_sge = ch->limits.recv_sges,
		.sq_sig_type = IB_SIGNAL_REQ_WR,
		.qp_type = IB_QPT_RC,
		.port_num = ch->port,
	};
	qp = create_qp(&attr, context);
	if (IS_ERR(qp))
		return PTR_ERR(qp);
	ch->qp = qp;
	srp_send_pass_start(ch);
	return 0;
}

/**
 * srp_channel_stop() - put the QP into the error state, and begin to drain it
 * @ch: in any state
 *
 * ib_drain_qp() would wait for each QP in turn, and for ever on a broken CQ.
 *
 * Return: 0, or an error if the QP runs on until it is destroyed.
 */
int srp_channel_stop(struct srp_channel *ch)
{
	struct ib_rdma_wr send = { .wr.opcode = IB_WR_RDMA_WRITE, .wr.wr_cqe = &ch->drained_cqe };
	struct ib_recv_wr recv = { .wr_cqe = &ch->drained_cqe };
	struct ib_qp_attr attr = { .qp_state = IB_QPS_ERR };
	int err;

	scoped_guard(spinlock_bh, &ch->lock) {
		guard(spinlock)(&ch->post_lock);
		if (cmpxchg(&ch->state, SRP_CHANNEL_OPENING, SRP_CHANNEL_IDLE) == SRP_CHANNEL_OPEN)
			WRITE_ONCE(ch->state, SRP_CHANNEL_STOPPED);
	}
	if (!ch->receiving)
		return 0;
	ch->receiving = false;
	err = ib_modify_qp(ch->qp, &attr, IB_QP_STATE);
	if (err)
		return err;
	WRITE_ONCE(ch->undrained, BIT(SRP_SEND_QUEUE) | BIT(SRP_RECV_QUEUE));
	send.wr.send_flags = IB_SEND_SIGNALED;
	if (ib_post_send(ch->qp, &send.wr, NULL))
		clear_bit(SRP_SEND_QUEUE, &ch->undrained);
	if (ib_post_recv(ch->qp, &recv, NULL))
		clear_bit(SRP_RECV_QUEUE, &ch->undrained);
	scoped_guard(spinlock_bh, &ch->lock)
		srp_schedule_send_pass(ch);
	return 0;
}

static bool srp_is_drained(const void *channel)
{
	const struct srp_channel *ch = channel;

	return !(READ_ONCE(ch->undrained) & ~READ_ONCE(ch->broken));
}

/* Some HCAs' drivers use a destroyed QP if they find one of its completions in the CQ. */
void srp_channel_drain(struct srp_channel *ch, unsigned long stopped_at)
{
	if (!srp_is_drained(ch) &&
	    !srp_channel_wait(ch, srp_is_drained, ch, stopped_at + SRP_DRAIN_TIMEOUT))
		srp_warn_limited(ch->owner, "the HCA has not flushed a stopped QP");
	WRITE_ONCE(ch->undrained, 0);
}

/* Destroy the QP and the CQs of a stopped channel, if it has any. */
void srp_channel_close(struct srp_channel *ch)
{
	cancel_delayed_work_sync(&ch->commit_work);
	if (ch->qp) {
		srp_send_pass_stop(ch);
		ib_destroy_qp(ch->qp);
	}
	if (ch->recv_cq)
		ib_free_cq(ch->recv_cq);
	if (ch->send_cq)
		ib_destroy_cq(ch->send_cq);
	ch->qp = NULL;
	ch->recv_cq = NULL;
	ch->send_cq = NULL;
	WRITE_ONCE(ch->state, SRP_CHANNEL_IDLE);
}

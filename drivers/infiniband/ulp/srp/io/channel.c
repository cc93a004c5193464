// SPDX-License-Identifier: GPL-2.0
/* The QP and the CQ of a channel: opening, posting, failing, and closing in a safe order. */
#include "io.h"

#define SRP_DRAIN_TIMEOUT	(2 * HZ)
#define SRP_COMMIT_DELAY_MS	10
#define CAUSE_LEN	80

struct workqueue_struct *srp_timer_wq;

static void srp_report_failure(struct srp_channel *ch, const char *why)
{
	enum srp_channel_state state = cmpxchg(&ch->state, SRP_CHANNEL_OPENING, SRP_CHANNEL_IDLE);

	/* Until the channel is open only its login fails, which may have other places to try. */
	if (state == SRP_CHANNEL_OPEN || state == SRP_CHANNEL_STOPPED)
		srp_owner_fail(ch->owner, SRP_LOSS_REPORTED, why);
}

/* The connection is over. For any context. */
void srp_channel_fail(struct srp_channel *ch, const char *format, ...)
{
	char why[CAUSE_LEN];
	va_list args;

	va_start(args, format);
	vsnprintf(why, sizeof(why), format, args);
	va_end(args);
	srp_report_failure(ch, why);
}

void srp_completion_failed(struct srp_channel *ch, const struct ib_wc *wc)
{
	if (wc->status == IB_WC_WR_FLUSH_ERR)
		srp_report_failure(ch, NULL);
	else
		srp_channel_fail(ch, "work request failed: %s", ib_wc_status_msg(wc->status));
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
		WRITE_ONCE(ch->cq_broken, true);
		wake_up_all(&ch->owner->wait);
		fallthrough;
	case IB_EVENT_QP_FATAL:
	case IB_EVENT_QP_REQ_ERR:
	case IB_EVENT_QP_ACCESS_ERR:
		srp_report_failure(ch, ib_event_msg(event->event));
		break;
	default:
		break;
	}
}

/* Returns all that has been queued, with post_lock taken. */
static struct ib_send_wr *srp_take_batch(struct srp_channel *ch)
{
	struct ib_send_wr *first;

	lockdep_assert_held(&ch->lock);
	if (ch->last_sending) {
		ch->last_sending->send.send_flags |= IB_SEND_SIGNALED;
		ch->last_sending->send.wr_cqe = &ch->last_sending->send_cqe;
		ch->last_sending = NULL;
	}
	*ch->registrations.end = ch->unposted.first;
	first = ch->registrations.first;
	srp_chain_init(&ch->registrations);
	srp_chain_init(&ch->unposted);
	ch->batches++;
	spin_lock(&ch->post_lock);
	return first;
}

/* Drops post_lock. */
static void srp_post_batch(struct srp_channel *ch, const struct ib_send_wr *first)
{
	int err = likely(srp_channel_is_open(ch)) ? ib_post_send(ch->qp, first, NULL) : 0;

	/* Part of the chain may be missing, so its order promises nothing any more. */
	if (unlikely(err))
		WRITE_ONCE(ch->state, SRP_CHANNEL_STOPPED);
	/* Pairs with srp_release(): the requests can be used again. */
	smp_store_release(&ch->batches_posted, ch->batches_posted + 1);
	spin_unlock(&ch->post_lock);
	if (unlikely(err))
		srp_channel_fail(ch, "cannot post a send: error %d", err);
}

/* Ring the doorbell for all that has been queued. */
void srp_channel_post(struct srp_channel *ch)
{
	if (ch->unposted.first)
		srp_post_batch(ch, srp_take_batch(ch));
}

/* Post outside the lock, so that completions need not wait. Turns bottom halves on. */
void srp_channel_post_and_unlock(struct srp_channel *ch)
{
	struct ib_send_wr *first = ch->unposted.first ? srp_take_batch(ch) : NULL;

	spin_unlock(&ch->lock);
	if (first)
		srp_post_batch(ch, first);
	local_bh_enable();
}

/* Post, and wait for any other CPU that is posting. */
void srp_channel_finish_posting(struct srp_channel *ch)
{
	srp_channel_post(ch);
	spin_lock(&ch->post_lock);
	spin_unlock(&ch->post_lock);
}

void srp_channel_commit(struct srp_channel *ch)
{
	local_bh_disable();
	spin_lock(&ch->lock);
	srp_channel_post_and_unlock(ch);
}

/* The midlayer can end the last command of a batch itself, and then does not tell us. */
void srp_channel_commit_later(struct srp_channel *ch)
{
	queue_delayed_work(srp_timer_wq, &ch->commit_work, msecs_to_jiffies(SRP_COMMIT_DELAY_MS));
}

static void srp_commit_work(struct work_struct *work)
{
	srp_channel_commit(container_of(work, struct srp_channel, commit_work.work));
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

	if (atomic_dec_and_test(&ch->undrained))
		wake_up_all(&ch->owner->wait);
}

/* @ch must be zeroed. */
void srp_channel_init(struct srp_channel *ch)
{
	spin_lock_init(&ch->lock);
	spin_lock_init(&ch->post_lock);
	spin_lock_init(&ch->poll_lock);
	INIT_DELAYED_WORK(&ch->commit_work, srp_commit_work);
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
	ch->after_pass_due = false;
	ch->spent_recvs = NULL;
	ch->spent_count = 0;
	ch->received = 0;
	ch->tmf.waiting = false;
	ch->keepalive.unacked = NULL;
	ch->keepalive.unanswered = 0;
	ch->shared = false;
	ch->cq_broken = false;
	atomic_set(&ch->undrained, 0);
}

/*
 * No storage driver of the kernel sends inline, so a grant of inline data proves nothing: bnxt_re
 * grants it, and then sends each such command empty. List only drivers whose code has been read.
 */
static bool srp_inline_grant_is_sound(const struct ib_device *device)
{
	switch (device->ops.driver_id) {
	case RDMA_DRIVER_MLX5:
	case RDMA_DRIVER_IRDMA:
	case RDMA_DRIVER_HFI1:
	case RDMA_DRIVER_QIB:
		return true;
	default:
		return false;
	}
}

/**
 * srp_channel_open() - begin a connection
 * @ch: closed, with its owner and limits set
 * @create_qp: returns a QP in the channel's PD, or an ERR_PTR()
 * @context: for @create_qp
 *
 * Return: 0 or an error.
 */
int srp_channel_open(struct srp_channel *ch,
		     struct ib_qp *(*create_qp)(struct ib_qp_init_attr *attr, void *context),
		     void *context)
{
	u32 sends = ch->limits.send_depth + (ch->internal ? SRP_INTERNAL_WRS : 0) + SRP_DRAIN_WRS;
	u32 receives = srp_channel_receives(ch) + SRP_DRAIN_WRS;
	struct ib_cq *cq = ib_alloc_cq(ch->device, ch, sends + receives, ch->comp_vector,
				       ch->polled ? IB_POLL_DIRECT : IB_POLL_SOFTIRQ);
	struct ib_qp_init_attr attr, plain;
	struct ib_qp *qp;

	if (IS_ERR(cq))
		return PTR_ERR(cq);
	srp_channel_reset(ch);
	WRITE_ONCE(ch->state, SRP_CHANNEL_OPENING);
	cq->event_handler = srp_queue_event;
	ch->cq = cq;
	plain = (struct ib_qp_init_attr) {
		.event_handler = srp_queue_event,
		.qp_context = ch,
		.send_cq = cq,
		.recv_cq = cq,
		.cap.max_send_wr = sends,
		.cap.max_recv_wr = receives,
		.cap.max_send_sge = ch->limits.send_sges,
		.cap.max_recv_sge = ch->limits.recv_sges,
		.sq_sig_type = IB_SIGNAL_REQ_WR,
		.qp_type = IB_QPT_RC,
		.port_num = ch->port,
	};
	/* Nothing tells how much inline data a device takes. Some refuse, and some lower it. */
	attr = plain;
	attr.cap.max_inline_data = SRP_MIN_IU_LEN;
	qp = srp_inline_grant_is_sound(ch->device) ? create_qp(&attr, context) :
						     ERR_PTR(-EOPNOTSUPP);
	ch->max_inline = IS_ERR(qp) ? 0 : attr.cap.max_inline_data;
	if (IS_ERR(qp))
		qp = create_qp(&plain, context);
	if (IS_ERR(qp))
		return PTR_ERR(qp);
	ch->qp = qp;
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
	atomic_set(&ch->undrained, 2);
	send.wr.send_flags = IB_SEND_SIGNALED;
	if (ib_post_send(ch->qp, &send.wr, NULL))
		atomic_dec(&ch->undrained);
	if (ib_post_recv(ch->qp, &recv, NULL))
		atomic_dec(&ch->undrained);
	return 0;
}

static bool srp_is_drained(const void *channel)
{
	const struct srp_channel *ch = channel;

	return atomic_read(&ch->undrained) <= 0 || READ_ONCE(ch->cq_broken);
}

/* Some HCAs' drivers use a destroyed QP if they find one of its completions in the CQ. */
void srp_channel_drain(struct srp_channel *ch, unsigned long stopped_at)
{
	if (!srp_is_drained(ch) &&
	    !srp_channel_wait(ch, srp_is_drained, ch, stopped_at + SRP_DRAIN_TIMEOUT))
		srp_warn_limited(ch->owner, "the HCA has not flushed a stopped QP");
	atomic_set(&ch->undrained, 0);
}

/* Destroy the QP and the CQ of a stopped channel, if it has any. */
void srp_channel_close(struct srp_channel *ch)
{
	cancel_delayed_work_sync(&ch->commit_work);
	if (ch->qp)
		ib_destroy_qp(ch->qp);
	if (ch->cq)
		ib_free_cq(ch->cq);
	ch->qp = NULL;
	ch->cq = NULL;
	WRITE_ONCE(ch->state, SRP_CHANNEL_IDLE);
}

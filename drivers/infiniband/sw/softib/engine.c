// SPDX-License-Identifier: GPL-2.0
/*
 * Work queues. Posting only queues a request; one worker, standing in for the
 * silicon, carries requests out in order and completes them in order. Either
 * step can be late.
 */
#include <linux/random.h>

#include "verbs.h"

#define MAX_BURST	256U

static struct workqueue_struct *engine_wq;
static LIST_HEAD(ready_qps);

static ktime_t some_time_later(void)
{
	unsigned int limit = min_t(unsigned int, READ_ONCE(softib_delay_us), USEC_PER_SEC);

	return limit ? ktime_add_us(ktime_get(), get_random_u32() % limit) : 0;
}

static bool is_due(const struct softib_wqe *wqe)
{
	return !wqe->due || (wqe->due != KTIME_MAX && wqe->due <= ktime_get());
}

static enum ib_wc_opcode wc_opcode(enum ib_wr_opcode opcode)
{
	switch (opcode) {
	case IB_WR_RDMA_WRITE:
		return IB_WC_RDMA_WRITE;
	case IB_WR_RDMA_READ:
		return IB_WC_RDMA_READ;
	case IB_WR_REG_MR:
		return IB_WC_REG_MR;
	case IB_WR_LOCAL_INV:
		return IB_WC_LOCAL_INV;
	default:
		return IB_WC_SEND;
	}
}

static void complete_send(struct softib_qp *qp, enum ib_wc_status status)
{
	const struct softib_wqe *wqe = softib_wqe(&qp->sq, qp->sq.done++);

	if (status || qp->signal_all || (wqe->flags & IB_SEND_SIGNALED)) {
		struct softib_cqe cqe = {
			.wc = { .wr_id = wqe->wr_id, .status = status, .qp = &qp->ibqp },
			.sq_end = qp->sq.done,
			.is_send = true,
		};

		/* The spec leaves these undefined after an error. */
		if (!status) {
			cqe.wc.opcode = wc_opcode(wqe->opcode);
			cqe.wc.byte_len = wqe->length;
		}
		softib_cq_push(to_cq(qp->ibqp.send_cq), &cqe, false);
	}
}

/* The request at sq.next has been carried out, or has failed for good. */
void softib_finish_send(struct softib_qp *qp, enum ib_wc_status status)
{
	struct softib_wqe *wqe = softib_wqe(&qp->sq, qp->sq.next);

	qp->retries = 0;
	qp->rnr_retries = 0;
	if (!status && qp->ibqp.qp_type == IB_QPT_RC) {
		wqe->due = some_time_later();
		qp->sq.next++;
		return;
	}
	while (qp->sq.done != qp->sq.next)
		complete_send(qp, IB_WC_SUCCESS);
	qp->sq.next++;
	complete_send(qp, status);
	if (status) {
		if (qp->attr.qp_state == IB_QPS_RTS)
			qp->attr.qp_state = qp->ibqp.qp_type == IB_QPT_RC ? IB_QPS_ERR : IB_QPS_SQE;
		softib_flush(qp);
	}
}

/* Complete the oldest receive. */
void softib_finish_recv(struct softib_qp *qp, struct ib_wc *wc, bool solicited)
{
	struct softib_cqe cqe = { .wc = *wc };

	cqe.wc.wr_id = softib_wqe(&qp->rq, qp->rq.done++)->wr_id;
	cqe.wc.qp = &qp->ibqp;
	if (!wc->status)
		cqe.wc.opcode = IB_WC_RECV;
	softib_cq_push(to_cq(qp->ibqp.recv_cq), &cqe, solicited);
}

/* For a QP in state SQE or ERR. */
void softib_flush(struct softib_qp *qp)
{
	struct ib_wc wc = { .status = IB_WC_WR_FLUSH_ERR };

	qp->sq.next = qp->sq.head;
	while (qp->sq.done != qp->sq.head)
		complete_send(qp, IB_WC_WR_FLUSH_ERR);
	while (qp->attr.qp_state == IB_QPS_ERR && qp->rq.done != qp->rq.head)
		softib_finish_recv(qp, &wc, false);
}

/* Take one step. Returns when the next is due: 0 for now, KTIME_MAX for never. */
static ktime_t step(struct softib_qp *qp)
{
	struct softib_queue *sq = &qp->sq;
	struct softib_wqe *wqe = softib_wqe(sq, sq->next);
	ktime_t due = KTIME_MAX;

	if (qp->attr.qp_state != IB_QPS_RTS)
		return due;
	if (sq->next != sq->head && is_due(wqe)) {
		if (qp->ibqp.qp_type == IB_QPT_RC)
			softib_rc_execute(qp, wqe);
		else
			softib_ud_execute(qp, wqe);
	}
	while (sq->done != sq->next && is_due(softib_wqe(sq, sq->done)))
		complete_send(qp, IB_WC_SUCCESS);

	if (sq->next != sq->head)
		due = softib_wqe(sq, sq->next)->due;
	if (sq->done != sq->next)
		due = min(due, softib_wqe(sq, sq->done)->due);
	return due;
}

/* Take steps for as long as they are due, up to a burst. Returns as step() does. */
static ktime_t burst(struct softib_qp *qp)
{
	unsigned int left = clamp(READ_ONCE(softib_burst), 1U, MAX_BURST);
	ktime_t due;

	do {
		due = step(qp);
	} while (!due && --left);
	return due;
}

/* Give the QP that has waited longest its turn. Returns false if none waits. */
bool softib_take_turn(void)
{
	struct softib_qp *qp = list_first_entry_or_null(&ready_qps, struct softib_qp, ready);
	ktime_t due;

	lockdep_assert_held(&softib_lock);
	if (!qp)
		return false;
	due = burst(qp);
	if (qp->attr.qp_state == IB_QPS_ERR)
		softib_flush(qp);
	list_del_init(&qp->ready);
	if (!due)
		list_add_tail(&qp->ready, &ready_qps);
	else if (due != KTIME_MAX)
		hrtimer_start(&qp->timer, due, HRTIMER_MODE_ABS);
	return true;
}

static void run_engine(struct work_struct *work)
{
	spin_lock_irq(&softib_lock);
	while (softib_take_turn()) {
		spin_unlock_irq(&softib_lock);
		cond_resched();
		spin_lock_irq(&softib_lock);
	}
	spin_unlock_irq(&softib_lock);
}

static DECLARE_WORK(engine, run_engine);

void softib_wake(struct softib_qp *qp)
{
	if (!list_empty(&qp->ready))
		return;
	list_add_tail(&qp->ready, &ready_qps);
	queue_work(engine_wq, &engine);
}

enum hrtimer_restart softib_qp_timer(struct hrtimer *timer)
{
	guard(spinlock_irqsave)(&softib_lock);
	softib_wake(container_of(timer, struct softib_qp, timer));
	return HRTIMER_NORESTART;
}

static int take_sges(struct softib_wqe *wqe, const struct ib_sge *sge, int count, u32 limit)
{
	u64 length = 0;
	int i;

	if (count < 0 || count > limit)
		return -EINVAL;
	for (i = 0; i < count; i++) {
		wqe->sge[i] = sge[i];
		length += sge[i].length;
	}
	wqe->num_sge = count;
	wqe->length = length;
	return length > SZ_2G ? -EINVAL : 0;
}

static int take_data(struct softib_qp *qp, struct softib_wqe *wqe, const struct ib_send_wr *wr)
{
	int i;

	if (!(wr->send_flags & IB_SEND_INLINE))
		return take_sges(wqe, wr->sg_list, wr->num_sge, qp->attr.cap.max_send_sge);
	/* Inline addresses are the CPU's, and we trust only the kernel with those. */
	if (qp->ibqp.uobject || wr->opcode == IB_WR_RDMA_READ)
		return -EINVAL;
	for (i = 0; i < wr->num_sge; i++) {
		const struct ib_sge *sge = &wr->sg_list[i];

		if (sge->length > qp->attr.cap.max_inline_data - wqe->length)
			return -EINVAL;
		memcpy((void *)wqe->sge + wqe->length, (void *)(uintptr_t)sge->addr, sge->length);
		wqe->length += sge->length;
	}
	return 0;
}

static int take_send(struct softib_qp *qp, struct softib_wqe *wqe, const struct ib_send_wr *wr)
{
	if (qp->ibqp.qp_type != IB_QPT_RC) {
		if (wr->opcode != IB_WR_SEND || !ud_wr(wr)->ah ||
		    ud_wr(wr)->ah->pd != qp->ibqp.pd)
			return -EINVAL;
		/* Like most hardware, copy the address: the handle may go before the request. */
		wqe->ud.to = to_ah(ud_wr(wr)->ah)->attr;
		wqe->ud.qpn = ud_wr(wr)->remote_qpn & SOFTIB_24_BITS;
		wqe->ud.qkey = ud_wr(wr)->remote_qkey;
		wqe->ud.pkey_index = ud_wr(wr)->pkey_index;
		return take_data(qp, wqe, wr);
	}

	switch (wr->opcode) {
	case IB_WR_SEND:
	case IB_WR_SEND_WITH_INV:
		wqe->key = wr->ex.invalidate_rkey;
		qp->hca->count.sends++;
		return take_data(qp, wqe, wr);
	case IB_WR_RDMA_WRITE:
	case IB_WR_RDMA_READ:
		wqe->key = rdma_wr(wr)->rkey;
		wqe->remote_addr = rdma_wr(wr)->remote_addr;
		return take_data(qp, wqe, wr);
	case IB_WR_LOCAL_INV:
		wqe->key = wr->ex.invalidate_rkey;
		return 0;
	case IB_WR_REG_MR:
		wqe->key = reg_wr(wr)->key;
		wqe->reg.iova = reg_wr(wr)->mr->iova;
		wqe->reg.length = reg_wr(wr)->mr->length;
		wqe->reg.access = reg_wr(wr)->access;
		return (wqe->key ^ to_mr(reg_wr(wr)->mr)->key) >> 8 ? -EINVAL : 0;
	default:
		return -EINVAL;
	}
}

/* The next free entry, or an error if the queue is full or the QP is not yet in state @from. */
static struct softib_wqe *claim(struct softib_qp *qp, struct softib_queue *queue,
				enum ib_qp_state from, u64 wr_id, unsigned int flags)
{
	struct softib_wqe *wqe = softib_wqe(queue, queue->head);

	if (qp->attr.qp_state < from)
		return ERR_PTR(-EINVAL);
	if (queue->head - queue->freed >= queue->depth)
		return ERR_PTR(-ENOMEM);
	wqe->wr_id = wr_id;
	wqe->flags = flags;
	wqe->length = 0;
	return wqe;
}

/* Management goes on working, and a QP can always be drained. */
static bool post_fails(const struct softib_qp *qp)
{
	return qp->ibqp.qp_type == IB_QPT_RC && qp->attr.qp_state != IB_QPS_ERR &&
	       softib_verb_fails(qp->ibqp.device);
}

int softib_post_send(struct ib_qp *ibqp, const struct ib_send_wr *wr,
		     const struct ib_send_wr **bad_wr)
{
	struct softib_qp *qp = to_qp(ibqp);
	int err = 0;

	guard(spinlock_irqsave)(&softib_lock);
	if (post_fails(qp)) {
		*bad_wr = wr;
		return -ENOMEM;
	}
	to_cq(ibqp->send_cq)->found_empty = false;
	qp->hca->count.send_doorbells += ibqp->qp_type == IB_QPT_RC;
	for (; wr; wr = wr->next) {
		struct softib_wqe *wqe = claim(qp, &qp->sq, IB_QPS_RTS, wr->wr_id, wr->send_flags);

		err = PTR_ERR_OR_ZERO(wqe) ?: take_send(qp, wqe, wr);
		if (err) {
			*bad_wr = wr;
			break;
		}
		wqe->opcode = wr->opcode;
		/* A sweep is hundreds of SMPs in a row, and must not take minutes. */
		wqe->due = ibqp->qp_type == IB_QPT_SMI ? 0 : some_time_later();
		qp->sq.head++;
	}
	if (qp->attr.qp_state == IB_QPS_RTS)
		softib_wake(qp);
	else if (qp->attr.qp_state > IB_QPS_RTS)
		softib_flush(qp);
	return err;
}

int softib_post_recv(struct ib_qp *ibqp, const struct ib_recv_wr *wr,
		     const struct ib_recv_wr **bad_wr)
{
	struct softib_qp *qp = to_qp(ibqp);
	int err = 0;

	guard(spinlock_irqsave)(&softib_lock);
	if (post_fails(qp)) {
		*bad_wr = wr;
		return -ENOMEM;
	}
	qp->hca->count.recv_doorbells += ibqp->qp_type == IB_QPT_RC;
	for (; wr; wr = wr->next) {
		struct softib_wqe *wqe = claim(qp, &qp->rq, IB_QPS_INIT, wr->wr_id, 0);

		err = PTR_ERR_OR_ZERO(wqe) ?:
		      take_sges(wqe, wr->sg_list, wr->num_sge, qp->attr.cap.max_recv_sge);
		if (err) {
			*bad_wr = wr;
			break;
		}
		qp->rq.head++;
	}
	if (qp->attr.qp_state == IB_QPS_ERR)
		softib_flush(qp);
	return err;
}

int softib_engine_start(void)
{
	engine_wq = alloc_ordered_workqueue(KBUILD_MODNAME, WQ_MEM_RECLAIM);
	return engine_wq ? 0 : -ENOMEM;
}

void softib_engine_stop(void)
{
	destroy_workqueue(engine_wq);
}

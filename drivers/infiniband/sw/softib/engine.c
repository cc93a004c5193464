// SPDX-License-Identifier: GPL-2.0
/*
 * One worker, standing in for the silicon, carries posted requests out in order
 * and completes them in order. Either step can be late. A timed QP takes its steps
 * in its timer, so that it waits for no scheduler, as silicon does not.
 */
#include <linux/moduleparam.h>

#include "cq.h"
#include "engine.h"
#include "queue.h"
#include "rc.h"
#include "stream.h"
#include "timing.h"
#include "ud.h"

#define MAX_BURST	256U

static unsigned int softib_burst = 1;
module_param_named(burst, softib_burst, uint, 0644);
MODULE_PARM_DESC(burst,
		 "Requests of one queue to carry out between interrupts, up to 256 (default 1)");

static struct workqueue_struct *engine_wq;
static LIST_HEAD(ready_qps);

static bool is_due(ktime_t due)
{
	return !due || (due != KTIME_MAX && due <= ktime_get());
}

static bool runs_on_timer(const struct softib_qp *qp)
{
	return qp->timed && !qp->stream.active;
}

/* Carry out the next request, if it is due. Returns as step() does. */
static ktime_t execute(struct softib_qp *qp)
{
	struct softib_queue *sq = &qp->sq;
	struct softib_wqe *wqe = softib_wqe(sq, sq->next);

	if (softib_switch.uplink && softib_stream_takes(qp))
		return softib_stream_send(qp);
	if (sq->next != sq->head && is_due(wqe->due)) {
		if (qp->ibqp.qp_type == IB_QPT_RC)
			softib_rc_execute(qp, wqe);
		else
			softib_ud_execute(qp, wqe);
	}
	return sq->next == sq->head ? KTIME_MAX : softib_wqe(sq, sq->next)->due;
}

/* Take one step. Returns when the next is due: 0 for now, KTIME_MAX for never. */
static ktime_t step(struct softib_qp *qp)
{
	struct softib_queue *sq = &qp->sq;
	ktime_t due;

	if (qp->attr.qp_state == IB_QPS_ERR)
		softib_flush(qp);
	if (qp->attr.qp_state != IB_QPS_RTS)
		return KTIME_MAX;
	due = execute(qp);
	while (sq->done != sq->next && is_due(softib_wqe(sq, sq->done)->due))
		softib_complete_send(qp, IB_WC_SUCCESS);
	if (sq->done != sq->next)
		due = min(due, softib_wqe(sq, sq->done)->due);
	return is_due(due) ? 0 : due;
}

/* Take steps for as long as they are due, up to a burst. Returns as step() does. */
static ktime_t burst(struct softib_qp *qp)
{
	unsigned int left = qp->timed ? MAX_BURST : clamp(READ_ONCE(softib_burst), 1U, MAX_BURST);
	ktime_t due;

	do {
		due = step(qp);
	} while (!due && --left);
	return due && runs_on_timer(qp) ? softib_next_event(qp) : due;
}

/* See that @qp takes a step at @due, or sooner. */
void softib_wake_at(struct softib_qp *qp, ktime_t due)
{
	if (due == KTIME_MAX || (qp->timer_due && qp->timer_due <= due))
		return;
	qp->timer_due = due;
	hrtimer_start(&qp->timer, due, HRTIMER_MODE_ABS);
}

/* Give the QP that has waited longest its turn. Returns false if none waits. */
static bool softib_take_turn(void)
{
	struct softib_qp *qp = list_first_entry_or_null(&ready_qps, struct softib_qp, ready);
	ktime_t due;

	lockdep_assert_held(&softib_lock);
	if (!qp)
		return false;
	due = burst(qp);
	list_del_init(&qp->ready);
	if (due)
		softib_wake_at(qp, due);
	else
		list_add_tail(&qp->ready, &ready_qps);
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

static void wait_for_turn(struct softib_qp *qp)
{
	if (!list_empty(&qp->ready))
		return;
	list_add_tail(&qp->ready, &ready_qps);
	queue_work(engine_wq, &engine);
}

/* There is news for the send queue. */
void softib_wake(struct softib_qp *qp)
{
	if (runs_on_timer(qp))
		softib_wake_at(qp, softib_next_event(qp));
	else
		wait_for_turn(qp);
}

static void run_timed(struct softib_qp *qp)
{
	ktime_t due = runs_on_timer(qp) ? burst(qp) : 0;

	if (due)
		softib_wake_at(qp, due);
	else
		wait_for_turn(qp);
}

enum hrtimer_restart softib_qp_timer(struct hrtimer *timer)
{
	struct softib_qp *qp = container_of(timer, struct softib_qp, timer);

	guard(spinlock_irqsave)(&softib_lock);
	qp->timer_due = 0;
	run_timed(qp);
	return HRTIMER_NORESTART;
}

/* Make the completions that have become due while no timer ran for them. */
static void catch_up(struct softib_cq *cq)
{
	struct softib_qp *qp;

	list_for_each_entry(qp, &cq->senders, sender_entry) {
		if (!is_due(qp->completion_due))
			continue;
		qp->completion_due = KTIME_MAX;
		run_timed(qp);
	}
}

int softib_req_notify_cq(struct ib_cq *ibcq, enum ib_cq_notify_flags flags)
{
	struct softib_cq *cq = to_cq(ibcq);
	struct softib_qp *qp;

	guard(spinlock_irqsave)(&softib_lock);
	catch_up(cq);
	cq->found_empty = false;
	cq->armed |= flags & IB_CQ_SOLICITED_MASK;
	list_for_each_entry(qp, &cq->senders, sender_entry)
		softib_wake_at(qp, qp->completion_due);
	return (flags & IB_CQ_REPORT_MISSED_EVENTS) && cq->tail != cq->head;
}

int softib_poll_cq(struct ib_cq *ibcq, int budget, struct ib_wc *wc)
{
	struct softib_cq *cq = to_cq(ibcq);

	guard(spinlock_irqsave)(&softib_lock);
	catch_up(cq);
	/* Silicon goes on working while its consumer spins. Ours needs the CPU for that. */
	if (cq->found_empty && cq->tail == cq->head && !to_hca(ibcq->device)->profile.costs)
		softib_take_turn();
	cq->found_empty = cq->tail == cq->head;
	return softib_cq_pop(cq, budget, wc);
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

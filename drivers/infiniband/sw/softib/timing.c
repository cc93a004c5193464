// SPDX-License-Identifier: GPL-2.0
/* When each step of a work request is due. */
#include <linux/moduleparam.h>
#include <linux/random.h>

#include "timing.h"

/* How late a request may end, if nobody waits for it. */
#define UNSEEN_WORK_NS	(100 * NSEC_PER_USEC)

static unsigned int delay_us;
module_param(delay_us, uint, 0644);
MODULE_PARM_DESC(delay_us, "Start work, and report its end, up to this many microseconds late");

ktime_t softib_some_time_later(void)
{
	unsigned int limit = min_t(unsigned int, READ_ONCE(delay_us), USEC_PER_SEC);

	return limit ? ktime_add_us(ktime_get(), get_random_u32() % limit) : 0;
}

/* When @bytes that are ready at @start have crossed a link, which all QPs of a port share. */
static ktime_t cross_at(ktime_t *link_free, ktime_t now, ktime_t start, u32 bytes,
			const struct softib_costs *costs)
{
	u64 ns = div_u64((u64)bytes * costs->byte_ps, 1000);

	*link_free = max(*link_free, now) + ns;
	return max_t(ktime_t, *link_free, start + ns);
}

static void charge(struct softib_qp *qp, struct softib_wqe *wqe, bool gaps)
{
	const struct softib_costs *costs = qp->hca->profile.costs;
	ktime_t now = ktime_get(), start = max(now + costs->doorbell_ns, qp->free_at);

	if (wqe->opcode == IB_WR_REG_MR || (wqe->flags & IB_SEND_FENCE))
		start = max(start, qp->acked_at);

	switch (wqe->opcode) {
	case IB_WR_REG_MR:
		qp->free_at = start + (gaps ? costs->register_gaps_ns : costs->register_ns);
		wqe->due = qp->free_at;
		wqe->ends = wqe->due;
		break;
	case IB_WR_LOCAL_INV:
		qp->free_at = start + costs->invalidate_ns;
		wqe->due = qp->free_at;
		wqe->ends = wqe->due;
		break;
	case IB_WR_RDMA_READ:
		qp->free_at = start;
		wqe->due = cross_at(&qp->port->in_free_at, now,
				    start + costs->wire_ns + costs->fetch_ns, wqe->length, costs);
		wqe->ends = wqe->due + costs->wire_ns;
		break;
	default:
		/* Payloads are fetched while earlier requests are on their way out. */
		if (wqe->length && !(wqe->flags & IB_SEND_INLINE))
			start = max(start, now + costs->doorbell_ns + costs->fetch_ns);
		qp->free_at = cross_at(&qp->port->out_free_at, now, start, wqe->length, costs);
		wqe->due = qp->free_at + costs->wire_ns;
		wqe->ends = wqe->due + costs->wire_ns;
	}
	qp->acked_at = max(qp->acked_at, wqe->ends);
}

/* Time a request that is being posted. @gaps: it registers a list with gaps. */
void softib_schedule(struct softib_qp *qp, struct softib_wqe *wqe, bool gaps)
{
	/* A sweep is hundreds of SMPs in a row, and must not take minutes. */
	ktime_t late = qp->ibqp.qp_type == IB_QPT_SMI ? 0 : softib_some_time_later();

	wqe->due = 0;
	wqe->ends = 0;
	if (qp->timed)
		charge(qp, wqe, gaps);
	wqe->due = max(wqe->due, late);
}

/*
 * When a consumer could first tell that a timed QP has moved: a message arrives, or a
 * completion on an armed CQ. A timer interrupt for each step in between would cost more than the
 * steps do. An HCA writes a completion to an unarmed CQ without interrupting any CPU
 * (IBA 11.4.2.2), so such a completion is made when the CQ is next polled or armed.
 */
ktime_t softib_next_event(struct softib_qp *qp)
{
	bool armed = to_cq(qp->ibqp.send_cq)->armed;
	ktime_t start = 0, end = 0, completion = KTIME_MAX;
	const struct softib_queue *sq = &qp->sq;
	u32 n;

	for (n = sq->done; n != sq->head && (!armed || start < completion); n++) {
		const struct softib_wqe *wqe = softib_wqe(sq, n);

		end = max3(end, wqe->due, wqe->ends);
		if (qp->signal_all || (wqe->flags & IB_SEND_SIGNALED))
			completion = min(completion, end);
		if (n - sq->done < sq->next - sq->done)
			continue;
		start = max(start, wqe->due);
		if (wqe->opcode == IB_WR_SEND || wqe->opcode == IB_WR_SEND_WITH_INV)
			break;
	}
	qp->completion_due = completion;
	if (n != sq->head)
		return armed ? min(start, completion) : start;
	if ((armed && completion != KTIME_MAX) || sq->done == sq->head)
		return completion;
	/* Whoever waits for the last request will poll or arm the CQ. */
	if (softib_wqe(sq, n - 1)->flags & IB_SEND_SIGNALED)
		return KTIME_MAX;
	return ktime_add_safe(end, UNSEEN_WORK_NS);
}

/* When a request that leaves now counts as lost. */
ktime_t softib_ack_deadline(const struct softib_qp *qp)
{
	const struct softib_costs *costs = qp->hca->profile.costs;
	u64 floor = costs ? (u64)costs->ack_timeout_floor_ms * NSEC_PER_MSEC : 0;

	if (!qp->attr.timeout)
		return KTIME_MAX;
	return ktime_add_ns(ktime_get(), max(4096ULL << qp->attr.timeout, floor));
}

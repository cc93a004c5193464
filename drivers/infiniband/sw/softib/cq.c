// SPDX-License-Identifier: GPL-2.0
/* Completion queues. As on hardware, their handlers run in hard interrupt context. */
#include "cq.h"
#include "firmware.h"

static void raise_interrupt(struct irq_work *work)
{
	struct ib_cq *ibcq = &container_of(work, struct softib_cq, interrupt)->ibcq;

	if (ibcq->comp_handler)
		ibcq->comp_handler(ibcq, ibcq->cq_context);
}

static void report_error(struct work_struct *work)
{
	struct ib_cq *ibcq = &container_of(work, struct softib_cq, error_work)->ibcq;
	struct ib_event event = {
		.device = ibcq->device,
		.element.cq = ibcq,
		.event = IB_EVENT_CQ_ERR,
	};

	if (ibcq->event_handler)
		ibcq->event_handler(&event, ibcq->cq_context);
}

int softib_create_cq(struct ib_cq *ibcq, const struct ib_cq_init_attr *attr,
		     compat_cq_udata_t *udata)
{
	struct softib_cq *cq = to_cq(ibcq);

	if (attr->flags)
		return -EOPNOTSUPP;
	if (!attr->cqe || attr->cqe > SOFTIB_MAX_CQE ||
	    attr->comp_vector >= ibcq->device->num_comp_vectors)
		return -EINVAL;
	softib_firmware(ibcq->device, SOFTIB_OTHER_COMMAND);
	if (softib_verb_fails(ibcq->device))
		return -ENOMEM;
	cq->mask = roundup_pow_of_two(attr->cqe) - 1;
	cq->ring = kvmalloc_array(cq->mask + 1, sizeof(*cq->ring), GFP_KERNEL);
	if (!cq->ring)
		return -ENOMEM;
	ibcq->cqe = attr->cqe;
	INIT_LIST_HEAD(&cq->senders);
	init_irq_work(&cq->interrupt, raise_interrupt);
	INIT_WORK(&cq->error_work, report_error);
	return 0;
}

int softib_destroy_cq(struct ib_cq *ibcq, struct ib_udata *udata)
{
	struct softib_cq *cq = to_cq(ibcq);

	softib_firmware(ibcq->device, SOFTIB_OTHER_COMMAND);
	irq_work_sync(&cq->interrupt);
	cancel_work_sync(&cq->error_work);
	kvfree(cq->ring);
	return 0;
}

/* The CQ takes no more completions, and every QP that uses it fails (IBA 11.6.3.2). */
void softib_cq_fail(struct softib_cq *cq)
{
	struct softib_qp *qp;
	unsigned long qpn;

	if (cq->overrun)
		return;
	cq->overrun = true;
	schedule_work(&cq->error_work);
	xa_for_each(&to_hca(cq->ibcq.device)->qps, qpn, qp) {
		if (qp->ibqp.send_cq == &cq->ibcq || qp->ibqp.recv_cq == &cq->ibcq) {
			/* The event flushes it: we may be in the middle of one of its requests. */
			qp->attr.qp_state = IB_QPS_ERR;
			softib_qp_event(qp, IB_EVENT_QP_FATAL);
		}
	}
}

void softib_cq_push(struct softib_cq *cq, const struct softib_cqe *cqe, bool solicited)
{
	struct softib_hca *hca = to_hca(cq->ibcq.device);
	bool counted = cqe->wc.qp->qp_type == IB_QPT_RC;

	lockdep_assert_held(&softib_lock);
	if (cq->head - cq->tail >= cq->ibcq.cqe)
		softib_cq_fail(cq);
	if (cq->overrun)
		return;
	cq->ring[cq->head++ & cq->mask] = *cqe;
	hca->count.completions += counted;
	if ((cq->armed & IB_CQ_NEXT_COMP) || (cq->armed && (solicited || cqe->wc.status))) {
		cq->armed = 0;
		hca->count.interrupts += counted;
		irq_work_queue(&cq->interrupt);
	}
}

/* Drop the completions of a QP that is being reset or destroyed. */
void softib_cq_forget(struct softib_cq *cq, const struct softib_qp *qp)
{
	u32 kept = cq->tail;
	u32 n;

	for (n = cq->tail; n != cq->head; n++)
		if (cq->ring[n & cq->mask].wc.qp != &qp->ibqp)
			cq->ring[kept++ & cq->mask] = cq->ring[n & cq->mask];
	cq->head = kept;
}

/* Leave the completions of a QP that is being destroyed, as some drivers do. */
void softib_cq_orphan(struct softib_cq *cq, const struct softib_qp *qp)
{
	u32 n;

	for (n = cq->tail; n != cq->head; n++)
		if (cq->ring[n & cq->mask].wc.qp == &qp->ibqp)
			cq->ring[n & cq->mask].wc.qp = NULL;
}

static void report_orphan(struct softib_cq *cq)
{
	struct softib_hca *hca = to_hca(cq->ibcq.device);

	hca->count.orphans++;
	pr_err_ratelimited("BUG: softib%u: polled a completion of a destroyed QP\n", hca->index);
}

int softib_cq_pop(struct softib_cq *cq, int budget, struct ib_wc *wc)
{
	int n = 0;

	lockdep_assert_held(&softib_lock);
	while (n < budget && cq->tail != cq->head) {
		const struct softib_cqe *cqe = &cq->ring[cq->tail++ & cq->mask];

		if (!cqe->wc.qp) {
			report_orphan(cq);
			continue;
		}
		wc[n++] = cqe->wc;
		if (cqe->is_send)
			to_qp(cqe->wc.qp)->sq.freed = cqe->sq_end;
		else
			to_qp(cqe->wc.qp)->rq.freed++;
	}
	return n;
}

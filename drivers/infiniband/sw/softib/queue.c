// SPDX-License-Identifier: GPL-2.0
/* The end of a work request: its completion, in order, or its flush. */
#include "cq.h"
#include "queue.h"
#include "timing.h"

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

void softib_complete_send(struct softib_qp *qp, enum ib_wc_status status)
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
		wqe->due = max(wqe->ends, softib_some_time_later());
		qp->sq.next++;
		return;
	}
	while (qp->sq.done != qp->sq.next)
		softib_complete_send(qp, IB_WC_SUCCESS);
	qp->sq.next++;
	softib_complete_send(qp, status);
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
		softib_complete_send(qp, IB_WC_WR_FLUSH_ERR);
	while (qp->attr.qp_state == IB_QPS_ERR && qp->rq.done != qp->rq.head)
		softib_finish_recv(qp, &wc, false);
}

void softib_qp_fail(struct softib_qp *qp)
{
	qp->attr.qp_state = IB_QPS_ERR;
	softib_flush(qp);
}

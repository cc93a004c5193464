// SPDX-License-Identifier: GPL-2.0
/* Posting: check a work request, and queue it for the engine. */
#include "engine.h"
#include "firmware.h"
#include "post.h"
#include "queue.h"
#include "timing.h"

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
	if (qp->hca->profile.drops_inline)
		wqe->length = 0;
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
		/* cxgb4 swaps the bytes of the list each time that it is posted. */
		if (qp->hca->profile.harsh && xchg(&to_mr(reg_wr(wr)->mr)->list_spent, true))
			return -EINVAL;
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
		softib_schedule(qp, wqe, wr->opcode == IB_WR_REG_MR &&
				reg_wr(wr)->mr->type == IB_MR_TYPE_SG_GAPS);
		qp->hca->count.work_requests += ibqp->qp_type == IB_QPT_RC;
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

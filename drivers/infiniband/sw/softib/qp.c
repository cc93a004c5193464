// SPDX-License-Identifier: GPL-2.0
/* The life of a queue pair: creation, states and asynchronous events. */
#include "cq.h"
#include "engine.h"
#include "firmware.h"
#include "qp.h"
#include "queue.h"

#define HARSH_FLUSH_MS	2

static void report_events(struct work_struct *work)
{
	struct softib_qp *qp = container_of(work, struct softib_qp, event_work);
	struct ib_event event = { .device = qp->ibqp.device, .element.qp = &qp->ibqp };
	unsigned long events = xchg(&qp->events, 0);
	unsigned int type;

	scoped_guard(spinlock_irqsave, &softib_lock)
		if (qp->attr.qp_state == IB_QPS_ERR)
			softib_flush(qp);
	for_each_set_bit(type, &events, BITS_PER_LONG) {
		event.event = type;
		if (qp->ibqp.event_handler)
			qp->ibqp.event_handler(&event, qp->ibqp.qp_context);
	}
}

static int alloc_queue(struct softib_queue *queue, u32 depth, u32 sges, u32 inline_bytes)
{
	queue->depth = depth;
	queue->mask = roundup_pow_of_two(max(depth, 1U)) - 1;
	queue->stride = sizeof(struct softib_wqe) +
			max_t(u32, sges * sizeof(struct ib_sge), ALIGN(inline_bytes, 8));
	queue->ring = kvmalloc_array(queue->mask + 1, queue->stride, GFP_KERNEL);
	return queue->ring ? 0 : -ENOMEM;
}

static bool is_mad_qp(enum ib_qp_type type)
{
	return type == IB_QPT_SMI || type == IB_QPT_GSI;
}

static int check_init_attr(const struct softib_hca *hca, const struct ib_qp_init_attr *init)
{
	const struct softib_profile *profile = &hca->profile;
	const struct ib_qp_cap *cap = &init->cap;

	if (init->create_flags || init->srq)
		return -EOPNOTSUPP;
	if (is_mad_qp(init->qp_type))
		return hca->mad_qps[init->port_num][init->qp_type] ? -EBUSY : 0;
	if (init->qp_type != IB_QPT_RC && init->qp_type != IB_QPT_UD)
		return -EOPNOTSUPP;
	if (cap->max_send_wr > profile->max_wr || cap->max_recv_wr > profile->max_wr ||
	    cap->max_send_sge > profile->max_sge || cap->max_recv_sge > profile->max_sge ||
	    cap->max_inline_data > profile->max_inline)
		return -EINVAL;
	return 0;
}

static int publish(struct softib_qp *qp, const struct ib_qp_init_attr *init)
{
	struct softib_hca *hca = qp->hca;

	if (!is_mad_qp(init->qp_type))
		return min(0, xa_alloc_cyclic(&hca->qps, &qp->ibqp.qp_num, qp,
					      XA_LIMIT(2, SOFTIB_24_BITS - 1), &hca->next_qpn,
					      GFP_KERNEL));
	guard(spinlock_irqsave)(&softib_lock);
	qp->ibqp.qp_num = init->qp_type == IB_QPT_GSI;
	qp->port = &hca->ports[init->port_num];
	hca->mad_qps[init->port_num][qp->ibqp.qp_num] = qp;
	return 0;
}

int softib_create_qp(struct ib_qp *ibqp, struct ib_qp_init_attr *init, struct ib_udata *udata)
{
	struct ib_qp_cap *cap = &init->cap;
	struct softib_qp *qp = to_qp(ibqp);
	int err;

	qp->hca = to_hca(ibqp->device);
	err = check_init_attr(qp->hca, init);
	if (err)
		return err;
	softib_firmware(ibqp->device, SOFTIB_OTHER_COMMAND);
	if (!is_mad_qp(init->qp_type) && softib_verb_fails(ibqp->device))
		return -ENOMEM;
	cap->max_inline_data = max_t(u32, cap->max_inline_data, qp->hca->profile.min_inline);
	qp->attr.cap = *cap;
	qp->timed = qp->hca->profile.costs && init->qp_type == IB_QPT_RC;
	qp->signal_all = init->sq_sig_type == IB_SIGNAL_ALL_WR;
	qp->completion_due = KTIME_MAX;
	INIT_LIST_HEAD(&qp->ready);
	INIT_LIST_HEAD(&qp->sender_entry);
	INIT_WORK(&qp->event_work, report_events);
	hrtimer_setup(&qp->timer, softib_qp_timer, CLOCK_MONOTONIC, HRTIMER_MODE_ABS);

	err = alloc_queue(&qp->sq, cap->max_send_wr, cap->max_send_sge, cap->max_inline_data) ?:
	      alloc_queue(&qp->rq, cap->max_recv_wr, cap->max_recv_sge, 0) ?:
	      publish(qp, init);
	if (err) {
		kvfree(qp->sq.ring);
		kvfree(qp->rq.ring);
	} else if (qp->timed) {
		guard(spinlock_irqsave)(&softib_lock);
		list_add_tail(&qp->sender_entry, &to_cq(init->send_cq)->senders);
	}
	return err;
}

static void empty_queue(struct softib_queue *queue)
{
	queue->next = queue->head;
	queue->done = queue->head;
	queue->freed = queue->head;
}

static void reset(struct softib_qp *qp)
{
	qp->attr.qp_state = IB_QPS_RESET;
	qp->heard_from_peer = false;
	qp->retries = 0;
	qp->rnr_retries = 0;
	qp->stream = (struct softib_stream) {};
	empty_queue(&qp->sq);
	empty_queue(&qp->rq);
	softib_cq_forget(to_cq(qp->ibqp.send_cq), qp);
	softib_cq_forget(to_cq(qp->ibqp.recv_cq), qp);
}

static bool is_harsh(const struct softib_qp *qp)
{
	return qp->hca->profile.harsh && qp->ibqp.qp_type == IB_QPT_RC;
}

int softib_destroy_qp(struct ib_qp *ibqp, struct ib_udata *udata)
{
	struct softib_qp *qp = to_qp(ibqp);

	softib_firmware(ibqp->device, SOFTIB_OTHER_COMMAND);
	if (!is_mad_qp(ibqp->qp_type))
		xa_erase(&qp->hca->qps, ibqp->qp_num);
	scoped_guard(spinlock_irqsave, &softib_lock) {
		if (is_mad_qp(ibqp->qp_type))
			qp->hca->mad_qps[qp->port->num][ibqp->qp_num] = NULL;
		qp->hca->cached_qps[ibqp->qp_num % SOFTIB_CACHED] = NULL;
		list_del(&qp->sender_entry);
		if (is_harsh(qp)) {
			softib_qp_fail(qp);
			softib_cq_orphan(to_cq(ibqp->send_cq), qp);
			softib_cq_orphan(to_cq(ibqp->recv_cq), qp);
		}
		reset(qp);
	}
	hrtimer_cancel(&qp->timer);
	scoped_guard(spinlock_irqsave, &softib_lock)
		list_del(&qp->ready);
	cancel_work_sync(&qp->event_work);
	kvfree(qp->sq.ring);
	kvfree(qp->rq.ring);
	return 0;
}

static bool values_ok(const struct softib_qp *qp, const struct ib_qp_attr *attr, int mask)
{
	if ((mask & IB_QP_PORT) && !rdma_is_port_valid(qp->ibqp.device, attr->port_num))
		return false;
	if ((mask & IB_QP_PKEY_INDEX) && attr->pkey_index >= qp->hca->node.pkey_count)
		return false;
	if ((mask & IB_QP_PATH_MTU) && ib_mtu_enum_to_int(attr->path_mtu) < 0)
		return false;
	if ((mask & IB_QP_MAX_QP_RD_ATOMIC) && attr->max_rd_atomic > SOFTIB_MAX_RD_ATOMIC)
		return false;
	if ((mask & IB_QP_MAX_DEST_RD_ATOMIC) && attr->max_dest_rd_atomic > SOFTIB_MAX_RD_ATOMIC)
		return false;
	return !((mask & IB_QP_TIMEOUT) && attr->timeout > 31) &&
	       !((mask & IB_QP_MIN_RNR_TIMER) && attr->min_rnr_timer > 31) &&
	       !((mask & IB_QP_RETRY_CNT) && attr->retry_cnt > 7) &&
	       !((mask & IB_QP_RNR_RETRY) && attr->rnr_retry > 7);
}

static void store_values(struct softib_qp *qp, const struct ib_qp_attr *attr, int mask)
{
	if (mask & IB_QP_ACCESS_FLAGS)
		qp->attr.qp_access_flags = attr->qp_access_flags;
	if (mask & IB_QP_PKEY_INDEX)
		qp->attr.pkey_index = attr->pkey_index;
	if (mask & IB_QP_PORT)
		qp->attr.port_num = attr->port_num;
	if (mask & IB_QP_QKEY)
		qp->attr.qkey = attr->qkey;
	if (mask & IB_QP_AV)
		qp->attr.ah_attr = attr->ah_attr;
	if (mask & IB_QP_PATH_MTU)
		qp->attr.path_mtu = attr->path_mtu;
	if (mask & IB_QP_TIMEOUT)
		qp->attr.timeout = attr->timeout;
	if (mask & IB_QP_RETRY_CNT)
		qp->attr.retry_cnt = attr->retry_cnt;
	if (mask & IB_QP_RNR_RETRY)
		qp->attr.rnr_retry = attr->rnr_retry;
	if (mask & IB_QP_RQ_PSN)
		qp->attr.rq_psn = attr->rq_psn;
	if (mask & IB_QP_SQ_PSN)
		qp->attr.sq_psn = attr->sq_psn;
	if (mask & IB_QP_MAX_QP_RD_ATOMIC)
		qp->attr.max_rd_atomic = attr->max_rd_atomic;
	if (mask & IB_QP_MAX_DEST_RD_ATOMIC)
		qp->attr.max_dest_rd_atomic = attr->max_dest_rd_atomic;
	if (mask & IB_QP_MIN_RNR_TIMER)
		qp->attr.min_rnr_timer = attr->min_rnr_timer;
	if (mask & IB_QP_DEST_QPN)
		qp->attr.dest_qp_num = attr->dest_qp_num;
	qp->attr.ah_attr.grh.sgid_attr = NULL;
	if (mask & IB_QP_PORT)
		qp->port = &qp->hca->ports[attr->port_num];
}

int softib_modify_qp(struct ib_qp *ibqp, struct ib_qp_attr *attr, int mask, struct ib_udata *udata)
{
	struct softib_qp *qp = to_qp(ibqp);
	enum ib_qp_state state;

	if (mask & (~IB_QP_ATTR_STANDARD_BITS | IB_QP_ALT_PATH))
		return -EOPNOTSUPP;
	softib_firmware(ibqp->device, SOFTIB_OTHER_COMMAND);
	guard(spinlock_irqsave)(&softib_lock);
	state = mask & IB_QP_STATE ? attr->qp_state : qp->attr.qp_state;
	if (state == IB_QPS_SQD)
		return -EOPNOTSUPP;
	if (!ib_modify_qp_is_ok(qp->attr.qp_state, state, ibqp->qp_type, mask) ||
	    !values_ok(qp, attr, mask))
		return -EINVAL;
	if (state != IB_QPS_RESET && state != IB_QPS_ERR && !is_mad_qp(ibqp->qp_type) &&
	    softib_verb_fails(ibqp->device))
		return -ENOMEM;
	store_values(qp, attr, mask);
	qp->attr.qp_state = state;
	if (state == IB_QPS_RESET)
		reset(qp);
	else if (state == IB_QPS_ERR && is_harsh(qp))
		softib_wake_at(qp, ktime_add_ms(ktime_get(), HARSH_FLUSH_MS));
	else if (state == IB_QPS_ERR)
		softib_qp_fail(qp);
	return 0;
}

int softib_query_qp(struct ib_qp *ibqp, struct ib_qp_attr *attr, int mask,
		    struct ib_qp_init_attr *init)
{
	struct softib_qp *qp = to_qp(ibqp);

	softib_firmware(ibqp->device, SOFTIB_OTHER_COMMAND);
	guard(spinlock_irqsave)(&softib_lock);
	*attr = qp->attr;
	attr->sq_psn &= SOFTIB_24_BITS;
	attr->rq_psn &= SOFTIB_24_BITS;
	attr->cur_qp_state = attr->qp_state;
	*init = (struct ib_qp_init_attr) {
		.send_cq = ibqp->send_cq,
		.recv_cq = ibqp->recv_cq,
		.cap = qp->attr.cap,
		.qp_type = ibqp->qp_type,
		.sq_sig_type = qp->signal_all ? IB_SIGNAL_ALL_WR : IB_SIGNAL_REQ_WR,
	};
	return 0;
}

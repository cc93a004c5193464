// SPDX-License-Identifier: GPL-2.0
/*
 * Reliable connections (IBA 9.7), a message at a time. The request and its
 * acknowledgment are each routed by their own sender's address, so either can
 * be lost, and both ends must be set up right.
 */
#include <rdma/ib_pack.h>

#include "log.h"
#include "mr.h"
#include "queue.h"
#include "rc.h"

#define RNR_RETRY_FOR_EVER	7

enum syndrome {
	ACK		= 0x1f,
	NAK_RNR		= 0x20,		/* plus the timer's code */
	NAK_SEQUENCE	= 0x60,
	NAK_INVALID	= 0x61,
	NAK_ACCESS	= 0x62,
	NAK_OPERATION	= 0x63,
};

/* IBA table 45: from 10 us, rising by halves and thirds in turn; code 0 is the longest. */
static u32 rnr_delay_us(u8 code)
{
	code = code ?: 32;
	return code == 1 ? 10 : (code & 1 ? 30 : 20) << (code / 2 - 1);
}

static void address(struct softib_packet *packet, const struct softib_qp *qp)
{
	packet->pkey = be16_to_cpu(qp->port->pkeys[qp->attr.pkey_index]);
	packet->src_qpn = qp->ibqp.qp_num;
	packet->dest_qpn = qp->attr.dest_qp_num & SOFTIB_24_BITS;
	softib_address(packet, qp->port, &qp->attr.ah_attr);
}

static enum softib_fate admit(const struct softib_packet *packet, struct softib_qp *qp)
{
	if (!qp || qp->ibqp.qp_type != IB_QPT_RC || !softib_qp_receives(qp) ||
	    qp->port != packet->to)
		return SOFTIB_NO_QP;
	if (!softib_pkeys_match(packet->pkey, be16_to_cpu(qp->port->pkeys[qp->attr.pkey_index]))) {
		softib_count_violation(&qp->port->info.pkey_violations);
		return SOFTIB_BAD_PKEY;
	}
	return packet->slid == rdma_ah_get_dlid(&qp->attr.ah_attr) ? SOFTIB_DELIVERED :
								     SOFTIB_BAD_LID;
}

/* Returns the QP that accepts the packet, if any does. */
static struct softib_qp *transmit(struct softib_packet *packet)
{
	enum softib_fate fate = packet->dest_qpn > 1 ? softib_route(packet) : SOFTIB_NO_QP;
	struct softib_qp *qp = NULL;

	if (!fate) {
		if (packet->to->node->hca)
			qp = softib_find_qp(packet->to->node->hca, packet->dest_qpn);
		fate = admit(packet, qp);
	}
	if (softib_logging)
		softib_log(packet, fate);
	return fate ? NULL : qp;
}

static u8 accept_send(struct softib_qp *qp, const struct softib_packet *request,
		      const struct softib_buffer *data)
{
	struct ib_wc wc = { .byte_len = request->length, .port_num = qp->port->num };
	const struct softib_wqe *wqe = softib_wqe(&qp->rq, qp->rq.done);
	struct softib_buffer buffer;
	u8 syndrome = ACK;

	if (qp->rq.done == qp->rq.head)
		return NAK_RNR | qp->attr.min_rnr_timer;
	if (wqe->length < request->length) {
		wc.status = IB_WC_LOC_LEN_ERR;
		syndrome = NAK_INVALID;
	} else if (!softib_buffer_of_wqe(&buffer, qp, wqe, IB_ACCESS_LOCAL_WRITE) ||
		   !softib_copy(&buffer, 0, data, request->length)) {
		wc.status = IB_WC_LOC_PROT_ERR;
		syndrome = NAK_OPERATION;
	} else if (request->opcode == IB_OPCODE_RC_SEND_ONLY_WITH_INVALIDATE) {
		wc.wc_flags = IB_WC_WITH_INVALIDATE;
		wc.ex.invalidate_rkey = request->rkey;
		if (!softib_invalidate(qp, request->rkey)) {
			wc.status = IB_WC_LOC_ACCESS_ERR;
			syndrome = NAK_ACCESS;
		}
	}
	softib_finish_recv(qp, &wc, request->solicited);
	return syndrome;
}

static u8 accept_rdma(struct softib_qp *qp, const struct softib_packet *request,
		      const struct softib_buffer *data)
{
	bool read = request->opcode == IB_OPCODE_RC_RDMA_READ_REQUEST;
	int access = read ? IB_ACCESS_REMOTE_READ : IB_ACCESS_REMOTE_WRITE;
	struct ib_sge sge = { request->remote_addr, request->length, request->rkey };
	struct softib_buffer buffer;

	if (read && !qp->attr.max_dest_rd_atomic) {
		softib_qp_event(qp, IB_EVENT_QP_REQ_ERR);
		return NAK_INVALID;
	}
	buffer.count = 0;
	buffer.length = 0;
	if ((qp->attr.qp_access_flags & access) && softib_buffer_add(&buffer, qp, &sge, access) &&
	    softib_copy(read ? data : &buffer, 0, read ? &buffer : data, sge.length))
		return ACK;
	softib_qp_event(qp, IB_EVENT_QP_ACCESS_ERR);
	return NAK_ACCESS;
}

static u32 psns_used(const struct softib_qp *qp, u32 length)
{
	return max(1U, DIV_ROUND_UP(length, (u32)ib_mtu_enum_to_int(qp->attr.path_mtu)));
}

/* The responder's side. @data is the requester's memory. */
static u8 respond(struct softib_qp *qp, const struct softib_packet *request,
		  const struct softib_buffer *data)
{
	s32 ahead = sign_extend32(request->psn - qp->attr.rq_psn, 23);
	bool read = request->opcode == IB_OPCODE_RC_RDMA_READ_REQUEST;
	u8 syndrome;

	if (qp->attr.qp_state == IB_QPS_RTR && !qp->heard_from_peer)
		softib_qp_event(qp, IB_EVENT_COMM_EST);
	qp->heard_from_peer = true;

	if (ahead > 0)
		return NAK_SEQUENCE;
	/* A repeat, whose acknowledgment was lost. Only a read is carried out again. */
	if (ahead < 0)
		return read ? accept_rdma(qp, request, data) : ACK;
	if (read || request->opcode == IB_OPCODE_RC_RDMA_WRITE_ONLY)
		syndrome = accept_rdma(qp, request, data);
	else
		syndrome = accept_send(qp, request, data);
	if (syndrome == ACK)
		qp->attr.rq_psn += psns_used(qp, request->length);
	return syndrome;
}

static void retry(struct softib_qp *qp, struct softib_wqe *wqe, bool wait)
{
	qp->retries++;
	if (!wait)
		wqe->due = 0;
	else if (qp->attr.timeout)
		wqe->due = ktime_add_ns(ktime_get(), 4096ULL << qp->attr.timeout);
	else
		wqe->due = KTIME_MAX;
}

static void handle_answer(struct softib_qp *qp, struct softib_wqe *wqe, u8 syndrome)
{
	switch (syndrome) {
	case ACK:
		qp->attr.sq_psn += psns_used(qp, wqe->length);
		softib_finish_send(qp, IB_WC_SUCCESS);
		break;
	case NAK_SEQUENCE:
		retry(qp, wqe, false);
		break;
	case NAK_INVALID:
		softib_finish_send(qp, IB_WC_REM_INV_REQ_ERR);
		break;
	case NAK_ACCESS:
		softib_finish_send(qp, IB_WC_REM_ACCESS_ERR);
		break;
	case NAK_OPERATION:
		softib_finish_send(qp, IB_WC_REM_OP_ERR);
		break;
	default:
		qp->retries = 0;
		if (qp->attr.rnr_retry != RNR_RETRY_FOR_EVER &&
		    qp->rnr_retries++ == qp->attr.rnr_retry)
			softib_finish_send(qp, IB_WC_RNR_RETRY_EXC_ERR);
		else
			wqe->due = ktime_add_us(ktime_get(), rnr_delay_us(syndrome & 0x1f));
	}
}

static u8 wire_opcode(enum ib_wr_opcode opcode)
{
	switch (opcode) {
	case IB_WR_RDMA_WRITE:
		return IB_OPCODE_RC_RDMA_WRITE_ONLY;
	case IB_WR_RDMA_READ:
		return IB_OPCODE_RC_RDMA_READ_REQUEST;
	case IB_WR_SEND_WITH_INV:
		return IB_OPCODE_RC_SEND_ONLY_WITH_INVALIDATE;
	default:
		return IB_OPCODE_RC_SEND_ONLY;
	}
}

/* Give the log the start of a SEND. */
static void attach_data(struct softib_packet *packet, const struct softib_buffer *data)
{
	static u8 start[sizeof_field(struct softib_record, data)];	/* under softib_lock */
	struct softib_buffer to;

	softib_buffer_of_memory(&to, start, min_t(u32, sizeof(start), packet->length));
	if (softib_copy(&to, 0, data, to.length)) {
		packet->data = start;
		packet->data_len = to.length;
	}
}

static void exchange(struct softib_qp *qp, struct softib_wqe *wqe, const struct softib_buffer *data)
{
	struct softib_packet packet = {
		.opcode = wire_opcode(wqe->opcode),
		.psn = qp->attr.sq_psn & SOFTIB_24_BITS,
		.solicited = wqe->flags & IB_SEND_SOLICITED,
		.rkey = wqe->key,
		.remote_addr = wqe->remote_addr,
		.length = wqe->length,
	};
	struct softib_qp *responder;
	bool answered = false;

	if (softib_logging && wqe->opcode == IB_WR_SEND)
		attach_data(&packet, data);
	address(&packet, qp);
	responder = transmit(&packet);
	if (responder) {
		packet.syndrome = respond(responder, &packet, data);
		packet.opcode = IB_OPCODE_RC_ACKNOWLEDGE;
		packet.length = 0;
		packet.data_len = 0;
		address(&packet, responder);
		answered = transmit(&packet) == qp;
		if (packet.syndrome > NAK_SEQUENCE)
			softib_qp_fail(responder);
	}
	/* A QP may be its own responder, or share an overrun CQ with it. */
	if (qp->attr.qp_state != IB_QPS_RTS)
		return;
	if (answered)
		handle_answer(qp, wqe, packet.syndrome);
	else
		retry(qp, wqe, true);
}

void softib_rc_execute(struct softib_qp *qp, struct softib_wqe *wqe)
{
	bool read = wqe->opcode == IB_WR_RDMA_READ;
	struct softib_buffer data;

	if (wqe->opcode == IB_WR_REG_MR)
		softib_finish_send(qp, softib_register(qp, wqe) ? 0 : IB_WC_MW_BIND_ERR);
	else if (wqe->opcode == IB_WR_LOCAL_INV)
		softib_finish_send(qp, softib_invalidate(qp, wqe->key) ? 0 : IB_WC_MW_BIND_ERR);
	else if (qp->retries > qp->attr.retry_cnt)
		softib_finish_send(qp, IB_WC_RETRY_EXC_ERR);
	else if (read && !qp->attr.max_rd_atomic)
		softib_finish_send(qp, IB_WC_LOC_QP_OP_ERR);
	else if (!softib_buffer_of_wqe(&data, qp, wqe, read ? IB_ACCESS_LOCAL_WRITE : 0))
		softib_finish_send(qp, IB_WC_LOC_PROT_ERR);
	else
		exchange(qp, wqe, &data);
}

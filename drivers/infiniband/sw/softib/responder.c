// SPDX-License-Identifier: GPL-2.0
/* The receiving end of a reliable connection (IBA 9.7.4). */
#include <rdma/ib_pack.h>

#include "log.h"
#include "queue.h"
#include "responder.h"

void softib_rc_address(struct softib_packet *packet, const struct softib_qp *qp)
{
	packet->pkey = be16_to_cpu(qp->port->pkeys[qp->attr.pkey_index]);
	packet->mtu = softib_qp_mtu(qp);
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
struct softib_qp *softib_rc_transmit(struct softib_packet *packet)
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
	struct ib_wc wc = { .byte_len = request->total, .port_num = qp->port->num };
	const struct softib_wqe *wqe = softib_wqe(&qp->rq, qp->rq.done);
	struct softib_buffer buffer;
	u8 syndrome = SOFTIB_ACK;

	if (qp->rq.done == qp->rq.head)
		return SOFTIB_NAK_RNR | qp->attr.min_rnr_timer;
	if (wqe->length < request->total) {
		wc.status = IB_WC_LOC_LEN_ERR;
		syndrome = SOFTIB_NAK_INVALID;
	} else if (!softib_buffer_of_wqe(&buffer, qp, wqe, IB_ACCESS_LOCAL_WRITE) ||
		   !softib_copy(&buffer, request->offset, data, 0, request->length)) {
		wc.status = IB_WC_LOC_PROT_ERR;
		syndrome = SOFTIB_NAK_OPERATION;
	} else if (!softib_ends_message(request)) {
		return SOFTIB_ACK;
	} else if (request->opcode == IB_OPCODE_RC_SEND_ONLY_WITH_INVALIDATE) {
		wc.wc_flags = IB_WC_WITH_INVALIDATE;
		wc.ex.invalidate_rkey = request->rkey;
		if (!softib_invalidate(qp, request->rkey)) {
			wc.status = IB_WC_LOC_ACCESS_ERR;
			syndrome = SOFTIB_NAK_ACCESS;
		}
	}
	softib_finish_recv(qp, &wc, request->solicited);
	return syndrome;
}

static bool move_data(struct softib_qp *qp, const struct softib_packet *request,
		      const struct softib_buffer *data)
{
	bool read = request->opcode == IB_OPCODE_RC_RDMA_READ_REQUEST;
	int access = read ? IB_ACCESS_REMOTE_READ : IB_ACCESS_REMOTE_WRITE;
	struct ib_sge sge = { request->remote_addr, request->total, request->rkey };
	struct softib_buffer buffer;

	buffer.count = 0;
	buffer.length = 0;
	if (!(qp->attr.qp_access_flags & access) || !softib_buffer_add(&buffer, qp, &sge, access))
		return false;
	return read ? softib_copy(data, 0, &buffer, request->offset, request->length) :
		      softib_copy(&buffer, request->offset, data, 0, request->length);
}

static u8 accept(struct softib_qp *qp, const struct softib_packet *request,
		 const struct softib_buffer *data)
{
	bool read = request->opcode == IB_OPCODE_RC_RDMA_READ_REQUEST;

	/* All packets of a message but its last must be exactly as long as the path's MTU. */
	if ((request->mtu != softib_qp_mtu(qp) &&
	     request->total > min_t(u32, request->mtu, softib_qp_mtu(qp))) ||
	    (read && !qp->attr.max_dest_rd_atomic)) {
		softib_qp_event(qp, IB_EVENT_QP_REQ_ERR);
		return SOFTIB_NAK_INVALID;
	}
	if (!read && request->opcode != IB_OPCODE_RC_RDMA_WRITE_ONLY)
		return accept_send(qp, request, data);
	if (move_data(qp, request, data))
		return SOFTIB_ACK;
	softib_qp_event(qp, IB_EVENT_QP_ACCESS_ERR);
	return SOFTIB_NAK_ACCESS;
}

/* Returns an enum softib_syndrome. @data holds the packet's payload, or takes that of a read. */
int softib_rc_respond(struct softib_qp *qp, const struct softib_packet *request,
		      const struct softib_buffer *data)
{
	s32 ahead = softib_psn_diff(request->psn, qp->attr.rq_psn);
	u8 syndrome;

	if (qp->attr.qp_state == IB_QPS_RTR && !qp->heard_from_peer)
		softib_qp_event(qp, IB_EVENT_COMM_EST);
	qp->heard_from_peer = true;

	if (ahead > 0)
		return SOFTIB_NAK_SEQUENCE;
	/* A repeat. Only a read is carried out again, and it may have outlived its key. */
	if (ahead < 0 && request->opcode == IB_OPCODE_RC_RDMA_READ_REQUEST)
		return move_data(qp, request, data) ? SOFTIB_ACK : SOFTIB_NO_ANSWER;
	if (ahead < 0)
		return SOFTIB_ACK;
	syndrome = accept(qp, request, data);
	if (syndrome == SOFTIB_ACK)
		qp->attr.rq_psn += softib_psns(qp, request->length);
	return syndrome;
}

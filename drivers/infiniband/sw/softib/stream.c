// SPDX-License-Identifier: GPL-2.0
/*
 * Reliable connections over the uplink, where answers take time and packets get lost.
 * A message goes in pieces of the path's MTU, each with a PSN. A window of them is under way,
 * and after a loss all from the oldest on go again. A read asks for each piece apart.
 */
#include <rdma/ib_pack.h>

#include "queue.h"
#include "rc.h"
#include "responder.h"
#include "stream.h"
#include "timing.h"

#define WINDOW		32
#define ACK_EVERY	8

static u8 piece[SOFTIB_MTU];	/* guarded by softib_lock */

static u32 oldest_psn(const struct softib_qp *qp)
{
	return qp->attr.sq_psn + qp->stream.acked;
}

static void go_back(struct softib_qp *qp)
{
	struct softib_stream *stream = &qp->stream;

	stream->wqe = qp->sq.next;
	stream->piece = stream->acked;
	stream->psn = oldest_psn(qp);
	stream->deadline = KTIME_MAX;
}

/* A QP that has once sent over the uplink stays with it, since answers may be on their way. */
bool softib_stream_takes(struct softib_qp *qp)
{
	if (!qp->stream.active && qp->ibqp.qp_type == IB_QPT_RC &&
	    softib_lid_is_remote(rdma_ah_get_dlid(&qp->attr.ah_attr))) {
		qp->stream.active = true;
		qp->stream.sent = oldest_psn(qp);
		go_back(qp);
	}
	return qp->stream.active;
}

static u32 piece_length(const struct softib_qp *qp, const struct softib_wqe *wqe, u32 n)
{
	return min(wqe->length - n * softib_qp_mtu(qp), softib_qp_mtu(qp));
}

static enum ib_wc_status send_piece(struct softib_qp *qp, const struct softib_wqe *wqe)
{
	struct softib_stream *stream = &qp->stream;
	struct softib_buffer data, to;
	struct softib_packet packet;
	enum ib_wc_status status;

	status = softib_rc_prepare(qp, wqe, &packet, &data);
	if (status)
		return status;
	packet.psn = stream->psn & SOFTIB_24_BITS;
	packet.offset = stream->piece * packet.mtu;
	packet.length = piece_length(qp, wqe, stream->piece);
	if (wqe->opcode != IB_WR_RDMA_READ) {
		softib_buffer_of_memory(&to, piece, packet.length);
		if (!softib_copy(&to, 0, &data, packet.offset, packet.length))
			return IB_WC_LOC_PROT_ERR;
		packet.data = piece;
		packet.data_len = packet.length;
	}
	/* If the LID has moved to this side, the packet goes unanswered. */
	softib_rc_transmit(&packet);

	if (stream->psn == oldest_psn(qp))
		stream->deadline = softib_ack_deadline(qp);
	if (stream->psn++ == stream->sent)
		stream->sent++;
	if (++stream->piece == softib_psns(qp, wqe->length)) {
		stream->wqe++;
		stream->piece = 0;
	}
	return IB_WC_SUCCESS;
}

/* Returns false if the request must wait for those before it. */
static bool advance(struct softib_qp *qp, struct softib_wqe *wqe)
{
	bool first = qp->stream.wqe == qp->sq.next;
	enum ib_wc_status status;

	if (!first && (softib_is_local(wqe) || (wqe->flags & IB_SEND_FENCE)))
		return false;
	if (softib_is_local(wqe)) {
		softib_rc_execute(qp, wqe);
		go_back(qp);
		return true;
	}
	status = send_piece(qp, wqe);
	if (status && first)
		softib_finish_send(qp, status);
	return !status;
}

/* Send what the window allows. Returns when to be called again, unless an answer comes first. */
ktime_t softib_stream_send(struct softib_qp *qp)
{
	struct softib_stream *stream = &qp->stream;
	ktime_t now = ktime_get();

	if (now >= stream->deadline) {
		qp->retries++;
		go_back(qp);
	}
	if (now < stream->paused_until)
		return stream->paused_until;
	while (qp->attr.qp_state == IB_QPS_RTS && stream->wqe != qp->sq.head &&
	       stream->psn - oldest_psn(qp) < WINDOW) {
		struct softib_wqe *wqe = softib_wqe(&qp->sq, stream->wqe);

		if (wqe->due > now)
			return min(wqe->due, stream->deadline);
		if (!advance(qp, wqe))
			break;
	}
	return stream->deadline;
}

static enum ib_wc_status take_read_data(struct softib_qp *qp, const struct softib_wqe *wqe,
					const struct softib_packet *answer)
{
	struct softib_buffer to, from;

	if (answer->length != piece_length(qp, wqe, qp->stream.acked))
		return IB_WC_BAD_RESP_ERR;
	softib_buffer_of_memory(&from, answer->data, answer->length);
	if (!softib_buffer_of_wqe(&to, qp, wqe, IB_ACCESS_LOCAL_WRITE) ||
	    !softib_copy(&to, qp->stream.acked * softib_qp_mtu(qp), &from, 0, from.length))
		return IB_WC_LOC_PROT_ERR;
	return IB_WC_SUCCESS;
}

/* Count the oldest piece as done. Returns false for a read whose data @answer does not bring. */
static bool retire_piece(struct softib_qp *qp, const struct softib_packet *answer)
{
	const struct softib_wqe *wqe = softib_wqe(&qp->sq, qp->sq.next);
	struct softib_stream *stream = &qp->stream;
	enum ib_wc_status status = IB_WC_SUCCESS;

	if (wqe->opcode == IB_WR_RDMA_READ) {
		if (answer->opcode != IB_OPCODE_RC_RDMA_READ_RESPONSE_ONLY ||
		    softib_psn_diff(answer->psn, oldest_psn(qp)))
			return false;
		status = take_read_data(qp, wqe, answer);
	}
	qp->retries = 0;
	stream->went_back = false;
	if (status || ++stream->acked == softib_psns(qp, wqe->length)) {
		qp->attr.sq_psn += stream->acked;
		stream->acked = 0;
		softib_finish_send(qp, status);
	}
	if (softib_psn_diff(stream->psn, oldest_psn(qp)) <= 0)
		go_back(qp);
	else
		stream->deadline = softib_ack_deadline(qp);
	return true;
}

/* An answer speaks for its own PSN, and acknowledges all before it. */
static void take_answer(struct softib_qp *qp, const struct softib_packet *answer)
{
	bool acked = answer->syndrome == SOFTIB_ACK;
	struct softib_stream *stream = &qp->stream;

	if (!stream->active || softib_psn_diff(answer->psn, oldest_psn(qp)) < 0 ||
	    softib_psn_diff(answer->psn, stream->sent) >= 0)
		return;
	while (qp->attr.qp_state == IB_QPS_RTS &&
	       softib_psn_diff(answer->psn + acked, oldest_psn(qp)) > 0) {
		if (retire_piece(qp, answer))
			continue;
		/* The whole window's answers tell of the same loss. */
		if (!stream->went_back)
			go_back(qp);
		stream->went_back = true;
		return;
	}
	if (!acked && qp->attr.qp_state == IB_QPS_RTS) {
		stream->paused_until = softib_rc_refused(qp, answer->syndrome);
		go_back(qp);
	}
}

static void take_request(struct softib_qp *qp, const struct softib_packet *request)
{
	bool read = request->opcode == IB_OPCODE_RC_RDMA_READ_REQUEST;
	s32 ahead = softib_psn_diff(request->psn, qp->attr.rq_psn);
	struct softib_packet answer = { .opcode = IB_OPCODE_RC_ACKNOWLEDGE };
	struct softib_buffer data;
	int syndrome;

	/* One NAK for each gap, or the rest of the window would use up the retries. */
	if (ahead > 0 && qp->stream.nak_sent)
		return;
	softib_buffer_of_memory(&data, read ? piece : request->data, request->length);
	syndrome = softib_rc_respond(qp, request, &data);
	if (ahead >= 0)
		qp->stream.nak_sent = syndrome != SOFTIB_ACK;
	if (syndrome == SOFTIB_NO_ANSWER ||
	    (syndrome == SOFTIB_ACK && !read && !softib_ends_message(request) &&
	     (request->psn + 1) % ACK_EVERY))
		return;

	answer.syndrome = syndrome;
	answer.psn = ahead > 0 ? qp->attr.rq_psn & SOFTIB_24_BITS : request->psn;
	if (read && syndrome == SOFTIB_ACK) {
		answer.opcode = IB_OPCODE_RC_RDMA_READ_RESPONSE_ONLY;
		answer.data = piece;
		answer.data_len = request->length;
		answer.length = request->length;
		answer.total = request->length;
	}
	softib_rc_address(&answer, qp);
	softib_rc_transmit(&answer);
	if (syndrome > SOFTIB_NAK_SEQUENCE)
		softib_qp_fail(qp);
}

/* Take a packet from the uplink. Returns the QP, if any, whose send queue may now move. */
struct softib_qp *softib_stream_receive(struct softib_packet *packet)
{
	struct softib_qp *qp = softib_rc_transmit(packet);

	if (!qp)
		return NULL;
	if (packet->opcode != IB_OPCODE_RC_ACKNOWLEDGE &&
	    packet->opcode != IB_OPCODE_RC_RDMA_READ_RESPONSE_ONLY) {
		take_request(qp, packet);
		return NULL;
	}
	take_answer(qp, packet);
	return qp;
}

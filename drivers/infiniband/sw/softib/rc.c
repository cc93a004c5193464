// SPDX-License-Identifier: GPL-2.0
/*
 * The sending end of a reliable connection (IBA 9.7), a message at a time. The
 * request and its acknowledgment are each routed by their own sender's address,
 * so either can be lost, and both ends must be set up right.
 */
#include <rdma/ib_pack.h>

#include "log.h"
#include "queue.h"
#include "rc.h"
#include "responder.h"
#include "timing.h"

#define RNR_RETRY_FOR_EVER	7

/* IBA table 45: from 10 us, rising by halves and thirds in turn; code 0 is the longest. */
static u32 rnr_delay_us(u8 code)
{
	code = code ?: 32;
	return code == 1 ? 10 : (code & 1 ? 30 : 20) << (code / 2 - 1);
}

/* The request at sq.next got a NAK. Fail it, or return when to send it again. */
ktime_t softib_rc_refused(struct softib_qp *qp, u8 syndrome)
{
	switch (syndrome) {
	case SOFTIB_NAK_SEQUENCE:
		qp->retries++;
		break;
	case SOFTIB_NAK_INVALID:
		softib_finish_send(qp, IB_WC_REM_INV_REQ_ERR);
		break;
	case SOFTIB_NAK_ACCESS:
		softib_finish_send(qp, IB_WC_REM_ACCESS_ERR);
		break;
	case SOFTIB_NAK_OPERATION:
		softib_finish_send(qp, IB_WC_REM_OP_ERR);
		break;
	default:
		qp->retries = 0;
		if (qp->attr.rnr_retry == RNR_RETRY_FOR_EVER ||
		    qp->rnr_retries++ != qp->attr.rnr_retry)
			return ktime_add_us(ktime_get(), rnr_delay_us(syndrome & 0x1f));
		softib_finish_send(qp, IB_WC_RNR_RETRY_EXC_ERR);
	}
	return 0;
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

/* Make a packet of the whole message and find its memory, or return why it cannot go. */
enum ib_wc_status softib_rc_prepare(struct softib_qp *qp, const struct softib_wqe *wqe,
				    struct softib_packet *packet, struct softib_buffer *data)
{
	bool read = wqe->opcode == IB_WR_RDMA_READ;

	if (qp->retries > qp->attr.retry_cnt)
		return IB_WC_RETRY_EXC_ERR;
	if (read && !qp->attr.max_rd_atomic)
		return IB_WC_LOC_QP_OP_ERR;
	if (!softib_buffer_of_wqe(data, qp, wqe, read ? IB_ACCESS_LOCAL_WRITE : 0))
		return IB_WC_LOC_PROT_ERR;
	*packet = (struct softib_packet) {
		.opcode = wire_opcode(wqe->opcode),
		.psn = qp->attr.sq_psn & SOFTIB_24_BITS,
		.solicited = wqe->flags & IB_SEND_SOLICITED,
		.rkey = wqe->key,
		.remote_addr = wqe->remote_addr,
		.length = wqe->length,
		.total = wqe->length,
	};
	softib_rc_address(packet, qp);
	return IB_WC_SUCCESS;
}

/* Give the log the start of a SEND. */
static void attach_data(struct softib_packet *packet, const struct softib_buffer *data)
{
	static u8 start[sizeof_field(struct softib_record, data)];	/* under softib_lock */
	struct softib_buffer to;

	softib_buffer_of_memory(&to, start, min_t(u32, sizeof(start), packet->length));
	if (softib_copy(&to, 0, data, 0, to.length)) {
		packet->data = start;
		packet->data_len = to.length;
	}
}

/* Returns the answer that got back to @qp. */
static int exchange(struct softib_qp *qp, struct softib_packet *packet,
		    const struct softib_buffer *data)
{
	struct softib_qp *responder = softib_rc_transmit(packet);
	int syndrome = responder ? softib_rc_respond(responder, packet, data) : SOFTIB_NO_ANSWER;
	bool arrived;

	if (syndrome == SOFTIB_NO_ANSWER)
		return syndrome;
	packet->syndrome = syndrome;
	packet->opcode = IB_OPCODE_RC_ACKNOWLEDGE;
	packet->length = 0;
	packet->data_len = 0;
	softib_rc_address(packet, responder);
	if (unlikely(atomic_read(&qp->hca->acks_to_drop)) && syndrome == SOFTIB_ACK) {
		atomic_dec_if_positive(&qp->hca->acks_to_drop);
		return SOFTIB_NO_ANSWER;
	}
	arrived = softib_rc_transmit(packet) == qp;
	if (syndrome > SOFTIB_NAK_SEQUENCE)
		softib_qp_fail(responder);
	return arrived ? syndrome : SOFTIB_NO_ANSWER;
}

static void send_message(struct softib_qp *qp, struct softib_wqe *wqe)
{
	struct softib_packet packet;
	struct softib_buffer data;
	enum ib_wc_status status;
	int syndrome;

	status = softib_rc_prepare(qp, wqe, &packet, &data);
	if (status) {
		softib_finish_send(qp, status);
		return;
	}
	if (softib_logging && wqe->opcode == IB_WR_SEND)
		attach_data(&packet, &data);
	syndrome = exchange(qp, &packet, &data);
	/* A QP may be its own responder, or share an overrun CQ with it. */
	if (qp->attr.qp_state != IB_QPS_RTS)
		return;
	if (syndrome == SOFTIB_ACK) {
		qp->attr.sq_psn += softib_psns(qp, wqe->length);
		softib_finish_send(qp, IB_WC_SUCCESS);
	} else if (syndrome == SOFTIB_NO_ANSWER) {
		qp->retries++;
		wqe->due = softib_ack_deadline(qp);
	} else {
		wqe->due = softib_rc_refused(qp, syndrome);
	}
}

void softib_rc_execute(struct softib_qp *qp, struct softib_wqe *wqe)
{
	if (wqe->opcode == IB_WR_REG_MR)
		softib_finish_send(qp, softib_register(qp, wqe) ? 0 : IB_WC_MW_BIND_ERR);
	else if (wqe->opcode == IB_WR_LOCAL_INV)
		softib_finish_send(qp, softib_invalidate(qp, wqe->key) ? 0 : IB_WC_MW_BIND_ERR);
	else
		send_message(qp, wqe);
}

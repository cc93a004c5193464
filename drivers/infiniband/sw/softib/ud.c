// SPDX-License-Identifier: GPL-2.0
/* The send queue of a UD QP. */
#include <rdma/ib_pack.h>

#include "fault.h"
#include "mr.h"
#include "queue.h"
#include "ud.h"

static u16 sending_pkey(const struct softib_qp *qp, const struct softib_wqe *wqe)
{
	u16 index = qp->attr.pkey_index;

	if (qp->ibqp.qp_type == IB_QPT_SMI)
		return IB_DEFAULT_PKEY_FULL;
	/* The one-pkey profile plays hardware that cannot choose per send. */
	if (qp->ibqp.qp_type == IB_QPT_GSI && qp->hca->node.pkey_count > 1)
		index = wqe->ud.pkey_index;
	return index < qp->hca->node.pkey_count ? be16_to_cpu(qp->port->pkeys[index]) : 0;
}

void softib_ud_execute(struct softib_qp *qp, struct softib_wqe *wqe)
{
	static u8 payload[SOFTIB_MTU] __aligned(8);	/* guarded by softib_lock */
	struct softib_buffer to, from;
	struct softib_packet packet = {
		.opcode = IB_OPCODE_UD_SEND_ONLY,
		.pkey = sending_pkey(qp, wqe),
		.src_qpn = qp->ibqp.qp_num,
		.dest_qpn = wqe->ud.qpn,
		.psn = qp->attr.sq_psn++ & SOFTIB_24_BITS,
		.qkey = wqe->ud.qkey & IB_QP_SET_QKEY ? qp->attr.qkey : wqe->ud.qkey,
		.solicited = wqe->flags & IB_SEND_SOLICITED,
		.length = wqe->length,
		.data = payload,
		.data_len = wqe->length,
	};

	if (wqe->length > sizeof(payload)) {
		softib_finish_send(qp, IB_WC_LOC_LEN_ERR);
		return;
	}
	softib_buffer_of_memory(&to, payload, sizeof(payload));
	if (!softib_buffer_of_wqe(&from, qp, wqe, 0) ||
	    !softib_copy(&to, 0, &from, 0, from.length)) {
		softib_finish_send(qp, IB_WC_LOC_PROT_ERR);
		return;
	}
	softib_address(&packet, qp->port, &wqe->ud.to);
	if (!packet.src_qpn && packet.dlid == be16_to_cpu(IB_LID_PERMISSIVE))
		packet.slid = packet.dlid;
	/* The MAD layer expects the completion of a request before its answer. */
	softib_finish_send(qp, IB_WC_SUCCESS);
	softib_ud_transmit(&packet);
}

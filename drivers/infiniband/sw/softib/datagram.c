// SPDX-License-Identifier: GPL-2.0
/* The delivery of unreliable datagrams, those of QP0 and QP1 included. */
#include "datagram.h"
#include "log.h"
#include "mr.h"
#include "queue.h"

static struct softib_qp *find_qp(const struct softib_packet *packet)
{
	struct softib_hca *hca = packet->to->node->hca;
	struct softib_qp *qp;

	if (packet->dest_qpn <= 1)
		qp = hca->mad_qps[packet->to->num][packet->dest_qpn];
	else
		qp = softib_find_qp(hca, packet->dest_qpn);
	if (!qp || qp->ibqp.qp_type == IB_QPT_RC || !softib_qp_receives(qp))
		return NULL;
	return qp->port == packet->to ? qp : NULL;
}

/* QP1 takes any P_Key of its port (IBA C9-42); another QP, only its own. */
static int match_pkey(const struct softib_qp *qp, u16 pkey)
{
	const __be16 *table = qp->port->pkeys;
	int i;

	for (i = 0; i < qp->hca->node.pkey_count; i++)
		if ((qp->ibqp.qp_type == IB_QPT_GSI || i == qp->attr.pkey_index) &&
		    softib_pkeys_match(pkey, be16_to_cpu(table[i])))
			return i;
	return -ENOENT;
}

static enum softib_fate check_keys(struct softib_qp *qp, const struct softib_packet *packet,
				   struct ib_wc *wc)
{
	int index = match_pkey(qp, packet->pkey);

	if (index < 0) {
		softib_count_violation(&qp->port->info.pkey_violations);
		return SOFTIB_BAD_PKEY;
	}
	if (packet->qkey != (qp->ibqp.qp_type == IB_QPT_GSI ? IB_QP1_QKEY : qp->attr.qkey)) {
		softib_count_violation(&qp->port->info.qkey_violations);
		return SOFTIB_BAD_QKEY;
	}
	/* Verbs defines this field for QP1 alone, so let nobody rely on it elsewhere. */
	wc->pkey_index = qp->ibqp.qp_type == IB_QPT_GSI ? index : U16_MAX;
	return SOFTIB_DELIVERED;
}

static bool store(struct softib_qp *qp, const struct softib_wqe *wqe,
		  const struct softib_packet *packet)
{
	struct softib_buffer to, from;

	if (!softib_buffer_of_wqe(&to, qp, wqe, IB_ACCESS_LOCAL_WRITE))
		return false;
	softib_buffer_of_memory(&from, &packet->grh, sizeof(packet->grh));
	if (packet->has_grh && !softib_copy(&to, 0, &from, 0, from.length))
		return false;
	softib_buffer_of_memory(&from, packet->data, packet->length);
	return softib_copy(&to, sizeof(packet->grh), &from, 0, from.length);
}

static enum softib_fate receive(const struct softib_packet *packet)
{
	struct softib_qp *qp = find_qp(packet);
	const struct softib_wqe *wqe;
	enum softib_fate fate;
	struct ib_wc wc = {
		.byte_len = sizeof(packet->grh) + packet->length,
		.src_qp = packet->src_qpn,
		.slid = packet->slid,
		.sl = packet->sl,
		.dlid_path_bits = packet->dlid & softib_path_mask(packet->to),
		.port_num = packet->to->num,
		.wc_flags = packet->has_grh ? IB_WC_GRH : 0,
	};

	if (!qp)
		return SOFTIB_NO_QP;
	fate = packet->dest_qpn ? check_keys(qp, packet, &wc) : SOFTIB_DELIVERED;
	if (fate)
		return fate;
	wqe = softib_wqe(&qp->rq, qp->rq.done);
	if (qp->rq.done == qp->rq.head || wqe->length < wc.byte_len)
		return SOFTIB_NO_BUFFER;

	if (!store(qp, wqe, packet))
		wc.status = IB_WC_LOC_PROT_ERR;
	softib_finish_recv(qp, &wc, packet->solicited);
	if (wc.status)
		softib_qp_fail(qp);
	return SOFTIB_DELIVERED;
}

/* Returns true if the packet is an SMP for the switch, which the caller must answer. */
bool softib_ud_deliver(struct softib_packet *packet)
{
	enum softib_fate fate;

	/* QP0 talks to QP0 only, and in whole MADs. */
	if (!packet->src_qpn != !packet->dest_qpn ||
	    (!packet->dest_qpn && packet->length != sizeof(struct ib_smp)))
		fate = SOFTIB_NO_QP;
	else
		fate = softib_route(packet);
	if (!fate && packet->to->node->hca)
		fate = receive(packet);
	else if (!fate && packet->dest_qpn)
		fate = SOFTIB_NO_QP;
	softib_log(packet, fate);
	return !fate && !packet->to->node->hca;
}

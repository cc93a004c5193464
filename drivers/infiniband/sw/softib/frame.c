// SPDX-License-Identifier: GPL-2.0
/* A packet's headers as they cross the uplink. */
#include <linux/sizes.h>
#include <rdma/ib_pack.h>

#include "frame.h"

#define FLAG_SOLICITED	1
#define FLAG_GRH	2

void softib_frame_encode(struct softib_frame *frame, const struct softib_packet *packet)
{
	*frame = (struct softib_frame) {
		.version = SOFTIB_FRAME_VERSION,
		.kind = SOFTIB_FRAME_PACKET,
		.opcode = packet->opcode,
		.syndrome = packet->syndrome,
		.sl = packet->sl,
		.flags = (packet->solicited ? FLAG_SOLICITED : 0) |
			 (packet->has_grh ? FLAG_GRH : 0),
		.mtu = cpu_to_be16(packet->mtu),
		.remote_addr = cpu_to_be64(packet->remote_addr),
		.slid = cpu_to_be16(packet->slid),
		.dlid = cpu_to_be16(packet->dlid),
		.pkey = cpu_to_be16(packet->pkey),
		.data_len = cpu_to_be16(packet->data_len),
		.src_qpn = cpu_to_be32(packet->src_qpn),
		.dest_qpn = cpu_to_be32(packet->dest_qpn),
		.psn = cpu_to_be32(packet->psn),
		.qkey = cpu_to_be32(packet->qkey),
		.rkey = cpu_to_be32(packet->rkey),
		.length = cpu_to_be32(packet->length),
		.offset = cpu_to_be32(packet->offset),
		.total = cpu_to_be32(packet->total),
		.grh = packet->grh,
	};
}

static bool lengths_agree(const struct softib_packet *packet)
{
	bool fits = packet->total <= SZ_2G && packet->length <= packet->total &&
		    packet->offset <= packet->total - packet->length &&
		    packet->length <= packet->mtu;

	switch (packet->opcode) {
	case IB_OPCODE_UD_SEND_ONLY:
		return packet->data_len == packet->length && !packet->mtu;
	case IB_OPCODE_RC_SEND_ONLY:
	case IB_OPCODE_RC_SEND_ONLY_WITH_INVALIDATE:
	case IB_OPCODE_RC_RDMA_WRITE_ONLY:
	case IB_OPCODE_RC_RDMA_READ_RESPONSE_ONLY:
		return fits && packet->data_len == packet->length;
	case IB_OPCODE_RC_RDMA_READ_REQUEST:
	case IB_OPCODE_RC_ACKNOWLEDGE:
		return fits && !packet->data_len;
	default:
		return false;
	}
}

/* Returns false unless it is a sound packet, whose data are among the @payload bytes that came. */
bool softib_frame_decode(struct softib_packet *packet, const struct softib_frame *frame,
			 size_t payload)
{
	*packet = (struct softib_packet) {
		.opcode = frame->opcode,
		.syndrome = frame->syndrome,
		.sl = frame->sl & 0xf,
		.solicited = frame->flags & FLAG_SOLICITED,
		.has_grh = frame->flags & FLAG_GRH,
		.mtu = be16_to_cpu(frame->mtu),
		.remote_addr = be64_to_cpu(frame->remote_addr),
		.slid = be16_to_cpu(frame->slid),
		.dlid = be16_to_cpu(frame->dlid),
		.pkey = be16_to_cpu(frame->pkey),
		.data_len = be16_to_cpu(frame->data_len),
		.src_qpn = be32_to_cpu(frame->src_qpn) & SOFTIB_24_BITS,
		.dest_qpn = be32_to_cpu(frame->dest_qpn) & SOFTIB_24_BITS,
		.psn = be32_to_cpu(frame->psn) & SOFTIB_24_BITS,
		.qkey = be32_to_cpu(frame->qkey),
		.rkey = be32_to_cpu(frame->rkey),
		.length = be32_to_cpu(frame->length),
		.offset = be32_to_cpu(frame->offset),
		.total = be32_to_cpu(frame->total),
		.grh = frame->grh,
	};
	return frame->kind == SOFTIB_FRAME_PACKET && packet->mtu <= SOFTIB_MTU &&
	       packet->length <= SOFTIB_MTU && packet->data_len <= payload && lengths_agree(packet);
}

// SPDX-License-Identifier: GPL-2.0
/*
 * Logged packets in pcap format, with the headers of IBA 5.2. Each is wrapped
 * in an ERF record, the form in which Wireshark takes InfiniBand.
 */
#include <rdma/ib_pack.h>

#include "capture.h"

#define PCAP_MAGIC_NANOSECONDS	0xa1b23c4d
#define LINKTYPE_ERF		197
#define ERF_TYPE_INFINIBAND	21
#define ERF_VARYING_LENGTH	4
#define CRC_BYTES		6

struct erf_header {
	__le64 time;			/* seconds, in 32.32 fixed point */
	u8 type;
	u8 flags;
	__be16 record_length;
	__be16 lost;
	__be16 wire_length;
};

void softib_capture_header(struct seq_file *file)
{
	const struct {
		u32 magic;
		u16 major, minor;
		u32 reserved[2], snap_length, link_type;
	} header = { PCAP_MAGIC_NANOSECONDS, 2, 4, {}, U16_MAX, LINKTYPE_ERF };

	seq_write(file, &header, sizeof(header));
}

/* Write the transport headers at @word, and return their end. */
static __be32 *put_transport(__be32 *word, const struct softib_packet *packet, u32 padding)
{
	*word++ = cpu_to_be32((u32)packet->opcode << 24 | packet->solicited << 23 | padding << 20 |
			      packet->pkey);
	*word++ = cpu_to_be32(packet->dest_qpn);
	*word++ = cpu_to_be32(packet->psn);
	switch (packet->opcode) {
	case IB_OPCODE_UD_SEND_ONLY:
		*word++ = cpu_to_be32(packet->qkey);
		*word++ = cpu_to_be32(packet->src_qpn);
		break;
	case IB_OPCODE_RC_RDMA_WRITE_ONLY:
	case IB_OPCODE_RC_RDMA_READ_REQUEST:
		*word++ = cpu_to_be32(upper_32_bits(packet->remote_addr));
		*word++ = cpu_to_be32(lower_32_bits(packet->remote_addr));
		*word++ = cpu_to_be32(packet->rkey);
		*word++ = cpu_to_be32(packet->length);
		break;
	case IB_OPCODE_RC_SEND_ONLY_WITH_INVALIDATE:
		*word++ = cpu_to_be32(packet->rkey);
		break;
	case IB_OPCODE_RC_ACKNOWLEDGE:
	case IB_OPCODE_RC_RDMA_READ_RESPONSE_ONLY:
		*word++ = cpu_to_be32((u32)packet->syndrome << 24);
		break;
	}
	return word;
}

/* The packet carries only as much payload as the log kept, and its CRCs are zero. */
void softib_capture_record(struct seq_file *file, const struct softib_record *record)
{
	const struct softib_packet *packet = &record->packet;
	__be32 frame[(IB_LRH_BYTES + IB_GRH_BYTES + IB_BTH_BYTES + 16 + sizeof(record->data) +
		      CRC_BYTES) / 4 + 1] = {};
	__be32 *transport = frame + (IB_LRH_BYTES + (packet->has_grh ? IB_GRH_BYTES : 0)) / 4;
	__be32 *payload = put_transport(transport, packet, -packet->data_len & 3);
	u32 words = payload - frame + DIV_ROUND_UP(packet->data_len, 4) + 1;
	u32 length = words * 4 + 2, lane = packet->dest_qpn ? 0 : 15;
	struct ib_grh grh = packet->grh;
	u32 nanoseconds, seconds = div_u64_rem(record->time_ns, NSEC_PER_SEC, &nanoseconds);
	const struct erf_header erf = {
		.time = cpu_to_le64((u64)seconds << 32 |
				    div_u64((u64)nanoseconds << 32, NSEC_PER_SEC)),
		.type = ERF_TYPE_INFINIBAND,
		.flags = ERF_VARYING_LENGTH,
		.record_length = cpu_to_be16(sizeof(erf) + length),
		.wire_length = cpu_to_be16(length),
	};
	const u32 pcap[] = { seconds, nanoseconds, sizeof(erf) + length, sizeof(erf) + length };

	frame[0] = cpu_to_be32(lane << 28 | packet->sl << 20 | (packet->has_grh ? 3 : 2) << 16 |
			       packet->dlid);
	frame[1] = cpu_to_be32(words << 16 | packet->slid);
	if (packet->has_grh) {
		grh.paylen = cpu_to_be16(words * 4 - IB_LRH_BYTES - IB_GRH_BYTES);
		memcpy(frame + IB_LRH_BYTES / 4, &grh, sizeof(grh));
	}
	memcpy(payload, record->data, packet->data_len);

	seq_write(file, pcap, sizeof(pcap));
	seq_write(file, &erf, sizeof(erf));
	seq_write(file, frame, length);
}

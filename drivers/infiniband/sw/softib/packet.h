/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SOFTIB_PACKET_H
#define SOFTIB_PACKET_H

#include <rdma/ib_verbs.h>

#define SOFTIB_MTU		4096
#define SOFTIB_24_BITS		0xffffff

struct softib_port;

/* Within a machine, an RC message travels whole. Over the uplink, it goes in pieces. */
struct softib_packet {
	struct softib_port *from;
	struct softib_port *to;		/* set by routing */
	u16 slid, dlid, pkey;
	u16 mtu;			/* of an RC sender */
	u8 sl;
	u8 opcode;			/* IB_OPCODE_* */
	u8 syndrome;			/* of an acknowledgment */
	bool solicited;
	bool has_grh;
	struct ib_grh grh;
	u32 src_qpn, dest_qpn, psn, qkey;
	u32 rkey;
	u64 remote_addr;
	u32 length;
	u32 offset, total;		/* of this piece in its RC message, and that one's length */
	void *data;			/* the first @data_len bytes of the payload */
	u32 data_len;
};

static inline bool softib_ends_message(const struct softib_packet *packet)
{
	return packet->offset + packet->length == packet->total;
}

#endif

/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SOFTIB_FRAME_H
#define SOFTIB_FRAME_H

#include "packet.h"

#define SOFTIB_FRAME_VERSION	1

enum softib_frame_kind { SOFTIB_FRAME_HELLO, SOFTIB_FRAME_PACKET };

/* What follows the Ethernet header on the uplink. A packet's payload comes after it. */
struct softib_frame {
	u8 version;
	u8 kind;
	u8 opcode;
	u8 syndrome;
	u8 sl;
	u8 flags;
	__be16 mtu;
	__be64 epoch;			/* differs each time that the sender is loaded */
	__be64 remote_addr;
	__be16 slid, dlid, pkey, data_len;
	__be32 src_qpn, dest_qpn, psn, qkey, rkey;
	__be32 length, offset, total;
	struct ib_grh grh;
};

void softib_frame_encode(struct softib_frame *frame, const struct softib_packet *packet);
bool softib_frame_decode(struct softib_packet *packet, const struct softib_frame *frame,
			 size_t payload);

#endif

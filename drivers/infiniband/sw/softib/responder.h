/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SOFTIB_RESPONDER_H
#define SOFTIB_RESPONDER_H

#include "mr.h"

enum softib_syndrome {
	SOFTIB_NO_ANSWER	= -1,
	SOFTIB_ACK		= 0x1f,
	SOFTIB_NAK_RNR		= 0x20,		/* plus the timer's code */
	SOFTIB_NAK_SEQUENCE	= 0x60,
	SOFTIB_NAK_INVALID	= 0x61,
	SOFTIB_NAK_ACCESS	= 0x62,
	SOFTIB_NAK_OPERATION	= 0x63,
};

static inline u32 softib_qp_mtu(const struct softib_qp *qp)
{
	return ib_mtu_enum_to_int(qp->attr.path_mtu);
}

static inline u32 softib_psns(const struct softib_qp *qp, u32 length)
{
	return max(1U, DIV_ROUND_UP(length, softib_qp_mtu(qp)));
}

static inline s32 softib_psn_diff(u32 a, u32 b)
{
	return sign_extend32(a - b, 23);
}

void softib_rc_address(struct softib_packet *packet, const struct softib_qp *qp);
struct softib_qp *softib_rc_transmit(struct softib_packet *packet);
int softib_rc_respond(struct softib_qp *qp, const struct softib_packet *request,
		      const struct softib_buffer *data);

#endif

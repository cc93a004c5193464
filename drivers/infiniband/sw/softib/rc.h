/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SOFTIB_RC_H
#define SOFTIB_RC_H

#include "mr.h"

static inline bool softib_is_local(const struct softib_wqe *wqe)
{
	return wqe->opcode == IB_WR_REG_MR || wqe->opcode == IB_WR_LOCAL_INV;
}

enum ib_wc_status softib_rc_prepare(struct softib_qp *qp, const struct softib_wqe *wqe,
				    struct softib_packet *packet, struct softib_buffer *data);
ktime_t softib_rc_refused(struct softib_qp *qp, u8 syndrome);
void softib_rc_execute(struct softib_qp *qp, struct softib_wqe *wqe);

#endif

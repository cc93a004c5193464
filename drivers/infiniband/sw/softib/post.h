/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SOFTIB_POST_H
#define SOFTIB_POST_H

#include "verbs.h"

int softib_post_send(struct ib_qp *ibqp, const struct ib_send_wr *wr,
		     const struct ib_send_wr **bad_wr);
int softib_post_recv(struct ib_qp *ibqp, const struct ib_recv_wr *wr,
		     const struct ib_recv_wr **bad_wr);

#endif

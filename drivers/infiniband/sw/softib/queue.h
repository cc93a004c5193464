/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SOFTIB_QUEUE_H
#define SOFTIB_QUEUE_H

#include "verbs.h"

void softib_complete_send(struct softib_qp *qp, enum ib_wc_status status);
void softib_finish_send(struct softib_qp *qp, enum ib_wc_status status);
void softib_finish_recv(struct softib_qp *qp, struct ib_wc *wc, bool solicited);
void softib_flush(struct softib_qp *qp);
void softib_qp_fail(struct softib_qp *qp);

#endif

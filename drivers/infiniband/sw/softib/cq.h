/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SOFTIB_CQ_H
#define SOFTIB_CQ_H

#include "verbs.h"

int softib_create_cq(struct ib_cq *ibcq, const struct ib_cq_init_attr *attr,
		     compat_cq_udata_t *udata);
int softib_destroy_cq(struct ib_cq *ibcq, struct ib_udata *udata);
int softib_cq_pop(struct softib_cq *cq, int budget, struct ib_wc *wc);
void softib_cq_push(struct softib_cq *cq, const struct softib_cqe *cqe, bool solicited);
void softib_cq_forget(struct softib_cq *cq, const struct softib_qp *qp);
void softib_cq_orphan(struct softib_cq *cq, const struct softib_qp *qp);
void softib_cq_fail(struct softib_cq *cq);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SOFTIB_ENGINE_H
#define SOFTIB_ENGINE_H

#include "verbs.h"

int softib_engine_start(void);
void softib_engine_stop(void);
void softib_wake(struct softib_qp *qp);
void softib_wake_at(struct softib_qp *qp, ktime_t due);
enum hrtimer_restart softib_qp_timer(struct hrtimer *timer);
int softib_poll_cq(struct ib_cq *ibcq, int budget, struct ib_wc *wc);
int softib_req_notify_cq(struct ib_cq *ibcq, enum ib_cq_notify_flags flags);

#endif

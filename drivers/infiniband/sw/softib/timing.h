/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SOFTIB_TIMING_H
#define SOFTIB_TIMING_H

#include "verbs.h"

ktime_t softib_some_time_later(void);
void softib_schedule(struct softib_qp *qp, struct softib_wqe *wqe, bool gaps);
ktime_t softib_next_event(struct softib_qp *qp);
ktime_t softib_ack_deadline(const struct softib_qp *qp);

#endif

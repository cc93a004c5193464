/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SOFTIB_RC_H
#define SOFTIB_RC_H

#include "verbs.h"

void softib_rc_execute(struct softib_qp *qp, struct softib_wqe *wqe);

#endif

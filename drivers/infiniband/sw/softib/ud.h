/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SOFTIB_UD_H
#define SOFTIB_UD_H

#include "verbs.h"

void softib_ud_execute(struct softib_qp *qp, struct softib_wqe *wqe);

#endif

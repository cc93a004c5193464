/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SOFTIB_STREAM_H
#define SOFTIB_STREAM_H

#include "verbs.h"

bool softib_stream_takes(struct softib_qp *qp);
ktime_t softib_stream_send(struct softib_qp *qp);
struct softib_qp *softib_stream_receive(struct softib_packet *packet);

#endif

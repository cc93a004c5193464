/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SOFTIB_DATAGRAM_H
#define SOFTIB_DATAGRAM_H

#include "fabric.h"

bool softib_ud_deliver(struct softib_packet *packet);

#endif

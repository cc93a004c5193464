/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SOFTIB_LINK_H
#define SOFTIB_LINK_H

#include "verbs.h"

void softib_send_trap(struct softib_port *port, __be16 number);
void softib_set_link(struct softib_port *port, bool up);
void softib_set_uplink(bool up);
void softib_set_mtu(struct softib_port *port, enum ib_mtu mtu);

#endif

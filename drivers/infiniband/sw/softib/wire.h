/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SOFTIB_WIRE_H
#define SOFTIB_WIRE_H

#include <linux/netdevice.h>

#include "packet.h"

#define SOFTIB_ETHERTYPE	ETH_P_802_EX1

int softib_wire_start(const char *name);
void softib_wire_stop(void);
bool softib_wire_is(const struct net_device *dev);
void softib_wire_send(const struct softib_packet *packet);
void softib_wire_hello(void);

#endif

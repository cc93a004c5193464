/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SOFTIB_SMA_H
#define SOFTIB_SMA_H

#include "fabric.h"

int softib_sma(struct softib_port *port, const struct ib_smp *request, struct ib_smp *reply);

#endif

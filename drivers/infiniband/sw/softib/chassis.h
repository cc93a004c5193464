/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SOFTIB_CHASSIS_H
#define SOFTIB_CHASSIS_H

#include "verbs.h"

int softib_chassis_start(void);
void softib_chassis_stop(void);
int softib_plug(unsigned int index);
int softib_unplug(unsigned int index);
struct softib_hca *softib_find_hca(unsigned int index);

#endif

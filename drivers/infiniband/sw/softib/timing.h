/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SOFTIB_TIMING_H
#define SOFTIB_TIMING_H

#include "verbs.h"

ktime_t softib_some_time_later(void);

#endif

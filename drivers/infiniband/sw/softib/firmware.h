/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SOFTIB_FIRMWARE_H
#define SOFTIB_FIRMWARE_H

#include "verbs.h"

bool softib_verb_fails(struct ib_device *ibdev);

#endif

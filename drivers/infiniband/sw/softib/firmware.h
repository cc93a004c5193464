/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SOFTIB_FIRMWARE_H
#define SOFTIB_FIRMWARE_H

#include "verbs.h"

enum softib_command { SOFTIB_CREATE_MR, SOFTIB_DESTROY_MR, SOFTIB_OTHER_COMMAND };

void softib_firmware(struct ib_device *ibdev, enum softib_command command);
bool softib_verb_fails(struct ib_device *ibdev);

#endif

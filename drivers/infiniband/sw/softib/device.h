/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SOFTIB_DEVICE_H
#define SOFTIB_DEVICE_H

#include "verbs.h"

struct softib_hca *softib_hca_create(unsigned int index, const struct softib_profile *profile);
void softib_hca_destroy(struct softib_hca *hca);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SOFTIB_LOG_H
#define SOFTIB_LOG_H

#include "capture.h"

extern bool softib_logging;
void softib_log(const struct softib_packet *packet, enum softib_fate fate);
int softib_log_start(void);
void softib_log_stop(void);
void softib_log_create_files(struct dentry *dir);

#endif

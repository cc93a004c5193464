/* SPDX-License-Identifier: GPL-2.0 */
/* Task management on one channel. The caller sends one request at a time. */
#ifndef SRP_TASK_H
#define SRP_TASK_H

#include "srp_channel.h"

bool srp_task_abort(struct srp_channel *ch, const struct scsi_cmnd *scmd);
bool srp_task_reset_unit(struct srp_channel *ch, const struct scsi_device *sdev);
bool srp_task_unit_is_busy(struct srp_channel *ch, const struct scsi_device *sdev);
void srp_task_abort_probes(struct srp_channel *ch, unsigned long age);
bool srp_task_await_release(struct srp_channel *ch);

#endif

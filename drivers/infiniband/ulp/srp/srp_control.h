/* SPDX-License-Identifier: GPL-2.0 */
/* IUs other than SCSI commands and their responses. */
#ifndef SRP_CONTROL_H
#define SRP_CONTROL_H

#include "srp_channel.h"

void srp_control_sent(struct ib_cq *cq, struct ib_wc *wc);
void srp_control_received(struct srp_channel *ch, const void *iu, u32 len);
int srp_send_task_mgmt(struct srp_channel *ch, u8 function, u64 lun, u64 task_tag);
bool srp_send_keepalive(struct srp_channel *ch, bool pause);
void srp_end_keepalive(struct srp_channel *ch);

#endif

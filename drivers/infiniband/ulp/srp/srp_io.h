/* SPDX-License-Identifier: GPL-2.0 */
/* The midlayer's commands on a channel. */
#ifndef SRP_IO_H
#define SRP_IO_H

#include "srp_channel.h"

/* Gets a command that the target has not answered. Returns true if it has taken it. */
typedef bool srp_unanswered_fn(struct scsi_cmnd *scmd, void *context);

int srp_io_start(struct srp_channel *ch);
int srp_io_submit(struct srp_channel *ch, struct scsi_cmnd *scmd, u32 unique_tag);
void srp_io_take_back(struct srp_channel *ch, struct srp_slot *slot, u8 host_status);
void srp_io_offer_unanswered(struct srp_channel *ch, srp_unanswered_fn *take, void *context);
void srp_io_give_back(struct srp_channel *ch, u8 host_status);
int srp_io_unanswered_result(struct scsi_cmnd *scmd, u8 host_status);

void srp_io_received(struct ib_cq *cq, struct ib_wc *wc);
void srp_io_sent(struct ib_cq *cq, struct ib_wc *wc);
void srp_io_invalidated(struct ib_cq *cq, struct ib_wc *wc);
int srp_io_after_pass(struct irq_poll *poll, int budget);

#endif

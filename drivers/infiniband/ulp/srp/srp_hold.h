/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Writes in doubt. One that was unanswered when its connection ended may still
 * run in the target. If it were repeated or failed at once, its caller would go
 * on and overwrite the block, and the old write could land last.
 */
#ifndef SRP_HOLD_H
#define SRP_HOLD_H

#include <rdma/ib_verbs.h>
#include <scsi/scsi_cmnd.h>

/* The private part of every command. */
struct srp_hold {
	bool held;
	struct list_head entry;
	struct scsi_cmnd *scmd;
	unsigned long since;		/* its QP had stopped by then */
	union ib_gid sent_to;
};

/* Those of one logical unit, oldest first. */
struct srp_holds {
	struct list_head list;
	unsigned int max_device_blocked;
};

static inline bool srp_is_held(struct scsi_cmnd *scmd)
{
	return READ_ONCE(((struct srp_hold *)scsi_cmd_priv(scmd))->held);
}

bool srp_changes_medium(struct scsi_cmnd *scmd);
void srp_hold_begin(struct srp_holds *holds, struct scsi_cmnd *scmd, const union ib_gid *sent_to);
void srp_hold_end(struct srp_holds *holds, struct srp_hold *hold);

#endif

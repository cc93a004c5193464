/* SPDX-License-Identifier: GPL-2.0 */
/* Logical units: who they are, the paths to them, and the commands that we hold for them. */
#ifndef SRP_LU_H
#define SRP_LU_H

#include "srp.h"

/* vpd.c: what tells one logical unit from another, whichever port it is seen through. */

#define SRP_VPD_SERIAL		0x80
#define SRP_VPD_DESIGNATORS	0x83
#define SRP_IDENTITY_LEN	1024

struct srp_identity {
	u16 len;			/* 0: the page does not name the unit */
	u8 bytes[SRP_IDENTITY_LEN];	/* for each name: its type, its length, and the name */
};

int srp_identity_parse(struct srp_identity *identity, u8 page, const u8 *data, size_t len);
bool srp_identity_matches(const struct srp_identity *known, const struct srp_identity *seen);

/* hold.c */

/* The private data of every SCSI command. Guarded by the target's lock. */
struct srp_cmd_priv {
	struct srp_request request;
	struct scsi_cmnd *scmd;
	bool held;
	struct list_head held_entry;
	unsigned long held_until;
};

static inline struct srp_cmd_priv *srp_cmd_priv(struct scsi_cmnd *scmd)
{
	return scsi_cmd_priv(scmd);
}

void srp_command_done(struct scsi_cmnd *scmd);
void srp_hold_work(struct work_struct *work);
void srp_hold_await(struct srp_target *target, const struct scsi_device *sdev,
		    const struct scsi_cmnd *scmd);

/* path.c */

#define SRP_PATH_ATTENTIONS	4

/* What a LUN has turned out to be. */
enum srp_verdict {
	SRP_LU_UNREAD,		/* just scanned: its identity is still to be read */
	SRP_LU_NAMELESS,	/* it has no identity, and cannot be checked */
	SRP_LU_SAME,		/* the logical unit that was scanned */
	SRP_LU_DIFFERENT,	/* another one */
	SRP_LU_ABSENT,		/* the target has nothing at this LUN */
};

/* One LUN of one target: the hostdata of a SCSI device. */
struct srp_path {
	struct scsi_device *sdev;
	struct srp_target *target;

	/* Guarded by the target's lock. A command reads only @open, without the lock. */
	bool open;			/* checked, ours, and with no unit attention to report */
	enum srp_verdict verdict;
	bool checked;			/* @verdict is still valid */
	bool wanted;			/* a command waits for the check */
	unsigned int epoch;		/* counts the events that make a verdict invalid */
	unsigned long unchecked_since, asked_at;
	unsigned long expected_until;	/* till then, I/O waits even for a unit that is absent */
	unsigned int attention_count;
	u8 attentions[SRP_PATH_ATTENTIONS][SCSI_SENSE_BUFFERSIZE];

	/* Guarded by srp_lu_mutex. */
	struct list_head target_entry;
	bool asking, answered;		/* @inquiry's completion sets the second */
	unsigned int asked_epoch;
	unsigned int failures;		/* of INQUIRYs in a row */
	unsigned long not_before;	/* for the next INQUIRY */
	u8 page;			/* that has the identity */
	struct srp_identity identity;
	struct srp_internal inquiry;
	u8 inquiry_data[SRP_INTERNAL_DATA_LEN];
};

int srp_path_create(struct scsi_device *sdev);
void srp_path_scanned(struct scsi_device *sdev);
void srp_path_destroy(struct scsi_device *sdev);
int srp_path_admit(struct srp_path *path, struct scsi_cmnd *scmd);
bool srp_path_await_check(struct scsi_device *sdev);
const char *srp_path_state_name(struct srp_path *path);
void srp_path_work(struct work_struct *work);
void srp_paths_attach(struct srp_target *target, struct srp_channel *ch, const union ib_gid *gid,
		      unsigned long expected_for);
void srp_paths_detach(struct srp_target *target);
int srp_paths_confirm(struct srp_target *target, bool wait);
void srp_paths_warn_of_move(struct srp_target *target);

#endif

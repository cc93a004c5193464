/* SPDX-License-Identifier: GPL-2.0 */
/* A logical unit, and the gate that keeps I/O from it until it has shown who it is. */
#ifndef SRP_UNIT_H
#define SRP_UNIT_H

#include <scsi/scsi_device.h>

#include "srp_hold.h"
#include "srp_identity.h"
#include "srp_probe.h"

#define SRP_UNIT_ATTENTIONS	4

enum srp_verdict {
	SRP_UNIT_UNREAD,	/* just scanned */
	SRP_UNIT_NAMELESS,	/* cannot be checked */
	SRP_UNIT_SAME,
	SRP_UNIT_DIFFERENT,
	SRP_UNIT_ABSENT,
};

enum srp_unit_probe {
	SRP_UNIT_IDLE,
	SRP_UNIT_INQUIRING,
	SRP_UNIT_FENCING,
};

/* A SCSI device's hostdata. */
struct srp_unit {
	/* All that a command reads: it is checked, it is ours, and it has nothing to tell. */
	bool open;

	/* Guards @open and the fields down to the next comment. Bottom halves off. */
	spinlock_t lock;
	enum srp_verdict verdict;
	bool checked;			/* @verdict is that of this session */
	bool wanted;			/* a command waits for that */
	unsigned long unchecked_since, asked_at;
	unsigned long expected_until;	/* till then, I/O waits for it even if it is absent */
	unsigned int attention_count;
	u8 attentions[SRP_UNIT_ATTENTIONS][SCSI_SENSE_BUFFERSIZE];

	/* Guarded by the mutex of srp_resume.c. */
	struct scsi_device *sdev;
	struct srp_resume *resume;
	struct list_head entry, holding_entry;
	struct hlist_node twins;
	enum srp_unit_probe probe;
	unsigned long not_before;	/* for the next probe */
	unsigned int failures;		/* of its INQUIRYs in a row */
	bool fence_wanted;
	unsigned long fence_sent_at;
	unsigned long fence_doubt_until;	/* one that was cut off may be in the target */
	struct srp_holds holds;
	union ib_gid home;		/* where it was scanned */
	u8 page;			/* that has its identity */
	struct srp_identity identity;
};

static inline bool srp_unit_is_open(const struct scsi_device *sdev)
{
	return READ_ONCE(((const struct srp_unit *)sdev->hostdata)->open);
}

void srp_unit_init(struct srp_unit *unit, struct scsi_device *sdev);
void srp_unit_scanned(struct srp_unit *unit);
void srp_unit_uncheck(struct srp_unit *unit, unsigned long expected_for);
int srp_unit_admit(struct srp_unit *unit, struct scsi_cmnd *scmd, bool may_reset, bool *ask);
bool srp_unit_is_ours(struct srp_unit *unit);
const char *srp_unit_state_name(struct srp_unit *unit);

bool srp_unit_needs_inquiry(struct srp_unit *unit);
void srp_unit_describe_inquiry(const struct srp_unit *unit, struct srp_probe_request *request);
void srp_unit_inquiry_sent(struct srp_unit *unit);
void srp_unit_inquiry_answered(struct srp_unit *unit, const struct srp_probe_answer *answer,
			       const u8 *data, struct srp_identity *scratch);
bool srp_unit_keep_attention(struct srp_unit *unit, const struct srp_probe_answer *answer);
bool srp_unit_can_keep_attention(struct srp_unit *unit);

#endif

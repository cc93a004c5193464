/* SPDX-License-Identifier: GPL-2.0 */
/* Going on after a lost connection: is it the same disk, and may this write go again? */
#ifndef SRP_RESUME_H
#define SRP_RESUME_H

#include "srp_unit.h"

/* The units of one target. */
struct srp_resume {
	unsigned long grace;		/* in jiffies */
	bool fences;
	bool has_standbys;	/* and so may be at another machine than its other paths */
	struct delayed_work work;
	wait_queue_head_t *wait;	/* woken for each verdict, and the end of each hold */

	/* Written under the mutex of srp_resume.c. */
	struct srp_channel *ch;		/* for probes; NULL without a session */
	union ib_gid gid;		/* where that leads, or last led */
	bool in_use;			/* some unit has been open in this session */
	struct list_head units;		/* those that were probed last come last */
	struct list_head holding;
	unsigned int changes;		/* counts what @wait is woken for */
	unsigned int held, fenced;
};

enum srp_search {
	SRP_SEARCH_FOUND,		/* a unit is the same, or none can be checked */
	SRP_SEARCH_UNDECIDED,
	SRP_SEARCH_NOT_FOUND,
};

void srp_resume_init(struct srp_resume *resume, const struct srp_options *options,
		     wait_queue_head_t *wait);
void srp_resume_stop(struct srp_resume *resume);
void srp_resume_attach(struct srp_resume *resume, struct srp_channel *ch, const union ib_gid *gid,
		       unsigned long expected_for);
void srp_resume_detach(struct srp_resume *resume);
enum srp_search srp_resume_search(struct srp_resume *resume, bool (*give_up)(void *context),
				  void *context);
void srp_resume_warn_of_move(struct srp_resume *resume);

int srp_resume_add_unit(struct srp_resume *resume, struct scsi_device *sdev);
void srp_resume_scanned_unit(struct scsi_device *sdev);
void srp_resume_remove_unit(struct scsi_device *sdev);
int srp_resume_admit(struct scsi_cmnd *scmd);
bool srp_resume_await_check(struct srp_resume *resume, struct scsi_device *sdev);
bool srp_resume_allow_task_mgmt(struct srp_resume *resume, struct scsi_device *sdev);

bool srp_resume_hold(struct srp_resume *resume, struct scsi_cmnd *scmd);
void srp_resume_await_command(struct srp_resume *resume, struct scsi_cmnd *scmd);
void srp_resume_await_writes(struct srp_resume *resume, struct scsi_device *sdev);

#endif

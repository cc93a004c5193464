/* SPDX-License-Identifier: GPL-2.0 */
/* The way from the midlayer's commands and error handlers to the current session, if any. */
#ifndef SRP_DISPATCH_H
#define SRP_DISPATCH_H

#include "srp_outage.h"
#include "srp_resume.h"
#include "srp_session.h"

#define SRP_FRUITLESS_LOGINS	4

/* The owner's. All are called in any context. */
struct srp_dispatch_ops {
	bool (*is_live)(void *owner);
	bool (*is_leaving)(void *owner);
	void (*kick)(void *owner);	/* a login may be due */
};

struct srp_dispatch {
	/* Written under @mutex, which is also held to sleep while using the session. */
	struct srp_session __rcu *session;
	unsigned int generation;
	/* Serialises task management too. Nests outside the outage's and the units' mutexes. */
	struct mutex mutex;

	/* Constant. */
	const struct srp_dispatch_ops *ops;
	void *owner;
	struct srp_outage *outage;
	struct srp_resume *resume;
	struct srp_log *log;
	wait_queue_head_t *wait;

	/* Guards @closed, and is read for a whole reset. An open disk outlives its host. */
	struct rw_semaphore reset_sem;
	bool closed;

	spinlock_t lock;		/* guards the next two; bottom halves off */
	unsigned int logins;
	unsigned long login_times[SRP_FRUITLESS_LOGINS];

	atomic_t aborts, credit_stalls;
};

/* For the owner */
void srp_dispatch_init(struct srp_dispatch *dispatch);
void srp_dispatch_publish(struct srp_dispatch *dispatch, struct srp_session *session);
void srp_dispatch_withdraw(struct srp_dispatch *dispatch);
void srp_dispatch_fail(struct srp_dispatch *dispatch, enum srp_loss loss, const char *why);
int srp_dispatch_credits(struct srp_dispatch *dispatch);
void srp_dispatch_close(struct srp_dispatch *dispatch);

/* Commands */
int srp_dispatch_queue(struct srp_dispatch *dispatch, struct scsi_cmnd *scmd);
void srp_dispatch_commit(struct srp_dispatch *dispatch, unsigned int queue);
int srp_dispatch_poll(struct srp_dispatch *dispatch, unsigned int queue);

/* Error handling */
bool srp_dispatch_timed_out(struct srp_dispatch *dispatch, struct scsi_cmnd *scmd);
int srp_dispatch_abort(struct srp_dispatch *dispatch, struct scsi_cmnd *scmd);
int srp_dispatch_reset_unit(struct srp_dispatch *dispatch, struct scsi_device *sdev);
int srp_dispatch_reset(struct srp_dispatch *dispatch, unsigned long timeout);

#endif

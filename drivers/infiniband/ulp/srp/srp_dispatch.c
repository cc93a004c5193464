// SPDX-License-Identifier: GPL-2.0
#include "srp_dispatch.h"

static bool is_leaving(const struct srp_dispatch *dispatch)
{
	return dispatch->ops->is_leaving(dispatch->owner);
}

static struct srp_session *locked_session(struct srp_dispatch *dispatch)
{
	return rcu_dereference_protected(dispatch->session, lockdep_is_held(&dispatch->mutex));
}

/* The caller sets the constant fields. */
void srp_dispatch_init(struct srp_dispatch *dispatch)
{
	mutex_init(&dispatch->mutex);
	init_rwsem(&dispatch->reset_sem);
	spin_lock_init(&dispatch->lock);
}

void srp_dispatch_publish(struct srp_dispatch *dispatch, struct srp_session *session)
{
	guard(mutex)(&dispatch->mutex);
	WRITE_ONCE(dispatch->generation, dispatch->generation + 1);
	rcu_assign_pointer(dispatch->session, session);
	guard(spinlock_bh)(&dispatch->lock);
	dispatch->login_times[dispatch->logins++ % SRP_FRUITLESS_LOGINS] = jiffies;
}

/* No command reaches the session after this. Keep the mutex until it has given all back. */
void srp_dispatch_withdraw(struct srp_dispatch *dispatch)
{
	lockdep_assert_held(&dispatch->mutex);
	RCU_INIT_POINTER(dispatch->session, NULL);
	WRITE_ONCE(dispatch->generation, dispatch->generation + 1);
	srp_resume_detach(dispatch->resume);
	synchronize_rcu_expedited();
	wake_up_all(dispatch->wait);
}

/* For any context. */
void srp_dispatch_fail(struct srp_dispatch *dispatch, enum srp_loss loss, const char *why)
{
	struct srp_session *session;

	guard(rcu)();
	session = rcu_dereference(dispatch->session);
	if (session)
		srp_session_fail(session, loss, why);
}

/* Those of the channel that has fewest. */
int srp_dispatch_credits(struct srp_dispatch *dispatch)
{
	struct srp_session *session;
	int fewest = INT_MAX;
	unsigned int i;

	guard(rcu)();
	session = rcu_dereference(dispatch->session);
	if (!session)
		return 0;
	for (i = 0; i < session->pool->count; i++)
		fewest = min(fewest, READ_ONCE(session->channels[i]->credits.count));
	return fewest;
}

/* The last session is gone. No reset uses the outage or the units after this. */
void srp_dispatch_close(struct srp_dispatch *dispatch)
{
	guard(rwsem_write)(&dispatch->reset_sem);
	dispatch->closed = true;
}

static void note_waiting_io(struct srp_dispatch *dispatch, unsigned long since,
			    unsigned long timeout)
{
	if (srp_outage_io_waits(dispatch->outage, since, timeout))
		dispatch->ops->kick(dispatch->owner);
}

/*
 * A command that is put off has no timer, and each login stops the rport's. So
 * if a target ends every session before it gets a command, we have to end those.
 */
static noinline int put_off(struct srp_dispatch *dispatch, struct scsi_cmnd *scmd)
{
	unsigned long time = (scmd->allowed + 1UL) * scsi_cmd_to_rq(scmd)->timeout;

	if (scmd->allowed < 0 || scmd->submitter != SUBMITTED_BY_BLOCK_LAYER ||
	    time_before(jiffies, scmd->jiffies_at_alloc + time))
		return -EBUSY;
	guard(spinlock_bh)(&dispatch->lock);
	if (dispatch->logins < SRP_FRUITLESS_LOGINS ||
	    !time_in_range(dispatch->login_times[dispatch->logins % SRP_FRUITLESS_LOGINS],
			   scmd->jiffies_at_alloc, jiffies))
		return -EBUSY;
	scmd->result = DID_TRANSPORT_FAILFAST << 16;
	return -EIO;
}

static noinline int queue_without_session(struct srp_dispatch *dispatch, struct scsi_cmnd *scmd)
{
	int result = is_leaving(dispatch) ? DID_NO_CONNECT << 16 :
					    srp_chkready(dispatch->outage->rport);

	if (result) {
		scmd->result = result;
		return -EIO;
	}
	note_waiting_io(dispatch, scmd->jiffies_at_alloc, scsi_cmd_to_rq(scmd)->timeout);
	return put_off(dispatch, scmd);
}

static noinline int submit_failed(struct srp_dispatch *dispatch, struct scsi_cmnd *scmd, int err)
{
	if (err == -EAGAIN)
		atomic_inc(&dispatch->credit_stalls);
	if (err == -EAGAIN || err == -EBUSY || err == -ENOMEM)
		return -EBUSY;
	srp_warn_limited(dispatch->log, "cannot map a command of %u segments: error %d",
			 scsi_sg_count(scmd), err);
	scmd->result = DID_ERROR << 16;
	return -EIO;
}

/* Returns 0 if @scmd is now ours, -EBUSY if it should come again, or -EIO if it has its result. */
int srp_dispatch_queue(struct srp_dispatch *dispatch, struct scsi_cmnd *scmd)
{
	u32 tag = blk_mq_unique_tag(scsi_cmd_to_rq(scmd));
	struct srp_session *session;
	struct srp_channel *ch;
	int err = 0;

	guard(rcu)();
	session = rcu_dereference(dispatch->session);
	if (unlikely(!session))
		return queue_without_session(dispatch, scmd);
	ch = session->channels[blk_mq_unique_tag_to_hwq(tag)];
	if (unlikely(srp_session_failed(session) || READ_ONCE(session->owner.paused)))
		err = -EBUSY;
	else if (unlikely(!srp_unit_is_open(scmd->device)))
		err = srp_resume_admit(scmd);
	if (likely(!err)) {
		err = srp_io_submit(ch, scmd, tag);
		if (likely(!err))
			return 0;
		err = submit_failed(dispatch, scmd, err);
	}
	/* This one may have been the last of its batch. */
	srp_channel_commit(ch);
	return err == -EBUSY ? put_off(dispatch, scmd) : err;
}

void srp_dispatch_commit(struct srp_dispatch *dispatch, unsigned int queue)
{
	struct srp_session *session;

	guard(rcu)();
	session = rcu_dereference(dispatch->session);
	if (session)
		srp_channel_commit(session->channels[queue]);
}

int srp_dispatch_poll(struct srp_dispatch *dispatch, unsigned int queue)
{
	struct srp_session *session;

	guard(rcu)();
	session = rcu_dereference(dispatch->session);
	return session && session->channels[queue]->polled ?
	       srp_channel_poll(session->channels[queue]) : 0;
}

/* Returns true if @scmd needs no error handler, only more time. */
bool srp_dispatch_timed_out(struct srp_dispatch *dispatch, struct scsi_cmnd *scmd)
{
	if (srp_is_held(scmd))
		return true;
	if (!is_leaving(dispatch) || !rcu_access_pointer(dispatch->session))
		return false;
	/* Nothing is left to recover for. */
	srp_dispatch_fail(dispatch, SRP_LOSS_REPORTED, "a command timed out");
	return true;
}

/* The handlers return 0 once their commands are out of the target's reach and out of our hands. */

int srp_dispatch_abort(struct srp_dispatch *dispatch, struct scsi_cmnd *scmd)
{
	struct srp_session *session;
	unsigned int generation;

	atomic_inc(&dispatch->aborts);
	generation = READ_ONCE(dispatch->generation);
	if (rcu_access_pointer(dispatch->session) && !srp_is_held(scmd) &&
	    !srp_resume_allow_task_mgmt(dispatch->resume, scmd->device))
		return -EIO;
	scoped_guard(mutex, &dispatch->mutex) {
		/* A later session has never had the command. */
		session = dispatch->generation == generation ? locked_session(dispatch) : NULL;
		if (session && srp_session_abort(session, scmd))
			session = NULL;
		if (session && !srp_session_failed(session))
			return -EIO;
	}
	/* The command ends with its session. To escalate would only disturb the next one. */
	if (session) {
		wait_event(*dispatch->wait, READ_ONCE(dispatch->generation) != generation);
		mutex_lock(&dispatch->mutex);
		mutex_unlock(&dispatch->mutex);
	}
	srp_resume_await_command(dispatch->resume, scmd);
	return 0;
}

/* Returns -ENOTCONN if the commands are gone as well, but the unit is out of reach. */
int srp_dispatch_reset_unit(struct srp_dispatch *dispatch, struct scsi_device *sdev)
{
	struct srp_session *session;
	unsigned int generation;
	bool allowed;
	int err = 0;

	guard(rwsem_read)(&dispatch->reset_sem);
	if (dispatch->closed)
		return -ENOTCONN;
	generation = READ_ONCE(dispatch->generation);
	/* A reset of another disk would hit those who use it. */
	allowed = rcu_access_pointer(dispatch->session) &&
		  srp_resume_await_check(dispatch->resume, sdev) &&
		  srp_resume_allow_task_mgmt(dispatch->resume, sdev);
	scoped_guard(mutex, &dispatch->mutex) {
		session = locked_session(dispatch);
		if (!session && srp_chkready(dispatch->outage->rport))
			err = -ENOTCONN;
		else if (!session || !allowed || dispatch->generation != generation ||
			 !srp_session_reset_unit(session, sdev))
			return -EIO;
	}
	srp_resume_await_writes(dispatch->resume, sdev);
	return err;
}

static bool reset_is_over(struct srp_dispatch *dispatch, unsigned int generation)
{
	if (!rcu_access_pointer(dispatch->session))
		return is_leaving(dispatch) || srp_outage_reset_failed(dispatch->outage);
	return READ_ONCE(dispatch->generation) != generation &&
	       (dispatch->ops->is_live(dispatch->owner) || is_leaving(dispatch));
}

/* Replace the session, waiting as a command with @timeout would. Returns 0 or -ENOTCONN. */
int srp_dispatch_reset(struct srp_dispatch *dispatch, unsigned long timeout)
{
	unsigned int generation;
	int err;

	guard(rwsem_read)(&dispatch->reset_sem);
	if (dispatch->closed)
		return -ENOTCONN;
	scoped_guard(mutex, &dispatch->mutex) {
		generation = dispatch->generation;
		srp_outage_want_reset(dispatch->outage);
		srp_dispatch_fail(dispatch, SRP_LOSS_RESET, "host reset");
	}
	note_waiting_io(dispatch, jiffies, timeout);
	dispatch->ops->kick(dispatch->owner);
	wait_event_idle(*dispatch->wait, reset_is_over(dispatch, generation));
	/* The old session's commands are all given back or held once we have this. */
	scoped_guard(mutex, &dispatch->mutex)
		err = locked_session(dispatch) ? 0 : -ENOTCONN;
	srp_resume_await_writes(dispatch->resume, NULL);
	return err;
}

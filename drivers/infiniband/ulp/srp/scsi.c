// SPDX-License-Identifier: GPL-2.0
/* All of the midlayer's entry points: commands, error handling, and devices coming and going. */
#include <scsi/scsi_tcq.h>

#include "lu.h"

/*
 * A requeued command has no timer, and each login stops the rport's timers. So if a target ends
 * every session before it gets a command, we have to fail that command.
 */
static noinline int srp_requeue(struct srp_target *target, struct scsi_cmnd *scmd)
{
	unsigned long time = (scmd->allowed + 1UL) * scsi_cmd_to_rq(scmd)->timeout;

	if (scmd->allowed < 0 || scmd->submitter != SUBMITTED_BY_BLOCK_LAYER ||
	    time_before(jiffies, scmd->jiffies_at_alloc + time))
		return -EBUSY;
	guard(spinlock_irqsave)(&target->lock);
	if (target->logins < SRP_FLAPPING_LOGINS ||
	    !time_in_range(target->login_times[target->logins % SRP_FLAPPING_LOGINS],
			   scmd->jiffies_at_alloc, jiffies))
		return -EBUSY;
	scmd->result = DID_TRANSPORT_FAILFAST << 16;
	return -EIO;
}

static inline bool srp_target_is_stopped(const struct srp_target *target)
{
	return srp_owner_failed(&target->owner) || READ_ONCE(target->owner.paused) ||
	       atomic_read(&target->stops);
}

/*
 * A refused command stops all that are queued behind it, such as those of dm-multipath that the
 * loss has cut. So any other is held instead, while the midlayer would not find it too old.
 */
static bool srp_should_stand_aside(const struct srp_target *target, struct scsi_cmnd *scmd)
{
	unsigned long time = (scmd->allowed + 1UL) * scsi_cmd_to_rq(scmd)->timeout;

	return READ_ONCE(target->multipathed) && !srp_is_multipath_io(scmd) &&
	       scmd->submitter == SUBMITTED_BY_BLOCK_LAYER &&
	       (scmd->allowed < 0 || time_before(jiffies + HZ, scmd->jiffies_at_alloc + time));
}

static noinline int srp_queue_without_session(struct srp_target *target, struct scsi_cmnd *scmd)
{
	int result = srp_target_is_leaving(target) ? DID_NO_CONNECT << 16 :
						     srp_chkready(target->rport);

	if (!result && srp_is_ping(scmd))
		result = DID_TRANSPORT_FAILFAST << 16;
	srp_note_waiting_probe(scmd);
	if (result) {
		scmd->result = result;
		return -EIO;
	}
	srp_target_io_waits(target);
	if (srp_fail_over(scmd, READ_ONCE(target->trouble_since), true) == -EIO)
		return -EIO;
	if (srp_should_stand_aside(target, scmd))
		return srp_hold_unsent(scmd, HZ / 10) == -EIO ? -EIO : 0;
	return srp_requeue(target, scmd);
}

/* Returns as srp_admit(). */
static noinline int srp_admit_slowly(struct srp_target *target, struct scsi_cmnd *scmd)
{
	enum srp_trouble trouble = READ_ONCE(target->trouble);
	int err = 0;

	if (trouble != SRP_NO_TROUBLE)
		err = srp_fail_over(scmd, READ_ONCE(target->trouble_since), trouble == SRP_CUT);
	if (!err && srp_target_is_stopped(target))
		return -EBUSY;
	return err ?: srp_admit(scmd->device->hostdata, scmd);
}

static noinline int srp_submit_failed(struct srp_target *target, struct scsi_cmnd *scmd, int err)
{
	if (err == -EAGAIN)
		atomic_inc(&target->credit_stalls);
	if (err == -EAGAIN || err == -EBUSY || err == -ENOMEM)
		return -EBUSY;
	srp_warn_limited(&target->owner, "cannot map a command of %u segments: error %d",
			 scsi_sg_count(scmd), err);
	scmd->result = DID_ERROR << 16;
	return -EIO;
}

/* Returns 0 if @scmd is now ours, -EBUSY if it should come again, or -EIO if it has its result. */
static inline int srp_queue(struct srp_target *target, struct scsi_cmnd *scmd)
{
	u32 tag = blk_mq_unique_tag(scsi_cmd_to_rq(scmd));
	struct srp_path *path = scmd->device->hostdata;
	struct srp_session *session;
	struct srp_channel *ch;
	int err = 0;

	guard(rcu)();
	session = rcu_dereference(target->session);
	if (unlikely(!session))
		return srp_queue_without_session(target, scmd);
	ch = session->channels[blk_mq_unique_tag_to_hwq(tag)];
	if (unlikely(srp_target_is_stopped(target) || READ_ONCE(target->trouble) ||
		     !srp_may_pass(path, scmd)))
		err = srp_admit_slowly(target, scmd);
	if (likely(!err)) {
		err = srp_command_submit(ch, scmd, tag);
		if (likely(!err))
			return 0;
		err = srp_submit_failed(target, scmd, err);
	}
	/* This command may have been the last of its batch. */
	srp_channel_commit(ch);
	if (err == -EINPROGRESS)
		return 0;
	if (err == -EIO && host_byte(scmd->result) != DID_OK)
		WRITE_ONCE(path->failed_at, jiffies);
	srp_forget_admission(scmd);
	return err == -EBUSY ? srp_requeue(target, scmd) : err;
}

static compat_queuecommand_t srp_queuecommand(struct Scsi_Host *host, struct scsi_cmnd *scmd)
{
	int err = srp_queue(shost_priv(host), scmd);

	if (unlikely(err == -EBUSY))
		return SCSI_MLQUEUE_HOST_BUSY;
	if (unlikely(err))
		scsi_done(scmd);
	return 0;
}

static void srp_commit_rqs(struct Scsi_Host *host, u16 queue)
{
	struct srp_target *target = shost_priv(host);
	struct srp_session *session;

	guard(rcu)();
	session = rcu_dereference(target->session);
	if (session)
		srp_channel_commit(session->channels[queue]);
}

static int srp_mq_poll(struct Scsi_Host *host, unsigned int queue)
{
	struct srp_target *target = shost_priv(host);
	struct srp_session *session;

	guard(rcu)();
	session = rcu_dereference(target->session);
	return session && session->channels[queue]->polled ?
	       srp_channel_poll(session->channels[queue]) : 0;
}

static compat_timeout_action srp_command_timed_out(struct scsi_cmnd *scmd)
{
	struct srp_target *target = shost_priv(scmd->device->host);

	if (READ_ONCE(srp_cmd_priv(scmd)->hold))
		return SCSI_EH_RESET_TIMER;
	if (!srp_target_is_leaving(target) || !srp_target_has_session(target))
		return srp_timed_out(scmd);
	/* The host is being removed, so there is nothing to recover for. */
	srp_target_fail(target, SRP_LOSS_REPORTED, "a command timed out");
	return SCSI_EH_RESET_TIMER;
}

/*
 * After SUCCESS or FAST_IO_FAIL the midlayer repeats or fails the commands that an error handler
 * covers. So none returns those until the commands are out of the target's reach and our hands.
 */

static struct srp_session *srp_locked_session(struct srp_target *target)
{
	return rcu_dereference_protected(target->session, lockdep_is_held(&target->mutex));
}

static int srp_abort(struct scsi_cmnd *scmd)
{
	struct srp_target *target = shost_priv(scmd->device->host);
	unsigned int generation = READ_ONCE(target->generation);
	struct srp_session *session;

	atomic_inc(&target->aborts);
	scoped_guard(mutex, &target->mutex) {
		/* A later session has never had the command. */
		session = target->generation == generation ? srp_locked_session(target) : NULL;
		if (session && srp_session_abort(session, scmd))
			session = NULL;
		if (session && !srp_owner_failed(&target->owner))
			return FAILED;
	}
	/* The command ends with its session. To escalate would only disturb the next one. */
	if (session) {
		wait_event(target->owner.wait, READ_ONCE(target->generation) != generation);
		/* The mutex is held until that session has completed all of its commands. */
		mutex_lock(&target->mutex);
		mutex_unlock(&target->mutex);
	}
	srp_hold_await(target, NULL, scmd);
	return SUCCESS;
}

static int srp_reset_device(struct scsi_cmnd *scmd)
{
	struct srp_target *target = shost_priv(scmd->device->host);
	unsigned int generation = READ_ONCE(target->generation);
	/* A reset of another disk would hit those who use it. */
	bool ours = srp_target_has_session(target) && srp_path_await_check(scmd->device);
	struct srp_session *session;

	scoped_guard(mutex, &target->mutex) {
		session = srp_locked_session(target);
		if (!session && srp_target_io_fails(target))
			break;
		if (!session || !ours || target->generation != generation ||
		    !srp_session_reset_lu(session, scmd->device))
			return FAILED;
	}
	srp_hold_await(target, scmd->device, NULL);
	return session ? SUCCESS : FAST_IO_FAIL;
}

static bool srp_host_reset_is_over(struct srp_target *target, unsigned int generation)
{
	if (srp_target_has_session(target))
		return READ_ONCE(target->generation) != generation &&
		       srp_target_state(target) != SRP_RECONNECTING;
	guard(spinlock_irqsave)(&target->lock);
	return target->state >= SRP_REMOVING ||
	       (!target->retry.reset_wanted && srp_target_io_fails(target));
}

/* Replace the session. If the first login fails, wait as a command would. */
static int srp_reset_host(struct scsi_cmnd *scmd)
{
	struct srp_target *target = shost_priv(scmd->device->host);
	unsigned int generation;
	bool connected;

	scoped_guard(mutex, &target->mutex) {
		generation = target->generation;
		scoped_guard(spinlock_irqsave, &target->lock)
			srp_retry_want_reset(&target->retry);
		srp_target_fail(target, SRP_LOSS_RESET, "host reset");
	}
	srp_target_kick(target);
	wait_event_idle(target->owner.wait, !srp_target_has_session(target) ||
			READ_ONCE(target->generation) != generation);
	srp_target_io_waits(target);
	wait_event_idle(target->owner.wait, srp_host_reset_is_over(target, generation));
	/* The mutex is held until the old session has completed all of its commands. */
	scoped_guard(mutex, &target->mutex)
		connected = srp_locked_session(target);
	srp_hold_await(target, NULL, NULL);
	return connected ? SUCCESS : FAST_IO_FAIL;
}

static int srp_init_cmd_priv(struct Scsi_Host *host, struct scsi_cmnd *scmd)
{
	*srp_cmd_priv(scmd) = (struct srp_cmd_priv) {
		.request.done = srp_command_done,
		.scmd = scmd,
	};
	return 0;
}

static void srp_map_queues(struct Scsi_Host *host)
{
	const struct srp_target *target = shost_priv(host);
	unsigned int first_polled = target->pool->count - target->pool->polled;
	struct blk_mq_queue_map *maps = host->tag_set.map;
	unsigned int cpus = num_possible_cpus();

	/* Each CPU uses one queue of a kind, so channels beyond their number stay idle. */
	maps[HCTX_TYPE_DEFAULT].nr_queues = min3(first_polled, host->tag_set.nr_hw_queues, cpus);
	if (host->tag_set.nr_maps > HCTX_TYPE_POLL) {
		maps[HCTX_TYPE_READ].nr_queues = 0;
		maps[HCTX_TYPE_POLL].nr_queues = min(target->pool->polled, cpus);
		maps[HCTX_TYPE_POLL].queue_offset = first_polled;
		blk_mq_map_queues(&maps[HCTX_TYPE_POLL]);
	}
	blk_mq_map_queues(&maps[HCTX_TYPE_DEFAULT]);
}

static int srp_target_alloc(struct scsi_target *starget)
{
	const struct srp_target *target = shost_priv(dev_to_shost(&starget->dev));

	starget->can_queue = target->options.target_can_queue;
	return 0;
}

static int srp_sdev_configure(COMPAT_WITH_LIMITS(struct scsi_device *sdev))
{
	const struct srp_target *target = shost_priv(sdev->host);

	/* Let the HCA run out of retries before the command times out. */
	if (sdev->type == TYPE_DISK)
		blk_queue_rq_timeout(sdev->request_queue, target->command_timeout);
	/*
	 * By default, a device that has had a command requeued gets no other until one has ended.
	 * That would make all I/O wait for a held write. libata tunes this setting as well.
	 */
	sdev->max_device_blocked = 0;
	srp_path_scanned(sdev);
	return 0;
}

static int srp_change_queue_depth(struct scsi_device *sdev, int depth)
{
	return scsi_change_queue_depth(sdev, sdev->tagged_supported ? depth : 1);
}

static const char *srp_info(struct Scsi_Host *host)
{
	const struct srp_target *target = shost_priv(host);

	return target->name;
}

static COMPAT_HOST_TEMPLATE_CONST struct scsi_host_template srp_template = {
	.module = THIS_MODULE,
	.name = "InfiniBand SRP initiator",
	.proc_name = "ib_srp",
	.info = srp_info,
	.cmd_size = sizeof(struct srp_cmd_priv),
	.init_cmd_priv = srp_init_cmd_priv,
	.queuecommand = srp_queuecommand,
	.commit_rqs = srp_commit_rqs,
	.mq_poll = srp_mq_poll,
	.map_queues = srp_map_queues,
	.target_alloc = srp_target_alloc,
	.compat_sdev_init = srp_path_create,
	.compat_sdev_configure = srp_sdev_configure,
	.compat_sdev_destroy = srp_path_destroy,
	.change_queue_depth = srp_change_queue_depth,
	.eh_timed_out = srp_command_timed_out,
	.eh_abort_handler = srp_abort,
	.eh_device_reset_handler = srp_reset_device,
	.eh_host_reset_handler = srp_reset_host,
	.compat_shost_files = compat_files_of(srp_host),
	.sdev_groups = srp_device_groups,
	.this_id = -1,
	.skip_settle_delay = true,
	.track_queue_depth = true,
};

struct Scsi_Host *srp_host_alloc(void)
{
	return scsi_host_alloc(&srp_template, sizeof(struct srp_target));
}

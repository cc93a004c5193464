// SPDX-License-Identifier: GPL-2.0
/* What the work on a logical unit needs of its paths: their state, and commands of its own. */
#include <linux/delay.h>

#include "lu.h"

#define SRP_SEND_PAUSE_MS	10
#define ASC_CONDITIONS_CHANGED	0x3f
#define ASCQ_LUNS_CHANGED	0x0e

static const struct {
	const char *different, *absent, *moved, *fenced, *unproven;
} srp_refused = {
	.different =
	"this is another logical unit, so it gets no I/O; correct the target's LUN mapping, or delete the device and scan again",
	.absent =
	"the target has no logical unit here any more; map it again, or delete the device",
	.moved =
	"moved to another target port, and has no identity, so it gets no I/O; if it is the same disk, write accept to srp_identity",
	.fenced =
	"moved to a target port that does not list this host's reservation key, so writes get a reservation conflict; register again, or write accept to srp_identity",
	.unproven =
	"the target refuses a LUN reset, so writes to blocks in doubt wait; mend the target, or use write_fence=none",
};

DEFINE_MUTEX(srp_lu_mutex);	/* srp.h says what it guards */
struct workqueue_struct *srp_lu_wq;

/* The caller has one of the unit's paths, which keeps the unit. */
void srp_lu_kick(struct srp_lu *lu)
{
	mod_delayed_work(srp_lu_wq, &lu->work, 0);
}

void srp_lu_update_gate(struct srp_lu *lu)
{
	bool open = !lu->doubt_count && !lu->quiesced;
	struct srp_path *path;

	lockdep_assert_held(&lu->lock);
	list_for_each_entry(path, &lu->paths, lu_entry)
		open &= !srp_path_must_register(path) && !path->pr.fenced && !path->pr.conflict;
	WRITE_ONCE(lu->open, open);
}

/* Something has changed that the unit's unsent commands may be waiting for. */
void srp_lu_reconsider(struct srp_lu *lu)
{
	struct srp_path *path;

	srp_lu_update_gate(lu);
	list_for_each_entry(path, &lu->paths, lu_entry)
		srp_requeue_unsent(path->target, path->sdev);
}

/* Whether an internal command on @path would reach the unit, at most after a routine check. */
bool srp_path_is_usable(const struct srp_path *path)
{
	const struct srp_target *target = path->target;

	return srp_target_state(target) == SRP_LIVE && srp_target_has_session(target) &&
	       !srp_owner_failed(&target->owner) && !srp_is_foreign(READ_ONCE(path->verdict)) &&
	       !READ_ONCE(path->failures);
}

/* Keep the memory of @path, of its device and of its target. It must be on a list. Or be NULL. */
struct srp_path *srp_path_get(struct srp_path *path)
{
	if (path) {
		kref_get(&path->ref);
		get_device(&path->sdev->sdev_gendev);
	}
	return path;
}

void srp_path_release(struct kref *ref)
{
	kfree(container_of(ref, struct srp_path, ref));
}

void srp_path_put(struct srp_path *path)
{
	struct scsi_device *sdev = path->sdev;

	kref_put(&path->ref, srp_path_release);
	put_device(&sdev->sdev_gendev);
}

/* All of dm's maps claim a disk in the same name. Two paths to one unit are in the same map. */
void srp_path_read_holder(struct srp_path *path)
{
	struct device *dev = &path->sdev->sdev_gendev;
	struct gendisk *disk;

	lockdep_assert_held(&srp_lu_mutex);
	/* This keeps sd bound. If sd is busy with the device, the last answer stands. */
	if (!device_trylock(dev))
		return;
	disk = dev->driver ? READ_ONCE(path->sdev->request_queue->disk) : NULL;
	WRITE_ONCE(path->holder, disk ? READ_ONCE(disk->part0->bd_holder) : NULL);
	device_unlock(dev);
}

bool srp_read_sense(const struct srp_internal *cmd, struct scsi_sense_hdr *sense)
{
	return cmd->status == SAM_STAT_CHECK_CONDITION &&
	       scsi_normalize_sense(cmd->sense, sizeof(cmd->sense), sense);
}

/* The verdict is no longer valid, and nor is the answer to an INQUIRY that is on its way. */
void srp_path_recheck(struct srp_path *path)
{
	lockdep_assert_held(&path->target->lock);
	if (srp_path_is_nameless(path))
		return;
	path->epoch++;
	path->suspect = false;
	WRITE_ONCE(path->checked, false);
	path->unchecked_since = jiffies;
	srp_path_update_gate(path);
	srp_paths_kick(path->target);
}

/* Call this before anything relies on the verdict of @path. */
void srp_path_heed_suspicion(struct srp_path *path)
{
	if (path->suspect)
		srp_path_recheck(path);
}

/*
 * LIO reports a change of LUNs on every unit but the one that was swapped. So all are checked
 * again, and the target takes no command until the path work has closed their gates.
 */
void srp_heed_attention(struct srp_target *target, const struct scsi_sense_hdr *sense)
{
	lockdep_assert_held(&target->lock);
	if (sense->asc != ASC_CONDITIONS_CHANGED || sense->ascq != ASCQ_LUNS_CHANGED ||
	    target->luns_changed || target->state >= SRP_REMOVING)
		return;
	target->luns_changed = true;
	atomic_inc(&target->stops);
	srp_paths_kick(target);
}

/* If @cmd has met a unit attention, keep that for the midlayer's next command and return true. */
bool srp_keep_attention(struct srp_path *path, const struct srp_internal *cmd)
{
	struct scsi_sense_hdr sense;
	unsigned int i;

	if (!srp_read_sense(cmd, &sense) || sense.sense_key != UNIT_ATTENTION)
		return false;
	guard(spinlock_irqsave)(&path->target->lock);
	srp_heed_attention(path->target, &sense);
	for (i = 0; i < path->attention_count; i++)
		if (!memcmp(path->attentions[i], cmd->sense, SCSI_SENSE_BUFFERSIZE))
			return true;
	if (i < SRP_PATH_ATTENTIONS)
		memcpy(path->attentions[path->attention_count++], cmd->sense,
		       SCSI_SENSE_BUFFERSIZE);
	srp_path_update_gate(path);
	return true;
}

struct srp_execution {
	struct srp_internal cmd;
	struct srp_target *target;
	bool done;
};

static void srp_execution_done(struct srp_internal *cmd)
{
	struct srp_execution *execution = container_of(cmd, struct srp_execution, cmd);
	struct srp_target *target = execution->target;

	/* Pairs with srp_execution_is_done(). @execution may be gone afterwards. */
	smp_store_release(&execution->done, true);
	wake_up_all(&target->owner.wait);
}

static bool srp_execution_is_done(struct srp_execution *execution)
{
	/* Pairs with srp_execution_done(). */
	return smp_load_acquire(&execution->done);
}

/* Returns as srp_internal_send(), or -ENOTCONN. */
static int srp_execution_send(struct srp_path *path, struct srp_execution *execution,
			      unsigned int generation)
{
	struct srp_target *target = path->target;
	int err;

	guard(mutex)(&srp_lu_mutex);
	if (list_empty(&path->target_entry) || !target->internal_ch ||
	    READ_ONCE(target->generation) != generation || !srp_path_is_usable(path))
		return -ENOTCONN;
	scoped_guard(spinlock_irqsave, &target->lock) {
		srp_path_heed_suspicion(path);
		if (target->luns_changed || !srp_path_is_ours(path))
			return -EBUSY;
	}
	err = srp_internal_send(target->internal_ch, &execution->cmd);
	/* The path work gives up the credit that is now reserved, if we do not come back for it. */
	if (err == -EAGAIN)
		queue_delayed_work(srp_timer_wq, &target->path_work, HZ);
	return err;
}

static int srp_execute_once(struct srp_path *path, struct srp_internal *cmd,
			    unsigned int generation, long *left)
{
	struct srp_target *target = path->target;
	struct srp_execution execution = { .cmd = *cmd, .target = target };
	int err;

	execution.cmd.lun = path->sdev->lun;
	execution.cmd.done = srp_execution_done;
	while ((err = srp_execution_send(path, &execution, generation)) == -EAGAIN ||
	       err == -EBUSY) {
		if (*left <= 0)
			return -ETIMEDOUT;
		*left -= msecs_to_jiffies(SRP_SEND_PAUSE_MS);
		msleep(SRP_SEND_PAUSE_MS);
	}
	if (err)
		return err;
	*left = wait_event_idle_timeout(target->owner.wait, srp_execution_is_done(&execution) ||
					srp_target_is_leaving(target), max(*left, 1L));
	if (!srp_execution_is_done(&execution)) {
		guard(mutex)(&srp_lu_mutex);
		if (target->internal_ch) {
			srp_internal_forget(target->internal_ch, &execution.cmd);
			return -ETIMEDOUT;
		}
	}
	/* Without a session, the channel is about to be closed, which ends the command. */
	wait_event_idle(target->owner.wait, srp_execution_is_done(&execution));
	*cmd = execution.cmd;
	return 0;
}

/**
 * srp_path_execute() - send an internal command to a unit, and wait for its answer
 * @path: with a reference
 * @cmd: gets the outcome. It is repeated after a unit attention.
 * @timeout: in jiffies
 *
 * Return: the SCSI status; or an error if the unit has given none that says anything.
 */
int srp_path_execute(struct srp_path *path, struct srp_internal *cmd, long timeout)
{
	unsigned int tries, generation = READ_ONCE(path->target->generation);
	u32 len = cmd->len;
	int err;

	for (tries = 0; tries <= SRP_PATH_ATTENTIONS; tries++) {
		cmd->len = len;
		err = srp_execute_once(path, cmd, generation, &timeout);
		if (err)
			return err;
		if (cmd->status == SAM_STAT_TASK_ABORTED || cmd->status == SAM_STAT_BUSY ||
		    cmd->status == SAM_STAT_TASK_SET_FULL)
			break;
		if (!srp_keep_attention(path, cmd))
			return cmd->status;
	}
	return -EAGAIN;
}

/* Returns 0 once the unit's write cache is empty, or if it has none. */
int srp_path_flush(struct srp_path *path, long timeout)
{
	struct srp_internal cmd = { .cdb = { SYNCHRONIZE_CACHE } };
	unsigned long deadline = jiffies + timeout;
	struct scsi_sense_hdr sense;
	int status;

	while ((status = srp_path_execute(path, &cmd, deadline - jiffies)) == -EAGAIN &&
	       time_before(jiffies, deadline))
		msleep(SRP_SEND_PAUSE_MS);
	if (status > 0 && srp_read_sense(&cmd, &sense) && sense.sense_key == ILLEGAL_REQUEST)
		return 0;
	/* Under another host's exclusive reservation, the cache is that host's to flush. */
	if (status == SAM_STAT_RESERVATION_CONFLICT)
		return 0;
	return status > 0 ? -EIO : status;
}

static bool srp_path_has_commands(struct srp_path *path)
{
	struct srp_session *session;
	unsigned int i;

	guard(rcu)();
	session = rcu_dereference(path->target->session);
	for (i = 0; session && i < session->pool->count; i++)
		if (srp_channel_has_commands(session->channels[i], path->sdev))
			return true;
	return false;
}

static bool srp_lu_has_commands(struct srp_lu *lu)
{
	struct srp_path *path;

	guard(mutex)(&srp_lu_mutex);
	list_for_each_entry(path, &lu->paths, lu_entry)
		if (srp_path_has_commands(path))
			return true;
	return false;
}

/* Wait for the commands in flight on all paths, once the gate is closed. False after @timeout. */
bool srp_lu_drain(struct srp_lu *lu, long timeout)
{
	unsigned long deadline = jiffies + timeout;

	/* A command may have passed the gate, and not yet have reached its channel. */
	synchronize_rcu_expedited();
	while (srp_lu_has_commands(lu)) {
		if (time_after(jiffies, deadline))
			return false;
		msleep(SRP_SEND_PAUSE_MS);
	}
	return true;
}

/* A unit that was not ours stays so, for the admin, until it has shown otherwise. */
const char *srp_path_state_name(struct srp_path *path)
{
	static const char *const names[] = {
		[SRP_LU_UNREAD] = "checking",
		[SRP_LU_NAMELESS] = "none",
		[SRP_LU_MOVED] = "moved",
		[SRP_LU_SAME] = "same",
		[SRP_LU_DIFFERENT] = "different",
		[SRP_LU_ABSENT] = "absent",
	};

	guard(spinlock_irqsave)(&path->target->lock);
	return names[path->checked ||
	       srp_is_foreign(path->verdict) ? path->verdict : SRP_LU_UNREAD];
}

/* Why we refuse commands on @path, and the remedy; or NULL. */
const char *srp_path_refusal(struct srp_path *path)
{
	switch (READ_ONCE(path->verdict)) {
	case SRP_LU_DIFFERENT:
		return srp_refused.different;
	case SRP_LU_ABSENT:
		return srp_refused.absent;
	case SRP_LU_MOVED:
		return srp_refused.moved;
	default:
		break;
	}
	if (READ_ONCE(path->pr.fenced))
		return srp_refused.fenced;
	if (READ_ONCE(path->unproven))
		return srp_refused.unproven;
	return NULL;
}

/* Tell the log and udev if the refusal has changed. */
void srp_path_announce(struct srp_path *path)
{
	const char *refusal = srp_path_refusal(path);
	char identity[32], cause[256], *environment[] = { identity, cause, NULL };
	struct srp_memory_scope scope;

	lockdep_assert_held(&srp_lu_mutex);
	if (refusal == path->announced || list_empty(&path->target_entry))
		return;
	path->announced = refusal;
	/* sdev_printk() would cut the remedy off, at 128 bytes. */
	if (refusal)
		dev_err(&path->sdev->sdev_gendev, "ib_srp: %s\n", refusal);
	else
		sdev_printk(KERN_NOTICE, path->sdev,
			    "ib_srp: the logical unit that was scanned is back in use\n");
	snprintf(identity, sizeof(identity), "SRP_IDENTITY=%s", srp_path_state_name(path));
	snprintf(cause, sizeof(cause), "SRP_REFUSAL=%s", refusal ?: "");
	/* Writes of all targets may be waiting for the mutex. */
	scope = srp_memory_enter(true);
	kobject_uevent_env(&path->sdev->sdev_gendev.kobj, KOBJ_CHANGE, environment);
	srp_memory_leave(scope);
}

// SPDX-License-Identifier: GPL-2.0
/*
 * SCSI error handling. A handler reports success only once the commands that
 * it covers are out of the target's reach, and out of our hands.
 */
#include <linux/delay.h>
#include <scsi/scsi_device.h>

#include "srp_target.h"

#define TASK_MGMT_TIMEOUT	(5 * HZ)
#define POLL_INTERVAL_MS	2

/* The result of a command whose session has ended with @host_status. */
int srp_unanswered_result(struct scsi_cmnd *scmd, u8 host_status)
{
	/*
	 * After DID_RESET the midlayer repeats reads and writes, but not its own
	 * commands. Yet if sd's MODE SENSE fails, it never flushes the write cache.
	 */
	if (host_status == DID_RESET && blk_rq_is_passthrough(scsi_cmd_to_rq(scmd)) &&
	    scmd->allowed)
		host_status = DID_TRANSPORT_DISRUPTED;
	return host_status << 16;
}

/* Wait, with session_mutex held, until @check is true. A failed session ends the wait. */
static bool wait_on_channel(struct srp_channel *ch, bool (*check)(const void *), const void *what)
{
	unsigned long deadline = jiffies + TASK_MGMT_TIMEOUT;

	/* Polling keeps wake-ups out of the data path, and a polled channel needs it anyway. */
	while (!check(what)) {
		if (READ_ONCE(ch->session->failed) || time_after(jiffies, deadline))
			return false;
		msleep(POLL_INTERVAL_MS);
		if (ch->polled)
			srp_channel_poll(ch);
	}
	return true;
}

static bool task_mgmt_answered(const void *ch)
{
	return !READ_ONCE(((const struct srp_channel *)ch)->task_mgmt.waiting);
}

static bool slot_is_released(const void *slot)
{
	return READ_ONCE(((const struct srp_slot *)slot)->state) != SRP_SLOT_ANSWERED;
}

static bool manage_task(struct srp_channel *ch, u8 function, u64 lun, u64 task_tag)
{
	const char *name = function == SRP_TSK_ABORT_TASK ? "abort" : "LUN reset";
	const struct srp_result *result = &ch->task_mgmt.result;
	int err;

	scoped_guard(spinlock_bh, &ch->lock)
		err = srp_send_task_mgmt(ch, function, lun, task_tag);
	if (err || !wait_on_channel(ch, task_mgmt_answered, ch)) {
		srp_warn_limited(ch->target, "%s %s", name, err ? "not sent" : "not answered");
		return false;
	}
	guard(spinlock_bh)(&ch->lock);
	if (result->has_code && !result->code)
		return true;
	srp_warn_limited(ch->target, "%s refused, with code %#x", name, result->code);
	return false;
}

static struct srp_session *locked_session(struct srp_target *target)
{
	return rcu_dereference_protected(target->session, lockdep_is_held(&target->session_mutex));
}

static bool abort_slot(struct srp_channel *ch, struct srp_slot *slot, u64 lun)
{
	bool aborted = false;

	/* If the last abort is still unanswered, do not spend as long again on each command. */
	if (READ_ONCE(slot->state) == SRP_SLOT_SENT && task_mgmt_answered(ch))
		aborted = manage_task(ch, SRP_TSK_ABORT_TASK, lun, slot->tag);

	/* A response may have overtaken the abort, which serves as well. */
	scoped_guard(spinlock_bh, &ch->lock) {
		if (slot->state != SRP_SLOT_SENT)
			break;
		if (!aborted)
			return false;
		srp_io_take_back(ch, slot, DID_ABORT);
	}
	return wait_on_channel(ch, slot_is_released, slot);
}

int srp_abort(struct scsi_cmnd *scmd)
{
	struct srp_target *target = shost_priv(scmd->device->host);
	u32 tag = blk_mq_unique_tag(scsi_cmd_to_rq(scmd));
	struct srp_session *session;
	struct srp_channel *ch;
	unsigned int closed;

	atomic_inc(&target->count.aborts);
	scoped_guard(mutex, &target->session_mutex) {
		session = locked_session(target);
		if (!session)
			return SUCCESS;
		ch = session->channels[blk_mq_unique_tag_to_hwq(tag)];
		if (abort_slot(ch, &ch->slots[blk_mq_unique_tag_to_tag(tag)], scmd->device->lun)) {
			/* See srp_io_finish(). */
			synchronize_rcu_expedited();
			return SUCCESS;
		}
		if (!READ_ONCE(session->failed))
			return FAILED;
		closed = target->sessions_closed;
	}
	/* The command ends with its session. To escalate would only disturb the next one. */
	wait_event(target->wait, READ_ONCE(target->sessions_closed) != closed);
	return SUCCESS;
}

static bool take_back_all(struct srp_channel *ch, const struct scsi_device *sdev)
{
	struct srp_slot *slot, *end = ch->slots + ch->limits.queue_size;

	scoped_guard(spinlock_bh, &ch->lock) {
		/* The keep-alive is a command to LUN 0. */
		if (!sdev->lun)
			ch->keepalive_waiting = false;
		for (slot = ch->slots; slot < end; slot++)
			if (slot->state == SRP_SLOT_SENT && slot->scmd->device == sdev)
				srp_io_take_back(ch, slot, DID_RESET);
	}
	for (slot = ch->slots; slot < end; slot++)
		if (!wait_on_channel(ch, slot_is_released, slot))
			return false;
	return true;
}

int srp_reset_device(struct scsi_cmnd *scmd)
{
	struct srp_target *target = shost_priv(scmd->device->host);
	struct srp_session *session;
	unsigned int i;

	guard(mutex)(&target->session_mutex);
	session = locked_session(target);
	if (!session)
		return srp_chkready(target->rport) ? FAST_IO_FAIL : FAILED;
	if (!manage_task(session->channels[0], SRP_TSK_LUN_RESET, scmd->device->lun, 0))
		return FAILED;
	for (i = 0; i < session->count; i++)
		if (!take_back_all(session->channels[i], scmd->device))
			return FAILED;
	/* See srp_io_finish(). */
	synchronize_rcu_expedited();
	return SUCCESS;
}

int srp_reset_host(struct scsi_cmnd *scmd)
{
	return srp_target_reset(shost_priv(scmd->device->host)) ? FAST_IO_FAIL : SUCCESS;
}

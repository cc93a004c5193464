// SPDX-License-Identifier: GPL-2.0
/*
 * Task management. A command is cancelled only when the target has confirmed, on the
 * command's own channel, that it is gone. That answer is behind any data on its way.
 */
#include "io.h"

#define SRP_TMF_TIMEOUT	(5 * HZ)
#define TMF_FAILED	5	/* the response code */

static bool srp_tmf_is_over(const void *channel)
{
	const struct srp_channel *ch = channel;

	return !READ_ONCE(ch->tmf.waiting) || srp_owner_failed(ch->owner);
}

/* Returns 0; -ESRCH if the target says "failed"; -EIO for another refusal; or -ETIMEDOUT. */
static int srp_tmf_execute(struct srp_channel *ch, u8 function, u64 lun, u64 task_tag)
{
	const char *name = function == SRP_TSK_ABORT_TASK ? "abort" : "LUN reset";
	const struct srp_result *result = &ch->tmf.result;
	int err;

	scoped_guard(spinlock_bh, &ch->lock) {
		srp_bounce_rekey(ch);
		err = srp_send_tmf(ch, function, lun, task_tag);
	}
	if (!err)
		srp_channel_wait(ch, srp_tmf_is_over, ch, jiffies + SRP_TMF_TIMEOUT);
	guard(spinlock_bh)(&ch->lock);
	if (err || ch->tmf.waiting) {
		srp_warn_limited(ch->owner, "%s %s", name, err ? "not sent" : "not answered");
		return -ETIMEDOUT;
	}
	if (result->has_code && !result->code)
		return 0;
	srp_warn_limited(ch->owner, "%s refused, with code %#x", name, result->code);
	return result->code == TMF_FAILED ? -ESRCH : -EIO;
}

/* The commands whose result is known, but whose memory the HCA may still hold. */
struct srp_release_wait {
	const struct srp_channel *ch;
	const struct srp_slot *slot;
	u64 tag;
};

static bool srp_is_released(const struct srp_release_wait *wait)
{
	return READ_ONCE(wait->slot->state) != SRP_SLOT_ANSWERED || wait->slot->tag != wait->tag;
}

static bool srp_release_is_over(const void *what)
{
	const struct srp_release_wait *wait = what;

	return srp_is_released(wait) || srp_owner_failed(wait->ch->owner);
}

/* Wait until the commands that have their result now are out of our hands. */
bool srp_tmf_await_release(struct srp_channel *ch)
{
	unsigned long deadline = jiffies + SRP_TMF_TIMEOUT;
	struct srp_release_wait wait = { .ch = ch };
	bool released = true;
	u32 i;

	for (i = 0; released && i < ch->limits.queue_size; i++) {
		wait.slot = &ch->slots[i];
		scoped_guard(spinlock_bh, &ch->lock) {
			wait.tag = wait.slot->tag;
			released = srp_is_released(&wait);
		}
		if (released)
			continue;
		/* From here on, whoever completes a command sees that it has to wake us. */
		WRITE_ONCE(ch->watched, true);
		synchronize_rcu_expedited();
		srp_channel_wait(ch, srp_release_is_over, &wait, deadline);
		WRITE_ONCE(ch->watched, false);
		released = srp_is_released(&wait);
	}
	return released;
}

static struct srp_slot *srp_find_unanswered(struct srp_channel *ch, const struct scsi_cmnd *scmd)
{
	struct srp_slot *slot;

	lockdep_assert_held(&ch->lock);
	for (slot = ch->slots; slot < ch->slots + ch->limits.queue_size; slot++)
		if (slot->state == SRP_SLOT_SENT && slot->scmd == scmd)
			return slot;
	return NULL;
}

/*
 * Returns true if @scmd is cancelled. LIO and SCST answer "failed" for a command that somebody's
 * reset has made vanish. To escalate would answer that reset with another. So a disk's command is
 * then treated like one that has lost its connection: it loses its key, and may be in doubt.
 */
bool srp_tmf_abort(struct srp_channel *ch, const struct scsi_cmnd *scmd)
{
	struct srp_slot *slot;
	u64 tag;
	int err;

	scoped_guard(spinlock_bh, &ch->lock) {
		slot = srp_find_unanswered(ch, scmd);
		if (!slot)
			return true;
		/* If the last abort is unanswered, do not spend as long again on each command. */
		if (ch->tmf.waiting)
			return false;
		tag = slot->tag;
	}
	err = srp_tmf_execute(ch, SRP_TSK_ABORT_TASK, scmd->device->lun, tag);

	guard(spinlock_bh)(&ch->lock);
	/* A response may have overtaken the abort, which serves as well. */
	slot = srp_find_unanswered(ch, scmd);
	if (!slot)
		return true;
	if (err && (err != -ESRCH || scmd->device->type != TYPE_DISK))
		return false;
	srp_command_cancel(ch, slot, err ? SRP_UNANSWERED : DID_ABORT << 16);
	return true;
}

/*
 * End the internal commands that have waited for @age. Any answer to the abort will do:
 * another initiator's reset may have dropped the command, and the buffer is our own.
 * Returns 0, or -ETIMEDOUT if there is no answer.
 */
int srp_tmf_abort_internal(struct srp_channel *ch, unsigned long age)
{
	u64 lun, tag;

	for (;;) {
		scoped_guard(spinlock_bh, &ch->lock) {
			if (ch->tmf.waiting || !srp_internal_find_stale(ch, age, &lun, &tag))
				return 0;
		}
		if (srp_tmf_execute(ch, SRP_TSK_ABORT_TASK, lun, tag) == -ETIMEDOUT)
			return -ETIMEDOUT;
		scoped_guard(spinlock_bh, &ch->lock)
			srp_internal_dropped(ch, lun, tag, 0);
	}
}

/* Whether a command that waits for the target is a @match for @what. */
bool srp_channel_find_command(struct srp_channel *ch,
			      bool (*match)(struct scsi_cmnd *scmd, const void *what),
			      const void *what)
{
	struct srp_slot *slot;

	guard(spinlock_bh)(&ch->lock);
	for (slot = ch->slots; slot < ch->slots + ch->limits.queue_size; slot++)
		if (slot->state == SRP_SLOT_SENT && match(slot->scmd, what))
			return true;
	return false;
}

static bool srp_is_for_device(struct scsi_cmnd *scmd, const void *sdev)
{
	return scmd->device == sdev;
}

bool srp_channel_has_commands(struct srp_channel *ch, const struct scsi_device *sdev)
{
	return srp_channel_find_command(ch, srp_is_for_device, sdev);
}

/* The target has confirmed a reset that followed @batch. Cancel the commands that it has ended. */
void srp_tmf_lu_was_reset(struct srp_channel *ch, const struct scsi_device *sdev, u32 batch)
{
	struct srp_slot *slot;

	guard(spinlock_bh)(&ch->lock);
	/* The keep-alive is a command to LUN 0. */
	if (!sdev->lun)
		WRITE_ONCE(ch->keepalive.unanswered, 0);
	srp_internal_dropped(ch, sdev->lun, 0, batch);
	for (slot = ch->slots; slot < ch->slots + ch->limits.queue_size; slot++)
		if (slot->state == SRP_SLOT_SENT && slot->scmd->device == sdev &&
		    (s32)(slot->batch - batch) <= 0)
			srp_command_cancel(ch, slot, DID_RESET << 16);
}

/* Returns true if the target no longer has any of this channel's commands for @sdev. */
bool srp_tmf_reset_lu(struct srp_channel *ch, const struct scsi_device *sdev)
{
	if (srp_tmf_execute(ch, SRP_TSK_LUN_RESET, sdev->lun, 0))
		return false;
	/* The midlayer sends no command while it resets. */
	srp_tmf_lu_was_reset(ch, sdev, READ_ONCE(ch->batches));
	return true;
}

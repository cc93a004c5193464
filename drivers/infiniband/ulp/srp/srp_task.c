// SPDX-License-Identifier: GPL-2.0
/*
 * A command is taken back only when the target has confirmed, on the command's
 * own channel, that it is gone. That answer is behind any data on its way.
 */
#include <scsi/scsi_device.h>

#include "srp_control.h"
#include "srp_copy.h"
#include "srp_io.h"
#include "srp_probe.h"
#include "srp_task.h"

#define TASK_MGMT_TIMEOUT	(5 * HZ)

static bool answered_or_broken(const void *channel)
{
	const struct srp_channel *ch = channel;

	return !READ_ONCE(ch->task_mgmt.waiting) || READ_ONCE(ch->owner->broken);
}

/* Returns 0, -EIO if the target refuses, or -ETIMEDOUT if it says nothing. */
static int manage_task(struct srp_channel *ch, u8 function, u64 lun, u64 task_tag)
{
	const char *name = function == SRP_TSK_ABORT_TASK ? "abort" : "LUN reset";
	const struct srp_result *result = &ch->task_mgmt.result;
	int err;

	scoped_guard(spinlock_bh, &ch->lock) {
		srp_copies_distrust(ch);
		err = srp_send_task_mgmt(ch, function, lun, task_tag);
	}
	if (!err)
		srp_channel_wait(ch, answered_or_broken, ch, jiffies + TASK_MGMT_TIMEOUT);
	guard(spinlock_bh)(&ch->lock);
	if (err || ch->task_mgmt.waiting) {
		srp_warn_limited(ch->log, "%s %s", name, err ? "not sent" : "not answered");
		return -ETIMEDOUT;
	}
	if (result->has_code && !result->code)
		return 0;
	srp_warn_limited(ch->log, "%s refused, with code %#x", name, result->code);
	return -EIO;
}

/* The commands whose result is known, but whose memory the HCA may still hold. */
struct srp_release_wait {
	const struct srp_channel *ch;
	const struct srp_slot *slot;
	u64 tag;
};

static bool is_released(const struct srp_release_wait *wait)
{
	return READ_ONCE(wait->slot->state) != SRP_SLOT_ANSWERED || wait->slot->tag != wait->tag;
}

static bool released_or_broken(const void *what)
{
	const struct srp_release_wait *wait = what;

	return is_released(wait) || READ_ONCE(wait->ch->owner->broken);
}

/* Wait until the commands that have their result now are out of our hands. */
bool srp_task_await_release(struct srp_channel *ch)
{
	unsigned long deadline = jiffies + TASK_MGMT_TIMEOUT;
	struct srp_release_wait wait = { .ch = ch };
	bool released = true;
	u32 i;

	for (i = 0; released && i < ch->limits.queue_size; i++) {
		wait.slot = &ch->slots[i];
		scoped_guard(spinlock_bh, &ch->lock) {
			wait.tag = wait.slot->tag;
			released = is_released(&wait);
		}
		if (released)
			continue;
		/* From here on, whoever gives a command back sees that it has to wake us. */
		WRITE_ONCE(ch->watched, true);
		synchronize_rcu_expedited();
		srp_channel_wait(ch, released_or_broken, &wait, deadline);
		WRITE_ONCE(ch->watched, false);
		released = is_released(&wait);
	}
	return released;
}

static struct srp_slot *find_unanswered(struct srp_channel *ch, const struct scsi_cmnd *scmd)
{
	struct srp_slot *slot;

	lockdep_assert_held(&ch->lock);
	for (slot = ch->slots; slot < ch->slots + ch->limits.queue_size; slot++)
		if (slot->state == SRP_SLOT_SENT && slot->scmd == scmd)
			return slot;
	return NULL;
}

/* Returns true if the target no longer has @scmd. */
bool srp_task_abort(struct srp_channel *ch, const struct scsi_cmnd *scmd)
{
	struct srp_slot *slot;
	bool aborted;
	u64 tag;

	scoped_guard(spinlock_bh, &ch->lock) {
		slot = find_unanswered(ch, scmd);
		if (!slot)
			return true;
		/* If the last abort is unanswered, do not spend as long again on each command. */
		if (ch->task_mgmt.waiting)
			return false;
		tag = slot->tag;
	}
	aborted = !manage_task(ch, SRP_TSK_ABORT_TASK, scmd->device->lun, tag);

	guard(spinlock_bh)(&ch->lock);
	/* A response may have overtaken the abort, which serves as well. */
	slot = find_unanswered(ch, scmd);
	if (slot && aborted)
		srp_io_take_back(ch, slot, DID_ABORT);
	return !slot || aborted;
}

/*
 * Free the probes that have waited for @age, to be sent again. Any answer will do:
 * another initiator's reset may have dropped the command, and the buffer is our own.
 */
void srp_task_abort_probes(struct srp_channel *ch, unsigned long age)
{
	u64 lun, tag;

	for (;;) {
		scoped_guard(spinlock_bh, &ch->lock) {
			if (ch->task_mgmt.waiting || !srp_probe_find_stale(ch, age, &lun, &tag))
				return;
		}
		if (manage_task(ch, SRP_TSK_ABORT_TASK, lun, tag) == -ETIMEDOUT)
			return;
		scoped_guard(spinlock_bh, &ch->lock)
			srp_probe_dropped(ch, lun, tag);
	}
}

static bool waits_for(const struct srp_slot *slot, const struct scsi_device *sdev)
{
	return slot->state == SRP_SLOT_SENT && slot->scmd->device == sdev;
}

bool srp_task_unit_is_busy(struct srp_channel *ch, const struct scsi_device *sdev)
{
	u32 i;

	guard(spinlock_bh)(&ch->lock);
	for (i = 0; i < ch->limits.queue_size; i++)
		if (waits_for(&ch->slots[i], sdev))
			return true;
	return false;
}

/* Returns true if the target no longer has any of this channel's commands for @sdev. */
bool srp_task_reset_unit(struct srp_channel *ch, const struct scsi_device *sdev)
{
	u32 i;

	if (manage_task(ch, SRP_TSK_LUN_RESET, sdev->lun, 0))
		return false;
	guard(spinlock_bh)(&ch->lock);
	/* The keep-alive is a command to LUN 0. */
	if (!sdev->lun)
		srp_end_keepalive(ch);
	srp_probe_dropped(ch, sdev->lun, 0);
	for (i = 0; i < ch->limits.queue_size; i++)
		if (waits_for(&ch->slots[i], sdev))
			srp_io_take_back(ch, &ch->slots[i], DID_RESET);
	return true;
}

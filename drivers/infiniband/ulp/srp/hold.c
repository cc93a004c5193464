// SPDX-License-Identifier: GPL-2.0
/*
 * Commands that have left their channel, but that the midlayer must not see yet.
 *
 * A write that was unanswered when its connection ended may still run in the target. If it were
 * repeated or failed at once, its caller would go on and overwrite the block, and the old write
 * could land last. So it is held for write_grace_ms, whatever else happens.
 */
#include <scsi/scsi_eh.h>

#include "lu.h"

#define SRP_BUSY_PAUSE_MS	10

/* A command without data may well erase something, so this lists the ones that do not. */
static bool srp_changes_medium(struct scsi_cmnd *scmd)
{
	if (scsi_bufflen(scmd) && scmd->sc_data_direction != DMA_NONE)
		return scmd->sc_data_direction != DMA_FROM_DEVICE;
	switch (scmd->cmnd[0]) {
	case TEST_UNIT_READY:
	case REQUEST_SENSE:
	case INQUIRY:
	case START_STOP:
	case ALLOW_MEDIUM_REMOVAL:
	case SYNCHRONIZE_CACHE:
	case SYNCHRONIZE_CACHE_16:
	case VERIFY:
	case VERIFY_16:
		return false;
	default:
		return true;
	}
}

/* Complete @scmd, with the result that it has now, after @delay. */
static void srp_hold(struct srp_target *target, struct scsi_cmnd *scmd, unsigned long delay)
{
	struct srp_cmd_priv *priv = srp_cmd_priv(scmd);

	lockdep_assert_held(&target->lock);
	priv->held_until = jiffies + delay;
	list_add_tail(&priv->held_entry, &target->held);
	WRITE_ONCE(priv->held, true);
	mod_delayed_work(srp_timer_wq, &target->hold_work, 0);
}

/*
 * After DID_RESET the midlayer repeats reads and writes, but not its own commands. Yet if sd's
 * MODE SENSE fails, sd never flushes the write cache.
 */
static int srp_repeat_result(struct scsi_cmnd *scmd)
{
	bool own = blk_rq_is_passthrough(scsi_cmd_to_rq(scmd)) && scmd->allowed;

	return (own ? DID_TRANSPORT_DISRUPTED : DID_RESET) << 16;
}

/*
 * The midlayer fails a command that is older than all of its timeouts together, and a long hold
 * must not bring that about. But it repeats a write that has moved no data, however old.
 */
static void srp_outlast_hold(struct scsi_cmnd *scmd, unsigned long delay)
{
	struct request *rq = scsi_cmd_to_rq(scmd);
	unsigned long limit = scmd->jiffies_at_alloc + (scmd->allowed + 1UL) * rq->timeout;

	if (req_op(rq) != REQ_OP_WRITE || scmd->device->type != TYPE_DISK ||
	    !time_in_range(limit, jiffies, jiffies + delay + HZ))
		return;
	scmd->result = 0;
	scsi_set_resid(scmd, scsi_bufflen(scmd));
}

/* Give a command that has lost its connection a result. Returns true if it is held. */
static bool srp_unanswered(struct srp_target *target, struct scsi_cmnd *scmd)
{
	unsigned long grace = msecs_to_jiffies(target->options.write_grace_ms);

	srp_target_io_waits(target);
	scmd->result = srp_repeat_result(scmd);
	if (grace && srp_changes_medium(scmd)) {
		srp_outlast_hold(scmd, grace);
		guard(spinlock_irqsave)(&target->lock);
		target->writes_held++;
		srp_hold(target, scmd, grace + 1);
		return true;
	}
	if (srp_target_is_leaving(target))
		scmd->result = DID_NO_CONNECT << 16;
	else if (srp_target_fails_at_once(target) && target->owner.loss != SRP_LOSS_RESET)
		scmd->result = DID_TRANSPORT_FAILFAST << 16;
	return false;
}

/* Whether the midlayer may send the command again at once, and get the same answer. */
static bool srp_unit_is_busy(struct scsi_cmnd *scmd)
{
	struct scsi_sense_hdr sense;

	if (scmd->result == SAM_STAT_CHECK_CONDITION)
		return scsi_command_normalize_sense(scmd, &sense) && sense.sense_key == NOT_READY;
	return scmd->result == SAM_STAT_BUSY || scmd->result == SAM_STAT_TASK_SET_FULL;
}

/* The completion of each command that has not simply succeeded. Runs under RCU. */
void srp_command_done(struct scsi_cmnd *scmd)
{
	struct srp_target *target = shost_priv(scmd->device->host);

	if (scmd->result == SRP_UNANSWERED) {
		if (srp_unanswered(target, scmd))
			return;
	} else if (scmd->result == DID_RESET << 16) {
		scmd->result = srp_repeat_result(scmd);
	} else if (srp_unit_is_busy(scmd) && scmd->submitter == SUBMITTED_BY_BLOCK_LAYER) {
		/* This takes the place of the midlayer's pause; see srp_sdev_configure(). */
		guard(spinlock_irqsave)(&target->lock);
		srp_hold(target, scmd, msecs_to_jiffies(SRP_BUSY_PAUSE_MS));
		return;
	}
	scsi_done(scmd);
}

void srp_hold_work(struct work_struct *work)
{
	struct srp_target *target = container_of(work, struct srp_target, hold_work.work);
	struct srp_cmd_priv *priv, *next;
	long least = LONG_MAX;
	LIST_HEAD(due);

	/* srp_hold_await() waits this section out before an error handler reuses a command. */
	guard(rcu)();
	scoped_guard(spinlock_irqsave, &target->lock) {
		list_for_each_entry_safe(priv, next, &target->held, held_entry) {
			long left = priv->held_until - jiffies;

			if (left > 0)
				least = min(least, left);
			else
				list_move_tail(&priv->held_entry, &due);
		}
	}
	list_for_each_entry_safe(priv, next, &due, held_entry) {
		WRITE_ONCE(priv->held, false);
		scsi_done(priv->scmd);
	}
	wake_up_all(&target->owner.wait);
	if (least != LONG_MAX)
		queue_delayed_work(srp_timer_wq, &target->hold_work, srp_sleep_towards(least));
}

static bool srp_holds(struct srp_target *target, const struct scsi_device *sdev,
		      const struct scsi_cmnd *scmd)
{
	struct srp_cmd_priv *priv;

	guard(spinlock_irqsave)(&target->lock);
	list_for_each_entry(priv, &target->held, held_entry)
		if ((!sdev || priv->scmd->device == sdev) && (!scmd || priv->scmd == scmd))
			return true;
	return false;
}

/* Wait until no command is held; or, where they are given, none of @sdev, or not @scmd. */
void srp_hold_await(struct srp_target *target, const struct scsi_device *sdev,
		    const struct scsi_cmnd *scmd)
{
	wait_event_idle(target->owner.wait, !srp_holds(target, sdev, scmd));
	synchronize_rcu_expedited();
}

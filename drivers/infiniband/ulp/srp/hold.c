// SPDX-License-Identifier: GPL-2.0
/*
 * Commands that are ours but on no channel. Each is completed, with the result that it already
 * has, when its time is over. No timeout or error handler takes it from us before that.
 */
#include "lu.h"

static void __srp_hold(struct srp_target *target, struct scsi_cmnd *scmd, enum srp_hold why,
		       unsigned long delay)
{
	struct srp_cmd_priv *priv = srp_cmd_priv(scmd);

	priv->held_until = jiffies + delay;
	priv->generation = target->generation;
	list_add_tail(&priv->held_entry, &target->held);
	WRITE_ONCE(priv->hold, why);
	target->writes_held += why == SRP_HELD_IN_DOUBT;
	mod_delayed_work(srp_timer_wq, &target->hold_work, 0);
}

void srp_hold(struct scsi_cmnd *scmd, enum srp_hold why, unsigned long delay)
{
	struct srp_target *target = shost_priv(scmd->device->host);

	guard(spinlock_irqsave)(&target->lock);
	__srp_hold(target, scmd, why, delay);
}

/**
 * srp_hold_unsent() - make a new command wait for its unit
 * @scmd: from queuecommand
 * @delay: after which it is to be considered again
 *
 * A command that queuecommand refuses stops all that are queued behind it; a held one does not.
 * It is requeued after its timeout at the latest, so that the midlayer's limit applies to it.
 *
 * Return: as srp_admit().
 */
int srp_hold_unsent(struct scsi_cmnd *scmd, unsigned long delay)
{
	struct srp_target *target = shost_priv(scmd->device->host);

	guard(spinlock_irqsave)(&target->lock);
	if (target->state >= SRP_REMOVING) {
		scmd->result = DID_NO_CONNECT << 16;
		return -EIO;
	}
	srp_forget_admission(scmd);
	scmd->result = DID_REQUEUE << 16;
	__srp_hold(target, scmd, SRP_HELD_UNSENT,
		   min_t(unsigned long, delay, scsi_cmd_to_rq(scmd)->timeout));
	return -EINPROGRESS;
}

static void srp_end_hold(struct srp_target *target, struct srp_cmd_priv *priv)
{
	priv->held_until = jiffies;
	mod_delayed_work(srp_timer_wq, &target->hold_work, 0);
}

/* Have the unsent commands of @sdev, or else of all devices, considered again. */
void srp_requeue_unsent(struct srp_target *target, const struct scsi_device *sdev)
{
	struct srp_cmd_priv *priv;

	guard(spinlock_irqsave)(&target->lock);
	list_for_each_entry(priv, &target->held, held_entry)
		if (priv->hold == SRP_HELD_UNSENT && (!sdev || priv->scmd->device == sdev))
			srp_end_hold(target, priv);
}

/* The fence that @path has asked for is answered. */
void srp_end_fenced_holds(struct srp_path *path)
{
	struct srp_target *target = path->target;
	struct srp_cmd_priv *priv;

	lockdep_assert_held(&path->lu->lock);
	guard(spinlock_irqsave)(&target->lock);
	list_for_each_entry(priv, &target->held, held_entry) {
		if (priv->hold != SRP_HELD_IN_DOUBT || priv->scmd->device != path->sdev ||
		    priv->generation != path->fence.generation)
			continue;
		target->writes_fenced++;
		srp_end_hold(target, priv);
	}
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
		WRITE_ONCE(priv->hold, SRP_NOT_HELD);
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
		if ((!sdev || priv->scmd->device == sdev) && (!scmd || priv->scmd == scmd) &&
		    (scmd || priv->hold != SRP_HELD_UNSENT))
			return true;
	return false;
}

/* Wait until no command that was sent is held; or, if given, none of @sdev, or not @scmd. */
void srp_hold_await(struct srp_target *target, const struct scsi_device *sdev,
		    const struct scsi_cmnd *scmd)
{
	wait_event_idle(target->owner.wait, !srp_holds(target, sdev, scmd));
	synchronize_rcu_expedited();
}

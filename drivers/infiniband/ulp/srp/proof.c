// SPDX-License-Identifier: GPL-2.0
/*
 * Proof that an old write is over. A target confirms a LOGICAL UNIT RESET only when the commands
 * that it had are done. A reset hits every host's commands, so we send one only when a command
 * waits for it, or when the user has asked for write_fence=ordered. All runs in lu->work.
 */
#include <linux/delay.h>

#include "lu.h"

#define SRP_FENCE_DELAY		(HZ / 4)	/* for a write to get to where a reset finds it */
#define SRP_QUICK_RESET		(HZ / 2)	/* and the longest that other I/O waits for one */
#define SRP_LAST_RESET		(5 * HZ)	/* the same for the last round */
#define SRP_RESET_ROUNDS	3
#define SRP_RESET_JITTER_MS	1000
#define SRP_PROOF_PAUSE		(HZ / 10)	/* without a usable path, or an answer */
#define SRP_REFUSAL_PAUSE	(5 * HZ)
#define MODE_SELECT_PF		0x10

/*
 * A MODE SELECT without pages changes nothing. But it meets a reservation conflict just as a write
 * does, and SCST runs it only once all earlier commands of the unit are done.
 */
static int srp_select_nothing(struct srp_path *path)
{
	u8 header[4] = {};
	struct srp_internal cmd = {
		.cdb = { MODE_SELECT, MODE_SELECT_PF, 0, 0, sizeof(header) },
		.data = header,
		.len = sizeof(header),
		.data_out = true,
	};

	return srp_path_execute(path, &cmd, MAX_SCHEDULE_TIMEOUT);
}

/* Hold the unit's new commands for @time from now. */
static void srp_quiesce(struct srp_lu *lu, unsigned long time)
{
	guard(spinlock_irqsave)(&lu->lock);
	lu->quiesced = time;
	lu->quiesced_until = jiffies + time;
	srp_lu_reconsider(lu);
}

/* A target sends no response for the commands that a reset on their own channel has aborted. */
static void srp_cancel_aborted(struct srp_path *carrier, unsigned int generation, u32 batch)
{
	struct srp_target *target = carrier->target;

	guard(mutex)(&target->mutex);
	if (target->generation == generation && srp_target_has_session(target))
		srp_tmf_lu_was_reset(target->pool->channels[0], carrier->sdev, batch);
}

/* The reset has dropped our own RESERVE(6) too. */
static void srp_reserve_again(struct srp_path *path)
{
	struct srp_internal cmd = { .cdb = { SRP_RESERVE_6 } };

	if (READ_ONCE(path->pr.reserved) &&
	    srp_path_execute(path, &cmd, path->target->command_timeout) != SAM_STAT_GOOD)
		sdev_printk(KERN_WARNING, path->sdev,
			    "ib_srp: a LUN reset has cost this host its RESERVE(6)\n");
}

/* Other I/O stops for the reset, for at most @stop. Returns as srp_reset(), or 1 if it was slow. */
static int srp_reset_once(struct srp_path *asker, struct srp_path *carrier, unsigned long stop)
{
	unsigned int generation = READ_ONCE(carrier->target->generation);
	struct srp_internal cmd = { .tmf = SRP_TSK_LUN_RESET };
	struct srp_lu *lu = carrier->lu;
	unsigned long sent_at;
	int status;

	srp_quiesce(lu, SRP_QUICK_RESET + stop);
	srp_lu_drain(lu, SRP_QUICK_RESET);
	sent_at = jiffies;
	srp_quiesce(lu, stop);
	status = srp_path_execute(carrier, &cmd, MAX_SCHEDULE_TIMEOUT);
	if (status == SAM_STAT_GOOD) {
		atomic_inc(&carrier->target->proof_resets);
		srp_cancel_aborted(carrier, generation, cmd.batch);
		srp_reserve_again(asker);
	}
	srp_quiesce(lu, 0);
	if (status)
		return status > 0 ? -EPERM : status;
	return time_after_eq(jiffies, sent_at + SRP_QUICK_RESET);
}

/*
 * A reset that had to wait may have overtaken a write in the target's backlog, or have aborted a
 * command that we sent meanwhile. So ask again. Returns 0, -EPERM for a refusal, or another error.
 */
static int srp_reset(struct srp_path *asker, struct srp_path *carrier)
{
	int round, slow = true;

	for (round = 1; round <= SRP_RESET_ROUNDS && slow > 0; round++) {
		/* It may have waited for other hosts' resets. Let the commands they hit finish. */
		if (round > 1)
			msleep(SRP_RESET_JITTER_MS + get_random_u32() % (5 * SRP_RESET_JITTER_MS));
		slow = srp_reset_once(asker, carrier,
				      round < SRP_RESET_ROUNDS ? SRP_QUICK_RESET : SRP_LAST_RESET);
	}
	return min(slow, 0);
}

/**
 * srp_prove() - see to it that the writes which a target has had so far are over
 * @asker: the path of the write that waits
 * @carrier: a path to that target
 *
 * Return: 0; -EACCES if another host's reservation keeps @asker from writing anyway; -EPERM if
 * the target refuses; or another error.
 */
static int srp_prove(struct srp_path *asker, struct srp_path *carrier)
{
	/* By default SCST drops other hosts' commands in a reset, and those hosts then stall. */
	bool scst = !strncmp(carrier->sdev->vendor, "SCST_", 5);
	int status = srp_select_nothing(asker);

	/* A reset would break a RESERVE(6), and on LIO can deadlock with a PREEMPT AND ABORT. */
	if (status == SAM_STAT_RESERVATION_CONFLICT)
		return -EACCES;
	if (scst && status >= 0 && carrier != asker)
		status = srp_select_nothing(carrier);
	if (status < 0 || (scst && status == SAM_STAT_GOOD))
		return status;
	return srp_reset(asker, carrier);
}

/* How surely @path leads to the machine that got a write from @origin; 0 if it cannot be used. */
static int srp_carrier_rank(const struct srp_path *path, const struct srp_origin *origin)
{
	const struct srp_target *target = path->target;

	if (!srp_path_is_usable(path) || READ_ONCE(target->options.write_fence) == SRP_FENCE_NONE)
		return 0;
	if (srp_same_gid(&target->gid, &origin->gid))
		return 3;
	/* A unit without an identity may be another disk on another path. */
	if (!path->lu->named)
		return 0;
	/* All back ends of a portal have the same controller GUID. */
	return target->options.ioc_guid == origin->ioc_guid && !target->known.redirected ? 2 : 1;
}

static struct srp_path *srp_choose_carrier(struct srp_path *asker, const struct srp_origin *origin)
{
	struct srp_path *path, *best = asker;

	list_for_each_entry(path, &asker->lu->paths, lu_entry)
		if (srp_carrier_rank(path, origin) > srp_carrier_rank(best, origin))
			best = path;
	return best;
}

/* Find a path whose write waits for proof, and the path to get it through. Both get a reference. */
static bool srp_find_proof(struct srp_lu *lu, struct srp_path **asker, struct srp_path **carrier)
{
	struct srp_doubt *doubt = NULL;
	struct srp_path *path;

	guard(spinlock_irqsave)(&lu->lock);
	while ((doubt = srp_doubt_next(lu, doubt)) && !doubt->in_the_way)
		;
	list_for_each_entry(path, &lu->paths, lu_entry) {
		if (!path->wants_proof)
			continue;
		if (doubt && srp_path_is_usable(path)) {
			*asker = srp_path_get(path);
			*carrier = srp_path_get(srp_choose_carrier(path, &doubt->origin));
			return true;
		}
		/* Its commands ask again if they still have to. */
		path->wants_proof = false;
		srp_requeue_unsent(path->target, path->sdev);
	}
	for (; doubt; doubt = srp_doubt_next(lu, doubt))
		doubt->in_the_way = false;
	return false;
}

/*
 * One proof serves all doubts from that port that were old enough for it. For a write that went
 * to another port it is only the best that we can do, so it counts only if a command needs it now.
 */
static void srp_forget_proven(struct srp_path *asker, struct srp_path *carrier,
			      const struct srp_origin *reached, unsigned long asked_at)
{
	struct srp_lu *lu = asker->lu;
	struct srp_doubt *doubt, *next;

	for (doubt = srp_doubt_next(lu, NULL); doubt; doubt = next) {
		next = srp_doubt_next(lu, doubt);
		if (time_after(asked_at, doubt->since + SRP_BACKLOG_TIME) &&
		    (srp_same_gid(&doubt->origin.gid, &reached->gid) ||
		     (doubt->in_the_way && srp_path_is_usable(carrier) &&
		      srp_choose_carrier(asker, &doubt->origin) == carrier)))
			srp_doubt_remove(lu, doubt);
	}
}

static unsigned long srp_prove_for_waiters(struct srp_lu *lu)
{
	struct srp_path *asker, *carrier;
	struct srp_origin reached;
	unsigned long asked_at;
	int err;

	if (!srp_find_proof(lu, &asker, &carrier))
		return MAX_JIFFY_OFFSET;
	/* Hosts that were cut off together must not reset in a row: six hits fail a command. */
	msleep(get_random_u32() % SRP_RESET_JITTER_MS);
	scoped_guard(mutex, &srp_lu_mutex)
		reached.gid = carrier->target->gid;
	asked_at = jiffies;
	err = srp_prove(asker, carrier);

	scoped_guard(mutex, &srp_lu_mutex) {
		scoped_guard(spinlock_irqsave, &lu->lock) {
			if (!err && srp_same_gid(&reached.gid, &carrier->target->gid))
				srp_forget_proven(asker, carrier, &reached, asked_at);
			if (err == -EACCES)
				asker->conflict_until = jiffies + HZ;
			if (!err || err == -EACCES || err == -EPERM)
				WRITE_ONCE(asker->unproven, err == -EPERM);
			asker->wants_proof = false;
			srp_lu_reconsider(lu);
		}
		srp_path_announce(asker);
	}
	srp_path_put(carrier);
	srp_path_put(asker);
	if (err && err != -EACCES)
		schedule_timeout_idle(err == -EPERM ? SRP_REFUSAL_PAUSE : SRP_PROOF_PAUSE);
	return 0;
}

/* A fence ends a hold that protects other hosts, so it has to reach the very same machine. */
static bool srp_can_fence(const struct srp_path *carrier, const struct srp_path *holder)
{
	const struct srp_target *target = carrier->target;

	if (!srp_path_is_usable(carrier) ||
	    READ_ONCE(target->options.write_fence) != SRP_FENCE_ORDERED)
		return false;
	if (carrier == holder)
		return srp_same_gid(&holder->fence.gid, &target->gid);
	return holder->lu->named && !READ_ONCE(target->options.standby.count) &&
	       !READ_ONCE(holder->target->options.standby.count) &&
	       srp_same_gid(&holder->fence.gid, &holder->scanned_gid) &&
	       srp_same_gid(&target->gid, &carrier->scanned_gid);
}

static bool srp_fence_is_due(const struct srp_path *holder, unsigned long now)
{
	return holder->fence.wanted && time_after(now, holder->fence.since + SRP_FENCE_DELAY);
}

/* Returns a path with a reference, or NULL. @wanted says whether there is a write to fence. */
static struct srp_path *srp_find_fence(struct srp_lu *lu, bool *wanted)
{
	struct srp_path *holder, *carrier;

	guard(mutex)(&srp_lu_mutex);
	guard(spinlock_irqsave)(&lu->lock);
	list_for_each_entry(holder, &lu->paths, lu_entry) {
		u32 grace_ms = READ_ONCE(holder->target->options.write_grace_ms);

		if (time_after(jiffies, holder->fence.since + msecs_to_jiffies(grace_ms)))
			holder->fence.wanted = false;
		*wanted |= holder->fence.wanted;
		if (!srp_fence_is_due(holder, jiffies))
			continue;
		list_for_each_entry(carrier, &lu->paths, lu_entry)
			if (srp_can_fence(carrier, holder))
				return srp_path_get(carrier);
	}
	return NULL;
}

/* This early proof ends only the hold. The write may be in a backlog, so it stays in doubt. */
static unsigned long srp_fence_held_writes(struct srp_lu *lu)
{
	bool wanted = false;
	struct srp_path *holder, *carrier = srp_find_fence(lu, &wanted);
	unsigned long asked_at = jiffies;
	int err;

	if (!carrier)
		return wanted ? SRP_PROOF_PAUSE / 2 : MAX_JIFFY_OFFSET;
	err = srp_prove(carrier, carrier);
	scoped_guard(mutex, &srp_lu_mutex) {
		guard(spinlock_irqsave)(&lu->lock);
		list_for_each_entry(holder, &lu->paths, lu_entry) {
			if (!srp_fence_is_due(holder, asked_at) || !srp_can_fence(carrier, holder))
				continue;
			if (!err)
				srp_end_fenced_holds(holder);
			holder->fence.wanted = err && err != -EPERM && err != -EACCES;
		}
	}
	srp_path_put(carrier);
	return SRP_PROOF_PAUSE / 2;
}

unsigned long srp_proof_work(struct srp_lu *lu)
{
	unsigned long delay = srp_fence_held_writes(lu);

	return min(delay, srp_prove_for_waiters(lu));
}

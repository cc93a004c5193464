// SPDX-License-Identifier: GPL-2.0
/*
 * The commands that need a closer look: on their way out, whether they may go; and on their way
 * back, what their result tells us. An ordinary read or write on a healthy path skips both.
 */
#include <scsi/scsi_eh.h>

#include "lu.h"

#define SRP_BUSY_PAUSE_MS	10
/* A path is in trouble once its unit has refused its identity, or said nothing, for so long. */
#define SRP_REFUSED_CHECK	(HZ / 2)
#define SRP_SILENT_CHECK	(5 * HZ)
#define SRP_ASK_AGAIN		(HZ / 10)

/* These commands touch no medium, and a target reports no unit attention on them. */
static bool srp_only_describes(const struct scsi_cmnd *scmd)
{
	return scmd->cmnd[0] == INQUIRY || scmd->cmnd[0] == REPORT_LUNS ||
	       scmd->cmnd[0] == REQUEST_SENSE;
}

/* An internal command has taken a unit attention that was meant for @scmd. */
static int srp_report_attention(struct srp_path *path, struct scsi_cmnd *scmd)
{
	memcpy(scmd->sense_buffer, path->attentions[0], SCSI_SENSE_BUFFERSIZE);
	memmove(path->attentions[0], path->attentions[1],
		--path->attention_count * sizeof(path->attentions[0]));
	srp_path_update_gate(path);
	scmd->result = SAM_STAT_CHECK_CONDITION;
	scsi_set_resid(scmd, scsi_bufflen(scmd));
	return -EIO;
}

static bool srp_has_waited(const struct srp_path *path, struct scsi_cmnd *scmd,
			   unsigned int timeouts)
{
	unsigned long time = (unsigned long)timeouts * scsi_cmd_to_rq(scmd)->timeout;

	/* dm-multipath makes a new command each time that we refuse one. */
	return time_after(jiffies, path->unchecked_since + time) &&
	       (srp_is_multipath_io(scmd) || time_after(jiffies, scmd->jiffies_at_alloc + time));
}

/* A requeued command has no timer. Returns the host status to end it with, or DID_OK. */
static u8 srp_unchecked_status(struct srp_path *path, struct scsi_cmnd *scmd)
{
	if (!path->wanted)
		srp_paths_kick(path->target);
	path->wanted = true;
	/* The error handler has a timer of its own. */
	if (scmd->submitter != SUBMITTED_BY_BLOCK_LAYER)
		return DID_OK;
	if (srp_is_multipath_io(scmd))
		return srp_has_waited(path, scmd, 1) ? DID_TRANSPORT_FAILFAST : DID_OK;
	/* This starts the error handler, which resets the host. No other unit would suffer. */
	if (!READ_ONCE(path->target->in_use) && srp_has_waited(path, scmd, 1))
		return DID_TIME_OUT;
	return scmd->allowed >= 0 && srp_has_waited(path, scmd, scmd->allowed + 1) ?
	       DID_TRANSPORT_FAILFAST : DID_OK;
}

/* The target's admin may put things right, so a later command has the unit asked again. */
static u8 srp_foreign_status(struct srp_path *path, const struct scsi_cmnd *scmd)
{
	bool expected = path->verdict == SRP_LU_ABSENT &&
			time_before(path->asked_at, path->expected_until);

	if (time_after_eq(expected ? jiffies : scmd->jiffies_at_alloc,
			  path->asked_at + SRP_ASK_AGAIN))
		srp_path_recheck(path);
	return path->checked && !expected ? DID_NO_CONNECT : DID_OK;
}

/* Whether the kernel itself asks for the properties of a disk, as in sd's probe or a rescan. */
static bool srp_is_probe(struct scsi_cmnd *scmd)
{
	struct request *rq = scsi_cmd_to_rq(scmd);

	return blk_rq_is_passthrough(rq) && (rq->rq_flags & RQF_QUIET) &&
	       (scmd->cmnd[0] == TEST_UNIT_READY || scmd->cmnd[0] == INQUIRY ||
		scmd->cmnd[0] == READ_CAPACITY || scmd->cmnd[0] == SERVICE_ACTION_IN_16 ||
		scmd->cmnd[0] == MODE_SENSE || scmd->cmnd[0] == MODE_SENSE_10);
}

/* @scmd has lost its connection, or has found none. */
void srp_note_waiting_probe(struct scsi_cmnd *scmd)
{
	struct srp_path *path = scmd->device->hostdata;

	if (!srp_is_probe(scmd))
		return;
	guard(spinlock_irqsave)(&path->target->lock);
	path->probe_cut = true;
	path->target->io_failed |= scmd->retries >= scmd->allowed;
}

/* Nothing gets I/O but the unit that was scanned. Returns as srp_admit(). */
static int srp_admit_to_path(struct srp_path *path, struct scsi_cmnd *scmd)
{
	bool writes = srp_writes_blocks(scmd);
	u8 status;

	guard(spinlock_irqsave)(&path->target->lock);
	if (path->lu && srp_is_probe(scmd))
		path->probed_at = jiffies;
	if (path->checked && srp_only_describes(scmd)) {
		/* A rescan makes the midlayer believe in whatever is at the LUN now. */
		if (srp_is_probe(scmd) && scmd->cmnd[1] & 1 && scmd->cmnd[2] == path->page)
			srp_path_recheck(path);
		return 0;
	}
	srp_path_heed_suspicion(path);
	if (writes && srp_path_is_ours(path) && jiffies - path->written_at >= SRP_IDLE_TIME)
		srp_path_recheck(path);
	if (!srp_path_is_ours(path)) {
		status = path->checked ? srp_foreign_status(path, scmd) :
					 srp_unchecked_status(path, scmd);
		scmd->result = status << 16;
		return status == DID_OK ? -EBUSY : -EIO;
	}
	/* Until a reservation has followed its move, one of these may be of our own preempt. */
	if (path->attention_count && !srp_path_must_register(path))
		return srp_report_attention(path, scmd);
	if (!writes)
		return 0;
	WRITE_ONCE(path->written, true);
	WRITE_ONCE(path->written_at, jiffies);
	/* sd may wrongly believe that the disk has no write cache, and so send no flush. */
	srp_cmd_priv(scmd)->request.fua = path->reprobe && !path->no_fua &&
					  (scmd->cmnd[0] == WRITE_10 || scmd->cmnd[0] == WRITE_16);
	srp_cmd_priv(scmd)->request.watched = srp_cmd_priv(scmd)->request.fua;
	return 0;
}

static int srp_admit_to_lu(struct srp_path *path, struct scsi_cmnd *scmd)
{
	struct srp_lu *lu = path->lu;
	long left;

	guard(spinlock_irqsave)(&lu->lock);
	left = lu->quiesced_until - jiffies;
	if (lu->quiesced && left > 0 && !srp_is_path_check(scmd))
		return srp_hold_unsent(scmd, left);
	return srp_reservation_admit(path, scmd);
}

/**
 * srp_admit() - decide about a command that srp_may_pass() has not let through
 * @path: its path
 * @scmd: the command
 *
 * Return: 0 to send @scmd; -EBUSY to requeue it; -EIO to end it with the result that it now has;
 * or -EINPROGRESS if it is held.
 */
int srp_admit(struct srp_path *path, struct scsi_cmnd *scmd)
{
	int err = srp_admit_to_path(path, scmd);

	if (err == -EBUSY) {
		bool refused = READ_ONCE(path->failures) || READ_ONCE(path->checked);

		return srp_fail_over(scmd, READ_ONCE(path->unchecked_since) +
				     (refused ? SRP_REFUSED_CHECK : SRP_SILENT_CHECK), true) ?: err;
	}
	/* The scan and the error handler write nothing, and must not be held. */
	if (err || !path->lu || scmd->submitter != SUBMITTED_BY_BLOCK_LAYER ||
	    srp_only_describes(scmd))
		return err;
	return srp_admit_to_lu(path, scmd) ?: srp_doubt_admit(path, scmd);
}

/* Whether somebody in the kernel will send @scmd again if it fails. */
static bool srp_is_retried(struct scsi_cmnd *scmd)
{
	return !blk_rq_is_passthrough(scsi_cmd_to_rq(scmd)) || scmd->allowed;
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

/*
 * An unanswered write may still run in the target. Blocks in doubt protect this host from it.
 * Other hosts we cannot see, and they may write once ours has returned. So it is held as well.
 * Returns true if @scmd is.
 */
static bool srp_unanswered(struct srp_path *path, struct scsi_cmnd *scmd)
{
	struct srp_target *target = path->target;
	unsigned long grace = msecs_to_jiffies(READ_ONCE(target->options.write_grace_ms));
	bool lost = !srp_target_has_session(target);

	if (lost && !srp_is_ping(scmd)) {
		srp_note_waiting_probe(scmd);
		srp_target_io_waits(target);
	}
	if (path->lu)
		srp_doubt_add(path, scmd);
	scmd->result = srp_repeat_result(scmd);
	if (grace && srp_cdb_changes_unit(scmd->cmnd, srp_direction(scmd))) {
		/* Aborts take turns, so the holds after failed ones count from the timeout. */
		unsigned long since = lost ? jiffies : READ_ONCE(scsi_cmd_to_rq(scmd)->deadline);
		long left = clamp_t(long, since + grace - jiffies, 0, grace);

		srp_outlast_hold(scmd, left);
		srp_hold(scmd, SRP_HELD_IN_DOUBT, left + 1);
		return true;
	}
	if (srp_target_is_leaving(target))
		scmd->result = DID_NO_CONNECT << 16;
	else if (lost && srp_target_fails_at_once(target) && target->owner.loss != SRP_LOSS_RESET)
		scmd->result = DID_TRANSPORT_FAILFAST << 16;
	return false;
}

/* Returns whether the unit is not ready. */
static bool srp_heed_sense(struct srp_path *path, struct scsi_cmnd *scmd, bool added_fua)
{
	struct scsi_sense_hdr sense;

	if (!scsi_command_normalize_sense(scmd, &sense))
		return false;
	guard(spinlock_irqsave)(&path->target->lock);
	if (sense.sense_key == NOT_READY || sense.sense_key == HARDWARE_ERROR ||
	    sense.sense_key == ABORTED_COMMAND)
		WRITE_ONCE(path->failed_at, jiffies);
	if (sense.sense_key == UNIT_ATTENTION) {
		srp_heed_attention(path->target, &sense);
	} else if (sense.asc == ASC_NO_SUCH_LUN && srp_path_is_ours(path)) {
		srp_path_recheck(path);
	} else if (sense.sense_key == ILLEGAL_REQUEST && sense.asc == ASC_INVALID_FIELD &&
		   added_fua) {
		path->no_fua = true;
		scmd->result = DID_IMM_RETRY << 16;
	}
	return sense.sense_key == NOT_READY;
}

/* The completion of a command that has failed, or that is watched. Runs under RCU. */
void srp_command_done(struct scsi_cmnd *scmd)
{
	struct srp_cmd_priv *priv = srp_cmd_priv(scmd);
	struct srp_path *path = scmd->device->hostdata;
	bool busy = scmd->result == SAM_STAT_BUSY || scmd->result == SAM_STAT_TASK_SET_FULL;

	if (priv->repeat && !scmd->result)
		srp_doubt_repeated(path->lu, scmd);
	if (path->lu)
		srp_reservation_observe(path, scmd);
	if (scmd->result == SAM_STAT_CHECK_CONDITION)
		busy = srp_heed_sense(path, scmd, priv->request.fua);
	else if (host_byte(scmd->result) != DID_OK)
		WRITE_ONCE(path->failed_at, jiffies);
	srp_forget_admission(scmd);

	if (scmd->result == SRP_UNANSWERED) {
		if (srp_unanswered(path, scmd))
			return;
	} else if (scmd->result == DID_RESET << 16) {
		scmd->result = srp_repeat_result(scmd);
	} else if (scmd->submitter != SUBMITTED_BY_BLOCK_LAYER) {
		/* The error handler takes a result as it comes. */
	} else if (scmd->result == SAM_STAT_TASK_ABORTED && scmd->device->type == TYPE_DISK &&
		   srp_is_retried(scmd)) {
		/* Somebody's reset has hit the command. That must not use up its retries. */
		scmd->result = DID_IMM_RETRY << 16;
	} else if (busy) {
		/* This takes the place of the midlayer's pause; see srp_sdev_configure(). */
		srp_hold(scmd, SRP_HELD_BUSY, msecs_to_jiffies(SRP_BUSY_PAUSE_MS));
		return;
	}
	scsi_done(scmd);
}

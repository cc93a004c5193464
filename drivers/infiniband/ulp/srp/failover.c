// SPDX-License-Identifier: GPL-2.0
/*
 * Early fail-over. dm-multipath marks its commands REQ_FAILFAST_TRANSPORT, and such a command need
 * not wait on a path that is in trouble. But dm fails the I/O if it has no other path, and we
 * cannot see which paths it has. So we give up early only on evidence that a sibling will do.
 */
#include "lu.h"

/* multipathd polls a path at least every 20 s, and only then reinstates it. */
#define SRP_REINSTATE_TIME	(21 * HZ)
#define SRP_EVIDENCE_LIFETIME	HZ
#define SRP_EVIDENCE_WAIT	(HZ / 10)
#define SRP_TYPE_UNKNOWN	0x1f

static bool srp_share_a_map(const struct srp_path *path, const struct srp_path *sibling)
{
	return sibling != path && path->lu->named && READ_ONCE(path->holder) &&
	       READ_ONCE(path->holder) == READ_ONCE(sibling->holder);
}

static bool srp_is_alua_active(const struct scsi_device *sdev)
{
	u8 state = READ_ONCE(sdev->access_state) & SCSI_ACCESS_STATE_MASK;

	/* Without a device handler the state is unknown, and the TEST UNIT READY has to do. */
	return !sdev->handler || state == SCSI_ACCESS_STATE_OPTIMAL ||
	       state == SCSI_ACCESS_STATE_ACTIVE;
}

/* Whether dm would send @path's commands to @sibling, and the unit would take them there. */
static bool srp_is_candidate(const struct srp_path *path, const struct srp_path *sibling)
{
	const struct srp_target *target = sibling->target;
	enum srp_trouble trouble = READ_ONCE(target->trouble);

	/* A flapping path is better than a cut one. Two that flap must not fail each other. */
	return srp_share_a_map(path, sibling) && srp_path_is_usable(sibling) &&
	       (trouble == SRP_NO_TROUBLE || trouble < READ_ONCE(path->target->trouble)) &&
	       jiffies - READ_ONCE(target->cut_at) > SRP_REINSTATE_TIME &&
	       jiffies - READ_ONCE(sibling->failed_at) > SRP_REINSTATE_TIME &&
	       scsi_device_online(sibling->sdev) && srp_is_alua_active(sibling->sdev) &&
	       !sibling->pr.fenced && !sibling->pr.conflict &&
	       !(path->pr.holder && path->pr.exclusive) &&
	       (!path->pr.key || sibling->pr.key || path->pr.flags & SRP_PR_ALL_TG_PT);
}

/*
 * Returns 0 if a sibling has been ready for I/O @since then, and just now; -EINPROGRESS if one is
 * about to say; or -ENOENT. This has the siblings asked.
 */
static int srp_find_evidence(struct srp_path *path, unsigned long since)
{
	struct srp_path *sibling;
	int err = -ENOENT;

	if (!path->lu || time_before(jiffies, since))
		return err;
	guard(spinlock_irqsave)(&path->lu->lock);
	list_for_each_entry(sibling, &path->lu->paths, lu_entry) {
		if (!srp_is_candidate(path, sibling))
			continue;
		guard(spinlock_irqsave)(&sibling->target->lock);
		if (!sibling->suspect && time_after_eq(sibling->ready_since, since) &&
		    jiffies - sibling->ready_at < SRP_EVIDENCE_LIFETIME)
			return 0;
		if (!sibling->test_wanted) {
			sibling->test_wanted = true;
			sibling->test_wanted_at = jiffies;
			srp_paths_kick(sibling->target);
		}
		if (jiffies - sibling->test_wanted_at < SRP_EVIDENCE_WAIT)
			err = -EINPROGRESS;
	}
	return err;
}

/* dm now takes this path for failed, sooner than the path's own timers would have made it. */
static void srp_note_fail_over(struct srp_path *path, unsigned long since)
{
	struct srp_target *target = path->target;

	guard(spinlock_irqsave)(&target->lock);
	WRITE_ONCE(path->failed_at, jiffies);
	path->missed_until = since + msecs_to_jiffies(target->hca_retry_ms + SRP_SILENT_TARGET_MS);
	path->failed_over = true;
	target->early_failovers++;
}

/**
 * srp_fail_over() - give a command back to dm-multipath, if a sibling can take it
 * @scmd: for a path that is in trouble
 * @since: when the trouble began
 * @checks_too: also fail a path checker's command, so that multipathd knows
 *
 * Return: -EIO if @scmd now has its result, -EBUSY if we are about to know, or 0.
 */
int srp_fail_over(struct scsi_cmnd *scmd, unsigned long since, bool checks_too)
{
	struct srp_path *path = scmd->device->hostdata;
	bool check = checks_too && srp_is_path_check(scmd) &&
		     !(scsi_cmd_to_rq(scmd)->rq_flags & RQF_QUIET);
	int err;

	/* The kernel's own commands are quiet, and a probe must not fail for a sibling's sake. */
	if (scmd->submitter != SUBMITTED_BY_BLOCK_LAYER || !(srp_is_multipath_io(scmd) || check))
		return 0;
	err = srp_find_evidence(path, since);
	if (err)
		return err == -EINPROGRESS ? -EBUSY : 0;
	srp_note_fail_over(path, since);
	scmd->result = DID_TRANSPORT_FAILFAST << 16;
	return -EIO;
}

/* The midlayer repeats any read or write, such as that of multipathd's directio checker. */
static bool srp_would_suffer(struct scsi_cmnd *scmd, const void *unused)
{
	return blk_rq_is_passthrough(scsi_cmd_to_rq(scmd)) && !srp_is_path_check(scmd);
}

/* Such a unit only describes the array, and loses nothing with its connection. */
static bool srp_needs_no_sibling(const struct scsi_device *sdev)
{
	return sdev->type == TYPE_RAID || sdev->type == TYPE_ENCLOSURE ||
	       sdev->type == TYPE_WLUN || sdev->type == SRP_TYPE_UNKNOWN;
}

/* Whether losing @session would hit only commands that can be repeated. */
bool srp_session_is_dispensable(struct srp_target *target, struct srp_session *session)
{
	unsigned int i;

	if (!READ_ONCE(target->all_multipathed))
		return false;
	for (i = 0; i < session->pool->count; i++)
		if (srp_channel_find_command(session->channels[i], srp_would_suffer, NULL))
			return false;
	return true;
}

/* Whether each unit of @target can do without it, as has been shown @since then. */
bool srp_siblings_can_take_over(struct srp_target *target, unsigned long since)
{
	struct srp_path *path;
	bool can = true;

	guard(mutex)(&srp_lu_mutex);
	list_for_each_entry(path, &target->paths, target_entry) {
		can &= !READ_ONCE(path->pr.reserved);
		if (!srp_needs_no_sibling(path->sdev))
			can &= !srp_find_evidence(path, since);
	}
	return can;
}

/* Note which of the target's units are under dm-multipath, together with a sibling. */
void srp_find_maps(struct srp_target *target)
{
	struct srp_path *path, *sibling;
	bool any = false, all = true;

	guard(mutex)(&srp_lu_mutex);
	list_for_each_entry(path, &target->paths, target_entry) {
		bool found = false;

		if (!path->lu || srp_needs_no_sibling(path->sdev))
			continue;
		if (path->sdev->type == TYPE_DISK)
			srp_path_read_holder(path);
		guard(spinlock_irqsave)(&path->lu->lock);
		list_for_each_entry(sibling, &path->lu->paths, lu_entry)
			found |= srp_share_a_map(path, sibling);
		any |= found;
		all &= found && !path->pr.reserved;
	}
	WRITE_ONCE(target->multipathed, any);
	WRITE_ONCE(target->all_multipathed, any && all);
}

static void srp_path_set_blocked(struct srp_path *path, bool blocked)
{
	struct scsi_device *sdev = path->sdev;

	guard(mutex)(&sdev->state_mutex);
	if (blocked && sdev->sdev_state == SDEV_RUNNING)
		scsi_internal_device_block_nowait(sdev);
	/* The error handler may take a blocked disk offline, and leaves its queue stopped. */
	else if ((!blocked && sdev->sdev_state == SDEV_BLOCK) || sdev->sdev_state == SDEV_OFFLINE ||
		 sdev->sdev_state == SDEV_CANCEL)
		scsi_internal_device_unblock_nowait(sdev, SDEV_RUNNING);
}

/*
 * multipathd fails a path whose check times out, unless the disk is blocked. So while I/O waits
 * for a session and the rport is running, block each claimed disk that no sibling can stand in
 * for. The transport unblocks them at the next session, or when it fails their I/O. For a target
 * that is leaving, this does.
 */
void srp_block_stranded_paths(struct srp_target *target)
{
	struct srp_path *path;

	if (READ_ONCE(target->rport->state) != SRP_RPORT_RUNNING)
		return;
	guard(mutex)(&srp_lu_mutex);
	list_for_each_entry(path, &target->paths, target_entry) {
		int err = 0;

		if (path->holder && !srp_target_is_leaving(target))
			err = srp_find_evidence(path, READ_ONCE(target->trouble_since));
		if (err != -EINPROGRESS)
			srp_path_set_blocked(path, err);
	}
}

/* Whether @path, which we have failed over early, may yet be back in dm's use in time. */
static bool srp_path_is_missed(struct srp_path *path)
{
	struct srp_target *target = path->target;

	guard(spinlock_irqsave)(&target->lock);
	if (!path->failed_over || target->state >= SRP_REMOVING)
		return false;
	if (target->trouble == SRP_CUT)
		return time_before(jiffies, path->missed_until);
	/* A path that comes back as a standby goes on failing, and must not be missed for ever. */
	path->failed_over = time_before(jiffies, path->missed_until + SRP_REINSTATE_TIME) &&
			    (jiffies - READ_ONCE(target->cut_at) < SRP_REINSTATE_TIME ||
			     jiffies - path->failed_at < SRP_REINSTATE_TIME);
	return path->failed_over;
}

static bool srp_sibling_is_missed(const struct srp_path *path)
{
	struct srp_path *sibling;

	guard(spinlock_irqsave)(&path->lu->lock);
	list_for_each_entry(sibling, &path->lu->paths, lu_entry)
		if (srp_share_a_map(path, sibling) && srp_path_is_missed(sibling))
			return true;
	return false;
}

/*
 * Whether the I/O that waits on @target came from a sibling that we failed over early, and that
 * dm may yet get back. It must not fail here sooner than it would have there.
 */
bool srp_siblings_are_missed(struct srp_target *target)
{
	struct srp_path *path;

	guard(mutex)(&srp_lu_mutex);
	list_for_each_entry(path, &target->paths, target_entry)
		if (path->lu && srp_sibling_is_missed(path))
			return true;
	return false;
}

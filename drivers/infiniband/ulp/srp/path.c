// SPDX-License-Identifier: GPL-2.0
/*
 * A path gets no I/O until its LUN has shown that it is the logical unit that was scanned.
 * The gate is ours and not a device state, because srp_reconnect_rport() revives offline disks.
 */
#include <scsi/scsi_common.h>

#include "lu.h"

#define SRP_INQUIRY_PAUSE	(HZ / 10)
#define SRP_CREDIT_PAUSE_MS	10
#define SRP_FIRST_CHECK		HZ
#define SRP_CHECK_TIMEOUT	(5 * HZ)	/* for those who sleep on a verdict */
/* After so many failed INQUIRYs, only a waiting command has a unit asked again. */
#define SRP_UNASKED_TRIES	10
#define ASC_NO_SUCH_LUN		0x25

static DEFINE_MUTEX(srp_lu_mutex);
/* Too large for a stack. Guarded by the mutex. */
static struct srp_identity srp_seen;

static const char *const srp_verdict_names[] = {
	[SRP_LU_UNREAD] = "checking",
	[SRP_LU_NAMELESS] = "none",
	[SRP_LU_SAME] = "same",
	[SRP_LU_DIFFERENT] = "different",
	[SRP_LU_ABSENT] = "absent",
};

static bool srp_is_foreign(enum srp_verdict verdict)
{
	return verdict == SRP_LU_DIFFERENT || verdict == SRP_LU_ABSENT;
}

static bool srp_path_is_ours(const struct srp_path *path)
{
	lockdep_assert_held(&path->target->lock);
	return path->checked && !srp_is_foreign(path->verdict);
}

static void srp_path_update_gate(struct srp_path *path)
{
	WRITE_ONCE(path->open, srp_path_is_ours(path) && !path->attention_count);
}

/* The verdict is no longer valid, and nor is the answer to an INQUIRY that is on its way. */
static void srp_path_uncheck(struct srp_path *path)
{
	path->epoch++;
	path->checked = path->verdict == SRP_LU_NAMELESS;
	path->unchecked_since = jiffies;
	srp_path_update_gate(path);
}

static void srp_paths_kick(struct srp_target *target)
{
	mod_delayed_work(srp_timer_wq, &target->path_work, 0);
}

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

	return time_after(jiffies, path->unchecked_since + time) &&
	       time_after(jiffies, scmd->jiffies_at_alloc + time);
}

/* A requeued command has no timer. Returns the host status to end it with, or DID_OK. */
static u8 srp_unchecked_status(const struct srp_path *path, struct scsi_cmnd *scmd)
{
	/* The error handler has a timer of its own. */
	if (scmd->submitter != SUBMITTED_BY_BLOCK_LAYER)
		return DID_OK;
	/* This starts the error handler, which resets the host. No other unit would suffer. */
	if (!READ_ONCE(path->target->in_use) && srp_has_waited(path, scmd, 1))
		return DID_TIME_OUT;
	return scmd->allowed >= 0 && srp_has_waited(path, scmd, scmd->allowed + 1) ?
	       DID_TRANSPORT_FAILFAST : DID_OK;
}

/* The target's admin may put things right, so a later command has the unit asked again. */
static u8 srp_foreign_status(struct srp_path *path, const struct scsi_cmnd *scmd)
{
	unsigned long ask_again_at = path->asked_at + SRP_INQUIRY_PAUSE;
	bool expected = path->verdict == SRP_LU_ABSENT &&
			time_before(path->asked_at, path->expected_until);

	if (time_after_eq(expected ? jiffies : scmd->jiffies_at_alloc, ask_again_at))
		srp_path_uncheck(path);
	return path->checked && !expected ? DID_NO_CONNECT : DID_OK;
}

/**
 * srp_path_admit() - decide about a command for a path that is not open
 * @path: the path
 * @scmd: the command
 *
 * Return: 0 to send @scmd, -EBUSY to requeue it, or -EIO to end it with the result that it has.
 */
int srp_path_admit(struct srp_path *path, struct scsi_cmnd *scmd)
{
	u8 status;

	guard(spinlock_irqsave)(&path->target->lock);
	if (path->checked && srp_only_describes(scmd))
		return 0;
	if (srp_path_is_ours(path))
		return path->attention_count ? srp_report_attention(path, scmd) : 0;
	status = path->checked ? srp_foreign_status(path, scmd) : srp_unchecked_status(path, scmd);
	if (status != DID_OK) {
		scmd->result = status << 16;
		return -EIO;
	}
	if (!path->checked && !path->wanted)
		srp_paths_kick(path->target);
	path->wanted = !path->checked;
	return -EBUSY;
}

/* A unit that was not ours stays so, for the admin, until it has shown otherwise. */
const char *srp_path_state_name(struct srp_path *path)
{
	guard(spinlock_irqsave)(&path->target->lock);
	return srp_verdict_names[path->checked || srp_is_foreign(path->verdict) ? path->verdict :
										  SRP_LU_UNREAD];
}

static void srp_path_announce(struct srp_path *path, enum srp_verdict verdict)
{
	static const char *const messages[] = {
		[SRP_LU_SAME] = "the logical unit that was scanned is back",
		[SRP_LU_DIFFERENT] = "this is another logical unit, so it gets no I/O",
		[SRP_LU_ABSENT] = "the target has no logical unit here any more",
	};
	char text[32], *environment[] = { text, NULL };

	sdev_printk(KERN_ERR, path->sdev, "ib_srp: %s\n", messages[verdict]);
	snprintf(text, sizeof(text), "SRP_IDENTITY=%s", srp_verdict_names[verdict]);
	kobject_uevent_env(&path->sdev->sdev_gendev.kobj, KOBJ_CHANGE, environment);
}

static void srp_give_verdict(struct srp_path *path, enum srp_verdict verdict)
{
	struct srp_target *target = path->target;
	enum srp_verdict old = path->verdict;

	path->failures = 0;
	scoped_guard(spinlock_irqsave, &target->lock) {
		path->verdict = verdict;
		path->checked = true;
		path->wanted = false;
		srp_path_update_gate(path);
	}
	if (!srp_is_foreign(verdict))
		WRITE_ONCE(target->in_use, true);
	if (verdict != old && (srp_is_foreign(verdict) || srp_is_foreign(old)))
		srp_path_announce(path, verdict);
	wake_up_all(&target->owner.wait);
}

static bool srp_read_sense(const struct srp_internal *cmd, struct scsi_sense_hdr *sense)
{
	return cmd->status == SAM_STAT_CHECK_CONDITION &&
	       scsi_normalize_sense(cmd->sense, sizeof(cmd->sense), sense);
}

/* If @cmd has met a unit attention, keep that for the midlayer's next command. */
static void srp_keep_attention(struct srp_path *path, const struct srp_internal *cmd)
{
	struct scsi_sense_hdr sense;
	unsigned int i;

	if (!srp_read_sense(cmd, &sense) || sense.sense_key != UNIT_ATTENTION)
		return;
	guard(spinlock_irqsave)(&path->target->lock);
	for (i = 0; i < path->attention_count; i++)
		if (!memcmp(path->attentions[i], cmd->sense, SCSI_SENSE_BUFFERSIZE))
			return;
	if (i < SRP_PATH_ATTENTIONS)
		memcpy(path->attentions[path->attention_count++], cmd->sense,
		       SCSI_SENSE_BUFFERSIZE);
	srp_path_update_gate(path);
}

/* Returns as srp_identity_parse(), or -EAGAIN if the answer says nothing either way. */
static int srp_read_identity(struct srp_identity *identity, u8 page, const struct srp_internal *cmd)
{
	struct scsi_sense_hdr sense;
	bool has_sense = srp_read_sense(cmd, &sense);

	identity->len = 0;
	if (cmd->status == SAM_STAT_GOOD || (has_sense && sense.sense_key == RECOVERED_ERROR))
		return srp_identity_parse(identity, page, cmd->data, cmd->len);
	if (!has_sense || sense.sense_key != ILLEGAL_REQUEST)
		return -EAGAIN;
	return sense.asc == ASC_NO_SUCH_LUN ? -ENXIO : -EPROTO;
}

/* We keep our own copy of the identity, because a rescan refreshes the midlayer's. */
static void srp_learn_identity(struct srp_path *path, const struct srp_identity *identity)
{
	if (identity->len) {
		path->identity = *identity;
		srp_give_verdict(path, SRP_LU_SAME);
	} else if (path->page == SRP_VPD_DESIGNATORS) {
		path->page = SRP_VPD_SERIAL;
		path->failures = 0;
	} else {
		if (path->failures)
			sdev_printk(KERN_WARNING, path->sdev,
				    "ib_srp: cannot read the identity, so reconnects go unchecked\n");
		srp_give_verdict(path, SRP_LU_NAMELESS);
	}
}

static void srp_judge_inquiry(struct srp_path *path)
{
	int err = srp_read_identity(&srp_seen, path->page, &path->inquiry);
	bool unread = path->verdict == SRP_LU_UNREAD;

	srp_keep_attention(path, &path->inquiry);
	if (path->asked_epoch != READ_ONCE(path->epoch))
		return;
	/* A unit that never gives its identity has to stay usable. */
	if (err == -EAGAIN && (++path->failures < SRP_UNASKED_TRIES || !unread ||
			       path->inquiry.status != SAM_STAT_CHECK_CONDITION))
		path->not_before = jiffies + SRP_INQUIRY_PAUSE;
	else if (unread)
		srp_learn_identity(path, &srp_seen);
	else if (err == -ENXIO)
		srp_give_verdict(path, SRP_LU_ABSENT);
	else if (srp_identity_matches(&path->identity, &srp_seen))
		srp_give_verdict(path, SRP_LU_SAME);
	else
		srp_give_verdict(path, SRP_LU_DIFFERENT);
}

static void srp_inquiry_done(struct srp_internal *cmd)
{
	struct srp_path *path = container_of(cmd, struct srp_path, inquiry);

	/* Pairs with srp_path_work(). */
	smp_store_release(&path->answered, true);
	srp_paths_kick(path->target);
}

/* Returns as srp_internal_send(), -ENOENT if the path needs none, or -ETIME if it is too soon. */
static int srp_send_inquiry(struct srp_path *path)
{
	struct srp_target *target = path->target;
	int err;

	scoped_guard(spinlock_irqsave, &target->lock) {
		if (path->asking || path->checked ||
		    (!path->wanted && path->failures >= SRP_UNASKED_TRIES))
			return -ENOENT;
		if (time_before(jiffies, path->not_before))
			return -ETIME;
		path->asked_epoch = path->epoch;
		path->asked_at = jiffies;
	}
	path->answered = false;
	path->inquiry = (struct srp_internal) {
		.lun = path->sdev->lun,
		.cdb = { INQUIRY, 1, path->page },
		.data = path->inquiry_data,
		.len = sizeof(path->inquiry_data),
		.done = srp_inquiry_done,
	};
	put_unaligned_be16(path->inquiry.len, path->inquiry.cdb + 3);
	err = srp_internal_send(target->internal_ch, &path->inquiry);
	if (err)
		return err;
	path->asking = true;
	guard(spinlock_irqsave)(&target->lock);
	path->wanted = false;
	return 0;
}

/* Returns true if there is more to send after a pause, rather than after an answer. */
static bool srp_send_inquiries(struct srp_target *target)
{
	struct srp_path *path, *next;
	bool again = false;
	LIST_HEAD(sent);
	int err = 0;

	list_for_each_entry_safe(path, next, &target->paths, target_entry) {
		err = srp_send_inquiry(path);
		if (!err)
			list_move_tail(&path->target_entry, &sent);
		again |= err && err != -ENOENT;
		if (err == -EBUSY || err == -EAGAIN)
			break;
	}
	list_splice_tail(&sent, &target->paths);
	if (err != -EAGAIN)
		srp_internal_unreserve(target->internal_ch);
	return again;
}

void srp_path_work(struct work_struct *work)
{
	struct srp_target *target = container_of(work, struct srp_target, path_work.work);
	/* This allocates at most a uevent, and all targets wait for the mutex meanwhile. */
	struct srp_memory_scope scope = srp_memory_enter(true);
	struct srp_path *path;

	scoped_guard(mutex, &srp_lu_mutex) {
		list_for_each_entry(path, &target->paths, target_entry) {
			/* Pairs with srp_inquiry_done(). */
			if (!path->asking || !smp_load_acquire(&path->answered))
				continue;
			path->asking = false;
			srp_judge_inquiry(path);
		}
		if (target->internal_ch && srp_send_inquiries(target))
			queue_delayed_work(srp_timer_wq, &target->path_work,
					   msecs_to_jiffies(SRP_CREDIT_PAUSE_MS));
	}
	srp_memory_leave(scope);
}

static void srp_paths_uncheck(struct srp_target *target, unsigned long expected_for)
{
	struct srp_path *path;
	bool in_use = false;

	list_for_each_entry(path, &target->paths, target_entry) {
		path->failures = 0;
		path->not_before = jiffies;
		guard(spinlock_irqsave)(&target->lock);
		path->expected_until = jiffies + expected_for;
		srp_path_uncheck(path);
		in_use |= srp_path_is_ours(path);
	}
	WRITE_ONCE(target->in_use, in_use);
	wake_up_all(&target->owner.wait);
}

/**
 * srp_paths_attach() - start checking the units, on a new session
 * @target: without a session
 * @ch: the session's first channel
 * @gid: the port that the session leads to
 * @expected_for: how long I/O waits for a unit that is absent, as the target may be starting up
 */
void srp_paths_attach(struct srp_target *target, struct srp_channel *ch, const union ib_gid *gid,
		      unsigned long expected_for)
{
	guard(mutex)(&srp_lu_mutex);
	WRITE_ONCE(target->internal_ch, ch);
	target->gid = *gid;
	srp_paths_uncheck(target, expected_for);
	srp_paths_kick(target);
}

/* Close the gates. A grace period of RCU has to pass before the next session gets commands. */
void srp_paths_detach(struct srp_target *target)
{
	guard(mutex)(&srp_lu_mutex);
	WRITE_ONCE(target->internal_ch, NULL);
	srp_paths_uncheck(target, 0);
}

static int srp_paths_search(struct srp_target *target)
{
	struct srp_path *path;
	int err = 0;

	guard(mutex)(&srp_lu_mutex);
	list_for_each_entry(path, &target->paths, target_entry) {
		if (!path->identity.len)
			continue;
		guard(spinlock_irqsave)(&target->lock);
		if (srp_path_is_ours(path))
			return 0;
		err = path->checked ? err ?: -ENXIO : -EINPROGRESS;
	}
	return err;
}

/**
 * srp_paths_confirm() - whether the session leads to the target that was scanned
 * @target: with a session
 * @wait: for a while, until the units have answered
 *
 * Return: 0 if a unit is the same, or none can be checked; -ENXIO; or -EINPROGRESS.
 */
int srp_paths_confirm(struct srp_target *target, bool wait)
{
	long left = wait ? SRP_CHECK_TIMEOUT : 0;
	DEFINE_WAIT_FUNC(entry, woken_wake_function);
	int err;

	add_wait_queue(&target->owner.wait, &entry);
	while ((err = srp_paths_search(target)) == -EINPROGRESS && left &&
	       !srp_owner_failed(&target->owner) && !srp_target_is_leaving(target))
		left = wait_woken(&entry, TASK_IDLE, left);
	remove_wait_queue(&target->owner.wait, &entry);
	return err;
}

/* The session leads to another port than the last did. */
void srp_paths_warn_of_move(struct srp_target *target)
{
	struct srp_path *path;

	guard(mutex)(&srp_lu_mutex);
	list_for_each_entry(path, &target->paths, target_entry)
		if (path->verdict == SRP_LU_NAMELESS)
			sdev_printk(KERN_WARNING, path->sdev,
				    "ib_srp: moved to %pI6c, and has no identity by which to tell that it is the same disk\n",
				    &target->gid);
}

/* Returns 1 if the unit is ours, 0 if it is not or is out of reach, or -EINPROGRESS. */
static int srp_check_outcome(struct srp_target *target, struct scsi_device *sdev)
{
	struct srp_path *path;

	guard(spinlock_irqsave)(&target->lock);
	/* A reset can come through a disk that is still open, but has been deleted. */
	path = sdev->hostdata;
	if (!path || !READ_ONCE(target->internal_ch))
		return 0;
	return path->checked ? srp_path_is_ours(path) : -EINPROGRESS;
}

static bool srp_await_verdict(struct scsi_device *sdev, long timeout)
{
	struct srp_target *target = shost_priv(sdev->host);

	wait_event_idle_timeout(target->owner.wait, srp_check_outcome(target, sdev) >= 0, timeout);
	return srp_check_outcome(target, sdev) > 0;
}

/* Returns whether the unit is ours, after waiting a while for its verdict. */
bool srp_path_await_check(struct scsi_device *sdev)
{
	return srp_await_verdict(sdev, SRP_CHECK_TIMEOUT);
}

/* The scan is about to ask for this LUN. Its own commands pass the gate. */
int srp_path_create(struct scsi_device *sdev)
{
	struct srp_path *path = kzalloc(sizeof(*path), GFP_KERNEL);

	if (!path)
		return -ENOMEM;
	path->sdev = sdev;
	path->target = shost_priv(sdev->host);
	path->not_before = jiffies;
	path->page = SRP_VPD_DESIGNATORS;
	path->verdict = SRP_LU_NAMELESS;
	path->checked = true;
	path->open = true;
	guard(mutex)(&srp_lu_mutex);
	sdev->hostdata = path;
	list_add(&path->target_entry, &path->target->paths);
	return 0;
}

/* The scan has found a device here. Its identity is read before any I/O, if it may have one. */
void srp_path_scanned(struct scsi_device *sdev)
{
	struct srp_path *path = sdev->hostdata;
	struct srp_target *target = path->target;

	scoped_guard(mutex, &srp_lu_mutex) {
		if (!scsi_device_supports_vpd(sdev)) {
			srp_give_verdict(path, SRP_LU_NAMELESS);
			return;
		}
		guard(spinlock_irqsave)(&target->lock);
		path->verdict = SRP_LU_UNREAD;
		srp_path_uncheck(path);
	}
	srp_paths_kick(target);
	/* Wait for the identity check here, or the midlayer would poll for it every few ms. */
	srp_await_verdict(sdev, SRP_FIRST_CHECK);
}

/* The device has no commands any more. */
void srp_path_destroy(struct scsi_device *sdev)
{
	struct srp_path *path = sdev->hostdata;
	struct srp_target *target = shost_priv(sdev->host);

	/* The midlayer also destroys a device that we have refused. */
	if (!path)
		return;
	scoped_guard(mutex, &srp_lu_mutex) {
		srp_internal_forget(target->pool->channels[0], &path->inquiry);
		list_del(&path->target_entry);
		guard(spinlock_irqsave)(&target->lock);
		sdev->hostdata = NULL;
	}
	wake_up_all(&target->owner.wait);
	kfree(path);
}

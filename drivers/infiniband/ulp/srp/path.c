// SPDX-License-Identifier: GPL-2.0
/*
 * A path gets no I/O until its LUN has shown that it is the logical unit that was scanned.
 * The gate is ours and not a device state, because srp_reconnect_rport() revives offline disks.
 */
#include "lu.h"

#define SRP_INQUIRY_PAUSE	(HZ / 10)
#define SRP_CREDIT_PAUSE_MS	10
#define SRP_FIRST_CHECK		HZ
#define SRP_CHECK_TIMEOUT	(5 * HZ)	/* for those who sleep on a verdict */
/* After so many failed INQUIRYs, only a waiting command has a unit asked again. */
#define SRP_UNASKED_TRIES	10
#define SRP_PROBE_TIME		(2 * HZ)	/* the longest pause within one of sd's probes */

/* Too large for a stack. Guarded by srp_lu_mutex. */
static struct srp_identity srp_seen;

static void srp_give_verdict(struct srp_path *path, enum srp_verdict verdict)
{
	struct srp_target *target = path->target;

	path->failures = 0;
	scoped_guard(spinlock_irqsave, &target->lock) {
		if (path->asked_epoch != path->epoch)
			return;
		WRITE_ONCE(path->verdict, verdict);
		WRITE_ONCE(path->checked, true);
		WRITE_ONCE(path->written_at, jiffies);
		srp_path_update_gate(path);
		path->wanted = false;
		path->asked_at = jiffies;
		if (path->reprobe && target->state == SRP_LIVE)
			queue_work(srp_scan_wq, &target->scan_work);
	}
	/* The block layer would try a waiting command again only after a few milliseconds. */
	blk_mq_run_hw_queues(path->sdev->request_queue, true);
	if (!srp_is_foreign(verdict))
		WRITE_ONCE(target->in_use, true);
	if (!READ_ONCE(path->lu->open))
		srp_lu_kick(path->lu);
	srp_path_announce(path);
	wake_up_all(&target->owner.wait);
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

/* The unit keeps its own copy of the identity, because a rescan refreshes the midlayer's. */
static void srp_learn_identity(struct srp_path *path, struct srp_identity *identity)
{
	const struct srp_options *options = &path->target->options;
	bool named = identity->len;

	if (!named && path->page == SRP_VPD_DESIGNATORS) {
		path->page = SRP_VPD_SERIAL;
		path->failures = 0;
		return;
	}
	if (!named) {
		if (path->failures)
			sdev_printk(KERN_WARNING, path->sdev,
				    "ib_srp: cannot read the identity, so reconnects go unchecked\n");
		srp_identity_of_lun(identity, options->id_ext, options->ioc_guid, path->sdev->lun);
	}
	if (path->lu || !srp_lu_join(path, identity, named))
		srp_give_verdict(path, path->lu->named ? SRP_LU_SAME : SRP_LU_NAMELESS);
	else
		path->not_before = jiffies + SRP_INQUIRY_PAUSE;
}

static void srp_judge_inquiry(struct srp_path *path)
{
	int err = srp_read_identity(&srp_seen, path->page, &path->inquiry);
	bool unread = !path->lu || !path->lu->named;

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
	else if (srp_identity_matches(&path->lu->identity, &srp_seen))
		srp_give_verdict(path, SRP_LU_SAME);
	else
		srp_give_verdict(path, SRP_LU_DIFFERENT);
}

/* A unit that is ALUA standby, unavailable or in transition does not say GOOD. */
static void srp_judge_test(struct srp_path *path)
{
	if (srp_keep_attention(path, &path->inquiry)) {
		path->not_before = jiffies + SRP_INQUIRY_PAUSE;
		return;
	}
	srp_path_read_holder(path);
	guard(spinlock_irqsave)(&path->target->lock);
	path->test_wanted = false;
	if (path->inquiry.status == SAM_STAT_GOOD) {
		path->ready_since = path->asked_at;
		path->ready_at = jiffies;
	} else if (path->inquiry.status != SAM_STAT_BUSY &&
		   path->inquiry.status != SAM_STAT_TASK_SET_FULL) {
		WRITE_ONCE(path->failed_at, jiffies);
	}
}

static void srp_inquiry_done(struct srp_internal *cmd)
{
	struct srp_path *path = container_of(cmd, struct srp_path, inquiry);

	/* Pairs with srp_path_work(). */
	smp_store_release(&path->answered, true);
	srp_paths_kick(path->target);
}

/*
 * Returns as srp_internal_send(); -ENOENT if the path needs none; -ETIME if it is too soon; or
 * -EINPROGRESS if the path is suspect, but nothing waits for it.
 */
static int srp_send_inquiry(struct srp_path *path)
{
	struct srp_target *target = path->target;
	bool test;
	int err;

	scoped_guard(spinlock_irqsave, &target->lock) {
		if (path->suspect && jiffies - path->asked_at < SRP_IDLE_TIME && !path->test_wanted)
			return -EINPROGRESS;
		srp_path_heed_suspicion(path);
		test = path->checked;
		if (path->asking || (test ? !path->test_wanted :
					    !path->wanted && path->failures >= SRP_UNASKED_TRIES))
			return -ENOENT;
		if (time_in_range_open(jiffies, path->not_before - SRP_INQUIRY_PAUSE,
				       path->not_before))
			return -ETIME;
		path->asked_epoch = path->epoch;
		path->asked_at = jiffies;
	}
	path->answered = false;
	path->inquiry = (struct srp_internal) {
		.lun = path->sdev->lun,
		.cdb = { TEST_UNIT_READY },
		.done = srp_inquiry_done,
	};
	if (!test) {
		path->inquiry.cdb[0] = INQUIRY;
		path->inquiry.cdb[1] = 1;
		path->inquiry.cdb[2] = path->page;
		path->inquiry.data = path->inquiry_data;
		path->inquiry.len = sizeof(path->inquiry_data);
		put_unaligned_be16(path->inquiry.len, path->inquiry.cdb + 3);
	}
	err = srp_internal_send(target->internal_ch, &path->inquiry);
	if (err)
		return err;
	path->asking = true;
	guard(spinlock_irqsave)(&target->lock);
	path->wanted = false;
	return 0;
}

/* Returns the pause after which there is more to send, or 0 if only an answer can bring more. */
static unsigned long srp_send_inquiries(struct srp_target *target)
{
	struct srp_path *path, *next;
	unsigned long pause = 0;
	LIST_HEAD(sent);
	int err = 0;

	list_for_each_entry_safe(path, next, &target->paths, target_entry) {
		err = srp_send_inquiry(path);
		if (!err)
			list_move_tail(&path->target_entry, &sent);
		else if (err == -EINPROGRESS)
			pause = pause ?: HZ;
		else if (err != -ENOENT)
			pause = msecs_to_jiffies(SRP_CREDIT_PAUSE_MS);
		if (err == -EBUSY || err == -EAGAIN)
			break;
	}
	list_splice_tail(&sent, &target->paths);
	if (err != -EAGAIN)
		srp_internal_unreserve(target->internal_ch);
	return pause;
}

/*
 * A target reports one change on each of its units, and to ask all of them each time would be
 * quadratic. So a unit that has just been asked is asked again for its next command, or later.
 */
static void srp_heed_lun_change(struct srp_target *target)
{
	struct srp_path *path;

	guard(spinlock_irqsave)(&target->lock);
	if (!target->luns_changed)
		return;
	list_for_each_entry(path, &target->paths, target_entry) {
		if (srp_path_is_nameless(path))
			continue;
		path->suspect = true;
		srp_path_update_gate(path);
		/* An answer that is on its way may be older than the change. */
		if (!path->checked)
			srp_path_recheck(path);
	}
	target->luns_changed = false;
	atomic_dec(&target->stops);
}

void srp_path_work(struct work_struct *work)
{
	struct srp_target *target = container_of(work, struct srp_target, path_work.work);
	struct srp_path *path;
	unsigned long pause;

	guard(mutex)(&srp_lu_mutex);
	srp_heed_lun_change(target);
	list_for_each_entry(path, &target->paths, target_entry) {
		/* Pairs with srp_inquiry_done(). */
		if (!path->asking || !smp_load_acquire(&path->answered))
			continue;
		path->asking = false;
		if (path->inquiry.cdb[0] == INQUIRY)
			srp_judge_inquiry(path);
		else
			srp_judge_test(path);
	}
	pause = target->internal_ch ? srp_send_inquiries(target) : 0;
	if (pause)
		queue_delayed_work(srp_timer_wq, &target->path_work, pause);
}

/* If sd's probe fails, sd keeps a size of 0, or believes that there is no write cache. */
static void srp_heed_cut_probe(struct srp_path *path)
{
	struct srp_target *target = path->target;

	if (path->probe_cut && path->sdev->type == TYPE_DISK &&
	    (target->io_failed || srp_target_fails_at_once(target)))
		path->reprobe = true;
	srp_path_update_gate(path);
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
		srp_path_recheck(path);
		if (path->lu && srp_path_is_nameless(path))
			WRITE_ONCE(path->verdict, srp_same_gid(&path->scanned_gid, &target->gid) ?
				   SRP_LU_NAMELESS : SRP_LU_MOVED);
		if (!target->internal_ch && jiffies - path->probed_at < SRP_PROBE_TIME)
			path->probe_cut = true;
		srp_heed_cut_probe(path);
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
	struct srp_path *path;

	guard(mutex)(&srp_lu_mutex);
	WRITE_ONCE(target->internal_ch, ch);
	target->gid = *gid;
	srp_paths_uncheck(target, expected_for);
	list_for_each_entry(path, &target->paths, target_entry)
		if (path->lu)
			srp_reservation_attach(path);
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
		if (!path->lu || !path->lu->named)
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

/* The target is live again. Report, and start, what has been waiting for that. */
void srp_paths_resume(struct srp_target *target)
{
	struct srp_path *path;

	guard(mutex)(&srp_lu_mutex);
	list_for_each_entry(path, &target->paths, target_entry) {
		srp_path_announce(path);
		if (path->lu && !READ_ONCE(path->lu->open))
			srp_lu_kick(path->lu);
		guard(spinlock_irqsave)(&target->lock);
		srp_heed_cut_probe(path);
		path->probe_cut = false;
	}
	guard(spinlock_irqsave)(&target->lock);
	target->io_failed = false;
}

/* The admin vouches for a unit that has moved. */
void srp_path_accept(struct srp_path *path)
{
	guard(mutex)(&srp_lu_mutex);
	if (!path->lu)
		return;
	scoped_guard(spinlock_irqsave, &path->target->lock) {
		if (path->verdict != SRP_LU_MOVED)
			break;
		path->scanned_gid = path->target->gid;
		WRITE_ONCE(path->verdict, SRP_LU_NAMELESS);
		srp_path_update_gate(path);
	}
	srp_reservation_accept(path);
	srp_path_announce(path);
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
	srp_path_heed_suspicion(path);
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

/* Returns the path of @sdev with a reference, or NULL if the device has been deleted. */
static struct srp_path *srp_path_of(struct scsi_device *sdev)
{
	guard(mutex)(&srp_lu_mutex);
	return srp_path_get(sdev->hostdata);
}

/* Have sd read a disk's properties again, if a loss has cut its probe or come before it. */
void srp_path_reprobe(struct scsi_device *sdev)
{
	struct srp_target *target = shost_priv(sdev->host);
	unsigned int generation = READ_ONCE(target->generation);
	struct srp_path *path = srp_path_of(sdev);

	if (!path)
		return;
	if (sdev->type == TYPE_DISK && (READ_ONCE(path->reprobe) || !sdev->sector_size) &&
	    srp_path_await_check(sdev) && READ_ONCE(sdev->sdev_state) == SDEV_RUNNING) {
		compat_rescan_device(sdev);
		/* An fsync may have sent no flush meanwhile. */
		if (srp_path_await_check(sdev))
			srp_path_flush(path, target->command_timeout);
		guard(spinlock_irqsave)(&target->lock);
		if (target->generation == generation)
			path->reprobe = false;
		srp_path_update_gate(path);
	}
	srp_path_put(path);
}

/* Empty the write cache of each disk. Returns 0, or -EIO if one may still hold data. */
int srp_paths_flush(struct srp_target *target, unsigned long deadline)
{
	struct scsi_device *sdev;
	int err = 0;

	shost_for_each_device(sdev, target->owner.host) {
		struct srp_path *path = sdev->type == TYPE_DISK ? srp_path_of(sdev) : NULL;
		long left = deadline - jiffies;

		if (!path)
			continue;
		if (READ_ONCE(path->written) && !srp_is_foreign(READ_ONCE(path->verdict)) &&
		    (left <= 0 || srp_path_flush(path, left))) {
			sdev_printk(KERN_WARNING, sdev, "ib_srp: cannot flush the write cache\n");
			err = -EIO;
		}
		srp_path_put(path);
	}
	return err;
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
	path->probed_at = jiffies - SRP_PROBE_TIME;
	path->failed_at = jiffies;
	path->ready_since = jiffies;
	path->ready_at = jiffies;
	kref_init(&path->ref);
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
		scoped_guard(spinlock_irqsave, &target->lock) {
			WRITE_ONCE(path->verdict, SRP_LU_UNREAD);
			srp_path_recheck(path);
		}
		if (scsi_device_supports_vpd(sdev))
			break;
		path->page = SRP_VPD_SERIAL;
		path->asked_epoch = path->epoch;
		srp_seen.len = 0;
		srp_learn_identity(path, &srp_seen);
	}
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
		list_del_init(&path->target_entry);
		if (path->lu)
			srp_lu_leave(path);
		guard(spinlock_irqsave)(&target->lock);
		sdev->hostdata = NULL;
	}
	wake_up_all(&target->owner.wait);
	kref_put(&path->ref, srp_path_release);
}

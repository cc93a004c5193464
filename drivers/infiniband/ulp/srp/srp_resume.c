// SPDX-License-Identifier: GPL-2.0
/*
 * One work item for each target asks its units who they are, and ends the holds
 * of its writes: when the grace is over, or when a fence has returned.
 *
 * A fence is a TEST UNIT READY with the ORDERED attribute, which returns only
 * when the commands before it in the unit's task set have ended. Any path that
 * has opted in may carry it, so the units of all targets share one mutex. No
 * command takes that.
 */
#include <linux/hashtable.h>
#include <linux/jhash.h>
#include "srp_resume.h"
#include "srp_work.h"

/* A fence orders only what has reached the task set, so give the old write time to. */
#define MIN_HOLD	(HZ / 4)
#define FENCE_PAUSE	(HZ / 10)
#define CREDIT_PAUSE	msecs_to_jiffies(10)
#define FIRST_CHECK	HZ
#define ANSWER_TIMEOUT	(5 * HZ)	/* of a probe that somebody sleeps on */
#define ABORTED_BITS	12

static DEFINE_MUTEX(srp_units_mutex);
/* The units that may carry a fence, by identity. */
static DEFINE_HASHTABLE(srp_fencing_units, 8);
/*
 * The units that have had an abort or a reset, by a hash of their identity. LIO
 * then counts the aborted command as running for ever, and one ORDERED command
 * would stop the unit for good. So these get no fence, even on a later host.
 */
static DECLARE_BITMAP(srp_aborted_units, 1 << ABORTED_BITS);

/* Too large for a stack. Guarded by the mutex. */
static struct {
	u8 data[SRP_PROBE_DATA_LEN];
	struct srp_identity identity;
} scratch;

static void srp_resume_kick(struct srp_resume *resume)
{
	mod_delayed_work(srp_wq[SRP_WQ_TIMER], &resume->work, 0);
}

static void srp_resume_probe_answered(void *resume)
{
	srp_resume_kick(resume);
}

static void note_change(struct srp_resume *resume)
{
	WRITE_ONCE(resume->changes, resume->changes + 1);
	wake_up_all(resume->wait);
}

/* What somebody waits for. It is tested under the mutex. */
struct srp_resume_wait {
	bool (*done)(struct srp_resume *resume, struct srp_unit *unit);
	struct scsi_device *sdev;	/* optional; it may lose its unit meanwhile */
	bool (*give_up)(void *context);	/* optional; tested whenever resume->wait is woken */
	void *context;
};

/* Returns with the mutex held, and true if what was waited for has happened. */
static bool wait_and_lock(struct srp_resume *resume, const struct srp_resume_wait *wait, long left)
{
	unsigned int changes;

	for (;;) {
		mutex_lock(&srp_units_mutex);
		if (wait->done(resume, wait->sdev ? wait->sdev->hostdata : NULL))
			return true;
		if (!left || (wait->give_up && wait->give_up(wait->context)))
			return false;
		changes = resume->changes;
		mutex_unlock(&srp_units_mutex);
		left = wait_event_idle_timeout(*resume->wait,
					       READ_ONCE(resume->changes) != changes ||
					       (wait->give_up && wait->give_up(wait->context)),
					       left);
	}
}

static u32 twins_key(const struct srp_unit *unit)
{
	return unit->identity.len ? jhash(unit->identity.bytes, unit->identity.len, 0) :
				    unit->sdev->lun;
}

static unsigned int aborted_bit(const struct srp_unit *unit)
{
	return hash_32(twins_key(unit), ABORTED_BITS);
}

/* Its identity, or its lack of one, is known from here on. */
static void enrol(struct srp_unit *unit)
{
	unit->home = unit->resume->gid;
	if (unit->resume->fences)
		hash_add(srp_fencing_units, &unit->twins, twins_key(unit));
}

static bool same_gid(const union ib_gid *a, const union ib_gid *b)
{
	return !memcmp(a, b, sizeof(*a));
}

/* Another back end may have the same disk, but it has a task set of its own. */
static bool shares_task_set(const struct srp_unit *carrier, const struct srp_unit *holder,
			    const struct srp_hold *hold)
{
	if (carrier == holder)
		return same_gid(&hold->sent_to, &carrier->resume->gid);
	if (carrier->resume->has_standbys || holder->resume->has_standbys)
		return false;
	return holder->identity.len && holder->identity.len == carrier->identity.len &&
	       !memcmp(holder->identity.bytes, carrier->identity.bytes, holder->identity.len) &&
	       same_gid(&hold->sent_to, &holder->home) &&
	       same_gid(&carrier->resume->gid, &carrier->home);
}

static bool can_fence(const struct srp_unit *carrier, const struct srp_unit *holder,
		      const struct srp_hold *hold, unsigned long sent_at)
{
	return time_after(sent_at, hold->since + MIN_HOLD) &&
	       shares_task_set(carrier, holder, hold);
}

static void end_hold(struct srp_unit *unit, struct srp_hold *hold)
{
	srp_hold_end(&unit->holds, hold);
	if (list_empty(&unit->holds.list))
		list_del_init(&unit->holding_entry);
	note_change(unit->resume);
}

static void fence_answered(struct srp_unit *carrier, const struct srp_probe_answer *answer)
{
	struct srp_hold *hold, *next;
	struct srp_unit *holder;

	/* A command that reports a unit attention has not been through the task set. */
	if (srp_unit_keep_attention(carrier, answer) || answer->status != SAM_STAT_GOOD)
		return;
	hash_for_each_possible(srp_fencing_units, holder, twins, twins_key(carrier)) {
		list_for_each_entry_safe(hold, next, &holder->holds.list, entry) {
			if (!can_fence(carrier, holder, hold, carrier->fence_sent_at))
				continue;
			WRITE_ONCE(holder->resume->fenced, holder->resume->fenced + 1);
			end_hold(holder, hold);
		}
	}
}

static void reap_answers(struct srp_resume *resume)
{
	struct srp_probe_answer answer;

	while (srp_probe_reap(resume->ch, &answer, scratch.data)) {
		struct srp_unit *unit = answer.context;
		bool unread;

		if (!unit)
			continue;
		unread = unit->verdict == SRP_UNIT_UNREAD;
		if (unit->probe == SRP_UNIT_FENCING)
			fence_answered(unit, &answer);
		else
			srp_unit_inquiry_answered(unit, &answer, scratch.data, &scratch.identity);
		unit->probe = SRP_UNIT_IDLE;
		if (unread && unit->verdict != SRP_UNIT_UNREAD)
			enrol(unit);
		if (srp_unit_is_ours(unit))
			WRITE_ONCE(resume->in_use, true);
		note_change(resume);
	}
}

static bool has_work_for(const struct srp_unit *carrier, const struct srp_unit *holder)
{
	struct srp_hold *hold;

	list_for_each_entry(hold, &holder->holds.list, entry)
		if (can_fence(carrier, holder, hold, jiffies))
			return true;
	return false;
}

/* Every path is asked, because one that looks alive may be about to fail as well. */
static void ask_for_fences(struct srp_unit *holder)
{
	struct srp_unit *carrier;

	if (test_bit(aborted_bit(holder), srp_aborted_units))
		return;
	hash_for_each_possible(srp_fencing_units, carrier, twins, twins_key(holder)) {
		if (!carrier->resume->ch || carrier->probe != SRP_UNIT_IDLE ||
		    carrier->fence_wanted || time_before(jiffies, carrier->not_before) ||
		    !srp_unit_is_ours(carrier) || !srp_unit_can_keep_attention(carrier) ||
		    !has_work_for(carrier, holder))
			continue;
		carrier->fence_wanted = true;
		if (carrier->resume != holder->resume)
			srp_resume_kick(carrier->resume);
	}
}

/* Returns the jiffies until there is more to do for @unit's writes. */
static unsigned long tend_holds(struct srp_unit *unit)
{
	struct srp_resume *resume = unit->resume;
	struct srp_hold *hold, *next;

	list_for_each_entry_safe(hold, next, &unit->holds.list, entry) {
		long left = hold->since + resume->grace + 1 - jiffies;

		if (left <= 0) {
			end_hold(unit, hold);
			continue;
		}
		if (!resume->fences)
			return left - left / 8;
		ask_for_fences(unit);
		return min_t(long, left, FENCE_PAUSE / 2);
	}
	return MAX_JIFFY_OFFSET;
}

/* Returns as srp_probe_send(), -ENOENT if it needs none, or -ETIME if it is too soon. */
static int send_probe(struct srp_unit *unit)
{
	struct srp_probe_request request = { .lun = unit->sdev->lun, .context = unit };
	bool inquire = unit->probe == SRP_UNIT_IDLE && srp_unit_needs_inquiry(unit);
	unsigned long now = jiffies;
	int err;

	if (!inquire && !unit->fence_wanted)
		return -ENOENT;
	if (time_before(now, unit->not_before))
		return -ETIME;
	if (inquire)
		srp_unit_describe_inquiry(unit, &request);
	else
		request.ordered = true;
	err = srp_probe_send(unit->resume->ch, &request);
	if (err)
		return err;
	if (inquire) {
		srp_unit_inquiry_sent(unit);
	} else {
		unit->probe = SRP_UNIT_FENCING;
		unit->fence_sent_at = now;
		unit->not_before = now + FENCE_PAUSE;
	}
	unit->fence_wanted = false;
	return 0;
}

/* Returns the jiffies until more can be sent, other than after an answer. */
static unsigned long send_probes(struct srp_resume *resume)
{
	unsigned long delay = MAX_JIFFY_OFFSET;
	struct srp_unit *unit, *next;
	LIST_HEAD(sent);
	int err = 0;

	list_for_each_entry_safe(unit, next, &resume->units, entry) {
		err = send_probe(unit);
		if (!err)
			list_move_tail(&unit->entry, &sent);
		else if (err == -ETIME || err == -EAGAIN)
			delay = CREDIT_PAUSE;
		if (err == -EBUSY || err == -EAGAIN)
			break;
	}
	list_splice_tail(&sent, &resume->units);
	if (err != -EAGAIN)
		srp_probe_unreserve(resume->ch);
	return delay;
}

static void srp_resume_work(struct work_struct *work)
{
	struct srp_resume *resume = container_of(work, struct srp_resume, work.work);
	struct srp_memory_scope scope = srp_memory_enter(true);
	unsigned long delay = MAX_JIFFY_OFFSET;
	struct srp_unit *unit, *next;

	scoped_guard(mutex, &srp_units_mutex) {
		if (resume->ch)
			reap_answers(resume);
		list_for_each_entry_safe(unit, next, &resume->holding, holding_entry)
			delay = min(delay, tend_holds(unit));
		if (resume->ch)
			delay = min(delay, send_probes(resume));
	}
	if (delay != MAX_JIFFY_OFFSET)
		queue_delayed_work(srp_wq[SRP_WQ_TIMER], &resume->work, delay);
	srp_memory_leave(scope);
}

void srp_resume_init(struct srp_resume *resume, const struct srp_options *options,
		     wait_queue_head_t *wait)
{
	resume->grace = msecs_to_jiffies(options->write_grace_ms);
	resume->fences = options->write_fence == SRP_FENCE_ORDERED;
	resume->has_standbys = options->standby.count;
	resume->wait = wait;
	INIT_DELAYED_WORK(&resume->work, srp_resume_work);
	INIT_LIST_HEAD(&resume->units);
	INIT_LIST_HEAD(&resume->holding);
}

/* There is no session any more, and no unit. */
void srp_resume_stop(struct srp_resume *resume)
{
	cancel_delayed_work_sync(&resume->work);
}

static void uncheck_units(struct srp_resume *resume, unsigned long expected_for)
{
	struct srp_unit *unit;
	bool in_use = false;

	list_for_each_entry(unit, &resume->units, entry) {
		if (unit->probe == SRP_UNIT_FENCING)
			unit->fence_doubt_until = jiffies + resume->grace;
		srp_unit_uncheck(unit, expected_for);
		in_use |= srp_unit_is_ours(unit);
	}
	WRITE_ONCE(resume->in_use, in_use);
	note_change(resume);
}

/**
 * srp_resume_attach() - start checking the units, on a new session
 * @resume: without a session
 * @ch: its first channel
 * @gid: the port that it leads to
 * @expected_for: how long I/O waits for a unit that is absent
 */
void srp_resume_attach(struct srp_resume *resume, struct srp_channel *ch, const union ib_gid *gid,
		       unsigned long expected_for)
{
	guard(mutex)(&srp_units_mutex);
	resume->ch = ch;
	resume->gid = *gid;
	uncheck_units(resume, expected_for);
	srp_probe_listen(ch, srp_resume_probe_answered, resume);
	srp_resume_kick(resume);
}

/* Close the gates. A grace period of RCU has to pass before the next session gets commands. */
void srp_resume_detach(struct srp_resume *resume)
{
	guard(mutex)(&srp_units_mutex);
	srp_probe_listen(resume->ch, NULL, NULL);
	resume->ch = NULL;
	uncheck_units(resume, 0);
}

static enum srp_search search_units(struct srp_resume *resume)
{
	enum srp_search search = SRP_SEARCH_FOUND;
	struct srp_unit *unit;

	list_for_each_entry(unit, &resume->units, entry) {
		if (!unit->identity.len)
			continue;
		if (srp_unit_is_ours(unit))
			return SRP_SEARCH_FOUND;
		if (!READ_ONCE(unit->checked))
			search = SRP_SEARCH_UNDECIDED;
		else if (search == SRP_SEARCH_FOUND)
			search = SRP_SEARCH_NOT_FOUND;
	}
	return search;
}

static bool search_is_decided(struct srp_resume *resume, struct srp_unit *unit)
{
	return search_units(resume) != SRP_SEARCH_UNDECIDED;
}

/* Whether this session leads to the target that was scanned. With @give_up, waits for a while. */
enum srp_search srp_resume_search(struct srp_resume *resume, bool (*give_up)(void *context),
				  void *context)
{
	const struct srp_resume_wait wait = { search_is_decided, NULL, give_up, context };
	enum srp_search search;

	wait_and_lock(resume, &wait, give_up ? ANSWER_TIMEOUT : 0);
	search = search_units(resume);
	mutex_unlock(&srp_units_mutex);
	return search;
}

/* The session leads to another port than the last did. */
void srp_resume_warn_of_move(struct srp_resume *resume)
{
	struct srp_unit *unit;

	guard(mutex)(&srp_units_mutex);
	list_for_each_entry(unit, &resume->units, entry)
		if (unit->verdict == SRP_UNIT_NAMELESS)
			sdev_printk(KERN_WARNING, unit->sdev,
				    "ib_srp: moved to %pI6c, and has no identity by which to tell that it is the same disk\n",
				    &resume->gid);
}

int srp_resume_add_unit(struct srp_resume *resume, struct scsi_device *sdev)
{
	struct srp_unit *unit = kzalloc(sizeof(*unit), GFP_KERNEL);

	if (!unit)
		return -ENOMEM;
	srp_unit_init(unit, sdev);
	unit->resume = resume;
	guard(mutex)(&srp_units_mutex);
	sdev->hostdata = unit;
	list_add(&unit->entry, &resume->units);
	return 0;
}

static bool check_is_over(struct srp_resume *resume, struct srp_unit *unit)
{
	return !unit || !resume->ch || READ_ONCE(unit->checked);
}

static bool await_check(struct srp_resume *resume, struct scsi_device *sdev, long timeout)
{
	bool ours;

	wait_and_lock(resume, &(struct srp_resume_wait) { check_is_over, sdev }, timeout);
	ours = sdev->hostdata && srp_unit_is_ours(sdev->hostdata);
	mutex_unlock(&srp_units_mutex);
	return ours;
}

/* Returns whether the unit is ours, after waiting a while for its verdict. */
bool srp_resume_await_check(struct srp_resume *resume, struct scsi_device *sdev)
{
	return await_check(resume, sdev, ANSWER_TIMEOUT);
}

/* Also sees to it that no further fence is sent. */
static bool fences_are_over(struct srp_resume *resume, struct srp_unit *unit)
{
	struct srp_unit *twin;
	bool over = true;

	if (!unit)
		return true;
	__set_bit(aborted_bit(unit), srp_aborted_units);
	hash_for_each_possible(srp_fencing_units, twin, twins, twins_key(unit)) {
		if (twins_key(twin) != twins_key(unit))
			continue;
		twin->fence_wanted = false;
		over &= twin->probe != SRP_UNIT_FENCING &&
			!time_in_range_open(jiffies, twin->fence_doubt_until - twin->resume->grace,
					    twin->fence_doubt_until);
	}
	return over;
}

/* An abort or a reset is to be sent. Returns false if a fence may be waiting for its victim. */
bool srp_resume_allow_task_mgmt(struct srp_resume *resume, struct scsi_device *sdev)
{
	bool over = wait_and_lock(resume, &(struct srp_resume_wait) { fences_are_over, sdev },
				  ANSWER_TIMEOUT);

	mutex_unlock(&srp_units_mutex);
	return over;
}

/* We keep our own copy of the identity, since a rescan refreshes the midlayer's. */
void srp_resume_scanned_unit(struct scsi_device *sdev)
{
	struct srp_unit *unit = sdev->hostdata;

	scoped_guard(mutex, &srp_units_mutex) {
		srp_unit_scanned(unit);
		if (unit->verdict == SRP_UNIT_NAMELESS) {
			enrol(unit);
			WRITE_ONCE(unit->resume->in_use, true);
			return;
		}
	}
	srp_resume_kick(unit->resume);
	/* The gate would do, but the midlayer tries that only every few milliseconds. */
	await_check(unit->resume, sdev, FIRST_CHECK);
}

/* It has no commands any more. */
void srp_resume_remove_unit(struct scsi_device *sdev)
{
	struct srp_unit *unit = sdev->hostdata;

	/* The midlayer also destroys a device that we have refused. */
	if (!unit)
		return;
	scoped_guard(mutex, &srp_units_mutex) {
		if (unit->resume->ch)
			srp_probe_forget(unit->resume->ch, unit);
		hash_del(&unit->twins);
		list_del(&unit->entry);
		sdev->hostdata = NULL;
		note_change(unit->resume);
	}
	kfree(unit);
}

/* For queuecommand. Returns as srp_unit_admit(). */
int srp_resume_admit(struct scsi_cmnd *scmd)
{
	struct srp_unit *unit = scmd->device->hostdata;
	bool ask = false;
	int err = srp_unit_admit(unit, scmd, !READ_ONCE(unit->resume->in_use), &ask);

	if (ask)
		srp_resume_kick(unit->resume);
	return err;
}

/* Take over a command whose QP has stopped, if it is in doubt. */
bool srp_resume_hold(struct srp_resume *resume, struct scsi_cmnd *scmd)
{
	struct srp_unit *unit = scmd->device->hostdata;

	if (!resume->grace || !srp_changes_medium(scmd))
		return false;
	guard(mutex)(&srp_units_mutex);
	srp_hold_begin(&unit->holds, scmd, &resume->gid);
	if (list_empty(&unit->holding_entry))
		list_add_tail(&unit->holding_entry, &resume->holding);
	WRITE_ONCE(resume->held, resume->held + 1);
	srp_resume_kick(resume);
	return true;
}

void srp_resume_await_command(struct srp_resume *resume, struct scsi_cmnd *scmd)
{
	wait_event_idle(*resume->wait, !srp_is_held(scmd));
	/* A hold ends under the mutex, so after this we are done with the command. */
	mutex_lock(&srp_units_mutex);
	mutex_unlock(&srp_units_mutex);
}

static bool unit_holds_nothing(struct srp_resume *resume, struct srp_unit *unit)
{
	return !unit || list_empty(&unit->holds.list);
}

static bool nothing_is_held(struct srp_resume *resume, struct srp_unit *unit)
{
	return list_empty(&resume->holding);
}

/* Wait until @sdev has no write in doubt; or, without one, until no unit has. */
void srp_resume_await_writes(struct srp_resume *resume, struct scsi_device *sdev)
{
	const struct srp_resume_wait wait = { sdev ? unit_holds_nothing : nothing_is_held, sdev };

	wait_and_lock(resume, &wait, MAX_SCHEDULE_TIMEOUT);
	mutex_unlock(&srp_units_mutex);
}

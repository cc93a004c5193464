// SPDX-License-Identifier: GPL-2.0
/* The gate is ours and not a device state, because srp_reconnect_rport() revives offline disks. */
#include <scsi/scsi_common.h>

#include "srp_unit.h"

#define RETRY_PAUSE		(HZ / 10)
#define UNASKED_TRIES		10	/* after these, only a waiting command has it asked again */
#define ASC_NO_SUCH_LUN		0x25

static const char *const verdict_names[] = {
	[SRP_UNIT_UNREAD] = "checking",
	[SRP_UNIT_NAMELESS] = "none",
	[SRP_UNIT_SAME] = "same",
	[SRP_UNIT_DIFFERENT] = "different",
	[SRP_UNIT_ABSENT] = "absent",
};

static bool is_foreign(enum srp_verdict verdict)
{
	return verdict == SRP_UNIT_DIFFERENT || verdict == SRP_UNIT_ABSENT;
}

static bool is_ours(const struct srp_unit *unit)
{
	return unit->checked && !is_foreign(unit->verdict);
}

static void update_gate(struct srp_unit *unit)
{
	lockdep_assert_held(&unit->lock);
	WRITE_ONCE(unit->open, is_ours(unit) && !unit->attention_count);
}

static void uncheck(struct srp_unit *unit)
{
	unit->checked = unit->verdict == SRP_UNIT_NAMELESS;
	unit->unchecked_since = jiffies;
	update_gate(unit);
}

/* @unit must be zeroed. The scan's own commands pass. */
void srp_unit_init(struct srp_unit *unit, struct scsi_device *sdev)
{
	spin_lock_init(&unit->lock);
	INIT_LIST_HEAD(&unit->holding_entry);
	INIT_LIST_HEAD(&unit->holds.list);
	unit->sdev = sdev;
	unit->not_before = jiffies;
	unit->fence_doubt_until = jiffies;
	unit->page = SRP_VPD_DESIGNATORS;
	unit->verdict = SRP_UNIT_NAMELESS;
	unit->checked = true;
	unit->open = true;
}

/* The scan has found a device here. Its identity is read before any I/O, if it may have one. */
void srp_unit_scanned(struct srp_unit *unit)
{
	guard(spinlock_bh)(&unit->lock);
	if (scsi_device_supports_vpd(unit->sdev))
		unit->verdict = SRP_UNIT_UNREAD;
	uncheck(unit);
}

/* The session changes. A target that is starting up may take @expected_for to map the unit. */
void srp_unit_uncheck(struct srp_unit *unit, unsigned long expected_for)
{
	unit->probe = SRP_UNIT_IDLE;
	unit->fence_wanted = false;
	unit->failures = 0;
	unit->not_before = jiffies;
	guard(spinlock_bh)(&unit->lock);
	unit->expected_until = jiffies + expected_for;
	uncheck(unit);
}

/* These touch no medium, and a target reports no unit attention on them. */
static bool only_describes(const struct scsi_cmnd *scmd)
{
	return scmd->cmnd[0] == INQUIRY || scmd->cmnd[0] == REPORT_LUNS ||
	       scmd->cmnd[0] == REQUEST_SENSE;
}

/* A fence has taken a unit attention that was meant for this command. */
static int pass_attention_on(struct srp_unit *unit, struct scsi_cmnd *scmd)
{
	memcpy(scmd->sense_buffer, unit->attentions[0], SCSI_SENSE_BUFFERSIZE);
	memmove(unit->attentions[0], unit->attentions[1],
		--unit->attention_count * sizeof(unit->attentions[0]));
	update_gate(unit);
	scmd->result = SAM_STAT_CHECK_CONDITION;
	scsi_set_resid(scmd, scsi_bufflen(scmd));
	return -EIO;
}

static bool has_waited(const struct srp_unit *unit, struct scsi_cmnd *scmd, unsigned int timeouts)
{
	unsigned long time = (unsigned long)timeouts * scsi_cmd_to_rq(scmd)->timeout;

	return time_after(jiffies, unit->unchecked_since + time) &&
	       time_after(jiffies, scmd->jiffies_at_alloc + time);
}

/* A command that is put off has no timer. Returns the host status to end it with, or DID_OK. */
static u8 check_time(const struct srp_unit *unit, struct scsi_cmnd *scmd, bool may_reset)
{
	/* The error handler has a timer of its own. */
	if (scmd->submitter != SUBMITTED_BY_BLOCK_LAYER)
		return DID_OK;
	/* This starts the error handler, which for an unchecked unit resets the host. */
	if (may_reset && has_waited(unit, scmd, 1))
		return DID_TIME_OUT;
	return scmd->allowed >= 0 && has_waited(unit, scmd, scmd->allowed + 1) ?
	       DID_TRANSPORT_FAILFAST : DID_OK;
}

/* The target's admin may put things right, so a later command has the unit asked again. */
static u8 check_foreign(struct srp_unit *unit, const struct scsi_cmnd *scmd)
{
	unsigned long ask_again_at = unit->asked_at + RETRY_PAUSE;
	bool expected = unit->verdict == SRP_UNIT_ABSENT &&
			time_before(unit->asked_at, unit->expected_until);

	if (time_after_eq(expected ? jiffies : scmd->jiffies_at_alloc, ask_again_at))
		uncheck(unit);
	return unit->checked && !expected ? DID_NO_CONNECT : DID_OK;
}

/**
 * srp_unit_admit() - decide about a command for a unit that is not open
 * @unit: the unit
 * @scmd: the command
 * @may_reset: no other unit is in use, so a new session would cost nothing
 * @ask: set if the unit now needs an INQUIRY
 *
 * Return: 0 to send it, -EBUSY to put it off, or -EIO to end it with the result that it now has.
 */
int srp_unit_admit(struct srp_unit *unit, struct scsi_cmnd *scmd, bool may_reset, bool *ask)
{
	u8 status;

	guard(spinlock_bh)(&unit->lock);
	if (unit->checked && only_describes(scmd))
		return 0;
	if (is_ours(unit))
		return unit->attention_count ? pass_attention_on(unit, scmd) : 0;
	status = unit->checked ? check_foreign(unit, scmd) : check_time(unit, scmd, may_reset);
	if (status != DID_OK) {
		scmd->result = status << 16;
		return -EIO;
	}
	*ask = !unit->checked && !unit->wanted;
	unit->wanted = !unit->checked;
	return -EBUSY;
}

/* Whether this session has shown it to be the one that was scanned, as far as one can tell. */
bool srp_unit_is_ours(struct srp_unit *unit)
{
	guard(spinlock_bh)(&unit->lock);
	return is_ours(unit);
}

/* A unit that was not ours stays so, for the admin, until it has shown otherwise. */
const char *srp_unit_state_name(struct srp_unit *unit)
{
	guard(spinlock_bh)(&unit->lock);
	return verdict_names[unit->checked || is_foreign(unit->verdict) ? unit->verdict :
									  SRP_UNIT_UNREAD];
}

bool srp_unit_needs_inquiry(struct srp_unit *unit)
{
	guard(spinlock_bh)(&unit->lock);
	return !unit->checked && (unit->wanted || unit->failures < UNASKED_TRIES);
}

void srp_unit_describe_inquiry(const struct srp_unit *unit, struct srp_probe_request *request)
{
	request->cdb[0] = INQUIRY;
	request->cdb[1] = 1;
	request->cdb[2] = unit->page;
	put_unaligned_be16(SRP_PROBE_DATA_LEN, request->cdb + 3);
	request->reads = true;
}

void srp_unit_inquiry_sent(struct srp_unit *unit)
{
	unit->probe = SRP_UNIT_INQUIRING;
	guard(spinlock_bh)(&unit->lock);
	unit->wanted = false;
	unit->asked_at = jiffies;
}

static void announce(struct srp_unit *unit, enum srp_verdict verdict)
{
	static const char *const messages[] = {
		[SRP_UNIT_SAME] = "the logical unit that was scanned is back",
		[SRP_UNIT_DIFFERENT] = "this is another logical unit, so it gets no I/O",
		[SRP_UNIT_ABSENT] = "the target has no logical unit here any more",
	};
	char text[32], *environment[] = { text, NULL };

	sdev_printk(KERN_ERR, unit->sdev, "ib_srp: %s\n", messages[verdict]);
	snprintf(text, sizeof(text), "SRP_IDENTITY=%s", verdict_names[verdict]);
	kobject_uevent_env(&unit->sdev->sdev_gendev.kobj, KOBJ_CHANGE, environment);
}

static void give_verdict(struct srp_unit *unit, enum srp_verdict verdict)
{
	enum srp_verdict old = unit->verdict;

	unit->failures = 0;
	scoped_guard(spinlock_bh, &unit->lock) {
		unit->verdict = verdict;
		unit->checked = true;
		unit->wanted = false;
		update_gate(unit);
	}
	if (verdict != old && (is_foreign(verdict) || is_foreign(old)))
		announce(unit, verdict);
}

static bool read_sense(const struct srp_probe_answer *answer, struct scsi_sense_hdr *sense)
{
	return answer->status == SAM_STAT_CHECK_CONDITION &&
	       scsi_normalize_sense(answer->sense, sizeof(answer->sense), sense);
}

/* Returns as srp_identity_parse(), or -EAGAIN if the answer says nothing either way. */
static int read_identity(struct srp_identity *identity, u8 page,
			 const struct srp_probe_answer *answer, const u8 *data)
{
	struct scsi_sense_hdr sense;
	bool has_sense = read_sense(answer, &sense);

	identity->len = 0;
	if (answer->status == SAM_STAT_GOOD || (has_sense && sense.sense_key == RECOVERED_ERROR))
		return srp_identity_parse(identity, page, data, answer->len);
	if (!has_sense || sense.sense_key != ILLEGAL_REQUEST)
		return -EAGAIN;
	return sense.asc == ASC_NO_SUCH_LUN ? -ENXIO : -EPROTO;
}

static void learn(struct srp_unit *unit, const struct srp_identity *identity)
{
	if (identity->len) {
		unit->identity = *identity;
		give_verdict(unit, SRP_UNIT_SAME);
	} else if (unit->page == SRP_VPD_DESIGNATORS) {
		unit->page = SRP_VPD_SERIAL;
		unit->failures = 0;
	} else {
		if (unit->failures)
			sdev_printk(KERN_WARNING, unit->sdev,
				    "ib_srp: cannot read the identity, so reconnects go unchecked\n");
		give_verdict(unit, SRP_UNIT_NAMELESS);
	}
}

void srp_unit_inquiry_answered(struct srp_unit *unit, const struct srp_probe_answer *answer,
			       const u8 *data, struct srp_identity *scratch)
{
	int err = read_identity(scratch, unit->page, answer, data);
	bool unread = unit->verdict == SRP_UNIT_UNREAD;

	srp_unit_keep_attention(unit, answer);
	/* A unit that never gives its identity has to stay usable. */
	if (err == -EAGAIN && (++unit->failures < UNASKED_TRIES || !unread ||
			       answer->status != SAM_STAT_CHECK_CONDITION))
		unit->not_before = jiffies + RETRY_PAUSE;
	else if (unread)
		learn(unit, scratch);
	else if (err == -ENXIO)
		give_verdict(unit, SRP_UNIT_ABSENT);
	else if (srp_identity_matches(&unit->identity, scratch))
		give_verdict(unit, SRP_UNIT_SAME);
	else
		give_verdict(unit, SRP_UNIT_DIFFERENT);
}

bool srp_unit_can_keep_attention(struct srp_unit *unit)
{
	guard(spinlock_bh)(&unit->lock);
	return unit->attention_count < SRP_UNIT_ATTENTIONS;
}

/* If @answer is a unit attention, keep it for the midlayer's next command and return true. */
bool srp_unit_keep_attention(struct srp_unit *unit, const struct srp_probe_answer *answer)
{
	struct scsi_sense_hdr sense;
	unsigned int i;

	if (!read_sense(answer, &sense) || sense.sense_key != UNIT_ATTENTION)
		return false;
	guard(spinlock_bh)(&unit->lock);
	for (i = 0; i < unit->attention_count; i++)
		if (!memcmp(unit->attentions[i], answer->sense, SCSI_SENSE_BUFFERSIZE))
			return true;
	if (i < SRP_UNIT_ATTENTIONS)
		memcpy(unit->attentions[unit->attention_count++], answer->sense,
		       SCSI_SENSE_BUFFERSIZE);
	update_gate(unit);
	return true;
}

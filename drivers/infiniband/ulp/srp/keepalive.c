// SPDX-License-Identifier: GPL-2.0
/* Faults that no event reports and no command's timeout covers. All runs in target->work. */
#include "lu.h"

#define SRP_LONGEST_TICK	(5UL * HZ)
/* While a host is removed, a slow flush may finish, but a dead target must not hold it up. */
#define SRP_REMOVAL_SILENCE	(10 * HZ)
/* Under multipath, silence is looked into so soon, and is trouble after two retransmissions. */
#define SRP_MULTIPATH_TICK	(HZ / 2)
#define SRP_OVERDUE_MS		4400
#define SRP_MAX_BACKOFF		10

/* For each new session. */
void srp_keepalive_start(struct srp_target *target)
{
	target->keepalive = (struct srp_keepalive) { .quiet_since = jiffies, .sent_at = jiffies };
}

bool srp_session_is_busy(const struct srp_session *session)
{
	unsigned int i;

	for (i = 0; i < session->pool->count; i++)
		if (READ_ONCE(session->channels[i]->unanswered))
			return true;
	return false;
}

/* In jiffies; 0 for no keep-alive. */
static unsigned long srp_keepalive_interval(const struct srp_target *target)
{
	unsigned long interval = msecs_to_jiffies(READ_ONCE(target->options.keepalive_ms));

	return target->keepalive.removing ? min_not_zero(interval, (unsigned long)HZ) : interval;
}

/* An unanswered keep-alive keeps its credit, so each further one waits twice as long. */
static bool srp_keepalive_is_due(const struct srp_target *target, const struct srp_channel *ch,
				 unsigned long interval)
{
	u32 unanswered = min_t(u32, READ_ONCE(ch->keepalive.unanswered), SRP_MAX_BACKOFF);

	return time_after_eq(jiffies, target->keepalive.quiet_since + interval) &&
	       (!unanswered ||
		time_after_eq(jiffies, target->keepalive.sent_at + (interval << (unanswered - 1))));
}

/*
 * Only the HCA judges a keep-alive: once that has its acknowledgment the path works, however
 * long the logical unit takes. A command in flight has its own timeout, and might outlast an
 * outage that a keep-alive would not. So by default a busy connection gets one only if all its
 * commands can fail over.
 */
static void srp_keep_alive(struct srp_target *target, struct srp_session *session)
{
	struct srp_keepalive *keepalive = &target->keepalive;
	bool under_io = READ_ONCE(target->options.keepalive_under_io) || keepalive->removing;
	unsigned long interval = srp_keepalive_interval(target);
	u32 i, received = 0;

	for (i = 0; i < session->pool->count; i++)
		received += READ_ONCE(session->channels[i]->received);
	/* The HCA's retries would be over by now, unless the target has posted no receive. */
	if (time_after(jiffies, keepalive->sent_at + target->command_timeout))
		WRITE_ONCE(target->owner.paused, false);
	if (received != keepalive->received) {
		keepalive->received = received;
		keepalive->quiet_since = jiffies;
		return;
	}
	if (keepalive->removing &&
	    time_after_eq(jiffies, keepalive->quiet_since + SRP_REMOVAL_SILENCE)) {
		srp_owner_fail(&target->owner, SRP_LOSS_SUSPECTED, "no answer to a keep-alive");
		return;
	}
	if (srp_session_is_busy(session)) {
		if (srp_session_is_dispensable(target, session))
			interval = min_t(unsigned long, interval, SRP_MULTIPATH_TICK);
		else if (!under_io)
			return;
	}
	if (srp_keepalive_is_due(target, session->channels[0], interval) &&
	    srp_send_keepalive(session->channels[0], !under_io))
		keepalive->sent_at = jiffies;
}

/* Whether the HCA has sent the keep-alive twice more, and still has no acknowledgment. */
bool srp_keepalive_is_overdue(const struct srp_target *target, const struct srp_session *session)
{
	u32 ms = 2 * target->hca_retry_ms / (target->options.tl_retry_count + 1);

	return READ_ONCE(session->channels[0]->keepalive.unacked) &&
	       time_after(jiffies, target->keepalive.sent_at +
			  msecs_to_jiffies(max_t(u32, ms + ms / 64, SRP_OVERDUE_MS)));
}

/* Whether a session that has failed would still seem to work without the keep-alive. */
bool srp_keepalive_found_loss(const struct srp_session *session)
{
	const struct srp_channel *ch = session->channels[0];

	/* On iWARP a send completes when TCP has taken it, which is no acknowledgment. */
	return READ_ONCE(ch->keepalive.unacked) ||
	       (READ_ONCE(ch->keepalive.unanswered) && !srp_session_is_busy(session));
}

/* The channel can send no command, and has none whose response would bring a credit. */
static bool srp_is_starved(const struct srp_channel *ch)
{
	return !srp_channel_has_credit(ch) && !READ_ONCE(ch->unanswered);
}

/* A command that waits for a credit has not started, so it would never time out. */
static void srp_check_credits(struct srp_target *target, struct srp_session *session)
{
	struct srp_keepalive *keepalive = &target->keepalive;
	struct srp_channel *ch = keepalive->starved;
	unsigned int i;

	if (ch && srp_is_starved(ch) && READ_ONCE(ch->received) == keepalive->starved_received) {
		if (time_after(jiffies, keepalive->starved_since + target->command_timeout))
			srp_owner_fail(&target->owner, SRP_LOSS_SUSPECTED,
				       "the target returns no credits");
		return;
	}
	keepalive->starved = NULL;
	for (i = 0; i < session->pool->count; i++) {
		ch = session->channels[i];
		if (srp_is_starved(ch)) {
			keepalive->starved = ch;
			keepalive->starved_received = READ_ONCE(ch->received);
			keepalive->starved_since = jiffies;
			return;
		}
	}
}

/* Fail @session if it is stuck. Returns the jiffies until the next call. */
unsigned long srp_keepalive_tick(struct srp_target *target, struct srp_session *session)
{
	unsigned int i;

	if (srp_target_is_leaving(target) && !target->keepalive.removing) {
		target->keepalive.removing = true;
		target->keepalive.quiet_since = jiffies;
	}
	for (i = 0; i < session->pool->count; i++) {
		struct srp_channel *ch = session->channels[i];

		/* Nobody else polls an idle channel, yet the target may say something on it. */
		if (ch->polled)
			srp_channel_poll(ch);
		/* Some HCAs flush no receive until the failed send's completion has been polled. */
		if (READ_ONCE(ch->unanswered))
			srp_channel_reap(ch);
	}
	srp_check_credits(target, session);
	if (srp_keepalive_interval(target))
		srp_keep_alive(target, session);
	if (!target->multipathed)
		return min_not_zero(srp_keepalive_interval(target), SRP_LONGEST_TICK);
	/* A fail-over may be only a moment away. */
	if (target->trouble == SRP_CUT || READ_ONCE(session->channels[0]->keepalive.unacked))
		return SRP_MULTIPATH_TICK / 10;
	return min_not_zero(srp_keepalive_interval(target), (unsigned long)SRP_MULTIPATH_TICK);
}

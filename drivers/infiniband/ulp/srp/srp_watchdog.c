// SPDX-License-Identifier: GPL-2.0
/* Trouble that no event reports and no command's timeout covers. Runs in the target's work item. */
#include "srp_target.h"

#define LONGEST_TICK_MS	5000

static bool outlasted_a_command(const struct srp_target *target, unsigned long since)
{
	return time_after(jiffies, since + target->command_timeout);
}

static void keep_alive(struct srp_session *session)
{
	struct srp_watchdog *dog = &session->watchdog;
	struct srp_target *target = session->target;
	struct srp_channel *ch = session->channels[0];
	u32 received = READ_ONCE(ch->received);

	if (received != dog->received) {
		dog->received = received;
		dog->quiet_since = jiffies;
	} else if (READ_ONCE(ch->keepalive_waiting)) {
		/* With commands in flight, their timeouts decide how long a target may take. */
		if (outlasted_a_command(target, dog->quiet_since) && !scsi_host_busy(target->host))
			srp_session_fail(session, "no answer to a keep-alive");
	} else if (time_after_eq(jiffies,
				 dog->quiet_since +
				 msecs_to_jiffies(target->options.keepalive_ms))) {
		dog->quiet_since = jiffies;
		srp_send_keepalive(ch);
	}
}

/* It can send no command, and has none whose response would change that. */
static bool is_starved(struct srp_channel *ch)
{
	u32 i;

	if (srp_has_credit(ch))
		return false;
	for (i = 0; i < ch->limits.queue_size; i++)
		if (READ_ONCE(ch->slots[i].state) == SRP_SLOT_SENT)
			return false;
	return true;
}

/* A command that waits for a credit has not started, so it would never time out. */
static void check_credits(struct srp_session *session)
{
	struct srp_watchdog *dog = &session->watchdog;
	struct srp_channel *ch = dog->starved;
	unsigned int i;

	if (ch && is_starved(ch) && READ_ONCE(ch->received) == dog->starved_received) {
		if (outlasted_a_command(session->target, dog->starved_since))
			srp_session_fail(session, "the target returns no credits");
		return;
	}
	dog->starved = NULL;
	for (i = 0; i < session->count; i++) {
		ch = session->channels[i];
		if (is_starved(ch)) {
			dog->starved = ch;
			dog->starved_received = READ_ONCE(ch->received);
			dog->starved_since = jiffies;
			return;
		}
	}
}

/* Fail @session if it is stuck. Returns the jiffies until the next call. */
unsigned long srp_watchdog_tick(struct srp_session *session)
{
	u32 keepalive_ms = session->target->options.keepalive_ms;

	srp_session_poll(session);
	check_credits(session);
	if (keepalive_ms)
		keep_alive(session);
	return msecs_to_jiffies(min_not_zero(keepalive_ms, (u32)LONGEST_TICK_MS));
}

// SPDX-License-Identifier: GPL-2.0
#include "srp_control.h"
#include "srp_watchdog.h"

#define LONGEST_TICK	(5UL * HZ)
#define REMOVAL_SILENCE	(10 * HZ)

/* For each new session. */
void srp_watchdog_start(struct srp_watchdog *dog, const struct srp_options *options,
			unsigned long command_timeout)
{
	*dog = (struct srp_watchdog) {
		.interval = msecs_to_jiffies(options->keepalive_ms),
		.while_busy = options->haste,
		.command_timeout = command_timeout,
		.quiet_since = jiffies,
		.keepalive_at = jiffies,
	};
}

/* The host is being removed. A slow flush may finish, but not hold it up if the target is dead. */
void srp_watchdog_expect_answers(struct srp_watchdog *dog)
{
	if (dog->silence_limit)
		return;
	dog->silence_limit = REMOVAL_SILENCE;
	dog->interval = min_not_zero(dog->interval, (unsigned long)HZ);
	dog->while_busy = true;
	dog->quiet_since = jiffies;
}

static bool is_busy(const struct srp_session *session)
{
	unsigned int i;

	for (i = 0; i < session->pool->count; i++)
		if (READ_ONCE(session->channels[i]->unanswered))
			return true;
	return false;
}

/*
 * Only the HCA judges a keep-alive: once that has its acknowledgment the path
 * works, however long the logical unit takes. A command in flight has its own
 * timeout, and might outlast an outage that a keep-alive would not.
 */
static void keep_alive(struct srp_watchdog *dog, struct srp_session *session)
{
	unsigned long now = jiffies;
	u32 i, received = 0;

	for (i = 0; i < session->pool->count; i++)
		received += READ_ONCE(session->channels[i]->received);
	/* Its retries would be over by now, unless the target has no receive for it. */
	if (time_after(now, dog->keepalive_at + dog->command_timeout))
		WRITE_ONCE(session->owner.paused, false);
	if (received != dog->received) {
		dog->received = received;
		dog->quiet_since = now;
	} else if (dog->silence_limit &&
		   time_after_eq(now, dog->quiet_since + dog->silence_limit)) {
		srp_session_fail(session, SRP_LOSS_SUSPECTED, "no answer to a keep-alive");
	} else if (time_after_eq(now, dog->quiet_since + dog->interval) &&
		   (dog->while_busy || !is_busy(session)) &&
		   srp_send_keepalive(session->channels[0], !dog->while_busy)) {
		dog->keepalive_at = now;
	}
}

/* Whether a failed session owes that to the keep-alive alone, which then @took so long to fail. */
bool srp_watchdog_noticed(const struct srp_watchdog *dog, const struct srp_session *session,
			  unsigned long *took)
{
	enum srp_keepalive_state state = READ_ONCE(session->channels[0]->keepalive);

	*took = state == SRP_KEEPALIVE_SENT ? jiffies - dog->keepalive_at : 0;
	/* On iWARP a send completes when TCP has taken it. */
	return state == SRP_KEEPALIVE_SENT || (state == SRP_KEEPALIVE_ACKED && !is_busy(session));
}

/* It can send no command, and has none whose response would change that. */
static bool is_starved(const struct srp_channel *ch)
{
	return !srp_channel_has_credit(ch) && !READ_ONCE(ch->unanswered);
}

/* A command that waits for a credit has not started, so it would never time out. */
static void check_credits(struct srp_watchdog *dog, struct srp_session *session)
{
	struct srp_channel *ch = dog->starved;
	unsigned int i;

	if (ch && is_starved(ch) && READ_ONCE(ch->received) == dog->starved_received) {
		if (time_after(jiffies, dog->starved_since + dog->command_timeout))
			srp_session_fail(session, SRP_LOSS_SUSPECTED,
					 "the target returns no credits");
		return;
	}
	dog->starved = NULL;
	for (i = 0; i < session->pool->count; i++) {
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
unsigned long srp_watchdog_tick(struct srp_watchdog *dog, struct srp_session *session)
{
	unsigned int i;

	/* Nobody else polls an idle channel, yet the target may have something to say on it. */
	for (i = 0; i < session->pool->count; i++)
		if (session->channels[i]->polled)
			srp_channel_poll(session->channels[i]);
	check_credits(dog, session);
	if (dog->interval)
		keep_alive(dog, session);
	return min_not_zero(dog->interval, LONGEST_TICK);
}

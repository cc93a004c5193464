/* SPDX-License-Identifier: GPL-2.0 */
/* A session: the channels of one login. Every reconnect makes a new one. */
#ifndef SRP_SESSION_H
#define SRP_SESSION_H

#include "srp_channel.h"
#include "srp_route.h"

/* How long a login waits for each answer, when there is no reason to hurry. */
#define SRP_PATIENCE_MS		15000

/* What srp_watchdog_tick() saw last time. */
struct srp_watchdog {
	u32 received;			/* on the first channel */
	unsigned long quiet_since;
	struct srp_channel *starved;
	u32 starved_received;
	unsigned long starved_since;
};

struct srp_session {
	struct srp_target *target;
	struct srp_watchdog watchdog;
	/* The first failure of any channel. Both fields are written under target->lock. */
	bool failed;
	char failure[SRP_MESSAGE_LEN];
	/* Constant once the session is open. Polled channels come last. */
	unsigned int count, polled;
	struct srp_channel *channels[];
};

/* Whether a command could be sent now. */
static inline bool srp_has_credit(const struct srp_channel *ch)
{
	struct srp_credits credits = { READ_ONCE(ch->credits.count) };

	return srp_credits_take(&credits, false);
}

/* srp_session.c */
struct srp_session *srp_session_open(struct srp_target *target, unsigned int patience_ms);
void srp_session_close(struct srp_session *session, u8 host_status);
__printf(2, 3) void srp_session_fail(struct srp_session *session, const char *format, ...);
void srp_session_check_path(struct srp_session *session);
void srp_session_poll(struct srp_session *session);

/* srp_watchdog.c */
unsigned long srp_watchdog_tick(struct srp_session *session);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* Trouble that no event reports and no command's timeout covers. */
#ifndef SRP_WATCHDOG_H
#define SRP_WATCHDOG_H

#include "srp_session.h"

/* Times are in jiffies. */
struct srp_watchdog {
	unsigned long interval;		/* of the keep-alive; 0 for none */
	bool while_busy;		/* send it even with commands in flight */
	unsigned long command_timeout;
	unsigned long silence_limit;	/* after which the session fails; 0 for none */

	/* What the last tick saw. */
	u32 received;
	unsigned long quiet_since, keepalive_at;
	struct srp_channel *starved;
	u32 starved_received;
	unsigned long starved_since;
};

void srp_watchdog_start(struct srp_watchdog *dog, const struct srp_options *options,
			unsigned long command_timeout);
void srp_watchdog_expect_answers(struct srp_watchdog *dog);
unsigned long srp_watchdog_tick(struct srp_watchdog *dog, struct srp_session *session);
bool srp_watchdog_noticed(const struct srp_watchdog *dog, const struct srp_session *session,
			  unsigned long *took);

#endif

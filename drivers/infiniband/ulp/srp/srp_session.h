/* SPDX-License-Identifier: GPL-2.0 */
/* A session: the channels of one login. Every reconnect makes a new one. */
#ifndef SRP_SESSION_H
#define SRP_SESSION_H

#include "srp_channel.h"
#include "srp_route.h"

/* How long a login waits for each answer, when there is no reason to hurry. */
#define SRP_PATIENCE_MS		15000

struct srp_session {
	struct srp_target *target;
	/* The first failure of any channel. The fields after @failed are guarded by target->lock. */
	bool failed;
	char failure[SRP_MESSAGE_LEN];
	/* Constant once the session is open. Polled channels come last. */
	unsigned int count, polled;
	struct srp_channel *channels[];
};

struct srp_session *srp_session_open(struct srp_target *target, unsigned int patience_ms);
void srp_session_close(struct srp_session *session, u8 host_status);
__printf(2, 3) void srp_session_fail(struct srp_session *session, const char *format, ...);
void srp_session_check_path(struct srp_session *session);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The decisions of an outage: when to log in, how long to wait, and when to
 * give up on I/O. No locks and no clock; times are in milliseconds.
 */
#ifndef SRP_RETRY_H
#define SRP_RETRY_H

#include "srp_login.h"

/* Leaves room to add to it. */
#define SRP_NEVER		(S64_MAX / 2)
#define SRP_FIRST_LOGIN_MS	15000
#define SRP_RETRY_JITTER_MS	200

/* An rport's settings, in seconds. A negative one is off. */
struct srp_rport_timeouts {
	int reconnect_delay, fast_io_fail_tmo, dev_loss_tmo;
};

struct srp_loss_report {
	enum srp_loss loss;
	bool haste;		/* the user has chosen how soon a loss is noticed */
	s64 command_due;	/* when the first command that it hit would time out, or never */
	u32 command_ms;		/* a disk's timeout */
	u32 hca_retry_ms;	/* for how long the HCA repeats a packet */
	u32 cm_resend_ms;
};

enum srp_outage_phase {
	SRP_OUTAGE_NONE,
	SRP_OUTAGE_QUIET,	/* the rport's timers have not started */
	SRP_OUTAGE_HOLDING,
	SRP_OUTAGE_FAILING,	/* I/O is failed at once */
	SRP_OUTAGE_LOST,
};

struct srp_retry {
	enum srp_outage_phase phase;
	struct srp_loss_report report;
	struct srp_rport_timeouts armed;	/* as they were when the timers started */
	s64 timers_at;
	s64 hint_at;		/* of the loss, or of good news from the local port */
	s64 tried_at, failed_at;
	s64 answer_due;		/* until then, a silent target may still answer */
	u32 pause_ms;		/* the least time from one login to the next */
	u8 silences, known_silences;
	bool reset_wanted;

	/* For the next login. */
	struct srp_login_timeouts timeouts;
	bool skip_known;
	bool any_channels;
};

void srp_retry_init(struct srp_retry *retry);

/* What has happened. */
void srp_retry_lost(struct srp_retry *retry, s64 now, const struct srp_loss_report *report,
		    const struct srp_rport_timeouts *rport);
bool srp_retry_io_waits(struct srp_retry *retry, s64 since, u32 timeout_ms,
			const struct srp_rport_timeouts *rport);
void srp_retry_trying(struct srp_retry *retry, s64 now, u32 jitter_ms);
void srp_retry_failed(struct srp_retry *retry, s64 now, const struct srp_login_result *result,
		      const struct srp_rport_timeouts *rport);
void srp_retry_wrong_target(struct srp_retry *retry, s64 now, bool at_known);
void srp_retry_advance(struct srp_retry *retry, enum srp_outage_phase phase, s64 now,
		       const struct srp_rport_timeouts *rport);

/* What to do, and when. */
s64 srp_retry_next_login(const struct srp_retry *retry, const struct srp_rport_timeouts *rport);
s64 srp_retry_next_phase(const struct srp_retry *retry, const struct srp_rport_timeouts *rport,
			 enum srp_outage_phase *phase);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* What a login is told, what it tells, and how its session can end. */
#ifndef SRP_LOGIN_H
#define SRP_LOGIN_H

#include "srp_limits.h"
#include "srp_route.h"

/* Where a login ended up: enough to go there again without the SA or a portal. */
struct srp_destination {
	struct ib_redirect to;
	struct sa_path_rec path;
	bool redirected;
	bool by_lid;			/* a redirect chose the LID and the SL, not the SA */
};

/* How long to wait for the answer to a REQ, unless an MRA asks for more. */
struct srp_login_timeouts {
	u32 answer_ms;
	u32 known_ms;			/* at the last good address, if there is another to ask */
};

struct srp_login {
	const struct srp_options *options;
	const struct srp_cm_ops *cm;
	struct net *net;		/* RDMA CM */
	__be64 port_guid;
	struct ib_redirect given;
	unsigned int first_standby;
	struct srp_login_timeouts timeouts;
	/* A first login may lower @limits. Later ones have to fit them. */
	bool reconnect;
	struct srp_limits limits;
	bool reserves;		/* for srp_memory_enter() */
	/* Whether a channel after the first may be left out if it fails, as if it is refused. */
	bool any_channels;

	/* The session's owner. Both are called in any context. */
	void *owner;
	bool (*cancelled)(void *owner);	/* @wait is woken when this becomes true */
	void (*failed)(void *owner);
	wait_queue_head_t *wait;
};

struct srp_login_result {
	char chain[SRP_CHAIN_LEN];
	char cause[SRP_MESSAGE_LEN];	/* of the failure, or of a channel's that was left out */
	unsigned int redirects;
	bool by_standby;
	unsigned int next_standby;	/* after that one */

	/* If it failed. */
	bool refused;
	u16 reject;			/* the reason in the REJ that has ended it, or 0 */
	u32 refusal;			/* the reason in its SRP_LOGIN_REJ, or 0 */
	bool known_silent;		/* the last good address let its short try pass */
	bool partial;			/* the first channel got in */
	u32 waited_ms;			/* for the last answer, unless that was a short try */

	/* If it worked. */
	struct srp_destination end;
	struct srp_limits limits;
	unsigned int channels, polled;	/* that got in; the first count includes the second */
	u8 ack_timeout;			/* of the QP, as an exponent; 0 with the RDMA CM */
	u32 cm_resend_ms;		/* between REQs, with the subnet's own timeouts */
};

enum srp_loss {
	SRP_LOSS_REPORTED,		/* by the target or the HCA, unasked */
	SRP_LOSS_SUSPECTED,		/* only because we looked; no command had suffered */
	SRP_LOSS_RESET,			/* we wanted a new session */
};

#endif

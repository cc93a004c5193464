/* SPDX-License-Identifier: GPL-2.0 */
/* The decisions of the login loop: this answer, at this destination, gives that next step. */
#ifndef SRP_ROUTE_H
#define SRP_ROUTE_H

#include <rdma/ib_class_port_info.h>
#include <rdma/ib_cm.h>
#include <scsi/srp.h>

#include "srp_options.h"

#define SRP_MAX_REDIRECTS	8
/* A target may hold one stale connection for each channel that we once had. */
#define SRP_MAX_STALE_RETRIES	(2 * SRP_MAX_CHANNELS + 1)
#define SRP_CHAIN_LEN		704

/* A REP or a REJ, copied from the wire and not yet checked. */
struct srp_answer {
	bool rejected;
	u16 reason;			/* enum ib_cm_rej_reason */
	u8 ari_len;			/* as claimed, so possibly more than there is */
	u8 ari[IB_CM_REJ_ARI_LENGTH];
	u8 data_len;
	union {
		struct srp_login_rsp rsp;
		struct srp_login_rej rej;
	} data;
};

enum srp_hop_kind {
	SRP_HOP_GIVEN,			/* by the user */
	SRP_HOP_KNOWN,			/* where an earlier login ended up */
	SRP_HOP_STANDBY,		/* given too, in case nobody is at the first address */
	SRP_HOP_CM_REDIRECT,		/* REJ 24 */
	SRP_HOP_PORT_REDIRECT,		/* REJ 25 */
};

struct srp_hop {
	enum srp_hop_kind kind;
	struct ib_redirect to;		/* without a LID, the path has to be looked up */
};

struct srp_route {
	struct srp_hop hops[SRP_MAX_REDIRECTS + 2];	/* the start, and the one too many */
	unsigned int count;
	unsigned int stale_retries;
	bool may_restart;		/* from @given, once, after any failure */
	struct ib_redirect given;
	const struct srp_standbys *standby;
	unsigned int next_standby, standbys_left;
	int error;
	bool no_listener;		/* the error is a REJ 8 */
	bool refused;			/* the error is a REJ that is no redirect */
	u32 refusal;			/* its SRP_LOGIN_REJ reason, if it has one */
	char cause[SRP_MESSAGE_LEN];
};

enum srp_step {
	SRP_STEP_LOOK_UP,		/* the path to the last hop, and then send */
	SRP_STEP_SEND,			/* a REQ to the last hop, with a fresh QP and cm_id */
	SRP_STEP_CONNECTED,
	SRP_STEP_GIVE_UP,
};

static inline const struct srp_hop *srp_route_hop(const struct srp_route *route)
{
	return &route->hops[route->count - 1];
}

enum srp_step srp_route_start(struct srp_route *route, const struct ib_redirect *given,
			      const struct ib_redirect *known);
void srp_route_use_standbys(struct srp_route *route, const struct srp_standbys *standby,
			    unsigned int first);
enum srp_step srp_route_follow(struct srp_route *route, const struct srp_answer *answer);
__printf(3, 4) int srp_route_error(struct srp_route *route, int error, const char *format, ...);
void srp_route_clear_error(struct srp_route *route);
enum srp_step srp_route_failed(struct srp_route *route);
void srp_route_adapt_path(const struct srp_route *route, struct sa_path_rec *path);
void srp_route_end(const struct srp_route *route, const struct sa_path_rec *path,
		   struct ib_redirect *end);
void srp_route_take_path(struct srp_route *route, const struct sa_path_rec *path, bool is_given);
int srp_route_print(const struct srp_route *route, char *text, size_t size);

#endif

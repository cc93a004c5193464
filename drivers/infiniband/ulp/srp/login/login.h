/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Logging in. A session is the connections of one login, one for each channel.
 * This folder may use io/, and knows neither the target nor the midlayer.
 */
#ifndef SRP_LOGIN_H
#define SRP_LOGIN_H

#include <linux/sched/mm.h>
#include <rdma/ib_class_port_info.h>
#include <rdma/ib_cm.h>
#include <rdma/rdma_cm.h>

#include "../io/io.h"

/* redirect.c */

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
	unsigned int given_misses;	/* 1 if @given was not found, and is owed a second look */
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
enum srp_step srp_route_looked_up(struct srp_route *route, int error);
enum srp_step srp_route_follow(struct srp_route *route, const struct srp_answer *answer);
__printf(3, 4) int srp_route_error(struct srp_route *route, int error, const char *format, ...);
void srp_route_clear_error(struct srp_route *route);
enum srp_step srp_route_failed(struct srp_route *route);
void srp_route_adapt_path(const struct srp_route *route, struct sa_path_rec *path);
void srp_route_end(const struct srp_route *route, const struct sa_path_rec *path,
		   struct ib_redirect *end);
void srp_route_take_path(struct srp_route *route, const struct sa_path_rec *path, bool is_given);
int srp_route_print(const struct srp_route *route, char *text, size_t size);

/* What a login is told, and what it tells. */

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
	struct srp_standbys standby;
	unsigned int first_standby;
	struct srp_login_timeouts timeouts;
	/* A first login may lower @limits. Later ones have to fit them. */
	bool reconnect;
	struct srp_limits limits;
	bool reserves;			/* for srp_memory_enter() */
	/* Whether a channel after the first may be left out if it fails, as if it is refused. */
	bool any_channels;

	struct srp_owner *owner;
	bool cancelled;			/* by the target, which then wakes the owner's queue */
	bool silent;			/* set by a login whose REQ goes unanswered for a second */
};

static inline bool srp_login_cancelled(const struct srp_login *login)
{
	return READ_ONCE(login->cancelled);
}

struct srp_memory_scope {
	unsigned int noio, noreclaim;
	bool reserves;
};

/*
 * Reclaim may be waiting for the disk that we are bringing back, so start no I/O for memory.
 * If all that can be reclaimed has to be written through us, such an allocation waits for ever.
 * With @reserves it waits for nothing: it succeeds or it fails.
 */
static inline struct srp_memory_scope srp_memory_enter(bool reserves)
{
	struct srp_memory_scope scope = { .noio = memalloc_noio_save(), .reserves = reserves };

	if (reserves)
		scope.noreclaim = memalloc_noreclaim_save();
	return scope;
}

static inline void srp_memory_leave(struct srp_memory_scope scope)
{
	if (scope.reserves)
		memalloc_noreclaim_restore(scope.noreclaim);
	memalloc_noio_restore(scope.noio);
}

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
	bool silent;			/* the target, or the SA, did not answer */

	/* If it worked. */
	struct srp_destination end;
	unsigned int channels, polled;	/* that got in; the first count includes the second */
	u8 ack_timeout;			/* of the QP, as an exponent; 0 if the RDMA CM chose it */
};

/* conn.c, connect.c, cm_ib.c and cm_rdma.c */

#define SRP_RESPONDER_RESOURCES	4
#define SRP_RNR_RETRY_FOR_EVER	7
#define SRP_CM_RETRIES		15

/*
 * One channel's dealings with a connection manager. The CM's callback fills in @status and
 * @answer and then sets @done; the login reads them only after that.
 */
struct srp_conn {
	struct srp_login *login;
	struct srp_channel *ch;
	bool first;			/* of its session */
	struct srp_route route;
	struct sa_path_rec path;	/* IB CM: to the last hop */
	struct srp_login_req request;
	u32 recv_len;			/* RDMA CM: the longest IU that the target may send */
	union {
		struct ib_cm_id *ib;
		struct rdma_cm_id *rdma;
	} id;
	u16 pkey_index, pkey;		/* IB CM: the table entry that the QP uses */
	u8 ack_timeout;			/* of the QP, as an exponent */
	u32 cm_resend_ms;		/* IB CM: between two REQs */

	bool done;
	u32 delay_ms;			/* that the target has asked for, in an MRA */
	bool established;
	bool closing;
	int status;
	struct srp_answer answer;

	u32 waited_ms;
	u32 silent_ms;			/* waited in vain, other than in a short try */
	bool known_silent;
	/* For a channel that logs in beside others. */
	const struct srp_destination *known;
	struct work_struct work;
};

/* The two connection managers. An operation that fails says why with srp_route_error(). */
struct srp_cm_ops {
	/* Find the path to the last hop. If @brief, there is an old one to use. Optional. */
	int (*look_up)(struct srp_conn *conn, bool brief);
	/* Send the login request from a fresh cm_id and QP. The answer sets conn->done. */
	int (*send_request)(struct srp_conn *conn);
	/* After a REP: make the QP ready, with its receives, and confirm. Optional. */
	int (*accept)(struct srp_conn *conn);
	/* Disconnect, and destroy the cm_id. No callback runs afterwards. */
	void (*close)(struct srp_conn *conn);
	/* What has changed at our port that the connection cannot survive, or NULL. Optional. */
	const char *(*outdated)(const struct srp_conn *conn);
	/* The error for a request that nobody answers. */
	int silence_errno;
};

/* A time of the CM, which counts in powers of two from 4.096 us. Rounded as ib_cm does. */
static inline u32 srp_cm_time_ms(u8 code)
{
	return 1U << clamp(code - 8, 0, 23);
}

void srp_conn_done(struct srp_conn *conn, int status);
void srp_conn_answered(struct srp_conn *conn, const void *data, size_t len);
void srp_conn_broken(struct srp_conn *conn, const char *why);
int srp_conn_wait(struct srp_conn *conn, unsigned int ms);
void srp_conn_close(struct srp_conn *conn);
u8 srp_ack_timeout_code(u32 ms);
int srp_connect_target(struct srp_conn *conn, const struct ib_redirect *given,
		       const struct srp_destination *known);
void srp_connect_end(const struct srp_conn *conn, const struct srp_destination *known,
		     struct srp_destination *end);

extern const struct srp_cm_ops srp_ib_cm_ops, srp_rdma_cm_ops;
extern struct ib_sa_client srp_sa_client;

/* session.c */

struct srp_session {
	struct srp_login *login;
	struct srp_pool *pool;
	/* One for each channel of the pool; NULL where that channel has not got in. */
	struct srp_conn **conns;
	/* The channel that serves each hardware queue. Constant once the session is open. */
	struct srp_channel *channels[];
};

/* Whether channel @i of the pool is connected, and so serves its own hardware queue. */
static inline bool srp_session_has(const struct srp_session *session, unsigned int i)
{
	return session->conns[i];
}

extern struct workqueue_struct *srp_login_wq;

struct srp_session *srp_session_open(struct srp_pool *pool, struct srp_login *login,
				     const struct srp_destination *known,
				     struct srp_login_result *result);
bool srp_session_check_port(struct srp_session *session);
void srp_session_stop(struct srp_session *session);
void srp_session_close(struct srp_session *session);
bool srp_session_abort(struct srp_session *session, struct scsi_cmnd *scmd);
bool srp_session_reset_lu(struct srp_session *session, const struct scsi_device *sdev);

#endif

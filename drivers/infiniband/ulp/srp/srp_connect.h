/* SPDX-License-Identifier: GPL-2.0 */
/* Logging one channel in, through either connection manager. */
#ifndef SRP_CONNECT_H
#define SRP_CONNECT_H

#include <rdma/rdma_cm.h>

#include "srp_session.h"

#define SRP_RESPONDER_RESOURCES	4
#define SRP_RNR_RETRY_FOR_EVER	7

/*
 * A channel's connection. The CM's callback fills in @status and @answer and
 * then sets @done; the loop reads them only after that.
 */
struct srp_link {
	struct srp_channel *ch;
	struct srp_route route;
	struct sa_path_rec path;	/* IB CM: to the last hop */
	bool first;			/* of its session */
	unsigned int patience_ms;	/* for each answer */
	struct srp_login_req request;
	union {
		struct ib_cm_id *ib;
		struct rdma_cm_id *rdma;
	} id;
	u16 pkey_index, pkey;		/* IB CM: the table entry that the QP uses */
	u8 ack_timeout;			/* IB CM: of the QP, as an exponent */

	bool done;
	bool delayed;			/* the target has asked for more time */
	bool established;
	bool closing;
	int status;
	struct srp_answer answer;
	unsigned int answer_ms;
	struct work_struct work;
};

/* Those that can fail say why with srp_route_error(). */
struct srp_cm_ops {
	/* Find the path to the last hop. Optional. */
	int (*look_up)(struct srp_link *link);
	/* Send the login request from a fresh cm_id and QP. The answer sets link->done. */
	int (*send_request)(struct srp_link *link);
	/* After a REP: make the QP ready, post the receives and confirm. */
	int (*accept)(struct srp_link *link);
	/* Disconnect, and destroy the cm_id. No callback runs afterwards. */
	void (*close)(struct srp_link *link);
	/* What has changed at our port that the connection depended on, or NULL. Optional. */
	const char *(*outdated)(const struct srp_link *link);
	/* The error for a request that nobody answers. */
	int silence_errno;
};

extern const struct srp_cm_ops srp_ib_cm_ops, srp_rdma_cm_ops;
extern struct ib_sa_client srp_sa_client;

int srp_connect_target(struct srp_link *link, const struct ib_redirect *given,
		       const struct ib_redirect *known);
void srp_link_close(struct srp_link *link);
int srp_link_wait(struct srp_link *link, unsigned int ms);
void srp_link_done(struct srp_link *link, int status);
void srp_link_answered(struct srp_link *link, const void *data, size_t len);
void srp_link_broken(struct srp_link *link, const char *why);
u8 srp_ack_timeout_code(u32 ms);

#endif

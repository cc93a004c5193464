/* SPDX-License-Identifier: GPL-2.0 */
/* A link: one channel's dealings with a connection manager. */
#ifndef SRP_LINK_H
#define SRP_LINK_H

#include <rdma/rdma_cm.h>

#include "srp_channel.h"
#include "srp_login.h"

#define SRP_RESPONDER_RESOURCES	4
#define SRP_RNR_RETRY_FOR_EVER	7
#define SRP_CM_RETRIES		15

/*
 * The CM's callback fills in @status and @answer and then sets @done; the
 * login reads them only after that.
 */
struct srp_link {
	const struct srp_login *login;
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
	u8 ack_timeout;			/* IB CM: of the QP, as an exponent */
	u32 cm_resend_ms;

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

/* Those that can fail say why with srp_route_error(). */
struct srp_cm_ops {
	/* Find the path to the last hop. If @brief, there is an old one to use. Optional. */
	int (*look_up)(struct srp_link *link, bool brief);
	/* Send the login request from a fresh cm_id and QP. The answer sets link->done. */
	int (*send_request)(struct srp_link *link);
	/* After a REP: make the QP ready, with its receives, and confirm. Optional. */
	int (*accept)(struct srp_link *link);
	/* Disconnect, and destroy the cm_id. No callback runs afterwards. */
	void (*close)(struct srp_link *link);
	/* What has changed at our port that the connection cannot survive, or NULL. Optional. */
	const char *(*outdated)(const struct srp_link *link);
	/* The error for a request that nobody answers. */
	int silence_errno;
};

static inline bool srp_link_cancelled(const struct srp_link *link)
{
	return link->login->cancelled(link->login->owner);
}

/* A time of the CM, which counts in powers of two from 4.096 us. Rounded as ib_cm does. */
static inline u32 srp_cm_time_ms(u8 code)
{
	return 1U << clamp(code - 8, 0, 23);
}

void srp_link_done(struct srp_link *link, int status);
void srp_link_answered(struct srp_link *link, const void *data, size_t len);
void srp_link_broken(struct srp_link *link, const char *why);
int srp_link_wait(struct srp_link *link, unsigned int ms);
void srp_link_close(struct srp_link *link);
u8 srp_ack_timeout_code(u32 ms);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* A session: the connections of one login. Every reconnect makes a new one. */
#ifndef SRP_SESSION_H
#define SRP_SESSION_H

#include "srp_io.h"
#include "srp_login.h"
#include "srp_pool.h"

struct srp_session {
	struct srp_channel_owner owner;
	struct srp_login login;
	struct srp_pool *pool;
	/* One for each channel of the pool; NULL where that has not got in. */
	struct srp_link **links;

	/* Guards the first failure. Taken in any context, and last. */
	spinlock_t lock;
	enum srp_loss loss;
	bool flushed;			/* so @failure is not the real cause yet */
	char failure[SRP_MESSAGE_LEN];

	/* The channel that serves each hardware queue. Constant once the session is open. */
	struct srp_channel *channels[];
};

static inline bool srp_session_failed(const struct srp_session *session)
{
	return READ_ONCE(session->owner.broken);
}

/* Whether channel @i of the pool is connected, and so serves its own hardware queue. */
static inline bool srp_session_has(const struct srp_session *session, unsigned int i)
{
	return session->links[i];
}

struct srp_session *srp_session_open(struct srp_pool *pool, const struct srp_login *login,
				     const struct srp_destination *known,
				     struct srp_login_result *result);
void srp_session_fail(struct srp_session *session, enum srp_loss loss, const char *why);
void srp_session_check_port(struct srp_session *session, bool must_be_up);
void srp_session_stop(struct srp_session *session, srp_unanswered_fn *take, void *context,
		      u8 host_status);
void srp_session_cause(struct srp_session *session, char cause[SRP_MESSAGE_LEN]);
void srp_session_close(struct srp_session *session);

bool srp_session_abort(struct srp_session *session, struct scsi_cmnd *scmd);
void srp_session_abort_probes(struct srp_session *session, unsigned long age);
bool srp_session_reset_unit(struct srp_session *session, const struct scsi_device *sdev);

#endif

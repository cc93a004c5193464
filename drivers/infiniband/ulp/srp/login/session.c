// SPDX-License-Identifier: GPL-2.0
/* What is done to all channels of a target: opening, stopping, closing and resetting. */
#include "login.h"

#define SRP_CREDIT_TIMEOUT	(2 * HZ)
#define SRP_SILENCE_MS	1000	/* a wait this long is more than a round trip */

struct workqueue_struct *srp_login_wq;

/**
 * srp_session_check_port() - look at the local port after an event
 * @session: fails if it cannot survive what has changed
 *
 * Return: true if the link is down, which a connection may outlast.
 */
bool srp_session_check_port(struct srp_session *session)
{
	const struct srp_cm_ops *cm = session->login->cm;
	const struct srp_channel *ch = session->channels[0];
	/* All channels take the same path. */
	const char *why = cm->outdated ? cm->outdated(session->conns[0]) : NULL;
	struct ib_port_attr attr;

	if (why)
		srp_owner_fail(ch->owner, SRP_LOSS_SUSPECTED, why);
	return !ib_query_port(ch->device, ch->port, &attr) && attr.state < IB_PORT_ARMED;
}

static void srp_stop_channels(struct srp_session *session, bool idle_too)
{
	unsigned long stopped_at;
	unsigned int i;

	/* What breaks from here on is our own doing. */
	cmpxchg(&session->login->owner->loss, SRP_LOSS_NONE, SRP_LOSS_RESET);
	for (i = 0; i < session->pool->count; i++) {
		struct srp_channel *ch = session->pool->channels[i];

		if (srp_session_has(session, i) && (idle_too || !srp_channel_is_idle(ch)) &&
		    srp_channel_stop(ch))
			srp_conn_close(session->conns[i]);
	}
	stopped_at = jiffies;
	for (i = 0; i < session->pool->count; i++)
		if (srp_session_has(session, i))
			srp_channel_drain(session->pool->channels[i], stopped_at);
}

/**
 * srp_session_stop() - stop the QPs that have commands, and complete those
 * @session: out of the reach of queuecommand and the error handler, for a grace period of RCU
 *
 * Each step of an HCA's firmware delays a fail-over. So idle QPs are left to
 * srp_session_close(), and nothing is freed here.
 */
void srp_session_stop(struct srp_session *session)
{
	unsigned int i;

	srp_stop_channels(session, false);
	/* If a CQ could not be drained, one of its handlers may still be running. */
	synchronize_rcu_expedited();
	for (i = 0; i < session->pool->count; i++)
		if (srp_session_has(session, i))
			srp_channel_cancel_all(session->pool->channels[i]);
}

static void srp_drop_conn(struct srp_session *session, unsigned int index)
{
	if (session->conns[index])
		srp_conn_close(session->conns[index]);
	kfree(session->conns[index]);
	session->conns[index] = NULL;
}

/* Log out. @session has no commands. */
void srp_session_close(struct srp_session *session)
{
	unsigned int i;

	srp_stop_channels(session, true);
	for (i = 0; i < session->pool->count; i++)
		srp_drop_conn(session, i);
	kfree(session->conns);
	kfree(session);
}

static struct srp_conn *srp_add_conn(struct srp_session *session, unsigned int index)
{
	struct srp_conn *conn = kzalloc(sizeof(*conn), GFP_KERNEL);

	if (!conn)
		return NULL;
	conn->login = session->login;
	conn->ch = session->pool->channels[index];
	conn->first = !index;
	session->conns[index] = conn;
	return conn;
}

static int srp_note_error(struct srp_login_result *result, int err, const char *cause)
{
	snprintf(result->cause, sizeof(result->cause), "%s: error %d", cause, err);
	return err;
}

static int srp_note_failure(struct srp_login_result *result, const struct srp_conn *conn)
{
	strscpy(result->cause, conn->route.cause, sizeof(result->cause));
	result->refused = conn->route.refused;
	result->reject = conn->answer.rejected ? conn->answer.reason : 0;
	result->refusal = conn->route.refusal;
	result->silent = !result->refused &&
			 (conn->waited_ms >= SRP_SILENCE_MS || conn->route.error == -ETIMEDOUT);
	return conn->route.error;
}

/* The first channel's login closes older channels, so it has to finish before the others start. */
static int srp_open_first(struct srp_session *session, const struct srp_destination *known,
			  struct srp_login_result *result)
{
	const struct srp_options *options = session->login->options;
	struct srp_conn *conn = srp_add_conn(session, 0);
	int err;

	if (!conn)
		return srp_note_error(result, -ENOMEM, "cannot create a channel");
	err = srp_connect_target(conn, &session->login->given, known);
	if (srp_uses_rdma_cm(options))
		snprintf(result->chain, sizeof(result->chain), "%pISpsc", &options->dest);
	else
		srp_route_print(&conn->route, result->chain, sizeof(result->chain));
	result->redirects = conn->route.count - 1;
	result->by_standby = conn->route.hops[0].kind == SRP_HOP_STANDBY;
	result->next_standby = conn->route.next_standby;
	result->known_silent = conn->known_silent;
	if (err)
		return srp_note_failure(result, conn);

	srp_connect_end(conn, known, &result->end);
	if (!session->login->reconnect)
		session->login->limits = conn->ch->limits;
	result->ack_timeout = conn->ack_timeout;
	return 0;
}

static void srp_session_open_work(struct work_struct *work)
{
	struct srp_conn *conn = container_of(work, struct srp_conn, work);
	struct srp_memory_scope scope = srp_memory_enter(conn->login->reserves);

	srp_connect_target(conn, NULL, conn->known);
	srp_memory_leave(scope);
}

/* Send a further channel straight to where the first ended up. */
static void srp_start_login(struct srp_session *session, unsigned int index,
			    const struct srp_destination *end)
{
	struct srp_conn *conn = srp_add_conn(session, index);

	if (!conn)
		return;
	conn->known = end;
	INIT_WORK(&conn->work, srp_session_open_work);
	queue_work(srp_login_wq, &conn->work);
}

/* Returns an error if the session should not go on without this channel. */
static int srp_finish_login(struct srp_session *session, unsigned int index,
			    struct srp_login_result *result)
{
	struct srp_conn *conn = session->conns[index];
	bool refused = false;
	int err;

	if (conn) {
		flush_work(&conn->work);
		if (!conn->route.error)
			return 0;
		err = srp_note_failure(result, conn);
		refused = conn->route.refused;
		srp_drop_conn(session, index);
	} else {
		err = srp_note_error(result, -ENOMEM, "cannot create a channel");
	}
	return (refused || session->login->any_channels) && err != -ECANCELED ? 0 : err;
}

static int srp_open_others(struct srp_session *session, struct srp_login_result *result)
{
	unsigned int i, count = session->pool->count, first_polled = count - session->pool->polled;
	int err = 0;

	/* If the target has only one more channel to give, the polled queues need it most. */
	if (first_polled < count && session->login->reconnect) {
		srp_start_login(session, first_polled, &result->end);
		if (srp_session_has(session, first_polled))
			flush_work(&session->conns[first_polled]->work);
	}
	for (i = 1; i < count; i++)
		if (!srp_session_has(session, i))
			srp_start_login(session, i, &result->end);
	for (i = 1; i < count; i++)
		err = srp_finish_login(session, i, result) ?: err;
	result->partial = err;
	return err;
}

static bool srp_credit_wait_is_over(const void *what)
{
	const struct srp_conn *conn = what;

	return srp_channel_has_credit(conn->ch) || srp_owner_failed(conn->ch->owner) ||
	       srp_login_cancelled(conn->login);
}

/* Credits may follow in an SRP_CRED_REQ. Without any, I/O would neither flow nor fail. */
static int srp_await_credits(struct srp_session *session, struct srp_login_result *result)
{
	unsigned long deadline = jiffies + SRP_CREDIT_TIMEOUT;
	unsigned int i;

	for (i = 0; i < session->pool->count; i++) {
		struct srp_channel *ch = session->pool->channels[i];

		if (!srp_session_has(session, i))
			continue;
		if (!srp_channel_wait(ch, srp_credit_wait_is_over, session->conns[i], deadline))
			return srp_note_error(result, -EPROTO,
					      "the target grants fewer than 2 credits");
	}
	if (srp_login_cancelled(session->login))
		return -ECANCELED;
	if (!srp_owner_failed(session->login->owner))
		return 0;
	strscpy(result->cause, srp_owner_cause(session->login->owner), sizeof(result->cause));
	return -ECONNRESET;
}

/* The host does not exist yet, and gets only as many hardware queues as there are channels. */
static void srp_shrink_pool(struct srp_session *session)
{
	unsigned int i, kept = 0, count = session->pool->count;

	for (i = 0; i < count; i++) {
		if (session->conns[i])
			session->conns[kept++] = session->conns[i];
		else
			srp_pool_remove(session->pool, kept);
	}
}

/* The next connected channel after @index that is of @polled's kind; else the first. */
static unsigned int srp_next_of_kind(const struct srp_session *session, unsigned int index,
				     bool polled)
{
	const struct srp_pool *pool = session->pool;
	unsigned int tries;

	for (tries = 0; tries < pool->count; tries++) {
		index = (index + 1) % pool->count;
		if (srp_session_has(session, index) && pool->channels[index]->polled == polled)
			return index;
	}
	return 0;
}

/* A host cannot give up hardware queues while it has commands, so they take turns on the rest. */
static void srp_assign_queues(struct srp_session *session, struct srp_login_result *result)
{
	struct srp_pool *pool = session->pool;
	unsigned int i, donor = 0;

	for (i = 0; i < pool->count; i++) {
		if (srp_session_has(session, i)) {
			session->channels[i] = pool->channels[i];
			result->channels++;
			result->polled += pool->channels[i]->polled;
		} else {
			donor = srp_next_of_kind(session, donor, pool->channels[i]->polled);
			session->channels[i] = pool->channels[donor];
			session->channels[i]->shared = true;
		}
	}
}

/**
 * srp_session_open() - log every channel in
 * @pool: the channels. A first login removes those that it cannot connect.
 * @login: has to outlive the session
 * @known: where to try first, or NULL
 * @result: filled in, whatever the outcome
 *
 * Return: the session, or an ERR_PTR().
 */
struct srp_session *srp_session_open(struct srp_pool *pool, struct srp_login *login,
				     const struct srp_destination *known,
				     struct srp_login_result *result)
{
	struct srp_session *session = kzalloc(struct_size(session, channels, pool->count),
					      GFP_KERNEL);
	struct srp_conn **conns = kcalloc(pool->count, sizeof(*conns), GFP_KERNEL);
	unsigned int wanted = pool->count;
	int err;

	memset(result, 0, sizeof(*result));
	if (!session || !conns) {
		kfree(conns);
		kfree(session);
		return ERR_PTR(srp_note_error(result, -ENOMEM, "cannot create a session"));
	}
	srp_owner_reset(login->owner);
	session->login = login;
	session->pool = pool;
	session->conns = conns;

	err = srp_open_first(session, known, result) ?: srp_open_others(session, result) ?:
	      srp_await_credits(session, result);
	if (err) {
		srp_session_close(session);
		return ERR_PTR(err);
	}
	if (!login->reconnect)
		srp_shrink_pool(session);
	srp_assign_queues(session, result);
	if (result->channels < wanted)
		srp_warn_limited(login->owner, "ch_count: got %u of %u channels: %s",
				 result->channels, wanted, result->cause);
	return session;
}

/* Returns true if @scmd is out of the target's reach, and out of our hands. */
bool srp_session_abort(struct srp_session *session, struct scsi_cmnd *scmd)
{
	u32 queue = blk_mq_unique_tag_to_hwq(blk_mq_unique_tag(scsi_cmd_to_rq(scmd)));
	struct srp_channel *ch = session->channels[queue];

	if (!srp_tmf_abort(ch, scmd) || !srp_tmf_await_release(ch))
		return false;
	/* Whoever has just completed the command may not be done with it. */
	synchronize_rcu_expedited();
	return true;
}

/*
 * As srp_session_abort(), for all commands of @sdev. A target may answer on one
 * channel while it still moves data on another, or before a command there has
 * even arrived. So each channel that still has commands asks for itself.
 */
bool srp_session_reset_lu(struct srp_session *session, const struct scsi_device *sdev)
{
	unsigned int i;

	/* A command may still be on its way to a channel, and must not follow the reset. */
	synchronize_rcu_expedited();
	for (i = 0; i < session->pool->count; i++) {
		struct srp_channel *ch = session->pool->channels[i];

		if (!srp_session_has(session, i))
			continue;
		if ((!i || srp_channel_has_commands(ch, sdev)) && !srp_tmf_reset_lu(ch, sdev))
			return false;
		if (!srp_tmf_await_release(ch))
			return false;
	}
	synchronize_rcu_expedited();
	return true;
}

// SPDX-License-Identifier: GPL-2.0
/* What is done to all channels of a target: opening, stopping, closing and resetting. */
#include "srp_connect.h"
#include "srp_session.h"
#include "srp_task.h"
#include "srp_work.h"

#define CREDIT_TIMEOUT	(2 * HZ)
#define CAUSE_WAIT_MS	20

/* Note the first cause, and tell the owner. For any context. */
void srp_session_fail(struct srp_session *session, enum srp_loss loss, const char *why)
{
	bool first;

	scoped_guard(spinlock_irqsave, &session->lock) {
		first = !session->owner.broken;
		if (!first && (!session->flushed || why == srp_flushed))
			return;
		strscpy(session->failure, why, sizeof(session->failure));
		WRITE_ONCE(session->flushed, why == srp_flushed);
		if (first)
			session->loss = loss;
		WRITE_ONCE(session->owner.broken, true);
	}
	wake_up_all(session->owner.wait);
	if (first)
		session->login.failed(session->login.owner);
}

static void srp_session_channel_failed(struct srp_channel_owner *owner, const char *why)
{
	srp_session_fail(container_of(owner, struct srp_session, owner), SRP_LOSS_REPORTED, why);
}

/* Why a stopped session has failed. An HCA can report a flush before the error that caused it. */
void srp_session_cause(struct srp_session *session, char cause[SRP_MESSAGE_LEN])
{
	wait_event_timeout(*session->owner.wait, !READ_ONCE(session->flushed),
			   msecs_to_jiffies(CAUSE_WAIT_MS));
	guard(spinlock_irqsave)(&session->lock);
	strscpy(cause, session->failure, SRP_MESSAGE_LEN);
}

/**
 * srp_session_check_port() - look at the local port after an event
 * @session: fails if it cannot survive what has changed
 * @must_be_up: it also fails if the link is down, which its connections might outlast
 */
void srp_session_check_port(struct srp_session *session, bool must_be_up)
{
	const struct srp_cm_ops *cm = session->login.cm;
	const struct srp_channel *ch = session->channels[0];
	struct ib_port_attr attr;
	const char *why = NULL;

	if (must_be_up && !ib_query_port(ch->device, ch->port, &attr) && attr.state < IB_PORT_ARMED)
		why = "the local port went down";
	/* All channels take the same path. */
	else if (cm->outdated)
		why = cm->outdated(session->links[0]);
	if (why)
		srp_session_fail(session, SRP_LOSS_SUSPECTED, why);
}

static void stop_channels(struct srp_session *session)
{
	unsigned long stopped_at;
	unsigned int i;

	/* What breaks from here on is our own doing. */
	scoped_guard(spinlock_irqsave, &session->lock)
		WRITE_ONCE(session->owner.broken, true);
	for (i = 0; i < session->pool->count; i++)
		if (srp_session_has(session, i) && srp_channel_stop(session->pool->channels[i]))
			srp_link_close(session->links[i]);
	stopped_at = jiffies;
	for (i = 0; i < session->pool->count; i++)
		if (srp_session_has(session, i))
			srp_channel_drain(session->pool->channels[i], stopped_at);
}

/**
 * srp_session_stop() - stop every QP, and give the commands back
 * @session: out of the reach of queuecommand and the error handler, for a grace period of RCU
 * @take: may take over each command that the target has not answered
 * @context: for @take
 * @host_status: the DID_* code for the others
 *
 * A key works on every QP of its PD, so no command goes back until all have
 * stopped. Nothing is freed here: on an HCA that takes far longer.
 */
void srp_session_stop(struct srp_session *session, srp_unanswered_fn *take, void *context,
		      u8 host_status)
{
	struct srp_pool *pool = session->pool;
	unsigned int i;

	stop_channels(session);
	/* If a CQ could not be drained, one of its handlers may still be running. */
	synchronize_rcu_expedited();
	for (i = 0; i < pool->count; i++)
		if (srp_session_has(session, i))
			srp_io_offer_unanswered(pool->channels[i], take, context);
	for (i = 0; i < pool->count; i++)
		if (srp_session_has(session, i))
			srp_io_give_back(pool->channels[i], host_status);
}

static void drop_link(struct srp_session *session, unsigned int index)
{
	if (session->links[index])
		srp_link_close(session->links[index]);
	kfree(session->links[index]);
	session->links[index] = NULL;
}

/* Log out. @session has no commands. */
void srp_session_close(struct srp_session *session)
{
	unsigned int i;

	stop_channels(session);
	for (i = 0; i < session->pool->count; i++)
		drop_link(session, i);
	kfree(session->links);
	kfree(session);
}

static struct srp_link *add_link(struct srp_session *session, unsigned int index)
{
	struct srp_link *link = kzalloc(sizeof(*link), GFP_KERNEL);

	if (!link)
		return NULL;
	link->login = &session->login;
	link->ch = session->pool->channels[index];
	link->ch->owner = &session->owner;
	link->first = !index;
	session->links[index] = link;
	return link;
}

static int note_error(struct srp_login_result *result, int err, const char *cause)
{
	snprintf(result->cause, sizeof(result->cause), "%s: error %d", cause, err);
	return err;
}

static int note_failure(struct srp_login_result *result, const struct srp_link *link)
{
	strscpy(result->cause, link->route.cause, sizeof(result->cause));
	result->refused = link->route.refused;
	result->reject = link->answer.rejected ? link->answer.reason : 0;
	result->refusal = link->route.refusal;
	result->waited_ms = link->waited_ms;
	return link->route.error;
}

/* This login closes the target's older channels, so it has to finish before the others start. */
static int open_first(struct srp_session *session, const struct srp_destination *known,
		      struct srp_login_result *result)
{
	const struct srp_options *options = session->login.options;
	struct srp_link *link = add_link(session, 0);
	int err;

	if (!link)
		return note_error(result, -ENOMEM, "cannot create a channel");
	err = srp_connect_target(link, &session->login.given, known);
	if (srp_uses_rdma_cm(options))
		snprintf(result->chain, sizeof(result->chain), "%pISpsc", &options->dest);
	else
		srp_route_print(&link->route, result->chain, sizeof(result->chain));
	result->redirects = link->route.count - 1;
	result->by_standby = link->route.hops[0].kind == SRP_HOP_STANDBY;
	result->next_standby = link->route.next_standby;
	result->known_silent = link->known_silent;
	if (err)
		return note_failure(result, link);

	srp_connect_end(link, known, &result->end);
	if (!session->login.reconnect)
		session->login.limits = link->ch->limits;
	result->limits = session->login.limits;
	result->ack_timeout = link->ack_timeout;
	result->cm_resend_ms = link->cm_resend_ms;
	return 0;
}

static void srp_session_open_work(struct work_struct *work)
{
	struct srp_link *link = container_of(work, struct srp_link, work);
	struct srp_memory_scope scope = srp_memory_enter(link->login->reserves);

	srp_connect_target(link, NULL, link->known);
	srp_memory_leave(scope);
}

/* Send a further channel straight to where the first ended up. */
static void start_channel(struct srp_session *session, unsigned int index,
			  const struct srp_destination *end)
{
	struct srp_link *link = add_link(session, index);

	if (!link)
		return;
	link->known = end;
	INIT_WORK(&link->work, srp_session_open_work);
	queue_work(srp_wq[SRP_WQ_LOGIN], &link->work);
}

/* Returns an error if the session should not go on without this channel. */
static int finish_channel(struct srp_session *session, unsigned int index,
			  struct srp_login_result *result)
{
	struct srp_link *link = session->links[index];
	bool refused = false;
	int err;

	if (link) {
		flush_work(&link->work);
		if (!link->route.error)
			return 0;
		err = note_failure(result, link);
		refused = link->route.refused;
		drop_link(session, index);
	} else {
		err = note_error(result, -ENOMEM, "cannot create a channel");
	}
	return (refused || session->login.any_channels) && err != -ECANCELED ? 0 : err;
}

static int open_others(struct srp_session *session, struct srp_login_result *result)
{
	unsigned int i, count = session->pool->count, first_polled = count - session->pool->polled;
	int err = 0;

	/* If the target has only one more channel to give, the polled queues need it most. */
	if (first_polled < count && session->login.reconnect) {
		start_channel(session, first_polled, &result->end);
		if (srp_session_has(session, first_polled))
			flush_work(&session->links[first_polled]->work);
	}
	for (i = 1; i < count; i++)
		if (!srp_session_has(session, i))
			start_channel(session, i, &result->end);
	for (i = 1; i < count; i++)
		err = finish_channel(session, i, result) ?: err;
	result->partial = err;
	return err;
}

static bool credited_or_over(const void *channel)
{
	const struct srp_channel *ch = channel;
	const struct srp_session *session = container_of(ch->owner, struct srp_session, owner);

	return srp_channel_has_credit(ch) || srp_session_failed(session) ||
	       session->login.cancelled(session->login.owner);
}

/* Credits may follow in an SRP_CRED_REQ. Without any, I/O would neither flow nor fail. */
static int await_credits(struct srp_session *session, struct srp_login_result *result)
{
	unsigned long deadline = jiffies + CREDIT_TIMEOUT;
	unsigned int i;

	for (i = 0; i < session->pool->count; i++) {
		struct srp_channel *ch = session->pool->channels[i];

		if (!srp_session_has(session, i))
			continue;
		if (!srp_channel_wait(ch, credited_or_over, ch, deadline))
			return note_error(result, -EPROTO,
					  "the target grants fewer than 2 credits");
	}
	if (session->login.cancelled(session->login.owner))
		return -ECANCELED;
	if (!srp_session_failed(session))
		return 0;
	srp_session_cause(session, result->cause);
	return -ECONNRESET;
}

/* The host does not exist yet, and gets only as many hardware queues as there are channels. */
static void shrink_pool(struct srp_session *session)
{
	unsigned int i, kept = 0, count = session->pool->count;

	for (i = 0; i < count; i++) {
		if (session->links[i])
			session->links[kept++] = session->links[i];
		else
			srp_pool_remove(session->pool, kept);
	}
}

/* The next connected channel after @index that is of @polled's kind; else the first. */
static unsigned int next_of_kind(const struct srp_session *session, unsigned int index, bool polled)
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
static void assign_queues(struct srp_session *session, struct srp_login_result *result)
{
	struct srp_pool *pool = session->pool;
	unsigned int i, lender = 0;

	for (i = 0; i < pool->count; i++) {
		if (srp_session_has(session, i)) {
			session->channels[i] = pool->channels[i];
			result->channels++;
			result->polled += pool->channels[i]->polled;
		} else {
			lender = next_of_kind(session, lender, pool->channels[i]->polled);
			session->channels[i] = pool->channels[lender];
			session->channels[i]->shared = true;
		}
	}
}

/**
 * srp_session_open() - log every channel in
 * @pool: the channels. A first login removes those that it cannot connect.
 * @login: copied
 * @known: where to try first, or NULL
 * @result: filled in, whatever the outcome
 *
 * Return: the session, or an ERR_PTR().
 */
struct srp_session *srp_session_open(struct srp_pool *pool, const struct srp_login *login,
				     const struct srp_destination *known,
				     struct srp_login_result *result)
{
	struct srp_session *session = kzalloc(struct_size(session, channels, pool->count),
					      GFP_KERNEL);
	struct srp_link **links = kcalloc(pool->count, sizeof(*links), GFP_KERNEL);
	unsigned int wanted = pool->count;
	int err;

	memset(result, 0, sizeof(*result));
	if (!session || !links) {
		kfree(links);
		kfree(session);
		return ERR_PTR(note_error(result, -ENOMEM, "cannot create a session"));
	}
	spin_lock_init(&session->lock);
	session->owner.failed = srp_session_channel_failed;
	session->owner.wait = login->wait;
	session->login = *login;
	session->pool = pool;
	session->links = links;

	err = open_first(session, known, result) ?: open_others(session, result) ?:
	      await_credits(session, result);
	if (err) {
		srp_session_close(session);
		return ERR_PTR(err);
	}
	if (!login->reconnect)
		shrink_pool(session);
	assign_queues(session, result);
	if (result->channels < wanted)
		srp_warn_limited(pool->channels[0]->log, "ch_count: got %u of %u channels: %s",
				 result->channels, wanted, result->cause);
	return session;
}

/* Returns true if @scmd is out of the target's reach, and out of our hands. */
bool srp_session_abort(struct srp_session *session, struct scsi_cmnd *scmd)
{
	u32 queue = blk_mq_unique_tag_to_hwq(blk_mq_unique_tag(scsi_cmd_to_rq(scmd)));
	struct srp_channel *ch = session->channels[queue];

	if (!srp_task_abort(ch, scmd) || !srp_task_await_release(ch))
		return false;
	/* Whoever has just given it back may not be done with it. */
	synchronize_rcu_expedited();
	return true;
}

void srp_session_abort_probes(struct srp_session *session, unsigned long age)
{
	srp_task_abort_probes(session->channels[0], age);
}

/*
 * As srp_session_abort(), for all commands of @sdev. A target may answer on one
 * channel while it still moves data on another, or before a command there has
 * even arrived. So each channel that still has commands asks for itself.
 */
bool srp_session_reset_unit(struct srp_session *session, const struct scsi_device *sdev)
{
	unsigned int i;

	/* The midlayer sends no more, but one may be on its way, and must not follow the reset. */
	synchronize_rcu_expedited();
	for (i = 0; i < session->pool->count; i++) {
		struct srp_channel *ch = session->pool->channels[i];

		if (!srp_session_has(session, i))
			continue;
		if ((!i || srp_task_unit_is_busy(ch, sdev)) && !srp_task_reset_unit(ch, sdev))
			return false;
		if (!srp_task_await_release(ch))
			return false;
	}
	synchronize_rcu_expedited();
	return true;
}

// SPDX-License-Identifier: GPL-2.0
/* Opening and closing all channels of a target. Called from the target's work item. */
#include "srp_connect.h"
#include "srp_port.h"
#include "srp_target.h"

#define CREDIT_WAIT_MS	2000
#define CREDIT_POLL_MS	10
#define RESENT_REQ_MS	4000	/* when ib_cm sends a REQ again, with the usual subnet timeout */

/* Note the first cause, and have the state machine act on it. For any context. */
void srp_session_fail(struct srp_session *session, const char *format, ...)
{
	struct srp_target *target = session->target;
	va_list args;

	if (READ_ONCE(session->failed))
		return;
	scoped_guard(spinlock_irqsave, &target->lock) {
		if (session->failed)
			return;
		va_start(args, format);
		vsnprintf(session->failure, sizeof(session->failure), format, args);
		va_end(args);
		WRITE_ONCE(session->failed, true);
	}
	srp_target_kick(target);
}

/* After an event at the local port, fail a session that it has left stranded. */
void srp_session_check_path(struct srp_session *session)
{
	const struct srp_cm_ops *cm = session->target->cm;
	struct srp_port *port = session->target->port;
	struct ib_port_attr attr;
	const char *why = NULL;
	unsigned int i;

	if (!ib_query_port(port->device, port->num, &attr) && attr.state < IB_PORT_ARMED)
		why = "the local port went down";
	for (i = 0; !why && cm->outdated && i < session->count; i++)
		why = cm->outdated(session->channels[i]->link);
	if (why)
		srp_session_fail(session, "%s", why);
}

/* Nobody else polls an idle channel, yet the target may have something to say on it. */
void srp_session_poll(struct srp_session *session)
{
	unsigned int i;

	for (i = session->count - session->polled; i < session->count; i++)
		srp_channel_poll(session->channels[i]);
}

/* @host_status is the DID_* code for the commands in flight. */
void srp_session_close(struct srp_session *session, u8 host_status)
{
	unsigned int i;

	/* What breaks from here on is no news. */
	WRITE_ONCE(session->failed, true);
	for (i = 0; i < session->count; i++)
		if (session->channels[i])
			srp_channel_destroy(session->channels[i], host_status);
	kfree(session);
}

/* Keep the outcome for sysfs and the log. */
static void note_route(struct srp_target *target, const struct srp_link *link)
{
	const struct srp_route *route = &link->route;

	atomic_add(route->count - 1, &target->count.redirects);
	guard(spinlock_irqsave)(&target->lock);
	if (srp_uses_rdma_cm(&target->options))
		snprintf(target->chain, sizeof(target->chain), "%pISpsc", &target->options.dest);
	else
		srp_route_print(route, target->chain, sizeof(target->chain));
	if (route->error)
		strscpy(target->last_error, route->cause, sizeof(target->last_error));
}

static int note_error(struct srp_target *target, int err, const char *cause)
{
	guard(spinlock_irqsave)(&target->lock);
	snprintf(target->last_error, sizeof(target->last_error), "%s: error %d", cause, err);
	return err;
}

static struct srp_link *add_channel(struct srp_session *session, unsigned int index,
				    unsigned int patience_ms)
{
	struct srp_channel *ch = srp_channel_create(session, index,
						    index >= session->count - session->polled);

	if (IS_ERR(ch))
		return ERR_PTR(note_error(session->target, PTR_ERR(ch), "cannot create a channel"));
	session->channels[index] = ch;
	ch->link->first = !index;
	ch->link->patience_ms = patience_ms;
	ch->link->path = session->target->last_path;
	return ch->link;
}

static const struct ib_redirect *last_good(const struct srp_target *target)
{
	return target->settled && !srp_uses_rdma_cm(&target->options) ? &target->last_good : NULL;
}

static void settle(struct srp_target *target, const struct srp_link *link)
{
	u64 ack_ns = (4096ULL << link->ack_timeout) * 4 * target->options.tl_retry_count;

	target->limits = link->ch->limits;
	target->command_timeout = msecs_to_jiffies(max_t(u64, 30 * MSEC_PER_SEC,
							 div_u64(ack_ns,
								 NSEC_PER_MSEC) + MSEC_PER_SEC));
	target->settled = true;
}

/* How long the target took to answer. The time that a lost REQ cost says nothing about that. */
static unsigned int answer_ms(const struct srp_link *link)
{
	return link->answer_ms < RESENT_REQ_MS ? link->answer_ms : link->ch->target->last_answer_ms;
}

/* This login closes the target's older channels, so it has to finish before the others start. */
static int open_first(struct srp_session *session, unsigned int patience_ms)
{
	struct srp_target *target = session->target;
	struct srp_link *link = add_channel(session, 0, patience_ms);
	int err;

	if (IS_ERR(link))
		return PTR_ERR(link);
	err = srp_connect_target(link, &target->given, last_good(target));
	note_route(target, link);
	if (err)
		return err;
	if (!target->settled)
		settle(target, link);
	target->last_path = link->path;
	target->last_answer_ms = answer_ms(link);
	guard(spinlock_irqsave)(&target->lock);
	srp_route_end(&link->route, &link->path, &target->last_good);
	return 0;
}

static void open_another(struct work_struct *work)
{
	struct srp_link *link = container_of(work, struct srp_link, work);
	struct srp_target *target = link->ch->target;
	unsigned int flags = memalloc_noio_save();

	srp_connect_target(link, NULL, last_good(target) ?: &target->given);
	memalloc_noio_restore(flags);
}

/* They go, all at once, straight to where the first ended up. Returns the last error. */
static int open_others(struct srp_session *session, unsigned int patience_ms)
{
	struct srp_target *target = session->target;
	struct srp_link *link;
	unsigned int i;
	int err = 0;

	for (i = 1; i < session->count; i++) {
		link = add_channel(session, i, patience_ms);
		if (IS_ERR(link)) {
			err = PTR_ERR(link);
			break;
		}
		INIT_WORK(&link->work, open_another);
		queue_work(srp_wq[SRP_WQ_LOGIN], &link->work);
	}
	for (i = 1; i < session->count && session->channels[i]; i++) {
		link = session->channels[i]->link;
		flush_work(&link->work);
		target->last_answer_ms = max(target->last_answer_ms, answer_ms(link));
		if (!link->route.error)
			continue;
		err = link->route.error;
		scoped_guard(spinlock_irqsave, &target->lock)
			strscpy(target->last_error, link->route.cause, sizeof(target->last_error));
		srp_channel_destroy(session->channels[i], DID_ERROR);
		session->channels[i] = NULL;
	}
	return err;
}

static void make_do_with_fewer(struct srp_session *session)
{
	struct srp_target *target = session->target;
	unsigned int i, kept = 0;

	session->polled = 0;
	for (i = 0; i < session->count; i++) {
		struct srp_channel *ch = session->channels[i];

		if (ch) {
			session->channels[kept++] = ch;
			session->polled += ch->polled;
		}
	}
	srp_log(KERN_WARNING, target, "ch_count: got %u of %u channels: %s", kept, session->count,
		target->last_error);
	session->count = kept;
	target->channel_count = kept;
	target->polled_count = session->polled;
}

/* Credits may follow in an SRP_CRED_REQ. Without any, I/O would neither flow nor fail. */
static int await_credits(struct srp_session *session)
{
	unsigned long deadline = jiffies + msecs_to_jiffies(CREDIT_WAIT_MS);
	struct srp_target *target = session->target;
	unsigned int i;

	for (i = 0; i < session->count; i++) {
		while (!srp_has_credit(session->channels[i])) {
			if (time_after(jiffies, deadline))
				return note_error(target, -EPROTO,
						  "the target grants fewer than 2 credits");
			if (wait_event_timeout(target->wait, srp_target_leaving(target),
					       msecs_to_jiffies(CREDIT_POLL_MS)))
				return -ECANCELED;
			srp_session_poll(session);
		}
	}
	return 0;
}

/**
 * srp_session_open() - log every channel in
 * @target: its chain and last_error tell what happened
 * @patience_ms: how long to wait for each answer
 *
 * A first login takes the channels that it can get. A later one needs as many
 * again, since each is a hardware queue of the SCSI host.
 *
 * Return: the session, or an ERR_PTR().
 */
struct srp_session *srp_session_open(struct srp_target *target, unsigned int patience_ms)
{
	bool first_login = !target->settled;
	struct srp_session *session;
	int err;

	session = kzalloc(struct_size(session, channels, target->channel_count), GFP_KERNEL);
	if (!session)
		return ERR_PTR(note_error(target, -ENOMEM, "cannot create a session"));
	session->target = target;
	session->watchdog.quiet_since = jiffies;
	session->count = target->channel_count;
	session->polled = target->polled_count;

	err = open_first(session, patience_ms);
	if (!err) {
		err = open_others(session, patience_ms);
		if (err && first_login && !srp_target_leaving(target)) {
			make_do_with_fewer(session);
			err = 0;
		}
	}
	if (!err)
		err = await_credits(session);
	if (!err)
		return session;
	srp_session_close(session, DID_ERROR);
	return ERR_PTR(err);
}

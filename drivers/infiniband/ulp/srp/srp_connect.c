// SPDX-License-Identifier: GPL-2.0
/* The login loop. srp_route.c makes its decisions, and a CM's operations carry them out. */
#include "srp_connect.h"
#include "srp_port.h"
#include "srp_target.h"
#include "srp_trace.h"

#define SHORT_TRY_MS		1000
#define DELAYED_ANSWER_MS	80000

/* The smallest ACK timeout of at least @ms. It counts in powers of two, from 4.096 us. */
u8 srp_ack_timeout_code(u32 ms)
{
	return order_base_2(DIV_ROUND_UP_ULL((u64)ms * NSEC_PER_MSEC, 4096));
}

/* For a CM's callbacks: what the loop waits for has happened. */
void srp_link_done(struct srp_link *link, int status)
{
	struct srp_target *target = link->ch->target;

	link->status = status;
	/* Pairs with srp_link_wait(). */
	smp_store_release(&link->done, true);
	wake_up_all(&target->wait);
}

/* For a CM's callbacks: a REP or REJ came, with this private data. */
void srp_link_answered(struct srp_link *link, const void *data, size_t len)
{
	link->answer.data_len = data ? min(len, sizeof(link->answer.data)) : 0;
	if (data)
		memcpy(&link->answer.data, data, link->answer.data_len);
	link->established = !link->answer.rejected;
	srp_link_done(link, 0);
}

/* For a CM's callbacks: a connection that the target had accepted is over. */
void srp_link_broken(struct srp_link *link, const char *why)
{
	if (!READ_ONCE(link->closing))
		srp_session_fail(link->ch->session, "%s", why);
}

/* Returns the status given to srp_link_done(), -ETIMEDOUT or -ECANCELED. */
int srp_link_wait(struct srp_link *link, unsigned int ms)
{
	struct srp_target *target = link->ch->target;

	wait_event_timeout(target->wait, READ_ONCE(link->done) || srp_target_leaving(target),
			   msecs_to_jiffies(ms));
	if (srp_target_leaving(target))
		return -ECANCELED;
	/* Pairs with srp_link_done(). */
	if (!smp_load_acquire(&link->done))
		return -ETIMEDOUT;
	link->done = false;
	return link->status;
}

void srp_link_close(struct srp_link *link)
{
	struct srp_channel *ch = link->ch;

	WRITE_ONCE(link->closing, true);
	ch->target->cm->close(link);
	if (ch->qp)
		ib_destroy_qp(ch->qp);
	ch->qp = NULL;
	link->closing = false;
	link->done = false;
	link->delayed = false;
	link->established = false;
	memset(&link->answer, 0, sizeof(link->answer));
}

static int await_answer(struct srp_link *link)
{
	unsigned int ms = link->patience_ms;
	unsigned long start = jiffies;
	int err;

	/* The last good destination gets a short try, as there is somewhere else to ask. */
	if (link->route.may_restart)
		ms = min(ms, max(4 * link->ch->target->last_answer_ms, (unsigned int)SHORT_TRY_MS));
	err = srp_link_wait(link, ms);
	if (err == -ETIMEDOUT && READ_ONCE(link->delayed))
		err = srp_link_wait(link, DELAYED_ANSWER_MS);
	link->answer_ms = jiffies_to_msecs(jiffies - start);

	if (err == -ETIMEDOUT)
		return srp_route_error(&link->route, link->ch->target->cm->silence_errno,
				       "no answer within %u ms", link->answer_ms);
	if (err)
		return srp_route_error(&link->route, err, "no connection: error %d", err);
	return 0;
}

/* The SCSI host is sized by the first grant, and every later one has to fit it. */
static int check_grant(struct srp_link *link, struct srp_limits *limits)
{
	struct srp_channel *ch = link->ch;
	struct srp_target *target = ch->target;
	struct srp_options options = target->options;
	struct srp_limits granted;
	const char *fault;

	fault = srp_check_grant(&ch->grant, &link->request, &link->answer.data.rsp,
				link->answer.data_len);
	if (fault)
		return srp_route_error(&link->route, -EPROTO, "bad login response: %s", fault);
	ch->grant.max_imm_len = min(ch->grant.max_imm_len, READ_ONCE(srp_params.max_imm_data));
	options.queue_size = clamp_t(s32, ch->grant.credits - 1, 1, target->limits.queue_size);
	srp_compute_limits(&granted, &options, &srp_params, &ch->device->attrs,
			   ch->grant.max_it_iu_len);

	*limits = target->settled ? target->limits : granted;
	limits->iu_descriptors = granted.iu_descriptors;
	if (limits->descriptors > granted.iu_descriptors && !granted.external_table)
		return srp_route_error(&link->route, -EMSGSIZE,
				       "IUs of %u bytes are too short for this host; add it again",
				       ch->grant.max_it_iu_len);
	return 0;
}

static enum srp_step accept_login(struct srp_link *link)
{
	struct srp_limits limits;
	int err;

	if (check_grant(link, &limits))
		return srp_route_failed(&link->route);
	err = srp_channel_equip(link->ch, &limits) ?: link->ch->target->cm->accept(link);
	if (!err)
		return SRP_STEP_CONNECTED;
	srp_route_error(&link->route, err, "cannot set the channel up: error %d", err);
	return SRP_STEP_GIVE_UP;
}

/**
 * srp_connect_target() - log one channel in, following any redirects
 * @link: of a new channel; afterwards its route tells the hops, and any cause of failure
 * @given: the address that the user gave, or NULL to try nothing but @known
 * @known: where an earlier login ended up, with its path in @link; or NULL
 *
 * This is the only way to log in, for the first time or again.
 *
 * Return: 0, or an error after which the channel can only be destroyed.
 */
int srp_connect_target(struct srp_link *link, const struct ib_redirect *given,
		       const struct ib_redirect *known)
{
	struct srp_target *target = link->ch->target;
	const struct srp_cm_ops *cm = target->cm;
	struct srp_route *route = &link->route;
	enum srp_step step = srp_route_start(route, given, known);

	srp_build_login(&link->request, &target->options, &srp_params,
			target->sgid.global.interface_id, target->port->device->node_guid,
			link->first);

	while (step == SRP_STEP_LOOK_UP || step == SRP_STEP_SEND) {
		trace_srp_login_step(link, step);
		srp_link_close(link);

		if (step == SRP_STEP_LOOK_UP && cm->look_up)
			step = cm->look_up(link) ? srp_route_failed(route) : SRP_STEP_SEND;
		else if (cm->send_request(link) || await_answer(link))
			step = srp_route_failed(route);
		else if (link->answer.rejected)
			step = srp_route_follow(route, &link->answer);
		else
			step = accept_login(link);
	}
	trace_srp_login_step(link, step);
	return route->error;
}

// SPDX-License-Identifier: GPL-2.0
/* The login loop. srp_route.c makes its decisions, and a CM's operations carry them out. */
#include "srp_connect.h"
#include "srp_io.h"
#include "srp_pool.h"
#include "srp_trace.h"

#define PORT_CHECK_MS	1000

/* A short try is for an address that may be out of date, while there is another to ask. */
static bool is_short_try(const struct srp_link *link)
{
	return link->route.may_restart && link->route.count == 1;
}

static u32 answer_timeout_ms(const struct srp_link *link)
{
	const struct srp_login_timeouts *timeouts = &link->login->timeouts;
	u32 round_trip_ms = 2 * srp_cm_time_ms(link->path.packet_life_time);
	u32 ms = is_short_try(link) ? timeouts->known_ms :
				      max(timeouts->answer_ms, 2 * round_trip_ms);

	return max(ms, READ_ONCE(link->delay_ms));
}

/* Meanwhile the CM repeats the REQ. That costs the target nothing, unlike a new one. */
static int await_answer(struct srp_link *link)
{
	const struct srp_cm_ops *cm = link->login->cm;
	unsigned long start = jiffies;
	const char *why = NULL;
	bool silent;
	u32 ms = 0;
	int err;

	do {
		err = srp_link_wait(link, min_t(u32, answer_timeout_ms(link) - ms, PORT_CHECK_MS));
		ms = jiffies_to_msecs(jiffies - start);
		if (err == -ETIME && cm->outdated)
			why = cm->outdated(link);
	} while (err == -ETIME && !why && ms < answer_timeout_ms(link));

	silent = err == -ETIME || err == -ETIMEDOUT;
	if (is_short_try(link)) {
		link->known_silent = silent;
	} else {
		link->waited_ms = ms;
		if (silent)
			link->silent_ms = ms;
	}
	if (why)
		return srp_route_error(&link->route, -EAGAIN, "%s", why);
	if (silent)
		return srp_route_error(&link->route, cm->silence_errno, "no answer within %u ms",
				       ms);
	if (err)
		return srp_route_error(&link->route, err, "no connection: error %d", err);
	return 0;
}

/* The SCSI host is sized by the first grant, and every later one has to fit it. */
static int negotiate(struct srp_link *link, struct srp_limits *limits)
{
	const struct srp_login *login = link->login;
	struct srp_options options = *login->options;
	struct srp_channel *ch = link->ch;
	struct srp_params params = srp_params;
	struct srp_limits granted;
	const char *fault;

	fault = srp_check_grant(&ch->grant, &link->request, &link->answer.data.rsp,
				link->answer.data_len);
	if (fault)
		return srp_route_error(&link->route, -EPROTO, "bad login response: %s", fault);
	ch->grant.max_imm_len = min(ch->grant.max_imm_len, READ_ONCE(srp_params.max_imm_data));
	options.queue_size = clamp_t(s32, ch->grant.credits - 1, 1, login->limits.queue_size);
	/* The QP has been sized for it. */
	params.max_copy_data = login->limits.copy_len;
	srp_compute_limits(&granted, &options, &params, &ch->device->attrs,
			   ch->grant.max_it_iu_len);

	*limits = link->first && !login->reconnect ? granted : login->limits;
	limits->iu_descriptors = granted.iu_descriptors;
	if (limits->descriptors > granted.iu_descriptors && !granted.external_table)
		return srp_route_error(&link->route, -EMSGSIZE,
				       "IUs of %u bytes are too short for this host; add it again",
				       ch->grant.max_it_iu_len);
	return 0;
}

/* The RDMA CM connects before we see the grant, so its receives were posted on a guess. */
static enum srp_step ask_again_with_longer_receives(struct srp_link *link)
{
	u32 len = link->ch->grant.max_ti_iu_len;

	/* A target that raises its demand again gets the most that we take. */
	link->recv_len = link->recv_len ? SRP_MAX_RECV_LEN : len;
	return SRP_STEP_SEND;
}

static enum srp_step accept_login(struct srp_link *link)
{
	const struct srp_cm_ops *cm = link->login->cm;
	struct srp_channel *ch = link->ch;
	struct srp_limits limits;
	int err;

	if (negotiate(link, &limits))
		return srp_route_failed(&link->route);
	if (ch->receiving && ch->recv_len < ch->grant.max_ti_iu_len)
		return ask_again_with_longer_receives(link);
	ch->limits = limits;
	err = srp_pool_allocate(ch) ?: (cm->accept ? cm->accept(link) : 0) ?: srp_io_start(ch);
	if (!err)
		return SRP_STEP_CONNECTED;
	srp_route_error(&link->route, err, "cannot set the channel up: error %d", err);
	return SRP_STEP_GIVE_UP;
}

/* A path's MTU, rate and SL change when the SM reroutes. Without the SA, the old one has to do. */
static void refresh_path(struct srp_link *link, const struct srp_destination *known)
{
	if (link->login->cm->look_up(link, true))
		srp_route_clear_error(&link->route);
	else if (!known->by_lid)
		srp_route_take_path(&link->route, &link->path, !known->redirected);
}

/* The target does not say what it has refused. */
static void name_what_was_refused(struct srp_link *link)
{
	struct srp_route *route = &link->route;
	size_t len = strlen(route->cause), room = sizeof(route->cause) - len;

	if (route->refusal == SRP_LOGIN_REJ_CHANNEL_LIMIT_REACHED)
		snprintf(route->cause + len, room, " (0x%16phN)", link->request.initiator_port_id);
	else if (route->refusal == SRP_LOGIN_REJ_REQ_IT_IU_LENGTH_TOO_LARGE)
		snprintf(route->cause + len, room, " (%u bytes were asked for)",
			 be32_to_cpu(link->request.req_it_iu_len));
}

/**
 * srp_connect_target() - log one channel in, following any redirects
 * @link: new; afterwards its route tells the hops, and any cause of failure
 * @given: the address that the user gave, after which come the login's standbys; or
 *	NULL to try nothing but @known, as it is
 * @known: where an earlier login ended up, or NULL
 *
 * This is the only way to log in, for the first time or again.
 *
 * Return: 0, or an error after which the link has to be closed.
 */
int srp_connect_target(struct srp_link *link, const struct ib_redirect *given,
		       const struct srp_destination *known)
{
	const struct srp_login *login = link->login;
	const struct srp_cm_ops *cm = login->cm;
	struct srp_route *route = &link->route;
	enum srp_step step = srp_route_start(route, given, known ? &known->to : NULL);
	unsigned int host_no = link->ch->log->host->host_no;

	link->ch->limits = login->limits;
	srp_build_login(&link->request, login->options, &srp_params, login->port_guid,
			link->ch->device->node_guid, link->first);
	if (given)
		srp_route_use_standbys(route, &login->options->standby, login->first_standby);
	if (known)
		link->path = known->path;
	if (given && step == SRP_STEP_SEND && cm->look_up)
		refresh_path(link, known);

	while (step == SRP_STEP_LOOK_UP || step == SRP_STEP_SEND) {
		trace_srp_login_step(host_no, route, step);
		srp_link_close(link);
		link->waited_ms = 0;

		if (step == SRP_STEP_LOOK_UP && cm->look_up)
			step = cm->look_up(link, false) ? srp_route_failed(route) : SRP_STEP_SEND;
		else if (cm->send_request(link) || await_answer(link))
			step = srp_route_failed(route);
		else if (link->answer.rejected)
			step = srp_route_follow(route, &link->answer);
		else
			step = accept_login(link);
	}
	trace_srp_login_step(host_no, route, step);
	name_what_was_refused(link);
	/* A silent address may only be slow, so the waits must grow whatever a standby has said. */
	if (link->silent_ms) {
		link->waited_ms = link->silent_ms;
		route->refused = false;
	}
	return route->error;
}

/* Where a login that was given @known has ended up. */
void srp_connect_end(const struct srp_link *link, const struct srp_destination *known,
		     struct srp_destination *end)
{
	const struct srp_hop *last = srp_route_hop(&link->route);
	bool stayed = last->kind == SRP_HOP_KNOWN;

	end->redirected = stayed ? known->redirected : last->kind != SRP_HOP_GIVEN;
	end->by_lid = stayed ? known->by_lid : last->to.lid;
	end->path = link->path;
	srp_route_end(&link->route, &link->path, &end->to);
}

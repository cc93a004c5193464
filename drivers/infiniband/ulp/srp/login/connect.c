// SPDX-License-Identifier: GPL-2.0
/* The login loop. redirect.c makes its decisions, and a CM's operations carry them out. */
#include "../trace.h"
#include "login.h"

#define SRP_PORT_CHECK_MS	1000

static const char *const srp_step_names[] = {
	[SRP_STEP_LOOK_UP] = "look-up",
	[SRP_STEP_SEND] = "send",
	[SRP_STEP_CONNECTED] = "connected",
	[SRP_STEP_GIVE_UP] = "give-up",
};

/* A short try is for an address that may be out of date, while there is another to ask. */
static bool srp_is_short_try(const struct srp_conn *conn)
{
	return conn->route.may_restart && conn->route.count == 1;
}

static u32 srp_answer_timeout_ms(const struct srp_conn *conn)
{
	const struct srp_login_timeouts *timeouts = &conn->login->timeouts;
	/* One REQ may be lost, so leave the CM time to repeat it and to get the answer. */
	u32 ms = srp_is_short_try(conn) ? timeouts->known_ms :
					  max(timeouts->answer_ms, 2 * conn->cm_resend_ms);

	return max(ms, READ_ONCE(conn->delay_ms));
}

/* While we wait, the CM repeats the REQ. That costs the target nothing, unlike a new REQ. */
static int srp_await_answer(struct srp_conn *conn)
{
	const struct srp_cm_ops *cm = conn->login->cm;
	unsigned long start = jiffies;
	const char *why = NULL;
	bool silent;
	u32 ms = 0;
	int err;

	do {
		err = srp_conn_wait(conn, min_t(u32, srp_answer_timeout_ms(conn) - ms,
						SRP_PORT_CHECK_MS));
		if (err == -ETIME && !srp_is_short_try(conn))
			WRITE_ONCE(conn->login->silent, true);
		ms = jiffies_to_msecs(jiffies - start);
		if (err == -ETIME && cm->outdated)
			why = cm->outdated(conn);
	} while (err == -ETIME && !why && ms < srp_answer_timeout_ms(conn));

	silent = err == -ETIME || err == -ETIMEDOUT;
	if (srp_is_short_try(conn)) {
		conn->known_silent = silent;
	} else {
		conn->waited_ms = ms;
		if (silent)
			conn->silent_ms = ms;
	}
	if (why)
		return srp_route_error(&conn->route, -EAGAIN, "%s", why);
	if (silent)
		return srp_route_error(&conn->route, cm->silence_errno, "no answer within %u ms",
				       ms);
	if (err)
		return srp_route_error(&conn->route, err, "no connection: error %d", err);
	return 0;
}

/* The SCSI host is sized by the first grant, and every later one has to fit it. */
static int srp_negotiate(struct srp_conn *conn, struct srp_limits *limits)
{
	const struct srp_login *login = conn->login;
	struct srp_options options = *login->options;
	struct srp_channel *ch = conn->ch;
	struct srp_params params = srp_params;
	struct srp_limits granted;
	const char *fault;

	fault = srp_check_grant(&ch->grant, &conn->request, &conn->answer.data.rsp,
				conn->answer.data_len);
	if (fault)
		return srp_route_error(&conn->route, -EPROTO, "bad login response: %s", fault);
	ch->grant.max_imm_len = min(ch->grant.max_imm_len, READ_ONCE(srp_params.max_imm_data));
	options.queue_size = clamp_t(s32, ch->grant.credits - 1, 1, login->limits.queue_size);
	/* The QP was sized for this value, whatever the module parameter is by now. */
	params.max_copy_data = login->limits.copy_len;
	srp_compute_limits(&granted, &options, &params, &ch->device->attrs,
			   ch->grant.max_it_iu_len);

	*limits = conn->first && !login->reconnect ? granted : login->limits;
	limits->iu_descriptors = granted.iu_descriptors;
	if (limits->descriptors > granted.iu_descriptors && !granted.external_table)
		return srp_route_error(&conn->route, -EMSGSIZE,
				       "IUs of %u bytes are too short for this host; add it again",
				       ch->grant.max_it_iu_len);
	return 0;
}

/* The RDMA CM connects before we see the grant, so its receives were posted on a guess. */
static enum srp_step srp_retry_with_longer_receives(struct srp_conn *conn)
{
	u32 len = conn->ch->grant.max_ti_iu_len;

	/* A target that raises its demand again gets the most that we take. */
	conn->recv_len = conn->recv_len ? SRP_MAX_RECV_LEN : len;
	return SRP_STEP_SEND;
}

static enum srp_step srp_accept_login(struct srp_conn *conn)
{
	const struct srp_cm_ops *cm = conn->login->cm;
	struct srp_channel *ch = conn->ch;
	struct srp_limits limits;
	int err;

	if (srp_negotiate(conn, &limits))
		return srp_route_failed(&conn->route);
	if (ch->receiving && ch->recv_len < ch->grant.max_ti_iu_len)
		return srp_retry_with_longer_receives(conn);
	ch->limits = limits;
	err = srp_channel_allocate(ch) ?: (cm->accept ? cm->accept(conn) : 0) ?:
	      srp_channel_start(ch);
	if (!err)
		return SRP_STEP_CONNECTED;
	srp_route_error(&conn->route, err, "cannot set the channel up: error %d", err);
	return SRP_STEP_GIVE_UP;
}

/* A path's MTU, rate and SL change when the SM reroutes. Without the SA, the old one has to do. */
static void srp_refresh_path(struct srp_conn *conn, const struct srp_destination *known)
{
	if (conn->login->cm->look_up(conn, true))
		srp_route_clear_error(&conn->route);
	else if (!known->by_lid)
		srp_route_take_path(&conn->route, &conn->path, !known->redirected);
}

/* The target does not say what it has refused. */
static void srp_name_what_was_refused(struct srp_conn *conn)
{
	struct srp_route *route = &conn->route;
	size_t len = strlen(route->cause), room = sizeof(route->cause) - len;

	if (route->refusal == SRP_LOGIN_REJ_CHANNEL_LIMIT_REACHED)
		snprintf(route->cause + len, room, " (0x%16phN)", conn->request.initiator_port_id);
	else if (route->refusal == SRP_LOGIN_REJ_REQ_IT_IU_LENGTH_TOO_LARGE)
		snprintf(route->cause + len, room, " (%u bytes were asked for)",
			 be32_to_cpu(conn->request.req_it_iu_len));
}

/**
 * srp_connect_target() - log one channel in, following any redirects
 * @conn: new; afterwards its route tells the hops, and any cause of failure
 * @given: the address that the user gave, after which come the login's standbys; or
 *	NULL to try nothing but @known, as it is
 * @known: where an earlier login ended up, or NULL
 *
 * This is the only way to log in, for the first time or again.
 *
 * Return: 0, or an error after which @conn has to be closed.
 */
int srp_connect_target(struct srp_conn *conn, const struct ib_redirect *given,
		       const struct srp_destination *known)
{
	const struct srp_login *login = conn->login;
	const struct srp_cm_ops *cm = login->cm;
	struct srp_route *route = &conn->route;
	enum srp_step step = srp_route_start(route, given, known ? &known->to : NULL);
	unsigned int host_no = conn->ch->owner->host->host_no;

	conn->ch->limits = login->limits;
	srp_build_login(&conn->request, login->options, &srp_params, login->port_guid,
			conn->ch->device->node_guid, conn->first);
	if (given)
		srp_route_use_standbys(route, &login->standby, login->first_standby);
	if (known)
		conn->path = known->path;
	if (given && step == SRP_STEP_SEND && cm->look_up)
		srp_refresh_path(conn, known);

	while (step == SRP_STEP_LOOK_UP || step == SRP_STEP_SEND) {
		trace_srp_login_step(host_no, &srp_route_hop(route)->to, srp_step_names[step],
				     route->error);
		srp_conn_close(conn);
		conn->waited_ms = 0;

		if (step == SRP_STEP_LOOK_UP && cm->look_up)
			step = srp_route_looked_up(route, cm->look_up(conn, false));
		else if (cm->send_request(conn) || srp_await_answer(conn))
			step = srp_route_failed(route);
		else if (conn->answer.rejected)
			step = srp_route_follow(route, &conn->answer);
		else
			step = srp_accept_login(conn);
	}
	trace_srp_login_step(host_no, &srp_route_hop(route)->to, srp_step_names[step],
			     route->error);
	srp_name_what_was_refused(conn);
	/* A silent address may only be slow, so the waits must grow whatever a standby has said. */
	if (conn->silent_ms) {
		conn->waited_ms = conn->silent_ms;
		route->refused = false;
	}
	return route->error;
}

/* Where a login that was given @known has ended up. */
void srp_connect_end(const struct srp_conn *conn, const struct srp_destination *known,
		     struct srp_destination *end)
{
	const struct srp_hop *last = srp_route_hop(&conn->route);
	bool stayed = last->kind == SRP_HOP_KNOWN;

	end->redirected = stayed ? known->redirected : last->kind != SRP_HOP_GIVEN;
	end->by_lid = stayed ? known->by_lid : last->to.lid;
	end->path = conn->path;
	srp_route_end(&conn->route, &conn->path, &end->to);
}

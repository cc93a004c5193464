// SPDX-License-Identifier: GPL-2.0
/* Logins through the SA and the InfiniBand CM. */
#include <rdma/ib_cache.h>
#include <rdma/ib_path_query.h>

#include "login.h"

#define LOOK_UP_MS		8000
#define BRIEF_LOOK_UP_MS	400
/* Added to the round trip, this is 4 s between the REQs of a reconnect on the usual subnet. */
#define RECONNECT_CM_TIMEOUT	19
/* Whatever the subnet's timeout, a target gets at most 4 s before a first REQ is repeated. */
#define MAX_CM_TIMEOUT		20
#define MIN_MRA_MS		80000U
#define MAX_MRA_MS		600000U
#define PSN_MASK		0xffffff

struct ib_sa_client srp_sa_client;

static int srp_ib_check_port(struct srp_conn *conn, struct ib_port_attr *attr)
{
	struct srp_channel *ch = conn->ch;
	u16 pkey = srp_route_hop(&conn->route)->to.pkey;
	struct srp_route *route = &conn->route;
	int err;

	if (!rdma_cap_ib_cm(ch->device, ch->port) || !rdma_cap_ib_sa(ch->device, ch->port))
		return srp_route_error(route, -EINVAL,
				       "not an InfiniBand port; use the dest option");
	err = ib_query_port(ch->device, ch->port, attr);
	if (err)
		return srp_route_error(route, err, "cannot query the local port: error %d", err);
	if (attr->state == IB_PORT_DOWN)
		return srp_route_error(route, -ENETDOWN, "the local port is down");
	if (attr->state < IB_PORT_ACTIVE)
		return srp_route_error(route, -ENETDOWN,
				       "no subnet manager has activated the local port");
	if (!(pkey & IB_DEFAULT_PKEY_PARTIAL) ||
	    ib_find_cached_pkey(ch->device, ch->port, pkey, &conn->pkey_index) ||
	    ib_get_cached_pkey(ch->device, ch->port, conn->pkey_index, &conn->pkey))
		return srp_route_error(route, -ENOENT,
				       "P_Key 0x%04x is not in the local port's table",
				       pkey);
	return 0;
}

static bool srp_ib_query_cancelled(void *login)
{
	return srp_login_cancelled(login);
}

static int srp_ib_query_path(struct srp_conn *conn, unsigned int ms)
{
	const struct ib_redirect *to = &srp_route_hop(&conn->route)->to;
	const struct srp_login *login = conn->login;
	struct srp_channel *ch = conn->ch;
	struct ib_path_query query = {
		.client = &srp_sa_client,
		.device = ch->device,
		.port = ch->port,
		.wanted.rec_type = rdma_cap_opa_ah(ch->device, ch->port) ? SA_PATH_REC_TYPE_OPA :
									   SA_PATH_REC_TYPE_IB,
		.wanted.service_id = cpu_to_be64(login->options->service_id),
		.wanted.dgid = to->gid,
		.wanted.pkey = cpu_to_be16(to->pkey),
		.mask = IB_SA_PATH_REC_SERVICE_ID | IB_SA_PATH_REC_PKEY,
		.timeout_ms = ms,
		/* A reconnect is repeated anyway, but must not go to a standby for a busy SA. */
		.tries = login->reconnect && !login->standby.count ? 1 :
			 IB_PATH_QUERY_TRIES,
		.wait = &ch->owner->wait,
		.cancelled = srp_ib_query_cancelled,
		.context = conn->login,
	};

	return ib_query_path(&query, &conn->path);
}

static int srp_ib_look_up(struct srp_conn *conn, bool brief)
{
	struct ib_port_attr attr;
	int err = srp_ib_check_port(conn, &attr);

	if (err)
		return err;
	err = srp_ib_query_path(conn, brief ? BRIEF_LOOK_UP_MS : LOOK_UP_MS);
	switch (err) {
	case 0:
		return 0;
	case -EHOSTUNREACH:
		return srp_route_error(&conn->route, err,
				       "the SA knows no path to this GID in this partition, is busy, or has stopped");
	case -ETIMEDOUT:
	case -EAGAIN:
		return srp_route_error(&conn->route, err, "the SA does not answer");
	default:
		return srp_route_error(&conn->route, err, "path lookup failed: error %d", err);
	}
}

static int srp_ib_cm_event(struct ib_cm_id *id, const struct ib_cm_event *event)
{
	const struct ib_cm_rej_event_param *rej = &event->param.rej_rcvd;
	struct srp_conn *conn = id->context;

	switch (event->event) {
	case IB_CM_REP_RECEIVED:
		srp_conn_answered(conn, event->private_data, IB_CM_REP_PRIVATE_DATA_SIZE);
		break;
	case IB_CM_REJ_RECEIVED:
		if (conn->established) {
			srp_conn_broken(conn, "the target took its answer back");
			break;
		}
		conn->answer.rejected = true;
		conn->answer.reason = rej->reason;
		conn->answer.ari_len = rej->ari_length;
		memcpy(conn->answer.ari, rej->ari, sizeof(conn->answer.ari));
		srp_conn_answered(conn, event->private_data, IB_CM_REJ_PRIVATE_DATA_SIZE);
		break;
	case IB_CM_MRA_RECEIVED:
		WRITE_ONCE(conn->delay_ms,
			   clamp(srp_cm_time_ms(event->param.mra_rcvd.service_timeout), MIN_MRA_MS,
				 MAX_MRA_MS));
		break;
	case IB_CM_REQ_ERROR:
		srp_conn_done(conn, -ETIMEDOUT);
		break;
	case IB_CM_DREQ_RECEIVED:
		ib_send_cm_drep(id, NULL, 0);
		srp_conn_broken(conn, "the target disconnected");
		break;
	default:
		break;
	}
	return 0;
}

static struct ib_qp *srp_ib_create_qp(struct ib_qp_init_attr *attr, void *pd)
{
	return ib_create_qp(pd, attr);
}

static int srp_ib_post_request(struct srp_conn *conn, const struct ib_port_attr *port)
{
	struct srp_channel *ch = conn->ch;
	const struct srp_options *options = conn->login->options;
	u8 cm_timeout = min(port->subnet_timeout + 2, 31);
	bool reconnect = conn->login->reconnect;
	struct ib_cm_req_param param = {
		.primary_path = &conn->path,
		.service_id = cpu_to_be64(options->service_id),
		.qp_type = IB_QPT_RC,
		.starting_psn = get_random_u32() & PSN_MASK,
		.private_data = &conn->request,
		.private_data_len = sizeof(conn->request),
		.responder_resources = SRP_RESPONDER_RESOURCES,
		.remote_cm_response_timeout = reconnect ? RECONNECT_CM_TIMEOUT :
							  min_t(u8, cm_timeout, MAX_CM_TIMEOUT),
		.local_cm_response_timeout = max_t(u8, cm_timeout,
						   reconnect ? RECONNECT_CM_TIMEOUT : 0),
		.flow_control = 1,
		.retry_count = options->tl_retry_count,
		.rnr_retry_count = SRP_RNR_RETRY_FOR_EVER,
		.max_cm_retries = SRP_CM_RETRIES,
	};
	struct ib_cm_id *id;
	int err;

	conn->cm_resend_ms = 2 * srp_cm_time_ms(conn->path.packet_life_time) +
			     srp_cm_time_ms(param.remote_cm_response_timeout);
	err = srp_channel_open(ch, srp_ib_create_qp, ch->pd);
	if (err)
		return err;
	id = ib_create_cm_id(ch->device, srp_ib_cm_event, conn);
	if (IS_ERR(id))
		return PTR_ERR(id);
	conn->id.ib = id;

	id->remote_cm_qpn = srp_route_hop(&conn->route)->to.qpn;
	param.qp_num = ch->qp->qp_num;
	return ib_send_cm_req(id, &param);
}

static bool srp_path_starts_here(const struct srp_conn *conn, const struct ib_port_attr *port)
{
	return conn->path.rec_type != SA_PATH_REC_TYPE_IB ||
	       (be16_to_cpu(conn->path.ib.slid) ^ port->lid) >> port->lmc == 0;
}

static int srp_ib_send_request(struct srp_conn *conn)
{
	struct ib_port_attr port;
	int err = srp_ib_check_port(conn, &port);

	if (err)
		return err;
	if (!srp_path_starts_here(conn, &port))
		return srp_route_error(&conn->route, -EAGAIN, "the local LID has changed");
	srp_route_adapt_path(&conn->route, &conn->path);
	err = srp_ib_post_request(conn, &port);
	return err ? srp_route_error(&conn->route, err, "cannot send the REQ: error %d", err) : 0;
}

static int srp_ib_move_qp(struct srp_conn *conn, enum ib_qp_state state)
{
	u32 ack_timeout_ms = conn->login->options->ack_timeout_ms;
	struct ib_qp_attr attr = { .qp_state = state };
	int mask, err;

	err = ib_cm_init_qp_attr(conn->id.ib, &attr, &mask);
	if (err)
		return err;
	if (state == IB_QPS_INIT) {
		/* Only now is the partition known, which is why the QP has waited in RESET. */
		attr.pkey_index = conn->pkey_index;
		attr.qp_access_flags = IB_ACCESS_REMOTE_READ | IB_ACCESS_REMOTE_WRITE;
	} else if (state == IB_QPS_RTS) {
		if (ack_timeout_ms)
			attr.timeout = srp_ack_timeout_code(ack_timeout_ms);
		conn->ack_timeout = attr.timeout;
	}
	return ib_modify_qp(conn->ch->qp, &attr, mask);
}

static int srp_ib_accept(struct srp_conn *conn)
{
	return srp_ib_move_qp(conn, IB_QPS_INIT) ?:
	       srp_channel_post_receives(conn->ch, conn->ch->grant.max_ti_iu_len) ?:
	       srp_ib_move_qp(conn, IB_QPS_RTR) ?: srp_ib_move_qp(conn, IB_QPS_RTS) ?:
	       ib_send_cm_rtu(conn->id.ib, NULL, 0);
}

static void srp_ib_close(struct srp_conn *conn)
{
	/* This sends the DREQ or REJ that the state calls for, and waits for no answer. */
	if (conn->id.ib)
		ib_destroy_cm_id(conn->id.ib);
	conn->id.ib = NULL;
}

static const char *srp_ib_outdated(const struct srp_conn *conn)
{
	const struct srp_channel *ch = conn->ch;
	struct ib_port_attr attr;
	u16 pkey;

	/* Until the SM has set a port up again, its LID and its table say nothing. */
	if (ib_query_port(ch->device, ch->port, &attr) || attr.state < IB_PORT_ARMED)
		return NULL;
	if (!srp_path_starts_here(conn, &attr))
		return "the local LID has changed";
	if (ib_get_cached_pkey(ch->device, ch->port, conn->pkey_index, &pkey) ||
	    (pkey ^ conn->pkey) & IB_DEFAULT_PKEY_PARTIAL)
		return "the local P_Key table has changed";
	return NULL;
}

const struct srp_cm_ops srp_ib_cm_ops = {
	.look_up = srp_ib_look_up,
	.send_request = srp_ib_send_request,
	.accept = srp_ib_accept,
	.close = srp_ib_close,
	.outdated = srp_ib_outdated,
	.silence_errno = -ETIMEDOUT,
};

// SPDX-License-Identifier: GPL-2.0
/* Logins through the RDMA CM, by IP address. It hides the ARI, so there are no redirects. */
#include "login.h"

/* A neighbour that answers later than this is known by the next attempt. */
#define ADDRESS_MS	1000
/* On InfiniBand the route is a query of the SA. */
#define RESOLVE_MS	8000

static void srp_rdma_rejected(struct srp_conn *conn, struct rdma_cm_event *event)
{
	struct rdma_cm_id *id = conn->id.rdma;
	const struct rdma_conn_param *reply = &event->param.conn;

	conn->answer.rejected = true;
	/* iWARP has no reason codes, and its drivers disagree on the errno of a refusal. */
	if (!rdma_protocol_iwarp(id->device, id->port_num))
		conn->answer.reason = event->status;
	else if (reply->private_data_len)
		conn->answer.reason = IB_CM_REJ_CONSUMER_DEFINED;
	else
		conn->answer.reason = IB_CM_REJ_INVALID_SERVICE_ID;
	srp_conn_answered(conn, reply->private_data, reply->private_data_len);
}

static int srp_rdma_cm_event(struct rdma_cm_id *id, struct rdma_cm_event *event)
{
	struct srp_conn *conn = id->context;

	if (event->event == RDMA_CM_EVENT_TIMEWAIT_EXIT)
		return 0;
	if (conn->established) {
		srp_conn_broken(conn, event->event == RDMA_CM_EVENT_DISCONNECTED ?
				"the target disconnected" : rdma_event_msg(event->event));
		return 0;
	}
	switch (event->event) {
	case RDMA_CM_EVENT_ADDR_RESOLVED:
	case RDMA_CM_EVENT_ROUTE_RESOLVED:
		srp_conn_done(conn, 0);
		break;
	case RDMA_CM_EVENT_ESTABLISHED:
		srp_conn_answered(conn, event->param.conn.private_data,
				  event->param.conn.private_data_len);
		break;
	case RDMA_CM_EVENT_REJECTED:
		srp_rdma_rejected(conn, event);
		break;
	default:
		if (!conn->answer.rejected)
			srp_conn_done(conn, event->status == -ETIMEDOUT ? -ETIMEDOUT :
									  -EHOSTUNREACH);
	}
	return 0;
}

static int srp_rdma_check_route(struct srp_conn *conn)
{
	const struct rdma_cm_id *id = conn->id.rdma;
	const struct srp_channel *ch = conn->ch;

	if (id->device != ch->device)
		return srp_route_error(&conn->route, -EINVAL, "the route leaves through %s, not %s",
				       dev_name(&id->device->dev), dev_name(&ch->device->dev));
	/* A host that exists keeps its disks if the route moves to the HCA's other port. */
	if (id->port_num != ch->port && !conn->login->reconnect)
		return srp_route_error(&conn->route, -EINVAL,
				       "the route leaves through port %u, not port %u",
				       id->port_num, ch->port);
	return 0;
}

static int srp_rdma_find_route(struct srp_conn *conn)
{
	const struct srp_options *options = conn->login->options;
	unsigned int ms = max_t(u32, conn->login->timeouts.answer_ms, RESOLVE_MS);
	struct sockaddr_storage src = options->src;
	struct rdma_cm_id *id = conn->id.rdma;
	int err;

	err = rdma_resolve_addr(id, src.ss_family ? (struct sockaddr *)&src : NULL,
				(const struct sockaddr *)&options->dest, ADDRESS_MS);
	if (err)
		return srp_route_error(&conn->route, err, "cannot use src and dest: error %d", err);
	err = srp_conn_wait(conn, ms);
	if (err)
		return srp_route_error(&conn->route, err == -ECANCELED ? err : -ENXIO,
				       "the address does not resolve on any RDMA port");
	if (srp_rdma_check_route(conn))
		return conn->route.error;
	err = rdma_resolve_route(id, RESOLVE_MS) ?: srp_conn_wait(conn, ms);
	if (err)
		return srp_route_error(&conn->route, err == -ECANCELED ? err : -EHOSTUNREACH,
				       "no route: error %d", err);
	return 0;
}

/* ib_srpt and SCST allow themselves IUs as long as those that we ask to send. */
static u32 srp_guess_recv_len(const struct srp_conn *conn)
{
	return conn->recv_len ?: conn->ch->recv_len ?:
	       min_t(u32, be32_to_cpu(conn->request.req_it_iu_len), SRP_MAX_RECV_LEN);
}

static struct ib_qp *srp_rdma_create_qp(struct ib_qp_init_attr *attr, void *context)
{
	struct srp_conn *conn = context;
	int err = rdma_create_qp(conn->id.rdma, conn->ch->pd, attr);

	return err ? ERR_PTR(err) : conn->id.rdma->qp;
}

static int srp_rdma_post_request(struct srp_conn *conn)
{
	const struct srp_options *options = conn->login->options;
	struct rdma_cm_id *id = conn->id.rdma;
	struct srp_channel *ch = conn->ch;
	struct srp_login_req_rdma request;
	struct rdma_conn_param param = {
		.private_data = &request,
		.private_data_len = sizeof(request),
		.responder_resources = SRP_RESPONDER_RESOURCES,
		.flow_control = 1,
		.retry_count = options->tl_retry_count,
		.rnr_retry_count = SRP_RNR_RETRY_FOR_EVER,
	};
	int err;

	if (options->ack_timeout_ms) {
		conn->ack_timeout = srp_ack_timeout_code(options->ack_timeout_ms);
		rdma_set_ack_timeout(id, conn->ack_timeout);
	}
	err = srp_channel_open(ch, srp_rdma_create_qp, conn);
	if (err)
		return err;
	/* The CM confirms by itself, and on iWARP an IU that finds no receive is fatal. */
	err = srp_channel_post_receives(ch, srp_guess_recv_len(conn));
	if (err)
		return err;
	srp_login_for_rdma_cm(&request, &conn->request);
	return rdma_connect(id, &param);
}

/* A cm_id is resolved for one use, so each request starts from the address. */
static int srp_rdma_send_request(struct srp_conn *conn)
{
	struct rdma_cm_id *id = rdma_create_id(conn->login->net, srp_rdma_cm_event, conn,
					       RDMA_PS_TCP, IB_QPT_RC);
	int err = PTR_ERR_OR_ZERO(id);

	if (!err) {
		conn->id.rdma = id;
		if (srp_rdma_find_route(conn))
			return conn->route.error;
		err = srp_rdma_post_request(conn);
	}
	return err ? srp_route_error(&conn->route, err, "cannot connect: error %d", err) : 0;
}

static void srp_rdma_close(struct srp_conn *conn)
{
	if (!conn->id.rdma)
		return;
	if (READ_ONCE(conn->established))
		rdma_disconnect(conn->id.rdma);
	rdma_destroy_id(conn->id.rdma);
	conn->id.rdma = NULL;
}

const struct srp_cm_ops srp_rdma_cm_ops = {
	.send_request = srp_rdma_send_request,
	.close = srp_rdma_close,
	.silence_errno = -EHOSTUNREACH,
};

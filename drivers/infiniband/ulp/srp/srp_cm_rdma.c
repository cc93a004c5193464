// SPDX-License-Identifier: GPL-2.0
/* Logins through the RDMA CM, by IP address. It hides the ARI, so there are no redirects. */
#include "srp_cm.h"
#include "srp_pool.h"

/* A neighbour that answers later than this is known by the next attempt. */
#define ADDRESS_MS	1000
/* On InfiniBand the route is a query of the SA. */
#define RESOLVE_MS	8000
/* The RDMA CM's own timeout for a REQ, and a round trip on the usual subnet. */
#define RESEND_MS	6144

static void rejected(struct srp_link *link, struct rdma_cm_event *event)
{
	struct rdma_cm_id *id = link->id.rdma;
	const struct rdma_conn_param *reply = &event->param.conn;

	link->answer.rejected = true;
	/* iWARP has no reason codes, and its drivers disagree on the errno of a refusal. */
	if (!rdma_protocol_iwarp(id->device, id->port_num))
		link->answer.reason = event->status;
	else if (reply->private_data_len)
		link->answer.reason = IB_CM_REJ_CONSUMER_DEFINED;
	else
		link->answer.reason = IB_CM_REJ_INVALID_SERVICE_ID;
	srp_link_answered(link, reply->private_data, reply->private_data_len);
}

static int srp_rdma_cm_event(struct rdma_cm_id *id, struct rdma_cm_event *event)
{
	struct srp_link *link = id->context;

	if (event->event == RDMA_CM_EVENT_TIMEWAIT_EXIT)
		return 0;
	if (link->established) {
		srp_link_broken(link, event->event == RDMA_CM_EVENT_DISCONNECTED ?
				      "the target disconnected" : rdma_event_msg(event->event));
		return 0;
	}
	switch (event->event) {
	case RDMA_CM_EVENT_ADDR_RESOLVED:
	case RDMA_CM_EVENT_ROUTE_RESOLVED:
		srp_link_done(link, 0);
		break;
	case RDMA_CM_EVENT_ESTABLISHED:
		srp_link_answered(link, event->param.conn.private_data,
				  event->param.conn.private_data_len);
		break;
	case RDMA_CM_EVENT_REJECTED:
		rejected(link, event);
		break;
	default:
		if (!link->answer.rejected)
			srp_link_done(link, event->status == -ETIMEDOUT ? -ETIMEDOUT :
									  -EHOSTUNREACH);
	}
	return 0;
}

static int check_route(struct srp_link *link)
{
	const struct rdma_cm_id *id = link->id.rdma;
	const struct srp_channel *ch = link->ch;

	if (id->device != ch->device)
		return srp_route_error(&link->route, -EINVAL, "the route leaves through %s, not %s",
				       dev_name(&id->device->dev), dev_name(&ch->device->dev));
	/* A host that exists keeps its disks if the route moves to the HCA's other port. */
	if (id->port_num != ch->port && !link->login->reconnect)
		return srp_route_error(&link->route, -EINVAL,
				       "the route leaves through port %u, not port %u",
				       id->port_num, ch->port);
	return 0;
}

static int find_route(struct srp_link *link)
{
	const struct srp_options *options = link->login->options;
	unsigned int ms = max_t(u32, link->login->timeouts.answer_ms, RESOLVE_MS);
	struct sockaddr_storage src = options->src;
	struct rdma_cm_id *id = link->id.rdma;
	int err;

	err = rdma_resolve_addr(id, src.ss_family ? (struct sockaddr *)&src : NULL,
				(const struct sockaddr *)&options->dest, ADDRESS_MS);
	if (err)
		return srp_route_error(&link->route, err, "cannot use src and dest: error %d", err);
	err = srp_link_wait(link, ms);
	if (err)
		return srp_route_error(&link->route, err == -ECANCELED ? err : -ENXIO,
				       "the address does not resolve on any RDMA port");
	if (check_route(link))
		return link->route.error;
	err = rdma_resolve_route(id, RESOLVE_MS) ?: srp_link_wait(link, ms);
	if (err)
		return srp_route_error(&link->route, err == -ECANCELED ? err : -EHOSTUNREACH,
				       "no route: error %d", err);
	return 0;
}

/* ib_srpt and SCST allow themselves IUs as long as those that we ask to send. */
static u32 guess_recv_len(const struct srp_link *link)
{
	return link->recv_len ?: link->ch->recv_len ?:
	       min_t(u32, be32_to_cpu(link->request.req_it_iu_len), SRP_MAX_RECV_LEN);
}

static struct ib_qp *srp_rdma_create_qp(struct ib_qp_init_attr *attr, void *context)
{
	struct srp_link *link = context;
	int err = rdma_create_qp(link->id.rdma, link->ch->pd, attr);

	return err ? ERR_PTR(err) : link->id.rdma->qp;
}

static int post_request(struct srp_link *link)
{
	const struct srp_options *options = link->login->options;
	struct rdma_cm_id *id = link->id.rdma;
	struct srp_channel *ch = link->ch;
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

	if (options->ack_timeout_ms)
		rdma_set_ack_timeout(id, srp_ack_timeout_code(options->ack_timeout_ms));
	link->cm_resend_ms = RESEND_MS;
	err = srp_channel_open(ch, srp_rdma_create_qp, link);
	if (err)
		return err;
	/* The CM confirms by itself, and on iWARP an IU that finds no receive is fatal. */
	err = srp_pool_post_receives(ch, guess_recv_len(link));
	if (err)
		return err;
	srp_login_for_rdma_cm(&request, &link->request);
	return rdma_connect(id, &param);
}

/* A cm_id is resolved for one use, so each request starts from the address. */
static int srp_rdma_send_request(struct srp_link *link)
{
	struct rdma_cm_id *id = rdma_create_id(link->login->net, srp_rdma_cm_event, link,
					       RDMA_PS_TCP, IB_QPT_RC);
	int err = PTR_ERR_OR_ZERO(id);

	if (!err) {
		link->id.rdma = id;
		if (find_route(link))
			return link->route.error;
		err = post_request(link);
	}
	return err ? srp_route_error(&link->route, err, "cannot connect: error %d", err) : 0;
}

static void srp_rdma_close(struct srp_link *link)
{
	if (!link->id.rdma)
		return;
	if (READ_ONCE(link->established))
		rdma_disconnect(link->id.rdma);
	rdma_destroy_id(link->id.rdma);
	link->id.rdma = NULL;
}

const struct srp_cm_ops srp_rdma_cm_ops = {
	.send_request = srp_rdma_send_request,
	.close = srp_rdma_close,
	.silence_errno = -EHOSTUNREACH,
};

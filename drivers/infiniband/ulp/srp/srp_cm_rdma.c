// SPDX-License-Identifier: GPL-2.0
/* Logins through the RDMA CM, by IP address. It hides the ARI, so there are no redirects. */
#include "srp_connect.h"
#include "srp_port.h"
#include "srp_target.h"

#define RESOLVE_MS	1000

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

static int cm_event(struct rdma_cm_id *id, struct rdma_cm_event *event)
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
			srp_link_done(link, -EHOSTUNREACH);
	}
	return 0;
}

static int find_route(struct srp_link *link)
{
	struct srp_target *target = link->ch->target;
	struct srp_options *options = &target->options;
	unsigned int ms = min_t(u32, RESOLVE_MS, link->patience_ms);
	struct rdma_cm_id *id = link->id.rdma;
	int err;

	err = rdma_resolve_addr(id,
				options->src.ss_family ? (struct sockaddr *)&options->src : NULL,
				(struct sockaddr *)&options->dest, ms);
	if (err)
		return srp_route_error(&link->route, err, "cannot use src and dest: error %d", err);
	err = srp_link_wait(link, link->patience_ms);
	if (err)
		return srp_route_error(&link->route, err == -ECANCELED ? err : -ENXIO,
				       "the address does not resolve on any RDMA port");
	if (id->device != target->port->device)
		return srp_route_error(&link->route, -EINVAL, "the route leaves through %s, not %s",
				       dev_name(&id->device->dev),
				       dev_name(&target->port->device->dev));
	err = rdma_resolve_route(id, ms) ?: srp_link_wait(link, link->patience_ms);
	if (err)
		return srp_route_error(&link->route, err == -ECANCELED ? err : -EHOSTUNREACH,
				       "no route: error %d", err);
	return 0;
}

static int post_request(struct srp_link *link)
{
	struct srp_target *target = link->ch->target;
	struct rdma_cm_id *id = link->id.rdma;
	struct srp_login_req_rdma request;
	struct rdma_conn_param param = {
		.private_data = &request,
		.private_data_len = sizeof(request),
		.responder_resources = SRP_RESPONDER_RESOURCES,
		.flow_control = 1,
		.retry_count = target->options.tl_retry_count,
		.rnr_retry_count = SRP_RNR_RETRY_FOR_EVER,
	};
	struct ib_qp_init_attr attr;
	int err;

	if (target->options.ack_timeout_ms)
		rdma_set_ack_timeout(id, srp_ack_timeout_code(target->options.ack_timeout_ms));
	srp_channel_describe_qp(link->ch, &attr);
	err = rdma_create_qp(id, target->pd, &attr);
	if (err)
		return err;
	link->ch->qp = id->qp;
	srp_login_for_rdma_cm(&request, &link->request);
	return rdma_connect(id, &param);
}

/* A cm_id is resolved for one use, so each request starts from the address. */
static int send_request(struct srp_link *link)
{
	struct rdma_cm_id *id = rdma_create_id(link->ch->target->net, cm_event, link, RDMA_PS_TCP,
					       IB_QPT_RC);
	int err = PTR_ERR_OR_ZERO(id);

	if (!err) {
		link->id.rdma = id;
		if (find_route(link))
			return link->route.error;
		err = post_request(link);
	}
	return err ? srp_route_error(&link->route, err, "cannot connect: error %d", err) : 0;
}

static int accept(struct srp_link *link)
{
	return srp_channel_post_receives(link->ch);
}

static void close(struct srp_link *link)
{
	if (!link->id.rdma)
		return;
	if (READ_ONCE(link->established))
		rdma_disconnect(link->id.rdma);
	rdma_destroy_id(link->id.rdma);
	link->id.rdma = NULL;
}

const struct srp_cm_ops srp_rdma_cm_ops = {
	.send_request = send_request,
	.accept = accept,
	.close = close,
	.silence_errno = -EHOSTUNREACH,
};

// SPDX-License-Identifier: GPL-2.0
/* Logins through the SA and the InfiniBand CM. */
#include <rdma/ib_cache.h>
#include <rdma_compat.h>

#include "srp_connect.h"
#include "srp_port.h"
#include "srp_target.h"

#define LOOK_UP_MS		1000
#define LOOK_UP_TRIES		3
#define LOOK_UP_PAUSE_MS	100
#define CM_RETRIES		15
#define PSN_MASK		0xffffff

struct ib_sa_client srp_sa_client;

struct path_query {
	struct srp_link *link;
	struct completion over;
	int status;
};

static int check_port(struct srp_link *link, struct ib_port_attr *attr)
{
	struct srp_port *port = link->ch->target->port;
	u16 pkey = srp_route_hop(&link->route)->to.pkey;
	struct srp_route *route = &link->route;
	int err;

	if (!rdma_cap_ib_cm(port->device, port->num) || !rdma_cap_ib_sa(port->device, port->num))
		return srp_route_error(route, -EINVAL,
				       "not an InfiniBand port; use the dest option");
	err = ib_query_port(port->device, port->num, attr);
	if (err)
		return srp_route_error(route, err, "cannot query the local port: error %d", err);
	if (attr->state == IB_PORT_DOWN)
		return srp_route_error(route, -ENETDOWN, "the local port is down");
	if (attr->state < IB_PORT_ACTIVE)
		return srp_route_error(route, -ENETDOWN,
				       "no subnet manager has activated the local port");
	if (!(pkey & IB_DEFAULT_PKEY_PARTIAL) ||
	    ib_find_cached_pkey(port->device, port->num, pkey, &link->pkey_index) ||
	    ib_get_cached_pkey(port->device, port->num, link->pkey_index, &link->pkey))
		return srp_route_error(route, -ENOENT,
				       "P_Key 0x%04x is not in the local port's table",
				       pkey);
	return 0;
}

static void path_found(int status, struct sa_path_rec *path, COMPAT_SA_PATH_COUNT void *context)
{
	struct path_query *query = context;

	if (!status)
		query->link->path = *path;
	query->status = status;
	complete(&query->over);
}

static int ask_sa(struct srp_link *link)
{
	const struct ib_redirect *to = &srp_route_hop(&link->route)->to;
	struct srp_target *target = link->ch->target;
	struct srp_port *port = target->port;
	struct path_query query = { .link = link };
	struct sa_path_rec wanted = {
		.rec_type = rdma_cap_opa_ah(port->device, port->num) ? SA_PATH_REC_TYPE_OPA :
								       SA_PATH_REC_TYPE_IB,
		.service_id = cpu_to_be64(target->options.service_id),
		.dgid = to->gid,
		.pkey = cpu_to_be16(to->pkey),
		.numb_path = 1,
	};
	struct ib_sa_query *handle;
	int id, err;

	/* An SM that came later than the target may have changed the subnet prefix. */
	err = rdma_query_gid(port->device, port->num, 0, &wanted.sgid);
	if (err)
		return err;
	init_completion(&query.over);
	id = ib_sa_path_rec_get(&srp_sa_client, port->device, port->num, &wanted,
				IB_SA_PATH_REC_SERVICE_ID | IB_SA_PATH_REC_DGID |
				IB_SA_PATH_REC_SGID | IB_SA_PATH_REC_NUMB_PATH |
				IB_SA_PATH_REC_PKEY,
				min_t(u32, LOOK_UP_MS, link->patience_ms), GFP_KERNEL, path_found,
				&query, &handle);
	if (id < 0)
		return id;
	/*
	 * Wait out the query's short timeout. If ib_sa_cancel_query() meets the
	 * answer, it uses freed memory, or has the callback called a second time.
	 */
	wait_for_completion(&query.over);
	return srp_target_leaving(target) ? -ECANCELED : query.status;
}

static int look_up(struct srp_link *link)
{
	/* ib_sa reports a busy SA just as it does a missing path, so try again in any case. */
	int tries = link->patience_ms < SRP_PATIENCE_MS ? 1 : LOOK_UP_TRIES;
	struct ib_port_attr attr;
	int err = check_port(link, &attr);

	if (err)
		return err;
	while ((err = ask_sa(link)) && err != -ECANCELED && --tries)
		srp_link_wait(link, LOOK_UP_PAUSE_MS);

	switch (err) {
	case 0:
		return 0;
	case -EINVAL:
		return srp_route_error(&link->route, -EHOSTUNREACH,
				       "the SA knows no path to this GID in this partition, is busy, or has stopped");
	case -ETIMEDOUT:
	case -EAGAIN:
		return srp_route_error(&link->route, err, "the SA does not answer");
	default:
		return srp_route_error(&link->route, err, "path lookup failed: error %d", err);
	}
}

static int cm_event(struct ib_cm_id *id, const struct ib_cm_event *event)
{
	const struct ib_cm_rej_event_param *rej = &event->param.rej_rcvd;
	struct srp_link *link = id->context;

	switch (event->event) {
	case IB_CM_REP_RECEIVED:
		srp_link_answered(link, event->private_data, IB_CM_REP_PRIVATE_DATA_SIZE);
		break;
	case IB_CM_REJ_RECEIVED:
		if (link->established) {
			srp_link_broken(link, "the target took its answer back");
			break;
		}
		link->answer.rejected = true;
		link->answer.reason = rej->reason;
		link->answer.ari_len = rej->ari_length;
		memcpy(link->answer.ari, rej->ari, sizeof(link->answer.ari));
		srp_link_answered(link, event->private_data, IB_CM_REJ_PRIVATE_DATA_SIZE);
		break;
	case IB_CM_MRA_RECEIVED:
		WRITE_ONCE(link->delayed, true);
		break;
	case IB_CM_REQ_ERROR:
		WRITE_ONCE(link->delayed, false);
		srp_link_done(link, -ETIMEDOUT);
		break;
	case IB_CM_DREQ_RECEIVED:
		ib_send_cm_drep(id, NULL, 0);
		srp_link_broken(link, "the target disconnected");
		break;
	default:
		break;
	}
	return 0;
}

static int post_request(struct srp_link *link, const struct ib_port_attr *port)
{
	struct srp_channel *ch = link->ch;
	struct srp_target *target = ch->target;
	u8 cm_timeout = min(port->subnet_timeout + 2, 31);
	struct ib_cm_req_param param = {
		.primary_path = &link->path,
		.service_id = cpu_to_be64(target->options.service_id),
		.qp_type = IB_QPT_RC,
		.starting_psn = get_random_u32() & PSN_MASK,
		.private_data = &link->request,
		.private_data_len = sizeof(link->request),
		.responder_resources = SRP_RESPONDER_RESOURCES,
		.remote_cm_response_timeout = cm_timeout,
		.local_cm_response_timeout = cm_timeout,
		.flow_control = 1,
		.retry_count = target->options.tl_retry_count,
		.rnr_retry_count = SRP_RNR_RETRY_FOR_EVER,
		.max_cm_retries = CM_RETRIES,
	};
	struct ib_qp_init_attr attr;
	struct ib_cm_id *id;
	struct ib_qp *qp;

	srp_channel_describe_qp(ch, &attr);
	qp = ib_create_qp(target->pd, &attr);
	if (IS_ERR(qp))
		return PTR_ERR(qp);
	ch->qp = qp;
	id = ib_create_cm_id(ch->device, cm_event, link);
	if (IS_ERR(id))
		return PTR_ERR(id);
	link->id.ib = id;

	id->remote_cm_qpn = srp_route_hop(&link->route)->to.qpn;
	param.qp_num = qp->qp_num;
	return ib_send_cm_req(id, &param);
}

static bool path_starts_here(const struct srp_link *link, const struct ib_port_attr *port)
{
	return link->path.rec_type != SA_PATH_REC_TYPE_IB ||
	       (be16_to_cpu(link->path.ib.slid) ^ port->lid) >> port->lmc == 0;
}

static int send_request(struct srp_link *link)
{
	struct ib_port_attr port;
	int err = check_port(link, &port);

	if (err)
		return err;
	if (!path_starts_here(link, &port))
		return srp_route_error(&link->route, -EAGAIN, "the local LID has changed");
	srp_route_adapt_path(&link->route, &link->path);
	err = post_request(link, &port);
	return err ? srp_route_error(&link->route, err, "cannot send the REQ: error %d", err) : 0;
}

static int move_qp(struct srp_link *link, enum ib_qp_state state)
{
	u32 ack_timeout_ms = link->ch->target->options.ack_timeout_ms;
	struct ib_qp_attr attr = { .qp_state = state };
	int mask, err;

	err = ib_cm_init_qp_attr(link->id.ib, &attr, &mask);
	if (err)
		return err;
	if (state == IB_QPS_INIT) {
		/* Only now is the partition known, which is why the QP has waited in RESET. */
		attr.pkey_index = link->pkey_index;
		attr.qp_access_flags = IB_ACCESS_REMOTE_READ | IB_ACCESS_REMOTE_WRITE;
	} else if (state == IB_QPS_RTS) {
		if (ack_timeout_ms)
			attr.timeout = srp_ack_timeout_code(ack_timeout_ms);
		link->ack_timeout = attr.timeout;
	}
	return ib_modify_qp(link->ch->qp, &attr, mask);
}

static int accept(struct srp_link *link)
{
	return move_qp(link, IB_QPS_INIT) ?: srp_channel_post_receives(link->ch) ?:
	       move_qp(link, IB_QPS_RTR) ?: move_qp(link, IB_QPS_RTS) ?:
	       ib_send_cm_rtu(link->id.ib, NULL, 0);
}

static void close(struct srp_link *link)
{
	/* This sends the DREQ or REJ that the state calls for, and waits for no answer. */
	if (link->id.ib)
		ib_destroy_cm_id(link->id.ib);
	link->id.ib = NULL;
}

static const char *outdated(const struct srp_link *link)
{
	struct srp_port *port = link->ch->target->port;
	struct ib_port_attr attr;
	u16 pkey;

	if (!ib_query_port(port->device, port->num, &attr) && !path_starts_here(link, &attr))
		return "the local LID has changed";
	if (ib_get_cached_pkey(port->device, port->num, link->pkey_index, &pkey) ||
	    pkey != link->pkey)
		return "the local P_Key table has changed";
	return NULL;
}

const struct srp_cm_ops srp_ib_cm_ops = {
	.look_up = look_up,
	.send_request = send_request,
	.accept = accept,
	.close = close,
	.outdated = outdated,
	.silence_errno = -ETIMEDOUT,
};

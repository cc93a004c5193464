// SPDX-License-Identifier: GPL-2.0
/* Requests from QP1: timeouts, retries, Busy, redirects and cancellation. */
#include <rdma/ib_cache.h>
#include <rdma/ib_path_query.h>

#include "gsi.h"
#include "trace.h"

#define GRH_HOP_LIMIT	0xff

struct ib_gsi_client {
	struct ib_mad_agent *agent;
	struct ib_sa_client sa;
	atomic_t last_tid;
	wait_queue_head_t wait;		/* woken when a query ends, and on cancellation */
	bool cancelled;
};

/* A MAD in flight. It lives on the stack of the caller, who waits for it. */
struct gsi_query {
	struct ib_gsi_client *client;
	void *result;
	int err;
	struct completion done;
};

static void end_query(struct gsi_query *query, int err)
{
	struct ib_gsi_client *client = query->client;

	query->err = err;
	complete(&query->done);
	wake_up_all(&client->wait);
}

/* Returns false if the client was cancelled first. The query is then still in flight. */
static bool await_query(struct gsi_query *query)
{
	struct ib_gsi_client *client = query->client;

	wait_event(client->wait, completion_done(&query->done) || READ_ONCE(client->cancelled));
	return completion_done(&query->done);
}

static bool gsi_client_cancelled(void *context)
{
	struct ib_gsi_client *client = context;

	return READ_ONCE(client->cancelled);
}

/**
 * ib_gsi_find_path() - ask the SA how to reach a GID
 * @client: the client
 * @to: gives the GID and the P_Key, or 0 for any partition that both ports share.
 *	Receives the LID, P_Key, SL, traffic class and flow label.
 * @timeout_ms: how long to wait for an answer. After a refusal, which may be a Busy, the SA
 *	is asked twice more.
 *
 * Return: 0, -EHOSTUNREACH if there is no path, -ECANCELED, or an error from ib_sa.
 */
int ib_gsi_find_path(struct ib_gsi_client *client, struct ib_redirect *to, unsigned int timeout_ms)
{
	struct ib_path_query query = {
		.client = &client->sa,
		.device = client->agent->device,
		.port = client->agent->port_num,
		.wanted.rec_type = SA_PATH_REC_TYPE_IB,
		.wanted.dgid = to->gid,
		.wanted.pkey = cpu_to_be16(to->pkey),
		.wanted.reversible = 1,
		.mask = IB_SA_PATH_REC_REVERSIBLE,
		.timeout_ms = timeout_ms,
		.tries = IB_PATH_QUERY_TRIES,
		.wait = &client->wait,
		.cancelled = gsi_client_cancelled,
		.context = client,
	};
	struct sa_path_rec path;
	int err;

	if (!rdma_cap_ib_sa(query.device, query.port))
		return -EOPNOTSUPP;
	if (to->pkey)
		query.mask |= IB_SA_PATH_REC_PKEY;
	err = ib_query_path(&query, &path);
	if (err)
		return err;
	to->lid = be32_to_cpu(sa_path_get_dlid(&path));
	to->pkey = be16_to_cpu(path.pkey);
	to->sl = path.sl;
	to->traffic_class = path.traffic_class;
	to->flow_label = be32_to_cpu(path.flow_label);
	return 0;
}
EXPORT_SYMBOL_GPL(ib_gsi_find_path);

/* ib_core calls this, if at all, before request_ended(). */
static void response_received(struct ib_mad_agent *agent, struct ib_mad_send_buf *request,
			      struct ib_mad_recv_wc *received)
{
	if (request) {
		struct gsi_query *query = request->context[0];

		memcpy(query->result, received->recv_buf.mad, sizeof(struct ib_mad));
	}
	ib_free_recv_mad(received);
}

static void request_ended(struct ib_mad_agent *agent, struct ib_mad_send_wc *wc)
{
	int err = wc->status == IB_WC_RESP_TIMEOUT_ERR ? -ETIMEDOUT : -EIO;

	end_query(wc->send_buf->context[0], wc->status ? err : 0);
}

static struct ib_ah *create_ah(struct ib_mad_agent *agent, struct ib_gsi_query *call)
{
	struct rdma_ah_attr attr = { .type = rdma_ah_find_type(agent->device, agent->port_num) };
	struct ib_redirect *to = &call->to;
	union ib_gid own;
	int err;

	err = rdma_query_gid(agent->device, agent->port_num, 0, &own);
	if (err)
		return ERR_PTR(err);
	rdma_ah_set_port_num(&attr, agent->port_num);
	rdma_ah_set_dlid(&attr, to->lid);
	rdma_ah_set_sl(&attr, to->sl);
	if (ib_redirect_has_gid(to) &&
	    (call->global || to->gid.global.subnet_prefix != own.global.subnet_prefix ||
	     rdma_is_grh_required(agent->device, agent->port_num)))
		rdma_ah_set_grh(&attr, &to->gid, to->flow_label, 0, GRH_HOP_LIMIT,
				to->traffic_class);
	return rdma_create_ah(agent->qp->pd, &attr, RDMA_CREATE_AH_SLEEPABLE);
}

static void format_request(struct ib_gsi_client *client, const struct ib_gsi_query *call,
			   struct ib_mad *mad)
{
	u32 tid = atomic_inc_return(&client->last_tid);

	gsi_init_mad(mad, call->class);
	mad->mad_hdr.method = call->method;
	mad->mad_hdr.tid = cpu_to_be64((u64)client->agent->hi_tid << 32 | tid);
	mad->mad_hdr.attr_id = cpu_to_be16(call->attr_id);
	mad->mad_hdr.attr_mod = cpu_to_be32(call->attr_mod);
	if (call->request)
		memcpy((u8 *)mad + ib_get_mad_data_offset(call->class->mgmt_class), call->request,
		       call->size);
}

static int post_and_wait(struct ib_gsi_client *client, struct ib_mad_send_buf *request,
			 struct ib_mad *response)
{
	struct gsi_query query = {
		.client = client,
		.result = response,
		.done = COMPLETION_INITIALIZER_ONSTACK(query.done),
	};
	int err;

	request->context[0] = &query;
	err = ib_post_send_mad(request, NULL);
	if (err)
		return err;
	if (await_query(&query))
		return query.err;
	ib_cancel_mad(request);
	wait_for_completion(&query.done);
	return -ECANCELED;
}

/* One transaction with one destination. ib_core repeats the request after silence. */
static int exchange(struct ib_gsi_client *client, struct ib_gsi_query *call,
		    struct ib_mad *response)
{
	struct ib_mad_agent *agent = client->agent;
	const struct ib_redirect *to = &call->to;
	struct ib_mad_send_buf *request;
	u16 pkey_index;
	int err;

	if (READ_ONCE(client->cancelled))
		return -ECANCELED;
	if (!call->to.lid) {
		err = ib_gsi_find_path(client, &call->to, call->timeout_ms * (call->retries + 1));
		if (err)
			return err;
	}
	if (ib_find_cached_pkey(agent->device, agent->port_num, call->to.pkey, &pkey_index))
		return -ENOKEY;
	request = ib_create_send_mad(agent, call->to.qpn, pkey_index, 0, IB_MGMT_MAD_HDR,
				     IB_MGMT_MAD_DATA, GFP_KERNEL, IB_MGMT_BASE_VERSION);
	if (IS_ERR(request))
		return PTR_ERR(request);
	format_request(client, call, request->mad);
	request->timeout_ms = call->timeout_ms;
	request->retries = call->retries;
	request->ah = create_ah(agent, call);
	err = PTR_ERR_OR_ZERO(request->ah);
	if (!err) {
		trace_gsi_mad_send(agent->qp, request->mad, to->lid, to->qpn, to->pkey);
		err = post_and_wait(client, request, response);
		if (!err)
			trace_gsi_mad_receive(agent->qp, response, to->lid, to->qpn, to->pkey);
		rdma_destroy_ah(request->ah, RDMA_DESTROY_AH_SLEEPABLE);
	}
	ib_free_send_mad(request);
	return err;
}

/* A MAD agent can send no Q_Key but that of QP1. */
static bool is_reachable(const struct ib_redirect *to)
{
	return !ib_redirect_fault(to) && (!to->qkey || to->qkey == IB_QP1_QKEY);
}

static int follow_redirect(struct ib_gsi_query *call, const void *class_port_info)
{
	struct ib_redirect next;

	if (ib_redirect_decode(&next, class_port_info, sizeof(struct ib_class_port_info)) ||
	    !is_reachable(&next))
		return -EPROTO;
	call->to = next;
	return 0;
}

static bool is_valid_call(const struct ib_gsi_query *call)
{
	size_t room = sizeof(struct ib_mad) - ib_get_mad_data_offset(call->class->mgmt_class);

	return gsi_class_is_valid(call->class) && is_reachable(&call->to) && call->timeout_ms &&
	       call->timeout_ms <= INT_MAX / (call->retries + 1) && call->size <= room;
}

/**
 * ib_gsi_call() - send a request and wait for its response
 * @client: the client; it can carry many calls at once
 * @call: what to send and where
 *
 * Return:
 * * 0 - the response has status 0
 * * -EREMOTEIO - it has another, which is in @call->status
 * * -ETIMEDOUT - no response came
 * * -EBUSY - the service was still busy after the last retry
 * * -ELOOP - more than %IB_GSI_MAX_REDIRECTS redirects
 * * -EPROTO - a redirect was malformed, or named a Q_Key other than that of QP1
 * * -ENOKEY - the port is no member of the partition
 * * -ECANCELED - see ib_gsi_cancel_client()
 * * -EINVAL - @call is malformed
 * * another error, from ib_gsi_find_path() or the device
 */
int ib_gsi_call(struct ib_gsi_client *client, struct ib_gsi_query *call)
{
	unsigned int redirects = 0, busy = 0;
	struct ib_mad response;
	const void *data = (u8 *)&response + ib_get_mad_data_offset(call->class->mgmt_class);
	int err;

	call->status = 0;
	if (!is_valid_call(call))
		return -EINVAL;
	for (;;) {
		err = exchange(client, call, &response);
		if (err)
			return err;
		call->status = be16_to_cpu(response.mad_hdr.status);
		if (call->status & IB_MGMT_MAD_STATUS_BUSY) {
			if (busy++ == call->retries)
				return -EBUSY;
			wait_event_timeout(client->wait, READ_ONCE(client->cancelled),
					   msecs_to_jiffies(call->timeout_ms));
		} else if (call->status & IB_MGMT_MAD_STATUS_REDIRECT_REQD) {
			if (redirects++ == IB_GSI_MAX_REDIRECTS)
				return -ELOOP;
			err = follow_redirect(call, data);
			if (err)
				return err;
		} else {
			break;
		}
	}
	if (call->response)
		memcpy(call->response, data, call->size);
	return call->status ? -EREMOTEIO : 0;
}
EXPORT_SYMBOL_GPL(ib_gsi_call);

/**
 * ib_gsi_create_client() - prepare to send requests from a port's QP1
 * @device: the device
 * @port: the port, whose link layer must be InfiniBand
 *
 * Return: the client, or an ERR_PTR().
 */
struct ib_gsi_client *ib_gsi_create_client(struct ib_device *device, u32 port)
{
	struct ib_gsi_client *client;
	struct ib_mad_agent *agent;

	if (!rdma_is_port_valid(device, port))
		return ERR_PTR(-EINVAL);
	if (!rdma_protocol_ib(device, port))
		return ERR_PTR(-EPROTONOSUPPORT);
	client = kzalloc(sizeof(*client), GFP_KERNEL);
	if (!client)
		return ERR_PTR(-ENOMEM);
	init_waitqueue_head(&client->wait);
	agent = ib_register_mad_agent(device, port, IB_QPT_GSI, NULL, 0, request_ended,
				      response_received, client, 0);
	if (IS_ERR(agent)) {
		kfree(client);
		return ERR_CAST(agent);
	}
	client->agent = agent;
	ib_sa_register_client(&client->sa);
	return client;
}
EXPORT_SYMBOL_GPL(ib_gsi_create_client);

/**
 * ib_gsi_cancel_client() - end a client's calls, present and future, with -ECANCELED
 * @client: the client
 *
 * Does not wait for them to return.
 */
void ib_gsi_cancel_client(struct ib_gsi_client *client)
{
	WRITE_ONCE(client->cancelled, true);
	wake_up_all(&client->wait);
}
EXPORT_SYMBOL_GPL(ib_gsi_cancel_client);

/**
 * ib_gsi_destroy_client() - free a client
 * @client: the client, all of whose calls have returned
 *
 * Waits for a path query that was cancelled, until its answer or its timeout.
 */
void ib_gsi_destroy_client(struct ib_gsi_client *client)
{
	ib_sa_unregister_client(&client->sa);
	ib_unregister_mad_agent(client->agent);
	kfree(client);
}
EXPORT_SYMBOL_GPL(ib_gsi_destroy_client);

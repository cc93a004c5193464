// SPDX-License-Identifier: GPL-2.0
/*
 * A connection manager on a pool QP, in front of the target on the same port.
 *
 * ib_cm answers at QP1 whoever asks, so MADs cannot simply be passed on. For
 * each REQ the proxy opens a cm_id of its own to the target, in which it names
 * the initiator's LID and QPN. The RC QPs then talk directly, and the initiator
 * sees CM messages from the pool QP alone.
 */
#include <linux/module.h>
#include <rdma/ib_cache.h>
#include <rdma/ib_cm.h>
#include <rdma/ib_gsi.h>
#include <rdma/ibta_vol1_c12.h>
#include <rdma_compat.h>

#define CM_CLASS_VERSION	2

static char *device_name = "";
module_param_named(device, device_name, charp, 0444);
MODULE_PARM_DESC(device, "The target's HCA");
static ushort pkey = IB_DEFAULT_PKEY_FULL;
module_param(pkey, ushort, 0444);
MODULE_PARM_DESC(pkey, "The partition");
static int qpn = -ENODEV;
module_param(qpn, int, 0444);
MODULE_PARM_DESC(qpn, "Shows the pool's QPN");

struct connection {
	struct list_head node;
	struct ib_cm_id *cm_id;		/* towards the target */
	struct ib_gsi_origin origin;
	__be64 tid;
	u32 initiator_id;
	u32 initiator_qpn;
	u32 own_id;
	bool over;
};

static struct ib_device *hca;
static struct ib_gsi_pool *pool;
/* Guards what follows, and every connection. Not held while a cm_id is destroyed. */
static DEFINE_MUTEX(lock);
static LIST_HEAD(connections);
static u32 last_id;
static bool closing;

/* Every CM message starts with the sender's communication ID, and then the receiver's. */
static void *start_message(struct ib_mad *mad, const struct connection *conn, __be16 attr_id)
{
	*mad = (struct ib_mad) { .mad_hdr = {
		.base_version = IB_MGMT_BASE_VERSION,
		.mgmt_class = IB_MGMT_CLASS_CM,
		.class_version = CM_CLASS_VERSION,
		.method = IB_MGMT_METHOD_SEND,
		.tid = conn->tid,
		.attr_id = attr_id,
	} };
	put_unaligned_be32(conn->own_id, mad->data);
	put_unaligned_be32(conn->initiator_id, mad->data + sizeof(u32));
	return mad;
}

static void pass_rep(struct connection *conn, const struct ib_cm_event *event, struct ib_mad *mad)
{
	const struct ib_cm_rep_event_param *from = &event->param.rep_rcvd;
	struct cm_rep_msg *rep = start_message(mad, conn, CM_REP_ATTR_ID);

	IBA_SET(CM_REP_LOCAL_QPN, rep, from->remote_qpn);
	IBA_SET(CM_REP_STARTING_PSN, rep, from->starting_psn);
	/* The event has these two from the receiver's point of view. */
	IBA_SET(CM_REP_RESPONDER_RESOURCES, rep, from->initiator_depth);
	IBA_SET(CM_REP_INITIATOR_DEPTH, rep, from->responder_resources);
	IBA_SET(CM_REP_TARGET_ACK_DELAY, rep, from->target_ack_delay);
	IBA_SET(CM_REP_END_TO_END_FLOW_CONTROL, rep, from->flow_control);
	IBA_SET(CM_REP_RNR_RETRY_COUNT, rep, from->rnr_retry_count);
	IBA_SET(CM_REP_SRQ, rep, from->srq);
	/* In a shared kernel, the real GUID and QPN would look like a stale connection. */
	IBA_SET(CM_REP_LOCAL_CA_GUID, rep, ~be64_to_cpu(from->remote_ca_guid));
	IBA_SET_MEM(CM_REP_PRIVATE_DATA, rep, event->private_data, IB_CM_REP_PRIVATE_DATA_SIZE);
}

static void pass_rej(struct connection *conn, const struct ib_cm_event *event, struct ib_mad *mad)
{
	struct cm_rej_msg *rej = start_message(mad, conn, CM_REJ_ATTR_ID);

	IBA_SET(CM_REJ_REASON, rej, event->param.rej_rcvd.reason);
	IBA_SET_MEM(CM_REJ_PRIVATE_DATA, rej, event->private_data, IB_CM_REJ_PRIVATE_DATA_SIZE);
}

static int from_target(struct ib_cm_id *cm_id, const struct ib_cm_event *event)
{
	struct connection *conn = cm_id->context;
	struct cm_dreq_msg *dreq;
	struct ib_mad mad;

	guard(mutex)(&lock);
	if (conn->over)
		return 0;
	switch (event->event) {
	case IB_CM_REP_RECEIVED:
		pass_rep(conn, event, &mad);
		break;
	case IB_CM_REJ_RECEIVED:
		pass_rej(conn, event, &mad);
		conn->over = true;
		break;
	case IB_CM_DREQ_RECEIVED:
		ib_send_cm_drep(cm_id, NULL, 0);
		dreq = start_message(&mad, conn, CM_DREQ_ATTR_ID);
		IBA_SET(CM_DREQ_REMOTE_QPN_EECN, dreq, conn->initiator_qpn);
		conn->over = true;
		break;
	default:
		return 0;
	}
	ib_gsi_pool_reply(pool, &conn->origin, &mad);
	return 0;
}

static int pass_req(struct connection *conn, struct cm_req_msg *req)
{
	const union ib_gid *target = IBA_GET_MEM_PTR(CM_REQ_PRIMARY_REMOTE_PORT_GID, req);
	const u8 ack_timeout = IBA_GET(CM_REQ_PRIMARY_LOCAL_ACK_TIMEOUT, req);
	struct sa_path_rec path = {
		.rec_type = SA_PATH_REC_TYPE_IB,
		.sgid = *target,
		.dgid = *target,
		.ib.slid = cpu_to_be16(IBA_GET(CM_REQ_PRIMARY_LOCAL_PORT_LID, req)),
		.ib.dlid = cpu_to_be16(IBA_GET(CM_REQ_PRIMARY_REMOTE_PORT_LID, req)),
		.pkey = cpu_to_be16(IBA_GET(CM_REQ_PARTITION_KEY, req)),
		.sl = IBA_GET(CM_REQ_PRIMARY_SL, req),
		.mtu = IBA_GET(CM_REQ_PATH_PACKET_PAYLOAD_MTU, req),
		.rate = IBA_GET(CM_REQ_PRIMARY_PACKET_RATE, req),
		.packet_life_time = ack_timeout ? ack_timeout - 1 : 0,
	};
	struct ib_cm_req_param param = {
		.primary_path = &path,
		.service_id = cpu_to_be64(IBA_GET(CM_REQ_SERVICE_ID, req)),
		.qp_num = conn->initiator_qpn,
		.qp_type = IB_QPT_RC,
		.starting_psn = IBA_GET(CM_REQ_STARTING_PSN, req),
		.private_data = IBA_GET_MEM_PTR(CM_REQ_PRIVATE_DATA, req),
		.private_data_len = IB_CM_REQ_PRIVATE_DATA_SIZE,
		.responder_resources = IBA_GET(CM_REQ_RESPONDER_RESOURCES, req),
		.initiator_depth = IBA_GET(CM_REQ_INITIATOR_DEPTH, req),
		.remote_cm_response_timeout = IBA_GET(CM_REQ_REMOTE_CM_RESPONSE_TIMEOUT, req),
		.local_cm_response_timeout = IBA_GET(CM_REQ_LOCAL_CM_RESPONSE_TIMEOUT, req),
		.flow_control = IBA_GET(CM_REQ_END_TO_END_FLOW_CONTROL, req),
		.retry_count = IBA_GET(CM_REQ_RETRY_COUNT, req),
		.rnr_retry_count = IBA_GET(CM_REQ_RNR_RETRY_COUNT, req),
		.max_cm_retries = IBA_GET(CM_REQ_MAX_CM_RETRIES, req),
	};

	return ib_send_cm_req(conn->cm_id, &param);
}

static void open_connection(const struct ib_gsi_origin *origin, struct cm_req_msg *req)
{
	struct connection *conn = kzalloc(sizeof(*conn), GFP_KERNEL);

	if (!conn)
		return;
	conn->cm_id = ib_create_cm_id(hca, from_target, conn);
	if (IS_ERR(conn->cm_id)) {
		kfree(conn);
		return;
	}
	conn->origin = *origin;
	conn->tid = req->hdr.tid;
	conn->initiator_id = IBA_GET(CM_REQ_LOCAL_COMM_ID, req);
	conn->initiator_qpn = IBA_GET(CM_REQ_LOCAL_QPN, req);
	conn->own_id = ++last_id;
	conn->over = pass_req(conn, req);
	list_add(&conn->node, &connections);
}

static struct connection *find_connection(const struct ib_gsi_origin *origin, u32 initiator_id)
{
	struct connection *conn;

	list_for_each_entry(conn, &connections, node)
		if (conn->origin.wc.slid == origin->wc.slid && conn->initiator_id == initiator_id)
			return conn;
	return NULL;
}

/* Destroying a cm_id tells the target, with a DREQ or a REJ as its state demands. */
static void reap_connections(void)
{
	struct connection *conn, *next;
	LIST_HEAD(dead);

	scoped_guard(mutex, &lock) {
		list_for_each_entry_safe(conn, next, &connections, node) {
			conn->over |= closing;
			if (conn->over)
				list_move(&conn->node, &dead);
		}
	}
	list_for_each_entry_safe(conn, next, &dead, node) {
		ib_destroy_cm_id(conn->cm_id);
		kfree(conn);
	}
}

/* A DREQ is answered even if its connection is forgotten. */
static void answer_dreq(const struct ib_gsi_origin *origin, struct cm_dreq_msg *dreq)
{
	const struct connection ids = {
		.tid = dreq->hdr.tid,
		.initiator_id = IBA_GET(CM_DREQ_LOCAL_COMM_ID, dreq),
		.own_id = IBA_GET(CM_DREQ_REMOTE_COMM_ID, dreq),
	};
	struct ib_mad drep;

	ib_gsi_pool_reply(pool, origin, start_message(&drep, &ids, CM_DREP_ATTR_ID));
}

static void handle_message(const struct ib_gsi_origin *origin, struct ib_mad *mad)
{
	const __be16 attr_id = mad->mad_hdr.attr_id;
	struct connection *conn;

	guard(mutex)(&lock);
	if (closing || mad->mad_hdr.mgmt_class != IB_MGMT_CLASS_CM)
		return;
	conn = find_connection(origin, get_unaligned_be32(mad->data));
	if (attr_id == CM_REQ_ATTR_ID && !conn)
		open_connection(origin, (struct cm_req_msg *)mad);
	if (attr_id == CM_RTU_ATTR_ID && conn)
		ib_send_cm_rtu(conn->cm_id, NULL, 0);
	if (attr_id == CM_DREQ_ATTR_ID)
		answer_dreq(origin, (struct cm_dreq_msg *)mad);
	if ((attr_id == CM_DREQ_ATTR_ID || attr_id == CM_REJ_ATTR_ID) && conn)
		conn->over = true;
}

static void from_initiator(void *context, const struct ib_gsi_origin *origin,
			   const struct ib_mad *mad)
{
	struct ib_mad copy = *mad;	/* the IBA_GET macros take no const */

	handle_message(origin, &copy);
	reap_connections();
}

static int add_device(struct ib_device *device)
{
	if (hca || strcmp(dev_name(&device->dev), device_name))
		return -EOPNOTSUPP;
	pool = ib_gsi_create_pool(device, 1, from_initiator, NULL);
	if (IS_ERR(pool)) {
		qpn = PTR_ERR(pool);
		return qpn;
	}
	hca = device;
	qpn = ib_gsi_pool_add_qp(pool, pkey);
	return 0;
}

static void remove_device(struct ib_device *device, void *unused)
{
	scoped_guard(mutex, &lock)
		closing = true;
	reap_connections();
	ib_gsi_destroy_pool(pool);
}

static struct ib_client client = { .name = "cm_proxy", .add = add_device, .remove = remove_device };

static int __init proxy_init(void)
{
	int err;

	/* So that a proxy loaded again does not reuse IDs that are in timewait. */
	last_id = get_random_u32();
	err = ib_register_client(&client);
	if (err || qpn > 0)
		return err;
	ib_unregister_client(&client);
	return qpn;
}

static void __exit proxy_exit(void)
{
	ib_unregister_client(&client);
}

module_init(proxy_init);
module_exit(proxy_exit);

MODULE_DESCRIPTION("Test peer: a connection manager on a pool QP");
MODULE_LICENSE("GPL");

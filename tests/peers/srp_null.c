// SPDX-License-Identifier: GPL-2.0
/*
 * An SRP target that answers each command at once and moves no data, so that a
 * benchmark sees the initiator. Any target port ID has one disk. Connections
 * are freed only at unload: what a logout frees is the initiator's alone.
 */
#include <linux/module.h>
#include <rdma/ib_cm.h>
#include <rdma_compat.h>
#include <scsi/scsi_proto.h>
#include <scsi/srp.h>

/* What ib_srpt grants by default. */
#define CREDITS		128
#define MAX_IT_IU_LEN	8260
#define MAX_TI_IU_LEN	8260

#define SIGNAL_EVERY	64
#define SEND_DEPTH	(2 * (CREDITS + SIGNAL_EVERY))
#define POLL_BATCH	4
#define MAX_INLINE	64
#define SENSE_LEN	18

static char *device_name = "softib1";
module_param_named(device, device_name, charp, 0444);
MODULE_PARM_DESC(device, "The HCA to listen on");

static unsigned long long service_id;
module_param(service_id, ullong, 0444);
MODULE_PARM_DESC(service_id, "The service ID to listen for");

union iu_head {
	struct srp_cmd cmd;
	u8 bytes[sizeof(struct srp_cmd) + sizeof(struct srp_direct_buf)];
};

struct inbox {
	union iu_head heads[CREDITS];
	u8 tails[MAX_IT_IU_LEN - sizeof(union iu_head)];	/* shared, and never read */
};

struct connection {
	struct list_head entry;
	struct ib_cm_id *id;
	struct ib_cq *cq;
	struct ib_qp *qp;
	struct inbox *inbox;
	u64 inbox_dma;
	spinlock_t lock;	/* serialises the completion handler */
	u32 sent;
};

struct listener {
	struct ib_pd *pd;
	struct ib_cm_id *id;
	struct mutex mutex;	/* guards the rest */
	struct list_head connections;
	bool closing;
};

struct response {
	struct srp_rsp rsp;
	u8 extra[SENSE_LEN];
};

static struct ib_client client;

static int post_receive(struct connection *conn, u32 index)
{
	u32 lkey = conn->qp->pd->local_dma_lkey;
	u64 dma = conn->inbox_dma;
	struct ib_sge sges[] = {
		{ dma + index * sizeof(union iu_head), sizeof(union iu_head), lkey },
		{ dma + offsetof(struct inbox, tails), sizeof(conn->inbox->tails), lkey },
	};
	struct ib_recv_wr wr = { .wr_id = index, .sg_list = sges, .num_sge = ARRAY_SIZE(sges) };

	return ib_post_recv(conn->qp, &wr, NULL);
}

static void post_inline(struct connection *conn, struct ib_send_wr *wr, const void *data, u32 len)
{
	struct ib_sge sge = { .addr = (uintptr_t)data, .length = len };

	wr->sg_list = &sge;
	wr->num_sge = 1;
	wr->send_flags = IB_SEND_INLINE | (++conn->sent % SIGNAL_EVERY ? 0 : IB_SEND_SIGNALED);
	WARN_ON_ONCE(ib_post_send(conn->qp, wr, NULL));
}

static void return_data(struct connection *conn, const struct srp_cmd *cmd, struct srp_rsp *rsp,
			const void *data, u32 len)
{
	const struct srp_direct_buf *buffer = (const void *)cmd->add_data;
	struct ib_rdma_wr write = {
		.wr.opcode = IB_WR_RDMA_WRITE,
		.remote_addr = be64_to_cpu(buffer->va),
		.rkey = be32_to_cpu(buffer->key),
	};
	u32 room = be32_to_cpu(buffer->len);

	if (WARN_ON_ONCE(cmd->buf_fmt && cmd->buf_fmt != SRP_DATA_DESC_DIRECT) || !cmd->buf_fmt)
		return;
	post_inline(conn, &write.wr, data, min(len, room));
	if (room > len) {
		rsp->flags = SRP_RSP_FLAG_DIUNDER;
		rsp->data_in_res_cnt = cpu_to_be32(room - len);
	}
}

/* Just enough for sd to attach a disk of 1 GiB. Returns false for any other command. */
static bool describe_disk(struct connection *conn, const struct srp_cmd *cmd, struct srp_rsp *rsp)
{
	static const u8 inquiry[] = "\0\0\5\2\x1f\0\0\002SRP     null            1   ";
	static const u8 capacity[] = { 0, 0x1f, 0xff, 0xff, 0, 0, 2, 0 };
	static const u8 caching_page[24] = { 23, 0, 0, 0, 8, 18 };
	static const u8 luns[16] = { 0, 0, 0, 8 };

	if (cmd->cdb[0] == INQUIRY && !cmd->cdb[1])
		return_data(conn, cmd, rsp, inquiry, sizeof(inquiry) - 1);
	else if (cmd->cdb[0] == READ_CAPACITY)
		return_data(conn, cmd, rsp, capacity, sizeof(capacity));
	else if (cmd->cdb[0] == MODE_SENSE)
		return_data(conn, cmd, rsp, caching_page, sizeof(caching_page));
	else if (cmd->cdb[0] == REPORT_LUNS)
		return_data(conn, cmd, rsp, luns, sizeof(luns));
	else
		return cmd->cdb[0] == TEST_UNIT_READY;
	return true;
}

/* Returns how many bytes follow the fixed part of the response. */
static u32 execute(struct connection *conn, const struct srp_cmd *cmd, struct response *response)
{
	static const u8 invalid_opcode[SENSE_LEN] = {
		[0] = 0x70, [2] = ILLEGAL_REQUEST, [7] = SENSE_LEN - 8, [12] = 0x20,
	};
	struct srp_rsp *rsp = &response->rsp;

	if (cmd->opcode == SRP_TSK_MGMT) {
		rsp->flags = SRP_RSP_FLAG_RSPVALID;
		rsp->resp_data_len = cpu_to_be32(4);
		return 4;
	}
	if (cmd->cdb[0] == READ_10 || cmd->cdb[0] == WRITE_10 || describe_disk(conn, cmd, rsp))
		return 0;
	rsp->status = SAM_STAT_CHECK_CONDITION;
	rsp->flags = SRP_RSP_FLAG_SNSVALID;
	rsp->sense_data_len = cpu_to_be32(SENSE_LEN);
	memcpy(response->extra, invalid_opcode, SENSE_LEN);
	return SENSE_LEN;
}

static void answer(struct connection *conn, u32 index)
{
	const struct srp_cmd *cmd = &conn->inbox->heads[index].cmd;
	struct response response = {
		.rsp = { .opcode = SRP_RSP, .req_lim_delta = cpu_to_be32(1), .tag = cmd->tag },
	};
	struct ib_send_wr send = { .opcode = IB_WR_SEND };
	u32 extra = execute(conn, cmd, &response);

	WARN_ON_ONCE(post_receive(conn, index));
	post_inline(conn, &send, &response, offsetof(struct srp_rsp, data) + extra);
}

/* Straight from the interrupt, which is the cheapest way. */
static void completed(struct ib_cq *cq, void *context)
{
	struct connection *conn = context;
	struct ib_wc wcs[POLL_BATCH];
	int i, count;

	guard(spinlock_irqsave)(&conn->lock);
	if (!conn->qp)
		return;
	ib_req_notify_cq(cq, IB_CQ_NEXT_COMP);
	do {
		count = ib_poll_cq(cq, POLL_BATCH, wcs);
		for (i = 0; i < count; i++)
			if (wcs[i].status == IB_WC_SUCCESS && wcs[i].opcode == IB_WC_RECV)
				answer(conn, wcs[i].wr_id);
	} while (count == POLL_BATCH);
}

static int create_queues(struct connection *conn, struct ib_pd *pd)
{
	const struct ib_cq_init_attr cq_attr = { .cqe = SEND_DEPTH + CREDITS };
	struct ib_qp_init_attr attr = {
		.cap.max_send_wr = SEND_DEPTH,
		.cap.max_recv_wr = CREDITS,
		.cap.max_send_sge = 1,
		.cap.max_recv_sge = 2,
		.cap.max_inline_data = MAX_INLINE,
		.sq_sig_type = IB_SIGNAL_REQ_WR,
		.qp_type = IB_QPT_RC,
	};
	struct ib_cq *cq = ib_create_cq(pd->device, completed, NULL, conn, &cq_attr);
	struct ib_qp *qp;

	if (IS_ERR(cq))
		return PTR_ERR(cq);
	conn->cq = cq;
	attr.send_cq = cq;
	attr.recv_cq = cq;
	qp = ib_create_qp(pd, &attr);
	if (IS_ERR(qp))
		return PTR_ERR(qp);
	conn->qp = qp;
	return ib_req_notify_cq(cq, IB_CQ_NEXT_COMP);
}

static int move_qp(struct connection *conn, enum ib_qp_state state)
{
	struct ib_qp_attr attr = { .qp_state = state };
	int mask;

	return ib_cm_init_qp_attr(conn->id, &attr, &mask) ?: ib_modify_qp(conn->qp, &attr, mask);
}

static int accept(struct connection *conn, struct ib_pd *pd, const struct srp_login_req *req)
{
	const struct srp_login_rsp rsp = {
		.opcode = SRP_LOGIN_RSP,
		.req_lim_delta = cpu_to_be32(CREDITS),
		.tag = req->tag,
		.max_it_iu_len = cpu_to_be32(MAX_IT_IU_LEN),
		.max_ti_iu_len = cpu_to_be32(MAX_TI_IU_LEN),
		.buf_fmt = cpu_to_be16(SRP_BUF_FORMAT_DIRECT | SRP_BUF_FORMAT_INDIRECT),
		.rsp_flags = req->req_flags & SRP_IMMED_REQUESTED ? SRP_LOGIN_RSP_IMMED_SUPP : 0,
	};
	struct ib_cm_rep_param rep = {
		.private_data = &rsp,
		.private_data_len = sizeof(rsp),
		.rnr_retry_count = 7,
	};
	int i, err;

	conn->inbox = kzalloc(sizeof(*conn->inbox), GFP_KERNEL);
	if (!conn->inbox)
		return -ENOMEM;
	conn->inbox_dma = ib_dma_map_single(pd->device, conn->inbox, sizeof(*conn->inbox),
					    DMA_FROM_DEVICE);
	err = create_queues(conn, pd) ?: move_qp(conn, IB_QPS_INIT);
	for (i = 0; !err && i < CREDITS; i++)
		err = post_receive(conn, i);
	if (err)
		return err;
	rep.qp_num = conn->qp->qp_num;
	return move_qp(conn, IB_QPS_RTR) ?: move_qp(conn, IB_QPS_RTS) ?:
	       ib_send_cm_rep(conn->id, &rep);
}

static int cm_event(struct ib_cm_id *id, const struct ib_cm_event *event)
{
	struct listener *listener = id->context;
	struct connection *conn;

	if (event->event == IB_CM_DREQ_RECEIVED)
		ib_send_cm_drep(id, NULL, 0);
	if (event->event != IB_CM_REQ_RECEIVED)
		return 0;

	guard(mutex)(&listener->mutex);
	conn = listener->closing ? NULL : kzalloc(sizeof(*conn), GFP_KERNEL);
	if (!conn)
		return -ENOMEM;
	spin_lock_init(&conn->lock);
	conn->id = id;
	list_add(&conn->entry, &listener->connections);
	if (accept(conn, listener->pd, event->private_data))
		ib_send_cm_rej(id, IB_CM_REJ_NO_RESOURCES, NULL, 0, NULL, 0);
	return 0;
}

static void destroy_connection(struct connection *conn)
{
	struct ib_qp *qp = conn->qp;

	ib_destroy_cm_id(conn->id);
	scoped_guard(spinlock_irqsave, &conn->lock)
		conn->qp = NULL;
	if (qp)
		ib_destroy_qp(qp);
	if (conn->cq)
		ib_destroy_cq(conn->cq);
	kfree(conn->inbox);
	kfree(conn);
}

static void remove_device(struct ib_device *device, void *data)
{
	struct listener *listener = data;
	struct connection *conn, *next;

	scoped_guard(mutex, &listener->mutex)
		listener->closing = true;
	if (!IS_ERR_OR_NULL(listener->id))
		ib_destroy_cm_id(listener->id);
	list_for_each_entry_safe(conn, next, &listener->connections, entry)
		destroy_connection(conn);
	if (!IS_ERR(listener->pd))
		ib_dealloc_pd(listener->pd);
	kfree(listener);
}

static int add_device(struct ib_device *device)
{
	struct listener *listener;
	int err;

	/* Without real DMA, no buffer has to be synced or unmapped. */
	if (strcmp(dev_name(&device->dev), device_name) || !ib_uses_virt_dma(device))
		return -EOPNOTSUPP;
	listener = kzalloc(sizeof(*listener), GFP_KERNEL);
	if (!listener)
		return -ENOMEM;
	mutex_init(&listener->mutex);
	INIT_LIST_HEAD(&listener->connections);
	listener->pd = ib_alloc_pd(device, 0);
	listener->id = ib_create_cm_id(device, cm_event, listener);
	err = PTR_ERR_OR_ZERO(listener->pd) ?: PTR_ERR_OR_ZERO(listener->id) ?:
	      ib_cm_listen(listener->id, cpu_to_be64(service_id));
	if (err)
		remove_device(device, listener);
	else
		ib_set_client_data(device, &client, listener);
	return err;
}

static struct ib_client client = {
	.name = KBUILD_MODNAME,
	.add = add_device,
	.remove = remove_device,
};

module_driver(client, ib_register_client, ib_unregister_client);

MODULE_DESCRIPTION("SRP target that moves no data, for benchmarks");
MODULE_LICENSE("GPL");

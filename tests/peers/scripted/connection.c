// SPDX-License-Identifier: GPL-2.0
/* Logins and queue pairs. */
#include "scripted.h"

#define HCA		"softib1"
#define SERVICE_ID	0x0651000000005e71ULL

static struct ib_cm_id *listener;
static struct ib_pd *pd;
static struct workqueue_struct *close_wq;
static LIST_HEAD(connections);
static DEFINE_MUTEX(connections_lock);

void visit_connections(void (*action)(struct connection *c, int argument), int argument)
{
	struct connection *c;

	guard(mutex)(&connections_lock);
	list_for_each_entry(c, &connections, node) {
		mutex_lock(&c->lock);
		if (c->open)
			action(c, argument);
		mutex_unlock(&c->lock);
	}
}

static void sent(struct ib_cq *cq, struct ib_wc *wc)
{
	struct connection *c = cq->cq_context;

	c->send_status = wc->status;
	complete(&c->sent);
}

/* Send, read or write, and wait for the outcome. */
int connection_post(struct connection *c, enum ib_wr_opcode opcode, void *data, u32 len,
		    const struct srp_direct_buf *remote)
{
	struct ib_sge sge = { (uintptr_t)data, len, pd->local_dma_lkey };
	struct ib_rdma_wr wr = {
		.wr = { .wr_cqe = &c->send_cqe, .sg_list = &sge, .num_sge = 1, .opcode = opcode },
		.remote_addr = remote ? be64_to_cpu(remote->va) : 0,
		.rkey = remote ? be32_to_cpu(remote->key) : 0,
	};

	lockdep_assert_held(&c->lock);
	if (!ib_post_send(c->qp, &wr.wr, NULL)) {
		wait_for_completion(&c->sent);
		if (c->send_status == IB_WC_SUCCESS)
			return 0;
		if (c->send_status == IB_WC_REM_ACCESS_ERR)
			atomic_inc(&tally.rdma_refused);
	}
	connection_close(c);
	return -EIO;
}

void connection_receive(struct connection *c, struct receive *receive)
{
	struct ib_sge sge = { (uintptr_t)receive->iu, c->iu_len, pd->local_dma_lkey };
	struct ib_recv_wr wr = { .wr_cqe = &receive->cqe, .sg_list = &sge, .num_sge = 1 };

	if (ib_post_recv(c->qp, &wr, NULL))
		connection_close(c);
}

static void received(struct ib_cq *cq, struct ib_wc *wc)
{
	struct connection *c = cq->cq_context;

	guard(mutex)(&c->lock);
	if (wc->status != IB_WC_SUCCESS)
		connection_close(c);
	else if (c->open)
		iu_received(c, container_of(wc->wr_cqe, struct receive, cqe));
}

static void destroy(struct work_struct *work)
{
	struct connection *c = container_of(work, struct connection, close_work);
	struct ib_qp_attr attr = { .qp_state = IB_QPS_ERR };
	int i;

	ib_destroy_cm_id(c->id);
	if (c->qp)
		ib_modify_qp(c->qp, &attr, IB_QP_STATE);
	scoped_guard(mutex, &connections_lock)
		list_del(&c->node);
	scoped_guard(mutex, &c->lock) {
		if (c->open)
			atomic_dec(&tally.channels);
		c->open = false;
		iu_drop_held(c);
	}
	if (c->qp)
		ib_destroy_qp(c->qp);
	if (!IS_ERR_OR_NULL(c->recv_cq))
		ib_free_cq(c->recv_cq);
	if (!IS_ERR_OR_NULL(c->send_cq))
		ib_free_cq(c->send_cq);
	for (i = 0; i < RECEIVES; i++)
		kfree(c->receives[i].iu);
	kfree(c);
}

void connection_close(struct connection *c)
{
	if (!atomic_xchg(&c->closing, 1))
		queue_work(close_wq, &c->close_work);
}

static int move_qp(struct connection *c, enum ib_qp_state state)
{
	struct ib_qp_attr attr = { .qp_state = state };
	int mask;

	return ib_cm_init_qp_attr(c->id, &attr, &mask) ?: ib_modify_qp(c->qp, &attr, mask);
}

static int create_qp(struct connection *c)
{
	struct ib_qp_init_attr attr = {
		.cap = { .max_send_wr = 1, .max_recv_wr = RECEIVES, .max_send_sge = 1,
			 .max_recv_sge = 1 },
		.sq_sig_type = IB_SIGNAL_ALL_WR,
		.qp_type = IB_QPT_RC,
	};
	struct receive *receive;
	struct ib_qp *qp;

	c->send_cq = ib_alloc_cq(pd->device, c, 1, 0, IB_POLL_SOFTIRQ);
	c->recv_cq = ib_alloc_cq(pd->device, c, RECEIVES, 0, IB_POLL_UNBOUND_WORKQUEUE);
	if (IS_ERR(c->send_cq) || IS_ERR(c->recv_cq))
		return -ENOMEM;
	attr.send_cq = c->send_cq;
	attr.recv_cq = c->recv_cq;
	qp = ib_create_qp(pd, &attr);
	if (IS_ERR(qp))
		return PTR_ERR(qp);
	c->qp = qp;
	if (move_qp(c, IB_QPS_INIT))
		return -EIO;
	for (receive = c->receives; receive < c->receives + RECEIVES; receive++) {
		receive->cqe.done = received;
		receive->iu = kzalloc(max_t(u32, c->iu_len, SZ_128), GFP_KERNEL);
		if (!receive->iu)
			return -ENOMEM;
		connection_receive(c, receive);
	}
	return move_qp(c, IB_QPS_RTR) ?: move_qp(c, IB_QPS_RTS);
}

static int accept(struct connection *c)
{
	struct srp_login_rsp rsp = {
		.opcode = script.login_opcode,
		.req_lim_delta = cpu_to_be32(script.credits),
		.tag = c->login.tag,
		.max_it_iu_len = cpu_to_be32(script.max_it_iu),
		.max_ti_iu_len = cpu_to_be32(script.max_ti_iu),
		.buf_fmt = c->login.req_buf_fmt,
		.rsp_flags = script.login_flags,
	};
	struct ib_cm_rep_param param = {
		.private_data = &rsp,
		.private_data_len = sizeof(rsp),
		.initiator_depth = 1,
		.rnr_retry_count = 7,
	};

	guard(mutex)(&c->lock);
	/* An IU that is longer than either side said breaks the connection. */
	c->iu_len = min(script.max_it_iu, be32_to_cpu(c->login.req_it_iu_len));
	c->credits = script.credits;
	if (create_qp(c))
		return -EIO;
	c->open = true;
	atomic_inc(&tally.channels);
	param.qp_num = c->qp->qp_num;
	return ib_send_cm_rep(c->id, &param);
}

/* Close the channels that this login replaces, and count those that it joins. */
static unsigned int join_nexus(struct connection *c)
{
	const struct srp_login_req *login = &c->login;
	struct connection *other;
	unsigned int count = 0;

	guard(mutex)(&connections_lock);
	list_for_each_entry(other, &connections, node) {
		if (memcmp(other->login.initiator_port_id, login->initiator_port_id, 16) ||
		    memcmp(other->login.target_port_id, login->target_port_id, 16))
			continue;
		if (!(login->req_flags & SRP_MULTICHAN_MULTI))
			connection_close(other);
		count += !atomic_read(&other->closing);
	}
	list_add_tail(&c->node, &connections);
	bin2hex(tally.initiator_id, login->initiator_port_id, 16);
	bin2hex(tally.target_id, login->target_port_id, 16);
	return count;
}

static void answer_login(struct connection *c)
{
	struct srp_login_rej rej = { .opcode = SRP_LOGIN_REJ, .tag = c->login.tag };
	u32 refusal = script.refusal;

	if (join_nexus(c) >= script.max_channels)
		refusal = SRP_LOGIN_REJ_CHANNEL_LIMIT_REACHED;
	rej.reason = cpu_to_be32(refusal);
	if (script.cm_reject)
		ib_send_cm_rej(c->id, script.cm_reject, NULL, 0, NULL, 0);
	else if (refusal)
		ib_send_cm_rej(c->id, IB_CM_REJ_CONSUMER_DEFINED, NULL, 0, &rej, sizeof(rej));
	else if (!accept(c))
		return;
	connection_close(c);
}

static void greet(struct connection *c)
{
	guard(mutex)(&c->lock);
	order_credit(c, script.greeting);
}

static int cm_event(struct ib_cm_id *id, const struct ib_cm_event *event)
{
	struct connection *c = id->context;

	if (event->event != IB_CM_REQ_RECEIVED) {
		if (event->event != IB_CM_RTU_RECEIVED && event->event != IB_CM_USER_ESTABLISHED)
			connection_close(c);
		else if (script.greeting)
			greet(c);
		return 0;
	}
	atomic_inc(&tally.requests);
	/* After this error ib_cm forgets the REQ, and so takes its repetition for a new one. */
	if (script.deaf)
		return -ENOMEM;
	c = kzalloc(sizeof(*c), GFP_KERNEL);
	if (!c)
		return -ENOMEM;
	memcpy(&c->login, event->private_data, sizeof(c->login));
	INIT_WORK(&c->close_work, destroy);
	INIT_LIST_HEAD(&c->held);
	mutex_init(&c->lock);
	init_completion(&c->sent);
	c->send_cqe.done = sent;
	c->id = id;
	id->context = c;
	/* ib_destroy_cm_id() waits for this handler, so nothing is freed under it. */
	answer_login(c);
	return 0;
}

static int add_device(struct ib_device *device)
{
	int err;

	if (strcmp(dev_name(&device->dev), HCA) || !ib_uses_virt_dma(device))
		return -EOPNOTSUPP;
	pd = ib_alloc_pd(device, 0);
	if (IS_ERR(pd))
		return PTR_ERR(pd);
	listener = ib_cm_insert_listen(device, cm_event, cpu_to_be64(SERVICE_ID));
	err = PTR_ERR_OR_ZERO(listener);
	if (err)
		ib_dealloc_pd(pd);
	return err;
}

static void remove_device(struct ib_device *device, void *data)
{
	struct connection *c;

	ib_destroy_cm_id(listener);
	scoped_guard(mutex, &connections_lock) {
		list_for_each_entry(c, &connections, node)
			connection_close(c);
	}
	flush_workqueue(close_wq);
	ib_dealloc_pd(pd);
}

static struct ib_client client = {
	.name = KBUILD_MODNAME,
	.add = add_device,
	.remove = remove_device,
};

int connections_start(void)
{
	int err;

	close_wq = alloc_workqueue(KBUILD_MODNAME, WQ_UNBOUND, 0);
	if (!close_wq)
		return -ENOMEM;
	err = ib_register_client(&client);
	if (err)
		destroy_workqueue(close_wq);
	return err;
}

void connections_stop(void)
{
	ib_unregister_client(&client);
	destroy_workqueue(close_wq);
}

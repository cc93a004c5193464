// SPDX-License-Identifier: GPL-2.0
/* The QP pool: UD QPs, one per partition, that carry a general service away from QP1. */
#include <linux/module.h>
#include <rdma/ib_cache.h>
#include <rdma_compat.h>

#include "gsi.h"
#include "trace.h"

/* A buffer is posted again only once its MAD is handled, so this bounds the pending work. */
#define RECV_DEPTH	64

struct datagram {
	struct ib_grh grh;
	struct ib_mad mad;
};

struct recv_slot {
	struct ib_cqe cqe;
	struct work_struct work;
	struct pool_qp *owner;
	struct ib_wc wc;
	struct datagram *buffer;
	u64 dma;
};

struct pool_qp {
	struct ib_gsi_pool *pool;
	struct ib_cq *cq;
	struct ib_qp *qp;
	u16 pkey;
	u16 pkey_index;
	bool failed;			/* set once, in any context */
	struct mutex send_lock;		/* one send at a time, held until it completes */
	struct recv_slot slots[RECV_DEPTH];
};

struct ib_gsi_pool {
	struct ib_device *device;
	u32 port;
	struct ib_pd *pd;
	ib_gsi_pool_handler handler;
	void *context;
	struct ib_gsi_service *service;	/* if it carries one */
	struct gsi_redirector redirector;
	struct workqueue_struct *workqueue;
	bool closing;

	struct mutex add_lock;		/* guards qp_count, and insertion into qps */
	unsigned int qp_count;
	struct xarray qps;		/* by QPN; they stay until the pool is destroyed */
};

/* A QP is tied to an index, and the SM may give that index to another partition. */
static bool in_its_partition(const struct pool_qp *pqp)
{
	return gsi_index_holds(pqp->pool->device, pqp->pool->port, pqp->pkey_index, pqp->pkey);
}

static struct pool_qp *find_qp(struct ib_gsi_pool *pool, u16 pkey)
{
	struct pool_qp *pqp;
	unsigned long qpn;

	xa_for_each(&pool->qps, qpn, pqp)
		if (gsi_same_partition(pqp->pkey, pkey) && !READ_ONCE(pqp->failed) &&
		    in_its_partition(pqp))
			return pqp;
	return NULL;
}

/* Nobody is to be sent to a QP that cannot answer. */
static void fail_qp(struct pool_qp *pqp)
{
	if (!READ_ONCE(pqp->failed) && !READ_ONCE(pqp->pool->closing))
		ibdev_err(pqp->pool->device, "the pool's QP for P_Key 0x%04x has failed\n",
			  pqp->pkey);
	WRITE_ONCE(pqp->failed, true);
}

/* With every buffer in use, or with a broken CQ, no flush tells of it. */
static void pool_qp_event(struct ib_event *event, void *pqp)
{
	if (event->event == IB_EVENT_QP_FATAL)
		fail_qp(pqp);
}

static int post_slot(struct recv_slot *slot)
{
	struct ib_gsi_pool *pool = slot->owner->pool;
	struct ib_sge sge = { slot->dma, sizeof(*slot->buffer), pool->pd->local_dma_lkey };
	struct ib_recv_wr wr = { .wr_cqe = &slot->cqe, .sg_list = &sge, .num_sge = 1 };

	ib_dma_sync_single_for_device(pool->device, slot->dma, sge.length, DMA_FROM_DEVICE);
	return ib_post_recv(slot->owner->qp, &wr, NULL);
}

static void deliver(struct work_struct *work)
{
	struct recv_slot *slot = container_of(work, struct recv_slot, work);
	struct pool_qp *pqp = slot->owner;
	struct ib_gsi_pool *pool = pqp->pool;
	struct ib_gsi_origin origin = { .wc = slot->wc, .qpn = pqp->qp->qp_num, .pkey = pqp->pkey };

	if (READ_ONCE(pool->closing))
		return;
	ib_dma_sync_single_for_cpu(pool->device, slot->dma, sizeof(*slot->buffer), DMA_FROM_DEVICE);
	if (slot->wc.byte_len == sizeof(*slot->buffer) && in_its_partition(pqp)) {
		if (slot->wc.wc_flags & IB_WC_GRH)
			origin.grh = slot->buffer->grh;
		trace_gsi_mad_receive(pqp->qp, &slot->buffer->mad, slot->wc.slid, slot->wc.src_qp,
				      pqp->pkey);
		pool->handler(pool->context, &origin, &slot->buffer->mad);
	}
	if (post_slot(slot))
		ibdev_err_ratelimited(pool->device, "pool QP %u has lost a buffer\n", origin.qpn);
}

static void recv_done(struct ib_cq *cq, struct ib_wc *wc)
{
	struct recv_slot *slot = container_of(wc->wr_cqe, struct recv_slot, cqe);

	if (wc->status) {
		fail_qp(slot->owner);
		return;
	}
	slot->wc = *wc;
	queue_work(slot->owner->pool->workqueue, &slot->work);
}

static int fill_slot(struct pool_qp *pqp, struct recv_slot *slot)
{
	struct datagram *buffer = kmalloc(sizeof(*buffer), GFP_KERNEL);
	struct ib_device *device = pqp->pool->device;

	if (!buffer)
		return -ENOMEM;
	slot->dma = ib_dma_map_single(device, buffer, sizeof(*buffer), DMA_FROM_DEVICE);
	if (ib_dma_mapping_error(device, slot->dma)) {
		kfree(buffer);
		return -ENOMEM;
	}
	slot->buffer = buffer;
	slot->owner = pqp;
	slot->cqe.done = recv_done;
	INIT_WORK(&slot->work, deliver);
	return post_slot(slot);
}

/* Either the QP never received, or it is drained and its work has ended. */
static void free_qp(struct pool_qp *pqp)
{
	struct recv_slot *slot;

	if (!IS_ERR_OR_NULL(pqp->qp))
		ib_destroy_qp(pqp->qp);
	if (!IS_ERR(pqp->cq))
		ib_free_cq(pqp->cq);
	for (slot = pqp->slots; slot < pqp->slots + RECV_DEPTH && slot->buffer; slot++) {
		ib_dma_unmap_single(pqp->pool->device, slot->dma, sizeof(*slot->buffer),
				    DMA_FROM_DEVICE);
		kfree(slot->buffer);
	}
	kvfree(pqp);
}

/* As far as INIT, with its buffers posted. The spare entry is for ib_drain_rq(). */
static int prepare_qp(struct pool_qp *pqp)
{
	struct ib_gsi_pool *pool = pqp->pool;
	struct ib_qp_init_attr init = {
		.event_handler = pool_qp_event,
		.qp_context = pqp,
		.qp_type = IB_QPT_UD,
		.sq_sig_type = IB_SIGNAL_ALL_WR,
		.cap = { .max_send_wr = 1, .max_recv_wr = RECV_DEPTH + 1,
			 .max_send_sge = 1, .max_recv_sge = 1 },
	};
	/* The Q_Key of QP1, because ib_cm and MAD agents can send no other. */
	struct ib_qp_attr attr = {
		.qp_state = IB_QPS_INIT,
		.port_num = pool->port,
		.pkey_index = pqp->pkey_index,
		.qkey = IB_QP1_QKEY,
	};
	int i, err;

	pqp->cq = ib_alloc_cq_any(pool->device, NULL, init.cap.max_send_wr + init.cap.max_recv_wr,
				  IB_POLL_WORKQUEUE);
	if (IS_ERR(pqp->cq))
		return PTR_ERR(pqp->cq);
	init.send_cq = pqp->cq;
	init.recv_cq = pqp->cq;
	pqp->qp = ib_create_qp(pool->pd, &init);
	if (IS_ERR(pqp->qp))
		return PTR_ERR(pqp->qp);
	err = ib_modify_qp(pqp->qp, &attr,
			   IB_QP_STATE | IB_QP_PORT | IB_QP_PKEY_INDEX | IB_QP_QKEY);
	for (i = 0; i < RECV_DEPTH && !err; i++)
		err = fill_slot(pqp, &pqp->slots[i]);
	return err;
}

static int start_qp(struct pool_qp *pqp)
{
	struct ib_qp_attr attr = { .qp_state = IB_QPS_RTR };
	int err;

	err = ib_modify_qp(pqp->qp, &attr, IB_QP_STATE);
	attr.qp_state = IB_QPS_RTS;
	err = err ?: ib_modify_qp(pqp->qp, &attr, IB_QP_STATE | IB_QP_SQ_PSN);
	err = err ?: xa_insert(&pqp->pool->qps, pqp->qp->qp_num, pqp, GFP_KERNEL);
	if (err) {
		/* Work that is under way may post its buffer again behind the first drain. */
		ib_drain_rq(pqp->qp);
		flush_workqueue(pqp->pool->workqueue);
		ib_drain_rq(pqp->qp);
	}
	return err;
}

/**
 * ib_gsi_pool_add_qp() - give a pool a QP in a partition
 * @pool: the pool; not to be called from its handler
 * @pkey: the partition
 *
 * If the QP fails, or the SM moves the partition to another index, it falls silent
 * and ib_gsi_pool_locate() no longer names it. Another can then be added.
 *
 * Return: the QPN, -ENOKEY if the port is no member, -EEXIST if the pool has a
 * QP there, -ENOSPC after %IB_GSI_POOL_MAX_QPS, or an error from the device.
 */
int ib_gsi_pool_add_qp(struct ib_gsi_pool *pool, u16 pkey)
{
	struct pool_qp *pqp;
	u16 index;
	int err;

	guard(mutex)(&pool->add_lock);
	if (!(pkey & IB_DEFAULT_PKEY_PARTIAL) ||
	    ib_find_cached_pkey(pool->device, pool->port, pkey, &index))
		return -ENOKEY;
	if (find_qp(pool, pkey))
		return -EEXIST;
	if (pool->qp_count == IB_GSI_POOL_MAX_QPS)
		return -ENOSPC;
	pqp = kvzalloc(sizeof(*pqp), GFP_KERNEL);
	if (!pqp)
		return -ENOMEM;
	pqp->pool = pool;
	pqp->pkey = pkey;
	pqp->pkey_index = index;
	mutex_init(&pqp->send_lock);

	err = prepare_qp(pqp) ?: start_qp(pqp);
	if (err) {
		free_qp(pqp);
		return err;
	}
	pool->qp_count++;
	return pqp->qp->qp_num;
}
EXPORT_SYMBOL_GPL(ib_gsi_pool_add_qp);

/**
 * ib_gsi_pool_locate() - the address of a pool in a partition, for a ClassPortInfo
 * @pool: the pool
 * @pkey: the partition
 * @to: filled in, with SL 0
 *
 * Return: 0, -ENOENT if the pool has no QP there, or an error from the device.
 */
int ib_gsi_pool_locate(struct ib_gsi_pool *pool, u16 pkey, struct ib_redirect *to)
{
	struct pool_qp *pqp = find_qp(pool, pkey);
	struct ib_port_attr port;
	int err;

	if (!pqp)
		return -ENOENT;
	err = ib_query_port(pool->device, pool->port, &port);
	if (err)
		return err;
	*to = (struct ib_redirect) {
		.lid = port.lid,
		.pkey = pqp->pkey,
		.qpn = pqp->qp->qp_num,
		.qkey = IB_QP1_QKEY,
	};
	return rdma_query_gid(pool->device, pool->port, 0, &to->gid);
}
EXPORT_SYMBOL_GPL(ib_gsi_pool_locate);

struct send_wait {
	struct ib_cqe cqe;
	struct completion done;
	enum ib_wc_status status;
};

static void send_done(struct ib_cq *cq, struct ib_wc *wc)
{
	struct send_wait *wait = container_of(wc->wr_cqe, struct send_wait, cqe);

	wait->status = wc->status;
	complete(&wait->done);
}

static int send_and_wait(struct pool_qp *pqp, struct ib_ah *ah, u32 qpn, u64 dma)
{
	struct ib_sge sge = { dma, sizeof(struct ib_mad), pqp->pool->pd->local_dma_lkey };
	struct send_wait wait = {
		.cqe.done = send_done,
		.done = COMPLETION_INITIALIZER_ONSTACK(wait.done),
	};
	struct ib_ud_wr wr = {
		.wr = { .wr_cqe = &wait.cqe, .opcode = IB_WR_SEND, .sg_list = &sge, .num_sge = 1 },
		.ah = ah,
		.remote_qpn = qpn,
		.remote_qkey = IB_QP1_QKEY,
	};
	struct ib_qp_attr resume = { .qp_state = IB_QPS_RTS, .cur_qp_state = IB_QPS_SQE };
	int err;

	guard(mutex)(&pqp->send_lock);
	if (!in_its_partition(pqp))
		return -ESTALE;
	err = ib_post_send(pqp->qp, &wr.wr, NULL);
	if (err)
		return err;
	wait_for_completion(&wait.done);
	if (!wait.status)
		return 0;
	/* A failed send stops a UD QP's send queue. */
	if (ib_modify_qp(pqp->qp, &resume, IB_QP_STATE | IB_QP_CUR_STATE))
		fail_qp(pqp);
	return -EIO;
}

static int send_copy(struct pool_qp *pqp, struct ib_ah *ah, u32 qpn, const struct ib_mad *mad)
{
	struct ib_mad *copy = kmemdup(mad, sizeof(*mad), GFP_KERNEL);
	struct ib_device *device = pqp->pool->device;
	int err = -ENOMEM;
	u64 dma;

	if (!copy)
		return err;
	dma = ib_dma_map_single(device, copy, sizeof(*copy), DMA_TO_DEVICE);
	if (!ib_dma_mapping_error(device, dma)) {
		err = send_and_wait(pqp, ah, qpn, dma);
		ib_dma_unmap_single(device, dma, sizeof(*copy), DMA_TO_DEVICE);
	}
	kfree(copy);
	return err;
}

/**
 * ib_gsi_pool_reply() - send a MAD back to where one came from
 * @pool: the pool
 * @origin: as the pool's handler was given it, now or earlier
 * @mad: what to send; it leaves from the QP that received
 *
 * Return: 0 once it has left, -ESTALE if the QP is no longer in its partition, or another error.
 */
int ib_gsi_pool_reply(struct ib_gsi_pool *pool, const struct ib_gsi_origin *origin,
		      const struct ib_mad *mad)
{
	struct pool_qp *pqp = xa_load(&pool->qps, origin->qpn);
	struct ib_ah *ah;
	int err;

	if (!pqp)
		return -ENOENT;
	ah = ib_create_ah_from_wc(pool->pd, &origin->wc, &origin->grh, pool->port);
	if (IS_ERR(ah))
		return PTR_ERR(ah);
	trace_gsi_mad_send(pqp->qp, mad, origin->wc.slid, origin->wc.src_qp, pqp->pkey);
	err = send_copy(pqp, ah, origin->wc.src_qp, mad);
	rdma_destroy_ah(ah, RDMA_DESTROY_AH_SLEEPABLE);
	return err;
}
EXPORT_SYMBOL_GPL(ib_gsi_pool_reply);

/* Takes over @workqueue, which may be NULL. */
static struct ib_gsi_pool *create_pool(struct ib_device *device, u32 port,
				       struct workqueue_struct *workqueue)
{
	struct ib_gsi_pool *pool;
	struct ib_pd *pd;

	if (!workqueue)
		return ERR_PTR(-ENOMEM);
	pool = kzalloc(sizeof(*pool), GFP_KERNEL);
	pd = pool ? ib_alloc_pd(device, 0) : ERR_PTR(-ENOMEM);
	if (IS_ERR(pd)) {
		kfree(pool);
		destroy_workqueue(workqueue);
		return ERR_CAST(pd);
	}
	pool->device = device;
	pool->port = port;
	pool->pd = pd;
	pool->workqueue = workqueue;
	mutex_init(&pool->add_lock);
	xa_init(&pool->qps);
	return pool;
}

/**
 * ib_gsi_create_pool() - make a pool, with no QPs yet, for a protocol such as the CM's
 * @device: the device
 * @port: the port
 * @handler: gets every whole MAD that arrives, unchecked, one at a time and in
 *	each QP's order. It may sleep.
 * @context: passed to @handler
 *
 * Return: the pool, or an ERR_PTR().
 */
struct ib_gsi_pool *ib_gsi_create_pool(struct ib_device *device, u32 port,
				       ib_gsi_pool_handler handler, void *context)
{
	struct ib_gsi_pool *pool;

	if (!rdma_is_port_valid(device, port))
		return ERR_PTR(-EINVAL);
	pool = create_pool(device, port, alloc_ordered_workqueue("ib_gsi_pool", 0));
	if (!IS_ERR(pool)) {
		pool->handler = handler;
		pool->context = context;
	}
	return pool;
}
EXPORT_SYMBOL_GPL(ib_gsi_create_pool);

static void serve_request(void *context, const struct ib_gsi_origin *origin,
			  const struct ib_mad *mad)
{
	struct ib_gsi_pool *pool = context;
	const struct gsi_arrival arrival = {
		.mad = mad,
		.pkey = origin->pkey,
		.slid = ib_lid_cpu16(origin->wc.slid),
	};
	struct ib_mad reply;

	if (__ib_gsi_serve(pool->service, &arrival, &reply))
		__ib_gsi_count_reply(pool->service, ib_gsi_pool_reply(pool, origin, &reply));
}

static int locate_service(struct gsi_redirector *redirector, u16 pkey, struct ib_redirect *to)
{
	return ib_gsi_pool_locate(container_of(redirector, struct ib_gsi_pool, redirector), pkey,
				  to);
}

/**
 * ib_gsi_create_service_pool() - make a pool, with no QPs yet, that carries a service
 * @service: the service
 *
 * In each partition where the pool has a QP, the service's handlers answer on
 * that QP, and QP1 answers with status Redirect. Elsewhere nothing changes.
 *
 * Return: the pool, or an ERR_PTR(): -EBUSY if the service has one.
 */
struct ib_gsi_pool *ib_gsi_create_service_pool(struct ib_gsi_service *service)
{
	struct ib_gsi_pool *pool;
	int err;

	pool = create_pool(service->agent->device, service->agent->port_num,
			   alloc_workqueue("ib_gsi_pool", WQ_UNBOUND, GSI_MAX_RUNNING_HANDLERS));
	if (IS_ERR(pool))
		return pool;
	pool->handler = serve_request;
	pool->context = pool;
	pool->redirector.locate = locate_service;
	err = __ib_gsi_set_redirector(service, &pool->redirector);
	if (err) {
		ib_gsi_destroy_pool(pool);
		return ERR_PTR(err);
	}
	pool->service = service;
	return pool;
}
EXPORT_SYMBOL_GPL(ib_gsi_create_service_pool);

/**
 * ib_gsi_destroy_pool() - destroy a pool and its QPs
 * @pool: the pool, which nothing but its handler still uses
 *
 * Waits for the handler. A service that the pool carried returns to QP1.
 */
void ib_gsi_destroy_pool(struct ib_gsi_pool *pool)
{
	struct pool_qp *pqp;
	unsigned long qpn;

	if (pool->service)
		__ib_gsi_set_redirector(pool->service, NULL);
	/* After the flush no send is in flight, and work still to come posts nothing. */
	WRITE_ONCE(pool->closing, true);
	flush_workqueue(pool->workqueue);
	xa_for_each(&pool->qps, qpn, pqp)
		ib_drain_rq(pqp->qp);
	destroy_workqueue(pool->workqueue);
	xa_for_each(&pool->qps, qpn, pqp)
		free_qp(pqp);
	xa_destroy(&pool->qps);
	ib_dealloc_pd(pool->pd);
	kfree(pool);
}
EXPORT_SYMBOL_GPL(ib_gsi_destroy_pool);

MODULE_DESCRIPTION("InfiniBand general services on a pool of UD QPs");
MODULE_LICENSE("GPL");
MODULE_VERSION(SRP_VERSION);

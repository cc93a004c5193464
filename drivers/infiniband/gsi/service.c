// SPDX-License-Identifier: GPL-2.0
/* Services on QP1. A reply takes its whole address from its request. */
#include <linux/module.h>
#include <linux/srcu.h>
#include <rdma/ib_cache.h>
#include <rdma_compat.h>

#include "gsi.h"
#include "trace.h"

DEFINE_STATIC_SRCU(redirector_srcu);

/* A request that counts as pending. It ends in finish(). */
struct gsi_job {
	struct work_struct work;
	struct ib_gsi_service *service;
	struct ib_mad_recv_wc *received;
	u16 pkey;	/* what the request's P_Key index held on arrival */
};

static u64 *counter_for(struct ib_gsi_service *service, int err)
{
	if (err == -ESTALE)
		return &service->stats.pkey_changed;
	return err ? &service->stats.failed : &service->stats.replied;
}

static void finish(struct ib_gsi_service *service, u64 *outcome)
{
	guard(spinlock_irqsave)(&service->lock);
	service->pending--;
	if (outcome)
		++*outcome;
}

static void free_reply(struct ib_mad_send_buf *reply)
{
	if (reply->ah)
		rdma_destroy_ah(reply->ah, RDMA_DESTROY_AH_SLEEPABLE);
	ib_free_send_mad(reply);
}

static void reply_sent(struct ib_mad_agent *agent, struct ib_mad_send_wc *wc)
{
	struct ib_gsi_service *service = agent->context;

	free_reply(wc->send_buf);
	finish(service, counter_for(service, wc->status ? -EIO : 0));
}

static int send_reply(const struct gsi_job *job, const struct ib_mad *mad)
{
	struct ib_mad_agent *agent = job->service->agent;
	const struct ib_wc *wc = job->received->wc;
	struct ib_mad_send_buf *reply;
	struct ib_ah *ah;
	int err;

	reply = ib_create_send_mad(agent, wc->src_qp, wc->pkey_index, 0, IB_MGMT_MAD_HDR,
				   IB_MGMT_MAD_DATA, GFP_KERNEL, IB_MGMT_BASE_VERSION);
	if (IS_ERR(reply))
		return PTR_ERR(reply);
	memcpy(reply->mad, mad, sizeof(*mad));

	ah = ib_create_ah_from_wc(agent->qp->pd, wc, job->received->recv_buf.grh, agent->port_num);
	if (IS_ERR(ah)) {
		free_reply(reply);
		return PTR_ERR(ah);
	}
	reply->ah = ah;

	if (gsi_index_holds(agent->device, agent->port_num, wc->pkey_index, job->pkey)) {
		trace_gsi_mad_send(agent->qp, mad, wc->slid, wc->src_qp, job->pkey);
		err = ib_post_send_mad(reply, NULL);
	} else {
		err = -ESTALE;
	}
	if (err)
		free_reply(reply);
	return err;
}

static bool has_moved(const struct gsi_job *job, struct ib_redirect *to)
{
	struct gsi_redirector *redirector;
	int index = srcu_read_lock(&redirector_srcu);
	bool moved;

	redirector = srcu_dereference(job->service->redirector, &redirector_srcu);
	moved = redirector && !redirector->locate(redirector, job->pkey, to);
	srcu_read_unlock(&redirector_srcu, index);
	/* The same port, so the SL that got here will do. */
	to->sl = job->received->wc->sl;
	return moved;
}

static void serve(struct work_struct *work)
{
	struct gsi_job *job = container_of(work, struct gsi_job, work);
	struct ib_gsi_service *service = job->service;
	struct ib_redirect elsewhere;
	const struct gsi_arrival arrival = {
		.mad = job->received->recv_buf.mad,
		.pkey = job->pkey,
		.slid = ib_lid_cpu16(job->received->wc->slid),
		.moved_to = has_moved(job, &elsewhere) ? &elsewhere : NULL,
	};
	struct ib_mad reply;
	int err;

	if (!READ_ONCE(service->closing) &&
	    gsi_dispatch(service->class, service->context, &arrival, &reply)) {
		err = send_reply(job, &reply);
		if (err)
			finish(service, counter_for(service, err));
	} else {
		finish(service, NULL);
	}
	ib_free_recv_mad(job->received);
	kfree(job);
}

static bool admit(struct ib_gsi_service *service, struct ib_mad_recv_wc *received, u16 pkey)
{
	struct gsi_job *job;

	guard(spinlock_irqsave)(&service->lock);
	if (service->closing)
		return false;
	service->stats.received++;
	/* No Busy reply: under a flood, those would pile up in the send queue instead. */
	if (service->pending == IB_GSI_MAX_PENDING) {
		service->stats.overrun++;
		return false;
	}
	job = kmalloc(sizeof(*job), GFP_ATOMIC | __GFP_NOWARN);
	if (!job) {
		service->stats.failed++;
		return false;
	}
	*job = (struct gsi_job) { .service = service, .received = received, .pkey = pkey };
	INIT_WORK(&job->work, serve);
	service->pending++;
	queue_work(service->workqueue, &job->work);
	return true;
}

static void request_received(struct ib_mad_agent *agent, struct ib_mad_send_buf *unused,
			     struct ib_mad_recv_wc *received)
{
	const struct ib_wc *wc = received->wc;
	u16 pkey;

	if (!ib_get_cached_pkey(agent->device, agent->port_num, wc->pkey_index, &pkey)) {
		trace_gsi_mad_receive(agent->qp, received->recv_buf.mad, wc->slid, wc->src_qp,
				      pkey);
		if (admit(agent->context, received, pkey))
			return;
	}
	ib_free_recv_mad(received);
}

static int open_agent(struct ib_gsi_service *service, struct ib_device *device, u32 port)
{
	struct ib_mad_reg_req wanted = {
		.mgmt_class = service->class->mgmt_class,
		.mgmt_class_version = service->class->version,
	};
	struct ib_mad_agent *agent;

	/* All methods, so that the unknown ones get their status too. */
	bitmap_fill(wanted.method_mask, IB_MGMT_MAX_METHODS);
	memcpy(wanted.oui, service->class->oui, sizeof(wanted.oui));
	agent = ib_register_mad_agent(device, port, IB_QPT_GSI, &wanted, 0, reply_sent,
				      request_received, service, 0);
	if (IS_ERR(agent))
		return PTR_ERR(agent) == -EINVAL ? -EADDRINUSE : PTR_ERR(agent);

	guard(spinlock_irqsave)(&service->lock);
	service->agent = agent;
	service->closing = false;
	return 0;
}

static void close_service(struct ib_gsi_service *service)
{
	scoped_guard(spinlock_irqsave, &service->lock)
		WRITE_ONCE(service->closing, true);
	destroy_workqueue(service->workqueue);
	ib_unregister_mad_agent(service->agent);
	kfree(service);
}

/**
 * ib_gsi_register_service() - answer a management class on a port's QP1
 * @device: the device
 * @port: the port
 * @class: the class and its handlers, which must outlive the service
 * @context: passed to the handlers
 *
 * Return: the service, or an ERR_PTR(): -EADDRINUSE if another agent has the
 * class on this port, -EINVAL if there is no such port or @class is no general service.
 */
struct ib_gsi_service *ib_gsi_register_service(struct ib_device *device, u32 port,
					       const struct ib_gsi_class *class, void *context)
{
	struct ib_gsi_service *service;
	int err = -ENOMEM;

	if (!rdma_is_port_valid(device, port) || !gsi_class_is_valid(class))
		return ERR_PTR(-EINVAL);
	service = kzalloc(sizeof(*service), GFP_KERNEL);
	if (!service)
		return ERR_PTR(-ENOMEM);
	service->class = class;
	service->context = context;
	service->closing = true;	/* until there is an agent to reply with */
	spin_lock_init(&service->lock);

	service->workqueue = alloc_workqueue("ib_gsi", WQ_UNBOUND, GSI_MAX_RUNNING_HANDLERS);
	if (!service->workqueue)
		goto free_service;
	err = open_agent(service, device, port);
	if (err)
		goto free_workqueue;
	err = gsi_sysfs_add(service);
	if (err) {
		close_service(service);
		return ERR_PTR(err);
	}
	return service;

free_workqueue:
	destroy_workqueue(service->workqueue);
free_service:
	kfree(service);
	return ERR_PTR(err);
}
EXPORT_SYMBOL_GPL(ib_gsi_register_service);

/**
 * ib_gsi_unregister_service() - stop a service
 * @service: the service, whose pool, if any, has been destroyed
 *
 * Waits for the handlers that are running, and drops the requests that are waiting.
 */
void ib_gsi_unregister_service(struct ib_gsi_service *service)
{
	WARN_ON_ONCE(rcu_access_pointer(service->redirector));
	gsi_sysfs_remove(service);
	close_service(service);
}
EXPORT_SYMBOL_GPL(ib_gsi_unregister_service);

/**
 * ib_gsi_read_stats() - read a service's counters
 * @service: the service
 * @stats: filled in
 */
void ib_gsi_read_stats(struct ib_gsi_service *service, struct ib_gsi_stats *stats)
{
	guard(spinlock_irqsave)(&service->lock);
	*stats = service->stats;
}
EXPORT_SYMBOL_GPL(ib_gsi_read_stats);

/**
 * __ib_gsi_set_redirector() - have a service answer with status Redirect
 * @service: the service
 * @redirector: asked about each request; or NULL, which waits until the last is out of use
 *
 * Return: 0, or -EBUSY if the service has one.
 */
int __ib_gsi_set_redirector(struct ib_gsi_service *service, struct gsi_redirector *redirector)
{
	scoped_guard(spinlock_irqsave, &service->lock) {
		if (redirector && rcu_access_pointer(service->redirector))
			return -EBUSY;
		rcu_assign_pointer(service->redirector, redirector);
	}
	if (!redirector)
		synchronize_srcu(&redirector_srcu);
	return 0;
}
EXPORT_SYMBOL_GPL(__ib_gsi_set_redirector);

/**
 * __ib_gsi_serve() - count and handle a request that has followed a redirect
 * @service: the service
 * @arrival: the request, unchecked
 * @reply: filled in
 *
 * Return: whether the caller is to send @reply, and then call __ib_gsi_count_reply().
 */
bool __ib_gsi_serve(struct ib_gsi_service *service, const struct gsi_arrival *arrival,
		    struct ib_mad *reply)
{
	scoped_guard(spinlock_irqsave, &service->lock)
		service->stats.received++;
	return gsi_dispatch(service->class, service->context, arrival, reply);
}
EXPORT_SYMBOL_GPL(__ib_gsi_serve);

/**
 * __ib_gsi_count_reply() - note what became of a reply from __ib_gsi_serve()
 * @service: the service
 * @err: 0 if it was sent, -ESTALE if its P_Key index had changed partition, or another error
 */
void __ib_gsi_count_reply(struct ib_gsi_service *service, int err)
{
	guard(spinlock_irqsave)(&service->lock);
	++*counter_for(service, err);
}
EXPORT_SYMBOL_GPL(__ib_gsi_count_reply);

static int __init gsi_init(void)
{
	return class_register(&gsi_sysfs_class);
}

static void __exit gsi_exit(void)
{
	class_unregister(&gsi_sysfs_class);
}

module_init(gsi_init);
module_exit(gsi_exit);

MODULE_DESCRIPTION("InfiniBand general services");
MODULE_LICENSE("GPL");
MODULE_VERSION(SRP_VERSION);

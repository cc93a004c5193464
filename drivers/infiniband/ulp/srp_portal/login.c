// SPDX-License-Identifier: GPL-2.0
/* Answering a CM REQ with a redirect, or with a refusal. */
#include <scsi/srp.h>

#include "portal.h"

/* 4.3 s. A REQ that is repeated after that gets another MRA. */
#define MRA_SERVICE_TIMEOUT	20

/*
 * A REQ and its answer. While the job is on binding->logins, it owns cm_id, and
 * portal->lock guards it.
 */
struct login_job {
	struct portal_waiter waiter;
	struct ib_cm_id *cm_id;
	struct portal_login login;
	u64 tag;
	struct portal_max_age max_age;
	u64 first_choice;			/* serial of the first back end waited for */

	bool refused;
	enum portal_redirect how;
	struct ib_redirect to;
};

static bool portal_refuse_login(struct srp_portal *portal, struct login_job *job, const char *cause)
{
	job->refused = true;
	atomic64_inc(&portal->refused);
	/* The names in @cause have no control characters, so last_refusal is one line. */
	snprintf(portal->last_refusal, sizeof(portal->last_refusal),
		 "initiator 0x%16phN, target 0x%16phN: %s", job->login.nexus.initiator,
		 job->login.nexus.target, cause);
	portal_log(warn_ratelimited, portal, "refused %s", portal->last_refusal);
	return true;
}

static bool portal_redirect_login(struct login_job *job, struct portal_backend *backend)
{
	struct ib_redirect *to = &job->to;

	portal_pin(backend->portal, &job->login, backend);
	atomic64_inc(&backend->portal->redirected);
	backend->redirected++;

	job->how = backend->redirect;
	*to = backend->to;
	to->lid = job->how == PORTAL_REDIRECT_LID ? to->lid ?: backend->result.path.lid : 0;
	to->pkey = to->pkey ?: job->login.pkey;
	to->qkey = IB_QP1_QKEY;
	return true;
}

/* Returns whether @job has its answer. If not, it has to wait for a probe or a pause. */
static bool portal_decide_login(struct srp_portal *portal, struct login_job *job)
{
	const struct portal_login *login = &job->login;
	struct portal_backend *backend;
	char cause[PORTAL_CAUSE_SIZE];

	lockdep_assert_held(&portal->lock);
	if (!portal->binding)
		return portal_refuse_login(portal, job, "the portal has stopped listening");
	if (portal_is_paused(portal)) {
		queue_delayed_work(portal->binding->wq, &portal->binding->login_work, HZ);
		return false;
	}
	backend = portal_choose(portal, login, &job->max_age, cause);
	if (!backend && job->max_age.bad_since != login->arrived) {
		/* Probe again before refusing: a back end may have just come up. */
		job->max_age.bad_since = login->arrived;
		backend = portal_choose(portal, login, &job->max_age, cause);
	}
	if (!backend)
		return portal_refuse_login(portal, job, cause);
	if (!portal_needs_probe(backend, login, &job->max_age))
		return portal_redirect_login(job, backend);

	portal_request_probe(backend, 0);
	/* The first choice has failed. Probe all others now, or their timeouts would add up. */
	job->first_choice = job->first_choice ?: backend->serial;
	if (backend->serial != job->first_choice)
		portal_request_probes(portal, login, &job->max_age, 0);
	job->waiter.awaited = backend;
	return false;
}

static int portal_send_redirect(struct ib_cm_id *cm_id, enum portal_redirect how,
				struct ib_redirect *to)
{
	struct ib_class_port_info info = {
		.base_version = IB_MGMT_BASE_VERSION,
		.class_version = 2,	/* of the CM */
	};

	if (how == PORTAL_REDIRECT_GID)
		return ib_send_cm_rej(cm_id, IB_CM_REJ_PORT_REDIRECT, &to->gid, sizeof(to->gid),
				      NULL, 0);
	ib_redirect_encode(&info, to);
	return ib_send_cm_rej(cm_id, IB_CM_REJ_PORT_CM_REDIRECT, &info, sizeof(info), NULL, 0);
}

static int portal_send_refusal(struct ib_cm_id *cm_id, u64 tag)
{
	const struct srp_login_rej rej = {
		.opcode = SRP_LOGIN_REJ,
		.reason = cpu_to_be32(SRP_LOGIN_REJ_UNABLE_ESTABLISH_CHANNEL),
		.tag = tag,
		.buf_fmt = cpu_to_be16(SRP_BUF_FORMAT_DIRECT | SRP_BUF_FORMAT_INDIRECT),
	};

	return ib_send_cm_rej(cm_id, IB_CM_REJ_CONSUMER_DEFINED, NULL, 0, &rej, sizeof(rej));
}

/* An error in sending the REJ is ignored: the initiator has given up, or will ask again. */
static void portal_send_answer(struct login_job *job)
{
	if (job->refused)
		portal_send_refusal(job->cm_id, job->tag);
	else
		portal_send_redirect(job->cm_id, job->how, &job->to);
}

/*
 * Decide again on each waiting login that has had an event. Once the portal is unbound,
 * this refuses them all.
 */
void portal_login_work(struct work_struct *work)
{
	struct portal_binding *binding = container_of(work, typeof(*binding), login_work.work);
	struct srp_portal *portal = binding->portal;
	struct login_job *job, *next;
	LIST_HEAD(decided);

	mutex_lock(&portal->lock);
	list_for_each_entry_safe(job, next, &binding->logins, waiter.node) {
		if ((job->waiter.awaited && portal->binding) || !portal_decide_login(portal, job))
			continue;
		list_move_tail(&job->waiter.node, &decided);
		binding->login_count--;
	}
	mutex_unlock(&portal->lock);

	/* ib_destroy_cm_id() waits for portal_cm_handler(), which takes portal->lock. */
	list_for_each_entry_safe(job, next, &decided, waiter.node) {
		portal_send_answer(job);
		ib_destroy_cm_id(job->cm_id);
		kfree(job);
	}
}

/* Queue a copy of @job, and send an MRA. Returns false if there is no room. */
static bool portal_defer_login(struct portal_binding *binding, const struct login_job *job)
{
	struct login_job *copy;

	if (binding->login_count == PORTAL_MAX_LOGINS)
		return false;
	copy = kmemdup(job, sizeof(*job), GFP_KERNEL);
	if (!copy)
		return false;
	list_add_tail(&copy->waiter.node, &binding->logins);
	binding->login_count++;
	compat_cm_mra(job->cm_id, MRA_SERVICE_TIMEOUT);
	return true;
}

static int portal_handle_login(struct portal_binding *binding, struct ib_cm_id *cm_id,
			       const struct sa_path_rec *path, const struct srp_login_req *req)
{
	struct srp_portal *portal = binding->portal;
	struct login_job job = {
		.cm_id = cm_id,
		.tag = req->tag,
		.login.port_guid = path->dgid.global.interface_id,
		.login.pkey = be16_to_cpu(path->pkey),
		.login.multichannel = req->req_flags & SRP_MULTICHAN_MULTI,
		.login.arrived = ktime_get(),
	};

	memcpy(job.login.nexus.initiator, req->initiator_port_id, PORTAL_ID_SIZE);
	memcpy(job.login.nexus.target, req->target_port_id, PORTAL_ID_SIZE);

	guard(mutex)(&portal->lock);
	portal_mark_in_use(portal);
	job.max_age = portal_max_age_at(portal, job.login.arrived);
	if (portal_decide_login(portal, &job)) {
		portal_send_answer(&job);
		return -ECONNREFUSED;
	}
	if (portal_defer_login(binding, &job))
		return 0;
	atomic64_inc(&portal->dropped);
	/* ib_cm sends no REJ for -ENOMEM, so the initiator repeats its REQ. */
	return -ENOMEM;
}

/*
 * Runs on ib_cm's workqueue, so it must not wait for the fabric. If it returns an error,
 * ib_cm destroys the new cm_id.
 */
int portal_cm_handler(struct ib_cm_id *cm_id, const struct ib_cm_event *event)
{
	const struct ib_cm_req_event_param *param = &event->param.req_rcvd;
	const struct srp_login_req *req = event->private_data;
	struct portal_binding *binding = cm_id->context;

	if (event->event != IB_CM_REQ_RECEIVED)
		return event->event == IB_CM_SIDR_REQ_RECEIVED ? -EOPNOTSUPP : 0;
	/* ib_cm listens on all ports of a device. */
	if (param->port != binding->port) {
		ib_send_cm_rej(cm_id, IB_CM_REJ_INVALID_SERVICE_ID, NULL, 0, NULL, 0);
		return -ENXIO;
	}
	if (req->opcode != SRP_LOGIN_REQ) {
		atomic64_inc(&binding->portal->refused);
		portal_send_refusal(cm_id, req->tag);
		return -EPROTO;
	}
	return portal_handle_login(binding, cm_id, param->primary_path, req);
}

// SPDX-License-Identifier: GPL-2.0
/* Answering a CM REQ with a redirect, or with a refusal. */
#include <scsi/srp.h>

#include "portal.h"

/* A REQ that waits for its answer. It owns the cm_id. */
struct login_job {
	struct work_struct work;
	struct portal_binding *binding;
	struct ib_cm_id *cm_id;
	struct portal_login login;
	u64 tag;
};

/* Returns a back end whose verdict is fresh and good, or NULL. May drop the lock meanwhile. */
static struct portal_backend *find_backend(struct srp_portal *portal,
					   const struct portal_login *login)
{
	struct portal_trust trust = portal_trust_at(login->arrived);
	struct portal_backend *backend;
	u64 first_choice = 0;

	while (portal->binding) {
		backend = portal_choose(portal, login, &trust);
		if (!backend) {
			if (trust.bad_since == login->arrived)
				break;
			/* Refuse nobody on old news: a target may have come up this instant. */
			trust.bad_since = login->arrived;
			continue;
		}
		if (!portal_needs_probe(backend, login, &trust))
			return backend;
		portal_start_probe(backend);
		/* After one failure, do not sit through the timeouts of the others in turn. */
		first_choice = first_choice ?: backend->serial;
		if (backend->serial != first_choice)
			portal_probe_all(portal, login, &trust);
		portal_await_news(portal, MAX_SCHEDULE_TIMEOUT);
	}
	return NULL;
}

static bool route(struct srp_portal *portal, const struct portal_login *login,
		  enum portal_redirect *how, struct ib_redirect *to)
{
	struct portal_backend *backend;

	guard(mutex)(&portal->lock);
	backend = find_backend(portal, login);
	if (!backend)
		return false;
	portal_pin(portal, login, backend);
	backend->redirected++;

	*how = backend->redirect;
	*to = backend->to;
	to->lid = *how == PORTAL_REDIRECT_LID ? to->lid ?: backend->verdict.lid : 0;
	to->pkey = to->pkey ?: login->pkey;
	to->qkey = IB_QP1_QKEY;
	return true;
}

static int send_redirect(struct ib_cm_id *cm_id, enum portal_redirect how, struct ib_redirect *to)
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

static int send_refusal(struct ib_cm_id *cm_id, u64 tag)
{
	const struct srp_login_rej rej = {
		.opcode = SRP_LOGIN_REJ,
		.reason = cpu_to_be32(SRP_LOGIN_REJ_UNABLE_ESTABLISH_CHANNEL),
		.tag = tag,
		.buf_fmt = cpu_to_be16(SRP_BUF_FORMAT_DIRECT | SRP_BUF_FORMAT_INDIRECT),
	};

	return ib_send_cm_rej(cm_id, IB_CM_REJ_CONSUMER_DEFINED, NULL, 0, &rej, sizeof(rej));
}

/* A REJ that cannot be sent needs no care: the initiator has given up, or will ask again. */
static void answer(struct work_struct *work)
{
	struct login_job *job = container_of(work, struct login_job, work);
	struct srp_portal *portal = job->binding->portal;
	enum portal_redirect how;
	struct ib_redirect to;

	if (route(portal, &job->login, &how, &to)) {
		atomic64_inc(&portal->redirected);
		send_redirect(job->cm_id, how, &to);
	} else {
		atomic64_inc(&portal->refused);
		portal_log(warn_ratelimited, portal,
			   "refused initiator 0x%16phN: no back end is up, open to it and offers target 0x%16phN",
			   job->login.nexus.initiator, job->login.nexus.target);
		send_refusal(job->cm_id, job->tag);
	}
	ib_destroy_cm_id(job->cm_id);
	atomic_dec(&job->binding->login_count);
	kfree(job);
}

static bool queue_login(struct portal_binding *binding, struct ib_cm_id *cm_id,
			const struct sa_path_rec *path, const struct srp_login_req *req)
{
	struct login_job *job = NULL;

	if (atomic_inc_return(&binding->login_count) <= PORTAL_MAX_LOGINS)
		job = kmalloc(sizeof(*job), GFP_KERNEL);
	if (!job) {
		atomic_dec(&binding->login_count);
		return false;
	}
	*job = (struct login_job) {
		.binding = binding,
		.cm_id = cm_id,
		.tag = req->tag,
		.login.port_guid = path->dgid.global.interface_id,
		.login.pkey = be16_to_cpu(path->pkey),
		.login.further_channel = req->req_flags & SRP_MULTICHAN_MULTI,
		.login.arrived = ktime_get(),
	};
	memcpy(job->login.nexus.initiator, req->initiator_port_id, PORTAL_ID_SIZE);
	memcpy(job->login.nexus.target, req->target_port_id, PORTAL_ID_SIZE);
	INIT_WORK(&job->work, answer);
	queue_work(binding->logins, &job->work);
	return true;
}

/* Runs on ib_cm's workqueue, so it must not wait. An error makes ib_cm destroy the new cm_id. */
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
		send_refusal(cm_id, req->tag);
		return -EPROTO;
	}
	if (!queue_login(binding, cm_id, param->primary_path, req)) {
		atomic64_inc(&binding->portal->dropped);
		/* For this error alone ib_cm sends no REJ, so the initiator asks again. */
		return -ENOMEM;
	}
	return 0;
}

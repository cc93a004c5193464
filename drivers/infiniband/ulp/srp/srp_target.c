// SPDX-License-Identifier: GPL-2.0
/*
 * The life of a target. Anything that notices trouble only notes it and kicks
 * target->work, which alone opens and closes sessions.
 */
#include <linux/nsproxy.h>
#include <rdma/ib_cache.h>

#include "srp_cm.h"
#include "srp_dispatch.h"
#include "srp_scan.h"
#include "srp_target.h"
#include "srp_trace.h"
#include "srp_watchdog.h"
#include "srp_work.h"

#define SCAN_GRACE		(HZ / 2)
#define LONGEST_ABSENCE_S	60
#define MIN_COMMAND_MS		30000
/* What the RDMA CM makes of the usual path, as it does not tell us. */
#define USUAL_ACK_TIMEOUT	19

struct srp_target {
	struct srp_dispatch dispatch;	/* only @work changes its session */
	struct srp_target_config config;
	const struct srp_target_ops *ops;
	void *owner;
	struct srp_log log;
	struct srp_outage outage;
	struct srp_resume resume;
	struct srp_scan scan;
	struct srp_losses losses;

	/* Guards the fields down to the next comment. Taken in any context, and last. */
	spinlock_t lock;
	struct srp_target_status status;
	bool port_changed;
	u64 restarts_asked, restarts_done;
	int restart_error;

	/* Belong to @work. */
	struct srp_pool *pool;
	struct srp_login login;
	struct srp_login_result result;
	struct srp_destination known;
	struct srp_watchdog watchdog;
	struct srp_loss_report report;	/* its times are those of the latest session */
	bool unconfirmed;		/* the session began before any unit had answered */
	int reported_error;
	int error;			/* of the first login, for the writer of add_target */

	/* Woken for any change of state, and for all that the layers below wait for. */
	wait_queue_head_t wait;
	struct delayed_work work;
	struct work_struct remove_work;
};

static const struct {
	const char *name;
	unsigned int may_enter;
} states[] = {
	[SRP_CONNECTING]	= { "connecting",	BIT(SRP_LIVE) | BIT(SRP_REMOVING) },
	[SRP_LIVE]		= { "live",		BIT(SRP_RECONNECTING) | BIT(SRP_REMOVING) },
	[SRP_RECONNECTING]	= { "reconnecting",	BIT(SRP_LIVE) | BIT(SRP_REMOVING) },
	[SRP_REMOVING]		= { "removing",		BIT(SRP_GONE) },
	[SRP_GONE]		= { "gone" },
};

const char *srp_state_name(enum srp_target_state state)
{
	return states[state].name;
}

enum srp_target_state srp_target_state(const struct srp_target *target)
{
	return READ_ONCE(target->status.state);
}

static bool is_leaving(const struct srp_target *target)
{
	return srp_target_state(target) >= SRP_REMOVING;
}

static bool change_state(struct srp_target *target, enum srp_target_state state)
{
	guard(spinlock_irqsave)(&target->lock);
	if (!(states[target->status.state].may_enter & BIT(state)))
		return false;
	if (target->status.state == SRP_RECONNECTING && state == SRP_LIVE)
		target->status.reconnects++;
	WRITE_ONCE(target->status.state, state);
	if (state == SRP_REMOVING)
		queue_work(srp_wq[SRP_WQ_REMOVE], &target->remove_work);
	trace_srp_state(target->log.host->host_no, srp_state_name(state));
	wake_up_all(&target->wait);
	return true;
}

static void announce(struct srp_target *target, enum srp_target_state state)
{
	char text[32], *environment[] = { text, NULL };

	snprintf(text, sizeof(text), "SRP_STATE=%s", srp_state_name(state));
	kobject_uevent_env(&target->log.host->shost_dev.kobj, KOBJ_CHANGE, environment);
}

/* Have the state machine run within @delay. Never later than it would have. */
static void run_after(struct srp_target *target, unsigned long delay)
{
	guard(spinlock_irqsave)(&target->lock);
	if (target->status.state == SRP_GONE)
		return;
	if (delay)
		queue_delayed_work(srp_wq[SRP_WQ_STATE], &target->work, delay);
	else
		mod_delayed_work(srp_wq[SRP_WQ_STATE], &target->work, 0);
}

static void srp_target_kick(void *target)
{
	run_after(target, 0);
}

static bool srp_target_is_leaving(void *target)
{
	return is_leaving(target);
}

static bool srp_target_is_live(void *target)
{
	return srp_target_state(target) == SRP_LIVE;
}

static const struct srp_dispatch_ops srp_target_dispatch_ops = {
	.is_live = srp_target_is_live,
	.is_leaving = srp_target_is_leaving,
	.kick = srp_target_kick,
};

static struct srp_session *locked_session(struct srp_target *target)
{
	return rcu_dereference_protected(target->dispatch.session,
					 current_work() == &target->work.work ||
					 lockdep_is_held(&target->dispatch.mutex));
}

static void set_error(struct srp_target *target, const char *cause)
{
	guard(spinlock_irqsave)(&target->lock);
	strscpy(target->status.last_error, cause, sizeof(target->status.last_error));
}

static void report_login(struct srp_target *target, const char *level, const char *what,
			 const char *cause)
{
	char *line = kasprintf(GFP_KERNEL, "%s: %s%s%s", what, target->result.chain,
			       *cause ? ": " : "", cause);

	if (!line)
		return;
	if (__ratelimit(&target->log.limit))
		srp_log(level, &target->log, "%s", line);
	target->ops->record(target->owner, line);
	kfree(line);
}

static bool fails_at_once(const struct srp_target *target)
{
	return !READ_ONCE(target->outage.rport->fast_io_fail_tmo);
}

/* We are back sooner than a restarting target may expect, and before it has mapped its LUNs. */
static unsigned long time_to_map_units(const struct srp_target *target)
{
	if (!target->login.reconnect || target->config.options.haste || fails_at_once(target))
		return 0;
	return clamp(READ_ONCE(target->outage.rport->reconnect_delay), 0, LONGEST_ABSENCE_S) * HZ *
	       9 / 8;
}

static struct srp_session *open_session(struct srp_target *target, bool try_known)
{
	const struct srp_login_result *result = &target->result;
	struct srp_session *session = srp_session_open(target->pool, &target->login,
						       try_known ? &target->known : NULL,
						       &target->result);

	if (*result->cause)
		set_error(target, result->cause);
	scoped_guard(spinlock_irqsave, &target->lock) {
		strscpy(target->status.chain, result->chain, sizeof(target->status.chain));
		target->status.redirects += result->redirects;
		target->status.reject = result->reject;
		target->status.refusal = result->refusal;
	}
	if (!IS_ERR(session))
		srp_resume_attach(&target->resume, session->channels[0], &result->end.to.gid,
				  time_to_map_units(target));
	return session;
}

/* Let commands reach the session that open_session() has just returned. */
static void take_session(struct srp_target *target, struct srp_session *session)
{
	const struct srp_login_result *result = &target->result;
	const struct srp_options *options = &target->config.options;
	u64 ack_ns = 4096ULL << (result->ack_timeout ?: USUAL_ACK_TIMEOUT);

	target->known = result->end;
	target->report.cm_resend_ms = result->cm_resend_ms;
	target->report.hca_retry_ms = div_u64(ack_ns * (options->tl_retry_count + 1),
					      NSEC_PER_MSEC);
	srp_watchdog_start(&target->watchdog, options, target->config.command_timeout);
	srp_dispatch_publish(&target->dispatch, session);
	guard(spinlock_irqsave)(&target->lock);
	target->status.last_good = result->end.to;
	target->status.channels = result->channels;
	target->status.polled = result->polled;
	target->status.logins++;
}

static bool srp_target_unanswered(struct scsi_cmnd *scmd, void *context)
{
	struct srp_target *target = context;
	s64 due = srp_outage_time(READ_ONCE(scsi_cmd_to_rq(scmd)->deadline));

	target->report.command_due = min(target->report.command_due, due);
	return srp_resume_hold(&target->resume, scmd);
}

/* Take the session from the commands, and the commands from it. It then has to be closed. */
static void stop_session(struct srp_target *target, struct srp_session *session, u8 host_status)
{
	srp_scan_disconnected(&target->scan);
	srp_dispatch_withdraw(&target->dispatch);
	target->report.command_due = SRP_NEVER;
	srp_session_stop(session, srp_target_unanswered, target, host_status);
}

/* For a target that is leaving. */
static void drop_session(struct srp_target *target)
{
	struct srp_session *session;

	scoped_guard(mutex, &target->dispatch.mutex) {
		session = locked_session(target);
		if (!session)
			return;
		stop_session(target, session, DID_NO_CONNECT);
	}
	srp_session_close(session);
}

static int attach_to_port(struct srp_target *target)
{
	struct srp_target_config *config = &target->config;
	struct srp_pool *pool;
	int err;

	err = rdma_query_gid(config->device, config->port, 0, &config->sgid);
	if (err)
		return err;
	target->login.port_guid = config->sgid.global.interface_id;
	pool = srp_pool_create(config->device, config->port, &config->options,
			       target->login.limits.global_rkey, &target->log);
	if (IS_ERR(pool))
		return PTR_ERR(pool);
	target->pool = pool;
	return 0;
}

/* The first login sizes the host, and every later one has to fit that. */
static void fix_limits(struct srp_target *target)
{
	struct srp_target_config *config = &target->config;
	u64 ack_ns = (4096ULL << target->result.ack_timeout) * 4 * config->options.tl_retry_count;

	config->limits = target->result.limits;
	config->queues = target->pool->count;
	config->polled_queues = target->pool->polled;
	target->report.command_ms = max_t(u64, MIN_COMMAND_MS,
					  div_u64(ack_ns, NSEC_PER_MSEC) + MSEC_PER_SEC);
	config->command_timeout = msecs_to_jiffies(target->report.command_ms);
	target->login.limits = config->limits;
	target->login.reconnect = true;
	target->login.reserves = true;
}

static int first_login(struct srp_target *target)
{
	struct srp_session *session;
	struct srp_rport *rport;
	int err = attach_to_port(target);

	if (err) {
		srp_log(KERN_ERR, &target->log, "login failed: cannot use the local port: error %d",
			err);
		return err;
	}
	session = open_session(target, false);
	if (IS_ERR(session)) {
		report_login(target, KERN_ERR, "login failed",
			     is_leaving(target) ? "cancelled" : target->result.cause);
		return PTR_ERR(session);
	}
	fix_limits(target);
	take_session(target, session);
	rport = target->ops->add_host(target->log.host);
	if (IS_ERR(rport)) {
		report_login(target, KERN_ERR, "login failed", "cannot add a SCSI host");
		return PTR_ERR(rport);
	}
	target->outage.rport = rport;
	report_login(target, KERN_INFO, "logged in", "");
	if (!change_state(target, SRP_LIVE))
		return -ECANCELED;
	announce(target, SRP_LIVE);
	srp_scan_connected(&target->scan);
	return 0;
}

static void lose_connection(struct srp_target *target, struct srp_session *session)
{
	struct srp_loss_report report;
	enum srp_loss loss = session->loss;
	char cause[SRP_MESSAGE_LEN];
	unsigned long took = 0;

	if (loss == SRP_LOSS_REPORTED && srp_watchdog_noticed(&target->watchdog, session, &took))
		loss = SRP_LOSS_SUSPECTED;
	scoped_guard(mutex, &target->dispatch.mutex) {
		stop_session(target, session, fails_at_once(target) && loss != SRP_LOSS_RESET ?
					      DID_TRANSPORT_FAILFAST : DID_RESET);
		report = target->report;
		report.loss = loss;
		/* An HCA may retry for up to four times as long as it was told to. */
		report.hca_retry_ms = clamp(jiffies_to_msecs(took), report.hca_retry_ms,
					    4 * report.hca_retry_ms);
		srp_outage_begin(&target->outage, &report);
	}
	srp_session_cause(session, cause);
	set_error(target, cause);
	srp_losses_begin(&target->losses, cause);
	srp_warn_limited(&target->log, "connection lost: %s", cause);
	if (change_state(target, SRP_RECONNECTING))
		announce(target, SRP_RECONNECTING);
	srp_session_close(session);
	srp_target_kick(target);
}

static bool take_port_event(struct srp_target *target)
{
	bool changed;

	guard(spinlock_irqsave)(&target->lock);
	changed = target->port_changed;
	target->port_changed = false;
	return changed;
}

static const char no_unit_matches[] = "none of the logical units that were scanned is there";

static void watch(struct srp_target *target, struct srp_session *session)
{
	if (take_port_event(target))
		srp_session_check_port(session, fails_at_once(target) || is_leaving(target));
	/* They were too slow for check_destination() to wait for. */
	if (target->unconfirmed &&
	    srp_resume_search(&target->resume, NULL, NULL) == SRP_SEARCH_NOT_FOUND)
		srp_session_fail(session, SRP_LOSS_REPORTED, no_unit_matches);
	/* If the error handler is at work, that can wait. */
	if (mutex_trylock(&target->dispatch.mutex)) {
		srp_session_abort_probes(session, target->config.command_timeout);
		mutex_unlock(&target->dispatch.mutex);
	}
	if (!srp_session_failed(session))
		run_after(target, srp_watchdog_tick(&target->watchdog, session));
}

static bool srp_target_search_is_futile(void *context)
{
	struct srp_session *session = context;

	return srp_session_failed(session) || is_leaving(session->login.owner);
}

/* Behind a redirect there may be several targets, and I/O should wait for the right one. */
static int check_destination(struct srp_target *target, struct srp_session *session)
{
	struct srp_login_result *result = &target->result;
	enum srp_search search = SRP_SEARCH_FOUND;

	if (result->end.redirected || target->known.redirected)
		search = srp_resume_search(&target->resume, srp_target_search_is_futile, session);
	target->unconfirmed = search == SRP_SEARCH_UNDECIDED;
	if (search != SRP_SEARCH_NOT_FOUND)
		return 0;
	srp_resume_detach(&target->resume);
	srp_session_close(session);
	strscpy(result->cause, no_unit_matches, sizeof(result->cause));
	set_error(target, result->cause);
	if (result->by_standby)
		target->login.first_standby = result->next_standby;
	srp_outage_wrong_target(&target->outage, result->end.redirected && !result->redirects &&
				!result->by_standby);
	return -ENXIO;
}

static void end_outage(struct srp_target *target, struct srp_session *session)
{
	if (memcmp(&target->known.to.gid, &target->result.end.to.gid, sizeof(union ib_gid)))
		srp_resume_warn_of_move(&target->resume);
	take_session(target, session);
	srp_losses_end(&target->losses);
	/* Either fails only if removal has begun, which then takes care of the session. */
	if (srp_outage_end(&target->outage) || !change_state(target, SRP_LIVE))
		return;
	report_login(target, KERN_INFO, "reconnected", "");
	announce(target, SRP_LIVE);
	srp_scan_connected(&target->scan);
}

/* The number of the latest srp_target_restart(), if that still waits; or 0. */
static u64 pending_restart(struct srp_target *target)
{
	guard(spinlock_irqsave)(&target->lock);
	return target->restarts_asked > target->restarts_done ? target->restarts_asked : 0;
}

static void finish_restart(struct srp_target *target, u64 restart, int err)
{
	guard(spinlock_irqsave)(&target->lock);
	target->restarts_done = restart;
	target->restart_error = err;
}

static void try_to_log_in(struct srp_target *target)
{
	u64 restart = pending_restart(target);
	bool try_known = srp_outage_login_begins(&target->outage, &target->login) && !restart &&
			 !srp_uses_rdma_cm(&target->config.options);
	struct srp_session *session = open_session(target, try_known);
	int err = PTR_ERR_OR_ZERO(session);

	if (err)
		srp_outage_login_failed(&target->outage, &target->result);
	else
		err = check_destination(target, session);
	if (!err)
		end_outage(target, session);
	/* Twice a second would drown the log, so say only what is new. */
	else if (err != target->reported_error && !is_leaving(target))
		report_login(target, KERN_WARNING, "reconnect failed", target->result.cause);
	target->reported_error = err;
	/* Reserves do not help an HCA that wants large pieces, for which pages have to be moved. */
	target->login.reserves = err != -ENOMEM || !target->login.reserves;
	if (restart)
		finish_restart(target, restart, err);
}

static void recover(struct srp_target *target)
{
	unsigned long delay;

	if (pending_restart(target))
		srp_outage_want_reset(&target->outage);
	delay = srp_outage_until_login(&target->outage);
	if (!delay)
		try_to_log_in(target);
	/* A reset waits for the outcome. */
	wake_up_all(&target->wait);
	run_after(target, delay);
}

static void srp_target_work(struct work_struct *work)
{
	struct srp_target *target = container_of(work, struct srp_target, work.work);
	struct srp_memory_scope scope = srp_memory_enter(target->login.reserves);
	struct srp_session *session = locked_session(target);

	switch (srp_target_state(target)) {
	case SRP_CONNECTING:
		WRITE_ONCE(target->error, first_login(target));
		if (target->error)
			srp_target_remove(target);
		target->ops->connected(target->owner);
		srp_target_kick(target);
		break;
	case SRP_LIVE:
		if (pending_restart(target))
			srp_session_fail(session, SRP_LOSS_RESET, "a reconnect was asked for");
		watch(target, session);
		if (srp_session_failed(session))
			lose_connection(target, session);
		break;
	case SRP_RECONNECTING:
		/* With a session, dev_loss_tmo has beaten it, and removal is about to begin. */
		if (!session)
			recover(target);
		break;
	default:
		/* The disks' last commands need the session, but must not wait for a dead one. */
		if (!session || !target->outage.rport)
			break;
		srp_watchdog_expect_answers(&target->watchdog);
		watch(target, session);
		if (srp_session_failed(session))
			drop_session(target);
	}
	srp_memory_leave(scope);
}

static void remove_host(struct srp_target *target)
{
	struct srp_rport *rport = target->outage.rport;

	announce(target, SRP_REMOVING);
	/* A scan may be stuck on a target that does not answer. Let a healthy one finish. */
	if (!srp_scan_await_end(&target->scan, SCAN_GRACE))
		srp_dispatch_fail(&target->dispatch, SRP_LOSS_REPORTED, "removed during the scan");
	srp_target_kick(target);
	flush_delayed_work(&target->work);
	if (!rcu_access_pointer(target->dispatch.session) || rport->state != SRP_RPORT_RUNNING)
		srp_stop_rport_timers(rport);
	srp_scan_stop(&target->scan);

	/* This waits for all commands, and so for the grace of any write in doubt. */
	srp_remove_host(target->log.host);
	scsi_remove_host(target->log.host);
	srp_stop_rport_timers(rport);
}

static void srp_target_remove_work(struct work_struct *work)
{
	struct srp_target *target = container_of(work, struct srp_target, remove_work);

	/* A login in progress sees the state, and gives up at once. */
	flush_delayed_work(&target->work);
	srp_outage_stop(&target->outage);
	if (target->outage.rport)
		remove_host(target);
	change_state(target, SRP_GONE);
	cancel_delayed_work_sync(&target->work);
	drop_session(target);
	srp_dispatch_close(&target->dispatch);
	srp_resume_stop(&target->resume);
	if (target->outage.rport)
		srp_rport_put(target->outage.rport);
	if (target->pool)
		srp_pool_destroy(target->pool);
	if (target->login.net)
		put_net(target->login.net);
	target->ops->gone(target->owner);
	scsi_host_put(target->log.host);
}

size_t srp_target_size(void)
{
	return sizeof(struct srp_target);
}

static void init_login(struct srp_target *target)
{
	const struct srp_options *options = &target->config.options;

	target->login = (struct srp_login) {
		.options = options,
		.cm = srp_uses_rdma_cm(options) ? &srp_rdma_cm_ops : &srp_ib_cm_ops,
		.given = { .gid = options->dgid, .pkey = options->pkey, .qpn = 1 },
		.timeouts.answer_ms = SRP_FIRST_LOGIN_MS,
		.any_channels = true,
		.owner = target,
		.cancelled = srp_target_is_leaving,
		.failed = srp_target_kick,
		.wait = &target->wait,
	};
	srp_compute_limits(&target->login.limits, options, &srp_params,
			   &target->config.device->attrs, U32_MAX);
}

static void init_dispatch(struct srp_target *target)
{
	struct srp_dispatch *dispatch = &target->dispatch;

	srp_dispatch_init(dispatch);
	dispatch->ops = &srp_target_dispatch_ops;
	dispatch->owner = target;
	dispatch->outage = &target->outage;
	dispatch->resume = &target->resume;
	dispatch->log = &target->log;
	dispatch->wait = &target->wait;
}

/* Make a target of a new @host. It holds nothing but the host's memory yet. */
void srp_target_init(struct Scsi_Host *host, struct ib_device *device, u32 port,
		     const struct srp_options *options)
{
	struct srp_target *target = shost_priv(host);
	struct srp_target_config *config = &target->config;

	config->device = device;
	config->port = port;
	memcpy(&config->options, options, sizeof(*options));
	config->options.bounces = !ib_uses_virt_dma(device) &&
				  dma_max_mapping_size(device->dma_device) != SIZE_MAX;
	snprintf(config->name, sizeof(config->name), "SRP.T10:%016llX", options->id_ext);

	init_login(target);
	init_dispatch(target);
	target->report.haste = options->haste;
	target->log.host = host;
	ratelimit_default_init(&target->log.limit);
	spin_lock_init(&target->lock);
	init_waitqueue_head(&target->wait);
	INIT_DELAYED_WORK(&target->work, srp_target_work);
	INIT_WORK(&target->remove_work, srp_target_remove_work);
	srp_losses_init(&target->losses);
	srp_outage_init(&target->outage);
	srp_resume_init(&target->resume, options, &target->wait);
	srp_scan_init(&target->scan, host, &target->wait);
}

/* Begin the first login. From here on, only srp_target_remove() ends the target. */
void srp_target_start(struct srp_target *target, const struct srp_target_ops *ops, void *owner)
{
	target->ops = ops;
	target->owner = owner;
	get_device(&target->log.host->shost_gendev);
	/* Only an IP address means something in a namespace. */
	if (srp_uses_rdma_cm(&target->config.options))
		target->login.net = get_net(current->nsproxy->net_ns);
	srp_target_kick(target);
}

/* Whether the first login or the scan is still under way. */
bool srp_target_is_starting(struct srp_target *target)
{
	return !is_leaving(target) && srp_scan_outcome(&target->scan) == -EINPROGRESS;
}

/**
 * srp_target_await() - wait for the first login and the scan
 * @target: started
 *
 * Return: 0; -ERESTARTSYS after a signal, while the target goes on; or another
 * error, with nothing left that would get in the way of a second attempt.
 */
int srp_target_await(struct srp_target *target)
{
	int err;

	/* The time is for the scan's own limit. */
	while (srp_target_is_starting(target))
		if (wait_event_interruptible_timeout(target->wait, !srp_target_is_starting(target),
						     HZ) < 0)
			return -ERESTARTSYS;
	err = is_leaving(target) ? -ECANCELED : srp_scan_outcome(&target->scan) ? -ECONNABORTED : 0;
	if (!err)
		return 0;
	srp_target_remove(target);
	flush_work(&target->remove_work);
	return READ_ONCE(target->error) ?: err;
}

const struct srp_target_config *srp_target_config(const struct srp_target *target)
{
	return &target->config;
}

void srp_target_status(struct srp_target *target, struct srp_target_status *status)
{
	scoped_guard(spinlock_irqsave, &target->lock)
		memcpy(status, &target->status, sizeof(*status));
	status->credits = srp_dispatch_credits(&target->dispatch);
	status->credit_stalls = atomic_read(&target->dispatch.credit_stalls);
	status->aborts = atomic_read(&target->dispatch.aborts);
	status->writes_held = READ_ONCE(target->resume.held);
	status->writes_fenced = READ_ONCE(target->resume.fenced);
}

struct srp_dispatch *srp_target_dispatch(struct srp_target *target)
{
	return &target->dispatch;
}

struct srp_losses *srp_target_losses(struct srp_target *target)
{
	return &target->losses;
}

/* Start removal, from any context. */
void srp_target_remove(struct srp_target *target)
{
	change_state(target, SRP_REMOVING);
}

static int restart_outcome(struct srp_target *target, u64 restart)
{
	guard(spinlock_irqsave)(&target->lock);
	if (is_leaving(target))
		return -ECANCELED;
	return target->restarts_done < restart ? -EINPROGRESS : target->restart_error;
}

/**
 * srp_target_restart() - end any session, and log in at the address that the user gave
 * @target: started
 *
 * If that login fails, recovery goes on as after a host reset, at the last good address too.
 *
 * Return: the error of that login; or -EINTR, as a restarted call would end the new session.
 */
int srp_target_restart(struct srp_target *target)
{
	u64 restart;

	scoped_guard(spinlock_irqsave, &target->lock)
		restart = ++target->restarts_asked;
	srp_target_kick(target);
	if (wait_event_interruptible(target->wait,
				     restart_outcome(target, restart) != -EINPROGRESS))
		return -EINTR;
	return restart_outcome(target, restart);
}

void srp_target_port_event(struct srp_target *target, enum ib_event_type event)
{
	scoped_guard(spinlock_irqsave, &target->lock)
		target->port_changed = true;
	if (event != IB_EVENT_PORT_ERR)
		srp_outage_port_up(&target->outage);
	srp_target_kick(target);
}

int srp_target_transport_reconnect(struct srp_target *target)
{
	return srp_outage_transport_reconnect(&target->outage);
}

/* The transport has stopped holding I/O, which a reset may be waiting for. */
void srp_target_io_fails(struct srp_target *target)
{
	wake_up_all(&target->wait);
}

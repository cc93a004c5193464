// SPDX-License-Identifier: GPL-2.0
/*
 * The life of a target.
 *
 *   CONNECTING --> LIVE <--> RECONNECTING
 *        |          |           |
 *        +------> REMOVING <----+
 *                   |
 *                  GONE
 *
 * Anything that notices trouble only notes it and kicks target->work, which
 * alone opens and closes sessions. It logs in outside the mutex of
 * scsi_transport_srp, so a silent target cannot hold the transport's timers up.
 */
#include <linux/sched/mm.h>
#include <rdma/ib_cache.h>

#include "srp_connect.h"
#include "srp_port.h"
#include "srp_target.h"
#include "srp_trace.h"

#define RETRY_MS		400	/* plus jitter */
#define JITTER_MS		200
#define MIN_PATIENCE_MS		500
#define HURRY_AFTER_EVENT	(5 * HZ)
#define SCAN_GRACE		(HZ / 2)

const char *srp_state_name(enum srp_target_state state)
{
	static const char *const names[] = {
		[SRP_CONNECTING] = "connecting",
		[SRP_LIVE] = "live",
		[SRP_RECONNECTING] = "reconnecting",
		[SRP_REMOVING] = "removing",
		[SRP_GONE] = "gone",
	};

	return names[state];
}

void srp_warn_limited(struct srp_target *target, const char *format, ...)
{
	va_list args;
	struct va_format message = { .fmt = format, .va = &args };

	if (!__ratelimit(&target->log_limit))
		return;
	va_start(args, format);
	srp_log(KERN_WARNING, target, "%pV", &message);
	va_end(args);
}

/* Returns false if removal came first. */
static bool change_state(struct srp_target *target, enum srp_target_state state)
{
	scoped_guard(spinlock_irqsave, &target->lock) {
		if (target->state >= SRP_REMOVING && state <= target->state)
			return false;
		WRITE_ONCE(target->state, state);
		if (state == SRP_REMOVING)
			queue_work(srp_wq[SRP_WQ_REMOVE], &target->remove_work);
		trace_srp_state(target, state);
		wake_up_all(&target->wait);
	}
	return true;
}

static void announce(struct srp_target *target, enum srp_target_state state)
{
	char text[32], *environment[] = { text, NULL };

	snprintf(text, sizeof(text), "SRP_STATE=%s", srp_state_name(state));
	kobject_uevent_env(&target->host->shost_dev.kobj, KOBJ_CHANGE, environment);
}

/* Have the state machine run within @delay. Never later than it would have. */
static void run_after(struct srp_target *target, unsigned long delay)
{
	guard(spinlock_irqsave)(&target->lock);
	if (target->state == SRP_GONE)
		return;
	if (delay)
		queue_delayed_work(srp_wq[SRP_WQ_STATE], &target->work, delay);
	else
		mod_delayed_work(srp_wq[SRP_WQ_STATE], &target->work, 0);
}

void srp_target_kick(struct srp_target *target)
{
	run_after(target, 0);
}

/* Start removal, from any context. */
void srp_target_remove(struct srp_target *target)
{
	change_state(target, SRP_REMOVING);
}

void srp_target_port_event(struct srp_target *target, enum ib_event_type event)
{
	scoped_guard(spinlock_irqsave, &target->lock) {
		target->port_changed = true;
		if (event != IB_EVENT_PORT_ERR)
			target->hurry_until = jiffies + HURRY_AFTER_EVENT;
	}
	srp_target_kick(target);
}

static bool take_flag(struct srp_target *target, bool *flag)
{
	bool was_set;

	guard(spinlock_irqsave)(&target->lock);
	was_set = *flag;
	*flag = false;
	return was_set;
}

/* For target->work, and for removal once that has stopped. */
static struct srp_session *own_session(struct srp_target *target)
{
	return rcu_dereference_protected(target->session, true);
}

static void drop_session(struct srp_target *target)
{
	struct srp_session *session = own_session(target);
	u8 host_status = DID_RESET;

	if (!session)
		return;
	if (srp_target_leaving(target))
		host_status = DID_NO_CONNECT;
	else if (!READ_ONCE(target->rport->fast_io_fail_tmo))
		host_status = DID_TRANSPORT_FAILFAST;
	guard(mutex)(&target->session_mutex);
	RCU_INIT_POINTER(target->session, NULL);
	synchronize_rcu_expedited();
	srp_session_close(session, host_status);
	WRITE_ONCE(target->sessions_closed, target->sessions_closed + 1);
	wake_up_all(&target->wait);
}

static void take_session(struct srp_target *target, struct srp_session *session)
{
	guard(mutex)(&target->session_mutex);
	/* A new session is all that a reset asks for. */
	take_flag(target, &target->reset_wanted);
	rcu_assign_pointer(target->session, session);
	atomic_inc(&target->count.logins);
}

static void report_login(struct srp_target *target, const char *level, const char *what,
			 const char *cause)
{
	if (__ratelimit(&target->log_limit))
		srp_log(level, target, "%s: %s%s%s", what, target->chain, *cause ? ": " : "",
			cause);
	srp_port_record(target->port, "host%u id_ext=%016llx %s: %s%s%s", target->host->host_no,
			target->options.id_ext, what, target->chain, *cause ? ": " : "", cause);
}

static int attach_to_port(struct srp_target *target)
{
	struct srp_port *port = target->port;
	struct ib_pd *pd;
	int err;

	err = rdma_query_gid(port->device, port->num, 0, &target->sgid);
	if (err)
		return err;
	pd = ib_alloc_pd(port->device, target->limits.global_rkey ? IB_PD_UNSAFE_GLOBAL_RKEY : 0);
	if (IS_ERR(pd))
		return PTR_ERR(pd);
	target->pd = pd;
	return 0;
}

static int first_login(struct srp_target *target)
{
	struct srp_session *session;
	int err = attach_to_port(target);

	if (err) {
		srp_log(KERN_ERR, target, "login failed: cannot use the local port: error %d", err);
		return err;
	}
	target->tried_at = jiffies;
	session = srp_session_open(target, SRP_PATIENCE_MS);
	if (IS_ERR(session)) {
		report_login(target, KERN_ERR, "login failed",
			     srp_target_leaving(target) ? "cancelled" : target->last_error);
		return PTR_ERR(session);
	}
	take_session(target, session);
	err = srp_host_add(target);
	if (err) {
		report_login(target, KERN_ERR, "login failed", "cannot add a SCSI host");
		return err;
	}
	report_login(target, KERN_INFO, "logged in", "");
	if (!change_state(target, SRP_LIVE))
		return -ECANCELED;
	announce(target, SRP_LIVE);
	queue_work(srp_wq[SRP_WQ_SCAN], &target->scan_work);
	return 0;
}

static void scan(struct work_struct *work)
{
	struct srp_target *target = container_of(work, struct srp_target, scan_work);

	scsi_scan_target(&target->host->shost_gendev, 0, 0, SCAN_WILD_CARD, SCSI_SCAN_INITIAL);
	WRITE_ONCE(target->scanned, true);
	wake_up_all(&target->wait);
}

static void lose_connection(struct srp_target *target, struct srp_session *session)
{
	scoped_guard(spinlock_irqsave, &target->lock)
		strscpy(target->last_error, session->failure, sizeof(target->last_error));
	srp_warn_limited(target, "connection lost: %s", session->failure);
	target->lost_at = jiffies;
	target->next_try = target->tried_at + msecs_to_jiffies(RETRY_MS);
	target->scan_again |= work_busy(&target->scan_work);
	/* First, so that the commands which come back find their queues blocked. */
	srp_start_tl_fail_timers(target->rport);
	if (change_state(target, SRP_RECONNECTING))
		announce(target, SRP_RECONNECTING);
	drop_session(target);
	srp_target_kick(target);
}

static void watch(struct srp_target *target)
{
	struct srp_session *session = own_session(target);

	if (take_flag(target, &target->port_changed))
		srp_session_check_path(session);
	if (READ_ONCE(session->failed))
		lose_connection(target, session);
	else
		run_after(target, srp_watchdog_tick(session));
}

static bool in_a_hurry(struct srp_target *target)
{
	return !srp_chkready(target->rport) || time_before(jiffies, READ_ONCE(target->hurry_until));
}

/* A REQ that is lost is best replaced soon. But the longer the outage, the less that matters. */
static unsigned int patience_ms(struct srp_target *target)
{
	unsigned int outage_ms = jiffies_to_msecs(jiffies - target->lost_at);

	if (!in_a_hurry(target))
		return SRP_PATIENCE_MS;
	return clamp_t(unsigned int, max(outage_ms / 32, 4 * target->last_answer_ms),
		       MIN_PATIENCE_MS, SRP_PATIENCE_MS);
}

static bool try_to_reconnect(struct srp_target *target)
{
	struct srp_session *session;

	target->tried_at = jiffies;
	session = srp_session_open(target, patience_ms(target));
	if (IS_ERR(session)) {
		/* Twice a second would drown the log, so say only what is new. */
		if (PTR_ERR(session) != target->reported_error && !srp_target_leaving(target))
			report_login(target, KERN_WARNING, "reconnect failed", target->last_error);
		target->reported_error = PTR_ERR(session);
		return false;
	}
	target->arriving = session;
	if (srp_reconnect_rport(target->rport)) {
		srp_session_close(session, DID_ERROR);
		return false;
	}
	/* The transport leaves this pending, to pause I/O or count against the next outage. */
	cancel_delayed_work(&target->rport->reconnect_work);
	target->reported_error = 0;
	atomic_inc(&target->count.reconnects);
	report_login(target, KERN_INFO, "reconnected", "");
	announce(target, SRP_LIVE);
	if (target->scan_again)
		queue_work(srp_wq[SRP_WQ_SCAN], &target->scan_work);
	target->scan_again = false;
	return true;
}

static void reconnect(struct srp_target *target)
{
	long delay_s = READ_ONCE(target->rport->reconnect_delay);
	unsigned long due = target->next_try;

	if (delay_s <= 0 && !READ_ONCE(target->reset_wanted))
		return;
	if (!in_a_hurry(target) && time_after(target->tried_at, target->lost_at) &&
	    !READ_ONCE(target->reset_wanted))
		due = target->tried_at + min_t(long, delay_s, MAX_JIFFY_OFFSET / HZ / 100) * HZ *
		      clamp(READ_ONCE(target->rport->failed_reconnects) - 10, 1, 100);
	if (time_before(jiffies, due)) {
		run_after(target, due - jiffies);
		return;
	}
	if (!try_to_reconnect(target))
		take_flag(target, &target->reset_wanted);
	target->next_try = target->tried_at +
			   msecs_to_jiffies(RETRY_MS + get_random_u32() % JITTER_MS);
	wake_up_all(&target->wait);
	srp_target_kick(target);
}

static void run(struct work_struct *work)
{
	struct srp_target *target = container_of(work, struct srp_target, work.work);
	/* The memory that we would wait for may have to be written out through this very target. */
	unsigned int flags = memalloc_noio_save();
	struct srp_session *session = own_session(target);
	int err;

	switch (READ_ONCE(target->state)) {
	case SRP_CONNECTING:
		err = first_login(target);
		WRITE_ONCE(target->error, err);
		if (err)
			srp_target_remove(target);
		else
			watch(target);
		wake_up_all(&target->port->wait);
		break;
	case SRP_LIVE:
		watch(target);
		break;
	case SRP_RECONNECTING:
		reconnect(target);
		break;
	default:
		/* The disks' last commands need the session, but must not wait for a dead one. */
		if (session && take_flag(target, &target->port_changed))
			srp_session_check_path(session);
		if (session && READ_ONCE(session->failed))
			drop_session(target);
	}
	memalloc_noio_restore(flags);
}

/* Not lld_data: the rport's delete file is there before we could have set that. */
static struct srp_target *target_of(struct srp_rport *rport)
{
	return shost_priv(dev_to_shost(&rport->dev));
}

/* Called under the rport's mutex, by us to commit a session or by the transport's own timer. */
static int transport_reconnect(struct srp_rport *rport)
{
	struct srp_target *target = target_of(rport);

	if (current_work() == &target->work.work) {
		if (!change_state(target, SRP_LIVE))
			return -ECANCELED;
		take_session(target, target->arriving);
		return 0;
	}
	/* That timer outlives the outage that started it. */
	if (rport->state == SRP_RPORT_RUNNING && READ_ONCE(target->state) != SRP_RECONNECTING)
		return 0;
	srp_target_kick(target);
	return -EAGAIN;
}

static void transport_delete(struct srp_rport *rport)
{
	srp_target_remove(target_of(rport));
}

/* There is no terminate_rport_io: commands are given back as soon as their session fails. */
struct srp_function_template srp_transport_functions = {
	.has_rport_state = true,
	.reset_timer_if_blocked = true,
	.reconnect_delay = &srp_params.reconnect_delay,
	.fast_io_fail_tmo = &srp_params.fast_io_fail_tmo,
	.dev_loss_tmo = &srp_params.dev_loss_tmo,
	.reconnect = transport_reconnect,
	.rport_delete = transport_delete,
};

static bool reset_is_over(struct srp_target *target)
{
	if (srp_target_leaving(target))
		return !rcu_access_pointer(target->session);
	if (READ_ONCE(target->reset_wanted))
		return false;
	return rcu_access_pointer(target->session) || srp_chkready(target->rport) ||
	       READ_ONCE(target->rport->reconnect_delay) <= 0;
}

/**
 * srp_target_reset() - replace the session, for the SCSI error handler
 * @target: the target
 *
 * Waits for as long as the transport would hold I/O. Whatever the outcome, no
 * command from before the call is still ours.
 *
 * Return: 0 if the target is connected again.
 */
int srp_target_reset(struct srp_target *target)
{
	struct srp_session *session;

	scoped_guard(mutex, &target->session_mutex) {
		scoped_guard(spinlock_irqsave, &target->lock)
			target->reset_wanted = true;
		session = own_session(target);
		if (session)
			srp_session_fail(session, "host reset");
	}
	srp_target_kick(target);
	/* The transport does not tell us when it stops holding I/O, so look now and then. */
	while (!wait_event_timeout(target->wait, reset_is_over(target), HZ / 10))
		;
	/* Wait for drop_session() to have given back the last command. */
	guard(mutex)(&target->session_mutex);
	return own_session(target) ? 0 : -ENOTCONN;
}

static void remove_host(struct srp_target *target)
{
	unsigned long deadline = jiffies + SCAN_GRACE;
	struct srp_session *session;

	announce(target, SRP_REMOVING);
	/* A scan may be stuck on a target that does not answer. Let a healthy one finish. */
	while (work_busy(&target->scan_work) && time_before(jiffies, deadline))
		schedule_timeout_uninterruptible(1);
	scoped_guard(mutex, &target->session_mutex) {
		session = own_session(target);
		if (session && work_busy(&target->scan_work))
			srp_session_fail(session, "removed during the scan");
	}
	flush_delayed_work(&target->work);
	if (!rcu_access_pointer(target->session))
		srp_stop_rport_timers(target->rport);
	cancel_work_sync(&target->scan_work);

	srp_remove_host(target->host);
	scsi_remove_host(target->host);
	srp_stop_rport_timers(target->rport);
}

static void remove(struct work_struct *work)
{
	struct srp_target *target = container_of(work, struct srp_target, remove_work);

	/* A login in progress sees the state, and gives up at once. */
	flush_delayed_work(&target->work);
	if (target->rport)
		remove_host(target);
	change_state(target, SRP_GONE);
	cancel_delayed_work_sync(&target->work);
	drop_session(target);
	if (target->rport)
		srp_rport_put(target->rport);
	if (target->pd)
		ib_dealloc_pd(target->pd);
	put_net(target->net);
	srp_port_forget(target);
	srp_target_put(target);
}

static unsigned int default_channel_count(const struct ib_device *device)
{
	unsigned int count = srp_params.ch_count ?:
			     max_t(unsigned int, 4 * num_online_nodes(), device->num_comp_vectors);

	return min3(count, num_online_cpus(), (unsigned int)SRP_MAX_CHANNELS);
}

/* A target that holds nothing but memory yet. The caller has one reference. */
struct srp_target *srp_target_create(struct srp_port *port, const struct srp_options *options)
{
	struct Scsi_Host *host = srp_host_alloc();
	struct srp_target *target;

	if (!host)
		return NULL;
	target = shost_priv(host);
	target->host = host;
	target->port = port;
	target->options = *options;
	target->given.gid = options->dgid;
	target->given.pkey = options->pkey;
	target->given.qpn = 1;
	target->last_good = target->given;
	target->cm = srp_uses_rdma_cm(options) ? &srp_rdma_cm_ops : &srp_ib_cm_ops;
	target->polled_count = options->poll_queues;
	target->channel_count = (options->ch_count ?: default_channel_count(port->device)) +
				options->poll_queues;
	srp_compute_limits(&target->limits, options, &srp_params, &port->device->attrs, U32_MAX);
	target->hurry_until = jiffies;
	spin_lock_init(&target->lock);
	mutex_init(&target->session_mutex);
	init_waitqueue_head(&target->wait);
	INIT_DELAYED_WORK(&target->work, run);
	INIT_WORK(&target->scan_work, scan);
	INIT_WORK(&target->remove_work, remove);
	ratelimit_default_init(&target->log_limit);
	return target;
}

/* Begin the first login. From here on, only srp_target_remove() ends the target. */
void srp_target_start(struct srp_target *target, struct net *net)
{
	get_device(&target->host->shost_gendev);
	target->net = get_net(net);
	srp_target_kick(target);
}

/*
 * Wait for the login and the scan. A signal ends the wait, and the target. After
 * a harmless one, such as a shell's SIGCHLD, the write starts again.
 */
int srp_target_await(struct srp_target *target)
{
	if (wait_event_interruptible(target->wait,
				     READ_ONCE(target->scanned) || srp_target_leaving(target))) {
		srp_target_remove(target);
		return -ERESTARTSYS;
	}
	if (!srp_target_leaving(target))
		return 0;
	/* Leave nothing behind that would get in the way of a second attempt. */
	flush_work(&target->remove_work);
	return target->error ?: -ECANCELED;
}

void srp_target_put(struct srp_target *target)
{
	scsi_host_put(target->host);
}

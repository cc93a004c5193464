// SPDX-License-Identifier: GPL-2.0
/* The state machine: target->work opens and closes sessions; target->remove_work ends it all. */
#include <linux/nsproxy.h>
#include <linux/sched/signal.h>
#include <rdma/ib_cache.h>

#include "lu.h"

#define SRP_MIN_COMMAND_MS	30000
#define SRP_FORCED_DRAIN	HZ
#define SRP_DRAIN_POLL_MS	10
#define SRP_MAP_CHECK		(2 * HZ)
/* A login may be over sooner than multipathd would reinstate a path that has failed over. */
#define SRP_RELOGIN_TIME	(HZ / 10)
/* A path that is cut again so soon is flapping, and has to be well for as long to be used. */
#define SRP_FLAP_TIME		(60 * HZ)
#define SRP_LONGEST_ABSENCE_S	60
/* What the RDMA CM makes of the usual path. It does not tell us. */
#define SRP_USUAL_ACK_TIMEOUT	19
/* So many logins at a time may allocate from the kernel's reserves. */
#define SRP_RESERVE_LOGINS	4

static const char srp_no_unit_matches[] = "none of the logical units that were scanned is there";
static atomic_t srp_reserve_logins;

static void srp_target_session_failed(struct srp_owner *owner)
{
	srp_target_kick(container_of(owner, struct srp_target, owner));
}

static struct srp_session *srp_own_session(struct srp_target *target)
{
	return rcu_dereference_protected(target->session, current_work() == &target->work.work ||
					 lockdep_is_held(&target->mutex));
}

static void srp_report_login(struct srp_target *target, const char *level, const char *what,
			     const char *cause)
{
	char *line = kasprintf(GFP_KERNEL, "%s: %s%s%s", what, target->result.chain,
			       *cause ? ": " : "", cause);

	if (!line)
		return;
	if (__ratelimit(&target->owner.log_limit))
		srp_log(level, &target->owner, "%s", line);
	srp_record_login(target, line);
	kfree(line);
}

/* We are back sooner than a restarting target may expect, and before it has mapped its LUNs. */
static unsigned long srp_time_to_map_units(const struct srp_target *target)
{
	if (!target->login.reconnect || srp_target_fails_at_once(target))
		return 0;
	return clamp(READ_ONCE(target->rport->reconnect_delay), 0, SRP_LONGEST_ABSENCE_S) * HZ;
}

static struct srp_session *srp_open_session(struct srp_target *target, bool try_known)
{
	const struct srp_login_result *result = &target->result;
	struct srp_session *session = srp_session_open(target->pool, &target->login,
						       try_known ? &target->known : NULL,
						       &target->result);

	scoped_guard(spinlock_irqsave, &target->lock) {
		if (*result->cause)
			strscpy(target->last_error, result->cause, sizeof(target->last_error));
		strscpy(target->chain, result->chain, sizeof(target->chain));
		target->redirects += result->redirects;
	}
	if (!IS_ERR(session))
		srp_paths_attach(target, session->channels[0], &result->end.to.gid,
				 srp_time_to_map_units(target));
	return session;
}

/* Let commands reach the session that srp_open_session() has just returned. */
static void srp_publish_session(struct srp_target *target, struct srp_session *session)
{
	const struct srp_login_result *result = &target->result;
	u64 ack_ns = 4096ULL << (result->ack_timeout ?: SRP_USUAL_ACK_TIMEOUT);

	target->hca_retry_ms = div_u64(ack_ns * (target->options.tl_retry_count + 1),
				       NSEC_PER_MSEC);
	srp_keepalive_start(target);
	guard(mutex)(&target->mutex);
	guard(spinlock_irqsave)(&target->lock);
	WRITE_ONCE(target->generation, target->generation + 1);
	rcu_assign_pointer(target->session, session);
	target->retry.reset_wanted = false;
	target->known = result->end;
	target->channels = result->channels;
	target->polled = result->polled;
	target->login_times[target->logins++ % SRP_FLAPPING_LOGINS] = jiffies;
}

/* Take the session from the commands, and the commands from it. It then has to be closed. */
static void srp_withdraw_session(struct srp_target *target, struct srp_session *session)
{
	lockdep_assert_held(&target->mutex);
	scoped_guard(spinlock_irqsave, &target->lock) {
		RCU_INIT_POINTER(target->session, NULL);
		WRITE_ONCE(target->generation, target->generation + 1);
	}
	srp_paths_detach(target);
	synchronize_rcu_expedited();
	wake_up_all(&target->owner.wait);
	srp_session_stop(session);
	/* The rport's timers apply to these commands too. */
	srp_requeue_unsent(target, NULL);
}

/* For a target that is leaving. */
static void srp_drop_session(struct srp_target *target)
{
	struct srp_session *session;

	scoped_guard(mutex, &target->mutex) {
		session = srp_own_session(target);
		if (!session)
			return;
		srp_withdraw_session(target, session);
	}
	srp_session_close(session);
}

static int srp_create_pool(struct srp_target *target)
{
	struct srp_port *port = target->port;
	struct srp_pool *pool;
	int err;

	err = rdma_query_gid(port->device, port->num, 0, &target->sgid);
	if (err)
		return err;
	target->login.port_guid = target->sgid.global.interface_id;
	pool = srp_pool_create(port->device, port->num, &target->options,
			       target->login.limits.global_rkey, &target->owner);
	if (IS_ERR(pool))
		return PTR_ERR(pool);
	target->pool = pool;
	return 0;
}

/* An HCA may take four times as long as it was told to, and a command has to outlast that. */
static unsigned int srp_command_timeout(const struct srp_target *target)
{
	u64 ack_ns = (4096ULL << target->result.ack_timeout) * 4 * target->options.tl_retry_count;

	return msecs_to_jiffies(max_t(u64, SRP_MIN_COMMAND_MS,
				      div_u64(ack_ns, NSEC_PER_MSEC) + MSEC_PER_SEC));
}

/* Say whether the path is @cut. If that is news, @since is when the trouble counts from. */
static void srp_set_trouble(struct srp_target *target, bool cut, unsigned long since)
{
	bool was_cut = target->trouble == SRP_CUT;
	enum srp_trouble trouble;

	if (was_cut)
		WRITE_ONCE(target->cut_at, jiffies);
	else if (cut || target->flapping)
		target->flapping = jiffies - target->cut_at < SRP_FLAP_TIME;
	trouble = cut ? SRP_CUT : target->flapping ? SRP_FLAPPING : SRP_NO_TROUBLE;

	guard(spinlock_irqsave)(&target->lock);
	if (trouble != target->trouble)
		WRITE_ONCE(target->trouble_since, since);
	WRITE_ONCE(target->trouble, trouble);
}

static void srp_go_live(struct srp_target *target, const char *what)
{
	target->port_down = false;
	srp_set_trouble(target, false, jiffies);
	srp_report_login(target, KERN_INFO, what, "");
	srp_target_announce(target, SRP_LIVE);
	srp_paths_resume(target);
	queue_work(srp_scan_wq, &target->scan_work);
}

static int srp_first_login(struct srp_target *target)
{
	struct srp_session *session;
	int err = srp_create_pool(target);

	if (err) {
		srp_log(KERN_ERR, &target->owner,
			"login failed: cannot use the local port: error %d", err);
		return err;
	}
	session = srp_open_session(target, false);
	if (IS_ERR(session)) {
		srp_report_login(target, KERN_ERR, "login failed",
				 srp_target_is_leaving(target) ? "cancelled" :
								 target->result.cause);
		return PTR_ERR(session);
	}
	/* The first login has sized the host, and every later one has to fit that. */
	target->login.reconnect = true;
	target->command_timeout = srp_command_timeout(target);
	srp_publish_session(target, session);
	err = srp_host_add(target);
	if (err) {
		srp_report_login(target, KERN_ERR, "login failed", "cannot add a SCSI host");
		return err;
	}
	if (!srp_target_enter(target, SRP_LIVE))
		return -ECANCELED;
	srp_go_live(target, "logged in");
	return 0;
}

static void srp_lose_connection(struct srp_target *target, struct srp_session *session)
{
	/* This allocates only a uevent, which must not wait for the disk that is lost. */
	struct srp_memory_scope scope = srp_memory_enter(true);
	enum srp_loss loss = READ_ONCE(target->owner.loss);
	const char *cause;

	if (loss == SRP_LOSS_REPORTED && srp_keepalive_found_loss(session))
		loss = SRP_LOSS_SUSPECTED;
	srp_set_trouble(target, true, jiffies + SRP_RELOGIN_TIME);
	target->flapping &= loss != SRP_LOSS_RESET;
	/* The first login will show. If there is to be none, the target has had its say. */
	WRITE_ONCE(target->login.silent,
		   loss != SRP_LOSS_REPORTED || READ_ONCE(target->rport->reconnect_delay) > 0);
	scoped_guard(mutex, &target->mutex) {
		scoped_guard(spinlock_irqsave, &target->lock)
			srp_retry_lost(&target->retry, srp_now_ms(), loss, target->hca_retry_ms);
		srp_withdraw_session(target, session);
	}
	cause = srp_owner_cause(&target->owner);
	srp_loss_begin(target, cause);
	srp_warn_limited(&target->owner, "connection lost: %s", cause);
	if (srp_target_enter(target, SRP_RECONNECTING))
		srp_target_announce(target, SRP_RECONNECTING);
	srp_session_close(session);
	srp_target_kick(target);
	srp_memory_leave(scope);
}

static bool srp_take_port_event(struct srp_target *target)
{
	bool changed;

	guard(spinlock_irqsave)(&target->lock);
	changed = target->port_changed;
	target->port_changed = false;
	return changed;
}

/* Returns false if the session leads to a target that has none of our units. */
static bool srp_confirm_units(struct srp_target *target, bool wait)
{
	int err = srp_paths_confirm(target, wait);

	target->unconfirmed = err == -EINPROGRESS;
	return err != -ENXIO;
}

/* A hint of trouble ends a session only if commands are stuck in it that can go another way. */
static void srp_watch_for_trouble(struct srp_target *target, struct srp_session *session)
{
	bool cannot_wait = srp_target_fails_at_once(target) || srp_target_is_leaving(target);
	const char *why = NULL;

	if (jiffies - target->maps_found_at >= SRP_MAP_CHECK) {
		srp_find_maps(target);
		target->maps_found_at = jiffies;
	}
	if (target->port_down)
		why = "the local port went down";
	else if (srp_keepalive_is_overdue(target, session))
		why = "no answer to a keep-alive";
	srp_set_trouble(target, why, jiffies);
	if (!why)
		return;
	if ((target->port_down && cannot_wait) ||
	    (srp_session_is_busy(session) && srp_session_is_dispensable(target, session) &&
	     srp_siblings_can_take_over(target, target->trouble_since)))
		srp_owner_fail(&target->owner, SRP_LOSS_SUSPECTED, why);
}

/* Look for faults of a session that has not yet failed. */
static void srp_watch_session(struct srp_target *target, struct srp_session *session)
{
	if (srp_take_port_event(target))
		target->port_down = srp_session_check_port(session);
	srp_watch_for_trouble(target, session);
	if (target->unconfirmed && !srp_confirm_units(target, false))
		srp_owner_fail(&target->owner, SRP_LOSS_REPORTED, srp_no_unit_matches);
	/* If the error handler is at work, stale internal commands can wait for the next tick. */
	if (mutex_trylock(&target->mutex)) {
		if (srp_tmf_abort_internal(session->channels[0], target->command_timeout))
			srp_owner_fail(&target->owner, SRP_LOSS_RESET,
				       "the target answers neither a command nor its abort");
		mutex_unlock(&target->mutex);
	}
	if (!srp_owner_failed(&target->owner))
		srp_target_run_after(target, srp_keepalive_tick(target, session));
}

/* Behind a redirect there may be several targets, and I/O should wait for the right one. */
static int srp_check_destination(struct srp_target *target, struct srp_session *session)
{
	struct srp_login_result *result = &target->result;

	target->unconfirmed = false;
	if ((!result->end.redirected && !target->known.redirected) ||
	    srp_confirm_units(target, true))
		return 0;
	srp_paths_detach(target);
	srp_session_close(session);
	strscpy(result->cause, srp_no_unit_matches, sizeof(result->cause));
	if (result->by_standby)
		target->login.first_standby = result->next_standby;
	guard(spinlock_irqsave)(&target->lock);
	strscpy(target->last_error, result->cause, sizeof(target->last_error));
	return -ENXIO;
}

static void srp_end_outage(struct srp_target *target, struct srp_session *session)
{
	srp_publish_session(target, session);
	srp_loss_end(target);
	/* Either fails only if removal has begun, which then takes care of the session. */
	if (!srp_rport_resume(target) && srp_target_enter(target, SRP_LIVE))
		srp_go_live(target, "reconnected");
}

static void srp_note_failed_login(struct srp_target *target, int err, bool wrong_target)
{
	const struct srp_login_result *result = &target->result;

	/* Twice a second would drown the log, so report only a new error. */
	if (err != target->last_login_error && !srp_target_is_leaving(target))
		srp_report_login(target, KERN_WARNING, "reconnect failed", result->cause);
	guard(spinlock_irqsave)(&target->lock);
	target->failed_logins++;
	WRITE_ONCE(target->login.silent, !wrong_target && result->silent);
	if (wrong_target)
		srp_retry_wrong_target(&target->retry, srp_now_ms(),
				       result->end.redirected && !result->redirects &&
				       !result->by_standby);
	else
		srp_retry_failed(&target->retry, srp_now_ms(), result);
	mod_delayed_work(srp_timer_wq, &target->rport_work, 0);
}

/* The number of the latest srp_target_restart(), if that still waits; or 0. */
static u64 srp_pending_restart(struct srp_target *target)
{
	guard(spinlock_irqsave)(&target->lock);
	return target->restarts_asked > target->restarts_done ? target->restarts_asked : 0;
}

/* Fill target->login in from the policy. Returns whether to try the last good address first. */
static bool srp_begin_login(struct srp_target *target)
{
	struct srp_retry *retry = &target->retry;
	struct srp_login *login = &target->login;

	guard(spinlock_irqsave)(&target->lock);
	srp_retry_trying(retry, srp_now_ms(), get_random_u32() % SRP_RETRY_JITTER_MS);
	login->standby = target->options.standby;
	login->first_standby %= max(login->standby.count, 1U);
	login->timeouts = retry->timeouts;
	login->any_channels = retry->any_channels;
	/*
	 * Only waiting I/O can keep reclaim waiting. Reserves do not help an HCA that wants large
	 * pieces, for which pages have to be moved, so after -ENOMEM the next login does without.
	 */
	login->reserves = retry->waiting_since < SRP_NEVER &&
			  !(login->reserves && target->last_login_error == -ENOMEM) &&
			  atomic_add_unless(&srp_reserve_logins, 1, SRP_RESERVE_LOGINS);
	return !retry->skip_known && !srp_uses_rdma_cm(&target->options);
}

static void srp_reconnect(struct srp_target *target)
{
	u64 restart = srp_pending_restart(target);
	bool try_known = srp_begin_login(target) && !restart;
	struct srp_memory_scope scope = srp_memory_enter(target->login.reserves);
	struct srp_session *session = srp_open_session(target, try_known);
	int err = PTR_ERR_OR_ZERO(session) ?: srp_check_destination(target, session);

	if (err)
		srp_note_failed_login(target, err, !IS_ERR(session));
	else
		srp_end_outage(target, session);
	target->last_login_error = err;
	srp_memory_leave(scope);
	if (target->login.reserves)
		atomic_dec(&srp_reserve_logins);
	if (!restart)
		return;
	guard(spinlock_irqsave)(&target->lock);
	target->restarts_done = restart;
	target->restart_error = err;
}

static void srp_recover(struct srp_target *target)
{
	bool restart = srp_pending_restart(target);
	unsigned long delay;
	s64 due;

	scoped_guard(spinlock_irqsave, &target->lock) {
		if (restart)
			srp_retry_want_reset(&target->retry);
		due = srp_retry_next_login(&target->retry,
					   READ_ONCE(target->rport->reconnect_delay),
					   srp_chkready(target->rport));
	}
	delay = srp_poll_towards(due);
	if (!delay)
		srp_reconnect(target);
	/* A reset waits for the outcome. */
	wake_up_all(&target->owner.wait);
	srp_target_run_after(target, delay);
}

static void srp_target_work(struct work_struct *work)
{
	struct srp_target *target = container_of(work, struct srp_target, work.work);
	struct srp_memory_scope scope = srp_memory_enter(false);
	struct srp_session *session = srp_own_session(target);

	switch (srp_target_state(target)) {
	case SRP_CONNECTING:
		WRITE_ONCE(target->error, srp_first_login(target));
		if (target->error)
			srp_target_enter(target, SRP_REMOVING);
		wake_up_all(&target->port->wait);
		srp_target_kick(target);
		break;
	case SRP_LIVE:
		if (srp_pending_restart(target))
			srp_owner_fail(&target->owner, SRP_LOSS_RESET, "a reconnect was asked for");
		srp_watch_session(target, session);
		if (srp_owner_failed(&target->owner))
			srp_lose_connection(target, session);
		break;
	case SRP_RECONNECTING:
		/* With a session, dev_loss_tmo has beaten its login, and removal is at hand. */
		if (!session)
			srp_recover(target);
		break;
	default:
		/* The disks' last commands need the session, but must not wait for a dead one. */
		if (!session || !target->rport)
			break;
		srp_watch_session(target, session);
		if (srp_owner_failed(&target->owner))
			srp_drop_session(target);
	}
	srp_memory_leave(scope);
}

static void srp_target_remove_work(struct work_struct *work)
{
	struct srp_target *target = container_of(work, struct srp_target, remove_work);
	struct srp_port *port = target->port;

	/* A login in progress sees that it is cancelled, and gives up at once. */
	flush_delayed_work(&target->work);
	cancel_delayed_work_sync(&target->rport_work);
	if (target->rport) {
		srp_block_stranded_paths(target);
		srp_host_remove(target);
	}
	srp_target_enter(target, SRP_GONE);
	cancel_delayed_work_sync(&target->work);
	srp_drop_session(target);
	cancel_delayed_work_sync(&target->path_work);
	cancel_delayed_work_sync(&target->hold_work);
	if (target->rport) {
		/* A reset through a disk that is still open may be in srp_target_io_fails(). */
		synchronize_rcu_expedited();
		srp_rport_put(target->rport);
	}
	if (target->pool)
		srp_pool_destroy(target->pool);
	if (target->login.net)
		put_net(target->login.net);
	scoped_guard(spinlock, &port->lock) {
		list_del(&target->port_entry);
		wake_up_all(&port->wait);
	}
	scsi_host_put(target->owner.host);
}

/* Make a target of a new @host. It holds nothing but the host's memory yet. */
void srp_target_init(struct Scsi_Host *host, struct srp_port *port,
		     const struct srp_options *options)
{
	struct srp_target *target = shost_priv(host);
	struct ib_device *device = port->device;

	target->port = port;
	target->options = *options;
	target->options.bounces = !ib_uses_virt_dma(device) &&
				  dma_max_mapping_size(device->dma_device) != SIZE_MAX;
	snprintf(target->name, sizeof(target->name), "SRP.T10:%016llX", options->id_ext);
	target->login = (struct srp_login) {
		.options = &target->options,
		.cm = srp_uses_rdma_cm(options) ? &srp_rdma_cm_ops : &srp_ib_cm_ops,
		.given = { .gid = options->dgid, .pkey = options->pkey, .qpn = 1 },
		.timeouts.answer_ms = SRP_FIRST_LOGIN_MS,
		.standby = options->standby,
		.any_channels = true,
		.owner = &target->owner,
	};
	srp_compute_limits(&target->login.limits, &target->options, &srp_params, &device->attrs,
			   U32_MAX);
	target->owner.host = host;
	target->owner.failed = srp_target_session_failed;
	target->retry.tried_at = -SRP_NEVER;
	target->cut_at = jiffies - SRP_FLAP_TIME;
	ratelimit_default_init(&target->owner.log_limit);
	init_waitqueue_head(&target->owner.wait);
	mutex_init(&target->mutex);
	spin_lock_init(&target->lock);
	INIT_LIST_HEAD(&target->held);
	INIT_LIST_HEAD(&target->paths);
	INIT_DELAYED_WORK(&target->work, srp_target_work);
	INIT_DELAYED_WORK(&target->rport_work, srp_rport_work);
	INIT_DELAYED_WORK(&target->path_work, srp_path_work);
	INIT_DELAYED_WORK(&target->hold_work, srp_hold_work);
	INIT_WORK(&target->scan_work, srp_scan_work);
	INIT_WORK(&target->remove_work, srp_target_remove_work);
}

/* Begin the first login, under the port's lock. From here on, only SRP_REMOVING ends the target. */
void srp_target_start(struct srp_target *target)
{
	list_add_tail(&target->port_entry, &target->port->targets);
	get_device(&target->owner.host->shost_gendev);
	/* Only an IP address means something in a namespace. */
	if (srp_uses_rdma_cm(&target->options))
		target->login.net = get_net(current->nsproxy->net_ns);
	srp_target_kick(target);
}

static int srp_restart_outcome(struct srp_target *target, u64 restart)
{
	guard(spinlock_irqsave)(&target->lock);
	if (target->state >= SRP_REMOVING)
		return -ECANCELED;
	return target->restarts_done < restart ? -EINPROGRESS : target->restart_error;
}

static bool srp_target_is_busy(struct srp_target *target)
{
	struct srp_session *session;

	guard(rcu)();
	session = rcu_dereference(target->session);
	return session && srp_session_is_busy(session) && !srp_target_is_leaving(target);
}

/* Let the commands in flight finish, so that no write is in doubt, and empty the write caches. */
static int srp_target_drain(struct srp_target *target, unsigned long timeout)
{
	unsigned long deadline = jiffies + timeout;

	/* A command may have passed the stop, and not yet have reached its channel. */
	synchronize_rcu_expedited();
	while (srp_target_is_busy(target) && time_before(jiffies, deadline))
		if (schedule_timeout_killable(msecs_to_jiffies(SRP_DRAIN_POLL_MS)))
			return -EINTR;
	if (!srp_target_has_session(target))
		return 0;
	/* A command that hangs must not cost the other disks their flush. */
	if (time_after(jiffies, deadline - SRP_FORCED_DRAIN))
		deadline = jiffies + SRP_FORCED_DRAIN;
	return srp_paths_flush(target, deadline);
}

static bool srp_target_may_move(struct srp_target *target)
{
	guard(spinlock_irqsave)(&target->lock);
	return target->known.redirected || target->options.standby.count;
}

/**
 * srp_target_restart() - end any session, and log in at the address that the user gave
 * @target: started
 * @now: wait only briefly for the commands in flight, and go on even if a flush fails
 *
 * If that login fails, recovery goes on as after a host reset, at the last good address too.
 *
 * Return: the error of that login; -EIO if a cache may hold data; -EINTR after a fatal signal.
 */
int srp_target_restart(struct srp_target *target, bool now)
{
	unsigned int generation = 0;
	u64 restart = 0;
	int err;

	atomic_inc(&target->stops);
	err = srp_target_drain(target, now ? SRP_FORCED_DRAIN : target->command_timeout);
	if (err == -EIO && (now || !srp_target_may_move(target)))
		err = 0;
	if (!err) {
		scoped_guard(spinlock_irqsave, &target->lock) {
			restart = ++target->restarts_asked;
			generation = target->generation;
		}
		srp_target_kick(target);
		/* No write may reach the old cache after its flush. */
		wait_event_idle(target->owner.wait, READ_ONCE(target->generation) != generation ||
				!srp_target_has_session(target) || srp_target_is_leaving(target));
	}
	atomic_dec(&target->stops);
	if (err == -EIO)
		srp_log(KERN_ERR, &target->owner,
			"no reconnect, because a move would leave data in a write cache; write now to force it");
	if (err)
		return err;
	if (wait_event_killable(target->owner.wait,
				srp_restart_outcome(target, restart) != -EINPROGRESS))
		return -EINTR;
	return srp_restart_outcome(target, restart);
}

void srp_target_port_event(struct srp_target *target, enum ib_event_type event)
{
	scoped_guard(spinlock_irqsave, &target->lock) {
		target->port_changed = true;
		if (event != IB_EVENT_PORT_ERR)
			target->retry.hint_at = srp_now_ms();
	}
	srp_target_kick(target);
}

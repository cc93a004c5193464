// SPDX-License-Identifier: GPL-2.0
/*
 * The remote port. scsi_transport_srp runs the timers, and blocks, fails and removes the disks.
 * We say when the timers start, and when the outage is over. There are two things that the
 * transport cannot do, and then we watch the time in its place: to start one timer after the
 * other, and to run them without blocking, which would hide the commands that can fail over.
 *
 * The transport would log in from its callback, under the mutex that its timers need. So we log
 * in from target->work, and the callback only says how things stand.
 */
#include "lu.h"

/* Disks are blocked only after so long, so that no quick fail-over waits for the next look. */
#define SRP_STRANDED_MS		2000

struct scsi_transport_template *srp_transport;

/* Not lld_data: the rport's delete file is there before we could have set that. */
static struct srp_target *srp_rport_to_target(struct srp_rport *rport)
{
	return shost_priv(dev_to_shost(&rport->dev));
}

/* Success stops the timers and lets commands through to us. */
static int srp_rport_reconnect(struct srp_rport *rport)
{
	struct srp_target *target = srp_rport_to_target(rport);

	if (srp_target_has_session(target))
		return 0;
	/* fast_io_fail_tmo may have expired since that work item looked. */
	if (current_work() == &target->rport_work.work && rport->state != SRP_RPORT_FAIL_FAST)
		return target->reconnect_result;
	/* The transport's periodic call may find the rport running, and would then fail all I/O. */
	return rport->state == SRP_RPORT_RUNNING ? 0 : -EAGAIN;
}

/* Commands were completed or held when their session failed. A host reset may be waiting. */
static void srp_rport_terminate_io(struct srp_rport *rport)
{
	struct srp_target *target = srp_rport_to_target(rport);

	scoped_guard(spinlock_irqsave, &target->lock)
		target->io_failed = true;
	wake_up_all(&target->owner.wait);
}

static void srp_rport_delete(struct srp_rport *rport)
{
	srp_target_enter(srp_rport_to_target(rport), SRP_REMOVING);
}

static struct srp_function_template srp_transport_functions = {
	.has_rport_state = true,
	.reset_timer_if_blocked = true,
	.reconnect_delay = &srp_params.reconnect_delay,
	.fast_io_fail_tmo = &srp_params.fast_io_fail_tmo,
	.dev_loss_tmo = &srp_params.dev_loss_tmo,
	.reconnect = srp_rport_reconnect,
	.terminate_rport_io = srp_rport_terminate_io,
	.rport_delete = srp_rport_delete,
};

int srp_transport_register(void)
{
	srp_transport = srp_attach_transport(&srp_transport_functions);
	return srp_transport ? 0 : -ENOMEM;
}

void srp_transport_unregister(void)
{
	if (srp_transport)
		srp_release_transport(srp_transport);
}

static void srp_forget_timers(struct srp_target *target)
{
	target->fast_io_fail_at = SRP_NEVER;
	target->dev_loss_at = SRP_NEVER;
	target->runs_timers = false;
}

/* Set target->rport, with a reference. */
int srp_target_add_rport(struct srp_target *target)
{
	struct srp_rport_identifiers ids = { .roles = SRP_RPORT_ROLE_TARGET };
	const struct srp_options *options = &target->options;
	struct srp_rport *rport;

	put_unaligned_be64(options->id_ext, ids.port_id);
	put_unaligned_be64(options->ioc_guid, ids.port_id + 8);
	rport = srp_rport_add(target->owner.host, &ids);
	if (IS_ERR(rport))
		return PTR_ERR(rport);
	/* These are the rport's settings, as its files would write them. No timer runs yet. */
	if (options->has_timeouts) {
		WRITE_ONCE(rport->reconnect_delay, options->reconnect_delay);
		WRITE_ONCE(rport->fast_io_fail_tmo, options->fast_io_fail_tmo);
		WRITE_ONCE(rport->dev_loss_tmo, options->dev_loss_tmo);
	}
	srp_rport_get(rport);
	target->rport = rport;
	srp_forget_timers(target);
	return 0;
}

/* If the rport is blocked, stop the transport's timers and let commands through to us. */
static void srp_rport_unblock(struct srp_target *target)
{
	target->reconnect_result = 0;
	if (READ_ONCE(target->rport->state) == SRP_RPORT_BLOCKED)
		srp_reconnect_rport(target->rport);
}

/* Returns true if the timer starts now. */
static bool srp_start_timer(s64 *expires_at, int seconds)
{
	if (seconds < 0 || *expires_at < SRP_NEVER)
		return false;
	*expires_at = srp_now_ms() + (s64)seconds * MSEC_PER_SEC;
	return true;
}

/* Start each timer that is on and does not run yet. Returns when one that we run expires. */
static s64 srp_rport_run_timers(struct srp_target *target)
{
	bool first = target->fast_io_fail_at == SRP_NEVER && target->dev_loss_at == SRP_NEVER;
	struct srp_rport *rport = target->rport;
	bool starts = srp_start_timer(&target->fast_io_fail_at, READ_ONCE(rport->fast_io_fail_tmo));

	starts |= srp_start_timer(&target->dev_loss_at, READ_ONCE(rport->dev_loss_tmo));
	if (starts && first && !READ_ONCE(target->multipathed)) {
		srp_start_tl_fail_timers(rport);
	} else if (starts) {
		target->runs_timers = true;
		srp_rport_unblock(target);
	}
	if (!target->runs_timers)
		return SRP_NEVER;
	if (srp_now_ms() >= target->dev_loss_at) {
		srp_log(KERN_INFO, &target->owner, "dev_loss_tmo has expired");
		srp_target_enter(target, SRP_REMOVING);
		return SRP_NEVER;
	}
	if (srp_now_ms() >= target->fast_io_fail_at &&
	    READ_ONCE(rport->state) == SRP_RPORT_RUNNING) {
		srp_log(KERN_INFO, &target->owner, "fast_io_fail_tmo has expired");
		/* A reconnect that fails on a running rport fails its I/O. */
		target->reconnect_result = -EAGAIN;
		srp_reconnect_rport(rport);
	}
	return srp_chkready(rport) ? target->dev_loss_at :
				     min(target->fast_io_fail_at, target->dev_loss_at);
}

/* Runs about once a second, from the first waiting command or failed login to the next session. */
void srp_rport_work(struct work_struct *work)
{
	struct srp_target *target = container_of(work, struct srp_target, rport_work.work);
	int fast_io_fail_tmo = READ_ONCE(target->rport->fast_io_fail_tmo);
	s64 due, waiting_since;

	if (srp_target_has_session(target) || srp_target_is_leaving(target))
		return;
	/* A timer that runs keeps its value, even if the setting has since become the default. */
	if (target->fast_io_fail_at < SRP_NEVER || target->dev_loss_at < SRP_NEVER)
		fast_io_fail_tmo = target->started_fast_io_fail_tmo;
	target->started_fast_io_fail_tmo = fast_io_fail_tmo;
	scoped_guard(spinlock_irqsave, &target->lock) {
		due = srp_retry_timers_due(&target->retry, fast_io_fail_tmo,
					   READ_ONCE(target->login.silent));
		waiting_since = target->retry.waiting_since;
	}
	if (fast_io_fail_tmo == SRP_FAST_IO_FAIL_TMO && srp_siblings_are_missed(target))
		due = SRP_NEVER;
	if (srp_now_ms() >= due || srp_chkready(target->rport)) {
		due = srp_rport_run_timers(target);
	} else {
		/* A target that had refused may have fallen silent because it is starting up. */
		srp_rport_unblock(target);
		if (!srp_chkready(target->rport))
			srp_forget_timers(target);
	}
	if (srp_now_ms() >= waiting_since + SRP_STRANDED_MS)
		srp_block_stranded_paths(target);
	queue_delayed_work(srp_timer_wq, &target->rport_work, srp_poll_towards(due));
}

/* A session has been published: stop the timers, and let I/O flow. Fails after dev_loss_tmo. */
int srp_rport_resume(struct srp_target *target)
{
	cancel_delayed_work_sync(&target->rport_work);
	srp_forget_timers(target);
	return srp_reconnect_rport(target->rport);
}

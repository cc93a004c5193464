// SPDX-License-Identifier: GPL-2.0
/*
 * The remote port. scsi_transport_srp runs the timers, and blocks, fails and removes the disks.
 * We only say when the timers start, and when the outage is over.
 *
 * The transport would log in from its callback, under the mutex that its timers need. So we log
 * in from target->work, and the callback only says how things stand.
 */
#include "srp.h"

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

	/* The transport's periodic call may find the rport running, and would then fail all I/O. */
	if (srp_target_has_session(target) || rport->state == SRP_RPORT_RUNNING)
		return 0;
	return current_work() == &target->rport_work.work && rport->state == SRP_RPORT_BLOCKED ?
	       0 : -EAGAIN;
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
	target->dev_loss_at = SRP_NEVER;
	return 0;
}

/* Start each timer that is on and does not run yet. */
static void srp_rport_start_timers(struct srp_target *target)
{
	struct srp_rport *rport = target->rport;
	int fast_io_fail_tmo = READ_ONCE(rport->fast_io_fail_tmo);
	bool fast_io_fail = fast_io_fail_tmo >= 0;
	int dev_loss_tmo = READ_ONCE(rport->dev_loss_tmo);
	bool starts = READ_ONCE(rport->state) == SRP_RPORT_RUNNING;

	if (starts) {
		target->dev_loss_runs = dev_loss_tmo >= 0;
		target->dev_loss_at = SRP_NEVER;
	}
	if (dev_loss_tmo >= 0 && target->dev_loss_at == SRP_NEVER)
		target->dev_loss_at = srp_now_ms() + (s64)dev_loss_tmo * MSEC_PER_SEC;
	/* The transport starts its timers only together, so dev_loss_tmo becomes ours to run. */
	if (fast_io_fail && target->started_fast_io_fail_tmo < 0 &&
	    READ_ONCE(rport->state) == SRP_RPORT_BLOCKED) {
		starts = !srp_reconnect_rport(rport);
		target->dev_loss_runs = false;
	}
	if (starts && (fast_io_fail || dev_loss_tmo >= 0)) {
		target->started_fast_io_fail_tmo = fast_io_fail_tmo;
		srp_start_tl_fail_timers(rport);
	}
	if (!target->dev_loss_runs && srp_now_ms() >= target->dev_loss_at) {
		srp_log(KERN_INFO, &target->owner, "dev_loss_tmo has expired");
		srp_target_enter(target, SRP_REMOVING);
	}
}

/* Runs about once a second, from the first command that has to wait until the outage is over. */
void srp_rport_work(struct work_struct *work)
{
	struct srp_target *target = container_of(work, struct srp_target, rport_work.work);
	struct srp_rport *rport = target->rport;
	int fast_io_fail_tmo;
	s64 due;

	if (srp_target_has_session(target) || srp_target_is_leaving(target))
		return;
	/* A timer that runs keeps its value, even if the setting has since become the default. */
	fast_io_fail_tmo = READ_ONCE(rport->state) == SRP_RPORT_RUNNING ?
			   READ_ONCE(rport->fast_io_fail_tmo) : target->started_fast_io_fail_tmo;
	scoped_guard(spinlock_irqsave, &target->lock)
		due = srp_retry_timers_due(&target->retry, fast_io_fail_tmo,
					   READ_ONCE(target->login.silent));
	if (srp_now_ms() >= due) {
		srp_rport_start_timers(target);
		due = SRP_NEVER;
	} else if (READ_ONCE(rport->state) == SRP_RPORT_BLOCKED) {
		/* A target that had refused has fallen silent, and may be a slow one starting. */
		srp_reconnect_rport(rport);
	}
	queue_delayed_work(srp_timer_wq, &target->rport_work, srp_poll_towards(due));
}

/* A session has been published: stop the timers, and let I/O flow. Fails after dev_loss_tmo. */
int srp_rport_resume(struct srp_target *target)
{
	cancel_delayed_work_sync(&target->rport_work);
	target->dev_loss_at = SRP_NEVER;
	return srp_reconnect_rport(target->rport);
}

// SPDX-License-Identifier: GPL-2.0
/*
 * scsi_transport_srp blocks, fails and removes for us, but we say when. Its own
 * timers count whole seconds from the loss, and its reconnects log each failure
 * and back off to a quarter of an hour. So we take its work items off their
 * queue as it starts them, and run the two timers' when they are due.
 */
#include "srp_outage.h"
#include "srp_work.h"

/* Nothing tells us of a write to an rport's files. */
#define SETTINGS_CHECK	HZ

static s64 now_ms(void)
{
	return jiffies64_to_msecs(get_jiffies_64());
}

/* A time in jiffies, near the present, on the clock of srp_retry.c. */
s64 srp_outage_time(unsigned long when)
{
	u64 now = get_jiffies_64();

	return jiffies64_to_msecs(now + (long)(when - (unsigned long)now));
}

/* A timer can be an eighth late, so sleep for less and look again. */
static unsigned long sleep_towards(s64 due)
{
	u32 ms = clamp_t(s64, due - now_ms(), 0, 3600 * MSEC_PER_SEC);

	return msecs_to_jiffies(ms - ms / 8);
}

static struct srp_rport_timeouts read_timeouts(const struct srp_outage *outage)
{
	return (struct srp_rport_timeouts) {
		.reconnect_delay = READ_ONCE(outage->rport->reconnect_delay),
		.fast_io_fail_tmo = READ_ONCE(outage->rport->fast_io_fail_tmo),
		.dev_loss_tmo = READ_ONCE(outage->rport->dev_loss_tmo),
	};
}

/* One that runs already was due anyway. It may be waiting for memory, so we do not wait for it. */
static void take_timers_over(struct srp_rport *rport)
{
	cancel_delayed_work(&rport->reconnect_work);
	cancel_delayed_work(&rport->fast_io_fail_work);
	cancel_delayed_work(&rport->dev_loss_work);
}

/* In our own worker: the transport's queue has no rescuer. */
static void expire(struct delayed_work *timer)
{
	timer->work.func(&timer->work);
}

static void set_phase(struct srp_outage *outage, enum srp_outage_phase phase)
{
	struct srp_rport_timeouts timeouts = read_timeouts(outage);

	lockdep_assert_held(&outage->mutex);
	guard(spinlock_irqsave)(&outage->lock);
	srp_retry_advance(&outage->retry, phase, now_ms(), &timeouts);
}

static void enter_phase(struct srp_outage *outage, enum srp_outage_phase phase)
{
	struct srp_rport *rport = outage->rport;

	set_phase(outage, phase);
	if (phase == SRP_OUTAGE_HOLDING)
		srp_start_tl_fail_timers(rport);
	else if (phase == SRP_OUTAGE_LOST && rport->state != SRP_RPORT_LOST)
		expire(&rport->dev_loss_work);
	else if (rport->state == SRP_RPORT_BLOCKED)
		expire(&rport->fast_io_fail_work);
	/* With both timers off it was never blocked, and only a failed reconnect fails its I/O. */
	else if (rport->state == SRP_RPORT_RUNNING)
		srp_reconnect_rport(rport);
	take_timers_over(rport);
}

static s64 next_phase(struct srp_outage *outage, enum srp_outage_phase *phase)
{
	struct srp_rport_timeouts timeouts = read_timeouts(outage);

	guard(spinlock_irqsave)(&outage->lock);
	return srp_retry_next_phase(&outage->retry, &timeouts, phase);
}

static void run_timers(struct srp_outage *outage)
{
	enum srp_outage_phase phase;
	s64 due;

	if (outage->stopped)
		return;
	while ((due = next_phase(outage, &phase)) <= now_ms())
		enter_phase(outage, phase);
	if (due < SRP_NEVER)
		queue_delayed_work(srp_wq[SRP_WQ_TIMER], &outage->work, sleep_towards(due));
}

static void srp_outage_work(struct work_struct *work)
{
	struct srp_outage *outage = container_of(work, struct srp_outage, work.work);
	struct srp_memory_scope scope = srp_memory_enter(true);

	scoped_guard(mutex, &outage->mutex)
		run_timers(outage);
	srp_memory_leave(scope);
}

static void plan_again(struct srp_outage *outage)
{
	lockdep_assert_held(&outage->lock);
	if (!outage->stopped)
		mod_delayed_work(srp_wq[SRP_WQ_TIMER], &outage->work, 0);
}

/* The caller sets outage->rport once there is one. */
void srp_outage_init(struct srp_outage *outage)
{
	INIT_DELAYED_WORK(&outage->work, srp_outage_work);
	mutex_init(&outage->mutex);
	spin_lock_init(&outage->lock);
	srp_retry_init(&outage->retry);
}

void srp_outage_begin(struct srp_outage *outage, const struct srp_loss_report *report)
{
	struct srp_rport_timeouts timeouts = read_timeouts(outage);

	guard(mutex)(&outage->mutex);
	scoped_guard(spinlock_irqsave, &outage->lock)
		srp_retry_lost(&outage->retry, now_ms(), report, &timeouts);
	cancel_delayed_work(&outage->work);
	run_timers(outage);
}

/* There is a session again: let I/O flow. Fails if the rport is already lost. */
int srp_outage_end(struct srp_outage *outage)
{
	int err;

	guard(mutex)(&outage->mutex);
	set_phase(outage, SRP_OUTAGE_NONE);
	err = srp_reconnect_rport(outage->rport);
	cancel_delayed_work(&outage->rport->reconnect_work);
	return err;
}

/* The host is being removed. No timer runs after this. */
void srp_outage_stop(struct srp_outage *outage)
{
	scoped_guard(mutex, &outage->mutex) {
		guard(spinlock_irqsave)(&outage->lock);
		outage->stopped = true;
	}
	cancel_delayed_work_sync(&outage->work);
}

/* The transport's callback, under the rport's mutex. It only says how things stand. */
int srp_outage_transport_reconnect(struct srp_outage *outage)
{
	guard(spinlock_irqsave)(&outage->lock);
	return outage->retry.phase == SRP_OUTAGE_NONE ? 0 : -EAGAIN;
}

/* For any context. Returns true if a login should begin at once. */
bool srp_outage_io_waits(struct srp_outage *outage, unsigned long since, unsigned long timeout)
{
	struct srp_rport_timeouts timeouts = read_timeouts(outage);

	guard(spinlock_irqsave)(&outage->lock);
	if (!srp_retry_io_waits(&outage->retry, srp_outage_time(since), jiffies_to_msecs(timeout),
				&timeouts))
		return false;
	plan_again(outage);
	return true;
}

/* For any context. */
void srp_outage_port_up(struct srp_outage *outage)
{
	guard(spinlock_irqsave)(&outage->lock);
	outage->retry.hint_at = now_ms();
}

/* Have one login tried, whatever the settings. */
void srp_outage_want_reset(struct srp_outage *outage)
{
	guard(spinlock_irqsave)(&outage->lock);
	outage->retry.reset_wanted = true;
}

/* Whether that login has failed, and no I/O is being held for another. */
bool srp_outage_reset_failed(struct srp_outage *outage)
{
	struct srp_rport_timeouts timeouts = read_timeouts(outage);

	guard(spinlock_irqsave)(&outage->lock);
	return !outage->retry.reset_wanted && outage->retry.phase != SRP_OUTAGE_NONE &&
	       (srp_chkready(outage->rport) ||
		srp_retry_next_login(&outage->retry, &timeouts) >= SRP_NEVER);
}

/* Returns 0 if a login is due, or else the jiffies after which to ask again. */
unsigned long srp_outage_until_login(struct srp_outage *outage)
{
	struct srp_rport_timeouts timeouts = read_timeouts(outage);

	/* Turning reconnect_delay on again has started it. */
	cancel_delayed_work(&outage->rport->reconnect_work);
	guard(spinlock_irqsave)(&outage->lock);
	return min_t(unsigned long, sleep_towards(srp_retry_next_login(&outage->retry, &timeouts)),
		     SETTINGS_CHECK);
}

/* Completes @login. Returns whether to try the last good address first. */
bool srp_outage_login_begins(struct srp_outage *outage, struct srp_login *login)
{
	guard(spinlock_irqsave)(&outage->lock);
	srp_retry_trying(&outage->retry, now_ms(), get_random_u32() % SRP_RETRY_JITTER_MS);
	login->timeouts = outage->retry.timeouts;
	login->any_channels = outage->retry.any_channels;
	return !outage->retry.skip_known;
}

static void count_failure(struct srp_outage *outage)
{
	WRITE_ONCE(outage->rport->failed_reconnects, outage->rport->failed_reconnects + 1);
	plan_again(outage);
}

void srp_outage_login_failed(struct srp_outage *outage, const struct srp_login_result *result)
{
	struct srp_rport_timeouts timeouts = read_timeouts(outage);

	guard(spinlock_irqsave)(&outage->lock);
	srp_retry_failed(&outage->retry, now_ms(), result, &timeouts);
	count_failure(outage);
}

void srp_outage_wrong_target(struct srp_outage *outage, bool at_known)
{
	guard(spinlock_irqsave)(&outage->lock);
	srp_retry_wrong_target(&outage->retry, now_ms(), at_known);
	count_failure(outage);
}

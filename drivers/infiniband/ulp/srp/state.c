// SPDX-License-Identifier: GPL-2.0
/* A target's state, and how its work items are woken. Unless it says otherwise, for any context. */
#include "srp.h"
#include "trace.h"

struct workqueue_struct *srp_remove_wq, *srp_scan_wq, *srp_state_wq;

static const struct {
	const char *name;
	unsigned int may_enter;
} srp_states[] = {
	[SRP_CONNECTING]	= { "connecting",	BIT(SRP_LIVE) | BIT(SRP_REMOVING) },
	[SRP_LIVE]		= { "live",		BIT(SRP_RECONNECTING) | BIT(SRP_REMOVING) },
	[SRP_RECONNECTING]	= { "reconnecting",	BIT(SRP_LIVE) | BIT(SRP_REMOVING) },
	[SRP_REMOVING]		= { "removing",		BIT(SRP_GONE) },
	[SRP_GONE]		= { "gone" },
};

const char *srp_state_name(enum srp_target_state state)
{
	return srp_states[state].name;
}

/* Returns false if the table does not allow it. Entering SRP_REMOVING starts the removal. */
bool srp_target_enter(struct srp_target *target, enum srp_target_state state)
{
	guard(spinlock_irqsave)(&target->lock);
	if (!(srp_states[target->state].may_enter & BIT(state)))
		return false;
	if (target->state == SRP_RECONNECTING && state == SRP_LIVE)
		target->reconnects++;
	WRITE_ONCE(target->state, state);
	if (state == SRP_REMOVING) {
		WRITE_ONCE(target->login.cancelled, true);
		queue_work(srp_remove_wq, &target->remove_work);
	}
	trace_srp_state(target->owner.host->host_no, srp_state_name(state));
	wake_up_all(&target->owner.wait);
	return true;
}

/* Send the uevent of a state. This sleeps. */
void srp_target_announce(struct srp_target *target, enum srp_target_state state)
{
	char text[32], *environment[] = { text, NULL };

	snprintf(text, sizeof(text), "SRP_STATE=%s", srp_state_name(state));
	kobject_uevent_env(&target->owner.host->shost_dev.kobj, KOBJ_CHANGE, environment);
}

/* Have the state machine run within @delay, and never later than it would have. */
void srp_target_run_after(struct srp_target *target, unsigned long delay)
{
	guard(spinlock_irqsave)(&target->lock);
	if (target->state == SRP_GONE)
		return;
	if (delay)
		queue_delayed_work(srp_state_wq, &target->work, delay);
	else
		mod_delayed_work(srp_state_wq, &target->work, 0);
}

void srp_target_kick(struct srp_target *target)
{
	srp_target_run_after(target, 0);
}

/* End the session, if there is one. */
void srp_target_fail(struct srp_target *target, enum srp_loss loss, const char *why)
{
	guard(rcu)();
	if (rcu_dereference(target->session))
		srp_owner_fail(&target->owner, loss, why);
}

/* A command has to wait for a session. The first one starts a login, and the rport's timers. */
void srp_target_io_waits(struct srp_target *target)
{
	guard(spinlock_irqsave)(&target->lock);
	if (target->state >= SRP_REMOVING || !srp_retry_io_waits(&target->retry, srp_now_ms()))
		return;
	mod_delayed_work(srp_timer_wq, &target->rport_work, 0);
	mod_delayed_work(srp_state_wq, &target->work, 0);
}

/* Whether a command that finds no session is failed, rather than made to wait. */
bool srp_target_io_fails(struct srp_target *target)
{
	guard(rcu)();
	return srp_target_is_leaving(target) || srp_chkready(target->rport);
}

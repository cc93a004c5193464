// SPDX-License-Identifier: GPL-2.0
/* Looking at a channel's CQs, other than from the handler of a receive. */
#include "io.h"

/* Returns whether a command has completed. */
static bool srp_reap_and_unlock(struct srp_channel *ch)
{
	bool any;

	srp_poll_sends(ch);
	srp_invalidate_answered(ch);
	srp_await_sends(ch);
	any = ch->finished;
	srp_unlock_and_finish(ch);
	return any;
}

/* Look at the send CQ now. Returns whether a command has completed. */
bool srp_channel_reap(struct srp_channel *ch)
{
	spin_lock_bh(&ch->lock);
	return srp_reap_and_unlock(ch);
}

static int srp_send_pass(struct irq_poll *poll, int budget)
{
	struct srp_channel *ch = container_of(poll, struct srp_channel, send_pass);

	spin_lock_bh(&ch->lock);
	irq_poll_complete(poll);
	srp_reap_and_unlock(ch);
	return 0;
}

/* The completion handler of the send CQ. */
void srp_send_interrupt(struct ib_cq *cq, void *context)
{
	srp_schedule_send_pass(context);
}

/* Returns 0 if nothing has happened. Polled bios must end with bottom halves on. */
int srp_channel_poll(struct srp_channel *ch)
{
	int count;

	if (!spin_trylock(&ch->poll_lock))
		return 0;
	count = ib_process_cq_direct(ch->recv_cq, ch->limits.recv_depth);
	if (READ_ONCE(ch->answered) || srp_awaits_sends(ch) || srp_owner_failed(ch->owner))
		count += srp_channel_reap(ch);
	spin_unlock(&ch->poll_lock);
	return count;
}

void srp_send_pass_init(struct srp_channel *ch)
{
	irq_poll_init(&ch->send_pass, 1, srp_send_pass);
	irq_poll_disable(&ch->send_pass);
}

/* The channel has its QP. A polled channel's pass stays disabled. */
void srp_send_pass_start(struct srp_channel *ch)
{
	if (!ch->polled)
		irq_poll_enable(&ch->send_pass);
}

/* After this, no pass uses the QP or its CQs. */
void srp_send_pass_stop(struct srp_channel *ch)
{
	if (ch->polled)
		return;
	irq_poll_disable(&ch->send_pass);
	/* A pass that is still running is done with the CQ once we have had the lock. */
	spin_lock_bh(&ch->lock);
	spin_unlock_bh(&ch->lock);
}

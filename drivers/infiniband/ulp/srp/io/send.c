// SPDX-License-Identifier: GPL-2.0
/*
 * A channel's send queue, and its CQ. That CQ is not armed, because a SEND has nearly always
 * completed by the time that its response arrives. So it is polled then, and is armed only while
 * a completion is still awaited. Its completion handlers run under the channel's lock.
 */
#include <linux/sched/clock.h>

#include "io.h"

#define SRP_COMMIT_DELAY_MS	10
/* About what the interrupt for an invalidation would cost. */
#define SRP_SPIN_NS		5000

struct workqueue_struct *srp_timer_wq;

/* Returns all that has been queued, with post_lock taken. */
static struct ib_send_wr *srp_take_batch(struct srp_channel *ch)
{
	struct ib_send_wr *first;

	lockdep_assert_held(&ch->lock);
	if (ch->last_sending) {
		ch->last_sending->send.send_flags |= IB_SEND_SIGNALED;
		ch->last_sending->send.wr_cqe = &ch->last_sending->send_cqe;
		ch->last_sending = NULL;
	}
	*ch->registrations.end = ch->unposted.first;
	first = ch->registrations.first;
	srp_chain_init(&ch->registrations);
	srp_chain_init(&ch->unposted);
	ch->batches++;
	spin_lock(&ch->post_lock);
	return first;
}

/* Drops post_lock. */
static void srp_post_batch(struct srp_channel *ch, const struct ib_send_wr *first)
{
	int err = likely(srp_channel_is_open(ch)) ? ib_post_send(ch->qp, first, NULL) : 0;

	/* Part of the chain may be missing, so its order promises nothing any more. */
	if (unlikely(err))
		WRITE_ONCE(ch->state, SRP_CHANNEL_STOPPED);
	/* Pairs with srp_release(): the requests can be used again. */
	smp_store_release(&ch->batches_posted, ch->batches_posted + 1);
	spin_unlock(&ch->post_lock);
	if (unlikely(err))
		srp_channel_fail(ch, "cannot post a send: error %d", err);
}

/* Ring the doorbell for all that has been queued. */
void srp_channel_post(struct srp_channel *ch)
{
	if (ch->unposted.first)
		srp_post_batch(ch, srp_take_batch(ch));
}

/* Post outside the lock, so that completions need not wait. Turns bottom halves on. */
void srp_channel_post_and_unlock(struct srp_channel *ch)
{
	struct ib_send_wr *first = ch->unposted.first ? srp_take_batch(ch) : NULL;

	spin_unlock(&ch->lock);
	if (first)
		srp_post_batch(ch, first);
	local_bh_enable();
}

/* Post, and wait for any other CPU that is posting. */
void srp_channel_finish_posting(struct srp_channel *ch)
{
	srp_channel_post(ch);
	spin_lock(&ch->post_lock);
	spin_unlock(&ch->post_lock);
}

void srp_channel_commit(struct srp_channel *ch)
{
	local_bh_disable();
	spin_lock(&ch->lock);
	srp_channel_post_and_unlock(ch);
}

/* The midlayer can end the last command of a batch itself, and then does not tell us. */
void srp_channel_commit_later(struct srp_channel *ch)
{
	queue_delayed_work(srp_timer_wq, &ch->commit_work, msecs_to_jiffies(SRP_COMMIT_DELAY_MS));
}

/* Handle all that the send CQ has. The caller has to finish the commands in ch->finished. */
void srp_poll_sends(struct srp_channel *ch)
{
	int i, count;

	lockdep_assert_held(&ch->lock);
	do {
		count = ib_poll_cq(ch->send_cq, ARRAY_SIZE(ch->wcs), ch->wcs);
		for (i = 0; i < count; i++)
			if (ch->wcs[i].wr_cqe)
				ch->wcs[i].wr_cqe->done(ch->send_cq, &ch->wcs[i]);
	} while (count == ARRAY_SIZE(ch->wcs));
}

static void srp_spin_for_invalidation(struct srp_channel *ch)
{
	u64 deadline = local_clock() + SRP_SPIN_NS;

	while (!ch->finished && !need_resched() && !spin_is_contended(&ch->lock) &&
	       local_clock() < deadline) {
		cpu_relax();
		srp_poll_sends(ch);
	}
}

/*
 * See that the awaited completions get handled. A CPU with nothing else to do is better off
 * polling for an invalidation than sleeping. The caller has to finish ch->finished.
 */
void srp_await_sends(struct srp_channel *ch)
{
	lockdep_assert_held(&ch->lock);
	if (ch->invalidating && !ch->unanswered && is_idle_task(current))
		srp_spin_for_invalidation(ch);
	if (ch->polled || !srp_awaits_sends(ch))
		return;
	/* Poll again whatever the driver says, because siw can fail to report a missed event. */
	ib_req_notify_cq(ch->send_cq, IB_CQ_NEXT_COMP);
	srp_poll_sends(ch);
}

/* Post @wr, whose completion handler has to lower ch->awaited. */
void srp_channel_post_awaited(struct srp_channel *ch, struct ib_send_wr *wr)
{
	wr->send_flags = IB_SEND_SIGNALED;
	srp_chain_add(&ch->unposted, wr);
	srp_channel_post(ch);
	ch->awaited++;
	srp_schedule_send_pass(ch);
}

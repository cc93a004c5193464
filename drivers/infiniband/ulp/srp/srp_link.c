// SPDX-License-Identifier: GPL-2.0
#include "srp_link.h"
#include "srp_pool.h"

/* The smallest ACK timeout of at least @ms. It counts in powers of two, from 4.096 us. */
u8 srp_ack_timeout_code(u32 ms)
{
	return order_base_2(DIV_ROUND_UP_ULL((u64)ms * NSEC_PER_MSEC, 4096));
}

/* For a CM's callbacks: what the login waits for has happened. */
void srp_link_done(struct srp_link *link, int status)
{
	link->status = status;
	/* Pairs with srp_link_wait(). */
	smp_store_release(&link->done, true);
	wake_up_all(link->login->wait);
}

/* For a CM's callbacks: a REP or REJ came, with this private data. */
void srp_link_answered(struct srp_link *link, const void *data, size_t len)
{
	link->answer.data_len = data ? min(len, sizeof(link->answer.data)) : 0;
	if (data)
		memcpy(&link->answer.data, data, link->answer.data_len);
	link->established = !link->answer.rejected;
	srp_link_done(link, 0);
}

/* For a CM's callbacks: a connection that the target had accepted is over. */
void srp_link_broken(struct srp_link *link, const char *why)
{
	if (!READ_ONCE(link->closing))
		srp_channel_fail(link->ch, "%s", why);
}

/* Returns the status given to srp_link_done(), -ETIME if there is none yet, or -ECANCELED. */
int srp_link_wait(struct srp_link *link, unsigned int ms)
{
	wait_event_timeout(*link->login->wait, READ_ONCE(link->done) || srp_link_cancelled(link),
			   msecs_to_jiffies(ms));
	if (srp_link_cancelled(link))
		return -ECANCELED;
	/* Pairs with srp_link_done(). */
	if (!smp_load_acquire(&link->done))
		return -ETIME;
	link->done = false;
	return link->status;
}

/* End whatever there is of a connection. The link can then be used for the next. */
void srp_link_close(struct srp_link *link)
{
	WRITE_ONCE(link->closing, true);
	link->login->cm->close(link);
	if (!srp_channel_stop(link->ch))
		srp_channel_drain(link->ch, jiffies);
	srp_channel_close(link->ch);
	srp_pool_retire(link->ch);
	link->closing = false;
	link->done = false;
	link->delay_ms = 0;
	link->established = false;
	memset(&link->answer, 0, sizeof(link->answer));
}

// SPDX-License-Identifier: GPL-2.0
/* One channel's connection: waiting for its CM, and closing it. */
#include "login.h"

/* The smallest ACK timeout of at least @ms. It counts in powers of two, from 4.096 us. */
u8 srp_ack_timeout_code(u32 ms)
{
	return order_base_2(DIV_ROUND_UP_ULL((u64)ms * NSEC_PER_MSEC, 4096));
}

/* For a CM's callbacks: what the login waits for has happened. */
void srp_conn_done(struct srp_conn *conn, int status)
{
	conn->status = status;
	/* Pairs with srp_conn_wait(). */
	smp_store_release(&conn->done, true);
	wake_up_all(&conn->ch->owner->wait);
}

/* For a CM's callbacks: a REP or REJ came, with this private data. */
void srp_conn_answered(struct srp_conn *conn, const void *data, size_t len)
{
	conn->answer.data_len = data ? min(len, sizeof(conn->answer.data)) : 0;
	if (data)
		memcpy(&conn->answer.data, data, conn->answer.data_len);
	conn->established = !conn->answer.rejected;
	srp_conn_done(conn, 0);
}

/* For a CM's callbacks: a connection that the target had accepted is over. */
void srp_conn_broken(struct srp_conn *conn, const char *why)
{
	if (!READ_ONCE(conn->closing))
		srp_channel_fail(conn->ch, "%s", why);
}

/* Returns the status given to srp_conn_done(), -ETIME if there is none yet, or -ECANCELED. */
int srp_conn_wait(struct srp_conn *conn, unsigned int ms)
{
	wait_event_timeout(conn->ch->owner->wait,
			   READ_ONCE(conn->done) || srp_login_cancelled(conn->login),
			   msecs_to_jiffies(ms));
	if (srp_login_cancelled(conn->login))
		return -ECANCELED;
	/* Pairs with srp_conn_done(). */
	if (!smp_load_acquire(&conn->done))
		return -ETIME;
	conn->done = false;
	return conn->status;
}

/* End whatever there is of a connection. @conn can then be used for the next. */
void srp_conn_close(struct srp_conn *conn)
{
	WRITE_ONCE(conn->closing, true);
	conn->login->cm->close(conn);
	if (!srp_channel_stop(conn->ch))
		srp_channel_drain(conn->ch, jiffies);
	srp_channel_close(conn->ch);
	srp_channel_retire(conn->ch);
	conn->closing = false;
	conn->done = false;
	conn->delay_ms = 0;
	conn->established = false;
	memset(&conn->answer, 0, sizeof(conn->answer));
}

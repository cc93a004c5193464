/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A channel serves one blk-mq hardware queue. Its buffers and MRs last as long
 * as the target; each login gives it a new RC connection.
 */
#ifndef SRP_CHANNEL_H
#define SRP_CHANNEL_H

#include <scsi/scsi_cmnd.h>
#include <rdma_compat.h>

#include "srp_iu.h"
#include "srp_limits.h"
#include "srp_log.h"
#include "srp_ring.h"

/*
 * A wire tag: a generation in the upper half, as error handling reuses blk-mq
 * tags, and in the lower half the hardware queue and the slot, or one of these.
 */
#define SRP_TAG_TASK_MGMT	BIT_ULL(31)
#define SRP_TAG_KEEPALIVE	(BIT_ULL(31) | BIT_ULL(30))
#define SRP_TAG_PROBE		(BIT_ULL(31) | BIT_ULL(29))
#define SRP_TAG_GENERATION	BIT_ULL(32)

enum srp_slot_state {
	SRP_SLOT_FREE,
	SRP_SLOT_CLAIMED,	/* on a shared channel, while the command is built */
	SRP_SLOT_SENT,		/* waits for the target */
	SRP_SLOT_ANSWERED,	/* has its result, and waits for the HCA to let go of its memory */
};

enum srp_data_path {
	SRP_DATA_MAPPED,	/* the HCA reaches the caller's memory, if there is any */
	SRP_DATA_COPIED_IN,	/* a write, into the IU */
	SRP_DATA_COPIED_OUT,	/* a read, from the slot's buffer */
};

/* All that one command needs, found by its blk-mq tag. */
struct srp_slot {
	enum srp_slot_state state;
	enum srp_data_path path;
	u8 mrs_used;
	u8 mrs_stale;		/* those that may have been valid when the connection ended */
	bool send_pending;	/* tracked only without MRs: an invalidation follows the SEND */
	bool mapped;
	u32 batch;		/* with which it is posted */
	u32 unwatched_before;	/* while @send_pending: what its SEND's completion will reap */
	u32 copy_key;
	u64 tag;
	u64 lun;		/* that @iu holds */
	struct scsi_cmnd *scmd;
	struct srp_slot *next;	/* among those to invalidate, or to finish, together */
	struct list_head sending_entry;	/* while @send_pending */
	struct srp_buffer iu, copy;
	struct ib_reg_wr *own_mrs;	/* the page list first, if there are two kinds */
	struct ib_reg_wr *mrs;	/* those in use. Each registers its MR, and later invalidates it. */
	struct ib_cqe send_cqe;
	struct ib_send_wr send;
	struct ib_sge sges[1 + SRP_IMM_SEGMENTS];
};

struct srp_recv {
	struct ib_cqe cqe;
	struct ib_recv_wr wr;
	struct ib_sge sges[2];	/* what we read, and the rest, which all receives share */
	void *data;
	u32 early_len;		/* of an IU that came while the channel was opening */
};

/* An IU that is not a SCSI command of the midlayer's. */
struct srp_control {
	struct ib_cqe cqe;
	struct srp_buffer iu;
	bool busy;
};

/* The buffers of copied reads. */
struct srp_copies {
	enum {
		SRP_COPIES_OFF,		/* the MR, if there is one, is not valid */
		SRP_COPIES_REGISTERING,
		SRP_COPIES_OPEN,
		SRP_COPIES_DRAINING,	/* gets a new key once no read uses this one */
	} state;
	u32 key;
	u32 in_use;
	struct ib_mr *mr;
	u64 guard_word;
	struct srp_buffer guard;
	struct srp_ring ring;
	struct scatterlist *sg;
	struct ib_cqe invalidated_cqe, registered_cqe;
};

/* Work requests that wait to be posted together. */
struct srp_chain {
	struct ib_send_wr *first, **end;
};

/* What the channels of one session share. */
struct srp_channel_owner {
	/* Called in any context, for each sign that a connection is over. Sets @broken. */
	void (*failed)(struct srp_channel_owner *owner, const char *why);
	bool broken;
	bool paused;			/* until a keep-alive is acknowledged */
	wait_queue_head_t *wait;	/* woken for all that a channel is waited for */
};

/* A cause that only says that something else has happened. */
extern const char *const srp_flushed;

enum srp_channel_state {
	SRP_CHANNEL_IDLE,	/* no connection, or one that failed before it was open */
	SRP_CHANNEL_OPENING,	/* what arrives is kept for later */
	SRP_CHANNEL_OPEN,	/* the only state in which we post, and heed completions */
	SRP_CHANNEL_STOPPED,
};

enum srp_keepalive_state {
	SRP_KEEPALIVE_NONE,
	SRP_KEEPALIVE_SENT,
	SRP_KEEPALIVE_ACKED,	/* by the target's HCA, but not yet answered */
};

struct srp_channel {
	/*
	 * Guards every field down to the next comment, the state of the slots,
	 * controls and probes. Taken with bottom halves off. Without it, OPENING
	 * is left by cmpxchg(), and OPEN under @post_lock.
	 */
	spinlock_t lock;
	enum srp_channel_state state;
	struct srp_credits credits;
	struct srp_chain registrations;	/* go first: each may wait for earlier ACKs */
	struct srp_chain unposted;
	u32 batches;			/* taken off those two so far */
	/* SENDs that nothing waits for, but that keep their place in the send queue. */
	struct {
		u32 posted, followed, reaped;	/* followed: by one that is waited for */
	} unwatched;
	struct srp_copies copies;
	struct list_head sending;	/* slots with send_pending, in the send queue's order */
	struct srp_slot *last_sending;	/* the last of those, if it is not yet posted */
	u32 unanswered;			/* slots in state SENT */
	struct srp_slot *answered;	/* to be invalidated next */
	struct srp_slot *invalidating;
	bool after_pass_due;
	struct ib_recv_wr *spent_recvs;
	u32 spent_count;
	u32 received;			/* IUs so far, as a sign of life */
	struct {
		u64 tag;
		bool waiting;		/* still so after a timeout, until the reply comes */
		struct srp_result result;
	} task_mgmt;
	enum srp_keepalive_state keepalive;
	struct srp_control *keepalive_control;

	/* Held while posting. It is taken under @lock, which keeps batches in order. */
	spinlock_t post_lock;
	u32 batches_posted;

	/* Set up by each login, and constant after it. */
	struct srp_channel_owner *owner;
	struct ib_cq *cq;
	struct ib_qp *qp;
	bool shared;			/* by several hardware queues, whose tags collide */
	u32 max_inline;
	struct srp_grant grant;
	struct srp_limits limits;

	/* Outlive the connection. */
	struct ib_device *device;
	struct ib_pd *pd;
	u32 port;
	int node;			/* of the CPUs that use it */
	u32 comp_vector;
	u32 lkey;
	u32 global_rkey;
	bool polled;
	struct srp_log *log;
	struct srp_slot *slots;
	struct ib_reg_wr *mrs;
	struct srp_recv *recvs;
	u32 recv_count, recv_len;
	u32 iu_data_len;		/* that a slot's IU has room for */
	struct srp_probes *probes;	/* the first channel only */
	struct srp_control controls[SRP_CONTROL_IUS];
	struct srp_ring command_ring, control_ring, recv_ring, recv_rest;
	struct ib_cqe unsignaled_cqe, invalidated_cqe, drained_cqe;
	struct irq_poll after_pass;	/* runs once the CQ has been emptied */
	struct delayed_work commit_work;

	/* For those who wait, each set before the owner's queue is woken or waited on. */
	bool watched;			/* an error handler waits for slots */
	bool receiving;			/* the QP has to be drained */
	bool cq_broken;
	atomic_t undrained;		/* of its two queues */

	/* A polled CQ has many callers, and completions must be handled in order. */
	spinlock_t poll_lock;
};

static inline void srp_chain_init(struct srp_chain *chain)
{
	chain->first = NULL;
	chain->end = &chain->first;
}

static inline void srp_chain_add(struct srp_chain *chain, struct ib_send_wr *wr)
{
	wr->next = NULL;
	*chain->end = wr;
	chain->end = &wr->next;
}

static inline bool srp_channel_is_open(const struct srp_channel *ch)
{
	return READ_ONCE(ch->state) == SRP_CHANNEL_OPEN;
}

/* Whether the target allows a command now. */
static inline bool srp_channel_has_credit(const struct srp_channel *ch)
{
	struct srp_credits credits = { .count = READ_ONCE(ch->credits.count) };

	return srp_credits_take(&credits, false);
}

/* How many receives it keeps posted. */
static inline u32 srp_channel_receives(const struct srp_channel *ch)
{
	return ch->limits.recv_depth + (ch->probes ? SRP_PROBES : 0);
}

void srp_channel_init(struct srp_channel *ch);
int srp_channel_open(struct srp_channel *ch,
		     struct ib_qp *(*create_qp)(struct ib_qp_init_attr *attr, void *context),
		     void *context);
int srp_channel_stop(struct srp_channel *ch);
void srp_channel_drain(struct srp_channel *ch, unsigned long stopped_at);
void srp_channel_close(struct srp_channel *ch);

void srp_channel_post(struct srp_channel *ch);
void srp_channel_post_and_unlock(struct srp_channel *ch);
void srp_channel_finish_posting(struct srp_channel *ch);
void srp_channel_commit(struct srp_channel *ch);
void srp_channel_commit_later(struct srp_channel *ch);
int srp_channel_poll(struct srp_channel *ch);
bool srp_channel_wait(struct srp_channel *ch, bool (*check)(const void *), const void *what,
		      unsigned long deadline);
__printf(2, 3) void srp_channel_fail(struct srp_channel *ch, const char *format, ...);
void srp_completion_failed(struct srp_channel *ch, const struct ib_wc *wc);

/* Whether a completion is one to act on. A failed one ends the session. */
static inline bool srp_completion_ok(struct srp_channel *ch, const struct ib_wc *wc)
{
	if (likely(wc->status == IB_WC_SUCCESS))
		return likely(srp_channel_is_open(ch));
	srp_completion_failed(ch, wc);
	return false;
}

#endif

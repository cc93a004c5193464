/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The data path: channels, and the commands on them. A channel serves one blk-mq hardware
 * queue. Its buffers and MRs last as long as the target; each login gives it a new QP.
 *
 * This folder knows neither the target nor the CM. It calls upwards only to say that the
 * session has failed, and to complete a command.
 */
#ifndef SRP_IO_H
#define SRP_IO_H

#include <linux/ratelimit.h>
#include <linux/sbitmap.h>
#include <scsi/scsi_cmnd.h>
#include <scsi/scsi_device.h>
#include <scsi/scsi_host.h>
#include <scsi/srp.h>

#include "../options.h"

/* limits.c: how large everything is, given what the user wants and what HCA and target allow. */

#define SRP_MAX_SECTORS		65536	/* 32 MiB per command */
#define SRP_MAX_DATA_MRS	32	/* per command */
#define SRP_IMM_SEGMENTS	2
#define SRP_CONTROL_IUS		16	/* sends other than commands, at any one time */
#define SRP_RECV_BATCH		16	/* receives that are posted again together */
#define SRP_INTERNAL_SLOTS	16	/* internal commands, at any one time */
#define SRP_INTERNAL_WRS	(SRP_INTERNAL_SLOTS + 2)	/* with their MR's two requests */
#define SRP_BOUNCE_WRS		2	/* to give the bounce buffers a new key */
#define SRP_UNSIGNALED_SENDS	256	/* that may outlast their commands */
#define SRP_DRAIN_WRS		1	/* on each queue, to mark its end */

struct srp_limits {
	u32 queue_size;
	u32 max_sectors;
	u32 sg_tablesize;
	u32 iu_descriptors;	/* how many may travel in an SRP_CMD */
	bool external_table;	/* the target may fetch the others */
	u32 descriptors;	/* the most that one command can have */
	bool global_rkey;

	enum ib_mr_type mr_type;
	u32 page_size;
	u32 mr_pages;
	u32 data_mrs;		/* per command; 0 without registration */
	u32 mrs;		/* the same, plus one for the descriptor table if needed */
	u32 list_pages;		/* of a page list, tried before a list with gaps; or 0 */

	u32 copy_len;		/* of the longest read that goes through a bounce buffer */
	u32 bounce_slots;	/* the slots that have a bounce buffer */
	u32 unsignaled_sends;

	u32 send_sges, recv_sges;
	u32 send_depth, recv_depth;
};

void srp_compute_limits(struct srp_limits *limits, const struct srp_options *options,
			const struct srp_params *params, const struct ib_device_attr *device,
			u32 max_iu_len);

/* iu.c: building our information units, and checking the target's. */

/* Where, in an SRP_CMD, the descriptor table or the immediate data begins. */
#define SRP_TABLE_OFFSET	((u32)(sizeof(struct srp_cmd) + sizeof(struct srp_indirect_buf)))
#define SRP_MIN_IU_LEN		((u32)(sizeof(struct srp_cmd) + sizeof(struct srp_direct_buf)))
#define SRP_MAX_RECV_LEN	SZ_64K

/* What a login settled for one channel. */
struct srp_grant {
	u32 credits;
	u32 max_it_iu_len;
	u32 max_ti_iu_len;
	u32 max_imm_len;	/* 0: no immediate data */
};

/* A checked SRP_RSP. */
struct srp_result {
	u8 status;
	bool has_code;		/* the target speaks of the IU, not of the SCSI command */
	u8 code;
	u32 residual;
	u32 sense_len;
	const u8 *sense;
};

/* The credits of one channel. The last is kept for task management. */
struct srp_credits {
	s32 count;
	bool reserved;		/* one more is kept, for an internal command that waits */
};

static inline bool srp_credits_take(struct srp_credits *credits, bool may_take_last)
{
	if (credits->count <= (may_take_last ? 0 : 1 + credits->reserved))
		return false;
	credits->count--;
	return true;
}

/* A delta can be negative, and no sum of deltas may wrap around. */
static inline void srp_credits_add(struct srp_credits *credits, __be32 delta)
{
	credits->count = clamp_t(s64, (s64)credits->count + (s32)be32_to_cpu(delta),
				 S32_MIN, S32_MAX);
}

static inline struct srp_direct_buf *srp_cmd_table(struct srp_cmd *cmd)
{
	return (void *)cmd + SRP_TABLE_OFFSET;
}

void srp_build_login(struct srp_login_req *req, const struct srp_options *options,
		     const struct srp_params *params, __be64 port_guid, __be64 node_guid,
		     bool first_channel);
void srp_login_for_rdma_cm(struct srp_login_req_rdma *out, const struct srp_login_req *req);
const char *srp_check_grant(struct srp_grant *grant, const struct srp_login_req *req,
			    const struct srp_login_rsp *rsp, size_t len);
const char *srp_refusal_text(u32 reason);
u32 srp_describe_direct(struct srp_cmd *cmd, bool write);
u32 srp_describe_indirect(struct srp_cmd *cmd, bool write, u32 count, u32 in_iu, u64 table_addr,
			  u32 table_key);
u32 srp_describe_immediate(struct srp_cmd *cmd, u32 length);
size_t srp_min_iu_len(u8 opcode);
const char *srp_check_rsp(struct srp_result *result, const struct srp_rsp *rsp, u32 len,
			  bool write, u32 data_len);

/* ring.c: equal buffers, packed into a few DMA mappings that last as long as the channel. */

struct srp_buffer {
	void *data;
	u64 dma;
};

struct srp_ring {
	struct ib_device *device;
	enum dma_data_direction direction;
	u32 stride;
	u32 per_chunk;
	u32 chunk_count;
	int node;
	struct srp_buffer *chunks;
};

int srp_ring_alloc(struct srp_ring *ring, struct ib_device *device, int node, u32 count, u32 size,
		   enum dma_data_direction direction);
void srp_ring_free(struct srp_ring *ring);
struct srp_buffer srp_ring_buffer(const struct srp_ring *ring, u32 index);

/* owner.c: the log and the first failure, which the channels of one target share. */

/* How a session has ended. */
enum srp_loss {
	SRP_LOSS_NONE,
	SRP_LOSS_REPORTED,	/* the target or the HCA has said so */
	SRP_LOSS_SUSPECTED,	/* the keep-alive or a port event has shown it, and no command */
	SRP_LOSS_RESET,		/* we wanted a new session */
};

/* What the data path and the login know of their target. */
struct srp_owner {
	struct Scsi_Host *host;
	struct ratelimit_state log_limit;
	wait_queue_head_t wait;		/* woken for everything that is waited for */
	void (*failed)(struct srp_owner *owner);	/* called in any context, once a session */

	/* Of the current session. No lock: the first to set @loss, and to claim @cause, wins. */
	enum srp_loss loss;
	bool paused;			/* no command is sent until a keep-alive is acknowledged */
	int cause_claimed;
	bool has_cause;
	char cause[SRP_MESSAGE_LEN];
};

static inline bool srp_owner_failed(const struct srp_owner *owner)
{
	return READ_ONCE(owner->loss) != SRP_LOSS_NONE;
}

void srp_owner_reset(struct srp_owner *owner);
void srp_owner_fail(struct srp_owner *owner, enum srp_loss loss, const char *why);
const char *srp_owner_cause(struct srp_owner *owner);
__printf(3, 4) void srp_log(const char *level, struct srp_owner *owner, const char *format, ...);
__printf(2, 3) void srp_warn_limited(struct srp_owner *owner, const char *format, ...);

/* Channels */

/*
 * A wire tag has a generation in its upper half, because error handling reuses blk-mq tags.
 * The lower half holds the hardware queue and the slot, or one of these.
 */
#define SRP_TAG_TMF		BIT_ULL(31)
#define SRP_TAG_KEEPALIVE	(BIT_ULL(31) | BIT_ULL(30))
#define SRP_TAG_INTERNAL	(BIT_ULL(31) | BIT_ULL(29))
#define SRP_TAG_GENERATION	BIT_ULL(32)

/* The result of a command that the target has not answered, and so may still execute. */
#define SRP_UNANSWERED		(DID_TRANSPORT_DISRUPTED << 16)

/* The start of each SCSI command's private data. */
struct srp_request {
	/* Takes the place of scsi_done() if the command has failed, or is @watched. */
	void (*done)(struct scsi_cmnd *scmd);
	bool watched;
	bool fua;		/* to be added to its CDB */
};

enum srp_slot_state {
	SRP_SLOT_FREE,
	SRP_SLOT_SENT,		/* waits for the target */
	SRP_SLOT_ANSWERED,	/* has its result, and waits for the HCA to let go of its memory */
};

/* All that one command needs, found by its blk-mq tag. */
struct srp_slot {
	enum srp_slot_state state;
	bool bounced;		/* a read that is copied out of @bounce */
	u8 mrs_used;
	u8 mrs_stale;		/* the MRs that may have been valid when the connection ended */
	bool send_pending;	/* tracked only without MRs: an invalidation follows the SEND */
	bool mapped;
	u32 batch;		/* with which the command is posted */
	u32 unsignaled_before;	/* while @send_pending: what its SEND's completion will reap */
	u32 bounce_key;
	u64 tag;
	u64 lun;		/* that @iu holds */
	struct scsi_cmnd *scmd;
	struct srp_slot *next;	/* among the slots to invalidate, or to finish, together */
	struct list_head sending_entry;	/* while @send_pending */
	struct srp_buffer iu, bounce;
	struct ib_reg_wr *own_mrs;	/* the page list first, if there are two kinds */
	struct ib_reg_wr *mrs;	/* those in use. Each registers its MR, and later invalidates it. */
	struct ib_cqe send_cqe;
	struct ib_send_wr send;
	struct ib_sge sges[1 + SRP_IMM_SEGMENTS];
};

struct srp_recv {
	struct ib_cqe cqe;
	struct ib_recv_wr wr;
	struct ib_sge sges[2];	/* the part that we read, and the rest, which all receives share */
	void *data;
	u32 early_len;		/* of an IU that came while the channel was opening */
};

/* An IU that is not a SCSI command of the midlayer's. */
struct srp_control {
	struct ib_cqe cqe;
	struct srp_buffer iu;
	bool busy;
};

/* The buffers in which small reads land. */
struct srp_bounce {
	enum {
		SRP_BOUNCE_OFF,		/* the MR, if there is one, is not valid */
		SRP_BOUNCE_REGISTERING,	/* a new key is on its way */
		SRP_BOUNCE_OPEN,	/* reads may use the buffers */
		SRP_BOUNCE_DRAINING,	/* the MR gets a new key once no read uses this one */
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

enum srp_channel_state {
	SRP_CHANNEL_IDLE,	/* no connection, or one that failed before it was open */
	SRP_CHANNEL_OPENING,	/* an IU that arrives is kept for later */
	SRP_CHANNEL_OPEN,	/* the only state in which we post, and heed completions */
	SRP_CHANNEL_STOPPED,	/* the QP is in the error state, or about to be */
};

enum srp_queue {
	SRP_SEND_QUEUE,
	SRP_RECV_QUEUE,
};

struct srp_channel {
	/*
	 * Guards every field down to the next comment, and the state of the slots, controls and
	 * internal commands. Taken with bottom halves off. Without it, OPENING is left by
	 * cmpxchg(), and OPEN under @post_lock.
	 */
	spinlock_t lock;
	enum srp_channel_state state;
	struct srp_credits credits;
	struct srp_chain registrations;	/* go first: each may wait for earlier ACKs */
	struct srp_chain unposted;
	u32 batches;			/* taken off those two chains so far */
	/* SENDs that nothing waits for, but that keep their place in the send queue. */
	struct {
		u32 posted, followed, reaped;	/* followed: by a SEND that is waited for */
	} unsignaled;
	struct srp_bounce bounce;
	struct list_head sending;	/* slots with send_pending, in the send queue's order */
	struct srp_slot *last_sending;	/* the last of those, if it is not yet posted */
	u32 unanswered;			/* slots in state SENT */
	struct srp_slot *answered;	/* to be invalidated next */
	struct srp_slot *invalidating;
	u32 awaited;			/* other send completions that somebody waits for */
	struct srp_slot *finished;	/* to be completed by whoever drops the lock */
	struct ib_wc wcs[4];		/* of the send CQ */
	struct ib_recv_wr *spent_recvs;
	u32 spent_count;
	u32 received;			/* IUs so far, as a sign of life */
	struct {
		u64 tag;
		bool waiting;		/* still so after a timeout, until the reply comes */
		struct srp_result result;
	} tmf;
	struct {
		u64 tag;
		struct srp_control *unacked;	/* its IU, until the target's HCA has that */
		u32 unanswered;		/* how many were sent since the last answer to one */
	} keepalive;

	/* Held while posting. It is taken under @lock, which keeps batches in order. */
	spinlock_t post_lock;
	u32 batches_posted;

	/* Set up by each login, and constant after it. */
	struct ib_cq *recv_cq, *send_cq;
	struct ib_qp *qp;
	bool shared;			/* by several hardware queues, whose tags collide */
	struct srp_grant grant;
	struct srp_limits limits;

	/* Outlive the connection. */
	struct srp_owner *owner;
	struct ib_device *device;
	struct ib_pd *pd;		/* our own, so that our keys work on no other QP */
	u32 port;
	int node;			/* of the CPUs that use the channel */
	u32 comp_vector;
	u32 lkey;
	u32 global_rkey;
	bool polled;
	struct srp_slot *slots;
	struct sbitmap shared_slots;	/* the slots in use, while @shared */
	struct ib_reg_wr *mrs;
	struct srp_recv *recvs;
	u32 recv_count, recv_len;
	struct srp_internal_slots *internal;	/* the first channel only */
	struct srp_control controls[SRP_CONTROL_IUS];
	struct srp_ring command_ring, control_ring, recv_ring, recv_rest;
	struct ib_cqe unsignaled_cqe, invalidated_cqe, drained_cqe;
	struct irq_poll send_pass;	/* disabled unless there is a QP, and interrupts */
	struct delayed_work commit_work;

	/* For sleepers. Each is set before the owner's queue is woken or waited on. */
	bool watched;			/* an error handler waits for slots */
	bool receiving;			/* the QP has to be drained */
	unsigned long undrained, broken;	/* bits of enum srp_queue; broken: its CQ is */

	/* A polled CQ has many callers, and completions must be handled in order. */
	spinlock_t poll_lock;
};

/* What is dear to make, and so outlives a session: each channel's PD, rings and MRs. */
struct srp_pool {
	/* One channel for each hardware queue. Polled ones come last. */
	unsigned int count, polled;
	struct srp_channel *channels[];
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

/* How many receives the channel keeps posted. */
static inline u32 srp_channel_receives(const struct srp_channel *ch)
{
	return ch->limits.recv_depth + (ch->internal ? SRP_INTERNAL_SLOTS : 0);
}

/* send.c */
extern struct workqueue_struct *srp_timer_wq;

void srp_channel_commit(struct srp_channel *ch);
void srp_channel_commit_later(struct srp_channel *ch);
/* The next six need the channel's lock. */
void srp_poll_sends(struct srp_channel *ch);
void srp_await_sends(struct srp_channel *ch);
void srp_channel_post(struct srp_channel *ch);
void srp_channel_post_awaited(struct srp_channel *ch, struct ib_send_wr *wr);
void srp_channel_post_and_unlock(struct srp_channel *ch);
void srp_channel_finish_posting(struct srp_channel *ch);

static inline void srp_schedule_send_pass(struct srp_channel *ch)
{
	irq_poll_sched(&ch->send_pass);
}

/* A channel that is not open awaits its drain. */
static inline bool srp_awaits_sends(const struct srp_channel *ch)
{
	return READ_ONCE(ch->awaited) || READ_ONCE(ch->invalidating) || !srp_channel_is_open(ch);
}

/* poll.c */
void srp_send_pass_init(struct srp_channel *ch);
void srp_send_pass_start(struct srp_channel *ch);
void srp_send_pass_stop(struct srp_channel *ch);
void srp_send_interrupt(struct ib_cq *cq, void *context);
bool srp_channel_reap(struct srp_channel *ch);
int srp_channel_poll(struct srp_channel *ch);

/* channel.c */
void srp_channel_init(struct srp_channel *ch);
int srp_channel_open(struct srp_channel *ch,
		     struct ib_qp *(*create_qp)(struct ib_qp_init_attr *attr, void *context),
		     void *context);
int srp_channel_stop(struct srp_channel *ch);
void srp_channel_drain(struct srp_channel *ch, unsigned long stopped_at);
void srp_channel_close(struct srp_channel *ch);
bool srp_channel_wait(struct srp_channel *ch, bool (*check)(const void *), const void *what,
		      unsigned long deadline);

/* owner.c */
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

/* alloc.c */
struct srp_pool *srp_pool_create(struct ib_device *device, u32 port,
				 const struct srp_options *options, bool global_rkey,
				 struct srp_owner *owner);
void srp_pool_remove(struct srp_pool *pool, unsigned int index);
void srp_pool_destroy(struct srp_pool *pool);
int srp_channel_allocate(struct srp_channel *ch);
int srp_channel_post_receives(struct srp_channel *ch, u32 len);
void srp_channel_retire(struct srp_channel *ch);

/* command.c */
int srp_channel_start(struct srp_channel *ch);
int srp_command_submit(struct srp_channel *ch, struct scsi_cmnd *scmd, u32 unique_tag);
void srp_command_cancel(struct srp_channel *ch, struct srp_slot *slot, int result);
bool srp_channel_is_idle(const struct srp_channel *ch);
void srp_channel_cancel_all(struct srp_channel *ch);
void srp_recv_done(struct ib_cq *cq, struct ib_wc *wc);
void srp_send_done(struct ib_cq *cq, struct ib_wc *wc);
void srp_inv_done(struct ib_cq *cq, struct ib_wc *wc);
void srp_invalidate_answered(struct srp_channel *ch);
void srp_unlock_and_finish(struct srp_channel *ch);

/* map.c */
int srp_map_command(struct srp_channel *ch, struct srp_slot *slot);

static inline void srp_unmap_command(struct srp_channel *ch, struct srp_slot *slot)
{
	struct scsi_cmnd *scmd = slot->scmd;

	if (slot->mapped)
		ib_dma_unmap_sg(ch->device, scsi_sglist(scmd), scsi_sg_count(scmd),
				scmd->sc_data_direction);
	slot->mapped = false;
}

/* bounce.c */
void srp_bounce_prepare(struct srp_channel *ch);
void srp_bounce_retire(struct srp_channel *ch);
void srp_bounce_free(struct srp_channel *ch);
bool srp_bounce_describe(struct srp_channel *ch, struct srp_slot *slot,
			 struct srp_direct_buf *descriptor);
/* The next four need the channel's lock. */
void srp_bounce_start(struct srp_channel *ch);
void srp_bounce_rekey(struct srp_channel *ch);
bool srp_bounce_copy_out(struct srp_channel *ch, struct srp_slot *slot);
void srp_bounce_put(struct srp_channel *ch, const struct srp_slot *slot);

/* control.c */
void srp_control_sent(struct ib_cq *cq, struct ib_wc *wc);
void srp_control_received(struct srp_channel *ch, const void *iu, u32 len);
int srp_send_tmf(struct srp_channel *ch, u8 function, u64 lun, u64 task_tag);
bool srp_send_keepalive(struct srp_channel *ch, bool pause);

/* tmf.c: the caller sends one request at a time. */
bool srp_tmf_abort(struct srp_channel *ch, const struct scsi_cmnd *scmd);
bool srp_tmf_reset_lu(struct srp_channel *ch, const struct scsi_device *sdev);
bool srp_tmf_await_release(struct srp_channel *ch);
void srp_tmf_lu_was_reset(struct srp_channel *ch, const struct scsi_device *sdev, u32 batch);
int srp_tmf_abort_internal(struct srp_channel *ch, unsigned long age);
bool srp_channel_find_command(struct srp_channel *ch,
			      bool (*match)(struct scsi_cmnd *scmd, const void *what),
			      const void *what);
bool srp_channel_has_commands(struct srp_channel *ch, const struct scsi_device *sdev);

/*
 * internal.c: commands of the driver's own, on the first channel. They bypass the midlayer,
 * because the commands that wait for their outcome may have all of its tags.
 */

#define SRP_INTERNAL_DATA_LEN	1024

struct srp_internal {
	u64 lun;
	u8 tmf;			/* if not 0, this is a task management function, with no CDB */
	u8 cdb[10];
	bool data_out;
	u8 *data;		/* NULL, or up to SRP_INTERNAL_DATA_LEN bytes */
	u32 len;		/* of @data; afterwards, of what was moved */
	void (*done)(struct srp_internal *cmd);	/* called under the channel's lock */

	u32 batch;		/* the channel's commands up to this batch were sent before it */
	/* TASK ABORTED also stands for a bad or no response; CHECK CONDITION for a refused TMF. */
	u8 status;
	u8 sense[SCSI_SENSE_BUFFERSIZE];
};

int srp_internal_create(struct srp_channel *ch);
int srp_internal_prepare(struct srp_channel *ch);
void srp_internal_retire(struct srp_channel *ch);
void srp_internal_destroy(struct srp_channel *ch);
int srp_internal_send(struct srp_channel *ch, struct srp_internal *cmd);
void srp_internal_unreserve(struct srp_channel *ch);
void srp_internal_forget(struct srp_channel *ch, const struct srp_internal *cmd);
/* The next three need the channel's lock. */
bool srp_internal_received(struct srp_channel *ch, const struct srp_rsp *rsp, u32 len);
bool srp_internal_find_stale(struct srp_channel *ch, unsigned long age, u64 *lun, u64 *tag);
void srp_internal_dropped(struct srp_channel *ch, u64 lun, u64 tag, u32 batch);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* A channel: one RC connection, serving one blk-mq hardware queue until it fails or closes. */
#ifndef SRP_CHANNEL_H
#define SRP_CHANNEL_H

#include <scsi/scsi_cmnd.h>
#include <rdma_compat.h>

#include "srp_iu.h"
#include "srp_limits.h"
#include "srp_ring.h"

/*
 * A wire tag: a generation in the upper half, as error handling reuses blk-mq
 * tags, and in the lower half the blk-mq unique tag or one of these.
 */
#define SRP_TAG_TASK_MGMT	BIT_ULL(31)
#define SRP_TAG_KEEPALIVE	(BIT_ULL(31) | BIT_ULL(30))
#define SRP_TAG_GENERATION	BIT_ULL(32)

enum srp_slot_state {
	SRP_SLOT_FREE,
	SRP_SLOT_SENT,		/* waits for the target */
	SRP_SLOT_ANSWERED,	/* has its result, and waits for the HCA to let go of its memory */
};

/* All that one command needs, found by its blk-mq tag. */
struct srp_slot {
	enum srp_slot_state state;
	u8 mrs_used;
	bool send_pending;	/* tracked only without MRs: an invalidation follows the SEND */
	bool mapped;
	u64 tag;
	u64 lun;		/* that @iu holds */
	struct scsi_cmnd *scmd;
	struct srp_slot *next;	/* among those to invalidate, or to finish, together */
	struct list_head sending_entry;	/* while @send_pending */
	struct srp_buffer iu;
	struct ib_reg_wr *mrs;	/* each registers its MR, and later invalidates it */
	struct ib_cqe send_cqe;
	struct ib_send_wr send;
	struct ib_sge sges[1 + SRP_IMM_SEGMENTS];
};

struct srp_recv {
	struct ib_cqe cqe;
	struct ib_recv_wr wr;
	struct ib_sge sge;
	void *data;
};

/* An IU that is not a SCSI command of the midlayer's. */
struct srp_control {
	struct ib_cqe cqe;
	struct srp_buffer iu;
	bool busy;
};

/* Work requests that wait to be posted together. */
struct srp_chain {
	struct ib_send_wr *first, **end;
};

struct srp_channel {
	/*
	 * Guards every field down to the next comment, the state of the slots
	 * and controls, and posting to the send queue. Taken with bottom halves
	 * off. Nothing is posted, and no completion is heeded, once @closed.
	 */
	spinlock_t lock;
	bool closed;
	struct srp_credits credits;
	struct srp_chain unposted;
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
	bool keepalive_waiting;

	/* Set up during login, and constant after it. */
	struct srp_session *session;
	struct srp_target *target;
	struct ib_device *device;
	struct ib_cq *cq;
	struct ib_qp *qp;
	u32 lkey;
	u32 global_rkey;
	bool polled;
	struct srp_grant grant;
	struct srp_limits limits;
	struct srp_slot *slots;
	struct ib_reg_wr *mrs;
	struct srp_recv *recvs;
	struct srp_control controls[SRP_CONTROL_IUS];
	struct srp_ring command_ring, control_ring, recv_ring;
	struct ib_cqe unsignaled_cqe, invalidated_cqe;
	struct irq_poll after_pass;	/* runs once the CQ has been emptied */
	struct srp_link *link;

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

/* srp_channel.c */
struct srp_channel *srp_channel_create(struct srp_session *session, unsigned int index,
				       bool polled);
void srp_channel_describe_qp(struct srp_channel *ch, struct ib_qp_init_attr *attr);
int srp_channel_equip(struct srp_channel *ch, const struct srp_limits *limits);
int srp_channel_post_receives(struct srp_channel *ch);
void srp_channel_destroy(struct srp_channel *ch, u8 host_status);
void srp_completion_failed(struct srp_channel *ch, const struct ib_wc *wc);
int srp_channel_poll(struct srp_channel *ch);

/* Whether a completion is one to act on. A failed one ends the session. */
static inline bool srp_completion_ok(struct srp_channel *ch, const struct ib_wc *wc)
{
	if (unlikely(READ_ONCE(ch->closed)))
		return false;
	if (likely(wc->status == IB_WC_SUCCESS))
		return true;
	srp_completion_failed(ch, wc);
	return false;
}

/* srp_map.c */
int srp_map_command(struct srp_channel *ch, struct srp_slot *slot);

static inline void srp_unmap_command(struct srp_channel *ch, struct srp_slot *slot)
{
	struct scsi_cmnd *scmd = slot->scmd;

	if (slot->mapped)
		ib_dma_unmap_sg(ch->device, scsi_sglist(scmd), scsi_sg_count(scmd),
				scmd->sc_data_direction);
	slot->mapped = false;
}

/* srp_io.c */
int srp_io_submit(struct srp_channel *ch, struct scsi_cmnd *scmd, u32 unique_tag);
void srp_io_commit(struct srp_channel *ch);
void srp_io_post(struct srp_channel *ch);
void srp_io_take_back(struct srp_channel *ch, struct srp_slot *slot, u8 host_status);
void srp_io_finish(struct srp_channel *ch, struct srp_slot *slot);
void srp_io_received(struct ib_cq *cq, struct ib_wc *wc);
void srp_io_sent(struct ib_cq *cq, struct ib_wc *wc);
void srp_io_invalidated(struct ib_cq *cq, struct ib_wc *wc);
int srp_io_after_pass(struct irq_poll *poll, int budget);

/* srp_control.c */
void srp_control_sent(struct ib_cq *cq, struct ib_wc *wc);
void srp_control_received(struct srp_channel *ch, const void *iu, u32 len);
int srp_send_task_mgmt(struct srp_channel *ch, u8 function, u64 lun, u64 task_tag);
void srp_send_keepalive(struct srp_channel *ch);

#endif

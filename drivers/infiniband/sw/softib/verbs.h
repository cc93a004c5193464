/* SPDX-License-Identifier: GPL-2.0 */
/* An HCA and its verbs objects. softib_lock guards all that can change in them. */
#ifndef SOFTIB_VERBS_H
#define SOFTIB_VERBS_H

#include <linux/hrtimer.h>
#include <linux/irq_work.h>
#include <linux/xarray.h>
#include <rdma_compat.h>

#include "fabric.h"
#include "profile.h"

#define SOFTIB_MAX_SGE		8
#define SOFTIB_MAX_CQE		BIT(18)
#define SOFTIB_MAX_RD_ATOMIC	16
#define SOFTIB_CACHED		512

struct softib_hca {
	struct ib_device ibdev;
	struct softib_profile profile;
	unsigned int index;
	bool leaving;
	struct softib_node node;
	struct softib_port ports[SOFTIB_HCA_PORTS + 1];
	struct softib_qp *mad_qps[SOFTIB_HCA_PORTS + 1][2];
	struct xarray qps;		/* by QPN */
	struct xarray mrs;		/* by key, less its low byte */
	u32 next_qpn, next_mr;
	/* In front of those two: searching them would be a quarter of the cost of an I/O. */
	struct softib_qp *cached_qps[SOFTIB_CACHED];
	struct softib_mr *cached_mrs[SOFTIB_CACHED];
	struct iommu_domain *iommu;	/* with SOFTIB_DMA_IOMMU */
	struct mutex firmware;		/* held for as long as a command takes */
	atomic_long_t firmware_commands;
	atomic_t verbs_until_failure, verbs_failed, acks_to_drop, mr_count;
	/* RC traffic only, so that management does not blur a measurement. */
	struct {
		u64 send_doorbells, recv_doorbells, completions, sends;
		u64 registrations, invalidations, merged_segments;
		u64 interrupts, work_requests, orphans, gap_registrations;
	} count;
};

struct softib_pd {
	struct ib_pd ibpd;
};

struct softib_ucontext {
	struct ib_ucontext ibucontext;
};

struct softib_ah {
	struct ib_ah ibah;
	struct rdma_ah_attr attr;
};

struct softib_cqe {
	struct ib_wc wc;		/* with no QP, once a harsh HCA has destroyed that */
	u32 sq_end;			/* send queue entries before this are free once polled */
	bool is_send;
};

struct softib_cq {
	struct ib_cq ibcq;
	struct softib_cqe *ring;
	u32 mask, head, tail;
	enum ib_cq_notify_flags armed;
	bool overrun;
	bool found_empty;		/* by the last poll, with no post or arming since */
	struct list_head senders;	/* the timed QPs whose send CQ this is */
	struct irq_work interrupt;
	struct work_struct error_work;
};

struct softib_extent {
	u64 dma;
	u64 end;			/* offset just past this extent */
};

struct softib_mr {
	struct ib_mr ibmr;
	struct ib_umem *umem;
	bool valid;
	bool fast;
	int list_spent;			/* by a REG_MR, since it was mapped */
	u32 key;
	int access;
	u64 iova, length;
	u32 first_offset;		/* of @iova in the first extent */
	u32 capacity, count;		/* no capacity: all of memory, by DMA address */
	struct softib_extent extents[];
};

struct softib_wqe {
	u64 wr_id;
	ktime_t due;			/* of its next step; 0 means now */
	ktime_t ends;			/* at the earliest */
	enum ib_wr_opcode opcode;
	unsigned int flags;
	u32 length;
	u32 key;			/* to access, register or invalidate */
	union {
		u64 remote_addr;
		struct {
			u64 iova, length;
			int access;
		} reg;
		struct {
			struct rdma_ah_attr to;
			u32 qpn, qkey;
			u16 pkey_index;
		} ud;
	};
	unsigned int num_sge;
	struct ib_sge sge[];		/* or inline data */
};

/* Counters run freely, in the order freed <= done <= next <= head. */
struct softib_queue {
	void *ring;
	u32 mask, stride, depth;
	u32 head;			/* posted */
	u32 next;			/* carried out */
	u32 done;			/* completed */
	u32 freed;			/* known by the consumer to have completed */
};

/* An RC QP whose peer is beyond the uplink. */
struct softib_stream {
	bool active;
	bool went_back;			/* for a lost read response, with no progress since */
	bool nak_sent;			/* as a responder, for the PSN that it expects */
	u32 acked;			/* pieces of the request at sq.next */
	u32 wqe, piece, psn;		/* what is to be sent next */
	u32 sent;			/* the first PSN that never was */
	ktime_t deadline;		/* for the oldest piece's answer */
	ktime_t paused_until;
};

struct softib_qp {
	struct ib_qp ibqp;
	struct softib_hca *hca;
	struct softib_port *port;
	struct ib_qp_attr attr;
	bool signal_all;
	bool timed;			/* by the profile's costs */
	bool heard_from_peer;
	u8 retries, rnr_retries;	/* spent on the work request at sq.next */
	struct softib_queue sq, rq;
	struct softib_stream stream;
	ktime_t free_at, acked_at;	/* when all that is posted will have left, and ended */
	struct list_head ready;
	struct list_head sender_entry;
	ktime_t completion_due;		/* of the next signaled request, or KTIME_MAX */
	struct hrtimer timer;
	ktime_t timer_due;		/* 0 once it has fired */
	unsigned long events;		/* bits of enum ib_event_type, yet to be reported */
	struct work_struct event_work;
};

#define to_hca(p)	container_of(p, struct softib_hca, ibdev)
#define to_ah(p)	container_of(p, struct softib_ah, ibah)
#define to_cq(p)	container_of(p, struct softib_cq, ibcq)
#define to_mr(p)	container_of(p, struct softib_mr, ibmr)
#define to_qp(p)	container_of(p, struct softib_qp, ibqp)

static inline struct softib_wqe *softib_wqe(const struct softib_queue *queue, u32 n)
{
	return queue->ring + (size_t)(n & queue->mask) * queue->stride;
}

/* Any QP but QP0 and QP1. */
static inline struct softib_qp *softib_find_qp(struct softib_hca *hca, u32 qpn)
{
	struct softib_qp **cached = &hca->cached_qps[qpn % SOFTIB_CACHED];

	if (!*cached || (*cached)->ibqp.qp_num != qpn)
		*cached = xa_load(&hca->qps, qpn);
	return *cached;
}

static inline bool softib_qp_receives(const struct softib_qp *qp)
{
	return qp->attr.qp_state >= IB_QPS_RTR && qp->attr.qp_state != IB_QPS_ERR;
}

static inline void softib_qp_event(struct softib_qp *qp, enum ib_event_type type)
{
	set_bit(type, &qp->events);
	schedule_work(&qp->event_work);
}

#endif

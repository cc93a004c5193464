/* SPDX-License-Identifier: GPL-2.0 */
/* An HCA and its verbs objects. softib_lock guards all that can change in them. */
#ifndef SOFTIB_VERBS_H
#define SOFTIB_VERBS_H

#include <linux/hrtimer.h>
#include <linux/irq_work.h>
#include <linux/xarray.h>
#include <rdma_compat.h>

#include "fabric.h"

#define SOFTIB_MAX_SGE		8
#define SOFTIB_MAX_INLINE	128
#define SOFTIB_MAX_CQE		BIT(18)
#define SOFTIB_MAX_RD_ATOMIC	16
#define SOFTIB_24_BITS		0xffffff
#define SOFTIB_CACHED		512
#define SOFTIB_MAD_RULES	16
#define SOFTIB_ANY		U32_MAX

/* The ways in which real devices differ. */
struct softib_profile {
	const char *name;
	u8 ports;
	u8 vectors;
	u8 max_sge;
	u16 pkeys;
	u16 max_wr;
	u16 mr_pages;		/* 0: no fast registration */
	bool gaps;
	bool real_dma;
};

struct softib_hca {
	struct ib_device ibdev;
	const struct softib_profile *profile;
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
	struct iommu_domain *iommu;	/* with real DMA mapping */
	atomic_t verbs_until_failure, verbs_failed;
	/* RC traffic only, so that management does not blur a measurement. */
	struct {
		u64 send_doorbells, recv_doorbells, completions, sends;
		u64 registrations, invalidations, merged_segments;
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
	struct ib_wc wc;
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
	u32 key;
	int access;
	u64 iova, length;
	u32 first_offset;		/* of @iova in the first extent */
	u32 capacity, count;		/* no capacity: all of memory, by DMA address */
	struct softib_extent extents[];
};

/* Memory whose keys, bounds and rights have been checked. */
struct softib_buffer {
	unsigned int count;
	u64 length;
	struct softib_span {
		const struct softib_mr *mr;	/* NULL: @addr is a CPU address */
		u64 addr;
		u32 length;
	} spans[SOFTIB_MAX_SGE];
};

struct softib_wqe {
	u64 wr_id;
	ktime_t due;			/* of its next step; 0 means now */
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

struct softib_qp {
	struct ib_qp ibqp;
	struct softib_hca *hca;
	struct softib_port *port;
	struct ib_qp_attr attr;
	bool signal_all;
	bool heard_from_peer;
	u8 retries, rnr_retries;	/* spent on the work request at sq.next */
	struct softib_queue sq, rq;
	struct list_head ready;
	struct hrtimer timer;
	unsigned long events;		/* bits of enum ib_event_type, yet to be reported */
	struct work_struct event_work;
};

struct softib_mad_rule {
	enum { SOFTIB_MAD_DROP, SOFTIB_MAD_DUPLICATE, SOFTIB_MAD_DELAY, SOFTIB_MAD_BUSY } fault;
	u32 class, attribute;		/* or SOFTIB_ANY */
	u32 count;			/* of MADs still to be hit */
	u32 ms;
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

/* main.c */
extern unsigned int softib_delay_us;
extern unsigned int softib_burst;
int softib_plug(unsigned int index);
int softib_unplug(unsigned int index);
struct softib_hca *softib_find_hca(unsigned int index);

/* profile.c */
const struct softib_profile *softib_find_profile(const char *name);

/* device.c */
struct softib_hca *softib_hca_create(unsigned int index, const struct softib_profile *profile);
void softib_hca_destroy(struct softib_hca *hca);

/* cq.c */
int softib_create_cq(struct ib_cq *ibcq, const struct ib_cq_init_attr *attr,
		     compat_create_cq_udata *udata);
int softib_destroy_cq(struct ib_cq *ibcq, struct ib_udata *udata);
int softib_poll_cq(struct ib_cq *ibcq, int budget, struct ib_wc *wc);
int softib_req_notify_cq(struct ib_cq *ibcq, enum ib_cq_notify_flags flags);
void softib_cq_push(struct softib_cq *cq, const struct softib_cqe *cqe, bool solicited);
void softib_cq_forget(struct softib_cq *cq, const struct softib_qp *qp);
void softib_cq_fail(struct softib_cq *cq);

/* mr.c */
struct ib_mr *softib_get_dma_mr(struct ib_pd *pd, int access);
struct ib_mr *softib_reg_user_mr(struct ib_pd *pd, u64 start, u64 length, u64 iova, int access,
				 COMPAT_DMAH_ARG struct ib_udata *udata);
struct ib_mr *softib_alloc_mr(struct ib_pd *pd, enum ib_mr_type type, u32 max_sg);
int softib_map_mr_sg(struct ib_mr *ibmr, struct scatterlist *sg, int nents, unsigned int *offset);
int softib_dereg_mr(struct ib_mr *ibmr, struct ib_udata *udata);
bool softib_register(struct softib_qp *qp, const struct softib_wqe *wqe);
bool softib_invalidate(struct softib_qp *qp, u32 key);
bool softib_buffer_add(struct softib_buffer *buffer, const struct softib_qp *qp,
		       const struct ib_sge *sge, int access);
bool softib_buffer_of_wqe(struct softib_buffer *buffer, const struct softib_qp *qp,
			  const struct softib_wqe *wqe, int access);
void softib_buffer_of_memory(struct softib_buffer *buffer, const void *memory, u32 length);
bool softib_copy(const struct softib_buffer *to, u64 to_offset,
		 const struct softib_buffer *from, u64 length);

/* qp.c */
int softib_create_qp(struct ib_qp *ibqp, struct ib_qp_init_attr *init, struct ib_udata *udata);
int softib_modify_qp(struct ib_qp *ibqp, struct ib_qp_attr *attr, int mask, struct ib_udata *udata);
int softib_query_qp(struct ib_qp *ibqp, struct ib_qp_attr *attr, int mask,
		    struct ib_qp_init_attr *init);
int softib_destroy_qp(struct ib_qp *ibqp, struct ib_udata *udata);
void softib_qp_event(struct softib_qp *qp, enum ib_event_type type);
void softib_qp_fail(struct softib_qp *qp);

/* engine.c */
int softib_engine_start(void);
void softib_engine_stop(void);
bool softib_take_turn(void);
void softib_wake(struct softib_qp *qp);
enum hrtimer_restart softib_qp_timer(struct hrtimer *timer);
int softib_post_send(struct ib_qp *ibqp, const struct ib_send_wr *wr,
		     const struct ib_send_wr **bad_wr);
int softib_post_recv(struct ib_qp *ibqp, const struct ib_recv_wr *wr,
		     const struct ib_recv_wr **bad_wr);
void softib_finish_send(struct softib_qp *qp, enum ib_wc_status status);
void softib_finish_recv(struct softib_qp *qp, struct ib_wc *wc, bool solicited);
void softib_flush(struct softib_qp *qp);

/* rc.c and ud.c: carry out the work request at sq.next */
void softib_rc_execute(struct softib_qp *qp, struct softib_wqe *wqe);
void softib_ud_execute(struct softib_qp *qp, struct softib_wqe *wqe);
void softib_ud_deliver(struct softib_packet *packet);

/* fault.c */
void softib_ud_transmit(struct softib_packet *packet);
int softib_add_mad_rule(const struct softib_mad_rule *rule);
void softib_clear_mad_rules(void);
void softib_forget_mads(const struct softib_node *node);
void softib_faults_stop(void);
bool softib_verb_fails(struct ib_device *ibdev);

#endif

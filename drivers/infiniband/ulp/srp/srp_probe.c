// SPDX-License-Identifier: GPL-2.0
/* One MR covers the buffers of all probes, and is valid only while one of them is in use. */
#include "srp_probe.h"

#define BUFFERS_LEN	(SRP_PROBES * SRP_PROBE_DATA_LEN)
#define INDEX_MASK	0xffff

enum srp_probe_state {
	SRP_PROBE_FREE,
	SRP_PROBE_SENT,
	SRP_PROBE_ANSWERED,
};

struct srp_probe {
	enum srp_probe_state state;
	bool send_pending;
	bool ordered;
	unsigned long sent_at;
	u64 tag, lun;
	struct ib_cqe cqe;
	struct srp_probe_answer answer;
};

/* Guarded by the channel's lock while the channel is open. */
struct srp_probes {
	struct srp_ring ius, buffers;
	struct ib_mr *mr;		/* NULL with a global rkey */
	bool mr_used;			/* on this connection */
	unsigned int in_use;
	void (*answered)(void *listener);
	void *listener;
	struct srp_probe probe[SRP_PROBES];
};

#define for_each_probe(p, probes) \
	for (int __i = 0; __i < SRP_PROBES && (p = &(probes)->probe[__i]); __i++)

static bool is_over(const struct srp_probe *probe)
{
	return probe->state == SRP_PROBE_ANSWERED && !probe->send_pending;
}

static void notify_if_over(const struct srp_probes *probes, const struct srp_probe *probe)
{
	if (is_over(probe) && probes->answered)
		probes->answered(probes->listener);
}

static void srp_probe_sent(struct ib_cq *cq, struct ib_wc *wc)
{
	struct srp_probe *probe = container_of(wc->wr_cqe, struct srp_probe, cqe);
	struct srp_channel *ch = cq->cq_context;

	if (!srp_completion_ok(ch, wc))
		return;
	guard(spinlock_bh)(&ch->lock);
	probe->send_pending = false;
	notify_if_over(ch->probes, probe);
}

/* Needs srp_probes_destroy() even if it fails. */
int srp_probes_create(struct srp_channel *ch)
{
	struct srp_probes *probes = kzalloc(sizeof(*probes), GFP_KERNEL);
	int i;

	if (!probes)
		return -ENOMEM;
	ch->probes = probes;
	for (i = 0; i < SRP_PROBES; i++) {
		probes->probe[i].tag = SRP_TAG_PROBE + i;
		probes->probe[i].cqe.done = srp_probe_sent;
	}
	/* So that the ring is one piece of memory. */
	BUILD_BUG_ON(get_order(BUFFERS_LEN) > PAGE_ALLOC_COSTLY_ORDER);
	return srp_ring_alloc(&probes->ius, ch->device, ch->node, SRP_PROBES, SRP_MIN_IU_LEN,
			      DMA_TO_DEVICE) ?:
	       srp_ring_alloc(&probes->buffers, ch->device, ch->node, SRP_PROBES,
			      SRP_PROBE_DATA_LEN, DMA_BIDIRECTIONAL);
}

/* Allocate the MR, unless the last connection has left one. */
int srp_probes_prepare(struct srp_channel *ch)
{
	struct srp_probes *probes = ch->probes;
	struct ib_mr *mr;

	if (probes->mr || ch->limits.global_rkey)
		return 0;
	mr = ib_alloc_mr(ch->pd, IB_MR_TYPE_MEM_REG, BUFFERS_LEN / ch->limits.page_size + 2);
	if (IS_ERR(mr))
		return PTR_ERR(mr);
	probes->mr = mr;
	return 0;
}

/* The connection is closed. Drop its probes, and the key that it knew. */
void srp_probes_retire(struct srp_channel *ch)
{
	struct srp_probes *probes = ch->probes;
	struct srp_probe *probe;

	for_each_probe(probe, probes)
		probe->state = SRP_PROBE_FREE;
	probes->in_use = 0;
	if (probes->mr_used) {
		ib_dereg_mr(probes->mr);
		probes->mr = NULL;
		probes->mr_used = false;
	}
}

void srp_probes_destroy(struct srp_channel *ch)
{
	struct srp_probes *probes = ch->probes;

	if (probes->mr)
		ib_dereg_mr(probes->mr);
	srp_ring_free(&probes->buffers);
	srp_ring_free(&probes->ius);
	kfree(probes);
}

/* @answered is called, in atomic context, when there is something to reap. NULL ends that. */
void srp_probe_listen(struct srp_channel *ch, void (*answered)(void *listener), void *listener)
{
	guard(spinlock_bh)(&ch->lock);
	ch->probes->answered = answered;
	ch->probes->listener = listener;
}

static void register_buffers(struct srp_channel *ch)
{
	struct ib_reg_wr reg = {
		.wr = { .opcode = IB_WR_REG_MR, .wr_cqe = &ch->unsignaled_cqe },
		.mr = ch->probes->mr,
		.access = IB_ACCESS_LOCAL_WRITE | IB_ACCESS_REMOTE_WRITE,
	};
	struct srp_buffer buffers = srp_ring_buffer(&ch->probes->buffers, 0);
	struct scatterlist sg;

	/* Each time, as cxgb4 spoils the list in posting it. */
	sg_init_one(&sg, buffers.data, BUFFERS_LEN);
	sg_dma_address(&sg) = buffers.dma;
	sg_dma_len(&sg) = BUFFERS_LEN;
	if (ib_map_mr_sg(reg.mr, &sg, 1, NULL, ch->limits.page_size) != 1) {
		srp_channel_fail(ch, "cannot map the buffers of probes");
		return;
	}
	ib_update_fast_reg_key(reg.mr, ib_inc_rkey(reg.mr->rkey));
	reg.key = reg.mr->rkey;
	ch->probes->mr_used = true;
	srp_chain_add(&ch->unposted, &reg.wr);
	srp_channel_post(ch);
}

static void invalidate_buffers(struct srp_channel *ch)
{
	struct ib_send_wr wr = {
		.opcode = IB_WR_LOCAL_INV,
		.wr_cqe = &ch->unsignaled_cqe,
		.ex.invalidate_rkey = ch->probes->mr->rkey,
	};

	srp_chain_add(&ch->unposted, &wr);
	srp_channel_post(ch);
}

/* Returns the length of the IU. A short transfer must not show an earlier probe's data. */
static u32 offer_buffer(struct srp_channel *ch, struct srp_cmd *cmd, unsigned int index)
{
	struct srp_buffer buffer = srp_ring_buffer(&ch->probes->buffers, index);
	struct srp_direct_buf *descriptor = (void *)cmd->add_data;
	const struct ib_mr *mr = ch->probes->mr;

	ib_dma_sync_single_for_cpu(ch->device, buffer.dma, SRP_PROBE_DATA_LEN, DMA_BIDIRECTIONAL);
	memset(buffer.data, 0, SRP_PROBE_DATA_LEN);
	ib_dma_sync_single_for_device(ch->device, buffer.dma, SRP_PROBE_DATA_LEN,
				      DMA_BIDIRECTIONAL);
	cmd->buf_fmt = SRP_DATA_DESC_DIRECT;
	descriptor->va = cpu_to_be64(mr ? mr->iova + index * SRP_PROBE_DATA_LEN : buffer.dma);
	descriptor->key = cpu_to_be32(mr ? mr->rkey : ch->global_rkey);
	descriptor->len = cpu_to_be32(SRP_PROBE_DATA_LEN);
	return SRP_MIN_IU_LEN;
}

static void post_probe(struct srp_channel *ch, struct srp_probe *probe,
		       const struct srp_probe_request *request)
{
	unsigned int index = probe->tag & INDEX_MASK;
	struct srp_buffer iu = srp_ring_buffer(&ch->probes->ius, index);
	struct srp_cmd *cmd = iu.data;
	struct ib_sge sge = { iu.dma, sizeof(*cmd), ch->lkey };
	struct ib_send_wr wr = {
		.opcode = IB_WR_SEND,
		.send_flags = IB_SEND_SIGNALED,
		.wr_cqe = &probe->cqe,
		.sg_list = &sge,
		.num_sge = 1,
	};

	ib_dma_sync_single_for_cpu(ch->device, iu.dma, SRP_MIN_IU_LEN, DMA_TO_DEVICE);
	memset(cmd, 0, sizeof(*cmd));
	cmd->opcode = SRP_CMD;
	cmd->tag = probe->tag;
	cmd->task_attr = request->ordered ? SRP_TASK_ORDERED : SRP_TASK_SIMPLE;
	int_to_scsilun(request->lun, &cmd->lun);
	memcpy(cmd->cdb, request->cdb, sizeof(request->cdb));
	if (request->reads)
		sge.length = offer_buffer(ch, cmd, index);
	ib_dma_sync_single_for_device(ch->device, iu.dma, SRP_MIN_IU_LEN, DMA_TO_DEVICE);
	srp_chain_add(&ch->unposted, &wr);
	srp_channel_post(ch);
}

/**
 * srp_probe_send() - send a command of our own
 * @ch: the first channel
 * @request: what to send
 *
 * Return: 0; -EBUSY until another probe has been reaped; or -EAGAIN for lack of
 * a credit. The next one is then kept from other commands, until a probe takes
 * it or srp_probe_unreserve() is called.
 */
int srp_probe_send(struct srp_channel *ch, const struct srp_probe_request *request)
{
	struct srp_probes *probes = ch->probes;
	struct srp_probe *probe = probes->probe;

	guard(spinlock_bh)(&ch->lock);
	if (probes->in_use == SRP_PROBES)
		return -EBUSY;
	ch->credits.reserved = false;
	if (!srp_credits_take(&ch->credits, false)) {
		ch->credits.reserved = true;
		return -EAGAIN;
	}
	while (probe->state != SRP_PROBE_FREE)
		probe++;
	if (!probes->in_use++ && probes->mr)
		register_buffers(ch);
	probe->state = SRP_PROBE_SENT;
	probe->send_pending = true;
	probe->tag += SRP_TAG_GENERATION;
	probe->lun = request->lun;
	probe->ordered = request->ordered;
	probe->sent_at = jiffies;
	probe->answer = (struct srp_probe_answer) {
		.context = request->context,
		.status = SAM_STAT_TASK_ABORTED,
		.len = request->reads ? SRP_PROBE_DATA_LEN : 0,
	};
	post_probe(ch, probe, request);
	return 0;
}

void srp_probe_unreserve(struct srp_channel *ch)
{
	guard(spinlock_bh)(&ch->lock);
	ch->credits.reserved = false;
}

/* Take the outcome of a probe that is over, if there is one. @data gets answer->len bytes. */
bool srp_probe_reap(struct srp_channel *ch, struct srp_probe_answer *answer,
		    u8 data[SRP_PROBE_DATA_LEN])
{
	struct srp_probes *probes = ch->probes;
	struct srp_buffer buffer;
	struct srp_probe *probe;

	guard(spinlock_bh)(&ch->lock);
	for_each_probe(probe, probes) {
		if (!is_over(probe))
			continue;
		buffer = srp_ring_buffer(&probes->buffers, probe->tag & INDEX_MASK);
		ib_dma_sync_single_for_cpu(ch->device, buffer.dma, SRP_PROBE_DATA_LEN,
					   DMA_BIDIRECTIONAL);
		*answer = probe->answer;
		memcpy(data, buffer.data, answer->len);
		probe->state = SRP_PROBE_FREE;
		if (!--probes->in_use && probes->mr)
			invalidate_buffers(ch);
		return true;
	}
	return false;
}

/* @context is about to be freed. */
void srp_probe_forget(struct srp_channel *ch, const void *context)
{
	struct srp_probe *probe;

	guard(spinlock_bh)(&ch->lock);
	for_each_probe(probe, ch->probes)
		if (probe->answer.context == context)
			probe->answer.context = NULL;
}

/* Returns false if @rsp answers no probe. */
bool srp_probe_received(struct srp_channel *ch, const struct srp_rsp *rsp, u32 len)
{
	unsigned int index = rsp->tag & INDEX_MASK;
	struct srp_result result;
	struct srp_probe *probe;

	lockdep_assert_held(&ch->lock);
	if (!ch->probes || index >= SRP_PROBES)
		return false;
	probe = &ch->probes->probe[index];
	if (probe->state != SRP_PROBE_SENT || probe->tag != rsp->tag)
		return false;
	if (!srp_check_rsp(&result, rsp, len, false, probe->answer.len) && !result.code) {
		probe->answer.status = result.status;
		probe->answer.len -= result.residual;
		if (result.sense_len)
			memcpy_and_pad(probe->answer.sense, sizeof(probe->answer.sense),
				       result.sense, result.sense_len, 0);
	}
	probe->state = SRP_PROBE_ANSWERED;
	notify_if_over(ch->probes, probe);
	return true;
}

/* Find one that has gone unanswered for @age. An ordered one may rightly take any time. */
bool srp_probe_find_stale(struct srp_channel *ch, unsigned long age, u64 *lun, u64 *tag)
{
	struct srp_probe *probe;

	lockdep_assert_held(&ch->lock);
	for_each_probe(probe, ch->probes) {
		if (probe->state == SRP_PROBE_SENT && !probe->ordered &&
		    time_after(jiffies, probe->sent_at + age)) {
			*lun = probe->lun;
			*tag = probe->tag;
			return true;
		}
	}
	return false;
}

/* The target will not answer the probe @tag; or, if that is 0, any for @lun. */
void srp_probe_dropped(struct srp_channel *ch, u64 lun, u64 tag)
{
	struct srp_probe *probe;

	lockdep_assert_held(&ch->lock);
	if (!ch->probes)
		return;
	for_each_probe(probe, ch->probes) {
		if (probe->state == SRP_PROBE_SENT && probe->lun == lun &&
		    (!tag || probe->tag == tag)) {
			probe->state = SRP_PROBE_ANSWERED;
			notify_if_over(ch->probes, probe);
		}
	}
}

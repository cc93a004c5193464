// SPDX-License-Identifier: GPL-2.0
/* All is allocated at a login, and nothing for a command. */
#include "srp_control.h"
#include "srp_io.h"
#include "srp_pool.h"
#include "srp_probe.h"

static u32 mr_count(const struct srp_channel *ch)
{
	return ch->limits.queue_size * ch->limits.mrs;
}

static int alloc_missing_mrs(struct srp_channel *ch)
{
	u32 i;

	for (i = 0; i < mr_count(ch); i++) {
		struct ib_mr *mr = ch->mrs[i].mr ?:
				   ib_alloc_mr(ch->pd, ch->limits.mr_type, ch->limits.mr_pages);

		if (IS_ERR(mr))
			return PTR_ERR(mr);
		ch->mrs[i].mr = mr;
	}
	return 0;
}

static void free_mr(struct ib_reg_wr *reg)
{
	if (reg->mr)
		ib_dereg_mr(reg->mr);
	reg->mr = NULL;
}

static void free_slots(struct srp_channel *ch)
{
	u32 i;

	for (i = 0; ch->mrs && i < mr_count(ch); i++)
		free_mr(&ch->mrs[i]);
	srp_ring_free(&ch->control_ring);
	srp_ring_free(&ch->command_ring);
	kvfree(ch->slots);
	kvfree(ch->mrs);
	ch->slots = NULL;
	ch->mrs = NULL;
}

static void init_slots(struct srp_channel *ch)
{
	u32 i;

	for (i = 0; i < ch->limits.queue_size; i++) {
		struct srp_slot *slot = &ch->slots[i];

		slot->iu = srp_ring_buffer(&ch->command_ring, i);
		slot->mrs = &ch->mrs[i * ch->limits.mrs];
		slot->send_cqe.done = srp_io_sent;
		slot->send.opcode = IB_WR_SEND;
		slot->send.sg_list = slot->sges;
		slot->sges[0] = (struct ib_sge) { .addr = slot->iu.dma, .lkey = ch->lkey };
	}
	for (i = 0; i < SRP_CONTROL_IUS; i++) {
		ch->controls[i].cqe.done = srp_control_sent;
		ch->controls[i].iu = srp_ring_buffer(&ch->control_ring, i);
	}
}

static int alloc_slots(struct srp_channel *ch)
{
	u32 iu_len = SRP_TABLE_OFFSET + ch->limits.descriptors * sizeof(struct srp_direct_buf);

	ch->mrs = kvcalloc(mr_count(ch), sizeof(*ch->mrs), GFP_KERNEL);
	ch->slots = kvcalloc(ch->limits.queue_size, sizeof(*ch->slots), GFP_KERNEL);
	if (!ch->mrs || !ch->slots ||
	    srp_ring_alloc(&ch->command_ring, ch->device, ch->limits.queue_size, iu_len,
			   DMA_TO_DEVICE) ||
	    srp_ring_alloc(&ch->control_ring, ch->device, SRP_CONTROL_IUS, SRP_MIN_IU_LEN,
			   DMA_TO_DEVICE)) {
		free_slots(ch);
		return -ENOMEM;
	}
	init_slots(ch);
	return 0;
}

/* Give @ch what it lacks for its limits. Those that size it never change once this has run. */
int srp_pool_allocate(struct srp_channel *ch)
{
	return (ch->slots ? 0 : alloc_slots(ch)) ?: alloc_missing_mrs(ch) ?:
	       (ch->probes ? srp_probes_prepare(ch) : 0);
}

static void free_recvs(struct srp_channel *ch)
{
	srp_ring_free(&ch->recv_ring);
	kvfree(ch->recvs);
	ch->recvs = NULL;
	ch->recv_count = 0;
	ch->recv_len = 0;
}

static int alloc_recvs(struct srp_channel *ch, u32 count, u32 len)
{
	u32 i;

	free_recvs(ch);
	ch->recvs = kvcalloc(count, sizeof(*ch->recvs), GFP_KERNEL);
	if (!ch->recvs || srp_ring_alloc(&ch->recv_ring, ch->device, count, len, DMA_FROM_DEVICE))
		return -ENOMEM;
	for (i = 0; i < count; i++) {
		struct srp_buffer buffer = srp_ring_buffer(&ch->recv_ring, i);
		struct srp_recv *recv = &ch->recvs[i];

		recv->data = buffer.data;
		recv->cqe.done = srp_io_received;
		recv->sge = (struct ib_sge) { buffer.dma, len, ch->lkey };
		recv->wr.wr_cqe = &recv->cqe;
		recv->wr.sg_list = &recv->sge;
		recv->wr.num_sge = 1;
	}
	ch->recv_count = count;
	ch->recv_len = len;
	return 0;
}

/* Fill a new QP's receive queue, with buffers of at least @len bytes. */
int srp_pool_post_receives(struct srp_channel *ch, u32 len)
{
	u32 i, count = srp_channel_receives(ch);

	if ((ch->recv_count < count || ch->recv_len < len) && alloc_recvs(ch, count, len))
		return -ENOMEM;
	for (i = 0; i < count; i++)
		ch->recvs[i].wr.next = i + 1 < count ? &ch->recvs[i + 1].wr : NULL;
	ch->receiving = true;
	return ib_post_recv(ch->qp, &ch->recvs[0].wr, NULL);
}

/**
 * srp_pool_retire() - forget a closed connection
 * @ch: has given all its commands back
 *
 * A key belongs to the PD, so one that is still valid would work on the next
 * QP too. MRs that may be valid go, and idle ones stay.
 */
void srp_pool_retire(struct srp_channel *ch)
{
	u32 i;

	irq_poll_disable(&ch->after_pass);
	/* Its handler is over once we have had the lock. */
	scoped_guard(spinlock_bh, &ch->lock)
		irq_poll_enable(&ch->after_pass);
	for (i = 0; ch->slots && i < ch->limits.queue_size; i++) {
		struct srp_slot *slot = &ch->slots[i];

		while (slot->mrs_stale)
			free_mr(&slot->mrs[--slot->mrs_stale]);
	}
	for (i = 0; i < SRP_CONTROL_IUS; i++)
		ch->controls[i].busy = false;
	if (ch->probes)
		srp_probes_retire(ch);
}

static unsigned int default_channel_count(const struct ib_device *device)
{
	unsigned int count = srp_params.ch_count ?:
			     max_t(unsigned int, 4 * num_online_nodes(), device->num_comp_vectors);

	return min3(count, num_online_cpus(), (unsigned int)SRP_MAX_CHANNELS);
}

static int add_channel(struct srp_pool *pool, u32 port, u32 first_vector, bool polled,
		       struct srp_log *log)
{
	struct srp_channel *ch = kzalloc(sizeof(*ch), GFP_KERNEL);

	if (!ch)
		return -ENOMEM;
	srp_channel_init(ch);
	irq_poll_init(&ch->after_pass, 1, srp_io_after_pass);
	ch->invalidated_cqe.done = srp_io_invalidated;
	ch->device = pool->pd->device;
	ch->pd = pool->pd;
	ch->port = port;
	ch->comp_vector = (first_vector + pool->count) % ch->device->num_comp_vectors;
	ch->lkey = pool->pd->local_dma_lkey;
	ch->global_rkey = pool->pd->unsafe_global_rkey;
	ch->polled = polled;
	ch->log = log;
	pool->channels[pool->count++] = ch;
	pool->polled += polled;
	return pool->count == 1 ? srp_probes_create(ch) : 0;
}

/* As many channels as @options ask for, which stay empty until they log in. Or an ERR_PTR(). */
struct srp_pool *srp_pool_create(struct ib_device *device, u32 port,
				 const struct srp_options *options, bool global_rkey,
				 struct srp_log *log)
{
	unsigned int plain = options->ch_count ?: default_channel_count(device);
	unsigned int count = plain + options->poll_queues;
	struct srp_pool *pool = kzalloc(struct_size(pool, channels, count), GFP_KERNEL);
	int err;

	if (!pool)
		return ERR_PTR(-ENOMEM);
	pool->pd = ib_alloc_pd(device, global_rkey ? IB_PD_UNSAFE_GLOBAL_RKEY : 0);
	err = PTR_ERR_OR_ZERO(pool->pd);
	while (!err && pool->count < count)
		err = add_channel(pool, port, options->comp_vector, pool->count >= plain, log);
	if (!err)
		return pool;
	srp_pool_destroy(pool);
	return ERR_PTR(err);
}

/* Free a closed channel. Those after it move up. */
void srp_pool_remove(struct srp_pool *pool, unsigned int index)
{
	struct srp_channel *ch = pool->channels[index];

	pool->count--;
	pool->polled -= ch->polled;
	memmove(&pool->channels[index], &pool->channels[index + 1],
		(pool->count - index) * sizeof(ch));
	if (ch->probes)
		srp_probes_destroy(ch);
	free_recvs(ch);
	free_slots(ch);
	kfree(ch);
}

void srp_pool_destroy(struct srp_pool *pool)
{
	while (pool->count)
		srp_pool_remove(pool, pool->count - 1);
	if (!IS_ERR(pool->pd))
		ib_dealloc_pd(pool->pd);
	kfree(pool);
}

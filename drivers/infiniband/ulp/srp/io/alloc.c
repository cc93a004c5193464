// SPDX-License-Identifier: GPL-2.0
/* A channel's memory and MRs. All is allocated at a login, and nothing for a command. */
#include "io.h"

/* Room for a response with the longest sense data. No more is read of any IU. */
#define RECV_READ_LEN	512

static u32 srp_mrs_per_slot(const struct srp_channel *ch)
{
	return ch->limits.mrs + !!ch->limits.list_pages;
}

static u32 srp_mr_count(const struct srp_channel *ch)
{
	return ch->limits.queue_size * srp_mrs_per_slot(ch);
}

static void *srp_alloc_array(const struct srp_channel *ch, size_t count, size_t size)
{
	return kvzalloc_node(array_size(count, size), GFP_KERNEL, ch->node);
}

static struct ib_mr *srp_alloc_mr(struct srp_channel *ch, u32 index)
{
	if (ch->limits.list_pages && !(index % srp_mrs_per_slot(ch)))
		return ib_alloc_mr(ch->pd, IB_MR_TYPE_MEM_REG, ch->limits.list_pages);
	return ib_alloc_mr(ch->pd, ch->limits.mr_type, ch->limits.mr_pages);
}

static int srp_alloc_missing_mrs(struct srp_channel *ch)
{
	u32 i;

	for (i = 0; i < srp_mr_count(ch); i++) {
		struct ib_mr *mr = ch->mrs[i].mr ?: srp_alloc_mr(ch, i);

		if (IS_ERR(mr))
			return PTR_ERR(mr);
		ch->mrs[i].mr = mr;
	}
	return 0;
}

static void srp_free_mr(struct ib_reg_wr *reg)
{
	if (reg->mr)
		ib_dereg_mr(reg->mr);
	reg->mr = NULL;
}

static void srp_free_slots(struct srp_channel *ch)
{
	u32 i;

	for (i = 0; ch->mrs && i < srp_mr_count(ch); i++)
		srp_free_mr(&ch->mrs[i]);
	srp_bounce_free(ch);
	srp_ring_free(&ch->control_ring);
	srp_ring_free(&ch->command_ring);
	sbitmap_free(&ch->shared_slots);
	kvfree(ch->slots);
	kvfree(ch->mrs);
	ch->shared_slots = (struct sbitmap) {};
	ch->slots = NULL;
	ch->mrs = NULL;
}

static void srp_init_slots(struct srp_channel *ch)
{
	u32 i;

	for (i = 0; i < ch->limits.queue_size; i++) {
		struct srp_slot *slot = &ch->slots[i];

		slot->iu = srp_ring_buffer(&ch->command_ring, i);
		slot->own_mrs = &ch->mrs[i * srp_mrs_per_slot(ch)];
		slot->send_cqe.done = srp_send_done;
		slot->send.opcode = IB_WR_SEND;
		slot->send.sg_list = slot->sges;
		slot->sges[0].addr = slot->iu.dma;
		slot->sges[0].lkey = ch->lkey;
	}
	for (i = 0; i < SRP_CONTROL_IUS; i++) {
		ch->controls[i].cqe.done = srp_control_sent;
		ch->controls[i].iu = srp_ring_buffer(&ch->control_ring, i);
	}
}

static int srp_alloc_slots(struct srp_channel *ch)
{
	u32 table_len = ch->limits.descriptors * sizeof(struct srp_direct_buf);

	ch->mrs = srp_alloc_array(ch, srp_mr_count(ch), sizeof(*ch->mrs));
	ch->slots = srp_alloc_array(ch, ch->limits.queue_size, sizeof(*ch->slots));
	if (!ch->mrs || !ch->slots ||
	    sbitmap_init_node(&ch->shared_slots, ch->limits.queue_size, -1, GFP_KERNEL, ch->node,
			      false, true) ||
	    srp_ring_alloc(&ch->command_ring, ch->device, ch->node, ch->limits.queue_size,
			   SRP_TABLE_OFFSET + table_len, DMA_TO_DEVICE) ||
	    srp_ring_alloc(&ch->control_ring, ch->device, ch->node, SRP_CONTROL_IUS, SRP_MIN_IU_LEN,
			   DMA_TO_DEVICE)) {
		srp_free_slots(ch);
		return -ENOMEM;
	}
	srp_init_slots(ch);
	return 0;
}

/* Allocate what @ch lacks. The limits that size it never change once this has run. */
int srp_channel_allocate(struct srp_channel *ch)
{
	int err = (ch->slots ? 0 : srp_alloc_slots(ch)) ?: srp_alloc_missing_mrs(ch) ?:
		  (ch->internal ? srp_internal_prepare(ch) : 0);

	if (!err)
		srp_bounce_prepare(ch);
	return err;
}

static void srp_free_recvs(struct srp_channel *ch)
{
	srp_ring_free(&ch->recv_ring);
	srp_ring_free(&ch->recv_rest);
	kvfree(ch->recvs);
	ch->recvs = NULL;
	ch->recv_count = 0;
	ch->recv_len = 0;
}

/* Targets allow themselves IUs of 8 KiB, and send 36 bytes. */
static int srp_alloc_recvs(struct srp_channel *ch, u32 count, u32 len)
{
	u32 i, own = ch->limits.recv_sges > 1 ? min_t(u32, len, RECV_READ_LEN) : len;
	struct ib_sge rest = { .length = len - own, .lkey = ch->lkey };

	srp_free_recvs(ch);
	ch->recvs = srp_alloc_array(ch, count, sizeof(*ch->recvs));
	if (!ch->recvs ||
	    srp_ring_alloc(&ch->recv_ring, ch->device, ch->node, count, own, DMA_FROM_DEVICE))
		return -ENOMEM;
	if (rest.length) {
		if (srp_ring_alloc(&ch->recv_rest, ch->device, ch->node, 1, rest.length,
				   DMA_FROM_DEVICE))
			return -ENOMEM;
		rest.addr = srp_ring_buffer(&ch->recv_rest, 0).dma;
	}
	for (i = 0; i < count; i++) {
		struct srp_buffer buffer = srp_ring_buffer(&ch->recv_ring, i);
		struct srp_recv *recv = &ch->recvs[i];

		recv->data = buffer.data;
		recv->cqe.done = srp_recv_done;
		recv->sges[0] = (struct ib_sge) { buffer.dma, own, ch->lkey };
		recv->sges[1] = rest;
		recv->wr.wr_cqe = &recv->cqe;
		recv->wr.sg_list = recv->sges;
		recv->wr.num_sge = rest.length ? 2 : 1;
	}
	ch->recv_count = count;
	ch->recv_len = len;
	return 0;
}

/* Fill a new QP's receive queue, with buffers of at least @len bytes. */
int srp_channel_post_receives(struct srp_channel *ch, u32 len)
{
	u32 i, count = srp_channel_receives(ch);

	if ((ch->recv_count < count || ch->recv_len < len) && srp_alloc_recvs(ch, count, len))
		return -ENOMEM;
	for (i = 0; i < count; i++)
		ch->recvs[i].wr.next = i + 1 < count ? &ch->recvs[i + 1].wr : NULL;
	ch->receiving = true;
	return ib_post_recv(ch->qp, &ch->recvs[0].wr, NULL);
}

/**
 * srp_channel_retire() - forget a closed connection
 * @ch: has completed all of its commands
 *
 * A key belongs to the PD, so one that is still valid would work on the next
 * QP too. MRs that may be valid go, and idle ones stay.
 */
void srp_channel_retire(struct srp_channel *ch)
{
	u32 i;

	for (i = 0; ch->slots && i < ch->limits.queue_size; i++) {
		struct srp_slot *slot = &ch->slots[i];

		while (slot->mrs_stale)
			srp_free_mr(&slot->mrs[--slot->mrs_stale]);
	}
	for (i = 0; i < SRP_CONTROL_IUS; i++)
		ch->controls[i].busy = false;
	srp_bounce_retire(ch);
	if (ch->internal)
		srp_internal_retire(ch);
}

static unsigned int srp_default_channel_count(const struct ib_device *device)
{
	unsigned int count = srp_params.ch_count ?:
			     max_t(unsigned int, 4 * num_online_nodes(), device->num_comp_vectors);

	return min3(count, num_online_cpus(), (unsigned int)SRP_MAX_CHANNELS);
}

/* The node of the CPUs that blk-mq will give to @queue, as srp_map_queues() has it done. */
static int srp_node_of_queue(const struct blk_mq_queue_map *map, unsigned int queue)
{
	unsigned int cpu;

	for_each_online_cpu(cpu)
		if (map->mq_map[cpu] == queue)
			return cpu_to_node(cpu);
	return NUMA_NO_NODE;
}

/* What all channels of a pool are made from. */
struct srp_pool_spec {
	struct ib_device *device;
	u32 port, first_vector;
	unsigned int pd_flags;
	struct srp_owner *owner;
};

static int srp_add_channel(struct srp_pool *pool, const struct srp_pool_spec *spec, bool polled,
			   int node)
{
	struct srp_channel *ch = kzalloc_node(sizeof(*ch), GFP_KERNEL, node);
	struct ib_pd *pd = ch ? ib_alloc_pd(spec->device, spec->pd_flags) : ERR_PTR(-ENOMEM);

	if (IS_ERR(pd)) {
		kfree(ch);
		return PTR_ERR(pd);
	}
	srp_channel_init(ch);
	ch->invalidated_cqe.done = srp_inv_done;
	ch->device = spec->device;
	ch->pd = pd;
	ch->port = spec->port;
	ch->node = node;
	ch->comp_vector = (spec->first_vector + pool->count) % ch->device->num_comp_vectors;
	ch->lkey = pd->local_dma_lkey;
	ch->global_rkey = pd->unsafe_global_rkey;
	ch->polled = polled;
	ch->owner = spec->owner;
	pool->channels[pool->count++] = ch;
	pool->polled += polled;
	return pool->count == 1 ? srp_internal_create(ch) : 0;
}

static int srp_add_channels(struct srp_pool *pool, const struct srp_pool_spec *spec, bool polled,
			    unsigned int count)
{
	struct blk_mq_queue_map map = { .nr_queues = min(count, num_possible_cpus()) };
	unsigned int i;
	int err = 0;

	if (!count)
		return 0;
	map.mq_map = kcalloc(nr_cpu_ids, sizeof(*map.mq_map), GFP_KERNEL);
	if (!map.mq_map)
		return -ENOMEM;
	blk_mq_map_queues(&map);
	for (i = 0; !err && i < count; i++)
		err = srp_add_channel(pool, spec, polled, srp_node_of_queue(&map, i));
	kfree(map.mq_map);
	return err;
}

/* As many channels as @options ask for, which stay empty until they log in. Or an ERR_PTR(). */
struct srp_pool *srp_pool_create(struct ib_device *device, u32 port,
				 const struct srp_options *options, bool global_rkey,
				 struct srp_owner *owner)
{
	const struct srp_pool_spec spec = {
		.device = device,
		.port = port,
		.first_vector = options->comp_vector,
		.pd_flags = global_rkey ? IB_PD_UNSAFE_GLOBAL_RKEY : 0,
		.owner = owner,
	};
	unsigned int plain = options->ch_count ?: srp_default_channel_count(device);
	unsigned int count = plain + options->poll_queues;
	struct srp_pool *pool = kzalloc(struct_size(pool, channels, count), GFP_KERNEL);
	int err;

	if (!pool)
		return ERR_PTR(-ENOMEM);
	err = srp_add_channels(pool, &spec, false, plain) ?:
	      srp_add_channels(pool, &spec, true, options->poll_queues);
	if (!err)
		return pool;
	srp_pool_destroy(pool);
	return ERR_PTR(err);
}

/* Free a closed channel. The channels after it move up. */
void srp_pool_remove(struct srp_pool *pool, unsigned int index)
{
	struct srp_channel *ch = pool->channels[index];

	pool->count--;
	pool->polled -= ch->polled;
	memmove(&pool->channels[index], &pool->channels[index + 1],
		(pool->count - index) * sizeof(ch));
	if (ch->internal)
		srp_internal_destroy(ch);
	srp_free_recvs(ch);
	srp_free_slots(ch);
	ib_dealloc_pd(ch->pd);
	kfree(ch);
}

void srp_pool_destroy(struct srp_pool *pool)
{
	while (pool->count)
		srp_pool_remove(pool, pool->count - 1);
	kfree(pool);
}

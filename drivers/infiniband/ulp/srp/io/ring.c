// SPDX-License-Identifier: GPL-2.0
#include "io.h"

/* A reconnect has to work when memory is fragmented. */
#define CHUNK_LIMIT	(PAGE_SIZE << PAGE_ALLOC_COSTLY_ORDER)

static size_t srp_chunk_size(const struct srp_ring *ring)
{
	return (size_t)ring->per_chunk * ring->stride;
}

static void srp_free_chunk(const struct srp_ring *ring, const struct srp_buffer *chunk)
{
	free_pages((unsigned long)chunk->data, get_order(srp_chunk_size(ring)));
}

static int srp_add_chunk(struct srp_ring *ring)
{
	struct srp_buffer *chunk = &ring->chunks[ring->chunk_count];
	struct page *page = alloc_pages_node(ring->node, GFP_KERNEL | __GFP_ZERO | __GFP_COMP,
					     get_order(srp_chunk_size(ring)));

	if (!page)
		return -ENOMEM;
	chunk->data = page_address(page);
	chunk->dma = ib_dma_map_single(ring->device, chunk->data, srp_chunk_size(ring),
				       ring->direction);
	if (ib_dma_mapping_error(ring->device, chunk->dma)) {
		srp_free_chunk(ring, chunk);
		return -ENOMEM;
	}
	ring->chunk_count++;
	return 0;
}

/* @ring must be zeroed, and needs srp_ring_free() even if this fails. */
int srp_ring_alloc(struct srp_ring *ring, struct ib_device *device, int node, u32 count, u32 size,
		   enum dma_data_direction direction)
{
	int err = 0;

	ring->device = device;
	ring->direction = direction;
	ring->node = node;
	/* Buffers are synced one by one, so no two may share a cache line. */
	ring->stride = ALIGN(size, max(dma_get_cache_alignment(), L1_CACHE_BYTES));
	ring->per_chunk = clamp_t(u32, CHUNK_LIMIT / ring->stride, 1, count);
	ring->chunks = kvcalloc(DIV_ROUND_UP(count, ring->per_chunk), sizeof(*ring->chunks),
				GFP_KERNEL);
	if (!ring->chunks)
		return -ENOMEM;
	while (!err && ring->chunk_count * ring->per_chunk < count)
		err = srp_add_chunk(ring);
	return err;
}

void srp_ring_free(struct srp_ring *ring)
{
	u32 i;

	for (i = 0; i < ring->chunk_count; i++) {
		ib_dma_unmap_single(ring->device, ring->chunks[i].dma, srp_chunk_size(ring),
				    ring->direction);
		srp_free_chunk(ring, &ring->chunks[i]);
	}
	kvfree(ring->chunks);
	*ring = (struct srp_ring) {};
}

struct srp_buffer srp_ring_buffer(const struct srp_ring *ring, u32 index)
{
	const struct srp_buffer *chunk = &ring->chunks[index / ring->per_chunk];
	u32 offset = index % ring->per_chunk * ring->stride;

	return (struct srp_buffer) { chunk->data + offset, chunk->dma + offset };
}

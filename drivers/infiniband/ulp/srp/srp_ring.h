/* SPDX-License-Identifier: GPL-2.0 */
/* Equal IU buffers, packed into a few DMA mappings that last as long as the channel. */
#ifndef SRP_RING_H
#define SRP_RING_H

#include <rdma/ib_verbs.h>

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

#endif

/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SOFTIB_PROFILE_H
#define SOFTIB_PROFILE_H

#include <linux/types.h>
#include <rdma/ib_user_ioctl_verbs.h>

/* How long things take. Documentation/softib.rst says how they add up. */
struct softib_costs {
	u32 create_mr_us, destroy_mr_us, firmware_us;
	u32 doorbell_ns, fetch_ns, wire_ns, byte_ps;
	u32 register_ns, register_gaps_ns, invalidate_ns;
	u32 ack_timeout_floor_ms;
};

/* The ways in which real devices differ. */
struct softib_profile {
	const char *name;
	enum rdma_driver_id driver_id;
	u8 ports;
	u8 vectors;
	u8 max_sge;
	u16 pkeys;
	u16 max_wr;
	u16 min_inline, max_inline;
	u16 mr_pages;		/* 0: no fast registration */
	u32 max_mrs;
	bool gaps;
	bool drops_inline;	/* sends an empty message in place of inline data */
	bool harsh;		/* flushes late, and does not clean the CQ of a destroyed QP */
	enum { SOFTIB_DMA_VIRTUAL, SOFTIB_DMA_IOMMU, SOFTIB_DMA_DIRECT } dma;
	const struct softib_costs *costs;	/* NULL: all is free */
};

bool softib_get_profile(struct softib_profile *profile, const char *name);

#endif

// SPDX-License-Identifier: GPL-2.0
/* The kinds of HCA that softib can play. Sources are in drivers/infiniband of Linux 6.12. */
#include <linux/kernel.h>
#include <linux/string.h>

#include "profile.h"

/* A model of a ConnectX at 100 Gb/s. None of it was measured. */
static const struct softib_costs connectx_costs = {
	/* Derived from the times in Linux commit dd1b913fb0d0. */
	.create_mr_us = 230,
	.destroy_mr_us = 160,
	/* A guess, between 0.2 and 1 ms. */
	.firmware_us = 500,
	/* Guesses, which add up to about a microsecond for a small inline SEND. */
	.doorbell_ns = 300,
	.fetch_ns = 500,
	.wire_ns = 600,
	/* 100 Gb/s. */
	.byte_ps = 80,
	/* Guesses, between 1 and 3 us. */
	.register_ns = 2000,
	.invalidate_ns = 2000,
	/* A quarter more: the worst case in Linux commit de0ae958deb5. */
	.register_gaps_ns = 2500,
	/* Reported by users, and not confirmed: a guess. */
	.ack_timeout_floor_ms = 500,
};

static const struct softib_profile base = {
	/* rdma-core picks its provider by this. QIB's, with user ABI 1, needs only system calls. */
	.driver_id = RDMA_DRIVER_QIB,
	.ports = 1,
	.vectors = 4,
	.max_sge = 8,
	.pkeys = 32,
	.max_wr = 16384,
	.max_inline = 128,
	.mr_pages = 512,
	.max_mrs = 0xffffff,
};

static void as_default(struct softib_profile *profile)
{
}

static void as_one_pkey(struct softib_profile *profile)
{
	profile->pkeys = 1;
}

static void as_dual_port(struct softib_profile *profile)
{
	profile->ports = 2;
}

static void as_small(struct softib_profile *profile)
{
	profile->vectors = 1;
	profile->max_sge = 1;
	profile->max_wr = 256;
	profile->mr_pages = 16;
}

static void as_gaps(struct softib_profile *profile)
{
	profile->gaps = true;
}

static void as_no_fast_reg(struct softib_profile *profile)
{
	profile->max_sge = 2;
	profile->mr_pages = 0;
}

static void as_iommu(struct softib_profile *profile)
{
	profile->dma = SOFTIB_DMA_IOMMU;
}

static void as_direct_dma(struct softib_profile *profile)
{
	profile->dma = SOFTIB_DMA_DIRECT;
}

static void as_connectx(struct softib_profile *profile)
{
	profile->costs = &connectx_costs;
	profile->gaps = true;		/* hw/mlx5/main.c */
	profile->vectors = 63;		/* a guess: 64 for a function, less one for events */
	profile->min_inline = 56;	/* what an SRP QP gets unasked from hw/mlx5/qp.c */
	profile->max_inline = 512;	/* a guess */
	profile->max_mrs = 1 << 19;	/* mlx4's default profile, in its main.c */
}

static void as_harsh(struct softib_profile *profile)
{
	profile->harsh = true;
}

/* hw/bnxt_re/ib_verbs.c copies inline data to a field that qplib_fp.c never reads. */
static void as_broken_inline(struct softib_profile *profile)
{
	profile->driver_id = RDMA_DRIVER_BNXT_RE;
	profile->drops_inline = true;
}

static const struct {
	const char *name;
	void (*change)(struct softib_profile *profile);
} kinds[] = {
	{ "default", as_default },
	{ "one-pkey", as_one_pkey },
	{ "dual-port", as_dual_port },
	{ "small", as_small },
	{ "gaps", as_gaps },
	{ "no-fast-reg", as_no_fast_reg },
	{ "iommu", as_iommu },
	{ "direct-dma", as_direct_dma },
	{ "connectx", as_connectx },
	{ "harsh", as_harsh },
	{ "broken-inline", as_broken_inline },
};

bool softib_get_profile(struct softib_profile *profile, const char *name)
{
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(kinds); i++) {
		if (strcasecmp(name, kinds[i].name))
			continue;
		*profile = base;
		profile->name = kinds[i].name;
		kinds[i].change(profile);
		return true;
	}
	return false;
}

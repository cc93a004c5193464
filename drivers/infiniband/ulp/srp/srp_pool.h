/* SPDX-License-Identifier: GPL-2.0 */
/* What is dear to make and so outlives a session: the PD, and each channel's rings and MRs. */
#ifndef SRP_POOL_H
#define SRP_POOL_H

#include "srp_channel.h"

struct srp_pool {
	struct ib_pd *pd;		/* our own, so that no other target can use our rkeys */
	/* One channel for each hardware queue. Polled ones come last. */
	unsigned int count, polled;
	struct srp_channel *channels[];
};

struct srp_pool *srp_pool_create(struct ib_device *device, u32 port,
				 const struct srp_options *options, bool global_rkey,
				 struct srp_log *log);
void srp_pool_remove(struct srp_pool *pool, unsigned int index);
void srp_pool_destroy(struct srp_pool *pool);

int srp_pool_allocate(struct srp_channel *ch);
int srp_pool_post_receives(struct srp_channel *ch, u32 len);
void srp_pool_retire(struct srp_channel *ch);

#endif

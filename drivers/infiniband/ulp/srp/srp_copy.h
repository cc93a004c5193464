/* SPDX-License-Identifier: GPL-2.0 */
/* Small reads that land in a buffer of their slot's own, and are copied out. */
#ifndef SRP_COPY_H
#define SRP_COPY_H

#include "srp_channel.h"

void srp_copies_prepare(struct srp_channel *ch);
void srp_copies_retire(struct srp_channel *ch);
void srp_copies_free(struct srp_channel *ch);

/* These are called with the channel's lock held. */
void srp_copies_start(struct srp_channel *ch);
void srp_copies_distrust(struct srp_channel *ch);
bool srp_copy_out(struct srp_channel *ch, struct srp_slot *slot);
void srp_copy_end(struct srp_channel *ch, const struct srp_slot *slot);

bool srp_copy_offer(struct srp_channel *ch, struct srp_slot *slot,
		    struct srp_direct_buf *descriptor);

/* Whether the key that srp_copy_offer() gave, without the lock, is still the one to use. */
static inline bool srp_copy_is_current(const struct srp_channel *ch, const struct srp_slot *slot)
{
	return ch->copies.state == SRP_COPIES_OPEN && slot->copy_key == ch->copies.key;
}

#endif

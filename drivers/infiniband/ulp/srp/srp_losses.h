/* SPDX-License-Identifier: GPL-2.0 */
/* When a host has lost its connection, why, and for how long. */
#ifndef SRP_LOSSES_H
#define SRP_LOSSES_H

#include "srp_options.h"

/* Their lines fit in a page. */
#define SRP_LOSSES_KEPT	16

struct srp_loss_entry {
	time64_t time;
	u64 began_ms, length_ms;	/* by the boot clock, which nobody sets */
	bool ongoing;
	char cause[SRP_MESSAGE_LEN];
};

struct srp_losses {
	/* Guards the rest. Taken in process context, and last. */
	spinlock_t lock;
	u64 count;
	u64 ended_ms;			/* the lengths of all that are over */
	struct srp_loss_entry entries[SRP_LOSSES_KEPT];
};

void srp_losses_init(struct srp_losses *losses);
void srp_losses_begin(struct srp_losses *losses, const char *cause);
void srp_losses_end(struct srp_losses *losses);
u64 srp_losses_total_ms(struct srp_losses *losses);
int srp_losses_show(struct srp_losses *losses, char *page);

#endif

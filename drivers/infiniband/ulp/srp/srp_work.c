// SPDX-License-Identifier: GPL-2.0
#include "srp_work.h"

struct workqueue_struct *srp_wq[SRP_WQ_COUNT];

/* Needs srp_workqueues_destroy() even if it fails. */
int srp_workqueues_create(void)
{
	static const char *const names[SRP_WQ_COUNT] = {
		"remove", "scan", "state", "login", "timer"
	};
	int i;

	for (i = 0; i < SRP_WQ_COUNT; i++) {
		unsigned int flags = WQ_UNBOUND | (i >= SRP_WQ_STATE ? WQ_MEM_RECLAIM : 0);

		srp_wq[i] = alloc_workqueue("srp_%s", flags, WQ_MAX_ACTIVE, names[i]);
		if (!srp_wq[i])
			return -ENOMEM;
	}
	return 0;
}

void srp_workqueues_destroy(void)
{
	int i;

	for (i = 0; i < SRP_WQ_COUNT && srp_wq[i]; i++)
		destroy_workqueue(srp_wq[i]);
}

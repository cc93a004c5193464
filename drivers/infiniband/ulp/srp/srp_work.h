/* SPDX-License-Identifier: GPL-2.0 */
/* The module's workqueues. */
#ifndef SRP_WORK_H
#define SRP_WORK_H

#include <linux/workqueue.h>

/* Work on one of these may wait for work on a later one, so a full queue cannot deadlock. */
enum {
	SRP_WQ_REMOVE,
	SRP_WQ_SCAN,
	SRP_WQ_STATE,
	SRP_WQ_LOGIN,
	SRP_WQ_TIMER,
	SRP_WQ_COUNT,
};

extern struct workqueue_struct *srp_wq[SRP_WQ_COUNT];

int srp_workqueues_create(void);
void srp_workqueues_destroy(void);

#endif

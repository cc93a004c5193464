/* SPDX-License-Identifier: GPL-2.0 */
/* The module's workqueues. */
#ifndef SRP_WORK_H
#define SRP_WORK_H

#include <linux/sched/mm.h>
#include <linux/workqueue.h>

/*
 * Work on one of these may wait for work on a later one, so a full queue cannot deadlock.
 * From SRP_WQ_STATE on, they bring a disk back that reclaim may be waiting for. So they have
 * a rescuer, allocate under srp_memory_enter(), and wait for no work on the system's queues.
 */
enum {
	SRP_WQ_REMOVE,
	SRP_WQ_SCAN,
	SRP_WQ_STATE,
	SRP_WQ_LOGIN,
	SRP_WQ_TIMER,
	SRP_WQ_COUNT,
};

extern struct workqueue_struct *srp_wq[SRP_WQ_COUNT];

struct srp_memory_scope {
	unsigned int noio, noreclaim;
	bool reserves;
};

/*
 * If all that can be reclaimed has to be written through us, an allocation that may start no
 * I/O just waits for ever. With @reserves it waits for nothing: it succeeds or it fails.
 */
static inline struct srp_memory_scope srp_memory_enter(bool reserves)
{
	struct srp_memory_scope scope = { .noio = memalloc_noio_save(), .reserves = reserves };

	if (reserves)
		scope.noreclaim = memalloc_noreclaim_save();
	return scope;
}

static inline void srp_memory_leave(struct srp_memory_scope scope)
{
	if (scope.reserves)
		memalloc_noreclaim_restore(scope.noreclaim);
	memalloc_noio_restore(scope.noio);
}

int srp_workqueues_create(void);
void srp_workqueues_destroy(void);

#endif

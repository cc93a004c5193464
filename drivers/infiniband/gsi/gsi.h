/* SPDX-License-Identifier: GPL-2.0 */
/* Private to ib_gsi and ib_gsi_pool. The symbols that are exported for this may change. */
#ifndef GSI_H
#define GSI_H

#include <rdma/ib_gsi.h>

#define GSI_MAX_RUNNING_HANDLERS	16

static inline bool gsi_same_partition(u16 a, u16 b)
{
	return (a & IB_DEFAULT_PKEY_PARTIAL) && !((a ^ b) & IB_DEFAULT_PKEY_PARTIAL);
}

/* Asks the device, because ib_core's cache learns of a change some time after the port. */
static inline bool gsi_index_holds(struct ib_device *device, u32 port, u16 index, u16 pkey)
{
	u16 entry;

	return !ib_query_pkey(device, port, index, &entry) && gsi_same_partition(entry, pkey);
}

/* dispatch.c */

/* A request, and what its receiver knows about it. */
struct gsi_arrival {
	const struct ib_mad *mad;
	u16 pkey;
	u16 slid;
	const struct ib_redirect *moved_to;	/* NULL if it is served where it arrived */
};

bool gsi_class_is_valid(const struct ib_gsi_class *class);
void gsi_init_mad(struct ib_mad *mad, const struct ib_gsi_class *class);
bool gsi_dispatch(const struct ib_gsi_class *class, void *context,
		  const struct gsi_arrival *arrival, struct ib_mad *reply);

/* service.c */

/* Says where else a service answers in a partition, or returns an error. It may sleep. */
struct gsi_redirector {
	int (*locate)(struct gsi_redirector *redirector, u16 pkey, struct ib_redirect *to);
};

struct ib_gsi_service {
	const struct ib_gsi_class *class;
	void *context;
	struct ib_mad_agent *agent;
	struct workqueue_struct *workqueue;
	struct device *dev;
	int number;

	spinlock_t lock;		/* guards the rest */
	bool closing;
	unsigned int pending;
	struct ib_gsi_stats stats;
	struct gsi_redirector __rcu *redirector;	/* read under SRCU alone */
};

int __ib_gsi_set_redirector(struct ib_gsi_service *service, struct gsi_redirector *redirector);
bool __ib_gsi_serve(struct ib_gsi_service *service, const struct gsi_arrival *arrival,
		    struct ib_mad *reply);
void __ib_gsi_count_reply(struct ib_gsi_service *service, int err);

/* sysfs.c */

extern struct class gsi_sysfs_class;
int gsi_sysfs_add(struct ib_gsi_service *service);
void gsi_sysfs_remove(struct ib_gsi_service *service);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* A local port: a folder in /sys/class/infiniband_srp, and the targets added through it. */
#ifndef SRP_PORT_H
#define SRP_PORT_H

#include <rdma/ib_verbs.h>

#define SRP_MAX_TARGETS		512	/* per port */
#define SRP_HISTORY_LINES	16

struct srp_target;

struct srp_port {
	struct device dev;
	struct ib_device *device;
	u32 num;
	struct ib_event_handler events;
	struct list_head device_entry;

	/* Guards the fields below. Never taken in an interrupt; nests outside target->lock. */
	spinlock_t lock;
	bool closing;
	struct list_head targets;
	char *history[SRP_HISTORY_LINES];
	unsigned int history_next;
	/* Woken when a target has left, or has finished its first login. */
	wait_queue_head_t wait;
};

int srp_ports_register(void);
void srp_ports_unregister(void);
void srp_port_forget(struct srp_target *target);
__printf(2, 3) void srp_port_record(struct srp_port *port, const char *format, ...);

#endif

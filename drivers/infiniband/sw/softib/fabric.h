/* SPDX-License-Identifier: GPL-2.0 */
/* Nodes, ports, cables and the packets that travel between them. */
#ifndef SOFTIB_FABRIC_H
#define SOFTIB_FABRIC_H

#include <rdma/ib_smi.h>

#include "packet.h"

#define SOFTIB_MAX_HCAS		32
#define SOFTIB_HCA_PORTS	2	/* at most */
#define SOFTIB_LIDS		1024
#define SOFTIB_PKEYS		32	/* one block of the P_Key table */
/* Locally administered, and not starting with 0x02, which ib_cm reserves in service IDs. */
#define SOFTIB_OUI		0x065100

/*
 * The one lock of the fabric. It guards every node, port, QP, CQ and MR, and
 * the packet log. Consumers are never called with it held.
 */
extern spinlock_t softib_lock;

struct softib_hca;

struct softib_port {
	struct softib_node *node;
	struct softib_port *peer;	/* the other end of the cable, if any */
	u8 num;
	bool silent;			/* the link looks up but loses every packet */
	struct ib_port_info info;
	__be64 guid;
	__be16 pkeys[SOFTIB_PKEYS];
	u8 sl_to_vl[8];
	ktime_t out_free_at, in_free_at;	/* when timed QPs will have left the link idle */
};

struct softib_node {
	struct softib_hca *hca;		/* NULL in the switch */
	__be64 guid;
	char desc[IB_DEVICE_NODE_DESC_MAX];
	u8 port_count;
	u16 pkey_count;
	struct softib_port *ports;	/* by number; only the switch uses port 0 */
};

struct softib_switch {
	struct softib_node node;
	struct softib_port ports[SOFTIB_MAX_HCAS * SOFTIB_HCA_PORTS + 2];
	struct softib_port *uplink;	/* the last port, or NULL */
	struct softib_port far_end;	/* stands for the other machine */
	unsigned int first_hca;
	u8 forwarding[SOFTIB_LIDS];
	__be16 top_lid;
	u8 life_time;
	/* Changes of a link; and of those, how many the SM has read of, and cleared. */
	u32 changes, changes_read, changes_cleared;
};

extern struct softib_switch softib_switch;

/* What became of a packet. All but the first two mean that it was dropped. */
enum softib_fate {
	SOFTIB_DELIVERED,
	SOFTIB_FORWARDED,
	SOFTIB_LINK_DOWN,
	SOFTIB_LOST,
	SOFTIB_NO_ROUTE,
	SOFTIB_BAD_LID,
	SOFTIB_BAD_GID,
	SOFTIB_BAD_PKEY,
	SOFTIB_BAD_QKEY,
	SOFTIB_NO_QP,
	SOFTIB_NO_BUFFER,
	SOFTIB_TOO_LONG,
};

static inline enum ib_port_state softib_port_state(const struct softib_port *port)
{
	return port->info.linkspeed_portstate & 0xf;
}

static inline u16 softib_port_lid(const struct softib_port *port)
{
	return be16_to_cpu(port->info.lid);
}

/* The bits of a LID that select a path, not a port. */
static inline u16 softib_path_mask(const struct softib_port *port)
{
	return BIT(port->info.mkeyprot_resv_lmc & 7) - 1;
}

static inline bool softib_lid_is_remote(u16 lid)
{
	return softib_switch.uplink && lid < SOFTIB_LIDS &&
	       softib_switch.forwarding[lid] == softib_switch.uplink->num;
}

void softib_fabric_init(unsigned int first, unsigned int hcas);
void softib_fabric_add_uplink(void);
void softib_port_init(struct softib_node *node, u8 num, __be64 guid);
void softib_port_set_state(struct softib_port *port, enum ib_port_state state);
void softib_port_event(struct softib_port *port, enum ib_event_type type);
void softib_address(struct softib_packet *packet, struct softib_port *from,
		    const struct rdma_ah_attr *to);
void softib_smp_packet(struct softib_packet *packet, struct softib_port *from, u16 slid, u16 dlid,
		       struct ib_smp *smp);
enum softib_fate softib_route(struct softib_packet *packet);
bool softib_pkeys_match(u16 a, u16 b);
void softib_count_violation(__be16 *counter);

#endif

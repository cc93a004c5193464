/* SPDX-License-Identifier: GPL-2.0 */
/* Nodes, ports, cables and the packets that travel between them. */
#ifndef SOFTIB_FABRIC_H
#define SOFTIB_FABRIC_H

#include <rdma/ib_smi.h>
#include <rdma/ib_verbs.h>

#define SOFTIB_MAX_HCAS		32
#define SOFTIB_HCA_PORTS	2	/* at most */
#define SOFTIB_LIDS		1024
#define SOFTIB_PKEYS		32	/* one block of the P_Key table */
#define SOFTIB_MTU		4096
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
	struct softib_port ports[SOFTIB_MAX_HCAS * SOFTIB_HCA_PORTS + 1];
	u8 forwarding[SOFTIB_LIDS];
	__be16 top_lid;
	u8 life_time;
	bool port_changed;
};

extern struct softib_switch softib_switch;

/* What became of a packet. All but the first mean that it was dropped. */
enum softib_fate {
	SOFTIB_DELIVERED,
	SOFTIB_LINK_DOWN,
	SOFTIB_LOST,
	SOFTIB_NO_ROUTE,
	SOFTIB_BAD_LID,
	SOFTIB_BAD_GID,
	SOFTIB_BAD_PKEY,
	SOFTIB_BAD_QKEY,
	SOFTIB_NO_QP,
	SOFTIB_NO_BUFFER,
};

/* One message. The fabric does not cut RC messages into MTU-sized pieces. */
struct softib_packet {
	struct softib_port *from;
	struct softib_port *to;		/* set by routing */
	u16 slid, dlid, pkey;
	u8 sl;
	u8 opcode;			/* IB_OPCODE_* */
	u8 syndrome;			/* of an acknowledgment */
	bool solicited;
	bool has_grh;
	struct ib_grh grh;
	u32 src_qpn, dest_qpn, psn, qkey;
	u32 rkey;
	u64 remote_addr;
	u32 length;
	void *data;			/* the first @data_len bytes of the payload */
	u32 data_len;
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

void softib_fabric_init(unsigned int hcas);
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

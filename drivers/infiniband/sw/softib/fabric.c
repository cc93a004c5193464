// SPDX-License-Identifier: GPL-2.0
/* The cables and the switch: where a packet ends up, if anywhere. */
#include <rdma/ib_pack.h>

#include "fabric.h"
#include "verbs.h"
#include "wire.h"

#define GRH_VERSION		6
#define GRH_NEXT_HEADER_BTH	0x1b

DEFINE_SPINLOCK(softib_lock);
struct softib_switch softib_switch;

void softib_port_event(struct softib_port *port, enum ib_event_type type)
{
	struct ib_event event = { .event = type, .element.port_num = port->num };

	if (!port->node->hca || port->node->hca->leaving)
		return;
	event.device = &port->node->hca->ibdev;
	ib_dispatch_event(&event);
}

void softib_port_set_state(struct softib_port *port, enum ib_port_state state)
{
	enum ib_port_state old = softib_port_state(port);
	u8 physical = state == IB_PORT_DOWN ? IB_PORT_PHYS_STATE_POLLING :
					      IB_PORT_PHYS_STATE_LINK_UP;

	port->info.linkspeed_portstate = (port->info.linkspeed_portstate & 0xf0) | state;
	port->info.portphysstate_linkdown = physical << 4 | IB_PORT_PHYS_STATE_POLLING;
	if (old != state && (old == IB_PORT_ACTIVE || state == IB_PORT_ACTIVE))
		softib_port_event(port, old == IB_PORT_ACTIVE ? IB_EVENT_PORT_ERR :
								IB_EVENT_PORT_ACTIVE);
}

/* A 4x QDR port with one data VL and no cable. */
void softib_port_init(struct softib_node *node, u8 num, __be64 guid)
{
	struct softib_port *port = &node->ports[num];

	*port = (struct softib_port) {
		.node = node,
		.num = num,
		.guid = guid,
		.pkeys = { cpu_to_be16(IB_DEFAULT_PKEY_FULL) },
		.info = {
			.gid_prefix = cpu_to_be64(0xfe80ULL << 48),
			.cap_mask = cpu_to_be32(IB_PORT_TRAP_SUP | IB_PORT_SL_MAP_SUP |
						IB_PORT_SYS_IMAGE_GUID_SUP |
						IB_PORT_CLIENT_REG_SUP),
			.link_width_enabled = IB_WIDTH_1X | IB_WIDTH_4X,
			.link_width_supported = IB_WIDTH_1X | IB_WIDTH_4X,
			.link_width_active = IB_WIDTH_4X,
			.linkspeed_portstate = 7 << 4,
			.linkspeedactive_enabled = IB_SPEED_QDR << 4 | 7,
			.neighbormtu_mastersmsl = IB_MTU_4096 << 4,
			.vlcap_inittype = 1 << 4,
			.inittypereply_mtucap = IB_MTU_4096,
			.operationalvl_pei_peo_fpi_fpo = 1 << 4,
			.guid_cap = 1,
			.resv_resptimevalue = 16,
		},
	};
	softib_port_set_state(port, IB_PORT_DOWN);
}

void softib_fabric_init(unsigned int first, unsigned int hcas)
{
	struct softib_node *node = &softib_switch.node;
	unsigned int i;

	softib_switch.first_hca = first;
	node->guid = cpu_to_be64((u64)SOFTIB_OUI << 40 | 0xff00 | first);
	strscpy(node->desc, "softib switch", sizeof(node->desc));
	node->port_count = hcas * SOFTIB_HCA_PORTS;
	node->pkey_count = SOFTIB_PKEYS;
	node->ports = softib_switch.ports;
	for (i = 0; i <= node->port_count; i++)
		softib_port_init(node, i, node->guid);
	softib_port_set_state(&node->ports[0], IB_PORT_ACTIVE);
	memset(softib_switch.forwarding, 0xff, sizeof(softib_switch.forwarding));
}

void softib_fabric_add_uplink(void)
{
	struct softib_node *node = &softib_switch.node;

	softib_port_init(node, ++node->port_count, node->guid);
	softib_switch.uplink = &node->ports[node->port_count];
	/* Each machine judges a packet by its own end of the cable. */
	softib_switch.far_end = *softib_switch.uplink;
	softib_port_set_state(&softib_switch.far_end, IB_PORT_ACTIVE);
}

/* Fill in the routing headers of a packet whose length is known. */
void softib_address(struct softib_packet *packet, struct softib_port *from,
		    const struct rdma_ah_attr *to)
{
	const struct ib_global_route *route = rdma_ah_read_grh(to);

	packet->from = from;
	packet->slid = softib_port_lid(from) | (rdma_ah_get_path_bits(to) & softib_path_mask(from));
	packet->dlid = rdma_ah_get_dlid(to);
	packet->sl = rdma_ah_get_sl(to);
	packet->has_grh = rdma_ah_get_ah_flags(to) & IB_AH_GRH;
	if (!packet->has_grh)
		return;
	packet->grh = (struct ib_grh) {
		.version_tclass_flow = cpu_to_be32(GRH_VERSION << 28 | route->traffic_class << 20 |
						   (route->flow_label & IB_GRH_FLOWLABEL_MASK)),
		.paylen = cpu_to_be16(IB_BTH_BYTES + IB_DETH_BYTES + ALIGN(packet->length, 4) + 4),
		.next_hdr = GRH_NEXT_HEADER_BTH,
		.hop_limit = route->hop_limit,
		.sgid.global = { from->info.gid_prefix, from->guid },
		.dgid = route->dgid,
	};
}

void softib_smp_packet(struct softib_packet *packet, struct softib_port *from, u16 slid, u16 dlid,
		       struct ib_smp *smp)
{
	*packet = (struct softib_packet) {
		.from = from,
		.slid = slid,
		.dlid = dlid,
		.pkey = IB_DEFAULT_PKEY_FULL,
		.opcode = IB_OPCODE_UD_SEND_ONLY,
		.length = sizeof(*smp),
		.data = smp,
		.data_len = sizeof(*smp),
	};
}

/* The same partition, and at least one full member. */
bool softib_pkeys_match(u16 a, u16 b)
{
	return (a & 0x7fff) && (a & 0x7fff) == (b & 0x7fff) && ((a | b) & 0x8000);
}

void softib_count_violation(__be16 *counter)
{
	if (*counter != cpu_to_be16(U16_MAX))
		be16_add_cpu(counter, 1);
}

static bool owns_lid(const struct softib_port *port, u16 lid)
{
	return lid && (lid & ~softib_path_mask(port)) == softib_port_lid(port);
}

static bool fits_port(const struct softib_packet *packet, const struct softib_port *port)
{
	u32 payload = packet->mtu ? min_t(u32, packet->length, packet->mtu) : packet->length;
	u8 mtu = min(port->info.neighbormtu_mastersmsl >> 4, port->info.inittypereply_mtucap & 0xf);

	return payload <= 128U << max_t(u8, mtu, IB_MTU_256);
}

/* Move the packet out of @port, to the other end of the cable. */
static enum softib_fate cross_link(struct softib_packet *packet, const struct softib_port *port)
{
	if (!port->peer)
		return SOFTIB_LINK_DOWN;
	if (port->silent || port->peer->silent)
		return SOFTIB_LOST;
	/* Until the SM has set a link up, it carries only the SM's own packets. */
	if (packet->dest_qpn && (softib_port_state(port) != IB_PORT_ACTIVE ||
				 softib_port_state(port->peer) < IB_PORT_ARMED))
		return SOFTIB_LINK_DOWN;
	if (!fits_port(packet, port) || !fits_port(packet, port->peer))
		return SOFTIB_TOO_LONG;
	packet->to = port->peer;
	if (port != softib_switch.uplink)
		return SOFTIB_DELIVERED;
	softib_wire_send(packet);
	return SOFTIB_FORWARDED;
}

/* The switch's part in directed routing (IBA 14.2.2). */
static enum softib_fate forward_directed(struct softib_packet *packet)
{
	struct ib_smp *smp = packet->data;
	u8 out;

	if (smp->hop_cnt >= IB_SMP_MAX_PATH_HOPS || !smp->hop_ptr || smp->hop_ptr > smp->hop_cnt)
		return SOFTIB_NO_ROUTE;
	if (ib_get_smp_direction(smp)) {
		out = smp->return_path[--smp->hop_ptr];
	} else {
		smp->return_path[smp->hop_ptr] = packet->to->num;
		if (smp->hop_ptr == smp->hop_cnt)
			return SOFTIB_DELIVERED;
		out = smp->initial_path[++smp->hop_ptr];
	}
	if (out > softib_switch.node.port_count)
		return SOFTIB_NO_ROUTE;
	return cross_link(packet, &softib_switch.ports[out]);
}

static enum softib_fate forward_by_lid(struct softib_packet *packet)
{
	u8 out;

	if (packet->dlid > be16_to_cpu(softib_switch.top_lid))
		return SOFTIB_NO_ROUTE;
	/* Two switches whose tables disagree would pass it back and forth for ever. */
	if (packet->from == &softib_switch.far_end && softib_lid_is_remote(packet->dlid))
		return SOFTIB_NO_ROUTE;
	out = softib_switch.forwarding[packet->dlid];
	if (out > softib_switch.node.port_count)
		return SOFTIB_NO_ROUTE;
	return out ? cross_link(packet, &softib_switch.ports[out]) : SOFTIB_DELIVERED;
}

static enum softib_fate check_arrival(const struct softib_packet *packet)
{
	const struct softib_port *port = packet->to->node->hca ? packet->to : softib_switch.ports;

	if (!owns_lid(port, packet->dlid))
		return SOFTIB_BAD_LID;
	if (packet->has_grh && (packet->grh.dgid.global.interface_id != port->guid ||
				packet->grh.dgid.global.subnet_prefix != port->info.gid_prefix))
		return SOFTIB_BAD_GID;
	return SOFTIB_DELIVERED;
}

/* Carry a packet to a port, which is left in packet->to. For the switch, that is the way in. */
enum softib_fate softib_route(struct softib_packet *packet)
{
	struct softib_port *from = packet->from;
	bool directed = !packet->dest_qpn && packet->dlid == be16_to_cpu(IB_LID_PERMISSIVE);
	enum softib_fate fate;

	lockdep_assert_held(&softib_lock);
	packet->to = from;
	if (from->node->hca || from == &softib_switch.far_end) {
		if (from->node->hca && owns_lid(from, packet->dlid))
			return !packet->dest_qpn || softib_port_state(from) == IB_PORT_ACTIVE ?
			       check_arrival(packet) : SOFTIB_LINK_DOWN;
		fate = cross_link(packet, from);
		if (fate)
			return fate;
		if (directed)
			return forward_directed(packet);
	} else if (directed) {
		return cross_link(packet, from);
	}
	return forward_by_lid(packet) ?: check_arrival(packet);
}

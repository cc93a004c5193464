// SPDX-License-Identifier: GPL-2.0
/* The subnet management agent of every node: what the SM reads and sets (IBA 14.2.5). */
#include "sma.h"

#define BAD_VALUE		IB_MGMT_MAD_STATUS_INVALID_ATTRIB_VALUE
#define UNSUPPORTED		IB_MGMT_MAD_STATUS_UNSUPPORTED_METHOD_ATTRIB
#define CLIENT_REREGISTER	0x80
#define PORT_STATE_CHANGE	0x04

struct switch_info {
	__be16 linear_cap;
	__be16 random_cap;
	__be16 multicast_cap;
	__be16 linear_top;
	u8 default_ports[3];
	u8 life_time_state_change;	/* 5 bits, 1 bit, 2 reserved */
};

/* An SMP being answered in place. */
struct query {
	struct softib_port *via;	/* the port that it came in on */
	struct softib_node *node;
	u32 modifier;
	bool set;
	u8 in[IB_SMP_DATA_SIZE] __aligned(8);
	void *out;
};

static u16 node_info(const struct query *q)
{
	*(struct ib_node_info *)q->out = (struct ib_node_info) {
		.base_version = 1,
		.class_version = 1,
		.node_type = q->node->hca ? RDMA_NODE_IB_CA : RDMA_NODE_IB_SWITCH,
		.num_ports = q->node->port_count,
		.sys_guid = q->node->guid,
		.node_guid = q->node->guid,
		.port_guid = q->via->guid,
		.partition_cap = cpu_to_be16(q->node->pkey_count),
		.local_port_num = q->via->num,
		.vendor_id = { SOFTIB_OUI >> 16, (SOFTIB_OUI >> 8) & 0xff, SOFTIB_OUI & 0xff },
	};
	return q->set ? UNSUPPORTED : 0;
}

static u16 change_port_state(struct softib_port *port, enum ib_port_state state)
{
	enum ib_port_state now = softib_port_state(port);

	if (state == IB_PORT_NOP || state == now || !port->num)
		return 0;
	if (state == IB_PORT_DOWN) {
		/* The link trains again at once. */
		softib_port_set_state(port, IB_PORT_INIT);
		if (port != softib_switch.uplink)
			softib_port_set_state(port->peer, IB_PORT_INIT);
		softib_switch.changes++;
		return 0;
	}
	if ((state != IB_PORT_ARMED && state != IB_PORT_ACTIVE) || state != now + 1)
		return BAD_VALUE;
	softib_port_set_state(port, state);
	return 0;
}

static u16 set_port_info(struct softib_port *port, const struct ib_port_info *new)
{
	struct ib_port_info *info = &port->info;

	if (be16_to_cpu(new->lid) >= SOFTIB_LIDS)
		return BAD_VALUE;
	/* An event makes ib_core query the port, which waits for our lock. */
	if (new->lid != info->lid || new->mkeyprot_resv_lmc != info->mkeyprot_resv_lmc)
		softib_port_event(port, IB_EVENT_LID_CHANGE);
	if (new->gid_prefix != info->gid_prefix)
		softib_port_event(port, IB_EVENT_GID_CHANGE);
	if (new->sm_lid != info->sm_lid)
		softib_port_event(port, IB_EVENT_SM_CHANGE);
	if (new->clientrereg_resv_subnetto & CLIENT_REREGISTER)
		softib_port_event(port, IB_EVENT_CLIENT_REREGISTER);

	info->gid_prefix = new->gid_prefix;
	info->lid = new->lid;
	info->sm_lid = new->sm_lid;
	info->mkey_lease_period = new->mkey_lease_period;
	info->mkeyprot_resv_lmc = new->mkeyprot_resv_lmc;
	info->neighbormtu_mastersmsl = new->neighbormtu_mastersmsl;
	info->vlstallcnt_hoqlife = new->vlstallcnt_hoqlife;
	info->localphyerrors_overrunerrors = new->localphyerrors_overrunerrors;
	info->clientrereg_resv_subnetto = new->clientrereg_resv_subnetto & ~CLIENT_REREGISTER;
	return change_port_state(port, new->linkspeed_portstate & 0xf);
}

static u16 port_info(const struct query *q)
{
	struct ib_port_info *out = q->out;
	struct softib_port *port;
	u16 status = 0;

	if (q->modifier > q->node->port_count)
		return BAD_VALUE;
	port = q->node->hca && !q->modifier ? q->via : &q->node->ports[q->modifier];
	if (q->set)
		status = set_port_info(port, (const struct ib_port_info *)q->in);
	*out = port->info;
	out->local_port_num = q->via->num;
	return status;
}

static u16 table_block(const struct query *q, void *table, size_t size)
{
	if (q->set)
		memcpy(table, q->in, size);
	memcpy(q->out, table, size);
	return 0;
}

static u16 pkey_table(const struct query *q)
{
	struct softib_port *port = q->node->hca ? q->via : q->node->ports;
	size_t size = q->node->pkey_count * sizeof(__be16);

	/* The switch enforces no partitions, so only its port 0 has a table. */
	if (q->modifier)
		return BAD_VALUE;
	if (q->set && memcmp(port->pkeys, q->in, size))
		softib_port_event(port, IB_EVENT_PKEY_CHANGE);
	return table_block(q, port->pkeys, size);
}

static u16 switch_info(const struct query *q)
{
	const struct switch_info *in = (const void *)q->in;
	struct softib_switch *sw = &softib_switch;
	struct switch_info *out = q->out;

	if (q->set) {
		if (be16_to_cpu(in->linear_top) >= SOFTIB_LIDS)
			return BAD_VALUE;
		sw->top_lid = in->linear_top;
		sw->life_time = in->life_time_state_change >> 3;
		/*
		 * OpenSM clears the flag after it has read the ports, and ignores frequent traps.
		 * It would never learn of a link that changed in between.
		 */
		if (in->life_time_state_change & PORT_STATE_CHANGE)
			sw->changes_cleared = sw->changes_read;
	} else {
		sw->changes_read = sw->changes;
	}
	out->linear_cap = cpu_to_be16(SOFTIB_LIDS);
	out->linear_top = sw->top_lid;
	out->life_time_state_change = sw->life_time << 3 |
				      (sw->changes != sw->changes_cleared ? PORT_STATE_CHANGE : 0);
	return 0;
}

static u16 forwarding_table(const struct query *q)
{
	if (q->modifier >= SOFTIB_LIDS / IB_SMP_DATA_SIZE)
		return BAD_VALUE;
	return table_block(q, &softib_switch.forwarding[q->modifier * IB_SMP_DATA_SIZE],
			   IB_SMP_DATA_SIZE);
}

static u16 answer(const struct query *q, __be16 attribute)
{
	switch (attribute) {
	case IB_SMP_ATTR_NODE_DESC:
		memcpy(q->out, q->node->desc, sizeof(q->node->desc));
		return q->set ? UNSUPPORTED : 0;
	case IB_SMP_ATTR_NODE_INFO:
		return node_info(q);
	case IB_SMP_ATTR_GUID_INFO:
		memcpy(q->out, &q->via->guid, sizeof(q->via->guid));
		return q->modifier ? BAD_VALUE : 0;
	case IB_SMP_ATTR_PORT_INFO:
		return port_info(q);
	case IB_SMP_ATTR_PKEY_TABLE:
		return pkey_table(q);
	case IB_SMP_ATTR_SL_TO_VL_TABLE:
		return table_block(q, q->via->sl_to_vl, sizeof(q->via->sl_to_vl));
	case IB_SMP_ATTR_SWITCH_INFO:
		return q->node->hca ? UNSUPPORTED : switch_info(q);
	case IB_SMP_ATTR_LINEAR_FORWARD_TABLE:
		return q->node->hca ? UNSUPPORTED : forwarding_table(q);
	default:
		return UNSUPPORTED;
	}
}

/* Answer an SMP that came in on @port. Returns IB_MAD_RESULT_* flags. */
int softib_sma(struct softib_port *port, const struct ib_smp *request, struct ib_smp *reply)
{
	struct query q = {
		.via = port,
		.node = port->node,
		.modifier = be32_to_cpu(request->attr_mod) & ~BIT(31),
		.set = request->method == IB_MGMT_METHOD_SET,
		.out = reply->data,
	};

	lockdep_assert_held(&softib_lock);
	if (request->method == IB_MGMT_METHOD_TRAP_REPRESS)
		return IB_MAD_RESULT_SUCCESS | IB_MAD_RESULT_CONSUMED;
	/* Responses, traps and SMInfo are for an SM that runs on this port. */
	if ((request->method != IB_MGMT_METHOD_GET && !q.set) ||
	    (request->attr_id == IB_SMP_ATTR_SM_INFO && port->node->hca))
		return IB_MAD_RESULT_SUCCESS;

	memcpy(q.in, request->data, sizeof(q.in));
	*reply = *request;
	memset(reply->data, 0, sizeof(reply->data));
	reply->method = IB_MGMT_METHOD_GET_RESP;
	reply->status = cpu_to_be16(request->class_version == 1 ? answer(&q, request->attr_id) :
								  IB_MGMT_MAD_STATUS_BAD_VERSION);
	if (request->mgmt_class == IB_MGMT_CLASS_SUBN_DIRECTED_ROUTE)
		reply->status |= IB_SMP_DIRECTION;
	return IB_MAD_RESULT_SUCCESS | IB_MAD_RESULT_REPLY;
}

// SPDX-License-Identifier: GPL-2.0
/* Changes to a link, and the traps that tell the SM of them. */
#include "fault.h"
#include "link.h"

/* Tell the SM of a changed link (trap 128) or changed capabilities (trap 144). */
void softib_send_trap(struct softib_port *port, __be16 number)
{
	static u64 transactions;
	struct ib_smp smp = {
		.base_version = IB_MGMT_BASE_VERSION,
		.mgmt_class = IB_MGMT_CLASS_SUBN_LID_ROUTED,
		.class_version = 1,
		.method = IB_MGMT_METHOD_TRAP,
		.tid = cpu_to_be64(++transactions),
		.attr_id = IB_SMP_ATTR_NOTICE,
	};
	struct ib_mad_notice_attr notice = {
		.generic_type = port->node->hca ? IB_NOTICE_TYPE_INFO : IB_NOTICE_TYPE_URGENT,
		.prod_type_lsb = port->node->hca ? IB_NOTICE_PROD_CA : IB_NOTICE_PROD_SWITCH,
		.trap_num = number,
		.issuer_lid = port->info.lid,
	};
	struct softib_packet packet;

	if (!port->info.sm_lid)
		return;
	if (number == IB_NOTICE_TRAP_CAP_MASK_CHG) {
		notice.details.ntc_144.lid = port->info.lid;
		notice.details.ntc_144.new_cap_mask = port->info.cap_mask;
	} else {
		memcpy(notice.details.raw_data.details, &port->info.lid, sizeof(port->info.lid));
	}
	memcpy(smp.data, &notice, sizeof(smp.data));
	softib_smp_packet(&packet, port, softib_port_lid(port), be16_to_cpu(port->info.sm_lid),
			  &smp);
	softib_ud_transmit(&packet);
}

static void report_change(void)
{
	softib_switch.changes++;
	softib_send_trap(&softib_switch.ports[0], cpu_to_be16(128));
}

static struct softib_port *switch_port_of(const struct softib_port *port)
{
	unsigned int slot = port->node->hca->index - softib_switch.first_hca;

	return &softib_switch.ports[slot * SOFTIB_HCA_PORTS + port->num];
}

/* Plug in or pull the cable of an HCA's port. The SM must then bring it from INIT to ACTIVE. */
void softib_set_link(struct softib_port *port, bool up)
{
	struct softib_port *far = switch_port_of(port);

	lockdep_assert_held(&softib_lock);
	port->silent = false;
	if (up == !!port->peer)
		return;
	port->peer = up ? far : NULL;
	far->peer = up ? port : NULL;
	softib_port_set_state(port, up ? IB_PORT_INIT : IB_PORT_DOWN);
	softib_port_set_state(far, up ? IB_PORT_INIT : IB_PORT_DOWN);
	report_change();
}

void softib_set_uplink(bool up)
{
	struct softib_port *port = softib_switch.uplink, *far = &softib_switch.far_end;

	lockdep_assert_held(&softib_lock);
	if (up == !!port->peer)
		return;
	port->peer = up ? far : NULL;
	far->peer = up ? port : NULL;
	softib_port_set_state(port, up ? IB_PORT_INIT : IB_PORT_DOWN);
	report_change();
}

/* Change what the switch can carry to and from an HCA's port, as a new route might. */
void softib_set_mtu(struct softib_port *port, enum ib_mtu mtu)
{
	lockdep_assert_held(&softib_lock);
	switch_port_of(port)->info.inittypereply_mtucap = mtu;
	report_change();
}

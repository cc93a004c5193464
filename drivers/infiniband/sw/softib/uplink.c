// SPDX-License-Identifier: GPL-2.0
/* The cable to another machine's switch: whether it is up, and what comes in over it. */
#include <linux/moduleparam.h>
#include <rdma/ib_pack.h>

#include "engine.h"
#include "fault.h"
#include "frame.h"
#include "link.h"
#include "stream.h"
#include "uplink.h"
#include "wire.h"

#define HELLO_INTERVAL	(HZ / 2)
/* Counted in our own hellos, so that a guest that was not run for a while keeps its link. */
#define SILENT_HELLOS	10

static char *device_name;
module_param_named(uplink, device_name, charp, 0444);
MODULE_PARM_DESC(uplink, "Network device that cables the switch to another machine's");

/* softib_lock guards these. */
static __be64 peer_epoch;
static unsigned int silent_hellos;

static void say_hello(struct work_struct *work);
static DECLARE_DELAYED_WORK(hello_work, say_hello);
static struct workqueue_struct *hello_wq;

static void say_hello(struct work_struct *work)
{
	guard(spinlock_irqsave)(&softib_lock);
	if (++silent_hellos > SILENT_HELLOS)
		softib_set_uplink(false);
	softib_wire_hello();
	queue_delayed_work(hello_wq, &hello_work, HELLO_INTERVAL);
}

static void hear_peer(__be64 epoch)
{
	silent_hellos = 0;
	if (epoch == peer_epoch && softib_switch.uplink->peer)
		return;
	/* The link trains again, and the other end must know before the SM calls on it. */
	peer_epoch = epoch;
	softib_set_uplink(false);
	softib_wire_hello();
	softib_set_uplink(true);
}

static void take_frame(const struct sk_buff *skb)
{
	static u8 payload[SOFTIB_MTU] __aligned(8);	/* guarded by softib_lock */
	struct softib_packet packet;
	struct softib_frame frame;
	struct softib_qp *qp;

	if (skb_copy_bits(skb, 0, &frame, sizeof(frame)) || frame.version != SOFTIB_FRAME_VERSION)
		return;
	guard(spinlock_irqsave)(&softib_lock);
	hear_peer(frame.epoch);
	if (!softib_frame_decode(&packet, &frame, skb->len - sizeof(frame)) ||
	    skb_copy_bits(skb, sizeof(frame), payload, packet.data_len))
		return;
	packet.from = &softib_switch.far_end;
	packet.data = payload;
	if (packet.opcode == IB_OPCODE_UD_SEND_ONLY) {
		softib_ud_arrive(&packet);
		return;
	}
	qp = softib_stream_receive(&packet);
	if (qp)
		softib_wake(qp);
}

static int receive(struct sk_buff *skb, struct net_device *dev, struct packet_type *type,
		   struct net_device *original)
{
	if (softib_wire_is(dev))
		take_frame(skb);
	consume_skb(skb);
	return NET_RX_SUCCESS;
}

static struct packet_type frames = { .type = cpu_to_be16(SOFTIB_ETHERTYPE), .func = receive };

int softib_uplink_start(void)
{
	int err;

	if (!device_name || !*device_name)
		return 0;
	err = softib_wire_start(device_name);
	if (err)
		return err;
	hello_wq = alloc_ordered_workqueue(KBUILD_MODNAME "_hello", WQ_MEM_RECLAIM);
	if (!hello_wq) {
		softib_wire_stop();
		return -ENOMEM;
	}
	scoped_guard(spinlock_irqsave, &softib_lock)
		softib_fabric_add_uplink();
	dev_add_pack(&frames);
	queue_delayed_work(hello_wq, &hello_work, 0);
	return 0;
}

void softib_uplink_stop(void)
{
	if (!hello_wq)
		return;
	dev_remove_pack(&frames);
	cancel_delayed_work_sync(&hello_work);
	destroy_workqueue(hello_wq);
	scoped_guard(spinlock_irqsave, &softib_lock)
		softib_set_uplink(false);
	softib_wire_stop();
}

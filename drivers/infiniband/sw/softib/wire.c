// SPDX-License-Identifier: GPL-2.0
/* Frames on their way out of the uplink's network card. Any of them may be lost. */
#undef pr_fmt
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/random.h>

#include "frame.h"
#include "wire.h"

#define MAX_QUEUED	4096
#define MAX_FRAME	(sizeof(struct softib_frame) + SOFTIB_MTU)

static struct workqueue_struct *wire_wq;
static struct sk_buff_head queue;
/* No reference is held, so the card can go away. */
static int ifindex;
static __be64 epoch;

static void transmit(struct work_struct *work)
{
	struct net_device *dev = dev_get_by_index(&init_net, ifindex);
	struct sk_buff *skb;

	while ((skb = skb_dequeue(&queue))) {
		skb->dev = dev;
		if (dev && dev_hard_header(skb, dev, SOFTIB_ETHERTYPE, dev->broadcast, NULL,
					   skb->len) >= 0)
			dev_queue_xmit(skb);
		else
			kfree_skb(skb);
	}
	dev_put(dev);
}

static DECLARE_WORK(transmit_work, transmit);

/* A network card must not be called with interrupts off, so a worker takes it from here. */
static void send_frame(struct softib_frame *frame, const void *data, u32 length)
{
	struct sk_buff *skb;

	if (skb_queue_len_lockless(&queue) >= MAX_QUEUED)
		return;
	/* An HCA needs none of the host's memory, and swap may depend on this one. */
	skb = alloc_skb(LL_MAX_HEADER + sizeof(*frame) + length,
			GFP_ATOMIC | __GFP_MEMALLOC | __GFP_NOWARN);
	if (!skb)
		return;
	skb_reserve(skb, LL_MAX_HEADER);
	skb_reset_network_header(skb);
	skb->protocol = htons(SOFTIB_ETHERTYPE);
	frame->epoch = epoch;
	skb_put_data(skb, frame, sizeof(*frame));
	if (length)
		skb_put_data(skb, data, length);
	skb_queue_tail(&queue, skb);
	queue_work(wire_wq, &transmit_work);
}

void softib_wire_send(const struct softib_packet *packet)
{
	struct softib_frame frame;

	softib_frame_encode(&frame, packet);
	send_frame(&frame, packet->data, packet->data_len);
}

void softib_wire_hello(void)
{
	struct softib_frame frame = { .version = SOFTIB_FRAME_VERSION, .kind = SOFTIB_FRAME_HELLO };

	send_frame(&frame, NULL, 0);
}

bool softib_wire_is(const struct net_device *dev)
{
	return dev->ifindex == ifindex && net_eq(dev_net(dev), &init_net);
}

int softib_wire_start(const char *name)
{
	struct net_device *dev = dev_get_by_name(&init_net, name);
	unsigned int mtu;

	if (!dev) {
		pr_err("uplink: there is no network device '%*pE'\n", (int)strlen(name), name);
		return -ENODEV;
	}
	ifindex = dev->ifindex;
	mtu = READ_ONCE(dev->mtu);
	dev_put(dev);
	if (mtu < MAX_FRAME) {
		pr_err("uplink: the network device needs an MTU of %zu or more, not %u\n",
		       MAX_FRAME, mtu);
		return -EMSGSIZE;
	}
	get_random_bytes(&epoch, sizeof(epoch));
	skb_queue_head_init(&queue);
	wire_wq = alloc_ordered_workqueue(KBUILD_MODNAME "_wire", WQ_MEM_RECLAIM);
	return wire_wq ? 0 : -ENOMEM;
}

/* Once nothing sends any more. */
void softib_wire_stop(void)
{
	destroy_workqueue(wire_wq);
}

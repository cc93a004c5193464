// SPDX-License-Identifier: GPL-2.0
/* A datagram on its way. MADs can be lost, repeated, late or busy to order. */
#include "datagram.h"
#include "fault.h"
#include "log.h"
#include "sma.h"

struct late_mad {
	struct list_head node;
	ktime_t due;
	struct softib_packet packet;
	struct ib_mad mad;
};

/* softib_lock guards these. A rule whose count is 0 is free. */
static struct softib_mad_rule rules[SOFTIB_MAD_RULES];
static LIST_HEAD(late_mads);

/* Deliver a datagram. The switch has no QP0 and no MAD layer, so it answers from the wire. */
void softib_ud_arrive(struct softib_packet *packet)
{
	bool directed = packet->dlid == be16_to_cpu(IB_LID_PERMISSIVE);
	struct softib_packet answer;
	struct ib_smp reply;

	if (!softib_ud_deliver(packet) ||
	    !(softib_sma(packet->to, packet->data, &reply) & IB_MAD_RESULT_REPLY))
		return;
	softib_smp_packet(&answer, packet->to, packet->dlid, directed ? packet->dlid : packet->slid,
			  &reply);
	softib_ud_transmit(&answer);
}

static void release_due_mads(struct work_struct *work);
static DECLARE_DELAYED_WORK(release_work, release_due_mads);

static void release_due_mads(struct work_struct *work)
{
	struct late_mad *late, *next;

	guard(spinlock_irqsave)(&softib_lock);
	list_for_each_entry_safe(late, next, &late_mads, node) {
		if (late->due > ktime_get())
			continue;
		list_del(&late->node);
		softib_ud_arrive(&late->packet);
		kfree(late);
	}
	if (!list_empty(&late_mads))
		schedule_delayed_work(&release_work, 1);
}

static bool delay(const struct softib_packet *packet, u32 ms)
{
	struct late_mad *late = kmalloc(sizeof(*late), GFP_ATOMIC);

	if (!late)
		return false;
	late->due = ktime_add_ms(ktime_get(), ms);
	late->packet = *packet;
	late->packet.data = memcpy(&late->mad, packet->data, sizeof(late->mad));
	list_add_tail(&late->node, &late_mads);
	schedule_delayed_work(&release_work, 1);
	return true;
}

/* Of a copy, because directed routing writes to the MAD. */
static void deliver_twin(const struct softib_packet *packet)
{
	struct softib_packet twin = *packet;
	struct ib_mad mad;

	twin.data = memcpy(&mad, packet->data, sizeof(mad));
	softib_ud_arrive(&twin);
}

static struct softib_mad_rule *find_rule(const struct ib_mad_hdr *mad)
{
	struct softib_mad_rule *rule;

	for (rule = rules; rule < rules + ARRAY_SIZE(rules); rule++)
		if (rule->count && (rule->fault != SOFTIB_MAD_BUSY || ib_response_mad(mad)) &&
		    (rule->class == SOFTIB_ANY || rule->class == mad->mgmt_class) &&
		    (rule->attribute == SOFTIB_ANY || rule->attribute == be16_to_cpu(mad->attr_id)))
			return rule;
	return NULL;
}

/* Send a datagram, subject to the rules. */
void softib_ud_transmit(struct softib_packet *packet)
{
	struct softib_mad_rule *rule = NULL;

	lockdep_assert_held(&softib_lock);
	if (packet->length == sizeof(struct ib_mad))
		rule = find_rule(packet->data);
	if (!rule) {
		softib_ud_arrive(packet);
		return;
	}
	rule->count--;
	if (rule->fault == SOFTIB_MAD_DUPLICATE) {
		deliver_twin(packet);
		softib_ud_arrive(packet);
	} else if (rule->fault == SOFTIB_MAD_BUSY) {
		((struct ib_mad_hdr *)packet->data)->status = cpu_to_be16(IB_MGMT_MAD_STATUS_BUSY);
		softib_ud_arrive(packet);
	} else if (rule->fault == SOFTIB_MAD_DROP || !delay(packet, rule->ms)) {
		softib_log(packet, SOFTIB_LOST);
	}
}

int softib_add_mad_rule(const struct softib_mad_rule *rule)
{
	unsigned int i;

	guard(spinlock_irqsave)(&softib_lock);
	for (i = 0; i < ARRAY_SIZE(rules); i++) {
		if (!rules[i].count) {
			rules[i] = *rule;
			return 0;
		}
	}
	return -ENOSPC;
}

void softib_clear_mad_rules(void)
{
	guard(spinlock_irqsave)(&softib_lock);
	memset(rules, 0, sizeof(rules));
}

/* Drop the late MADs of a node that is going away. */
void softib_forget_mads(const struct softib_node *node)
{
	struct late_mad *late, *next;

	guard(spinlock_irqsave)(&softib_lock);
	list_for_each_entry_safe(late, next, &late_mads, node) {
		if (late->packet.from->node == node) {
			list_del(&late->node);
			kfree(late);
		}
	}
}

/* Once every HCA has gone. */
void softib_faults_stop(void)
{
	softib_forget_mads(&softib_switch.node);
	cancel_delayed_work_sync(&release_work);
}

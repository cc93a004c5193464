// SPDX-License-Identifier: GPL-2.0
/* The packet log, as lines of NAME=VALUE in "packets" and as pcap in "capture". */
#include <linux/debugfs.h>
#include <linux/vmalloc.h>
#include <rdma/ib_cm.h>
#include <rdma/ib_pack.h>
#include <rdma/ibta_vol1_c12.h>

#include "log.h"
#include "verbs.h"

#define CAPACITY	32768
#define UPLINK		0xfd
#define SWITCH		0xfe
#define NOWHERE		0xff

/* softib_lock guards these. Only softib_log_stop() frees the records. */
bool softib_logging;
static struct softib_record *records;
static unsigned int used;

static const char *const fate_names[] = {
	[SOFTIB_DELIVERED] = "delivered",
	[SOFTIB_FORWARDED] = "forwarded",
	[SOFTIB_LINK_DOWN] = "link-down",
	[SOFTIB_LOST] = "lost",
	[SOFTIB_NO_ROUTE] = "no-route",
	[SOFTIB_BAD_LID] = "bad-lid",
	[SOFTIB_BAD_GID] = "bad-gid",
	[SOFTIB_BAD_PKEY] = "bad-pkey",
	[SOFTIB_BAD_QKEY] = "bad-qkey",
	[SOFTIB_NO_QP] = "no-qp",
	[SOFTIB_NO_BUFFER] = "no-buffer",
	[SOFTIB_TOO_LONG] = "too-long",
};

static struct softib_place place_of(const struct softib_port *port)
{
	if (!port)
		return (struct softib_place) { NOWHERE };
	if (port == &softib_switch.far_end)
		return (struct softib_place) { UPLINK };
	return (struct softib_place) { port->node->hca ? port->node->hca->index : SWITCH,
				       port->num };
}

void softib_log(const struct softib_packet *packet, enum softib_fate fate)
{
	struct softib_record *record;

	if (!softib_logging || used == CAPACITY)
		return;
	record = &records[used++];
	*record = (struct softib_record) {
		.time_ns = ktime_get_ns(),
		.packet = *packet,
		.fate = fate,
		.from = place_of(packet->from),
		.to = place_of(packet->to),
	};
	record->packet.from = NULL;
	record->packet.to = NULL;
	record->packet.data = NULL;
	record->packet.data_len = min_t(u32, packet->data_len, sizeof(record->data));
	if (packet->data_len)
		memcpy(record->data, packet->data, record->packet.data_len);
}

/* Empty the log and record from now on, until it is full. Callers take turns. */
int softib_log_start(void)
{
	struct softib_record *memory = records ?: vmalloc(array_size(CAPACITY, sizeof(*records)));

	if (!memory)
		return -ENOMEM;
	guard(spinlock_irqsave)(&softib_lock);
	records = memory;
	used = 0;
	softib_logging = true;
	return 0;
}

void softib_log_stop(void)
{
	vfree(records);
}

static void show_place(struct seq_file *file, const char *label, struct softib_place place)
{
	if (place.hca == NOWHERE)
		seq_printf(file, " %s=nowhere", label);
	else if (place.hca == UPLINK)
		seq_printf(file, " %s=uplink", label);
	else if (place.hca == SWITCH)
		seq_printf(file, " %s=switch", label);
	else
		seq_printf(file, " %s=softib%u/%u", label, place.hca, place.port);
}

static void show_cm(struct seq_file *file, const struct ib_mad_hdr *mad)
{
	static const char *const names[] = { "REQ", "MRA", "REJ", "REP", "RTU", "DREQ", "DREP" };
	unsigned int n = be16_to_cpu(mad->attr_id) - be16_to_cpu(CM_REQ_ATTR_ID);
	struct cm_req_msg *req = (struct cm_req_msg *)mad;

	if (n < ARRAY_SIZE(names))
		seq_printf(file, " cm=%s", names[n]);
	if (mad->attr_id == CM_REJ_ATTR_ID)
		seq_printf(file, " reason=%u",
			   (u32)IBA_GET(CM_REJ_REASON, (struct cm_rej_msg *)mad));
	if (mad->attr_id != CM_REQ_ATTR_ID)
		return;
	seq_printf(file, " req_slid=%u req_dlid=%u req_dgid=%pI6 req_pkey=0x%04x req_sl=%u",
		   (u32)IBA_GET(CM_REQ_PRIMARY_LOCAL_PORT_LID, req),
		   (u32)IBA_GET(CM_REQ_PRIMARY_REMOTE_PORT_LID, req),
		   IBA_GET_MEM_PTR(CM_REQ_PRIMARY_REMOTE_PORT_GID, req),
		   (u32)IBA_GET(CM_REQ_PARTITION_KEY, req), (u32)IBA_GET(CM_REQ_PRIMARY_SL, req));
	seq_printf(file, " req_tclass=%u req_flow=%u req_retries=%u req_data=%*phN",
		   (u32)IBA_GET(CM_REQ_PRIMARY_TRAFFIC_CLASS, req),
		   (u32)IBA_GET(CM_REQ_PRIMARY_FLOW_LABEL, req),
		   (u32)IBA_GET(CM_REQ_RETRY_COUNT, req),
		   64, IBA_GET_MEM_PTR(CM_REQ_PRIVATE_DATA, req));
}

static void show_datagram(struct seq_file *file, const struct softib_record *record)
{
	const struct ib_mad_hdr *mad = (const void *)record->data;

	seq_printf(file, " op=UD qkey=0x%08x", record->packet.qkey);
	if (record->packet.length != sizeof(struct ib_mad))
		return;
	seq_printf(file, " class=0x%02x method=0x%02x attr=0x%04x status=0x%04x tid=0x%016llx",
		   mad->mgmt_class, mad->method, be16_to_cpu(mad->attr_id),
		   be16_to_cpu(mad->status), be64_to_cpu(mad->tid));
	if (mad->mgmt_class == IB_MGMT_CLASS_CM)
		show_cm(file, mad);
}

static void show_operation(struct seq_file *file, const struct softib_record *record)
{
	const struct softib_packet *packet = &record->packet;

	switch (packet->opcode) {
	case IB_OPCODE_UD_SEND_ONLY:
		show_datagram(file, record);
		break;
	case IB_OPCODE_RC_ACKNOWLEDGE:
	case IB_OPCODE_RC_RDMA_READ_RESPONSE_ONLY:
		seq_printf(file, " op=ACK syndrome=0x%02x", packet->syndrome);
		break;
	case IB_OPCODE_RC_RDMA_WRITE_ONLY:
	case IB_OPCODE_RC_RDMA_READ_REQUEST:
		seq_printf(file, " op=%s rkey=0x%08x",
			   packet->opcode == IB_OPCODE_RC_RDMA_WRITE_ONLY ? "WRITE" : "READ",
			   packet->rkey);
		break;
	default:
		seq_printf(file, " op=SEND data=%*phN", min(packet->data_len, 64U), record->data);
	}
}

/* The first item is SEQ_START_TOKEN, and the records follow. */
static void *walk_start(struct seq_file *file, loff_t *position)
{
	if (!*position)
		return SEQ_START_TOKEN;
	guard(spinlock_irqsave)(&softib_lock);
	return *position <= used ? &records[*position - 1] : NULL;
}

static void *walk_next(struct seq_file *file, void *item, loff_t *position)
{
	++*position;
	return walk_start(file, position);
}

static void walk_stop(struct seq_file *file, void *item)
{
}

static int show_text(struct seq_file *file, void *item)
{
	const struct softib_record *record = item;
	const struct softib_packet *packet;

	if (item == SEQ_START_TOKEN) {
		if (READ_ONCE(used) == CAPACITY)
			seq_puts(file, "# the log is full; later packets are missing\n");
		return 0;
	}
	packet = &record->packet;
	seq_printf(file, "us=%llu", div_u64(record->time_ns, NSEC_PER_USEC));
	show_place(file, "from", record->from);
	show_place(file, "to", record->to);
	seq_printf(file, " slid=%u dlid=%u sl=%u pkey=0x%04x sqp=%u dqp=%u len=%u grh=%d",
		   packet->slid, packet->dlid, packet->sl, packet->pkey, packet->src_qpn,
		   packet->dest_qpn, packet->length, packet->has_grh);
	if (packet->has_grh)
		seq_printf(file, " sgid=%pI6 dgid=%pI6", &packet->grh.sgid, &packet->grh.dgid);
	show_operation(file, record);
	seq_printf(file, " fate=%s\n", fate_names[record->fate]);
	return 0;
}

static int show_pcap(struct seq_file *file, void *item)
{
	if (item == SEQ_START_TOKEN)
		softib_capture_header(file);
	else
		softib_capture_record(file, item);
	return 0;
}

static const struct seq_operations text_sops = {
	.start = walk_start, .next = walk_next, .stop = walk_stop, .show = show_text,
};

static const struct seq_operations pcap_sops = {
	.start = walk_start, .next = walk_next, .stop = walk_stop, .show = show_pcap,
};

DEFINE_SEQ_ATTRIBUTE(text);
DEFINE_SEQ_ATTRIBUTE(pcap);

void softib_log_create_files(struct dentry *dir)
{
	debugfs_create_file("packets", 0400, dir, NULL, &text_fops);
	debugfs_create_file("capture", 0400, dir, NULL, &pcap_fops);
}

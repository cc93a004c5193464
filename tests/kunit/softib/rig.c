// SPDX-License-Identifier: GPL-2.0
#include <linux/delay.h>
#include <linux/module.h>
#include <linux/umh.h>
#include <rdma/ib_cache.h>

#include "rig.h"

struct end *a, *b;
struct ib_wc wc;
static struct ib_device *devices[BROKEN_INLINE + 1];

static int add_device(struct ib_device *device)
{
	unsigned int n;

	if (sscanf(dev_name(&device->dev), "softib%u", &n) == 1 && n < ARRAY_SIZE(devices))
		devices[n] = device;
	return 0;
}

static struct ib_client client = { .name = KBUILD_MODNAME, .add = add_device };

int rig_suite_init(struct kunit_suite *suite)
{
	return ib_register_client(&client);
}

void rig_suite_exit(struct kunit_suite *suite)
{
	ib_unregister_client(&client);
}

static void note_event(struct ib_event *event, void *context)
{
	set_bit(event->event, &((struct end *)context)->events);
}

static void note_interrupt(struct ib_cq *cq, void *context)
{
	atomic_inc(&((struct end *)context)->interrupts);
}

/* Keep an object for rig_exit(), or end the case. */
#define must(object) ({					\
	typeof(object) made = (object);			\
	KUNIT_ASSERT_NOT_ERR_OR_NULL(a->test, made);	\
	made;						\
})

static void open_end(struct end *end, struct ib_device *device)
{
	end->device = must(device);
	KUNIT_ASSERT_EQ(end->test, ib_query_port(device, 1, &end->port), 0);
	KUNIT_ASSERT_EQ(end->test, rdma_query_gid(device, 1, 0, &end->gid), 0);
	end->pd = must(ib_alloc_pd(device, 0));
	end->other_pd = must(ib_alloc_pd(device, 0));
	end->buffer = must(kunit_kzalloc(end->test, BUFFER_SIZE, GFP_KERNEL));
	end->dma = ib_dma_map_single(device, end->buffer, BUFFER_SIZE, DMA_BIDIRECTIONAL);
	end->sge = (struct ib_sge) { end->dma, LENGTH, end->pd->local_dma_lkey };
	end->send_flags = IB_SEND_SIGNALED;
	end->recv_cq_size = DEPTH;
	end->cap = (struct ib_qp_cap) {
		.max_send_wr = DEPTH, .max_recv_wr = DEPTH,
		.max_send_sge = 2, .max_recv_sge = 2, .max_inline_data = LENGTH,
	};
	end->attr = (struct ib_qp_attr) {
		.port_num = 1, .qkey = QKEY, .qp_access_flags = ALL_ACCESS,
		.path_mtu = IB_MTU_1024, .max_rd_atomic = 1, .max_dest_rd_atomic = 1,
		.timeout = 10, .retry_cnt = 1, .min_rnr_timer = 1,
		.ah_attr = { .type = RDMA_AH_ATTR_TYPE_IB, .port_num = 1 },
	};
}

int rig_init_on(struct kunit *test, unsigned int hca_a, unsigned int hca_b)
{
	unsigned int i;

	a = kunit_kcalloc(test, 2, sizeof(*a), GFP_KERNEL);
	if (!a)
		return -ENOMEM;
	b = a + 1;
	*a = (struct end) { .test = test, .peer = b };
	*b = (struct end) { .test = test, .peer = a };
	open_end(a, devices[hca_a]);
	open_end(b, devices[hca_b]);
	rdma_ah_set_dlid(&a->attr.ah_attr, b->port.lid);
	rdma_ah_set_dlid(&b->attr.ah_attr, a->port.lid);
	for (i = 0; i < BUFFER_SIZE; i++)
		a->buffer[i] = i % 251 + 1;
	return 0;
}

int rig_init(struct kunit *test)
{
	return rig_init_on(test, 0, 1);
}

static void close_end(struct end *end)
{
	if (end->qp)
		ib_destroy_qp(end->qp);
	if (end->mr)
		ib_dereg_mr(end->mr);
	if (end->send_cq)
		ib_destroy_cq(end->send_cq);
	if (end->recv_cq)
		ib_destroy_cq(end->recv_cq);
	if (end->dma)
		ib_dma_unmap_single(end->device, end->dma, BUFFER_SIZE, DMA_BIDIRECTIONAL);
	if (end->other_pd)
		ib_dealloc_pd(end->other_pd);
	if (end->pd)
		ib_dealloc_pd(end->pd);
}

void rig_exit(struct kunit *test)
{
	if (!a)
		return;
	close_end(a);
	close_end(b);
}

/* The kernel cannot write to debugfs files itself. */
static void write_file(const char *path, const char *text)
{
	char shell[] = "/bin/sh";
	char *argv[6] = { shell, "-c", "echo $0 >$1", (char *)text, (char *)path, NULL };

	KUNIT_ASSERT_EQ(a->test, call_usermodehelper(argv[0], argv, NULL, UMH_WAIT_PROC), 0);
}

void order(const char *command)
{
	write_file("/sys/kernel/debug/softib/control", command);
}

void set_parameter(const char *name, unsigned int value)
{
	char path[64], text[12];

	snprintf(path, sizeof(path), "/sys/module/softib/parameters/%s", name);
	snprintf(text, sizeof(text), "%u", value);
	write_file(path, text);
}

void set_delay_us(unsigned int us)
{
	set_parameter("delay_us", us);
}

void use_partition(struct end *end, u16 partition)
{
	int err = ib_find_pkey(end->device, 1, partition, &end->attr.pkey_index);

	KUNIT_ASSERT_EQ(end->test, err, 0);
}

void use_grh(struct end *end)
{
	rdma_ah_set_grh(&end->attr.ah_attr, &end->peer->gid, 0x12345, 0, 9, 0x67);
}

static struct ib_cq *create_cq(struct end *end, int size)
{
	struct ib_cq_init_attr attr = { .cqe = size };

	return must(ib_create_cq(end->device, note_interrupt, note_event, end, &attr));
}

struct ib_qp *try_create_qp(struct end *end, enum ib_qp_type type)
{
	struct ib_qp_init_attr init = {
		.event_handler = note_event, .qp_context = end, .cap = end->cap,
		.sq_sig_type = IB_SIGNAL_REQ_WR, .qp_type = type,
	};

	if (!end->send_cq) {
		end->send_cq = create_cq(end, DEPTH);
		end->recv_cq = create_cq(end, end->recv_cq_size);
	}
	init.send_cq = end->send_cq;
	init.recv_cq = end->recv_cq;
	return ib_create_qp(end->pd, &init);
}

void create_qps(enum ib_qp_type type)
{
	a->qp = must(try_create_qp(a, type));
	b->qp = must(try_create_qp(b, type));
	a->attr.dest_qp_num = a->attr.dest_qp_num ?: b->qp->qp_num;
	b->attr.dest_qp_num = b->attr.dest_qp_num ?: a->qp->qp_num;
}

int try_move(struct end *end, enum ib_qp_state state)
{
	static const int ud[IB_QPS_ERR + 1] = {
		[IB_QPS_INIT] = IB_QP_PKEY_INDEX | IB_QP_PORT | IB_QP_QKEY,
		[IB_QPS_RTS] = IB_QP_SQ_PSN,
	}, rc[IB_QPS_ERR + 1] = {
		[IB_QPS_INIT] = IB_QP_PKEY_INDEX | IB_QP_PORT | IB_QP_ACCESS_FLAGS,
		[IB_QPS_RTR] = IB_QP_AV | IB_QP_PATH_MTU | IB_QP_DEST_QPN | IB_QP_RQ_PSN |
			       IB_QP_MAX_DEST_RD_ATOMIC | IB_QP_MIN_RNR_TIMER,
		[IB_QPS_RTS] = IB_QP_TIMEOUT | IB_QP_RETRY_CNT | IB_QP_RNR_RETRY | IB_QP_SQ_PSN |
			       IB_QP_MAX_QP_RD_ATOMIC,
	};

	end->attr.qp_state = state;
	return ib_modify_qp(end->qp, &end->attr,
			    IB_QP_STATE | (end->qp->qp_type == IB_QPT_RC ? rc : ud)[state]);
}

enum ib_qp_state state_of(struct end *end)
{
	struct ib_qp_init_attr init;
	struct ib_qp_attr attr;

	KUNIT_ASSERT_EQ(end->test, ib_query_qp(end->qp, &attr, IB_QP_STATE, &init), 0);
	return attr.qp_state;
}

void move_up_to(struct end *end, enum ib_qp_state state)
{
	enum ib_qp_state next;

	for (next = state_of(end) + 1; next <= state; next++)
		KUNIT_ASSERT_EQ(end->test, try_move(end, next), 0);
}

void connect(enum ib_qp_type type)
{
	create_qps(type);
	move_up_to(a, IB_QPS_RTS);
	move_up_to(b, IB_QPS_RTS);
}

int try_receive(struct end *end)
{
	struct ib_recv_wr wr = { .wr_id = ++end->posted, .sg_list = &end->sge, .num_sge = 1 };

	return ib_post_recv(end->qp, &wr, NULL);
}

int try_post(struct end *end, struct ib_send_wr *wr)
{
	wr->wr_id = ++end->posted;
	wr->send_flags = end->send_flags;
	if (!wr->sg_list) {
		wr->sg_list = &end->sge;
		wr->num_sge = 1;
	}
	return ib_post_send(end->qp, wr, NULL);
}

int try_send(struct end *end)
{
	struct ib_ud_wr wr = {
		.wr.opcode = IB_WR_SEND,
		.remote_qpn = end->attr.dest_qp_num,
		.remote_qkey = end->attr.qkey,
	};
	int err;

	if (end->qp->qp_type == IB_QPT_UD)
		wr.ah = must(rdma_create_ah(end->pd, &end->attr.ah_attr, 0));
	err = try_post(end, &wr.wr);
	if (wr.ah)
		rdma_destroy_ah(wr.ah, 0);
	return err;
}

void post_receive(struct end *end)
{
	KUNIT_ASSERT_EQ(end->test, try_receive(end), 0);
}

void post_send(struct end *end)
{
	KUNIT_ASSERT_EQ(end->test, try_send(end), 0);
}

void post_rdma(struct end *end, enum ib_wr_opcode opcode, u64 addr, u32 rkey)
{
	struct ib_rdma_wr wr = { .wr.opcode = opcode, .remote_addr = addr, .rkey = rkey };

	KUNIT_ASSERT_EQ(end->test, try_post(end, &wr.wr), 0);
}

void post_with_key(struct end *end, enum ib_wr_opcode opcode, u32 key)
{
	struct ib_send_wr wr = { .opcode = opcode, .ex.invalidate_rkey = key };

	KUNIT_ASSERT_EQ(end->test, try_post(end, &wr), 0);
}

int try_map(struct end *end, u32 offset, u32 length)
{
	struct scatterlist sg;

	if (!end->mr)
		end->mr = must(ib_alloc_mr(end->pd, IB_MR_TYPE_MEM_REG, BUFFER_SIZE / PAGE_SIZE));
	sg_init_one(&sg, end->buffer + offset, length);
	sg_dma_address(&sg) = end->dma + offset;
	sg_dma_len(&sg) = length;
	return ib_map_mr_sg(end->mr, &sg, 1, NULL, PAGE_SIZE);
}

void post_registration(struct end *end, int access)
{
	struct ib_reg_wr wr = {
		.wr.opcode = IB_WR_REG_MR, .mr = end->mr, .key = end->mr->rkey, .access = access,
	};

	KUNIT_ASSERT_EQ(end->test, try_post(end, &wr.wr), 0);
}

void register_memory(struct end *end, u32 offset, u32 length, int access)
{
	KUNIT_ASSERT_EQ(end->test, try_map(end, offset, length), 1);
	post_registration(end, access);
	KUNIT_ASSERT_EQ(end->test, next_status(end->send_cq, 2000), IB_WC_SUCCESS);
}

int next_status(struct ib_cq *cq, unsigned int ms)
{
	ktime_t deadline = ktime_add_ms(ktime_get(), ms);

	while (!ib_poll_cq(cq, 1, &wc)) {
		if (ktime_get() > deadline)
			return NOTHING;
		usleep_range(2000, 2100);
	}
	return wc.status;
}

bool saw_event(struct end *end, enum ib_event_type type)
{
	msleep(20);
	return test_bit(type, &end->events);
}

MODULE_DESCRIPTION("Tests that break each rule that softib enforces");
MODULE_LICENSE("GPL");

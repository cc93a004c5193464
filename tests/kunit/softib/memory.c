// SPDX-License-Identifier: GPL-2.0
/* Keys, protection domains, bounds, rights, registration and invalidation. */
#include "rig.h"

/* The region that b offers: unaligned, and over three pages. */
#define START	100
#define SIZE	(2 * PAGE_SIZE)

static void offer(int access)
{
	connect(IB_QPT_RC);
	register_memory(b, START, SIZE, access);
}

static void expect_refusal(struct kunit *test, enum ib_wr_opcode opcode, u32 offset, u32 rkey)
{
	post_rdma(a, opcode, b->dma + offset, rkey);
	EXPECT_SENT(a, IB_WC_REM_ACCESS_ERR);
	KUNIT_EXPECT_TRUE(test, saw_event(b, IB_EVENT_QP_ACCESS_ERR));
	KUNIT_EXPECT_EQ(test, state_of(a), IB_QPS_ERR);
	KUNIT_EXPECT_EQ(test, state_of(b), IB_QPS_ERR);
	EXPECT_UNTOUCHED(b);
	KUNIT_EXPECT_NULL(test, memchr(a->buffer, 0, BUFFER_SIZE));
}

static void write_and_read_all_of_a_region(struct kunit *test)
{
	offer(ALL_ACCESS);
	a->sge.length = SIZE;
	post_rdma(a, IB_WR_RDMA_WRITE, b->dma + START, b->mr->rkey);
	EXPECT_SENT(a, IB_WC_SUCCESS);
	KUNIT_EXPECT_EQ(test, wc.opcode, IB_WC_RDMA_WRITE);
	KUNIT_EXPECT_MEMEQ(test, b->buffer + START, a->buffer, SIZE);
	KUNIT_EXPECT_EQ(test, b->buffer[START - 1] | b->buffer[START + SIZE], 0);

	a->sge.addr += SIZE;
	post_rdma(a, IB_WR_RDMA_READ, b->dma + START, b->mr->rkey);
	EXPECT_SENT(a, IB_WC_SUCCESS);
	KUNIT_EXPECT_EQ(test, wc.opcode, IB_WC_RDMA_READ);
	KUNIT_EXPECT_MEMEQ(test, a->buffer + SIZE, a->buffer, SIZE);
}

static void gather(struct kunit *test)
{
	struct ib_sge sge[] = { { a->dma + 500, 10, a->sge.lkey }, { a->dma, 20, a->sge.lkey } };
	struct ib_send_wr wr = { .opcode = IB_WR_SEND, .sg_list = sge, .num_sge = 2 };

	connect(IB_QPT_RC);
	post_receive(b);
	KUNIT_ASSERT_EQ(test, try_post(a, &wr), 0);
	EXPECT_RECEIVED(b, IB_WC_SUCCESS);
	KUNIT_EXPECT_MEMEQ(test, b->buffer, a->buffer + 500, 10);
	KUNIT_EXPECT_MEMEQ(test, b->buffer + 10, a->buffer, 20);
}

static void one_byte_before(struct kunit *test)
{
	offer(ALL_ACCESS);
	expect_refusal(test, IB_WR_RDMA_WRITE, START - 1, b->mr->rkey);
}

static void one_byte_beyond(struct kunit *test)
{
	offer(ALL_ACCESS);
	expect_refusal(test, IB_WR_RDMA_WRITE, START + SIZE - LENGTH + 1, b->mr->rkey);
}

static void longer_than_the_region(struct kunit *test)
{
	offer(ALL_ACCESS);
	a->sge.length = SIZE + 1;
	expect_refusal(test, IB_WR_RDMA_READ, START, b->mr->rkey);
}

static void empty_write_needs_no_key(struct kunit *test)
{
	connect(IB_QPT_RC);
	a->sge.length = 0;
	post_rdma(a, IB_WR_RDMA_WRITE, 0, 0);
	EXPECT_SENT(a, IB_WC_SUCCESS);
}

static void write_without_the_right(struct kunit *test)
{
	offer(ALL_ACCESS & ~IB_ACCESS_REMOTE_WRITE);
	expect_refusal(test, IB_WR_RDMA_WRITE, START, b->mr->rkey);
}

static void read_without_the_right(struct kunit *test)
{
	offer(ALL_ACCESS & ~IB_ACCESS_REMOTE_READ);
	expect_refusal(test, IB_WR_RDMA_READ, START, b->mr->rkey);
}

static void qp_without_the_right(struct kunit *test)
{
	b->attr.qp_access_flags = IB_ACCESS_REMOTE_READ;
	offer(ALL_ACCESS);
	expect_refusal(test, IB_WR_RDMA_WRITE, START, b->mr->rkey);
}

static void lkey_as_rkey(struct kunit *test)
{
	connect(IB_QPT_RC);
	expect_refusal(test, IB_WR_RDMA_WRITE, START, b->pd->local_dma_lkey);
}

static void rkey_of_another_pd(struct kunit *test)
{
	offer(ALL_ACCESS);
	ib_destroy_qp(a->qp);
	ib_destroy_qp(b->qp);
	a->qp = NULL;
	b->qp = NULL;
	a->attr.dest_qp_num = 0;
	b->attr.dest_qp_num = 0;
	swap(b->pd, b->other_pd);
	connect(IB_QPT_RC);
	expect_refusal(test, IB_WR_RDMA_WRITE, START, b->mr->rkey);
}

static void mapped_but_not_registered(struct kunit *test)
{
	connect(IB_QPT_RC);
	KUNIT_ASSERT_EQ(test, try_map(b, START, SIZE), 1);
	expect_refusal(test, IB_WR_RDMA_WRITE, START, b->mr->rkey);
}

static void after_local_invalidation(struct kunit *test)
{
	offer(ALL_ACCESS);
	post_with_key(b, IB_WR_LOCAL_INV, b->mr->rkey);
	EXPECT_SENT(b, IB_WC_SUCCESS);
	KUNIT_EXPECT_EQ(test, wc.opcode, IB_WC_LOCAL_INV);
	expect_refusal(test, IB_WR_RDMA_WRITE, START, b->mr->rkey);
}

static void after_remote_invalidation(struct kunit *test)
{
	offer(ALL_ACCESS);
	post_receive(b);
	a->sge.length = 0;
	post_with_key(a, IB_WR_SEND_WITH_INV, b->mr->rkey);
	EXPECT_SENT(a, IB_WC_SUCCESS);
	EXPECT_RECEIVED(b, IB_WC_SUCCESS);
	KUNIT_EXPECT_EQ(test, wc.wc_flags, IB_WC_WITH_INVALIDATE);
	KUNIT_EXPECT_EQ(test, wc.ex.invalidate_rkey, b->mr->rkey);
	a->sge.length = LENGTH;
	expect_refusal(test, IB_WR_RDMA_WRITE, START, b->mr->rkey);
}

static void after_deregistration(struct kunit *test)
{
	u32 rkey;

	offer(ALL_ACCESS);
	rkey = b->mr->rkey;
	ib_dereg_mr(b->mr);
	b->mr = NULL;
	expect_refusal(test, IB_WR_RDMA_WRITE, START, rkey);
}

static void key_of_an_earlier_registration(struct kunit *test)
{
	u32 old;

	offer(ALL_ACCESS);
	old = b->mr->rkey;
	post_with_key(b, IB_WR_LOCAL_INV, old);
	EXPECT_SENT(b, IB_WC_SUCCESS);
	ib_update_fast_reg_key(b->mr, ib_inc_rkey(old));
	register_memory(b, START, SIZE, ALL_ACCESS);
	expect_refusal(test, IB_WR_RDMA_WRITE, START, old);
}

static void registering_twice(struct kunit *test)
{
	offer(ALL_ACCESS);
	post_registration(b, ALL_ACCESS);
	EXPECT_SENT(b, IB_WC_MW_BIND_ERR);
}

static void remote_write_needs_local_write(struct kunit *test)
{
	connect(IB_QPT_RC);
	KUNIT_ASSERT_EQ(test, try_map(b, START, SIZE), 1);
	post_registration(b, IB_ACCESS_REMOTE_WRITE);
	EXPECT_SENT(b, IB_WC_MW_BIND_ERR);
}

static void invalidating_a_wrong_key(struct kunit *test)
{
	offer(ALL_ACCESS);
	post_with_key(b, IB_WR_LOCAL_INV, b->mr->rkey ^ 1);
	EXPECT_SENT(b, IB_WC_MW_BIND_ERR);
}

static void invalidating_the_dma_key(struct kunit *test)
{
	connect(IB_QPT_RC);
	post_receive(b);
	post_with_key(a, IB_WR_SEND_WITH_INV, b->pd->local_dma_lkey);
	EXPECT_SENT(a, IB_WC_REM_ACCESS_ERR);
	EXPECT_RECEIVED(b, IB_WC_LOC_ACCESS_ERR);
}

static void page_list_is_bounded(struct kunit *test)
{
	u32 most = b->device->attrs.max_fast_reg_page_list_len;

	KUNIT_EXPECT_EQ(test, PTR_ERR(ib_alloc_mr(b->pd, IB_MR_TYPE_MEM_REG, most + 1)), -EINVAL);
	KUNIT_EXPECT_EQ(test, PTR_ERR(ib_alloc_mr(b->pd, IB_MR_TYPE_SG_GAPS, 1)), -EOPNOTSUPP);
	b->mr = ib_alloc_mr(b->pd, IB_MR_TYPE_MEM_REG, 2);
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, b->mr);
	KUNIT_EXPECT_LT(test, try_map(b, START, SIZE), 1);
}

static void send_with_lkey_of_another_pd(struct kunit *test)
{
	connect(IB_QPT_RC);
	post_receive(b);
	a->sge.lkey = a->other_pd->local_dma_lkey;
	post_send(a);
	EXPECT_SENT(a, IB_WC_LOC_PROT_ERR);
	EXPECT_QUIET(b->recv_cq);
}

static void receive_into_read_only_memory(struct kunit *test)
{
	connect(IB_QPT_RC);
	register_memory(b, 0, LENGTH, 0);
	b->sge.lkey = b->mr->lkey;
	post_receive(b);
	post_send(a);
	EXPECT_SENT(a, IB_WC_REM_OP_ERR);
	EXPECT_RECEIVED(b, IB_WC_LOC_PROT_ERR);
	EXPECT_UNTOUCHED(b);
}

static void read_into_read_only_memory(struct kunit *test)
{
	offer(ALL_ACCESS);
	register_memory(a, 0, LENGTH, 0);
	a->sge.lkey = a->mr->lkey;
	post_rdma(a, IB_WR_RDMA_READ, b->dma + START, b->mr->rkey);
	EXPECT_SENT(a, IB_WC_LOC_PROT_ERR);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(write_and_read_all_of_a_region),
	KUNIT_CASE(gather),
	KUNIT_CASE(one_byte_before),
	KUNIT_CASE(one_byte_beyond),
	KUNIT_CASE(longer_than_the_region),
	KUNIT_CASE(empty_write_needs_no_key),
	KUNIT_CASE(write_without_the_right),
	KUNIT_CASE(read_without_the_right),
	KUNIT_CASE(qp_without_the_right),
	KUNIT_CASE(lkey_as_rkey),
	KUNIT_CASE(rkey_of_another_pd),
	KUNIT_CASE(mapped_but_not_registered),
	KUNIT_CASE(after_local_invalidation),
	KUNIT_CASE(after_remote_invalidation),
	KUNIT_CASE(after_deregistration),
	KUNIT_CASE(key_of_an_earlier_registration),
	KUNIT_CASE(registering_twice),
	KUNIT_CASE(remote_write_needs_local_write),
	KUNIT_CASE(invalidating_a_wrong_key),
	KUNIT_CASE(invalidating_the_dma_key),
	KUNIT_CASE(page_list_is_bounded),
	KUNIT_CASE(send_with_lkey_of_another_pd),
	KUNIT_CASE(receive_into_read_only_memory),
	KUNIT_CASE(read_into_read_only_memory),
	{}
};

RIG_SUITE(memory, cases);

// SPDX-License-Identifier: GPL-2.0
/* Reliable connections: addresses, sequence numbers, retries and RNR. */
#include "rig.h"

static void expect_delivery(struct kunit *test)
{
	post_receive(b);
	post_send(a);
	EXPECT_SENT(a, IB_WC_SUCCESS);
	EXPECT_RECEIVED(b, IB_WC_SUCCESS);
	KUNIT_EXPECT_EQ(test, wc.byte_len, a->sge.length);
	KUNIT_EXPECT_MEMEQ(test, b->buffer, a->buffer, a->sge.length);
}

static void expect_unreachable(struct kunit *test)
{
	if (!a->qp)
		connect(IB_QPT_RC);
	post_receive(b);
	post_send(a);
	EXPECT_SENT(a, IB_WC_RETRY_EXC_ERR);
	KUNIT_EXPECT_EQ(test, state_of(a), IB_QPS_ERR);
	EXPECT_QUIET(b->recv_cq);
	EXPECT_UNTOUCHED(b);
}

static void delivery_with_grh(struct kunit *test)
{
	use_grh(a);
	use_grh(b);
	connect(IB_QPT_RC);
	expect_delivery(test);
}

static void ends_disagree_on_the_mtu(struct kunit *test)
{
	b->attr.path_mtu = IB_MTU_512;
	a->sge.length = 512;
	b->sge.length = 1024;
	connect(IB_QPT_RC);
	expect_delivery(test);
	a->sge.length = 513;
	post_receive(b);
	post_send(a);
	EXPECT_SENT(a, IB_WC_REM_INV_REQ_ERR);
}

static void wrong_gid(struct kunit *test)
{
	use_grh(a);
	a->attr.ah_attr.grh.dgid = a->gid;
	expect_unreachable(test);
}

static void wrong_destination_lid(struct kunit *test)
{
	rdma_ah_set_dlid(&a->attr.ah_attr, a->port.sm_lid);
	expect_unreachable(test);
}

static void unexpected_source_lid(struct kunit *test)
{
	rdma_ah_set_dlid(&b->attr.ah_attr, a->port.sm_lid);
	expect_unreachable(test);
}

static void wrong_qpn(struct kunit *test)
{
	a->attr.dest_qp_num = 77;
	expect_unreachable(test);
}

static void other_partition(struct kunit *test)
{
	use_partition(b, BOTH_FULL);
	expect_unreachable(test);
}

static void limited_and_full_member(struct kunit *test)
{
	use_partition(a, A_LIMITED);
	use_partition(b, A_LIMITED);
	connect(IB_QPT_RC);
	expect_delivery(test);
}

static void two_limited_members(struct kunit *test)
{
	use_partition(a, BOTH_LIMITED);
	use_partition(b, BOTH_LIMITED);
	expect_unreachable(test);
}

static void psn_ahead(struct kunit *test)
{
	a->attr.sq_psn = 1;
	expect_unreachable(test);
}

static void psn_behind_is_a_repeat(struct kunit *test)
{
	b->attr.rq_psn = 1;
	connect(IB_QPT_RC);
	post_receive(b);
	post_send(a);
	EXPECT_SENT(a, IB_WC_SUCCESS);
	EXPECT_QUIET(b->recv_cq);
}

static void psn_counts_packets_and_wraps(struct kunit *test)
{
	struct ib_qp_init_attr init;

	a->attr.sq_psn = 0xffffff;
	b->attr.rq_psn = 0xffffff;
	a->sge.length = 2049;
	b->sge.length = 2049;
	connect(IB_QPT_RC);
	expect_delivery(test);
	expect_delivery(test);
	KUNIT_ASSERT_EQ(test, ib_query_qp(b->qp, &b->attr, IB_QP_RQ_PSN, &init), 0);
	KUNIT_EXPECT_EQ(test, b->attr.rq_psn, 5);
}

/* Four tries of 67 ms each. Only the first is carried out. */
static void lost_acknowledgments(struct kunit *test)
{
	ktime_t start;

	a->attr.timeout = 14;
	a->attr.retry_cnt = 3;
	b->attr.dest_qp_num = 77;
	connect(IB_QPT_RC);
	post_receive(b);
	post_receive(b);
	start = ktime_get();
	post_send(a);
	EXPECT_SENT(a, IB_WC_RETRY_EXC_ERR);
	KUNIT_EXPECT_EQ(test, ktime_ms_delta(ktime_get(), start) / 67, 4);
	EXPECT_RECEIVED(b, IB_WC_SUCCESS);
	EXPECT_QUIET(b->recv_cq);
}

static void retry_reaches_a_late_responder(struct kunit *test)
{
	a->attr.timeout = 15;
	create_qps(IB_QPT_RC);
	move_up_to(a, IB_QPS_RTS);
	move_up_to(b, IB_QPS_INIT);
	post_receive(b);
	post_send(a);
	EXPECT_QUIET(b->recv_cq);
	move_up_to(b, IB_QPS_RTR);
	EXPECT_SENT(a, IB_WC_SUCCESS);
	EXPECT_RECEIVED(b, IB_WC_SUCCESS);
	KUNIT_EXPECT_TRUE(test, saw_event(b, IB_EVENT_COMM_EST));
}

static void timeout_0_waits_for_ever(struct kunit *test)
{
	a->attr.timeout = 0;
	a->attr.dest_qp_num = 77;
	connect(IB_QPT_RC);
	post_send(a);
	EXPECT_QUIET(a->send_cq);
}

/* Two waits of 82 ms each. */
static void rnr_retries_run_out(struct kunit *test)
{
	ktime_t start;

	a->attr.rnr_retry = 2;
	b->attr.min_rnr_timer = 26;
	connect(IB_QPT_RC);
	start = ktime_get();
	post_send(a);
	EXPECT_SENT(a, IB_WC_RNR_RETRY_EXC_ERR);
	KUNIT_EXPECT_EQ(test, ktime_ms_delta(ktime_get(), start) / 81, 2);
	KUNIT_EXPECT_EQ(test, state_of(b), IB_QPS_RTS);
}

static void rnr_retry_7_is_for_ever(struct kunit *test)
{
	a->attr.rnr_retry = 7;
	b->attr.min_rnr_timer = 14;
	connect(IB_QPT_RC);
	post_send(a);
	EXPECT_QUIET(a->send_cq);
	post_receive(b);
	EXPECT_SENT(a, IB_WC_SUCCESS);
	EXPECT_RECEIVED(b, IB_WC_SUCCESS);
}

static void receive_too_short(struct kunit *test)
{
	connect(IB_QPT_RC);
	b->sge.length--;
	post_receive(b);
	post_send(a);
	EXPECT_SENT(a, IB_WC_REM_INV_REQ_ERR);
	EXPECT_RECEIVED(b, IB_WC_LOC_LEN_ERR);
	KUNIT_EXPECT_EQ(test, state_of(b), IB_QPS_ERR);
	EXPECT_UNTOUCHED(b);
}

static void read_without_initiator_depth(struct kunit *test)
{
	a->attr.max_rd_atomic = 0;
	connect(IB_QPT_RC);
	register_memory(b, 0, LENGTH, ALL_ACCESS);
	post_rdma(a, IB_WR_RDMA_READ, b->dma, b->mr->rkey);
	EXPECT_SENT(a, IB_WC_LOC_QP_OP_ERR);
}

static void read_without_responder_resources(struct kunit *test)
{
	b->attr.max_dest_rd_atomic = 0;
	connect(IB_QPT_RC);
	register_memory(b, 0, LENGTH, ALL_ACCESS);
	post_rdma(a, IB_WR_RDMA_READ, b->dma, b->mr->rkey);
	EXPECT_SENT(a, IB_WC_REM_INV_REQ_ERR);
	KUNIT_EXPECT_TRUE(test, saw_event(b, IB_EVENT_QP_REQ_ERR));
}

static struct kunit_case cases[] = {
	KUNIT_CASE(delivery_with_grh),
	KUNIT_CASE(ends_disagree_on_the_mtu),
	KUNIT_CASE(wrong_gid),
	KUNIT_CASE(wrong_destination_lid),
	KUNIT_CASE(unexpected_source_lid),
	KUNIT_CASE(wrong_qpn),
	KUNIT_CASE(other_partition),
	KUNIT_CASE(limited_and_full_member),
	KUNIT_CASE(two_limited_members),
	KUNIT_CASE(psn_ahead),
	KUNIT_CASE(psn_behind_is_a_repeat),
	KUNIT_CASE(psn_counts_packets_and_wraps),
	KUNIT_CASE(lost_acknowledgments),
	KUNIT_CASE(retry_reaches_a_late_responder),
	KUNIT_CASE(timeout_0_waits_for_ever),
	KUNIT_CASE(rnr_retries_run_out),
	KUNIT_CASE(rnr_retry_7_is_for_ever),
	KUNIT_CASE(receive_too_short),
	KUNIT_CASE(read_without_initiator_depth),
	KUNIT_CASE(read_without_responder_resources),
	{}
};

RIG_SUITE(connections, cases);

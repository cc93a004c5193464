// SPDX-License-Identifier: GPL-2.0
/* What the connectx profile charges, by the instruction clock, and how other profiles differ. */
#include <linux/delay.h>

#include "rig.h"

static int connectx_init(struct kunit *test)
{
	return rig_init_on(test, CONNECTX, 1);
}

static s64 us_since(ktime_t start)
{
	return ktime_us_delta(ktime_get(), start);
}

static void allocate_mr(struct work_struct *work)
{
	struct ib_mr *mr = ib_alloc_mr(a->pd, IB_MR_TYPE_SG_GAPS, 1);

	KUNIT_EXPECT_NOT_ERR_OR_NULL(a->test, mr);
	if (!IS_ERR(mr))
		ib_dereg_mr(mr);
}

static void firmware_takes_turns(struct kunit *test)
{
	struct work_struct *works = kunit_kcalloc(test, 8, sizeof(*works), GFP_KERNEL);
	ktime_t start = ktime_get();
	int i;

	KUNIT_ASSERT_NOT_NULL(test, works);
	for (i = 0; i < 8; i++) {
		INIT_WORK(&works[i], allocate_mr);
		schedule_work(&works[i]);
	}
	for (i = 0; i < 8; i++)
		flush_work(&works[i]);
	KUNIT_EXPECT_GE(test, us_since(start), 8 * (230 + 160));
}

static void delays_leave_the_cpu_free(struct kunit *test)
{
	u64 ran = current->se.sum_exec_runtime;
	ktime_t start = ktime_get();
	int i;

	for (i = 0; i < 20; i++)
		KUNIT_ASSERT_EQ(test, ib_query_port(a->device, 1, &a->port), 0);
	KUNIT_EXPECT_GE(test, us_since(start), 20 * 500);
	KUNIT_EXPECT_LT(test, current->se.sum_exec_runtime - ran, 10 * 500 * NSEC_PER_USEC);
}

static void mrs_run_out(struct kunit *test)
{
	struct ib_mr *mr;

	set_parameter("max_mrs", 1);
	mr = ib_alloc_mr(a->pd, IB_MR_TYPE_MEM_REG, 1);
	set_parameter("max_mrs", 0);
	KUNIT_EXPECT_EQ(test, PTR_ERR(mr), -ENOMEM);
}

static void inline_data_comes_unasked(struct kunit *test)
{
	a->cap.max_inline_data = 0;
	connect(IB_QPT_RC);
	a->send_flags |= IB_SEND_INLINE;
	a->sge.length = 57;
	KUNIT_EXPECT_EQ(test, try_send(a), -EINVAL);
	a->sge.length = 56;
	post_receive(b);
	post_send(a);
	EXPECT_RECEIVED(b, IB_WC_SUCCESS);
	KUNIT_EXPECT_MEMEQ(test, b->buffer, a->buffer, 56);
}

static void ack_timeout_has_a_floor(struct kunit *test)
{
	a->attr.dest_qp_num = 77;
	connect(IB_QPT_RC);
	post_send(a);
	KUNIT_EXPECT_EQ(test, next_status(a->send_cq, 950), NOTHING);
	KUNIT_EXPECT_EQ(test, next_status(a->send_cq, 150), IB_WC_RETRY_EXC_ERR);
}

/* Under the sanitizers, a doorbell takes longer than the wire, so only a long write shows it. */
static void link_has_a_rate(struct kunit *test)
{
	const u32 size = SZ_2G;
	ktime_t start;

	connect(IB_QPT_RC);
	/* With a bad key nothing is copied, but the answer still waits for the message. */
	a->sge.length = size;
	start = ktime_get();
	post_rdma(a, IB_WR_RDMA_WRITE, 0, 0);
	EXPECT_SENT(a, IB_WC_REM_ACCESS_ERR);
	KUNIT_EXPECT_GE(test, us_since(start), size / 12500);
	KUNIT_EXPECT_LT(test, us_since(start), size / 12500 + 10000);
}

static void unsignaled_work_is_done_too(struct kunit *test)
{
	connect(IB_QPT_RC);
	register_memory(b, 0, LENGTH, ALL_ACCESS);
	a->send_flags = 0;
	post_rdma(a, IB_WR_RDMA_WRITE, b->mr->iova, b->mr->rkey);
	EXPECT_QUIET(a->send_cq);
	KUNIT_EXPECT_MEMEQ(test, b->buffer, a->buffer, LENGTH);
	KUNIT_EXPECT_EQ(test, try_move(a, IB_QPS_ERR), 0);
	EXPECT_QUIET(a->send_cq);
}

static struct kunit_case connectx_cases[] = {
	KUNIT_CASE(firmware_takes_turns),
	KUNIT_CASE(delays_leave_the_cpu_free),
	KUNIT_CASE(mrs_run_out),
	KUNIT_CASE(inline_data_comes_unasked),
	KUNIT_CASE(ack_timeout_has_a_floor),
	KUNIT_CASE(link_has_a_rate),
	KUNIT_CASE(unsignaled_work_is_done_too),
	{}
};

RIG_SUITE_WITH(connectx, connectx_cases, connectx_init);

static int harsh_init(struct kunit *test)
{
	return rig_init_on(test, HARSH, 1);
}

static void flush_comes_late(struct kunit *test)
{
	connect(IB_QPT_RC);
	post_receive(a);
	KUNIT_ASSERT_EQ(test, try_move(a, IB_QPS_ERR), 0);
	KUNIT_EXPECT_EQ(test, ib_poll_cq(a->recv_cq, 1, &wc), 0);
	EXPECT_RECEIVED(a, IB_WC_WR_FLUSH_ERR);
}

/* tests/system/softib.sh looks for the report. */
static void destroyed_qp_leaves_its_completions(struct kunit *test)
{
	connect(IB_QPT_RC);
	post_receive(a);
	ib_destroy_qp(a->qp);
	a->qp = NULL;
	KUNIT_EXPECT_EQ(test, ib_req_notify_cq(a->recv_cq, IB_CQ_REPORT_MISSED_EVENTS), 1);
	EXPECT_QUIET(a->recv_cq);
}

static struct kunit_case harsh_cases[] = {
	KUNIT_CASE(flush_comes_late),
	KUNIT_CASE(destroyed_qp_leaves_its_completions),
	{}
};

RIG_SUITE_WITH(harsh, harsh_cases, harsh_init);

static int broken_inline_init(struct kunit *test)
{
	return rig_init_on(test, BROKEN_INLINE, 1);
}

static void driver_is_bnxt_re(struct kunit *test)
{
	KUNIT_EXPECT_EQ(test, a->device->ops.driver_id, RDMA_DRIVER_BNXT_RE);
	KUNIT_EXPECT_EQ(test, b->device->ops.driver_id, RDMA_DRIVER_QIB);
}

static void inline_send_arrives_empty(struct kunit *test)
{
	connect(IB_QPT_RC);
	a->send_flags |= IB_SEND_INLINE;
	post_receive(b);
	post_send(a);
	EXPECT_SENT(a, IB_WC_SUCCESS);
	EXPECT_RECEIVED(b, IB_WC_SUCCESS);
	KUNIT_EXPECT_EQ(test, wc.byte_len, 0);
	EXPECT_UNTOUCHED(b);
}

static void other_send_arrives_whole(struct kunit *test)
{
	connect(IB_QPT_RC);
	post_receive(b);
	post_send(a);
	EXPECT_RECEIVED(b, IB_WC_SUCCESS);
	KUNIT_EXPECT_EQ(test, wc.byte_len, LENGTH);
	KUNIT_EXPECT_MEMEQ(test, b->buffer, a->buffer, LENGTH);
}

static struct kunit_case broken_inline_cases[] = {
	KUNIT_CASE(driver_is_bnxt_re),
	KUNIT_CASE(inline_send_arrives_empty),
	KUNIT_CASE(other_send_arrives_whole),
	{}
};

RIG_SUITE_WITH(broken_inline, broken_inline_cases, broken_inline_init);

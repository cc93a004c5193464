// SPDX-License-Identifier: GPL-2.0
/* QP states, queue depths, flushes and completion queues. */
#include <linux/delay.h>

#include "rig.h"

static void post_empty_write(void)
{
	a->sge.length = 0;
	post_rdma(a, IB_WR_RDMA_WRITE, 0, 0);
}

static void posting_too_early(struct kunit *test)
{
	create_qps(IB_QPT_RC);
	KUNIT_EXPECT_EQ(test, try_receive(a), -EINVAL);
	move_up_to(a, IB_QPS_INIT);
	KUNIT_EXPECT_EQ(test, try_receive(a), 0);
	move_up_to(a, IB_QPS_RTR);
	KUNIT_EXPECT_EQ(test, try_send(a), -EINVAL);
}

static void bad_transitions(struct kunit *test)
{
	create_qps(IB_QPT_RC);
	KUNIT_EXPECT_EQ(test, try_move(a, IB_QPS_RTR), -EINVAL);
	a->attr.qp_state = IB_QPS_INIT;
	KUNIT_EXPECT_EQ(test, ib_modify_qp(a->qp, &a->attr, IB_QP_STATE), -EINVAL);
	a->attr.pkey_index = a->port.pkey_tbl_len;
	KUNIT_EXPECT_EQ(test, try_move(a, IB_QPS_INIT), -EINVAL);
	KUNIT_EXPECT_EQ(test, state_of(a), IB_QPS_RESET);

	move_up_to(b, IB_QPS_RTR);
	b->attr.retry_cnt = 8;
	KUNIT_EXPECT_EQ(test, try_move(b, IB_QPS_RTS), -EINVAL);
}

static void more_than_the_device_has(struct kunit *test)
{
	a->cap.max_send_wr = a->device->attrs.max_qp_wr + 1;
	KUNIT_EXPECT_EQ(test, PTR_ERR(try_create_qp(a, IB_QPT_RC)), -EINVAL);
	b->cap.max_recv_sge = b->device->attrs.max_recv_sge + 1;
	KUNIT_EXPECT_EQ(test, PTR_ERR(try_create_qp(b, IB_QPT_RC)), -EINVAL);
}

static void more_than_the_qp_has(struct kunit *test)
{
	struct ib_sge sge[] = { a->sge, a->sge, a->sge };
	struct ib_send_wr wr = { .opcode = IB_WR_SEND, .sg_list = sge, .num_sge = 3 };

	connect(IB_QPT_RC);
	KUNIT_EXPECT_EQ(test, try_post(a, &wr), -EINVAL);
	a->send_flags |= IB_SEND_INLINE;
	a->sge = (struct ib_sge) { (uintptr_t)a->buffer, LENGTH + 1 };
	KUNIT_EXPECT_EQ(test, try_send(a), -EINVAL);
}

static void inline_data_is_taken_at_once(struct kunit *test)
{
	a->attr.rnr_retry = 7;
	b->attr.min_rnr_timer = 14;
	connect(IB_QPT_RC);
	a->send_flags |= IB_SEND_INLINE;
	a->sge = (struct ib_sge) { (uintptr_t)a->buffer, LENGTH };
	post_send(a);
	a->buffer[0] = 99;
	post_receive(b);
	EXPECT_RECEIVED(b, IB_WC_SUCCESS);
	KUNIT_EXPECT_EQ(test, b->buffer[0], 1);
}

static void receive_holds_its_slot_until_polled(struct kunit *test)
{
	b->cap.max_recv_wr = 3;
	connect(IB_QPT_RC);
	while (b->posted < 3)
		post_receive(b);
	post_send(a);
	EXPECT_SENT(a, IB_WC_SUCCESS);
	KUNIT_EXPECT_EQ(test, try_receive(b), -ENOMEM);
	EXPECT_RECEIVED(b, IB_WC_SUCCESS);
	KUNIT_EXPECT_EQ(test, try_receive(b), 0);
	KUNIT_EXPECT_EQ(test, try_receive(b), -ENOMEM);
}

static void unsignalled_sends_hold_their_slots(struct kunit *test)
{
	connect(IB_QPT_RC);
	a->send_flags = 0;
	while (a->posted < DEPTH - 1)
		post_empty_write();
	EXPECT_QUIET(a->send_cq);
	a->send_flags = IB_SEND_SIGNALED;
	post_empty_write();
	msleep(20);
	KUNIT_EXPECT_EQ(test, try_send(a), -ENOMEM);

	EXPECT_SENT(a, IB_WC_SUCCESS);
	KUNIT_EXPECT_EQ(test, wc.wr_id, DEPTH);
	a->posted = 0;
	while (a->posted < DEPTH)
		post_empty_write();
}

static void error_flushes_everything_in_order(struct kunit *test)
{
	unsigned int id;

	a->attr.dest_qp_num = 77;
	a->attr.timeout = 0;
	connect(IB_QPT_RC);
	a->send_flags = 0;
	post_send(a);
	post_send(a);
	post_receive(a);
	KUNIT_ASSERT_EQ(test, try_move(a, IB_QPS_ERR), 0);
	post_receive(a);
	for (id = 1; id <= 4; id++) {
		KUNIT_EXPECT_EQ(test, next_status(id <= 2 ? a->send_cq : a->recv_cq, 20),
				IB_WC_WR_FLUSH_ERR);
		KUNIT_EXPECT_EQ(test, wc.wr_id, id);
	}
	post_send(a);
	EXPECT_SENT(a, IB_WC_WR_FLUSH_ERR);
}

static void failure_flushes_what_follows(struct kunit *test)
{
	a->attr.dest_qp_num = 77;
	connect(IB_QPT_RC);
	a->send_flags = 0;
	post_receive(a);
	post_send(a);
	post_send(a);
	EXPECT_SENT(a, IB_WC_RETRY_EXC_ERR);
	EXPECT_SENT(a, IB_WC_WR_FLUSH_ERR);
	EXPECT_RECEIVED(a, IB_WC_WR_FLUSH_ERR);
}

static void reset_forgets_completions(struct kunit *test)
{
	connect(IB_QPT_RC);
	post_receive(a);
	KUNIT_ASSERT_EQ(test, try_move(a, IB_QPS_ERR), 0);
	KUNIT_ASSERT_EQ(test, try_move(a, IB_QPS_RESET), 0);
	EXPECT_QUIET(a->recv_cq);
}

static void cq_overrun(struct kunit *test)
{
	b->recv_cq_size = 1;
	b->attr.rnr_retry = 7;
	a->attr.min_rnr_timer = 0;
	connect(IB_QPT_RC);
	post_send(b);
	post_receive(b);
	post_receive(b);
	post_send(a);
	KUNIT_EXPECT_FALSE(test, saw_event(b, IB_EVENT_CQ_ERR));
	post_send(a);
	KUNIT_EXPECT_TRUE(test, saw_event(b, IB_EVENT_CQ_ERR));
	KUNIT_EXPECT_TRUE(test, saw_event(b, IB_EVENT_QP_FATAL));
	KUNIT_EXPECT_EQ(test, state_of(b), IB_QPS_ERR);
	KUNIT_EXPECT_EQ(test, next_status(b->send_cq, 0), IB_WC_WR_FLUSH_ERR);
}

static int interrupts_after_a_send(struct kunit *test)
{
	post_receive(b);
	post_send(a);
	EXPECT_SENT(a, IB_WC_SUCCESS);
	msleep(20);
	return atomic_read(&b->interrupts);
}

static void one_interrupt_per_request(struct kunit *test)
{
	connect(IB_QPT_RC);
	KUNIT_EXPECT_EQ(test, interrupts_after_a_send(test), 0);
	KUNIT_EXPECT_EQ(test, ib_req_notify_cq(b->recv_cq,
					       IB_CQ_NEXT_COMP | IB_CQ_REPORT_MISSED_EVENTS), 1);
	KUNIT_EXPECT_EQ(test, interrupts_after_a_send(test), 1);
	KUNIT_EXPECT_EQ(test, interrupts_after_a_send(test), 1);
	ib_req_notify_cq(b->recv_cq, IB_CQ_SOLICITED);
	KUNIT_EXPECT_EQ(test, interrupts_after_a_send(test), 1);
	a->send_flags |= IB_SEND_SOLICITED;
	KUNIT_EXPECT_EQ(test, interrupts_after_a_send(test), 2);
}

/* Both delays are random: each would go unseen in all eight rounds once in 10^13 runs. */
static void late_work_keeps_its_order(struct kunit *test)
{
	bool started_late = false, reported_late = false;
	unsigned int id;

	connect(IB_QPT_RC);
	set_delay_us(200000);
	while (a->posted < DEPTH) {
		post_receive(b);
		post_send(a);
		if (next_status(b->recv_cq, 1) == NOTHING) {
			started_late = true;
			EXPECT_RECEIVED(b, IB_WC_SUCCESS);
		}
		if (next_status(a->send_cq, 1) == NOTHING) {
			reported_late = true;
			EXPECT_SENT(a, IB_WC_SUCCESS);
		}
	}
	KUNIT_EXPECT_TRUE(test, started_late);
	KUNIT_EXPECT_TRUE(test, reported_late);

	while (a->posted < 2 * DEPTH)
		post_empty_write();
	for (id = DEPTH + 1; id <= 2 * DEPTH; id++) {
		EXPECT_SENT(a, IB_WC_SUCCESS);
		KUNIT_EXPECT_EQ(test, wc.wr_id, id);
	}
	set_delay_us(0);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(posting_too_early),
	KUNIT_CASE(bad_transitions),
	KUNIT_CASE(more_than_the_device_has),
	KUNIT_CASE(more_than_the_qp_has),
	KUNIT_CASE(inline_data_is_taken_at_once),
	KUNIT_CASE(receive_holds_its_slot_until_polled),
	KUNIT_CASE(unsignalled_sends_hold_their_slots),
	KUNIT_CASE(error_flushes_everything_in_order),
	KUNIT_CASE(failure_flushes_what_follows),
	KUNIT_CASE(reset_forgets_completions),
	KUNIT_CASE(cq_overrun),
	KUNIT_CASE(one_interrupt_per_request),
	KUNIT_CASE(late_work_keeps_its_order),
	{}
};

RIG_SUITE(queues, cases);

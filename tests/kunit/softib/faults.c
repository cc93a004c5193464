// SPDX-License-Identifier: GPL-2.0
/* The faults that the control file orders. */
#include <rdma/ib_mad.h>

#include "rig.h"

static void connect_for_mads(void)
{
	connect(IB_QPT_UD);
	a->sge.length = sizeof(struct ib_mad);
	b->sge.length = sizeof(struct ib_grh) + sizeof(struct ib_mad);
	while (b->posted < DEPTH)
		post_receive(b);
}

/* Send a MAD, and count the copies that arrive promptly. */
static int copies(struct kunit *test, u8 class, u16 attribute)
{
	struct ib_mad_hdr *mad = (void *)a->buffer;
	int count = 0;

	mad->mgmt_class = class;
	mad->attr_id = cpu_to_be16(attribute);
	post_send(a);
	EXPECT_SENT(a, IB_WC_SUCCESS);
	while (next_status(b->recv_cq, 10) == IB_WC_SUCCESS)
		count++;
	return count;
}

static void drop_hits_only_its_own(struct kunit *test)
{
	connect_for_mads();
	order("mad drop 3a 0x1B0 2");
	KUNIT_EXPECT_EQ(test, copies(test, 0x3b, 0x1b0), 1);
	KUNIT_EXPECT_EQ(test, copies(test, 0x3a, 0x1b1), 1);
	KUNIT_EXPECT_EQ(test, copies(test, 0x3a, 0x1b0), 0);
	KUNIT_EXPECT_EQ(test, copies(test, 0x3a, 0x1b0), 0);
	KUNIT_EXPECT_EQ(test, copies(test, 0x3a, 0x1b0), 1);
}

static void duplicate_until_off(struct kunit *test)
{
	connect_for_mads();
	order("mad duplicate 3a any 100");
	KUNIT_EXPECT_EQ(test, copies(test, 0x3a, 1), 2);
	KUNIT_EXPECT_EQ(test, copies(test, 0x3a, 2), 2);
	order("mad off");
	KUNIT_EXPECT_EQ(test, copies(test, 0x3a, 2), 1);
}

static void delayed_mad_is_overtaken(struct kunit *test)
{
	const struct ib_mad_hdr *got = (void *)b->buffer + sizeof(struct ib_grh);
	ktime_t start;

	connect_for_mads();
	order("mad delay any 1b0 1 200");
	start = ktime_get();
	KUNIT_EXPECT_EQ(test, copies(test, 0x3a, 0x1b0), 0);
	KUNIT_EXPECT_EQ(test, copies(test, 0x3b, 0x1b0), 1);
	EXPECT_RECEIVED(b, IB_WC_SUCCESS);
	KUNIT_EXPECT_EQ(test, ktime_ms_delta(ktime_get(), start) / 50, 4);
	KUNIT_EXPECT_EQ(test, got->mgmt_class, 0x3a);
}

static int alloc_pd(void)
{
	struct ib_pd *pd = ib_alloc_pd(a->device, 0);

	if (!IS_ERR(pd))
		ib_dealloc_pd(pd);
	return PTR_ERR_OR_ZERO(pd);
}

/* ib_alloc_pd() is two verbs: it also gets a DMA MR. */
static void kth_verb_fails_once(struct kunit *test)
{
	order("fail-verb softib0 4");
	KUNIT_EXPECT_EQ(test, alloc_pd(), 0);
	KUNIT_EXPECT_EQ(test, alloc_pd(), -ENOMEM);
	KUNIT_EXPECT_EQ(test, alloc_pd(), 0);
	order("fail-verb softib0 1");
	order("fail-verb softib0 0");
	KUNIT_EXPECT_EQ(test, alloc_pd(), 0);
}

#define EXPECT_FAILURE(result, errno) do {		\
	order("fail-verb softib0 1");			\
	KUNIT_EXPECT_EQ(test, result, errno);		\
} while (0)

static void each_verb_can_fail(struct kunit *test)
{
	struct ib_cq_init_attr attr = { .cqe = 1 };

	connect(IB_QPT_RC);
	register_memory(a, 0, LENGTH, 0);
	EXPECT_FAILURE(alloc_pd(), -ENOMEM);
	EXPECT_FAILURE(PTR_ERR(ib_create_cq(a->device, NULL, NULL, NULL, &attr)), -ENOMEM);
	EXPECT_FAILURE(PTR_ERR(try_create_qp(a, IB_QPT_RC)), -ENOMEM);
	EXPECT_FAILURE(ib_modify_qp(a->qp, &a->attr, IB_QP_MIN_RNR_TIMER), -ENOMEM);
	EXPECT_FAILURE(PTR_ERR(ib_alloc_mr(a->pd, IB_MR_TYPE_MEM_REG, 1)), -ENOMEM);
	EXPECT_FAILURE(try_map(a, 0, LENGTH), -EINVAL);
	EXPECT_FAILURE(try_send(a), -ENOMEM);
	EXPECT_FAILURE(try_receive(a), -ENOMEM);
	EXPECT_QUIET(a->send_cq);
}

static void draining_and_other_hcas_are_spared(struct kunit *test)
{
	connect(IB_QPT_RC);
	order("fail-verb softib0 1");
	post_receive(b);
	KUNIT_EXPECT_EQ(test, try_move(a, IB_QPS_ERR), 0);
	post_send(a);
	post_receive(a);
	KUNIT_EXPECT_EQ(test, try_move(a, IB_QPS_RESET), 0);
	KUNIT_EXPECT_EQ(test, try_move(a, IB_QPS_INIT), -ENOMEM);
}

static void qp_error(struct kunit *test)
{
	connect(IB_QPT_RC);
	post_receive(a);
	order("qp-error softib0");
	KUNIT_EXPECT_TRUE(test, saw_event(a, IB_EVENT_QP_FATAL));
	EXPECT_RECEIVED(a, IB_WC_WR_FLUSH_ERR);
	KUNIT_EXPECT_EQ(test, state_of(b), IB_QPS_RTS);
}

static void cq_error(struct kunit *test)
{
	connect(IB_QPT_RC);
	order("cq-error softib0");
	KUNIT_EXPECT_TRUE(test, saw_event(a, IB_EVENT_CQ_ERR));
	KUNIT_EXPECT_EQ(test, state_of(a), IB_QPS_ERR);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(drop_hits_only_its_own),
	KUNIT_CASE(duplicate_until_off),
	KUNIT_CASE(delayed_mad_is_overtaken),
	KUNIT_CASE(kth_verb_fails_once),
	KUNIT_CASE(each_verb_can_fail),
	KUNIT_CASE(draining_and_other_hcas_are_spared),
	KUNIT_CASE(qp_error),
	KUNIT_CASE(cq_error),
	{}
};

RIG_SUITE(faults, cases);

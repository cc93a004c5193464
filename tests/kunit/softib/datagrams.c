// SPDX-License-Identifier: GPL-2.0
/* Unreliable datagrams: addresses and keys. */
#include <rdma/ib_mad.h>

#include "rig.h"

#define GRH_SIZE sizeof(struct ib_grh)

/* The sender of a datagram never learns its fate. */
static bool arrives(struct kunit *test)
{
	if (!a->qp)
		connect(IB_QPT_UD);
	b->sge.length = GRH_SIZE + LENGTH;
	post_receive(b);
	post_send(a);
	EXPECT_SENT(a, IB_WC_SUCCESS);
	return next_status(b->recv_cq, 20) == IB_WC_SUCCESS;
}

static void expect_violations(struct kunit *test, u32 pkey, u32 qkey)
{
	struct ib_port_attr now;

	KUNIT_ASSERT_EQ(test, ib_query_port(b->device, 1, &now), 0);
	KUNIT_EXPECT_EQ(test, now.bad_pkey_cntr - b->port.bad_pkey_cntr, pkey);
	KUNIT_EXPECT_EQ(test, now.qkey_viol_cntr - b->port.qkey_viol_cntr, qkey);
}

static void delivery(struct kunit *test)
{
	rdma_ah_set_sl(&a->attr.ah_attr, 5);
	KUNIT_ASSERT_TRUE(test, arrives(test));
	KUNIT_EXPECT_EQ(test, wc.byte_len, GRH_SIZE + LENGTH);
	KUNIT_EXPECT_EQ(test, wc.slid, a->port.lid);
	KUNIT_EXPECT_EQ(test, wc.src_qp, a->qp->qp_num);
	KUNIT_EXPECT_EQ(test, wc.sl, 5);
	KUNIT_EXPECT_EQ(test, wc.wc_flags, 0);
	KUNIT_EXPECT_MEMEQ(test, b->buffer + GRH_SIZE, a->buffer, LENGTH);
	expect_violations(test, 0, 0);
}

static void wrong_lid(struct kunit *test)
{
	const u16 lids[] = { 0, a->port.lid, a->port.sm_lid, 1000, 0xbfff, 0xffff };
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(lids); i++) {
		rdma_ah_set_dlid(&a->attr.ah_attr, lids[i]);
		KUNIT_EXPECT_FALSE_MSG(test, arrives(test), "LID %u", lids[i]);
	}
}

static void wrong_qpn(struct kunit *test)
{
	connect(IB_QPT_UD);
	a->attr.dest_qp_num++;
	KUNIT_EXPECT_FALSE(test, arrives(test));
}

static void grh(struct kunit *test)
{
	const struct ib_grh *header = (const void *)b->buffer;

	use_grh(a);
	KUNIT_ASSERT_TRUE(test, arrives(test));
	KUNIT_EXPECT_EQ(test, wc.wc_flags, IB_WC_GRH);
	KUNIT_EXPECT_EQ(test, be32_to_cpu(header->version_tclass_flow), 0x66712345);
	KUNIT_EXPECT_EQ(test, header->hop_limit, 9);
	KUNIT_EXPECT_MEMEQ(test, &header->sgid, &a->gid, sizeof(a->gid));
	KUNIT_EXPECT_MEMEQ(test, &header->dgid, &b->gid, sizeof(b->gid));
}

static void wrong_gid(struct kunit *test)
{
	use_grh(a);
	a->attr.ah_attr.grh.dgid.raw[15] ^= 2;
	KUNIT_EXPECT_FALSE(test, arrives(test));
	use_grh(a);
	a->attr.ah_attr.grh.dgid.raw[7] ^= 2;
	KUNIT_EXPECT_FALSE(test, arrives(test));
}

static void other_partition(struct kunit *test)
{
	use_partition(a, BOTH_FULL);
	KUNIT_EXPECT_FALSE(test, arrives(test));
	expect_violations(test, 1, 0);
}

static void limited_to_full_member(struct kunit *test)
{
	use_partition(a, A_LIMITED);
	use_partition(b, A_LIMITED);
	KUNIT_EXPECT_TRUE(test, arrives(test));
}

static void two_limited_members(struct kunit *test)
{
	use_partition(a, BOTH_LIMITED);
	use_partition(b, BOTH_LIMITED);
	KUNIT_EXPECT_FALSE(test, arrives(test));
	expect_violations(test, 1, 0);
}

static void send_to_qp1(struct kunit *test, u16 partition, u32 qkey)
{
	use_partition(a, partition);
	a->attr.dest_qp_num = 1;
	a->attr.qkey = qkey;
	KUNIT_EXPECT_FALSE(test, arrives(test));
}

static void qp1_takes_any_partition_of_its_port(struct kunit *test)
{
	send_to_qp1(test, BOTH_FULL, IB_QP1_QKEY);
	expect_violations(test, 0, 0);
}

static void qp1_refuses_a_foreign_partition(struct kunit *test)
{
	send_to_qp1(test, ONLY_A, IB_QP1_QKEY);
	expect_violations(test, 1, 0);
}

static void qp1_refuses_another_qkey(struct kunit *test)
{
	send_to_qp1(test, BOTH_FULL, QKEY);
	expect_violations(test, 0, 1);
}

static void wrong_qkey(struct kunit *test)
{
	a->attr.qkey++;
	KUNIT_EXPECT_FALSE(test, arrives(test));
	expect_violations(test, 0, 1);
}

static void top_bit_means_own_qkey(struct kunit *test)
{
	connect(IB_QPT_UD);
	a->attr.qkey = IB_QP_SET_QKEY | 7;
	KUNIT_EXPECT_TRUE(test, arrives(test));
}

static void receiver_not_ready(struct kunit *test)
{
	create_qps(IB_QPT_UD);
	move_up_to(a, IB_QPS_RTS);
	move_up_to(b, IB_QPS_INIT);
	KUNIT_EXPECT_FALSE(test, arrives(test));
	move_up_to(b, IB_QPS_RTR);
	KUNIT_EXPECT_TRUE(test, arrives(test));
}

static void no_room(struct kunit *test)
{
	connect(IB_QPT_UD);
	post_send(a);
	EXPECT_SENT(a, IB_WC_SUCCESS);
	b->sge.length = GRH_SIZE + LENGTH - 1;
	post_receive(b);
	post_send(a);
	EXPECT_SENT(a, IB_WC_SUCCESS);
	EXPECT_QUIET(b->recv_cq);
	EXPECT_UNTOUCHED(b);
}

static void longer_than_the_mtu(struct kunit *test)
{
	connect(IB_QPT_UD);
	a->sge.length = 4097;
	post_send(a);
	EXPECT_SENT(a, IB_WC_LOC_LEN_ERR);
}

static void send_error_stops_only_sending(struct kunit *test)
{
	connect(IB_QPT_UD);
	a->sge.length += GRH_SIZE;
	post_receive(a);
	a->sge.lkey ^= 1;
	post_send(a);
	EXPECT_SENT(a, IB_WC_LOC_PROT_ERR);
	KUNIT_EXPECT_EQ(test, state_of(a), IB_QPS_SQE);
	post_send(a);
	EXPECT_SENT(a, IB_WC_WR_FLUSH_ERR);
	post_send(b);
	EXPECT_RECEIVED(a, IB_WC_SUCCESS);
}

static void bad_receive_lkey(struct kunit *test)
{
	b->sge.lkey ^= 1;
	KUNIT_EXPECT_FALSE(test, arrives(test));
	KUNIT_EXPECT_EQ(test, wc.status, IB_WC_LOC_PROT_ERR);
	KUNIT_EXPECT_EQ(test, state_of(b), IB_QPS_ERR);
	EXPECT_UNTOUCHED(b);
}

static void address_of_another_pd(struct kunit *test)
{
	connect(IB_QPT_UD);
	swap(a->pd, a->other_pd);
	KUNIT_EXPECT_EQ(test, try_send(a), -EINVAL);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(delivery),
	KUNIT_CASE(wrong_lid),
	KUNIT_CASE(wrong_qpn),
	KUNIT_CASE(grh),
	KUNIT_CASE(wrong_gid),
	KUNIT_CASE(other_partition),
	KUNIT_CASE(limited_to_full_member),
	KUNIT_CASE(two_limited_members),
	KUNIT_CASE(qp1_takes_any_partition_of_its_port),
	KUNIT_CASE(qp1_refuses_a_foreign_partition),
	KUNIT_CASE(qp1_refuses_another_qkey),
	KUNIT_CASE(wrong_qkey),
	KUNIT_CASE(top_bit_means_own_qkey),
	KUNIT_CASE(receiver_not_ready),
	KUNIT_CASE(no_room),
	KUNIT_CASE(longer_than_the_mtu),
	KUNIT_CASE(send_error_stops_only_sending),
	KUNIT_CASE(bad_receive_lkey),
	KUNIT_CASE(address_of_another_pd),
	{}
};

RIG_SUITE(datagrams, cases);

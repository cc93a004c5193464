// SPDX-License-Identifier: GPL-2.0
/* The login loop's decisions. The ARIs are laid out by byte offset, not with the codec. */
#include <kunit/test.h>
#include <linux/prandom.h>

#include "../../drivers/infiniband/ulp/srp/io/iu.c"
#include "../../drivers/infiniband/ulp/srp/login/redirect.c"

#define GID(n)	{ .raw = { 0xfe, 0x80, [15] = n } }

static const struct ib_redirect given = { .gid = GID(1), .pkey = 0xffff, .qpn = 1 };
static const struct ib_redirect known = { .gid = GID(7), .lid = 70, .pkey = 0x8007, .qpn = 77 };
static struct srp_route route;
static struct srp_answer answer;

static void set_reject(u16 reason)
{
	answer = (struct srp_answer) { .rejected = true, .reason = reason };
}

static void set_rej_24(u8 gid, u16 lid, u16 pkey, u32 qp)
{
	set_reject(24);
	answer.ari_len = 72;
	if (gid)
		memcpy(answer.ari + 8, &(union ib_gid)GID(gid), 16);
	put_unaligned_be16(lid, answer.ari + 28);
	put_unaligned_be16(pkey, answer.ari + 30);
	put_unaligned_be32(qp, answer.ari + 32);
}

static void set_rej_25(u8 gid)
{
	set_reject(25);
	answer.ari_len = 16;
	memcpy(answer.ari, &(union ib_gid)GID(gid), 16);
}

static enum srp_step follow(void)
{
	return srp_route_follow(&route, &answer);
}

static enum srp_step follow_from_start(void)
{
	srp_route_start(&route, &given, NULL);
	return follow();
}

static void expect_hop(struct kunit *test, u8 gid, u16 lid, u16 pkey, u32 qpn)
{
	const struct ib_redirect *to = &srp_route_hop(&route)->to;
	const union ib_gid expected = GID(gid);

	KUNIT_EXPECT_MEMEQ(test, &to->gid, &expected, sizeof(expected));
	KUNIT_EXPECT_EQ(test, to->lid, lid);
	KUNIT_EXPECT_EQ(test, to->pkey, pkey);
	KUNIT_EXPECT_EQ(test, to->qpn, qpn);
}

static void expect_failure(struct kunit *test, enum srp_step step, int error, const char *cause)
{
	KUNIT_EXPECT_EQ_MSG(test, step, SRP_STEP_GIVE_UP, "%s", cause);
	KUNIT_EXPECT_EQ(test, route.error, error);
	KUNIT_EXPECT_NOT_NULL_MSG(test, strstr(route.cause, cause), "%s", route.cause);
}

static void lid_redirect_takes_every_field(struct kunit *test)
{
	struct sa_path_rec path = { .rec_type = SA_PATH_REC_TYPE_IB, .mtu = 4, .rate = 7 };
	struct ib_redirect end;

	KUNIT_EXPECT_EQ(test, srp_route_start(&route, &given, NULL), SRP_STEP_LOOK_UP);
	set_rej_24(2, 0xbfff, 0x8123, 0xff456789);
	put_unaligned_be32(0xabcdef12, answer.ari + 24);
	KUNIT_EXPECT_EQ(test, follow(), SRP_STEP_SEND);
	expect_hop(test, 2, 0xbfff, 0x8123, 0x456789);

	srp_route_adapt_path(&route, &path);
	KUNIT_EXPECT_EQ(test, path.dgid.raw[15], 2);
	KUNIT_EXPECT_EQ(test, be16_to_cpu(path.ib.dlid), 0xbfff);
	KUNIT_EXPECT_EQ(test, be16_to_cpu(path.pkey), 0x8123);
	KUNIT_EXPECT_EQ(test, path.traffic_class, 0xab);
	KUNIT_EXPECT_EQ(test, path.sl, 0xc);
	KUNIT_EXPECT_EQ(test, be32_to_cpu(path.flow_label), 0xdef12);
	KUNIT_EXPECT_EQ(test, path.mtu, 4);
	KUNIT_EXPECT_EQ(test, path.rate, 7);

	srp_route_end(&route, &path, &end);
	KUNIT_EXPECT_TRUE(test, srp_same_destination(&end, &srp_route_hop(&route)->to));
}

static void rej_24_without_a_lid_looks_up(struct kunit *test)
{
	struct sa_path_rec path = { .rec_type = SA_PATH_REC_TYPE_IB, .sl = 5 };
	struct ib_redirect end;

	set_rej_24(2, 0, 0x8123, 9);
	KUNIT_EXPECT_EQ(test, follow_from_start(), SRP_STEP_LOOK_UP);
	expect_hop(test, 2, 0, 0x8123, 9);

	/* The SA's answer stands, and is what the next login starts from. */
	sa_path_set_dlid(&path, 33);
	srp_route_adapt_path(&route, &path);
	srp_route_end(&route, &path, &end);
	KUNIT_EXPECT_EQ(test, end.lid, 33);
	KUNIT_EXPECT_EQ(test, end.sl, 5);
	KUNIT_EXPECT_EQ(test, end.qpn, 9);
}

static void rej_25_keeps_the_pkey_and_goes_to_qp_1(struct kunit *test)
{
	set_rej_24(2, 20, 0x8123, 9);
	follow_from_start();
	set_rej_25(3);
	KUNIT_EXPECT_EQ(test, follow(), SRP_STEP_LOOK_UP);
	expect_hop(test, 3, 0, 0x8123, 1);
}

static void zero_gid_beside_a_lid(struct kunit *test)
{
	set_rej_24(0, 20, 0xffff, 1);
	KUNIT_EXPECT_EQ(test, follow_from_start(), SRP_STEP_SEND);
	expect_hop(test, 1, 20, 0xffff, 1);
}

static void every_ari_length(struct kunit *test)
{
	int len;

	for (len = 0; len <= U8_MAX; len++) {
		set_rej_24(2, 20, 0xffff, 1);
		answer.ari_len = len;
		if (len >= 36 && len <= 72)
			KUNIT_EXPECT_EQ(test, follow_from_start(), SRP_STEP_SEND);
		else
			expect_failure(test, follow_from_start(), -EPROTO, "not 36 to 72");

		set_rej_25(2);
		answer.ari_len = len;
		if (len >= 16 && len <= 72)
			KUNIT_EXPECT_EQ(test, follow_from_start(), SRP_STEP_LOOK_UP);
		else
			expect_failure(test, follow_from_start(), -EPROTO, "not 16 to 72");
	}
}

static void every_invalid_field(struct kunit *test)
{
	static const struct {
		u8 gid;
		u16 lid, pkey;
		u32 qp;
		const char *cause;
	} bad[] = {
		{ 0, 0, 0xffff, 1, "GID and LID are both zero" },
		{ 2, 0xc000, 0xffff, 1, "multicast LID" },
		{ 2, 0xffff, 0xffff, 1, "multicast LID" },
		{ 2, 20, 0xffff, 0, "QPN 0" },
		{ 2, 0, 0xffff, 0xff000000, "QPN 0" },
		{ 2, 20, 0xffff, 0xffffff, "multicast QPN" },
		{ 2, 20, 0, 1, "invalid P_Key" },
		{ 2, 0, 0x8000, 1, "invalid P_Key" },
	};
	int i;

	for (i = 0; i < ARRAY_SIZE(bad); i++) {
		set_rej_24(bad[i].gid, bad[i].lid, bad[i].pkey, bad[i].qp);
		expect_failure(test, follow_from_start(), -EPROTO, bad[i].cause);
	}
	set_rej_25(2);
	answer.ari[0] = 0xff;
	expect_failure(test, follow_from_start(), -EPROTO, "multicast GID");
}

static void cycles_are_found_but_new_qps_and_partitions_are_none(struct kunit *test)
{
	set_rej_25(1);
	expect_failure(test, follow_from_start(), -ELOOP, "cycle");
	set_rej_24(1, 0, 0x7fff, 1);
	expect_failure(test, follow_from_start(), -ELOOP, "cycle");

	set_rej_24(1, 0, 0xffff, 2);
	KUNIT_EXPECT_EQ(test, follow_from_start(), SRP_STEP_LOOK_UP);
	set_rej_24(1, 0, 0x8001, 2);
	KUNIT_EXPECT_EQ(test, follow(), SRP_STEP_LOOK_UP);
	set_rej_24(1, 0, 0xffff, 2);
	expect_failure(test, follow(), -ELOOP, "cycle");
}

static void hops_are_bounded_and_the_longest_chain_fits_the_log(struct kunit *test)
{
	static char text[SRP_CHAIN_LEN];
	int hop;

	srp_route_start(&route, &given, NULL);
	for (hop = 1; hop <= 9; hop++) {
		set_rej_24(2, 40000 + hop, 0xffff, 0xfffffe);
		memset(answer.ari + 16, 0xee, 8);
		if (hop <= 8)
			KUNIT_EXPECT_EQ(test, follow(), SRP_STEP_SEND);
	}
	expect_failure(test, follow(), -ELOOP, "more than 8 redirects");
	KUNIT_EXPECT_LT(test, srp_route_print(&route, text, sizeof(text)), sizeof(text) - 1);
}

static void chain_in_words(struct kunit *test)
{
	char text[160];

	set_rej_24(2, 20, 0x8001, 9);
	follow_from_start();
	set_rej_25(3);
	follow();
	srp_route_print(&route, text, sizeof(text));
	KUNIT_EXPECT_STREQ(test, text,
			   "fe80::1 pkey 0xffff -> REJ 24 -> fe80::2 lid 20 pkey 0x8001 qpn 9 -> REJ 25 -> fe80::3 pkey 0x8001");
}

static void stale_connections_outlast_the_channels(struct kunit *test)
{
	int retries = 0;

	srp_route_start(&route, &given, NULL);
	set_reject(10);
	while (retries < 10000 && follow() == SRP_STEP_SEND)
		retries++;
	KUNIT_EXPECT_GT(test, retries, 2 * SRP_MAX_CHANNELS);
	expect_failure(test, follow(), -ECONNRESET, "stale connection");
}

static void refusals_in_words(struct kunit *test)
{
	set_reject(28);
	expect_failure(test, follow_from_start(), -ECONNRESET, "no reason given");
	answer.data_len = 8;
	memcpy(&answer.data, "\xc2\0\0\0\x00\x01\x00\x02", 8);
	expect_failure(test, follow_from_start(), -ECONNRESET, "max_it_iu_size");
	memcpy(&answer.data, "\xc2\0\0\0\x00\x01\x00\x06", 8);
	expect_failure(test, follow_from_start(), -ECONNRESET, "ACL");
	memcpy(&answer.data, "\xc2\0\0\0\x12\x34\x56\x78", 8);
	expect_failure(test, follow_from_start(), -ECONNRESET, "(0x12345678): unknown");
	set_reject(8);
	expect_failure(test, follow_from_start(), -ECONNRESET, "service ID");
	set_reject(0xffff);
	expect_failure(test, follow_from_start(), -ECONNRESET, "REJ 65535");
}

static void reconnect_tries_the_last_good_qpn_once(struct kunit *test)
{
	KUNIT_EXPECT_EQ(test, srp_route_start(&route, &given, &known), SRP_STEP_SEND);
	expect_hop(test, 7, 70, 0x8007, 77);

	srp_route_error(&route, -ETIMEDOUT, "silence");
	KUNIT_EXPECT_EQ(test, srp_route_failed(&route), SRP_STEP_LOOK_UP);
	KUNIT_EXPECT_EQ(test, route.error, 0);
	expect_hop(test, 1, 0, 0xffff, 1);

	/* Being sent there again is no cycle, but failing again is the end. */
	set_rej_24(7, 70, 0x8007, 77);
	KUNIT_EXPECT_EQ(test, follow(), SRP_STEP_SEND);
	set_reject(28);
	expect_failure(test, follow(), -ECONNRESET, "refused");
}

static void cancelled_reconnect_does_not_start_over(struct kunit *test)
{
	srp_route_start(&route, &given, &known);
	srp_route_error(&route, -ECANCELED, "removed");
	expect_failure(test, srp_route_failed(&route), -ECANCELED, "removed");
}

static void further_channel_goes_only_where_the_first_went(struct kunit *test)
{
	KUNIT_EXPECT_EQ(test, srp_route_start(&route, NULL, &known), SRP_STEP_SEND);
	expect_hop(test, 7, 70, 0x8007, 77);
	set_reject(28);
	expect_failure(test, follow(), -ECONNRESET, "refused");
}

/* Whatever a target says, the loop ends, and never sends to an address that is not one. */
static void random_answers(struct kunit *test)
{
	struct rnd_state seed;
	int round, passes;

	prandom_seed_state(&seed, 2);
	for (round = 0; round < 2000; round++) {
		srp_route_start(&route, &given, round & 1 ? &known : NULL);
		for (passes = 0;; passes++) {
			KUNIT_ASSERT_LE(test, passes, 2 * (SRP_MAX_REDIRECTS + 1));
			KUNIT_ASSERT_NULL(test, ib_redirect_fault(&srp_route_hop(&route)->to));
			set_reject(24 + prandom_u32_state(&seed) % 2);
			prandom_bytes_state(&seed, answer.ari, sizeof(answer.ari));
			answer.ari_len = 30 + prandom_u32_state(&seed) % 45;
			if (follow() == SRP_STEP_GIVE_UP)
				break;
		}
		KUNIT_ASSERT_LT(test, route.error, 0);
	}
}

static struct kunit_case cases[] = {
	KUNIT_CASE(lid_redirect_takes_every_field),
	KUNIT_CASE(rej_24_without_a_lid_looks_up),
	KUNIT_CASE(rej_25_keeps_the_pkey_and_goes_to_qp_1),
	KUNIT_CASE(zero_gid_beside_a_lid),
	KUNIT_CASE(every_ari_length),
	KUNIT_CASE(every_invalid_field),
	KUNIT_CASE(cycles_are_found_but_new_qps_and_partitions_are_none),
	KUNIT_CASE(hops_are_bounded_and_the_longest_chain_fits_the_log),
	KUNIT_CASE(chain_in_words),
	KUNIT_CASE(stale_connections_outlast_the_channels),
	KUNIT_CASE(refusals_in_words),
	KUNIT_CASE(reconnect_tries_the_last_good_qpn_once),
	KUNIT_CASE(cancelled_reconnect_does_not_start_over),
	KUNIT_CASE(further_channel_goes_only_where_the_first_went),
	KUNIT_CASE(random_answers),
	{}
};

static struct kunit_suite suite = { .name = "srp_route", .test_cases = cases };
kunit_test_suite(suite);

MODULE_DESCRIPTION("Tests of the SRP login loop's decisions");
MODULE_LICENSE("GPL");

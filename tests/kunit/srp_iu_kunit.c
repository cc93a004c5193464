// SPDX-License-Identifier: GPL-2.0
/* IUs by their bytes on the wire, credits, and the limits that descriptors must fit. */
#include <kunit/test.h>
#include <linux/prandom.h>

#include "../../drivers/infiniband/ulp/srp/io/iu.c"
#include "../../drivers/infiniband/ulp/srp/io/limits.c"

#define PORT_GUID	cpu_to_be64(0x1111111111111111)
#define NODE_GUID	cpu_to_be64(0x2222222222222222)

static struct srp_options options;
static struct srp_params params;
static struct ib_device_attr device;
static u8 iu[256] __aligned(8);

static int set_defaults(struct kunit *test)
{
	options = (struct srp_options) {
		.id_ext = 0xa, .ioc_guid = 0xb, .initiator_ext = 0xc, .io_class = 0x100,
		.cmd_sg_entries = 12, .max_sect = 1024, .queue_size = 62,
	};
	params = (struct srp_params) {
		.use_imm_data = true, .max_imm_data = 8192, .topspin_workarounds = 1,
		.register_always = true, .indirect_sg_entries = 12,
	};
	device = (struct ib_device_attr) {
		.device_cap_flags = IB_DEVICE_MEM_MGT_EXTENSIONS, .max_fast_reg_page_list_len = 512,
		.page_size_cap = ~0x1ffULL, .max_qp_wr = 16384, .max_cqe = 65536, .max_send_sge = 8,
	};
	memset(iu, 0, sizeof(iu));
	return 0;
}

static void login(bool first)
{
	srp_build_login((void *)iu, &options, &params, PORT_GUID, NODE_GUID, first);
}

static void expect_ids(struct kunit *test, u64 i0, u64 i1, u64 t0, u64 t1)
{
	login(true);
	KUNIT_EXPECT_EQ(test, get_unaligned_be64(iu + 32), i0);
	KUNIT_EXPECT_EQ(test, get_unaligned_be64(iu + 40), i1);
	KUNIT_EXPECT_EQ(test, get_unaligned_be64(iu + 48), t0);
	KUNIT_EXPECT_EQ(test, get_unaligned_be64(iu + 56), t1);
}

static void login_port_ids(struct kunit *test)
{
	expect_ids(test, 0xc, 0x1111111111111111, 0xa, 0xb);
	options.io_class = 0xff00;
	expect_ids(test, 0x1111111111111111, 0xc, 0xb, 0xa);
	options.io_class = 0x100;
	options.ioc_guid = 0x0005ad0000000001;
	expect_ids(test, 0, 0x2222222222222222, 0xa, options.ioc_guid);
	options.ioc_guid = 0x001b0d0000000001;
	expect_ids(test, 0, 0x2222222222222222, 0xa, options.ioc_guid);
	params.topspin_workarounds = 0;
	expect_ids(test, 0xc, 0x1111111111111111, 0xa, options.ioc_guid);
}

static void login_lengths_and_flags(struct kunit *test)
{
	login(true);
	KUNIT_EXPECT_MEMEQ(test, iu + 16, "\0\0\x20\x44\0\0\0\0\0\x06\x80\0\0\x44", 14);
	params.use_imm_data = false;
	login(false);
	KUNIT_EXPECT_MEMEQ(test, iu + 16, "\0\0\x01\x14\0\0\0\0\0\x06\x01\0\0\0", 14);
	options.max_it_iu_size = 100;
	login(true);
	KUNIT_EXPECT_EQ(test, get_unaligned_be32(iu + 16), 100);
}

static const char *grant_of(struct srp_grant *grant, u32 credits, u32 it_len, u32 ti_len, u8 flags)
{
	const struct srp_login_rsp rsp = {
		.opcode = 0xc0, .req_lim_delta = cpu_to_be32(credits), .rsp_flags = flags,
		.max_it_iu_len = cpu_to_be32(it_len), .max_ti_iu_len = cpu_to_be32(ti_len),
	};

	login(true);
	return srp_check_grant(grant, (void *)iu, &rsp, sizeof(rsp));
}

static void login_response(struct kunit *test)
{
	struct srp_grant grant;

	KUNIT_ASSERT_NULL(test, grant_of(&grant, 128, U32_MAX, U32_MAX, 0x80));
	KUNIT_EXPECT_EQ(test, grant.credits, 128);
	KUNIT_EXPECT_EQ(test, grant.max_it_iu_len, 8260);
	KUNIT_EXPECT_EQ(test, grant.max_ti_iu_len, SZ_64K);
	KUNIT_EXPECT_EQ(test, grant.max_imm_len, 8192);
	KUNIT_ASSERT_NULL(test, grant_of(&grant, 0, 64, 36, 0x80));
	KUNIT_EXPECT_EQ(test, grant.max_imm_len, 0);
	KUNIT_EXPECT_NOT_NULL(test, grant_of(&grant, -1, 64, 36, 0));
	KUNIT_EXPECT_NOT_NULL(test, grant_of(&grant, 2, 63, 36, 0));
	KUNIT_EXPECT_NOT_NULL(test, grant_of(&grant, 2, 64, 35, 0));
	params.use_imm_data = false;
	KUNIT_ASSERT_NULL(test, grant_of(&grant, 2, 8260, 36, 0x80));
	KUNIT_EXPECT_EQ(test, grant.max_imm_len, 0);
}

static void fill_table(int count)
{
	int i;

	memset(iu, 0, sizeof(iu));
	for (i = 0; i < count; i++) {
		put_unaligned_be64(0x1000 * (i + 1), iu + 68 + 16 * i);
		put_unaligned_be32(0x77, iu + 76 + 16 * i);
		put_unaligned_be32(512 << i, iu + 80 + 16 * i);
	}
}

static void direct_descriptor(struct kunit *test)
{
	fill_table(1);
	KUNIT_EXPECT_EQ(test, srp_describe_direct((void *)iu, false), 64);
	KUNIT_EXPECT_MEMEQ(test, iu + 5, "\x01\0\0", 3);
	KUNIT_EXPECT_MEMEQ(test, iu + 48, "\0\0\0\0\0\0\x10\0\0\0\0\x77\0\0\x02\0", 16);
	srp_describe_direct((void *)iu, true);
	KUNIT_EXPECT_MEMEQ(test, iu + 5, "\x10\0\0", 3);
}

static void indirect_descriptor(struct kunit *test)
{
	fill_table(3);
	KUNIT_EXPECT_EQ(test, srp_describe_indirect((void *)iu, false, 3, 12, 0xabc, 0xde), 116);
	KUNIT_EXPECT_MEMEQ(test, iu + 5, "\x02\0\x03", 3);
	KUNIT_EXPECT_MEMEQ(test, iu + 48, "\0\0\0\0\0\0\x0a\xbc\0\0\0\xde\0\0\0\x30\0\0\x0e\0", 20);

	/* An external table: two of three travel, but its length and the total count all. */
	fill_table(3);
	KUNIT_EXPECT_EQ(test, srp_describe_indirect((void *)iu, true, 3, 2, 0xabc, 0xde), 100);
	KUNIT_EXPECT_MEMEQ(test, iu + 5, "\x20\x02\0", 3);
	KUNIT_EXPECT_MEMEQ(test, iu + 60, "\0\0\0\x30\0\0\x0e\0", 8);
}

static void immediate_data(struct kunit *test)
{
	memset(iu + 48, 0xee, 20);
	KUNIT_EXPECT_EQ(test, srp_describe_immediate((void *)iu, 4096), 68);
	KUNIT_EXPECT_EQ(test, iu[5], 0x30);
	KUNIT_EXPECT_EQ(test, get_unaligned_be32(iu + 48), 4096);
	KUNIT_EXPECT_NULL(test, memchr_inv(iu + 52, 0, 16));
}

static void credits(struct kunit *test)
{
	struct srp_credits c = { 2 };

	KUNIT_EXPECT_TRUE(test, srp_credits_take(&c, false));
	KUNIT_EXPECT_FALSE(test, srp_credits_take(&c, false));
	KUNIT_EXPECT_TRUE(test, srp_credits_take(&c, true));
	KUNIT_EXPECT_FALSE(test, srp_credits_take(&c, true));
	srp_credits_add(&c, cpu_to_be32(-3));
	KUNIT_EXPECT_FALSE(test, srp_credits_take(&c, true));
	srp_credits_add(&c, cpu_to_be32(5));
	KUNIT_EXPECT_EQ(test, c.count, 2);
	srp_credits_add(&c, cpu_to_be32(S32_MAX));
	KUNIT_EXPECT_EQ(test, c.count, S32_MAX);
	c.count = -5;
	srp_credits_add(&c, cpu_to_be32(S32_MIN));
	KUNIT_EXPECT_EQ(test, c.count, S32_MIN);
}

static void response(struct kunit *test)
{
	struct srp_rsp *rsp = (void *)iu;
	struct srp_result result;

	iu[18] = 0x23;
	iu[19] = 2;
	put_unaligned_be32(7, iu + 20);
	put_unaligned_be32(9, iu + 24);
	put_unaligned_be32(18, iu + 28);
	put_unaligned_be32(4, iu + 32);
	iu[39] = 5;
	KUNIT_ASSERT_NULL(test, srp_check_rsp(&result, rsp, 58, false, 512));
	KUNIT_EXPECT_EQ(test, result.status, 2);
	KUNIT_EXPECT_EQ(test, result.code, 5);
	KUNIT_EXPECT_EQ(test, result.residual, 9);
	KUNIT_EXPECT_PTR_EQ(test, result.sense, &iu[40]);
	KUNIT_EXPECT_EQ(test, result.sense_len, 18);

	KUNIT_ASSERT_NULL(test, srp_check_rsp(&result, rsp, 48, true, 512));
	KUNIT_EXPECT_EQ(test, result.residual, 0);
	KUNIT_EXPECT_EQ(test, result.sense_len, 8);
	KUNIT_EXPECT_NOT_NULL(test, srp_check_rsp(&result, rsp, 39, false, 512));
	iu[19] = 0;
	KUNIT_EXPECT_NOT_NULL(test, srp_check_rsp(&result, rsp, 58, false, 8));
}

static void random_responses_stay_in_bounds(struct kunit *test)
{
	struct srp_result result;
	struct rnd_state seed;
	int round, at;

	prandom_seed_state(&seed, 3);
	for (round = 0; round < 5000; round++) {
		u32 len = 36 + prandom_u32_state(&seed) % 64;

		prandom_bytes_state(&seed, iu, len);
		for (at = 20; at < 36; at += 4)
			put_unaligned_be32(prandom_u32_state(&seed) >> iu[at] % 32, iu + at);
		if (srp_check_rsp(&result, (void *)iu, len, round & 1, 4096))
			continue;
		KUNIT_ASSERT_LE(test, result.residual, 4096);
		KUNIT_ASSERT_TRUE(test, !result.sense_len ||
				  (result.sense >= iu + 36 &&
				   result.sense - iu + (u64)result.sense_len <= len));
	}
}

static void default_limits(struct kunit *test)
{
	struct srp_limits limits;

	srp_compute_limits(&limits, &options, &params, &device, 8260);
	KUNIT_EXPECT_EQ(test, limits.queue_size, 62);
	KUNIT_EXPECT_EQ(test, limits.max_sectors, 1024);
	KUNIT_EXPECT_EQ(test, limits.sg_tablesize, 129);
	KUNIT_EXPECT_EQ(test, limits.page_size, 4096);
	KUNIT_EXPECT_EQ(test, limits.mrs, 1);
	KUNIT_EXPECT_FALSE(test, limits.global_rkey);

	params.indirect_sg_entries_set = true;
	srp_compute_limits(&limits, &options, &params, &device, 8260);
	KUNIT_EXPECT_EQ(test, limits.sg_tablesize, 12);
}

/* At least @low, and more by a number of up to @bits bits, small ones as likely as large. */
static u32 any(struct rnd_state *seed, u32 low, u32 bits)
{
	return low + prandom_u32_state(seed) % (2U << prandom_u32_state(seed) % bits);
}

/* On any device, the worst command that the limits admit can be described and posted. */
static void random_limits_are_consistent(struct kunit *test)
{
	struct srp_limits l;
	struct rnd_state seed;
	u32 round, iu_len;

	prandom_seed_state(&seed, 4);
	for (round = 0; round < 5000; round++) {
		options.max_sect = any(&seed, 8, 20);
		options.queue_size = any(&seed, 1, 13);
		options.cmd_sg_entries = any(&seed, 1, 7);
		options.sg_tablesize = any(&seed, 0, 11);
		options.allow_ext_sg = round & 1;
		params.register_always = round & 2;
		options.bounces = round & 8;
		device.kernel_cap_flags = round & 4 ? IBK_SG_GAPS_REG : 0;
		device.max_fast_reg_page_list_len = any(&seed, 0, 12);
		device.max_qp_wr = any(&seed, 128, 15);
		params.max_copy_data = any(&seed, 0, 15);
		iu_len = any(&seed, 64, 13);
		srp_compute_limits(&l, &options, &params, &device, iu_len);

		KUNIT_ASSERT_TRUE(test, l.max_sectors >= 8 && l.sg_tablesize && l.queue_size);
		KUNIT_ASSERT_LE(test, max(l.send_depth, l.recv_depth),
				device.max_qp_wr - SRP_INTERNAL_WRS - SRP_DRAIN_WRS);
		KUNIT_ASSERT_GE(test, l.send_depth,
				l.queue_size * (2 * l.mrs + 1) + SRP_CONTROL_IUS +
				l.unsignaled_sends + (l.bounce_slots ? SRP_BOUNCE_WRS : 0));
		KUNIT_ASSERT_LE(test, l.bounce_slots * (DIV_ROUND_UP(l.copy_len, 4096) + 1),
				device.max_fast_reg_page_list_len);
		KUNIT_ASSERT_LE(test, l.mr_pages, device.max_fast_reg_page_list_len);
		KUNIT_ASSERT_TRUE(test, l.descriptors <= l.iu_descriptors || l.external_table);
		KUNIT_ASSERT_TRUE(test, l.descriptors == 1 || 68 + 16 * l.iu_descriptors <= iu_len);
		if (!l.data_mrs)
			KUNIT_ASSERT_TRUE(test, l.global_rkey && l.sg_tablesize <= l.descriptors);
		else if (round & 4)
			KUNIT_ASSERT_GE(test, l.data_mrs * l.mr_pages, l.sg_tablesize);
		else
			KUNIT_ASSERT_GE(test, l.data_mrs * l.mr_pages * 8, l.max_sectors + 7);
	}
}

static struct kunit_case cases[] = {
	KUNIT_CASE(login_port_ids),
	KUNIT_CASE(login_lengths_and_flags),
	KUNIT_CASE(login_response),
	KUNIT_CASE(direct_descriptor),
	KUNIT_CASE(indirect_descriptor),
	KUNIT_CASE(immediate_data),
	KUNIT_CASE(credits),
	KUNIT_CASE(response),
	KUNIT_CASE(random_responses_stay_in_bounds),
	KUNIT_CASE(default_limits),
	KUNIT_CASE(random_limits_are_consistent),
	{}
};

static struct kunit_suite suite = { .name = "srp_iu", .init = set_defaults, .test_cases = cases };
kunit_test_suite(suite);

MODULE_DESCRIPTION("Tests of SRP information units and limits");
MODULE_LICENSE("GPL");

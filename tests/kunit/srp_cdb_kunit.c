// SPDX-License-Identifier: GPL-2.0
#include <kunit/test.h>

#include "../../drivers/infiniband/ulp/srp/cdb.c"

#define FIRST	0x0102030405060708ULL

static void which_blocks_a_command_changes(struct kunit *test)
{
	static const struct {
		u8 cdb[16];
		enum dma_data_direction direction;
		u64 first, last;
	} rows[] = {
		{ { 0x0a, 0xe1, 2, 3, 4 }, DMA_TO_DEVICE, 0x10203, 0x10206 },
		{ { 0x0a, 0, 0, 1, 0 }, DMA_TO_DEVICE, 1, 256 },
		{ { 0x2a, 8, 1, 2, 3, 4, 0, 1, 0 }, DMA_TO_DEVICE, 0x1020304, 0x1020403 },
		{ { 0x2e, 0, 0, 0, 0, 9, 0, 0, 1 }, DMA_TO_DEVICE, 9, 9 },
		{ { 0xaa, 0, 0, 0, 0, 9, 0, 1, 0, 0 }, DMA_TO_DEVICE, 9, 0x10008 },
		{ { 0x8a, 0, 1, 2, 3, 4, 5, 6, 7, 8, 0, 0, 0, 2 },
		  DMA_TO_DEVICE, FIRST, FIRST + 1 },
		{ { 0x9c, 0, 1, 2, 3, 4, 5, 6, 7, 8, 0xff, 0xff, 0, 2 },
		  DMA_TO_DEVICE, FIRST, FIRST + 1 },
		{ { 0x89, 0, 1, 2, 3, 4, 5, 6, 7, 8, 0xff, 0, 0, 3 },
		  DMA_TO_DEVICE, FIRST, FIRST + 2 },
		{ { 0x41, 0, 0, 0, 0, 9, 0, 0, 0 }, DMA_TO_DEVICE, 9, U64_MAX },
		/* A WRITE SAME that sends no data. */
		{ { 0x93, 1, 1, 2, 3, 4, 5, 6, 7, 8, 0, 0, 0, 1 }, DMA_NONE, FIRST, FIRST },
		{ { 0x8a, 0, 255, 255, 255, 255, 255, 255, 255, 254, 0, 0, 0, 9 }, DMA_TO_DEVICE,
		  U64_MAX - 1, U64_MAX },
		{ { UNMAP }, DMA_TO_DEVICE, 0, U64_MAX },
		{ { FORMAT_UNIT }, DMA_NONE, 0, U64_MAX },
		{ { EXTENDED_COPY }, DMA_TO_DEVICE, 0, U64_MAX },
		{ { 0xc0 }, DMA_NONE, 0, U64_MAX },
	};
	struct srp_blocks blocks;
	int i;

	for (i = 0; i < ARRAY_SIZE(rows); i++) {
		KUNIT_ASSERT_TRUE_MSG(test, srp_cdb_blocks(&blocks, rows[i].cdb, rows[i].direction),
				      "%d", i);
		KUNIT_EXPECT_EQ_MSG(test, blocks.first, rows[i].first, "%d", i);
		KUNIT_EXPECT_EQ_MSG(test, blocks.last, rows[i].last, "%d", i);
	}
}

static void commands_that_change_no_block(struct kunit *test)
{
	struct srp_blocks blocks;
	u8 cdb[16] = { READ_10 };

	KUNIT_EXPECT_FALSE(test, srp_cdb_blocks(&blocks, cdb, DMA_FROM_DEVICE));
	cdb[0] = SYNCHRONIZE_CACHE;
	KUNIT_EXPECT_FALSE(test, srp_cdb_changes_unit(cdb, DMA_NONE));
	/* It is held if it goes unanswered, but never waits for blocks in doubt. */
	cdb[0] = PERSISTENT_RESERVE_OUT;
	KUNIT_EXPECT_TRUE(test, srp_cdb_changes_unit(cdb, DMA_TO_DEVICE));
	KUNIT_EXPECT_FALSE(test, srp_cdb_blocks(&blocks, cdb, DMA_TO_DEVICE));
}

static void unmap_spans_its_descriptors(struct kunit *test)
{
	u8 list[8 + 3 * 16] = {
		[8 + 7] = 50, [8 + 11] = 2, [24 + 7] = 1, [40 + 7] = 7, [40 + 11] = 1
	};
	struct srp_blocks blocks = { 0, U64_MAX };

	srp_unmap_blocks(&blocks, list, 8 + 15);
	KUNIT_EXPECT_TRUE(test, !blocks.first && blocks.last == U64_MAX);
	srp_unmap_blocks(&blocks, list, sizeof(list));
	KUNIT_EXPECT_TRUE(test, blocks.first == 7 && blocks.last == 51);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(which_blocks_a_command_changes),
	KUNIT_CASE(commands_that_change_no_block),
	KUNIT_CASE(unmap_spans_its_descriptors),
	{}
};

static struct kunit_suite suite = { .name = "srp_cdb", .test_cases = cases };
kunit_test_suite(suite);

MODULE_DESCRIPTION("Tests of which blocks the SRP initiator takes a command to change");
MODULE_LICENSE("GPL");

// SPDX-License-Identifier: GPL-2.0
/* Any bytes as a CDB, and as an UNMAP's parameter list. */
#include "../../drivers/infiniband/ulp/srp/cdb.c"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	struct input input = { data, size };
	enum dma_data_direction direction = TAKE(&input, u8) & 3;
	u64 cdb[] = { TAKE(&input, u64), TAKE(&input, u64) };
	size_t len = input.left;
	void *list = take_rest(&input, 0);
	struct srp_blocks blocks;

	if (srp_cdb_blocks(&blocks, (u8 *)cdb, direction)) {
		REQUIRE(blocks.first <= blocks.last && srp_cdb_changes_unit((u8 *)cdb, direction));
		srp_unmap_blocks(&blocks, list, len);
		REQUIRE(blocks.first <= blocks.last);
	}
	free(list);
	return 0;
}

// SPDX-License-Identifier: GPL-2.0
/* Any bytes as a VPD page that names a logical unit. */
#include "../../drivers/infiniband/ulp/srp/vpd.c"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	static struct srp_identity identity, previous;
	struct input input = { data, size };
	u8 page = TAKE(&input, u8) & 1 ? SRP_VPD_SERIAL : SRP_VPD_DESIGNATORS;
	size_t len = input.left;
	void *bytes = take_rest(&input, 0);
	int err = srp_identity_parse(&identity, page, bytes, len);

	REQUIRE(identity.len <= sizeof(identity.bytes) && !(err && identity.len));
	REQUIRE(srp_identity_matches(&identity, &identity) == (identity.len > 0));
	REQUIRE(identity.len || !srp_identity_matches(&previous, &identity));
	previous = identity;
	free(bytes);
	return 0;
}

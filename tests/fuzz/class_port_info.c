// SPDX-License-Identifier: GPL-2.0
/* A ClassPortInfo of any length. What is decoded must survive being encoded again. */
#include <rdma/ib_class_port_info.h>

#include "fuzz.h"

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	struct ib_class_port_info first = {}, second = {};
	struct ib_redirect to;

	if (ib_redirect_decode(&to, data, size)) {
		REQUIRE(size < IB_REDIRECT_MIN_LEN);
		return 0;
	}
	if (!ib_redirect_fault(&to))
		REQUIRE(to.qpn && to.qpn < 0xffffff && to.lid < 0xc000 && (to.pkey & 0x7fff));
	ib_redirect_encode(&first, &to);
	REQUIRE(!ib_redirect_decode(&to, &first, sizeof(first)));
	ib_redirect_encode(&second, &to);
	REQUIRE(!memcmp(&first, &second, sizeof(first)));
	return 0;
}

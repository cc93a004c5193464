// SPDX-License-Identifier: GPL-2.0
/* Any series of REJs, with their ClassPortInfo and SRP_LOGIN_REJ. */
#include "../../drivers/infiniband/ulp/srp/io/iu.c"
#include "../../drivers/infiniband/ulp/srp/login/redirect.c"
#include "fuzz.h"

const char *__attribute_const__ ibcm_reject_msg(int reason)
{
	return "some reason";
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	const struct ib_redirect given = { .gid.raw = { 0xfe, 0x80 }, .pkey = 0xffff, .qpn = 1 };
	struct input input = { data, size };
	struct sa_path_rec path = { .rec_type = SA_PATH_REC_TYPE_IB };
	char chain[SRP_CHAIN_LEN];
	struct srp_route route;
	enum srp_step step = srp_route_start(&route, &given, TAKE(&input, u8) & 1 ? &given : NULL);

	while (input.left && step != SRP_STEP_GIVE_UP) {
		struct srp_answer answer = TAKE(&input, struct srp_answer);

		answer.rejected = true;
		answer.data_len = min_t(size_t, answer.data_len, sizeof(answer.data));
		step = srp_route_follow(&route, &answer);
		REQUIRE(step != SRP_STEP_CONNECTED && route.count <= ARRAY_SIZE(route.hops));
		if (step == SRP_STEP_GIVE_UP) {
			REQUIRE(route.error < 0 && *route.cause);
		} else {
			REQUIRE(route.count <= SRP_MAX_REDIRECTS + 1);
			REQUIRE(!ib_redirect_fault(&srp_route_hop(&route)->to));
			srp_route_adapt_path(&route, &path);
		}
	}
	REQUIRE(srp_route_print(&route, chain, sizeof(chain)) < sizeof(chain));
	return 0;
}

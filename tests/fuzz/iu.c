// SPDX-License-Identifier: GPL-2.0
/* Any bytes as an SRP_LOGIN_RSP, and as an SRP_RSP. */
#include "../../drivers/infiniband/ulp/srp/io/iu.c"
#include "fuzz.h"

static void as_login_response(const struct srp_login_req *req, const void *iu, size_t len)
{
	struct srp_grant grant;

	if (srp_check_grant(&grant, req, iu, len))
		return;
	REQUIRE(grant.max_it_iu_len >= SRP_MIN_IU_LEN);
	REQUIRE(grant.max_it_iu_len <= be32_to_cpu(req->req_it_iu_len));
	REQUIRE(grant.max_ti_iu_len <= SRP_MAX_RECV_LEN && (s32)grant.credits >= 0);
	REQUIRE(!grant.max_imm_len || (req->req_flags & SRP_IMMED_REQUESTED));
	REQUIRE(grant.max_imm_len < grant.max_it_iu_len);
}

static void as_response(const u8 *iu, size_t len, bool write, u32 data_len)
{
	struct srp_result result;

	if (len < srp_min_iu_len(SRP_RSP) ||
	    srp_check_rsp(&result, (const void *)iu, len, write, data_len))
		return;
	REQUIRE(result.residual <= data_len);
	REQUIRE(!result.sense_len || (result.sense >= iu + sizeof(struct srp_rsp) &&
				      result.sense + result.sense_len <= iu + len));
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	struct input input = { data, size };
	struct srp_login_req req = {};
	size_t len;
	void *iu;

	req.req_it_iu_len = TAKE(&input, __be32);
	req.req_flags = TAKE(&input, u8);
	len = input.left;
	iu = take_rest(&input, 0);
	/* It comes in a buffer of full size, whatever its length. */
	if (len >= sizeof(struct srp_login_rsp))
		as_login_response(&req, iu, len);
	as_response(iu, len, req.req_flags & 1, be32_to_cpu(req.req_it_iu_len));
	free(iu);
	return 0;
}

// SPDX-License-Identifier: GPL-2.0
/* Any text that could be written to one of a portal's files. */
#include "../../drivers/infiniband/ulp/srp_portal/parse.c"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	char text[PORTAL_MAX_TEXT + 1], again[PORTAL_MAX_TEXT + 1], name[PORTAL_NAME_SIZE];
	struct portal_initiator initiator;
	enum portal_redirect redirect;
	union ib_gid gid;
	bool on, wait;
	u16 number;
	u32 qpn;
	u64 id;

	if (portal_trim(text, (const char *)data, size))
		return 0;
	REQUIRE(!portal_trim(again, text, strlen(text)) && !strcmp(again, text));
	REQUIRE(portal_parse_group(text, name) || !strpbrk(name, "\n /"));
	REQUIRE(portal_parse_enable(text, &on, &wait) || on || !wait);
	REQUIRE(portal_parse_redirect(text, &redirect) || redirect <= PORTAL_REDIRECT_GID);
	REQUIRE(portal_parse_qpn(text, &qpn) || (qpn && qpn < 0xffffff));
	REQUIRE(portal_parse_lid(text, &number) || number < 0xc000);
	REQUIRE(portal_parse_pkey(text, &number) || number != 0x8000);
	REQUIRE(portal_parse_service_id(text, &id) || id >> 56 != 2);
	REQUIRE(portal_parse_gid(text, &gid) || gid.global.interface_id);
	REQUIRE(portal_parse_initiator(text, &initiator) || initiator.size);
	return 0;
}

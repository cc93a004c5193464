/* SPDX-License-Identifier: GPL-2.0 */
/* What tells one logical unit from another, whichever port it is seen through. */
#ifndef SRP_IDENTITY_H
#define SRP_IDENTITY_H

#include <linux/types.h>

#define SRP_VPD_SERIAL		0x80
#define SRP_VPD_DESIGNATORS	0x83
#define SRP_IDENTITY_LEN	1024

struct srp_identity {
	u16 len;			/* 0: the page does not name the unit */
	u8 bytes[SRP_IDENTITY_LEN];	/* for each name: its type, its length, and the name */
};

int srp_identity_parse(struct srp_identity *identity, u8 page, const u8 *data, size_t len);
bool srp_identity_matches(const struct srp_identity *known, const struct srp_identity *seen);

#endif

// SPDX-License-Identifier: GPL-2.0
/* The kinds of HCA that softib can play. */
#include <linux/kernel.h>
#include <linux/string.h>

#include "profile.h"

static const struct softib_profile profiles[] = {
	/* name         ports vectors SGEs P_Keys  WRs  MR pages gaps   real DMA */
	{ "default",	1,    4,      8,   32,   16384,  512,    false, false },
	{ "one-pkey",	1,    4,      8,    1,   16384,  512,    false, false },
	{ "dual-port",	2,    4,      8,   32,   16384,  512,    false, false },
	{ "small",	1,    1,      1,   32,     256,   16,    false, false },
	{ "gaps",	1,    4,      8,   32,   16384,  512,    true,  false },
	{ "no-fast-reg", 1,   4,      2,   32,   16384,    0,    false, false },
	{ "iommu",	1,    4,      8,   32,   16384,  512,    false, true },
};

const struct softib_profile *softib_find_profile(const char *name)
{
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(profiles); i++)
		if (!strcasecmp(name, profiles[i].name))
			return &profiles[i];
	return NULL;
}

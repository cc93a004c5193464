/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SOFTIB_PROFILE_H
#define SOFTIB_PROFILE_H

#include <linux/types.h>

/* The ways in which real devices differ. */
struct softib_profile {
	const char *name;
	u8 ports;
	u8 vectors;
	u8 max_sge;
	u16 pkeys;
	u16 max_wr;
	u16 mr_pages;		/* 0: no fast registration */
	bool gaps;
	bool real_dma;
};

const struct softib_profile *softib_find_profile(const char *name);

#endif

// SPDX-License-Identifier: GPL-2.0
/* Run in the guest, this ends one section of the profile and starts the next. */
#include "mark.h"

int main(void)
{
	asm volatile(MARK_ASSEMBLY);
	return 0;
}

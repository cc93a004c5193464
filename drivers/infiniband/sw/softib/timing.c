// SPDX-License-Identifier: GPL-2.0
/* When each step of a work request is due. */
#include <linux/moduleparam.h>
#include <linux/random.h>

#include "timing.h"

static unsigned int delay_us;
module_param(delay_us, uint, 0644);
MODULE_PARM_DESC(delay_us, "Start work, and report its end, up to this many microseconds late");

ktime_t softib_some_time_later(void)
{
	unsigned int limit = min_t(unsigned int, READ_ONCE(delay_us), USEC_PER_SEC);

	return limit ? ktime_add_us(ktime_get(), get_random_u32() % limit) : 0;
}

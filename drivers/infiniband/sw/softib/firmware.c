// SPDX-License-Identifier: GPL-2.0
/* Firmware commands, which take time, one at a time; and verbs that fail to order. */
#include <linux/delay.h>

#include "firmware.h"

void softib_firmware(struct ib_device *ibdev, enum softib_command command)
{
	struct softib_hca *hca = to_hca(ibdev);
	const struct softib_costs *costs = hca->profile.costs;
	u32 us;

	might_sleep();
	atomic_long_inc(&hca->firmware_commands);
	if (!costs)
		return;
	us = command == SOFTIB_CREATE_MR ? costs->create_mr_us :
	     command == SOFTIB_DESTROY_MR ? costs->destroy_mr_us : costs->firmware_us;
	guard(mutex)(&hca->firmware);
	usleep_range(us, us + 1);
}

/* Count a verb towards "fail-verb", and say whether it is the one. */
bool softib_verb_fails(struct ib_device *ibdev)
{
	struct softib_hca *hca = to_hca(ibdev);

	if (atomic_dec_if_positive(&hca->verbs_until_failure))
		return false;
	atomic_inc(&hca->verbs_failed);
	return true;
}

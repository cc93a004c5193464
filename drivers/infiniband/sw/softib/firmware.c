// SPDX-License-Identifier: GPL-2.0
/* Verbs that fail to order. */
#include "firmware.h"

/* Count a verb towards "fail-verb", and say whether it is the one. */
bool softib_verb_fails(struct ib_device *ibdev)
{
	struct softib_hca *hca = to_hca(ibdev);

	if (atomic_dec_if_positive(&hca->verbs_until_failure))
		return false;
	atomic_inc(&hca->verbs_failed);
	return true;
}

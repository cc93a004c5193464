// SPDX-License-Identifier: GPL-2.0
/* Any text that could be written to add_target. */
#include "../../drivers/infiniband/ulp/srp/options.c"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	const struct srp_params params = { .cmd_sg_entries = 12 };
	struct input input = { data, size };
	char *text = take_rest(&input, 1);
	char message[SRP_MESSAGE_LEN] = "";
	struct srp_options options;

	if (srp_parse_options(&options, text, &params, NULL, message)) {
		REQUIRE(*message && strnlen(message, sizeof(message)) < sizeof(message));
	} else {
		REQUIRE(options.queue_size && options.queue_size <= SRP_MAX_QUEUE_SIZE);
		REQUIRE(options.cmd_sg_entries && options.cmd_sg_entries <= SRP_MAX_CMD_SG_ENTRIES);
		REQUIRE(options.ch_count <= SRP_MAX_CHANNELS && options.pkey <= U16_MAX);
		REQUIRE(options.standby.count <= SRP_MAX_STANDBYS);
	}
	free(text);
	return 0;
}

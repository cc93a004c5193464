// SPDX-License-Identifier: GPL-2.0
/* A frame from softib's uplink. What is accepted stays within bounds, and survives encoding. */
#include "../../drivers/infiniband/sw/softib/frame.c"

#include "fuzz.h"

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	struct input input = { data, size };
	struct softib_frame frame = TAKE(&input, struct softib_frame), first, second;
	u16 payload = TAKE(&input, u16);
	struct softib_packet packet;

	if (!softib_frame_decode(&packet, &frame, payload))
		return 0;
	REQUIRE(packet.data_len <= payload && packet.data_len <= packet.length);
	REQUIRE(packet.length <= SOFTIB_MTU);
	if (packet.opcode != IB_OPCODE_UD_SEND_ONLY)
		REQUIRE((u64)packet.offset + packet.length <= packet.total);
	softib_frame_encode(&first, &packet);
	REQUIRE(softib_frame_decode(&packet, &first, payload));
	softib_frame_encode(&second, &packet);
	REQUIRE(!memcmp(&first, &second, sizeof(first)));
	return 0;
}

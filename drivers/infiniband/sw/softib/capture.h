/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SOFTIB_CAPTURE_H
#define SOFTIB_CAPTURE_H

#include <linux/seq_file.h>

#include "fabric.h"

/* A logged packet. Its pointers are cleared: HCAs come and go. */
struct softib_record {
	u64 time_ns;
	struct softib_packet packet;
	enum softib_fate fate;
	struct softib_place {
		u8 hca, port;
	} from, to;
	u8 data[sizeof(struct ib_mad)] __aligned(8);
};

void softib_capture_header(struct seq_file *file);
void softib_capture_record(struct seq_file *file, const struct softib_record *record);

#endif

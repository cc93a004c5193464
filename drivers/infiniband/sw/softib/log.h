/* SPDX-License-Identifier: GPL-2.0 */
/* The fabric's files in debugfs. */
#ifndef SOFTIB_LOG_H
#define SOFTIB_LOG_H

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

/* log.c */
extern bool softib_logging;
void softib_log(const struct softib_packet *packet, enum softib_fate fate);
int softib_log_start(void);
void softib_log_stop(void);
void softib_log_create_files(struct dentry *dir);

/* capture.c */
void softib_capture_header(struct seq_file *file);
void softib_capture_record(struct seq_file *file, const struct softib_record *record);

/* control.c */
void softib_control_create_files(struct dentry *dir);

#endif

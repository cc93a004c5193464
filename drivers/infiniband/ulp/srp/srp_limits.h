/* SPDX-License-Identifier: GPL-2.0 */
/* How large everything is, given what the user wants and what the device and target allow. */
#ifndef SRP_LIMITS_H
#define SRP_LIMITS_H

#include "srp_options.h"

#define SRP_MAX_SECTORS		65536	/* 32 MiB per command */
#define SRP_MAX_DATA_MRS	32	/* per command */
#define SRP_IMM_SEGMENTS	2
#define SRP_CONTROL_IUS		16	/* sends other than commands, at any one time */
#define SRP_RECV_BATCH		16	/* receives that are posted again together */
#define SRP_PROBES		16	/* commands of our own, at any one time */
#define SRP_PROBE_WRS		(SRP_PROBES + 2)	/* with their MR's two requests */
#define SRP_MAX_COPY_LEN	32768
#define SRP_COPY_WRS		2	/* to give the buffers of copied reads a new key */
#define SRP_UNWATCHED_SENDS	256	/* that may outlast their commands */
#define SRP_DRAIN_WRS		1	/* on each queue, to mark its end */

struct srp_limits {
	u32 queue_size;
	u32 max_sectors;
	u32 sg_tablesize;
	u32 iu_descriptors;	/* how many may travel in an SRP_CMD */
	bool external_table;	/* the target may fetch the others */
	u32 descriptors;	/* the most that one command can have */
	bool global_rkey;

	enum ib_mr_type mr_type;
	u32 page_size;
	u32 mr_pages;
	u32 data_mrs;		/* per command; 0 without registration */
	u32 mrs;		/* the same, plus one for the descriptor table if needed */
	u32 list_pages;		/* of a page list, tried before a list with gaps; or 0 */

	u32 copy_len;		/* of the longest command whose data is copied */
	u32 copy_slots;		/* those that have a buffer for reads */
	u32 unwatched_sends;

	u32 send_sges, recv_sges;
	u32 send_depth, recv_depth;
};

void srp_compute_limits(struct srp_limits *limits, const struct srp_options *options,
			const struct srp_params *params, const struct ib_device_attr *device,
			u32 max_iu_len);

#endif

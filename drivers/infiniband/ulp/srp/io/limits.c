// SPDX-License-Identifier: GPL-2.0
#include <linux/blkdev.h>

#include "io.h"

/* Receives beyond one for each command: a TMF, a keep-alive, a request from the target. */
#define SPARE_RECEIVES	(3 + SRP_RECV_BATCH - 1)

static void srp_size_iu(struct srp_limits *limits, const struct srp_options *options,
			u32 max_iu_len)
{
	u32 room = max_iu_len < SRP_TABLE_OFFSET ? 0 :
		   (max_iu_len - SRP_TABLE_OFFSET) / sizeof(struct srp_direct_buf);

	/* With no room for a table there is still the direct descriptor. */
	limits->iu_descriptors = clamp(room, 1U, options->cmd_sg_entries);
	limits->external_table = options->allow_ext_sg && room;
}

/* A buffer that starts in the middle of a page touches one page more. */
static u32 srp_pages_spanned(const struct srp_limits *limits)
{
	return DIV_ROUND_UP(limits->max_sectors << SECTOR_SHIFT, limits->page_size) + 1;
}

static void srp_size_regions(struct srp_limits *limits, const struct ib_device_attr *device,
			     bool bounces)
{
	bool gaps = limits->mr_type == IB_MR_TYPE_SG_GAPS;
	u32 wanted = gaps ? limits->sg_tablesize : srp_pages_spanned(limits);
	u32 most = limits->external_table ? SRP_MAX_DATA_MRS :
					    min_t(u32, limits->iu_descriptors, SRP_MAX_DATA_MRS);
	/* swiotlb moves the first and the last segment within their pages, so each needs an MR. */
	u32 ends = bounces && !gaps && most > 2 ? 2 : 0;
	u32 reach;

	limits->mr_pages = min(wanted, device->max_fast_reg_page_list_len);
	if (!gaps && device->max_mr_size)
		limits->mr_pages = min_t(u64, limits->mr_pages,
					 device->max_mr_size >> ilog2(limits->page_size));
	limits->data_mrs = min(DIV_ROUND_UP(wanted, limits->mr_pages) + ends, most);
	limits->mrs = limits->data_mrs + (limits->data_mrs > 1 && !limits->global_rkey);
	limits->descriptors = limits->data_mrs;

	if (gaps)
		limits->list_pages = min(srp_pages_spanned(limits),
					 device->max_fast_reg_page_list_len);

	reach = (limits->data_mrs - ends) * limits->mr_pages;
	if (reach >= wanted)
		return;
	if (gaps)
		limits->sg_tablesize = reach;
	else
		limits->max_sectors = (reach - 1) * (limits->page_size >> SECTOR_SHIFT);
}

/* Copying gets by on the @room that the send queue has left, and costs no slot. */
static void srp_size_copies(struct srp_limits *limits, const struct ib_device_attr *device,
			    u32 room)
{
	/* A buffer, and the guard page behind it. */
	u32 pages = DIV_ROUND_UP(limits->copy_len, limits->page_size) + 1;
	u32 most = device->max_fast_reg_page_list_len;

	if (!limits->copy_len || room < SRP_BOUNCE_WRS)
		return;
	/* Take only half of the room, because some drivers advertise more than fits. */
	limits->unsignaled_sends = min_t(u32, (room - SRP_BOUNCE_WRS) / 2, SRP_UNSIGNALED_SENDS);
	limits->send_depth += limits->unsignaled_sends + SRP_BOUNCE_WRS;
	if (device->max_mr_size)
		most = min_t(u64, most, device->max_mr_size >> ilog2(limits->page_size));
	if (!limits->global_rkey && limits->page_size <= max_t(u32, limits->copy_len, SZ_4K))
		limits->bounce_slots = min(limits->queue_size, most / pages);
}

static void srp_size_queues(struct srp_limits *limits, const struct srp_options *options,
			    const struct ib_device_attr *device)
{
	/* Each region is registered and invalidated, and then there is the SEND. */
	u32 per_command = 2 * limits->mrs + 1;
	u32 wrs = min(device->max_qp_wr, device->max_cqe / 2);
	u32 spare = max(SRP_CONTROL_IUS, SPARE_RECEIVES) + SRP_INTERNAL_WRS + SRP_DRAIN_WRS;

	limits->queue_size = clamp(wrs > spare ? (wrs - spare) / per_command : 0, 1U,
				   options->queue_size);
	limits->send_depth = limits->queue_size * per_command + SRP_CONTROL_IUS;
	limits->recv_depth = limits->queue_size + SPARE_RECEIVES;
	limits->send_sges = min(device->max_send_sge, 1 + SRP_IMM_SEGMENTS);
	limits->recv_sges = clamp(device->max_recv_sge, 1, 2);
	srp_size_copies(limits, device, wrs - min(wrs, spare + limits->queue_size * per_command));
}

/**
 * srp_compute_limits() - size the commands and queues of a target
 * @limits: filled in
 * @options: what the user wrote
 * @params: the module's parameters
 * @device: what the HCA can do
 * @max_iu_len: the longest IU that we may send
 *
 * Every command that the block layer builds within @limits can be described to
 * the target, so none has to be refused for its shape.
 */
void srp_compute_limits(struct srp_limits *limits, const struct srp_options *options,
			const struct srp_params *params, const struct ib_device_attr *device,
			u32 max_iu_len)
{
	bool registers = (device->device_cap_flags & IB_DEVICE_MEM_MGT_EXTENSIONS) &&
			 device->max_fast_reg_page_list_len > 1 && !params->never_register;
	u64 page_sizes = device->page_size_cap & ~(u64)(SZ_4K - 1);

	*limits = (struct srp_limits) {
		.max_sectors = min_t(u32, options->max_sect, SRP_MAX_SECTORS),
		.sg_tablesize = options->sg_tablesize ?: params->indirect_sg_entries,
		.global_rkey = !registers || !params->register_always,
		.mr_type = device->kernel_cap_flags & IBK_SG_GAPS_REG ? IB_MR_TYPE_SG_GAPS :
									IB_MR_TYPE_MEM_REG,
		.copy_len = READ_ONCE(params->max_copy_data),
		.page_size = page_sizes ? 1U << __ffs64(page_sizes) : SZ_4K,
	};
	srp_size_iu(limits, options, max_iu_len);

	if (registers) {
		/* Segments cost nothing on the wire, so by default let each page be one. */
		if (!options->sg_tablesize && !params->indirect_sg_entries_set)
			limits->sg_tablesize = clamp_t(u32, srp_pages_spanned(limits),
						       limits->sg_tablesize, SG_MAX_SEGMENTS);
		srp_size_regions(limits, device, options->bounces);
	} else {
		if (!limits->external_table)
			limits->sg_tablesize = min(limits->sg_tablesize, limits->iu_descriptors);
		limits->descriptors = limits->sg_tablesize;
	}
	srp_size_queues(limits, options, device);
}

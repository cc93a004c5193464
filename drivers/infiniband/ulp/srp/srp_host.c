// SPDX-License-Identifier: GPL-2.0
/* A target as the SCSI midlayer sees it. */
#include <rdma_compat.h>
#include <scsi/scsi_device.h>
#include <scsi/scsi_tcq.h>

#include "srp_port.h"
#include "srp_target.h"

struct scsi_transport_template *srp_transport;

static compat_queuecommand_t end_at_once(struct scsi_cmnd *scmd, int result)
{
	scmd->result = result;
	scsi_done(scmd);
	return 0;
}

static compat_queuecommand_t queuecommand(struct Scsi_Host *host, struct scsi_cmnd *scmd)
{
	struct srp_target *target = shost_priv(host);
	u32 tag = blk_mq_unique_tag(scsi_cmd_to_rq(scmd));
	u32 queue = blk_mq_unique_tag_to_hwq(tag);
	struct srp_session *session;
	int err;

	guard(rcu)();
	session = rcu_dereference(target->session);
	if (unlikely(!session)) {
		err = srp_target_leaving(target) ? DID_NO_CONNECT << 16 :
						   srp_chkready(target->rport);
		return err ? end_at_once(scmd, err) : SCSI_MLQUEUE_HOST_BUSY;
	}
	err = srp_io_submit(session->channels[queue], scmd, tag);
	if (likely(!err))
		return 0;
	/* This one may have been the last of its batch. */
	srp_io_commit(session->channels[queue]);
	if (err == -EBUSY || err == -ENOMEM)
		return SCSI_MLQUEUE_HOST_BUSY;
	srp_warn_limited(target, "cannot map a command of %u segments: error %d",
			 scsi_sg_count(scmd), err);
	return end_at_once(scmd, DID_ERROR << 16);
}

static void commit_rqs(struct Scsi_Host *host, u16 queue)
{
	struct srp_target *target = shost_priv(host);
	struct srp_session *session;

	guard(rcu)();
	session = rcu_dereference(target->session);
	if (session)
		srp_io_commit(session->channels[queue]);
}

static int poll_queue(struct Scsi_Host *host, unsigned int queue)
{
	struct srp_target *target = shost_priv(host);
	struct srp_session *session;

	guard(rcu)();
	session = rcu_dereference(target->session);
	return session && session->channels[queue]->polled ?
	       srp_channel_poll(session->channels[queue]) : 0;
}

static void map_queues(struct Scsi_Host *host)
{
	struct srp_target *target = shost_priv(host);
	unsigned int first_polled = target->channel_count - target->polled_count;
	struct blk_mq_queue_map *maps = host->tag_set.map;
	unsigned int cpus = num_possible_cpus();

	/* Each CPU uses one queue of a kind, so channels beyond their number stay idle. */
	maps[HCTX_TYPE_DEFAULT].nr_queues = min3(first_polled, host->tag_set.nr_hw_queues, cpus);
	if (host->tag_set.nr_maps > HCTX_TYPE_POLL) {
		maps[HCTX_TYPE_READ].nr_queues = 0;
		maps[HCTX_TYPE_POLL].nr_queues = min(target->polled_count, cpus);
		maps[HCTX_TYPE_POLL].queue_offset = first_polled;
		blk_mq_map_queues(&maps[HCTX_TYPE_POLL]);
	}
	blk_mq_map_queues(&maps[HCTX_TYPE_DEFAULT]);
}

static int target_alloc(struct scsi_target *starget)
{
	struct srp_target *target = shost_priv(dev_to_shost(&starget->dev));

	starget->can_queue = target->options.target_can_queue;
	return 0;
}

static int configure_device(COMPAT_WITH_LIMITS(struct scsi_device *sdev))
{
	struct srp_target *target = shost_priv(sdev->host);

	/* Let the HCA run out of retries before the midlayer runs out of patience. */
	if (sdev->type == TYPE_DISK)
		blk_queue_rq_timeout(sdev->request_queue, target->command_timeout);
	return 0;
}

static int change_queue_depth(struct scsi_device *sdev, int depth)
{
	return scsi_change_queue_depth(sdev, sdev->tagged_supported ? depth : 1);
}

static const char *info(struct Scsi_Host *host)
{
	return ((struct srp_target *)shost_priv(host))->name;
}

static COMPAT_HOST_TEMPLATE_CONST struct scsi_host_template srp_template = {
	.module = THIS_MODULE,
	.name = "InfiniBand SRP initiator",
	.proc_name = "ib_srp",
	.info = info,
	.queuecommand = queuecommand,
	.commit_rqs = commit_rqs,
	.mq_poll = poll_queue,
	.map_queues = map_queues,
	.target_alloc = target_alloc,
	.compat_sdev_configure = configure_device,
	.change_queue_depth = change_queue_depth,
	.eh_timed_out = srp_timed_out,
	.eh_abort_handler = srp_abort,
	.eh_device_reset_handler = srp_reset_device,
	.eh_host_reset_handler = srp_reset_host,
	.shost_groups = srp_host_groups,
	.this_id = -1,
	.skip_settle_delay = true,
	.track_queue_depth = true,
};

struct Scsi_Host *srp_host_alloc(void)
{
	return scsi_host_alloc(&srp_template, sizeof(struct srp_target));
}

static void say_if_lowered(struct srp_target *target, const char *option, u32 asked, u32 got,
			   const char *by)
{
	if (asked > got)
		srp_log(KERN_WARNING, target, "%s lowered from %u to %u by %s", option, asked, got,
			by);
}

static void report_limits(struct srp_target *target)
{
	static const char mapping[] = "what the HCA can map and the target's IUs can describe";
	const struct srp_options *options = &target->options;
	const struct srp_limits *limits = &target->limits;

	say_if_lowered(target, "queue_size", options->queue_size, limits->queue_size,
		       "the target's credits or the HCA's queue length");
	say_if_lowered(target, "max_cmd_per_lun", options->max_cmd_per_lun, limits->queue_size,
		       "queue_size");
	say_if_lowered(target, "cmd_sg_entries", options->cmd_sg_entries, limits->iu_descriptors,
		       "max_it_iu_size or the target's IU size");
	say_if_lowered(target, "max_sect", options->max_sect, limits->max_sectors, mapping);
	say_if_lowered(target, "sg_tablesize", options->sg_tablesize, limits->sg_tablesize,
		       mapping);
}

static void set_limits(struct srp_target *target)
{
	const struct srp_limits *limits = &target->limits;
	struct Scsi_Host *host = target->host;

	host->transportt = srp_transport;
	host->max_channel = 0;
	host->max_id = 1;
	host->max_lun = U64_MAX;
	host->max_cmd_len = sizeof_field(struct srp_cmd, cdb);
	host->nr_hw_queues = target->channel_count;
	host->nr_maps = target->polled_count ? HCTX_MAX_TYPES : 1;
	host->can_queue = limits->queue_size;
	host->cmd_per_lun = min_not_zero(target->options.max_cmd_per_lun, limits->queue_size);
	host->max_sectors = limits->max_sectors;
	host->sg_tablesize = limits->sg_tablesize;
	host->max_segment_size = ib_dma_max_seg_size(target->port->device);
	if (limits->mr_type != IB_MR_TYPE_SG_GAPS)
		host->virt_boundary_mask = limits->page_size - 1;
}

/* Add the host and its rport, after the first login. On success target->rport holds a reference. */
int srp_host_add(struct srp_target *target)
{
	struct srp_rport_identifiers ids = { .roles = SRP_RPORT_ROLE_TARGET };
	struct srp_rport *rport;
	int err;

	snprintf(target->name, sizeof(target->name), "SRP.T10:%016llX", target->options.id_ext);
	report_limits(target);
	set_limits(target);
	err = scsi_add_host(target->host, target->port->device->dev.parent);
	if (err)
		return err;

	put_unaligned_be64(target->options.id_ext, ids.port_id);
	put_unaligned_be64(target->options.ioc_guid, ids.port_id + 8);
	rport = srp_rport_add(target->host, &ids);
	if (IS_ERR(rport)) {
		scsi_remove_host(target->host);
		return PTR_ERR(rport);
	}
	srp_rport_get(rport);
	target->rport = rport;
	return 0;
}

// SPDX-License-Identifier: GPL-2.0
#include <scsi/scsi_device.h>
#include <scsi/scsi_tcq.h>

#include "srp_dispatch.h"
#include "srp_eh.h"
#include "srp_host.h"
#include "srp_sysfs.h"
#include "srp_target.h"

static struct scsi_transport_template *srp_transport;

static const struct srp_target_config *config_of(struct Scsi_Host *host)
{
	return srp_target_config(shost_priv(host));
}

static struct srp_dispatch *dispatch_of(struct Scsi_Host *host)
{
	return srp_target_dispatch(shost_priv(host));
}

static compat_queuecommand_t srp_queuecommand(struct Scsi_Host *host, struct scsi_cmnd *scmd)
{
	int err = srp_dispatch_queue(dispatch_of(host), scmd);

	if (unlikely(err == -EBUSY))
		return SCSI_MLQUEUE_HOST_BUSY;
	if (unlikely(err))
		scsi_done(scmd);
	return 0;
}

static void srp_commit_rqs(struct Scsi_Host *host, u16 queue)
{
	srp_dispatch_commit(dispatch_of(host), queue);
}

static int srp_mq_poll(struct Scsi_Host *host, unsigned int queue)
{
	return srp_dispatch_poll(dispatch_of(host), queue);
}

/* Without this, the midlayer would clear the private part for each command. */
static int srp_init_cmd_priv(struct Scsi_Host *host, struct scsi_cmnd *scmd)
{
	memset(scsi_cmd_priv(scmd), 0, sizeof(struct srp_hold));
	return 0;
}

static void srp_map_queues(struct Scsi_Host *host)
{
	const struct srp_target_config *config = config_of(host);
	unsigned int first_polled = config->queues - config->polled_queues;
	struct blk_mq_queue_map *maps = host->tag_set.map;
	unsigned int cpus = num_possible_cpus();

	/* Each CPU uses one queue of a kind, so channels beyond their number stay idle. */
	maps[HCTX_TYPE_DEFAULT].nr_queues = min3(first_polled, host->tag_set.nr_hw_queues, cpus);
	if (host->tag_set.nr_maps > HCTX_TYPE_POLL) {
		maps[HCTX_TYPE_READ].nr_queues = 0;
		maps[HCTX_TYPE_POLL].nr_queues = min(config->polled_queues, cpus);
		maps[HCTX_TYPE_POLL].queue_offset = first_polled;
		blk_mq_map_queues(&maps[HCTX_TYPE_POLL]);
	}
	blk_mq_map_queues(&maps[HCTX_TYPE_DEFAULT]);
}

static int srp_target_alloc(struct scsi_target *starget)
{
	starget->can_queue = config_of(dev_to_shost(&starget->dev))->options.target_can_queue;
	return 0;
}

static int srp_sdev_init(struct scsi_device *sdev)
{
	return srp_resume_add_unit(dispatch_of(sdev->host)->resume, sdev);
}

static int srp_sdev_configure(COMPAT_WITH_LIMITS(struct scsi_device *sdev))
{
	/* Let the HCA run out of retries before the command times out. */
	if (sdev->type == TYPE_DISK)
		blk_queue_rq_timeout(sdev->request_queue, config_of(sdev->host)->command_timeout);
	srp_resume_scanned_unit(sdev);
	return 0;
}

static int srp_change_queue_depth(struct scsi_device *sdev, int depth)
{
	return scsi_change_queue_depth(sdev, sdev->tagged_supported ? depth : 1);
}

static const char *srp_info(struct Scsi_Host *host)
{
	return config_of(host)->name;
}

static COMPAT_HOST_TEMPLATE_CONST struct scsi_host_template srp_template = {
	.module = THIS_MODULE,
	.name = "InfiniBand SRP initiator",
	.proc_name = "ib_srp",
	.info = srp_info,
	.cmd_size = sizeof(struct srp_hold),
	.init_cmd_priv = srp_init_cmd_priv,
	.queuecommand = srp_queuecommand,
	.commit_rqs = srp_commit_rqs,
	.mq_poll = srp_mq_poll,
	.map_queues = srp_map_queues,
	.target_alloc = srp_target_alloc,
	.compat_sdev_init = srp_sdev_init,
	.compat_sdev_configure = srp_sdev_configure,
	.compat_sdev_destroy = srp_resume_remove_unit,
	.change_queue_depth = srp_change_queue_depth,
	.eh_timed_out = srp_command_timed_out,
	.eh_abort_handler = srp_abort,
	.eh_device_reset_handler = srp_reset_device,
	.eh_host_reset_handler = srp_reset_host,
	.compat_shost_files = compat_files_of(srp_host),
	.sdev_groups = srp_device_groups,
	.this_id = -1,
	.skip_settle_delay = true,
	.track_queue_depth = true,
};

struct Scsi_Host *srp_host_alloc(void)
{
	return scsi_host_alloc(&srp_template, srp_target_size());
}

static void say_if_lowered(struct Scsi_Host *host, const char *option, u32 asked, u32 got,
			   const char *by)
{
	if (asked > got)
		shost_printk(KERN_WARNING, host, "ib_srp: %s lowered from %u to %u by %s\n", option,
			     asked, got, by);
}

static void report_limits(struct Scsi_Host *host)
{
	static const char mapping[] = "what the HCA can map and the target's IUs can describe";
	const struct srp_options *options = &config_of(host)->options;
	const struct srp_limits *limits = &config_of(host)->limits;

	say_if_lowered(host, "queue_size", options->queue_size, limits->queue_size,
		       "the target's credits or the HCA's queue length");
	say_if_lowered(host, "max_cmd_per_lun", options->max_cmd_per_lun, limits->queue_size,
		       "queue_size");
	say_if_lowered(host, "cmd_sg_entries", options->cmd_sg_entries, limits->iu_descriptors,
		       "max_it_iu_size or the target's IU size");
	say_if_lowered(host, "max_sect", options->max_sect, limits->max_sectors,
		       limits->max_sectors == SRP_MAX_SECTORS ? "this driver's limit of 32 MiB" :
								mapping);
	say_if_lowered(host, "sg_tablesize", options->sg_tablesize, limits->sg_tablesize, mapping);
}

static void set_limits(struct Scsi_Host *host)
{
	const struct srp_target_config *config = config_of(host);
	const struct srp_limits *limits = &config->limits;

	host->transportt = srp_transport;
	host->max_channel = 0;
	host->max_id = 1;
	host->max_lun = U64_MAX;
	host->max_cmd_len = sizeof_field(struct srp_cmd, cdb);
	host->nr_hw_queues = config->queues;
	host->nr_maps = config->polled_queues ? HCTX_MAX_TYPES : 1;
	host->can_queue = limits->queue_size;
	host->cmd_per_lun = min_not_zero(config->options.max_cmd_per_lun, limits->queue_size);
	host->max_sectors = limits->max_sectors;
	host->sg_tablesize = limits->sg_tablesize;
	host->max_segment_size = ib_dma_max_seg_size(config->device);
	if (limits->mr_type != IB_MR_TYPE_SG_GAPS)
		host->virt_boundary_mask = limits->page_size - 1;
	/* Else one command that we put off would stop all others until a held write has ended. */
	host->max_host_blocked = 0;
}

/* The rport has started with the module's. No timer can be running yet. */
static void set_timeouts(struct srp_rport *rport, const struct srp_options *options)
{
	if (!options->has_timeouts)
		return;
	WRITE_ONCE(rport->reconnect_delay, options->reconnect_delay);
	WRITE_ONCE(rport->fast_io_fail_tmo, options->fast_io_fail_tmo);
	WRITE_ONCE(rport->dev_loss_tmo, options->dev_loss_tmo);
}

/* Add the host and its rport, after the first login. Returns a reference, or an ERR_PTR(). */
struct srp_rport *srp_host_add(struct Scsi_Host *host)
{
	const struct srp_target_config *config = config_of(host);
	struct srp_rport_identifiers ids = { .roles = SRP_RPORT_ROLE_TARGET };
	struct srp_rport *rport;
	int err;

	report_limits(host);
	set_limits(host);
	err = scsi_add_host(host, config->device->dev.parent);
	if (err)
		return ERR_PTR(err);

	put_unaligned_be64(config->options.id_ext, ids.port_id);
	put_unaligned_be64(config->options.ioc_guid, ids.port_id + 8);
	rport = srp_rport_add(host, &ids);
	if (IS_ERR(rport)) {
		scsi_remove_host(host);
		return rport;
	}
	set_timeouts(rport, &config->options);
	srp_rport_get(rport);
	return rport;
}

/* Not lld_data: the rport's delete file is there before we could have set that. */
static struct srp_target *target_of(struct srp_rport *rport)
{
	return shost_priv(dev_to_shost(&rport->dev));
}

static int srp_rport_reconnect(struct srp_rport *rport)
{
	return srp_target_transport_reconnect(target_of(rport));
}

/* There is nothing to terminate: commands are given back, or held, when their session fails. */
static void srp_rport_terminate_io(struct srp_rport *rport)
{
	srp_target_io_fails(target_of(rport));
}

static void srp_rport_delete(struct srp_rport *rport)
{
	srp_target_remove(target_of(rport));
}

static struct srp_function_template srp_transport_functions = {
	.has_rport_state = true,
	.reset_timer_if_blocked = true,
	.reconnect_delay = &srp_params.reconnect_delay,
	.fast_io_fail_tmo = &srp_params.fast_io_fail_tmo,
	.dev_loss_tmo = &srp_params.dev_loss_tmo,
	.reconnect = srp_rport_reconnect,
	.terminate_rport_io = srp_rport_terminate_io,
	.rport_delete = srp_rport_delete,
};

int srp_transport_register(void)
{
	srp_transport = srp_attach_transport(&srp_transport_functions);
	return srp_transport ? 0 : -ENOMEM;
}

void srp_transport_unregister(void)
{
	if (srp_transport)
		srp_release_transport(srp_transport);
}

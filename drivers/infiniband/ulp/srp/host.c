// SPDX-License-Identifier: GPL-2.0
/* The life of a target's SCSI host: adding it, its first LUN scan, and removing it. */
#include "lu.h"

#define SRP_MAX_CUT_SCANS	5
#define SRP_SCAN_OUTAGE_MS	15000
#define SRP_SCAN_GRACE		(HZ / 2)

static void srp_say_if_lowered(struct srp_target *target, const char *option, u32 asked, u32 got,
			       const char *by)
{
	if (asked > got)
		srp_log(KERN_WARNING, &target->owner, "%s lowered from %u to %u by %s", option,
			asked, got, by);
}

static void srp_report_limits(struct srp_target *target)
{
	static const char mapping[] = "what the HCA can map and the target's IUs can describe";
	const struct srp_limits *limits = &target->login.limits;
	const struct srp_options *options = &target->options;

	srp_say_if_lowered(target, "queue_size", options->queue_size, limits->queue_size,
			   "the target's credits or the HCA's queue length");
	srp_say_if_lowered(target, "max_cmd_per_lun", options->max_cmd_per_lun, limits->queue_size,
			   "queue_size");
	srp_say_if_lowered(target, "cmd_sg_entries", options->cmd_sg_entries,
			   limits->iu_descriptors, "max_it_iu_size or the target's IU size");
	srp_say_if_lowered(target, "max_sect", options->max_sect, limits->max_sectors,
			   limits->max_sectors < SRP_MAX_SECTORS ? mapping :
								   "this driver's limit of 32 MiB");
	srp_say_if_lowered(target, "sg_tablesize", options->sg_tablesize, limits->sg_tablesize,
			   mapping);
}

static void srp_set_limits(struct srp_target *target)
{
	const struct srp_limits *limits = &target->login.limits;
	struct Scsi_Host *host = target->owner.host;

	host->transportt = srp_transport;
	host->max_channel = 0;
	host->max_id = 1;
	host->max_lun = U64_MAX;
	host->max_cmd_len = sizeof_field(struct srp_cmd, cdb);
	host->nr_hw_queues = target->pool->count;
	host->nr_maps = target->pool->polled ? HCTX_MAX_TYPES : 1;
	host->can_queue = limits->queue_size;
	host->cmd_per_lun = min_not_zero(target->options.max_cmd_per_lun, limits->queue_size);
	host->max_sectors = limits->max_sectors;
	host->sg_tablesize = limits->sg_tablesize;
	host->max_segment_size = ib_dma_max_seg_size(target->port->device);
	if (limits->mr_type != IB_MR_TYPE_SG_GAPS)
		host->virt_boundary_mask = limits->page_size - 1;
	/* Otherwise one requeued command would stop all others until a held write has ended. */
	host->max_host_blocked = 0;
}

/* Add the host and its rport, after the first login. */
int srp_host_add(struct srp_target *target)
{
	int err;

	srp_report_limits(target);
	srp_set_limits(target);
	err = scsi_add_host(target->owner.host, target->port->device->dev.parent);
	if (err)
		return err;
	err = srp_target_add_rport(target);
	if (err)
		scsi_remove_host(target->owner.host);
	return err;
}

static void srp_reprobe_disks(struct srp_target *target)
{
	struct scsi_device *sdev;

	shost_for_each_device(sdev, target->owner.host)
		srp_path_reprobe(sdev);
}

/* Queued after each login. A scan that loses its connection may miss LUNs, and is repeated. */
void srp_scan_work(struct work_struct *work)
{
	struct srp_target *target = container_of(work, struct srp_target, scan_work);
	unsigned int generation;

	scoped_guard(spinlock_irqsave, &target->lock) {
		generation = READ_ONCE(target->generation);
		if (target->state != SRP_LIVE || !srp_target_has_session(target))
			return;
		WRITE_ONCE(target->scanning, true);
	}
	if (target->scanned || target->cut_scans)
		srp_reprobe_disks(target);
	if (!target->scanned) {
		scsi_scan_target(&target->owner.host->shost_gendev, 0, 0, SCAN_WILD_CARD,
				 SCSI_SCAN_INITIAL);
		if (READ_ONCE(target->generation) == generation)
			WRITE_ONCE(target->scanned, true);
		else
			WRITE_ONCE(target->cut_scans, target->cut_scans + 1);
	}
	WRITE_ONCE(target->scanning, false);
	wake_up_all(&target->owner.wait);
}

/* Returns 0 once the scan is done, -EINPROGRESS, or why it is not worth waiting for. */
int srp_scan_outcome(struct srp_target *target)
{
	if (srp_target_is_leaving(target))
		return -ECANCELED;
	if (READ_ONCE(target->scanned))
		return 0;
	if (READ_ONCE(target->cut_scans) >= SRP_MAX_CUT_SCANS ||
	    srp_loss_ongoing_ms(target) > SRP_SCAN_OUTAGE_MS)
		return -ECONNABORTED;
	return -EINPROGRESS;
}

/* This waits for all commands, and so for the hold on any write in doubt. */
void srp_host_remove(struct srp_target *target)
{
	struct srp_rport *rport = target->rport;

	srp_target_announce(target, SRP_REMOVING);
	srp_requeue_unsent(target, NULL);
	/* A scan may be stuck on a target that does not answer. Let a healthy one finish. */
	if (!wait_event_timeout(target->owner.wait, !READ_ONCE(target->scanning), SRP_SCAN_GRACE))
		srp_target_fail(target, SRP_LOSS_REPORTED, "removed during the scan");
	srp_target_kick(target);
	flush_delayed_work(&target->work);
	/* Commands on a blocked rport would never end. */
	if (!srp_target_has_session(target) || rport->state != SRP_RPORT_RUNNING)
		srp_stop_rport_timers(rport);
	cancel_work_sync(&target->scan_work);

	srp_remove_host(target->owner.host);
	scsi_remove_host(target->owner.host);
	srp_stop_rport_timers(rport);
}

// SPDX-License-Identifier: GPL-2.0
#include <scsi/scsi_device.h>

#include "srp_hold.h"
#include "srp_io.h"

/* A command without data may well erase something, so it is those that do not that are listed. */
bool srp_changes_medium(struct scsi_cmnd *scmd)
{
	if (scsi_bufflen(scmd) && scmd->sc_data_direction != DMA_NONE)
		return scmd->sc_data_direction != DMA_FROM_DEVICE;
	switch (scmd->cmnd[0]) {
	case TEST_UNIT_READY:
	case REQUEST_SENSE:
	case INQUIRY:
	case START_STOP:
	case ALLOW_MEDIUM_REMOVAL:
	case SYNCHRONIZE_CACHE:
	case SYNCHRONIZE_CACHE_16:
	case VERIFY:
	case VERIFY_16:
		return false;
	default:
		return true;
	}
}

void srp_hold_begin(struct srp_holds *holds, struct scsi_cmnd *scmd, const union ib_gid *sent_to)
{
	struct srp_hold *hold = scsi_cmd_priv(scmd);
	struct scsi_device *sdev = scmd->device;

	/*
	 * Once the midlayer has put a command off, it sends the disk nothing
	 * until another has ended. That would make all I/O wait for this one.
	 */
	if (list_empty(&holds->list)) {
		holds->max_device_blocked = sdev->max_device_blocked;
		sdev->max_device_blocked = 0;
		atomic_set(&sdev->device_blocked, 0);
	}
	hold->scmd = scmd;
	hold->since = jiffies;
	hold->sent_to = *sent_to;
	list_add_tail(&hold->entry, &holds->list);
	WRITE_ONCE(hold->held, true);
}

/* The old write can no longer land. The midlayer repeats the command, or fails it. */
void srp_hold_end(struct srp_holds *holds, struct srp_hold *hold)
{
	struct scsi_cmnd *scmd = hold->scmd;
	struct scsi_device *sdev = scmd->device;

	list_del(&hold->entry);
	if (list_empty(&holds->list))
		sdev->max_device_blocked = holds->max_device_blocked;
	/* The hold is not the target's slowness. But a write that crashes it must end some time. */
	if (scmd->retries < scmd->allowed - 1) {
		scmd->retries++;
		scmd->jiffies_at_alloc += jiffies - hold->since;
	}
	scmd->result = srp_io_unanswered_result(scmd, scsi_device_online(sdev) ?
						      DID_RESET : DID_TRANSPORT_FAILFAST);
	WRITE_ONCE(hold->held, false);
	scsi_done(scmd);
}

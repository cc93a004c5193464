// SPDX-License-Identifier: GPL-2.0
/*
 * After SUCCESS or FAST_IO_FAIL the midlayer repeats or fails the commands that
 * a handler covers, so none returns those while one of them is in doubt.
 */
#include <scsi/scsi_device.h>

#include "srp_eh.h"
#include "srp_target.h"

static struct srp_target *target_of(const struct scsi_cmnd *scmd)
{
	return shost_priv(scmd->device->host);
}

static int disposition(int err)
{
	if (!err)
		return SUCCESS;
	return err == -ENOTCONN ? FAST_IO_FAIL : FAILED;
}

compat_timeout_action srp_command_timed_out(struct scsi_cmnd *scmd)
{
	return srp_target_timed_out(target_of(scmd), scmd) ? SCSI_EH_RESET_TIMER :
							     srp_timed_out(scmd);
}

int srp_abort(struct scsi_cmnd *scmd)
{
	return disposition(srp_target_abort(target_of(scmd), scmd));
}

int srp_reset_device(struct scsi_cmnd *scmd)
{
	return disposition(srp_target_reset_unit(target_of(scmd), scmd->device));
}

int srp_reset_host(struct scsi_cmnd *scmd)
{
	return disposition(srp_target_reset(target_of(scmd)));
}

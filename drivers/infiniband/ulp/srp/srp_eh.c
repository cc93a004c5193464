// SPDX-License-Identifier: GPL-2.0
/*
 * After SUCCESS or FAST_IO_FAIL the midlayer repeats or fails the commands that
 * a handler covers, so none returns those while one of them is in doubt.
 */
#include <scsi/scsi_device.h>

#include "srp_dispatch.h"
#include "srp_eh.h"
#include "srp_target.h"

static struct srp_dispatch *dispatch_of(const struct scsi_cmnd *scmd)
{
	return srp_target_dispatch(shost_priv(scmd->device->host));
}

static int disposition(int err)
{
	if (!err)
		return SUCCESS;
	return err == -ENOTCONN ? FAST_IO_FAIL : FAILED;
}

compat_timeout_action srp_command_timed_out(struct scsi_cmnd *scmd)
{
	return srp_dispatch_timed_out(dispatch_of(scmd), scmd) ? SCSI_EH_RESET_TIMER :
								 srp_timed_out(scmd);
}

int srp_abort(struct scsi_cmnd *scmd)
{
	return disposition(srp_dispatch_abort(dispatch_of(scmd), scmd));
}

int srp_reset_device(struct scsi_cmnd *scmd)
{
	return disposition(srp_dispatch_reset_unit(dispatch_of(scmd), scmd->device));
}

int srp_reset_host(struct scsi_cmnd *scmd)
{
	const struct srp_target_config *config = srp_target_config(shost_priv(scmd->device->host));

	return disposition(srp_dispatch_reset(dispatch_of(scmd), config->command_timeout));
}

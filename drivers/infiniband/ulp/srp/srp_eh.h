/* SPDX-License-Identifier: GPL-2.0 */
/* SCSI error handling. */
#ifndef SRP_EH_H
#define SRP_EH_H

#include <rdma_compat.h>
#include <scsi/scsi_host.h>

compat_timeout_action srp_command_timed_out(struct scsi_cmnd *scmd);
int srp_abort(struct scsi_cmnd *scmd);
int srp_reset_device(struct scsi_cmnd *scmd);
int srp_reset_host(struct scsi_cmnd *scmd);

#endif

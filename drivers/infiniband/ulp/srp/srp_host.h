/* SPDX-License-Identifier: GPL-2.0 */
/* A target as the SCSI midlayer and its SRP transport see it. */
#ifndef SRP_HOST_H
#define SRP_HOST_H

#include <scsi/scsi_host.h>

int srp_transport_register(void);
void srp_transport_unregister(void);
struct Scsi_Host *srp_host_alloc(void);
struct srp_rport *srp_host_add(struct Scsi_Host *host);

#endif

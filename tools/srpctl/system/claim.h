/* SPDX-License-Identifier: GPL-2.0 */
/* Whether a host or a logical unit is in use. */
#ifndef SRPCTL_CLAIM_H
#define SRPCTL_CLAIM_H

#include "system/host.h"

const char *claim_host(const struct host *host, const struct host *leaving);
const char *claim_unit(const char *scsi_dir);

#endif

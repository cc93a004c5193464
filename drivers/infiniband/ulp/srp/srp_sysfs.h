/* SPDX-License-Identifier: GPL-2.0 */
/* The files of our SCSI hosts and devices. See Documentation/ABI. */
#ifndef SRP_SYSFS_H
#define SRP_SYSFS_H

#include <linux/sysfs.h>

extern struct attribute *srp_host_attrs[];
extern const struct attribute_group *srp_host_groups[], *srp_device_groups[];

#endif

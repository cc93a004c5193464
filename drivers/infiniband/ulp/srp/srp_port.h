/* SPDX-License-Identifier: GPL-2.0 */
/* A local port: a folder in /sys/class/infiniband_srp, and the targets added through it. */
#ifndef SRP_PORT_H
#define SRP_PORT_H

int srp_ports_register(void);
void srp_ports_unregister(void);

#endif

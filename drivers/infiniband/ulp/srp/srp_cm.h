/* SPDX-License-Identifier: GPL-2.0 */
/* The two connection managers: srp_cm_ib.c and srp_cm_rdma.c. */
#ifndef SRP_CM_H
#define SRP_CM_H

#include "srp_link.h"

extern const struct srp_cm_ops srp_ib_cm_ops, srp_rdma_cm_ops;
extern struct ib_sa_client srp_sa_client;

#endif

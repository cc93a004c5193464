/* SPDX-License-Identifier: GPL-2.0 */
/* Logging one channel in, through either connection manager. */
#ifndef SRP_CONNECT_H
#define SRP_CONNECT_H

#include "srp_link.h"

int srp_connect_target(struct srp_link *link, const struct ib_redirect *given,
		       const struct srp_destination *known);
void srp_connect_end(const struct srp_link *link, const struct srp_destination *known,
		     struct srp_destination *end);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* The time between two sessions: srp_retry.c's decisions, with a clock and an rport. */
#ifndef SRP_OUTAGE_H
#define SRP_OUTAGE_H

#include <scsi/scsi_cmnd.h>
#include <scsi/scsi_transport_srp.h>

#include "srp_retry.h"

struct srp_outage {
	struct srp_rport *rport;
	struct delayed_work work;
	/* Held to change the phase, and the rport's state with it. Nests outside rport->mutex. */
	struct mutex mutex;
	bool stopped;
	/* Guards @retry. Taken in any context, and last. */
	spinlock_t lock;
	struct srp_retry retry;
};

s64 srp_outage_time(unsigned long when);

void srp_outage_init(struct srp_outage *outage);
void srp_outage_begin(struct srp_outage *outage, const struct srp_loss_report *report);
int srp_outage_end(struct srp_outage *outage);
void srp_outage_stop(struct srp_outage *outage);
int srp_outage_transport_reconnect(struct srp_outage *outage);

bool srp_outage_io_waits(struct srp_outage *outage, unsigned long since, unsigned long timeout);
void srp_outage_port_up(struct srp_outage *outage);
void srp_outage_want_reset(struct srp_outage *outage);
bool srp_outage_reset_failed(struct srp_outage *outage);

unsigned long srp_outage_until_login(struct srp_outage *outage);
bool srp_outage_login_begins(struct srp_outage *outage, struct srp_login *login);
void srp_outage_login_failed(struct srp_outage *outage, const struct srp_login_result *result);
void srp_outage_wrong_target(struct srp_outage *outage, bool at_known);

#endif

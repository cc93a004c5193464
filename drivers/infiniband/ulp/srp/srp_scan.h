/* SPDX-License-Identifier: GPL-2.0 */
/* The first LUN scan of a host, repeated until one has run without losing its connection. */
#ifndef SRP_SCAN_H
#define SRP_SCAN_H

#include <scsi/scsi_host.h>

enum srp_scan_state {
	SRP_SCAN_DUE,
	SRP_SCAN_RUNNING,
	SRP_SCAN_DONE,
};

struct srp_scan {
	struct Scsi_Host *host;
	wait_queue_head_t *wait;	/* woken at the end of each run */
	struct work_struct work;

	spinlock_t lock;		/* guards the rest */
	enum srp_scan_state state;
	bool connected;
	bool spoilt;			/* this run has not been connected throughout */
	unsigned int spoilt_runs;
	unsigned long ended_at;
};

void srp_scan_init(struct srp_scan *scan, struct Scsi_Host *host, wait_queue_head_t *wait);
void srp_scan_connected(struct srp_scan *scan);
void srp_scan_disconnected(struct srp_scan *scan);
int srp_scan_outcome(struct srp_scan *scan);
bool srp_scan_await_end(struct srp_scan *scan, unsigned long timeout);
void srp_scan_stop(struct srp_scan *scan);

#endif

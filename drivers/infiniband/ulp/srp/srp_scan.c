// SPDX-License-Identifier: GPL-2.0
#include <scsi/scsi.h>
#include <scsi/scsi_device.h>

#include "srp_scan.h"
#include "srp_work.h"

#define MAX_SPOILT_RUNS	5
#define RECONNECT_WAIT	(15 * HZ)

static void srp_scan_work(struct work_struct *work)
{
	struct srp_scan *scan = container_of(work, struct srp_scan, work);

	scoped_guard(spinlock, &scan->lock) {
		if (scan->state == SRP_SCAN_DONE || !scan->connected)
			return;
		WRITE_ONCE(scan->state, SRP_SCAN_RUNNING);
		scan->spoilt = false;
	}
	scsi_scan_target(&scan->host->shost_gendev, 0, 0, SCAN_WILD_CARD, SCSI_SCAN_INITIAL);
	scoped_guard(spinlock, &scan->lock) {
		WRITE_ONCE(scan->state, scan->spoilt ? SRP_SCAN_DUE : SRP_SCAN_DONE);
		scan->spoilt_runs += scan->spoilt;
		scan->ended_at = jiffies;
	}
	wake_up_all(scan->wait);
}

void srp_scan_init(struct srp_scan *scan, struct Scsi_Host *host, wait_queue_head_t *wait)
{
	scan->host = host;
	scan->wait = wait;
	INIT_WORK(&scan->work, srp_scan_work);
	spin_lock_init(&scan->lock);
}

void srp_scan_connected(struct srp_scan *scan)
{
	guard(spinlock)(&scan->lock);
	scan->connected = true;
	if (scan->state != SRP_SCAN_DONE)
		queue_work(srp_wq[SRP_WQ_SCAN], &scan->work);
}

/* Call it before any command fails for the loss. */
void srp_scan_disconnected(struct srp_scan *scan)
{
	guard(spinlock)(&scan->lock);
	scan->connected = false;
	scan->spoilt = true;
	scan->ended_at = jiffies;
}

/* Returns 0 once it is done, -EINPROGRESS, or -ECONNABORTED if it is not worth waiting for. */
int srp_scan_outcome(struct srp_scan *scan)
{
	guard(spinlock)(&scan->lock);
	if (scan->state == SRP_SCAN_DONE)
		return 0;
	if (scan->spoilt_runs >= MAX_SPOILT_RUNS ||
	    (scan->state == SRP_SCAN_DUE && scan->spoilt && !scan->connected &&
	     time_after(jiffies, scan->ended_at + RECONNECT_WAIT)))
		return -ECONNABORTED;
	return -EINPROGRESS;
}

/* Start no further run. Returns false if one is still going after @timeout. */
bool srp_scan_await_end(struct srp_scan *scan, unsigned long timeout)
{
	scoped_guard(spinlock, &scan->lock)
		scan->connected = false;
	return wait_event_timeout(*scan->wait, READ_ONCE(scan->state) != SRP_SCAN_RUNNING, timeout);
}

void srp_scan_stop(struct srp_scan *scan)
{
	cancel_work_sync(&scan->work);
}

/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Probes: SCSI commands of our own, on the first channel. They bypass the
 * midlayer, because the commands that wait for their outcome may have all its tags.
 */
#ifndef SRP_PROBE_H
#define SRP_PROBE_H

#include "srp_channel.h"

#define SRP_PROBE_DATA_LEN	1024

struct srp_probe_request {
	u64 lun;
	u8 cdb[6];
	bool ordered;
	bool reads;		/* up to SRP_PROBE_DATA_LEN bytes */
	void *context;
};

struct srp_probe_answer {
	void *context;		/* NULL after srp_probe_forget() */
	u8 status;		/* TASK ABORTED also stands for a bad or missing response */
	u8 sense[SCSI_SENSE_BUFFERSIZE];
	u32 len;
};

int srp_probes_create(struct srp_channel *ch);
int srp_probes_prepare(struct srp_channel *ch);
void srp_probes_retire(struct srp_channel *ch);
void srp_probes_destroy(struct srp_channel *ch);

void srp_probe_listen(struct srp_channel *ch, void (*answered)(void *listener), void *listener);
int srp_probe_send(struct srp_channel *ch, const struct srp_probe_request *request);
void srp_probe_unreserve(struct srp_channel *ch);
bool srp_probe_reap(struct srp_channel *ch, struct srp_probe_answer *answer,
		    u8 data[SRP_PROBE_DATA_LEN]);
void srp_probe_forget(struct srp_channel *ch, const void *context);

bool srp_probe_received(struct srp_channel *ch, const struct srp_rsp *rsp, u32 len);
bool srp_probe_find_stale(struct srp_channel *ch, unsigned long age, u64 *lun, u64 *tag);
void srp_probe_dropped(struct srp_channel *ch, u64 lun, u64 tag);

#endif

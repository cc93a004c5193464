/* SPDX-License-Identifier: GPL-2.0 */
/* A target: one write to add_target, and the SCSI host that it becomes. */
#ifndef SRP_TARGET_H
#define SRP_TARGET_H

#include <scsi/scsi_cmnd.h>
#include <scsi/scsi_transport_srp.h>

#include "srp_limits.h"
#include "srp_losses.h"
#include "srp_route.h"

/* The host's private data, of srp_target_size() bytes. */
struct srp_target;

enum srp_target_state {
	SRP_CONNECTING,
	SRP_LIVE,
	SRP_RECONNECTING,
	SRP_REMOVING,
	SRP_GONE,
};

/* What a target was made from, and what its first login has negotiated. Constant after that. */
struct srp_target_config {
	struct ib_device *device;
	u32 port;
	struct srp_options options;

	union ib_gid sgid;
	struct srp_limits limits;
	unsigned int queues, polled_queues;	/* the first count includes the second */
	unsigned int command_timeout;		/* in jiffies */
	char name[32];
};

/* What changes, as of one moment. */
struct srp_target_status {
	enum srp_target_state state;
	struct ib_redirect last_good;
	unsigned int channels, polled;		/* of the latest session, likewise */
	int credits;				/* of the channel that has fewest */
	unsigned int logins, redirects, reconnects, aborts, credit_stalls;
	unsigned int writes_held, writes_fenced;
	u16 reject;				/* these three are of the latest login */
	u32 refusal;
	char chain[SRP_CHAIN_LEN];
	char last_error[SRP_MESSAGE_LEN];
};

/* What a target needs from those who have made it. All are called in process context. */
struct srp_target_ops {
	/* Add the SCSI host, and return its rport with a reference. */
	struct srp_rport *(*add_host)(struct Scsi_Host *host);
	void (*record)(void *owner, const char *line);
	/* The first login is over, whatever its outcome. */
	void (*connected)(void *owner);
	/* The last call. The target no longer uses its device. */
	void (*gone)(void *owner);
};

size_t srp_target_size(void);
void srp_target_init(struct Scsi_Host *host, struct ib_device *device, u32 port,
		     const struct srp_options *options);
void srp_target_start(struct srp_target *target, const struct srp_target_ops *ops, void *owner);
bool srp_target_is_starting(struct srp_target *target);
int srp_target_await(struct srp_target *target);

const struct srp_target_config *srp_target_config(const struct srp_target *target);
enum srp_target_state srp_target_state(const struct srp_target *target);
void srp_target_status(struct srp_target *target, struct srp_target_status *status);
struct srp_dispatch *srp_target_dispatch(struct srp_target *target);
struct srp_losses *srp_target_losses(struct srp_target *target);
const char *srp_state_name(enum srp_target_state state);

/* Events */
void srp_target_remove(struct srp_target *target);
int srp_target_restart(struct srp_target *target);
void srp_target_port_event(struct srp_target *target, enum ib_event_type event);
int srp_target_transport_reconnect(struct srp_target *target);
void srp_target_io_fails(struct srp_target *target);

#endif

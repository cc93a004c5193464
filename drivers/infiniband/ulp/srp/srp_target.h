/* SPDX-License-Identifier: GPL-2.0 */
/* A target: one write to add_target, and the SCSI host that it becomes. */
#ifndef SRP_TARGET_H
#define SRP_TARGET_H

#include <scsi/scsi_host.h>
#include <scsi/scsi_transport_srp.h>

#include "srp_session.h"

/* A state is left only for a later one, except that LIVE and RECONNECTING alternate. */
enum srp_target_state {
	SRP_CONNECTING,
	SRP_LIVE,
	SRP_RECONNECTING,
	SRP_REMOVING,
	SRP_GONE,
};

struct srp_target {
	/* What every command reads. Only @work changes @session, under @session_mutex. */
	struct srp_session __rcu *session;
	struct srp_rport *rport;

	/* Constant once the first login has begun. */
	struct Scsi_Host *host;
	struct srp_port *port;
	struct srp_options options;
	struct ib_redirect given;
	union ib_gid sgid;
	struct net *net;
	const struct srp_cm_ops *cm;
	struct ib_pd *pd;		/* our own, so that no other target can use our rkeys */

	/* Settled by the first login. */
	bool settled;
	struct srp_limits limits;
	unsigned int channel_count, polled_count;
	unsigned int command_timeout;	/* in jiffies */
	char name[32];

	/* Guards the fields down to the next comment. Taken from any context, and last. */
	spinlock_t lock;
	enum srp_target_state state;
	bool port_changed;
	bool reset_wanted;		/* by the SCSI error handler */
	unsigned long hurry_until;
	struct ib_redirect last_good;
	char chain[SRP_CHAIN_LEN];
	char last_error[SRP_MESSAGE_LEN];

	/* Belong to @work. */
	struct sa_path_rec last_path;
	unsigned int last_answer_ms;
	unsigned long lost_at, tried_at, next_try;
	int reported_error;
	struct srp_session *arriving;
	bool scan_again;

	/* For the writer of add_target: set once, and then @wait is woken. */
	int error;
	bool scanned;

	/* Held to sleep while using @session. Serialises task management. */
	struct mutex session_mutex;
	unsigned int sessions_closed;	/* written under that mutex, and then @wait is woken */
	/* Woken for any change of state, and any answer during a login. */
	wait_queue_head_t wait;
	struct delayed_work work;
	struct work_struct scan_work, remove_work;
	struct ratelimit_state log_limit;
	struct list_head port_entry;	/* guarded by port->lock */
	struct {
		atomic_t logins, redirects, reconnects, aborts, credit_stalls;
	} count;
};

#define srp_log(level, target, format, ...) \
	shost_printk(level, (target)->host, "ib_srp: " format "\n", ##__VA_ARGS__)

/* For what a peer can make us say again and again. */
__printf(2, 3) void srp_warn_limited(struct srp_target *target, const char *format, ...);

static inline bool srp_target_leaving(const struct srp_target *target)
{
	return READ_ONCE(target->state) >= SRP_REMOVING;
}

/* Work on one of these may wait for work on a later one, so a full queue cannot deadlock. */
enum {
	SRP_WQ_REMOVE,
	SRP_WQ_SCAN,
	SRP_WQ_STATE,
	SRP_WQ_LOGIN,
	SRP_WQ_COUNT,
};

extern struct workqueue_struct *srp_wq[SRP_WQ_COUNT];
extern struct srp_function_template srp_transport_functions;

/* srp_target.c */
struct srp_target *srp_target_create(struct srp_port *port, const struct srp_options *options);
void srp_target_start(struct srp_target *target, struct net *net);
int srp_target_await(struct srp_target *target);
void srp_target_put(struct srp_target *target);
void srp_target_remove(struct srp_target *target);
void srp_target_kick(struct srp_target *target);
void srp_target_port_event(struct srp_target *target, enum ib_event_type event);
int srp_target_reset(struct srp_target *target);
const char *srp_state_name(enum srp_target_state state);

/* srp_host.c */
extern struct scsi_transport_template *srp_transport;
struct Scsi_Host *srp_host_alloc(void);
int srp_host_add(struct srp_target *target);

/* srp_eh.c */
int srp_unanswered_result(struct scsi_cmnd *scmd, u8 host_status);
int srp_abort(struct scsi_cmnd *scmd);
int srp_reset_device(struct scsi_cmnd *scmd);
int srp_reset_host(struct scsi_cmnd *scmd);

/* srp_sysfs.c */
extern const struct attribute_group *srp_host_groups[];

#endif

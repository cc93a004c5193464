/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A target is one write to add_target, and the SCSI host that it becomes. Whatever notices a
 * fault only notes it and kicks target->work, which alone opens and closes sessions.
 *
 * Locks, from the outermost. Each structure says which of its fields they guard.
 *
 *   target->mutex	Keeps the session while an error handler sleeps. Commands use RCU.
 *   srp_lu_mutex	The paths and logical units of all targets. No command takes it.
 *   rport->mutex	The transport's own. It is never held across a login.
 *   port->lock		A local port's targets and history.
 *   ch->poll_lock	Lets one CPU at a time empty a polled channel's CQs.
 *   ch->lock		A channel's credits, slots and send CQ.
 *   ch->post_lock	A channel's doorbell. A submitter drops ch->lock for it.
 *   lu->lock		A logical unit's blocks in doubt and reservations.
 *   target->lock	All else of one target. Taken in any context, and last.
 *
 * Work items. One may wait for another only if that is on a later queue.
 *
 *   srp_remove_wq	target->remove_work	removes the host and frees the target
 *   srp_scan_wq	target->scan_work	the first LUN scan, and probes that were cut
 *   srp_lu_wq		lu->work		gets proof, and carries reservations over a move
 *   srp_state_wq	target->work		logs in, sends keep-alives, ends sessions
 *   srp_login_wq	conn->work		logs one further channel in
 *   srp_timer_wq	target->rport_work	starts the rport's timers during an outage
 *			target->path_work	asks the logical units who they are
 *			target->hold_work	completes held commands
 *			ch->commit_work		posts a batch that the midlayer has left open
 *
 * The last four queues bring a disk back that reclaim may be waiting for. So they have a
 * rescuer, allocate under srp_memory_enter(), and wait for no work on the system's queues.
 *
 * Timers. There is no timer but the delays of those work items, and the rport's.
 *
 *   fast_io_fail_tmo, dev_loss_tmo	rport.c; retry.c says when they start.
 *   reconnect_delay			Between logins while no I/O waits; retry.c.
 *   keepalive_ms			Of silence before a keep-alive; keepalive.c.
 *   write_grace_ms			For which an unanswered write is held; gate.c.
 *   The life of a block in doubt	doubt.c.
 *   A command's timeout		The midlayer's. It also bounds internal commands.
 *
 * Any other time bounds one wait or one pause, and is defined in the file that waits.
 */
#ifndef SRP_H
#define SRP_H

#include <scsi/scsi_cmnd.h>
#include <scsi/scsi_host.h>
#include <scsi/scsi_transport_srp.h>

#include "login/login.h"

enum srp_target_state {
	/* The first login is under way. There is no SCSI host in sysfs yet. */
	SRP_CONNECTING,
	/* There is a session, though it may just have failed. */
	SRP_LIVE,
	/* There is no session. The rport's state says whether commands wait or fail. */
	SRP_RECONNECTING,
	/* No login begins any more. A session that is left serves the disks' last flush. */
	SRP_REMOVING,
	/* The SCSI host has left sysfs. An open disk may still hold its memory. */
	SRP_GONE,
};

/* Whether dm-multipath's commands had better take another path. */
enum srp_trouble {
	SRP_NO_TROUBLE,
	/* The session works, but the path has lately been cut twice in a row. */
	SRP_FLAPPING,
	/* There is no session, its local port is down, or it gets no acknowledgment. */
	SRP_CUT,
};

/* retry.c: the decisions of an outage. No locks and no clock; times are in milliseconds. */

#define SRP_NEVER		(S64_MAX / 2)	/* leaves room to add to it */
#define SRP_FIRST_LOGIN_MS	15000
#define SRP_SILENT_TARGET_MS	100000
#define SRP_RETRY_JITTER_MS	200

struct srp_retry {
	s64 waiting_since;	/* when the first command had to wait; or never */
	s64 hint_at;		/* of the loss, or of the local port's return */
	s64 tried_at;		/* of the last login */
	u32 pause_ms;		/* the least time from that login to the next */
	u32 unseen_ms;		/* for how long a command would not have noticed the loss */
	u8 silences, known_silences;
	bool our_doing;		/* we ended the session, so reconnect_delay=off does not apply */
	bool reset_wanted;	/* somebody waits for the outcome of the next login */
	bool resetting;		/* the outage began as a reset, and no login has failed yet */

	/* For the next login. */
	struct srp_login_timeouts timeouts;
	bool skip_known;
	bool any_channels;
};

void srp_retry_lost(struct srp_retry *retry, s64 now, enum srp_loss loss, u32 hca_retry_ms);
bool srp_retry_io_waits(struct srp_retry *retry, s64 now);
void srp_retry_want_reset(struct srp_retry *retry);
void srp_retry_trying(struct srp_retry *retry, s64 now, u32 jitter_ms);
void srp_retry_failed(struct srp_retry *retry, s64 now, const struct srp_login_result *result);
void srp_retry_wrong_target(struct srp_retry *retry, s64 now, bool at_known);
s64 srp_retry_next_login(const struct srp_retry *retry, int reconnect_delay, bool io_fails);
s64 srp_retry_timers_due(const struct srp_retry *retry, int fast_io_fail_tmo, bool silent);

static inline s64 srp_now_ms(void)
{
	return jiffies64_to_msecs(get_jiffies_64());
}

/* A kernel timer can be an eighth late. So sleep for less than @left, and then look again. */
static inline unsigned long srp_sleep_towards(unsigned long left)
{
	return left - left / 8;
}

/* The same for a time in milliseconds; but nothing tells us of a write to an rport's files. */
static inline unsigned long srp_poll_towards(s64 due)
{
	return srp_sleep_towards(msecs_to_jiffies(clamp_t(s64, due - srp_now_ms(), 0, 1000)));
}

#define SRP_HISTORY_LINES	16	/* they fit in a page */

struct srp_history {
	char *lines[SRP_HISTORY_LINES];
	unsigned int next;
};

/* A local port: a folder in /sys/class/infiniband_srp. */
struct srp_port {
	struct device dev;
	struct ib_device *device;
	u32 num;
	struct ib_event_handler events;
	struct list_head device_entry;

	/* Guards the fields below. Never taken in an interrupt. */
	spinlock_t lock;
	bool closing;
	struct list_head targets;
	struct srp_history logins, failures;
	wait_queue_head_t wait;		/* woken when a target has logged in, or is gone */
};

struct srp_loss_entry {
	time64_t time;
	u64 began_ms, length_ms;	/* by the boot clock, which nobody sets */
	bool ongoing;
	char cause[SRP_MESSAGE_LEN];
};

/* What the keep-alive saw at its last tick. Times are in jiffies. */
struct srp_keepalive {
	u32 received;
	unsigned long quiet_since, sent_at;
	bool removing;			/* @quiet_since counts from the start of the removal */
	struct srp_channel *starved;
	u32 starved_received;
	unsigned long starved_since;
};

#define SRP_FLAPPING_LOGINS	4

/* The private data of a SCSI host. */
struct srp_target {
	/* Written by @work under @mutex. @generation counts those writes. */
	struct srp_session __rcu *session;
	unsigned int generation;
	struct mutex mutex;		/* also serialises task management */
	struct srp_owner owner;
	atomic_t stops;			/* while above 0, new commands are requeued */

	/* Written by @work. */
	enum srp_trouble trouble;
	unsigned long trouble_since;
	unsigned long cut_at;		/* when @trouble last ceased to be SRP_CUT */
	bool multipathed, all_multipathed;	/* any of its disks; all, and none is reserved */

	/* Constant once the first login is over, but for the options that sysfs can change. */
	struct srp_port *port;
	struct list_head port_entry;
	struct srp_options options;
	struct srp_pool *pool;
	struct srp_rport *rport;	/* once the host is removed, only under RCU */
	union ib_gid sgid;
	unsigned int command_timeout;	/* in jiffies */
	char name[32];
	int error;			/* of the first login */

	/* Guards the fields down to the next comment, and parts of each srp_path. */
	spinlock_t lock;
	enum srp_target_state state;
	struct srp_retry retry;
	struct list_head held;		/* of srp_cmd_priv */
	bool port_changed, luns_changed;
	bool io_failed;			/* in this outage */
	u64 restarts_asked, restarts_done;
	int restart_error;
	unsigned long login_times[SRP_FLAPPING_LOGINS];
	struct srp_destination known;	/* where the last login ended up */
	unsigned int channels, polled;	/* of that login; the first count includes the second */
	unsigned int logins, failed_logins, reconnects, redirects;
	unsigned int writes_held, writes_fenced, early_failovers;
	char chain[SRP_CHAIN_LEN];
	char last_error[SRP_MESSAGE_LEN];
	u64 loss_count, ended_losses_ms;
	struct srp_loss_entry losses[SRP_HISTORY_LINES];

	/* Guarded by srp_lu_mutex. */
	struct list_head paths;		/* those that were asked last come last */
	struct srp_channel *internal_ch;	/* set while there is a session, published or not */
	union ib_gid gid;		/* where that session leads, or last led */
	bool in_use;			/* some path has been open in this session */

	/* Belong to @work. */
	struct srp_login login;
	struct srp_login_result result;
	struct srp_keepalive keepalive;
	u32 hca_retry_ms;
	bool port_down, flapping;
	unsigned long maps_found_at;
	bool unconfirmed;		/* the session began before any unit had answered */
	int last_login_error;

	/* Belong to @rport_work. */
	s64 fast_io_fail_at, dev_loss_at;	/* SRP_NEVER unless that timer runs */
	int started_fast_io_fail_tmo;	/* the setting when the first of them started */
	bool runs_timers;		/* in the transport's place */
	int reconnect_result;		/* for its own calls of the transport */

	/* Written by @scan_work. */
	bool scanning, scanned;
	unsigned int cut_scans;

	atomic_t aborts, credit_stalls, proof_resets;
	struct delayed_work work, rport_work, path_work, hold_work;
	struct work_struct scan_work, remove_work;
};

static inline enum srp_target_state srp_target_state(const struct srp_target *target)
{
	return READ_ONCE(target->state);
}

static inline bool srp_target_is_leaving(const struct srp_target *target)
{
	return srp_target_state(target) >= SRP_REMOVING;
}

static inline bool srp_target_has_session(const struct srp_target *target)
{
	return rcu_access_pointer(target->session);
}

/* Whether the user wants no command to wait for a connection. */
static inline bool srp_target_fails_at_once(const struct srp_target *target)
{
	return !READ_ONCE(target->rport->fast_io_fail_tmo);
}

/* state.c */
extern struct workqueue_struct *srp_remove_wq, *srp_scan_wq, *srp_state_wq;

const char *srp_state_name(enum srp_target_state state);
bool srp_target_enter(struct srp_target *target, enum srp_target_state state);
void srp_target_announce(struct srp_target *target, enum srp_target_state state);
void srp_target_kick(struct srp_target *target);
void srp_target_run_after(struct srp_target *target, unsigned long delay);
void srp_target_fail(struct srp_target *target, enum srp_loss loss, const char *why);
void srp_target_io_waits(struct srp_target *target);
bool srp_target_io_fails(struct srp_target *target);

/* history.c */
__printf(2, 3) void srp_port_record(struct srp_port *port, const char *format, ...);
void srp_record_login(struct srp_target *target, const char *line);
void srp_record_failure(struct srp_target *target, int err, const char *cause);
ssize_t srp_history_show(struct srp_port *port, const struct srp_history *history, char *page);
void srp_history_free(struct srp_history *history);
void srp_loss_begin(struct srp_target *target, const char *cause);
void srp_loss_end(struct srp_target *target);
u64 srp_loss_ongoing_ms(struct srp_target *target);
u64 srp_losses_total_ms(struct srp_target *target);
ssize_t srp_losses_show(struct srp_target *target, char *page);

/* rport.c */
extern struct scsi_transport_template *srp_transport;

int srp_transport_register(void);
void srp_transport_unregister(void);
int srp_target_add_rport(struct srp_target *target);
void srp_rport_work(struct work_struct *work);
int srp_rport_resume(struct srp_target *target);

/* host.c */
int srp_host_add(struct srp_target *target);
void srp_scan_work(struct work_struct *work);
int srp_scan_outcome(struct srp_target *target);
void srp_host_remove(struct srp_target *target);

/* keepalive.c */
void srp_keepalive_start(struct srp_target *target);
unsigned long srp_keepalive_tick(struct srp_target *target, struct srp_session *session);
bool srp_session_is_busy(const struct srp_session *session);
bool srp_keepalive_is_overdue(const struct srp_target *target, const struct srp_session *session);
bool srp_keepalive_found_loss(const struct srp_session *session);

/* target.c */
void srp_target_init(struct Scsi_Host *host, struct srp_port *port,
		     const struct srp_options *options);
void srp_target_start(struct srp_target *target);
int srp_target_restart(struct srp_target *target, bool now);
void srp_target_port_event(struct srp_target *target, enum ib_event_type event);

/* sysfs.c */
extern struct attribute *srp_host_attrs[];
extern const struct attribute_group *srp_host_groups[], *srp_device_groups[];

/* scsi.c */
struct Scsi_Host *srp_host_alloc(void);

/* port.c */
int srp_ports_register(void);
void srp_ports_unregister(void);

#endif

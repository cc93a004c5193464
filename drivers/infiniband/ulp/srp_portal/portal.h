/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PORTAL_H
#define PORTAL_H

#include <linux/configfs.h>
#include <rdma/ib_cm.h>
#include <rdma/ib_gsi.h>
#include <rdma_compat.h>

#include "catalog.h"
#include "parse.h"

#define PORTAL_MAX_LOGINS	1024	/* that wait for an answer at one time */
#define PORTAL_MAX_PINS		4096
#define PORTAL_CAUSE_SIZE	192

/* How long a portal stays in use, and the least time between background probes of a back end. */
#define PORTAL_IN_USE_NS	(30LL * NSEC_PER_SEC)
#define PORTAL_UP_INTERVAL_NS	(200LL * NSEC_PER_MSEC)
#define PORTAL_DOWN_INTERVAL_NS	(2LL * NSEC_PER_SEC)
/* After a burst of PORTAL_PROBE_BURST probes, a portal starts one per PORTAL_PROBE_NS. */
#define PORTAL_PROBE_NS		(10LL * NSEC_PER_MSEC)
#define PORTAL_PROBE_BURST	32
/* The longest chain of portals that one probe sets off; as long as an initiator follows. */
#define PORTAL_MAX_HOPS		8

/* The maximum age of a probe result of "down", on top of the probe interval. */
#define PORTAL_DOWN_NS		(6LL * NSEC_PER_SEC)
/* How long the further channels of a nexus are sent to the back end of its first channel. */
#define PORTAL_PIN_NS		(60LL * NSEC_PER_SEC)
/* A pause ends by itself, so that a program that dies half way does not stop logins for good. */
#define PORTAL_PAUSE_NS		(30LL * NSEC_PER_SEC)
#define PORTAL_NEVER		KTIME_MIN

enum portal_health {
	PORTAL_UP,
	PORTAL_NO_PATH,
	PORTAL_SILENT,
	PORTAL_NO_DEVICE_MANAGEMENT,
	PORTAL_NO_SERVICE,
	PORTAL_PROBE_FAILED,
};

struct portal_probe_result {
	ktime_t began, ended;		/* of the probe, or PORTAL_NEVER */
	enum portal_health health;
	struct ib_redirect path;	/* to the back end; its LID is 0 if none is known */
	struct portal_catalog *catalog;	/* its controllers, if it was checked and is up */
};

/*
 * A target port that logins are redirected to. portal->lock guards every field but item and
 * work. A probe holds a reference to item.
 */
struct portal_backend {
	struct config_item item;
	struct srp_portal *portal;
	struct list_head node;
	u64 serial;			/* never reused within the portal */

	struct ib_redirect to;		/* as configured: a zero LID or P_Key means "auto" */
	enum portal_redirect redirect;
	char group[PORTAL_NAME_SIZE];	/* empty for the group "none" */
	bool drain;
	bool check;

	struct work_struct work;
	struct portal_binding *probe_binding;	/* set while a probe is queued or running */
	bool probe_requested;		/* a login, query or reader waits for the next probe */
	u8 hops;			/* for the next probe; see struct portal_probe_mark */
	unsigned int generation;	/* changes when a running probe's result is outdated */
	struct portal_probe_result result;
	struct portal_catalog *last_catalog;	/* while it is down: what it offered before */

	u64 redirected;
	u64 failed_probes;
};

/* The back end that one initiator prefers. portal->lock guards every field but item. */
struct portal_rule {
	struct config_item item;
	struct srp_portal *portal;
	struct list_head node;
	struct portal_initiator initiator;
	char backend[PORTAL_NAME_SIZE];
	bool strict;
};

/* Where a portal listens. */
struct portal_address {
	char device[IB_DEVICE_NAME_MAX];	/* its name, or its node GUID */
	__be64 last_guid;			/* of the device last bound to, or 0 */
	u32 port;
	bool discovery;
	bool has_service_id;
	u64 service_id;
};

/*
 * What a portal holds while it listens. portal->lock guards burst_refill_time, logins and
 * login_count; the other fields are set while binding, under portal_bind_lock.
 */
struct portal_binding {
	struct srp_portal *portal;
	struct ib_device *device;
	u8 port;
	__be64 service_id;
	struct ib_gsi_client *client;
	struct ib_gsi_service *discovery;
	struct ib_cm_id *listener;
	struct workqueue_struct *probe_wq;
	struct workqueue_struct *wq;		/* for all other work: probes can fill theirs */

	struct delayed_work capability_work;

	struct delayed_work monitor_work;
	ktime_t burst_refill_time;		/* when a whole burst of probes may start again */

	struct delayed_work login_work;
	struct list_head logins;		/* struct portal_waiter */
	unsigned int login_count;
};

struct srp_portal {
	struct config_group group;
	struct config_group backends_group;
	struct config_group rules_group;
	struct config_group groups_group;

	/* portal_bind_lock guards the next four fields. It is taken before lock. */
	struct list_head node;
	bool enabled;
	struct portal_address address;
	char bind_error[224];			/* why the portal is not listening */

	/* Guards the fields down to the blank line. Never held while waiting for the fabric. */
	struct mutex lock;
	struct portal_binding *binding;		/* changes under both locks */
	struct list_head backends;
	struct list_head rules;
	struct list_head pins;			/* oldest first */
	unsigned int backend_count, rule_count, pin_count;
	u64 last_serial;
	char default_backend[PORTAL_NAME_SIZE];
	struct portal_catalog catalog;		/* as last advertised */
	u16 change_id;
	ktime_t in_use_until, paused_until;
	char last_refusal[2 * PORTAL_CAUSE_SIZE];
	unsigned int event_count;		/* of calls to portal_notify() */

	spinlock_t error_lock;			/* guards last_error; taken last */
	char last_error[1024];

	wait_queue_head_t wait;
	atomic64_t redirected, refused, dropped, queries;
};

/* The pair of SRP ports that a login would join. */
struct portal_nexus {
	u8 initiator[PORTAL_ID_SIZE];
	u8 target[PORTAL_ID_SIZE];
};

/*
 * The back end to which the first channel of a nexus was last sent. It decides where
 * further channels go, and keeps the initiator in its group. portal->lock guards it.
 */
struct portal_pin {
	struct list_head node;
	struct portal_nexus nexus;
	u64 backend_serial;
	char backend[PORTAL_NAME_SIZE];
	char group[PORTAL_NAME_SIZE];	/* the back end's group, kept after its rmdir */
	time64_t sent_at;
	ktime_t expires;		/* then further channels are routed like a first */
};

/* The maximum age of the probe results that a login or a query accepts, as two points in time. */
struct portal_max_age {
	ktime_t good_since;	/* a probe that found a back end usable must have ended since */
	ktime_t bad_since;	/* any other must have begun since */
};

struct portal_login {
	struct portal_nexus nexus;
	__be64 port_guid;
	u16 pkey;
	bool multichannel;	/* a further channel, which leaves the earlier ones open */
	ktime_t arrived;
};

/* A login that waits for its answer, on binding->logins. portal->lock guards it. */
struct portal_waiter {
	struct list_head node;
	const struct portal_backend *awaited;	/* NULL: decide on the login again */
};

/*
 * What a probe sends as the attribute of a Get, which a target ignores. By this mark a
 * portal tells another portal's probe from an initiator's query, so that portals that are
 * each other's back ends do not keep each other probing.
 */
struct portal_probe_mark {
	char magic[16];
	u8 hops;		/* how many portals have probed in a row to cause this probe */
	u8 reserved[IB_MGMT_DEVICE_DATA - 17];
};

#define PORTAL_PROBE_MAGIC	"SRP portal v1"

/* policy.c. The caller holds portal->lock. */
s64 portal_probe_interval(const struct srp_portal *portal);
struct portal_max_age portal_max_age_at(const struct srp_portal *portal, ktime_t now);
bool portal_is_probed(const struct portal_backend *backend);
bool portal_accepts_logins(const struct portal_backend *backend);
bool portal_needs_probe(const struct portal_backend *backend, const struct portal_login *login,
			const struct portal_max_age *max_age);
struct portal_backend *portal_choose(struct srp_portal *portal, const struct portal_login *login,
				     const struct portal_max_age *max_age,
				     char cause[PORTAL_CAUSE_SIZE]);
void portal_pin(struct srp_portal *portal, const struct portal_login *login,
		const struct portal_backend *backend);
void portal_regroup_pins(const struct portal_backend *backend);
const char *portal_forget_group(struct srp_portal *portal, const char *group);
void portal_unpin_all(struct srp_portal *portal);

/* event.c. The caller holds portal->lock. */
void portal_kick_monitor(struct srp_portal *portal);
void portal_notify(struct srp_portal *portal, const struct portal_backend *backend);
int portal_wait_event(struct srp_portal *portal, long timeout);

/* probe.c. The caller holds portal->lock. */
void portal_init_probe(struct portal_backend *backend);
void portal_start_probe(struct portal_backend *backend);
void portal_discard_result(struct portal_backend *backend);
const char *portal_health_name(enum portal_health health);

/* monitor.c. The caller holds portal->lock, except for portal_monitor_work(). */
void portal_monitor_work(struct work_struct *work);
void portal_mark_in_use(struct srp_portal *portal);
void portal_request_probe(struct portal_backend *backend, u8 hops);
bool portal_request_probes(struct srp_portal *portal, const struct portal_login *login,
			   const struct portal_max_age *max_age, u8 hops);
const char *portal_backend_state(struct portal_backend *backend, bool may_probe);

/* login.c */
int portal_cm_handler(struct ib_cm_id *cm_id, const struct ib_cm_event *event);
void portal_login_work(struct work_struct *work);

/* discovery.c */
extern const struct ib_gsi_class portal_dm_class;

/* error.c */
__printf(2, 3) void portal_set_error(struct srp_portal *portal, const char *format, ...);
void portal_clear_error(struct srp_portal *portal);

/* binding.c */
extern struct mutex portal_bind_lock;
void portal_add(struct srp_portal *portal);
void portal_remove(struct srp_portal *portal);
int portal_enable(struct srp_portal *portal, bool may_wait);
void portal_disable(struct srp_portal *portal);
int portal_watch_devices(void);
void portal_unwatch_devices(void);

static inline const char *portal_group_name(const char *group)
{
	return *group ? group : "none";
}

static inline bool portal_is_paused(const struct srp_portal *portal)
{
	return ktime_get() < portal->paused_until;
}

/* Logs with pr_LEVEL(), after the portal's name. */
#define portal_log(level, portal, format, ...) do {				\
	const char *name__ = (portal)->group.cg_item.ci_name;			\
										\
	pr_##level(KBUILD_MODNAME ": %*pE: " format "\n", (int)strlen(name__),	\
		   name__, ##__VA_ARGS__);					\
} while (0)

#endif

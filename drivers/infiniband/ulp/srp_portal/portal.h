/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PORTAL_H
#define PORTAL_H

#include <linux/configfs.h>
#include <rdma/ib_cm.h>
#include <rdma/ib_gsi.h>
#include <rdma_compat.h>

#include "catalog.h"
#include "parse.h"

#define PORTAL_MAX_LOGINS	1024	/* waiting for their answer */
#define PORTAL_MAX_PINS		4096
#define PORTAL_CAUSE_SIZE	192

/* For how long back ends are probed in the background, and how often at most. */
#define PORTAL_IN_USE_NS	(30LL * NSEC_PER_SEC)
#define PORTAL_UP_INTERVAL_NS	(200LL * NSEC_PER_MSEC)
#define PORTAL_DOWN_INTERVAL_NS	(2LL * NSEC_PER_SEC)
/* Past a burst, a portal starts one probe in this time. */
#define PORTAL_PROBE_NS		(10LL * NSEC_PER_MSEC)
#define PORTAL_PROBE_BURST	32
/* How many portals in a row one probe can set probing. As many as an initiator follows. */
#define PORTAL_MAX_HOPS		8

/* How long bad news is believed, and how long further channels follow the first. */
#define PORTAL_DOWN_NS		(6LL * NSEC_PER_SEC)
#define PORTAL_PIN_NS		(60LL * NSEC_PER_SEC)
/* So that a program that dies half way does not stop logins for good. */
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

struct portal_verdict {
	ktime_t began, ended;		/* of the probe, or PORTAL_NEVER */
	enum portal_health health;
	struct ib_redirect path;	/* to the back end; without a LID, there is none */
	struct portal_catalog *offer;	/* set if the back end was checked and is up */
};

/* The portal's lock guards all but item and work. A probe holds a reference to item. */
struct portal_backend {
	struct config_item item;
	struct srp_portal *portal;
	struct list_head node;
	u64 serial;			/* never reused within the portal */

	struct ib_redirect to;		/* as configured: a zero LID or P_Key means "auto" */
	enum portal_redirect redirect;
	char group[PORTAL_NAME_SIZE];	/* those with none are a group too */
	bool drain;
	bool check;

	struct work_struct work;
	struct portal_binding *prober;	/* set while a probe is queued or running */
	bool wanted;			/* somebody waits for a probe to begin */
	u8 hops;			/* for that probe; see struct portal_probe_mark */
	unsigned int generation;	/* changes when that probe's verdict would be void */
	struct portal_verdict verdict;
	struct portal_catalog *old_offer;	/* while it is down: from when it was up */

	u64 redirected;
	u64 failed_probes;
};

/* The portal's lock guards all but item. */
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
	__be64 last_guid;			/* of the device that this has meant, or 0 */
	u32 port;
	bool discovery;
	bool has_service_id;
	u64 service_id;
};

/* What a portal holds while it listens. The portal's lock guards what changes. */
struct portal_binding {
	struct srp_portal *portal;
	struct ib_device *device;
	u8 port;
	__be64 service_id;
	struct ib_gsi_client *client;
	struct ib_gsi_service *discovery;
	struct ib_cm_id *listener;
	struct workqueue_struct *probes;
	struct workqueue_struct *events;	/* apart, because probes can fill their queue */

	struct delayed_work capability_work;

	struct delayed_work monitor_work;
	ktime_t paid_until;			/* when the burst of probes is whole again */

	struct delayed_work login_work;
	struct list_head logins;		/* that wait for their answer */
	unsigned int login_count;
};

struct srp_portal {
	struct config_group group;
	struct config_group backends_group;
	struct config_group rules_group;

	/* portal_bind_lock guards these. It is taken before lock. */
	struct list_head node;
	bool enabled;
	struct portal_address address;
	char trouble[160];			/* why it is not listening */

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
	unsigned int news;			/* counts what a waiter should look at again */

	spinlock_t error_lock;			/* guards the next; taken last */
	char last_error[1024];

	wait_queue_head_t wait;
	atomic64_t redirected, refused, dropped, queries;
};

/* The pair of SRP ports that a login would join. */
struct portal_nexus {
	u8 initiator[PORTAL_ID_SIZE];
	u8 target[PORTAL_ID_SIZE];
};

/* Where the first channel of a nexus was last sent. The portal's lock guards it. */
struct portal_pin {
	struct list_head node;
	struct portal_nexus nexus;
	u64 backend_serial;
	char backend[PORTAL_NAME_SIZE];
	char group[PORTAL_NAME_SIZE];	/* the back end's, which outlasts it here */
	time64_t sent_at;
	ktime_t expires;		/* for further channels only */
};

/* A login or a query believes good verdicts that ended, and bad ones that began, since these. */
struct portal_trust {
	ktime_t good_since;
	ktime_t bad_since;
};

struct portal_login {
	struct portal_nexus nexus;
	__be64 port_guid;
	u16 pkey;
	bool further_channel;
	ktime_t arrived;
};

/* A login on its binding's list. The portal's lock guards it. */
struct portal_waiter {
	struct list_head node;
	const struct portal_backend *awaited;	/* NULL once there is news of it */
};

/*
 * What a probe sends as the attribute of a Get, which a target ignores. By this a
 * portal tells another's probe from an initiator, and a loop of portals comes to rest.
 */
struct portal_probe_mark {
	char magic[16];
	u8 hops;		/* the portals whose probes have led to this one */
	u8 reserved[IB_MGMT_DEVICE_DATA - 17];
};

#define PORTAL_PROBE_MAGIC	"SRP portal v1"

/* policy.c. The caller holds the portal's lock. */
s64 portal_probe_interval(const struct srp_portal *portal);
struct portal_trust portal_trust_at(const struct srp_portal *portal, ktime_t now);
bool portal_is_probed(const struct portal_backend *backend);
bool portal_is_open(const struct portal_backend *backend);
bool portal_needs_probe(const struct portal_backend *backend, const struct portal_login *login,
			const struct portal_trust *trust);
struct portal_backend *portal_choose(struct srp_portal *portal, const struct portal_login *login,
				     const struct portal_trust *trust,
				     char cause[PORTAL_CAUSE_SIZE]);
void portal_pin(struct srp_portal *portal, const struct portal_login *login,
		const struct portal_backend *backend);
void portal_regroup_pins(const struct portal_backend *backend);
void portal_unpin_all(struct srp_portal *portal);

/* news.c. The caller holds the portal's lock. */
void portal_kick_monitor(struct srp_portal *portal);
void portal_announce(struct srp_portal *portal, const struct portal_backend *backend);
int portal_await_news(struct srp_portal *portal, long timeout);

/* probe.c. The caller holds the portal's lock. */
void portal_init_probe(struct portal_backend *backend);
void portal_start_probe(struct portal_backend *backend);
void portal_forget_verdict(struct portal_backend *backend);
const char *portal_health_name(enum portal_health health);

/* monitor.c. But for the work, the caller holds the portal's lock. */
void portal_monitor_work(struct work_struct *work);
void portal_note_use(struct srp_portal *portal);
void portal_want_probe(struct portal_backend *backend, u8 hops);
bool portal_want_probes(struct srp_portal *portal, const struct portal_login *login,
			const struct portal_trust *trust, u8 hops);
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

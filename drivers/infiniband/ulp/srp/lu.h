/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Logical units. The driver has connections, but a user has disks. So what protects the data
 * belongs to a srp_lu, which all paths to one logical unit share. Those paths are siblings.
 */
#ifndef SRP_LU_H
#define SRP_LU_H

#include <linux/kref.h>
#include <linux/rbtree.h>
#include <scsi/scsi_common.h>

#include "srp.h"

/* Kernels differ in their names for these two opcodes. */
#define SRP_RESERVE_6		0x16
#define SRP_RELEASE_6		0x17

#define ASC_INVALID_FIELD	0x24
#define ASC_NO_SUCH_LUN		0x25

/* vpd.c: what tells one logical unit from another, whichever port it is seen through. */

#define SRP_VPD_SERIAL		0x80
#define SRP_VPD_DESIGNATORS	0x83
#define SRP_IDENTITY_LEN	1024

struct srp_identity {
	u16 len;			/* 0: the page does not name the unit */
	u8 bytes[SRP_IDENTITY_LEN];	/* for each name: its type, its length, and the name */
};

int srp_identity_parse(struct srp_identity *identity, u8 page, const u8 *data, size_t len);
void srp_identity_of_lun(struct srp_identity *identity, u64 id_ext, u64 ioc_guid, u64 lun);
bool srp_identity_matches(const struct srp_identity *known, const struct srp_identity *seen);
u32 srp_identity_hash(const struct srp_identity *identity);

/* cdb.c */

struct srp_blocks {
	u64 first, last;
};

bool srp_cdb_changes_unit(const u8 *cdb, enum dma_data_direction direction);
bool srp_cdb_blocks(struct srp_blocks *blocks, const u8 *cdb, enum dma_data_direction direction);
void srp_unmap_blocks(struct srp_blocks *blocks, const u8 *list, size_t len);

static inline enum dma_data_direction srp_direction(struct scsi_cmnd *scmd)
{
	return scsi_bufflen(scmd) ? scmd->sc_data_direction : DMA_NONE;
}

static inline bool srp_writes_blocks(struct scsi_cmnd *scmd)
{
	struct srp_blocks blocks;

	return srp_cdb_blocks(&blocks, scmd->cmnd, srp_direction(scmd));
}

static inline bool srp_is_multipath_io(struct scsi_cmnd *scmd)
{
	struct request *rq = scsi_cmd_to_rq(scmd);

	return !blk_rq_is_passthrough(rq) && (rq->cmd_flags & REQ_FAILFAST_TRANSPORT);
}

/* A path checker sends these. They must not wait for a unit's sake, and cost nothing if cut. */
static inline bool srp_is_path_check(const struct scsi_cmnd *scmd)
{
	return scmd->cmnd[0] == TEST_UNIT_READY || scmd->cmnd[0] == INQUIRY ||
	       (scmd->cmnd[0] == MAINTENANCE_IN && (scmd->cmnd[1] & 0x1f) == MI_REPORT_TARGET_PGS);
}

/* A monitor's own keep-alive. It does not wait for a session, so an idle host stays idle. */
static inline bool srp_is_ping(struct scsi_cmnd *scmd)
{
	return scmd->cmnd[0] == INQUIRY && !scsi_bufflen(scmd) && !scmd->allowed;
}

/* Where a write was sent. */
struct srp_origin {
	union ib_gid gid;
	u64 ioc_guid;
};

static inline bool srp_same_gid(const union ib_gid *a, const union ib_gid *b)
{
	return !memcmp(a, b, sizeof(*a));
}

/* The blocks of a write that was not answered, and so may still land. */
struct srp_doubt {
	struct rb_node node;
	struct srp_blocks blocks;
	u64 subtree_last;
	struct srp_origin origin;
	unsigned long since;		/* its QP had stopped by then */
	u64 signature;			/* by which its repeat is known */
	bool repeat_due;		/* one write with that signature may still pass */
	bool in_the_way;		/* a command waits for proof that it is over */
};

struct srp_lu {
	/* Constant, or guarded by srp_lu_mutex. */
	struct hlist_node entry;
	struct delayed_work work;
	bool named;			/* otherwise its paths may lead to different disks */

	/* Guards the rest, and parts of each srp_path. A command reads @open without it. */
	spinlock_t lock;
	bool open;			/* no command needs a closer look */
	struct list_head paths;		/* changed under srp_lu_mutex too */
	bool quiesced;			/* commands wait, because a reset would hit them */
	unsigned long quiesced_until;	/* at the latest */
	struct rb_root_cached doubts;
	unsigned int doubt_count;
	struct srp_doubt spare_doubt;	/* for when there is no memory */

	struct srp_identity identity;
};

#define SRP_PATH_ATTENTIONS	4

/* What a LUN has turned out to be. */
enum srp_verdict {
	SRP_LU_UNREAD,		/* just scanned: its identity is still to be read */
	SRP_LU_NAMELESS,	/* it has no identity, and cannot be checked */
	SRP_LU_MOVED,		/* the same, and it is no longer at the port where it was scanned */
	SRP_LU_SAME,		/* the logical unit that was scanned */
	SRP_LU_DIFFERENT,	/* another one */
	SRP_LU_ABSENT,		/* the target has nothing at this LUN */
};

#define SRP_PR_ALL_TG_PT	0x04

/* What this host has done to a unit's reservations through one path. */
struct srp_reservation {
	union ib_gid gid;		/* the target port at which the rest is true */
	u64 key;			/* that it has registered, or 0 */
	u8 flags;			/* SRP_PR_ALL_TG_PT, if that registration had it */
	bool holder;			/* it has taken the persistent reservation */
	bool exclusive;			/* and that admits no other nexus */
	bool reserved;			/* it has done a RESERVE(6) in this session */
	bool conflict;			/* its last write met a reservation conflict */
	bool conflict_unread;		/* which may have been that of a RESERVE(6) */

	bool moved;			/* commands wait until the registration has followed */
	bool unregistered;		/* likewise: a sibling has preempted our own key */
	bool fenced;			/* the new port would allow writes that the old did not */
	unsigned int unverified;	/* registrations of ours that a preempt may have preceded */
	union ib_gid tried_gid;		/* the port of the last of those */
	unsigned int left_behind;	/* registrations at ports that this path has left */
	u64 stale_key;			/* theirs, once the host has unregistered */
};

/* One LUN of one target: the hostdata of a SCSI device. */
struct srp_path {
	struct scsi_device *sdev;
	struct srp_target *target;
	struct srp_lu *lu;		/* set before the first command that needs a verdict */
	struct kref ref;		/* lu->work may use the path after its device has gone */

	/* Guarded by the target's lock. A command reads the first three without it. */
	bool open;			/* no command needs a closer look */
	unsigned long written_at;	/* or checked */
	bool written;			/* ever, so the write cache may hold data */
	enum srp_verdict verdict;
	bool checked;			/* @verdict is still valid */
	bool suspect;			/* but the LUNs have changed since, so a check is due */
	bool wanted;			/* a command waits for the check */
	unsigned int epoch;		/* counts the events that make a verdict invalid */
	unsigned long unchecked_since, asked_at;
	unsigned long expected_until;	/* till then, I/O waits even for a unit that is absent */
	unsigned long probed_at;	/* when sd last asked for the disk's properties */
	bool probe_cut;			/* this outage has come in the middle of that */
	bool reprobe;			/* and has failed I/O, so sd may have wrong ones */
	bool no_fua;			/* the unit has refused a FUA that we added */
	unsigned long failed_at;	/* when dm or multipathd may last have failed the path */
	bool failed_over;		/* we did that, before any timer had expired */
	unsigned long missed_until;	/* the latest that the path's timers would have started */
	bool test_wanted;		/* by a sibling: a TEST UNIT READY, as evidence */
	unsigned long test_wanted_at;
	unsigned long ready_since, ready_at;	/* when the last good one was sent, and answered */
	unsigned int attention_count;
	u8 attentions[SRP_PATH_ATTENTIONS][SCSI_SENSE_BUFFERSIZE];

	/* Guarded by the unit's lock. */
	struct list_head lu_entry;
	struct srp_reservation pr;
	bool wants_proof;
	bool unproven;			/* the target has refused the last reset */
	unsigned long conflict_until;	/* till then, a write that wants proof gets a conflict */
	struct {
		bool wanted;		/* by held writes, under write_fence=ordered */
		unsigned int generation;	/* of the target, when those were held */
		unsigned long since;
		union ib_gid gid;
	} fence;

	/* Guarded by srp_lu_mutex. */
	struct list_head target_entry;	/* empty once the device has gone */
	union ib_gid scanned_gid;
	const void *holder;		/* who has claimed the disk, such as dm; or NULL */
	const char *announced;		/* the refusal that the admin was last told of */
	bool asking, answered;		/* @inquiry's completion sets the second */
	unsigned int asked_epoch;
	unsigned int failures;		/* of INQUIRYs in a row */
	unsigned long not_before;	/* for the next INQUIRY */
	u8 page;			/* that has the identity */
	struct srp_internal inquiry;	/* or that TEST UNIT READY */
	u8 inquiry_data[SRP_INTERNAL_DATA_LEN];
};

static inline bool srp_is_foreign(enum srp_verdict verdict)
{
	return verdict == SRP_LU_MOVED || verdict == SRP_LU_DIFFERENT || verdict == SRP_LU_ABSENT;
}

/* Whether this session has shown the LUN to be the one that was scanned, as far as one can tell. */
static inline bool srp_path_is_ours(const struct srp_path *path)
{
	return READ_ONCE(path->checked) && !srp_is_foreign(READ_ONCE(path->verdict));
}

static inline void srp_paths_kick(struct srp_target *target)
{
	mod_delayed_work(srp_timer_wq, &target->path_work, 0);
}

static inline bool srp_path_is_nameless(const struct srp_path *path)
{
	return path->verdict == SRP_LU_NAMELESS || path->verdict == SRP_LU_MOVED;
}

static inline void srp_path_update_gate(struct srp_path *path)
{
	lockdep_assert_held(&path->target->lock);
	WRITE_ONCE(path->open, path->lu && srp_path_is_ours(path) && !path->suspect &&
		   !path->attention_count && !path->reprobe);
}

static inline bool srp_path_must_register(const struct srp_path *path)
{
	return path->pr.moved || path->pr.unregistered || path->pr.stale_key;
}

/* hold.c */

enum srp_hold {
	SRP_NOT_HELD,
	SRP_HELD_IN_DOUBT,	/* unanswered: nothing ends this but its time, or a fence */
	SRP_HELD_UNSENT,	/* it waits for its unit, and may be requeued at any time */
	SRP_HELD_BUSY,		/* the target has refused it for now */
};

/* The private data of every SCSI command. The hold is guarded by the target's lock. */
struct srp_cmd_priv {
	struct srp_request request;
	struct scsi_cmnd *scmd;
	bool repeat;			/* it passes as the repeat of a write in doubt */
	enum srp_hold hold;
	struct list_head held_entry;
	unsigned long held_until;
	unsigned int generation;	/* of the target, when the hold began */
};

static inline struct srp_cmd_priv *srp_cmd_priv(struct scsi_cmnd *scmd)
{
	return scsi_cmd_priv(scmd);
}

/* @scmd has ended, or has not been sent after all. */
static inline void srp_forget_admission(struct scsi_cmnd *scmd)
{
	struct srp_cmd_priv *priv = srp_cmd_priv(scmd);

	priv->request.watched = false;
	priv->request.fua = false;
	priv->repeat = false;
}

void srp_hold(struct scsi_cmnd *scmd, enum srp_hold why, unsigned long delay);
int srp_hold_unsent(struct scsi_cmnd *scmd, unsigned long delay);
void srp_requeue_unsent(struct srp_target *target, const struct scsi_device *sdev);
void srp_end_fenced_holds(struct srp_path *path);
void srp_hold_work(struct work_struct *work);
void srp_hold_await(struct srp_target *target, const struct scsi_device *sdev,
		    const struct scsi_cmnd *scmd);

/* sibling.c: what the work on a unit needs of its paths. */
extern struct mutex srp_lu_mutex;
extern struct workqueue_struct *srp_lu_wq;

void srp_lu_kick(struct srp_lu *lu);
void srp_lu_update_gate(struct srp_lu *lu);
void srp_lu_reconsider(struct srp_lu *lu);
bool srp_path_is_usable(const struct srp_path *path);
void srp_path_recheck(struct srp_path *path);
void srp_path_heed_suspicion(struct srp_path *path);
void srp_heed_attention(struct srp_target *target, const struct scsi_sense_hdr *sense);
struct srp_path *srp_path_get(struct srp_path *path);
void srp_path_put(struct srp_path *path);
void srp_path_release(struct kref *ref);
void srp_path_read_holder(struct srp_path *path);
bool srp_read_sense(const struct srp_internal *cmd, struct scsi_sense_hdr *sense);
bool srp_keep_attention(struct srp_path *path, const struct srp_internal *cmd);
int srp_path_execute(struct srp_path *path, struct srp_internal *cmd, long timeout);
int srp_path_flush(struct srp_path *path, long timeout);
bool srp_lu_drain(struct srp_lu *lu, long timeout);
const char *srp_path_state_name(struct srp_path *path);
const char *srp_path_refusal(struct srp_path *path);
void srp_path_announce(struct srp_path *path);

/* doubt.c */

/* The time in which a write may still be on its way to where a reset would find it. */
#define SRP_BACKLOG_TIME	(10 * HZ)

void srp_doubt_init(void);
void srp_doubt_add(struct srp_path *path, struct scsi_cmnd *scmd);
int srp_doubt_admit(struct srp_path *path, struct scsi_cmnd *scmd);
void srp_doubt_repeated(struct srp_lu *lu, struct scsi_cmnd *scmd);
struct srp_doubt *srp_doubt_next(struct srp_lu *lu, struct srp_doubt *doubt);
void srp_doubt_remove(struct srp_lu *lu, struct srp_doubt *doubt);
void srp_doubts_expire(struct srp_lu *lu, bool all);
u64 srp_count_blocks_in_doubt(struct srp_lu *lu);

/* proof.c and reservation.c. Their work returns the jiffies until it has more to do. */
unsigned long srp_proof_work(struct srp_lu *lu);
unsigned long srp_reservation_work(struct srp_lu *lu);
int srp_reservation_admit(struct srp_path *path, struct scsi_cmnd *scmd);
void srp_reservation_observe(struct srp_path *path, struct scsi_cmnd *scmd);
void srp_reservation_attach(struct srp_path *path);
void srp_reservation_accept(struct srp_path *path);

/* failover.c */
int srp_fail_over(struct scsi_cmnd *scmd, unsigned long since, bool checks_too);
void srp_find_maps(struct srp_target *target);
bool srp_session_is_dispensable(struct srp_target *target, struct srp_session *session);
bool srp_siblings_can_take_over(struct srp_target *target, unsigned long since);
void srp_block_stranded_paths(struct srp_target *target);
bool srp_siblings_are_missed(struct srp_target *target);

/* lu.c */
int srp_lu_join(struct srp_path *path, const struct srp_identity *identity, bool named);
void srp_lu_leave(struct srp_path *path);
void srp_lus_destroy(void);

/* path.c */
int srp_path_create(struct scsi_device *sdev);
void srp_path_scanned(struct scsi_device *sdev);
void srp_path_destroy(struct scsi_device *sdev);
bool srp_path_await_check(struct scsi_device *sdev);
void srp_path_accept(struct srp_path *path);
void srp_path_reprobe(struct scsi_device *sdev);
void srp_path_work(struct work_struct *work);
void srp_paths_attach(struct srp_target *target, struct srp_channel *ch, const union ib_gid *gid,
		      unsigned long expected_for);
void srp_paths_detach(struct srp_target *target);
int srp_paths_confirm(struct srp_target *target, bool wait);
void srp_paths_resume(struct srp_target *target);
int srp_paths_flush(struct srp_target *target, unsigned long deadline);

/* gate.c */

/* A LUN that nobody has written to for this long may have been given to another volume. */
#define SRP_IDLE_TIME		(3 * HZ)

int srp_admit(struct srp_path *path, struct scsi_cmnd *scmd);
void srp_note_waiting_probe(struct scsi_cmnd *scmd);
void srp_command_done(struct scsi_cmnd *scmd);

/* Whether @scmd is an ordinary read or write that need not pass through srp_admit(). */
static inline bool srp_may_pass(struct srp_path *path, struct scsi_cmnd *scmd)
{
	enum req_op op = req_op(scsi_cmd_to_rq(scmd));
	unsigned long idle;

	if (!READ_ONCE(path->open) || !READ_ONCE(path->lu->open))
		return false;
	if (op != REQ_OP_WRITE || !READ_ONCE(path->written))
		return op == REQ_OP_READ;
	/* Writers share this cache line, so store into it only now and then. */
	idle = jiffies - READ_ONCE(path->written_at);
	if (idle > HZ / 10 && idle < SRP_IDLE_TIME)
		WRITE_ONCE(path->written_at, jiffies);
	return idle < SRP_IDLE_TIME;
}

#endif

// SPDX-License-Identifier: GPL-2.0
/*
 * A persistent reservation belongs to one initiator port and one target port. When a redirect or
 * a standby address moves a path to another target port, the holder would be locked out, and a
 * fenced host might be let in again. So we watch what this host registers and reserves. After a
 * move, and before any I/O, we do the same at the new port, if the unit still lists our key.
 *
 * The commands and their data are those of SPC-4, 6.15 and 6.16.
 */
#include "lu.h"

#define SRP_RESERVATION_PAUSE	HZ

#define PR_IN_READ_KEYS		0
#define PR_IN_READ_RESERVATION	1
#define PR_IN_CAPABILITIES	2
#define PR_IN_HEADER_LEN	8
#define PR_IN_RESERVATION_LEN	24
#define PR_IN_TYPE_AT		21
#define PR_IN_PTPL_A_AT		3	/* in the same bit as APTPL */

#define PR_OUT_REGISTER		0
#define PR_OUT_RESERVE		1
#define PR_OUT_RELEASE		2
#define PR_OUT_CLEAR		3
#define PR_OUT_PREEMPT		4
#define PR_OUT_PREEMPT_ABORT	5
#define PR_OUT_REGISTER_IGNORE	6
#define PR_OUT_REGISTER_MOVE	7
#define PR_OUT_APTPL		0x01

#define PR_TYPE_WRITE_EXCLUSIVE	1
#define PR_TYPE_EXCLUSIVE	3

#define ASC_PARAMETERS_CHANGED	0x2a
#define ASCQ_PREEMPTED		0x05

struct srp_pr_out_list {
	__be64 key, action_key;
	u8 obsolete[4];
	u8 flags;
	u8 reserved[3];
};

static bool srp_must_wait(const struct srp_path *path, const struct scsi_cmnd *scmd)
{
	const struct srp_path *sibling;

	/* Our preempt of a stale key would remove a registration that the host makes meanwhile. */
	if (scmd->cmnd[0] == PERSISTENT_RESERVE_IN || scmd->cmnd[0] == PERSISTENT_RESERVE_OUT)
		list_for_each_entry(sibling, &path->lu->paths, lu_entry)
			if (sibling->pr.stale_key && srp_path_is_usable(sibling))
				return true;
	return srp_path_must_register(path) && !srp_is_path_check(scmd);
}

/* Returns as srp_admit(). */
int srp_reservation_admit(struct srp_path *path, struct scsi_cmnd *scmd)
{
	u8 opcode = scmd->cmnd[0];

	lockdep_assert_held(&path->lu->lock);
	if (srp_must_wait(path, scmd))
		return srp_hold_unsent(scmd, MAX_JIFFY_OFFSET);
	if (path->pr.fenced && srp_writes_blocks(scmd)) {
		scmd->result = SAM_STAT_RESERVATION_CONFLICT;
		return -EIO;
	}
	if (opcode == PERSISTENT_RESERVE_OUT || opcode == SRP_RESERVE_6 || opcode == RESERVE_10 ||
	    opcode == SRP_RELEASE_6 || opcode == RELEASE_10 || path->pr.conflict)
		srp_cmd_priv(scmd)->request.watched = true;
	return 0;
}

static void srp_reservation_clear(struct srp_path *path)
{
	path->pr = (struct srp_reservation) { .gid = path->target->gid };
}

/* The key by which the unit knows this host, or 0. */
static u64 srp_host_key(const struct srp_path *path)
{
	const struct srp_path *sibling;

	list_for_each_entry(sibling, &path->lu->paths, lu_entry)
		if (!path->pr.key && sibling->pr.key)
			return sibling->pr.key;
	return path->pr.key;
}

/* @path is rightly registered at its present port. So is every other nexus that has its key. */
static void srp_trust_registration(struct srp_path *path)
{
	struct srp_path *sibling;

	path->pr.gid = path->target->gid;
	WRITE_ONCE(path->pr.fenced, false);
	list_for_each_entry(sibling, &path->lu->paths, lu_entry) {
		if (sibling->pr.key == path->pr.key)
			sibling->pr.unverified = 0;
		if (sibling->pr.stale_key == path->pr.key)
			sibling->pr.stale_key = 0;
	}
}

static void srp_observe_unregistration(struct srp_path *path, u8 flags)
{
	u64 key = srp_host_key(path);
	struct srp_path *sibling;
	unsigned int left = 0;

	list_for_each_entry(sibling, &path->lu->paths, lu_entry) {
		left += sibling->pr.left_behind;
		/* The host cannot reach the paths that are down, but means those too. */
		if (sibling == path || !srp_target_has_session(sibling->target) ||
		    flags & sibling->pr.flags & SRP_PR_ALL_TG_PT) {
			sibling->pr.key = 0;
			sibling->pr.holder = false;
		}
	}
	if (left && !srp_host_key(path))
		path->pr.stale_key = key;
}

/* @path has changed its registration from @key. The ports that the host has left still list it. */
static void srp_retire_key(struct srp_path *path, u64 key)
{
	struct srp_path *sibling;
	unsigned int left = 0;

	list_for_each_entry(sibling, &path->lu->paths, lu_entry) {
		if (sibling->pr.key == key)
			return;
		left += sibling->pr.left_behind;
	}
	if (key && left)
		path->pr.stale_key = key;
}

/* If the command was not answered, it may have taken effect. Assume what is the safer. */
static void srp_observe_pr_out(struct srp_path *path, struct scsi_cmnd *scmd, bool answered)
{
	u8 action = scmd->cmnd[1] & 0x1f, type = scmd->cmnd[2] & 0xf;
	struct srp_pr_out_list list = {};
	u64 old_key = path->pr.key;
	struct srp_path *sibling;

	scsi_sg_copy_to_buffer(scmd, &list, sizeof(list));
	switch (action) {
	case PR_OUT_REGISTER:
	case PR_OUT_REGISTER_IGNORE:
		if (list.action_key && (answered || !path->pr.key)) {
			path->pr.key = be64_to_cpu(list.action_key);
			path->pr.flags = list.flags & SRP_PR_ALL_TG_PT;
		}
		if (!answered)
			return;
		/* A nexus that was not registered holds nothing. */
		if (action == PR_OUT_REGISTER && !list.key)
			path->pr.holder = false;
		if (list.action_key) {
			srp_trust_registration(path);
			srp_retire_key(path, old_key);
		} else {
			srp_observe_unregistration(path, list.flags);
		}
		srp_lu_kick(path->lu);
		break;
	case PR_OUT_RESERVE:
	case PR_OUT_PREEMPT:
	case PR_OUT_PREEMPT_ABORT:
		/* The key may have been registered before this module was loaded. */
		if (answered)
			path->pr.key = be64_to_cpu(list.key);
		/* A preempt may only remove a registration, and leave a sibling the holder. */
		path->pr.holder = true;
		path->pr.exclusive = type == PR_TYPE_WRITE_EXCLUSIVE || type == PR_TYPE_EXCLUSIVE;
		list_for_each_entry(sibling, &path->lu->paths, lu_entry) {
			if (sibling == path || !sibling->pr.holder)
				continue;
			if (action == PR_OUT_RESERVE || list.action_key == list.key)
				sibling->pr.holder = !answered;
			else
				path->pr.holder = false;
		}
		break;
	case PR_OUT_RELEASE:
	case PR_OUT_REGISTER_MOVE:
		path->pr.holder &= !answered;
		break;
	case PR_OUT_CLEAR:
		if (!answered)
			return;
		list_for_each_entry(sibling, &path->lu->paths, lu_entry)
			srp_reservation_clear(sibling);
		srp_lu_kick(path->lu);
		break;
	}
}

/* Learn from a command that has its result. */
void srp_reservation_observe(struct srp_path *path, struct scsi_cmnd *scmd)
{
	bool good = !scmd->result, conflict = scmd->result == SAM_STAT_RESERVATION_CONFLICT;
	struct srp_lu *lu = path->lu;
	u8 opcode = scmd->cmnd[0];

	if (!good && !conflict && scmd->result != SRP_UNANSWERED)
		return;
	guard(spinlock_irqsave)(&lu->lock);
	if (opcode == PERSISTENT_RESERVE_OUT && !conflict) {
		srp_observe_pr_out(path, scmd, good);
	} else if (good && (opcode == SRP_RESERVE_6 || opcode == RESERVE_10)) {
		WRITE_ONCE(path->pr.reserved, true);
	} else if (good && (opcode == SRP_RELEASE_6 || opcode == RELEASE_10)) {
		WRITE_ONCE(path->pr.reserved, false);
	} else if ((good || conflict) && conflict != path->pr.conflict && srp_writes_blocks(scmd)) {
		path->pr.conflict = conflict;
		path->pr.conflict_unread = conflict;
		srp_lu_kick(lu);
	}
	srp_lu_update_gate(lu);
}

/* A new session leads to target->gid. */
void srp_reservation_attach(struct srp_path *path)
{
	struct srp_reservation *pr = &path->pr;

	lockdep_assert_held(&srp_lu_mutex);
	guard(spinlock_irqsave)(&path->lu->lock);
	WRITE_ONCE(pr->reserved, false);
	if (!srp_host_key(path) && !pr->conflict && !pr->fenced)
		pr->gid = path->target->gid;
	/* A carry that was cut short has to be finished, wherever this session leads. */
	pr->moved |= !srp_same_gid(&pr->gid, &path->target->gid);
	/* The port at which we were known does its own fencing. */
	if (!pr->moved)
		WRITE_ONCE(pr->fenced, false);
	srp_lu_update_gate(path->lu);
}

/* The admin says that this host may write. */
void srp_reservation_accept(struct srp_path *path)
{
	lockdep_assert_held(&srp_lu_mutex);
	guard(spinlock_irqsave)(&path->lu->lock);
	if (!path->pr.fenced)
		return;
	srp_reservation_clear(path);
	srp_lu_reconsider(path->lu);
}

/* Returns 0, -EACCES for a conflict, -EOPNOTSUPP without reservations, or -EAGAIN. */
static int srp_pr_execute(struct srp_path *path, struct srp_internal *cmd)
{
	int status = srp_path_execute(path, cmd, path->target->command_timeout);
	struct scsi_sense_hdr sense;

	if (status == SAM_STAT_RESERVATION_CONFLICT)
		return -EACCES;
	if (status > 0 && srp_read_sense(cmd, &sense) && sense.sense_key == ILLEGAL_REQUEST)
		return -EOPNOTSUPP;
	return status ? -EAGAIN : 0;
}

/* Returns the number of valid bytes in @data, or as srp_pr_execute(). */
static int srp_pr_in(struct srp_path *path, u8 action, u8 *data, u32 len)
{
	struct srp_internal cmd = {
		.cdb = { PERSISTENT_RESERVE_IN, action },
		.data = data,
		.len = len,
	};
	int err;

	put_unaligned_be16(len, cmd.cdb + 7);
	err = srp_pr_execute(path, &cmd);
	if (err || cmd.len < PR_IN_HEADER_LEN)
		return err ?: -EAGAIN;
	return min_t(u64, cmd.len, PR_IN_HEADER_LEN + (u64)get_unaligned_be32(data + 4));
}

static int srp_pr_out(struct srp_path *path, u8 action, u8 type, u64 key, u64 action_key, u8 flags)
{
	struct srp_pr_out_list list = { cpu_to_be64(key), cpu_to_be64(action_key), .flags = flags };
	struct srp_internal cmd = {
		.cdb = { PERSISTENT_RESERVE_OUT, action, type, [8] = sizeof(list) },
		.data = (u8 *)&list,
		.len = sizeof(list),
		.data_out = true,
	};

	return srp_pr_execute(path, &cmd);
}

/* Returns the reservation's type and sets its @key; 0 if there is none; or an error. */
static int srp_read_reservation(struct srp_path *path, u64 *key)
{
	u8 data[PR_IN_RESERVATION_LEN];
	int len = srp_pr_in(path, PR_IN_READ_RESERVATION, data, sizeof(data));

	if (len < PR_IN_RESERVATION_LEN)
		return min(len, 0);
	*key = get_unaligned_be64(data + PR_IN_HEADER_LEN);
	return data[PR_IN_TYPE_AT] & 0xf;
}

/* Returns how many registrations have @key, or an error. */
static int srp_count_key(struct srp_path *path, u64 key)
{
	u8 *data __free(kfree) = kmalloc(SRP_INTERNAL_DATA_LEN, GFP_NOIO);
	int at, len, count = 0;

	if (!data)
		return -EAGAIN;
	len = srp_pr_in(path, PR_IN_READ_KEYS, data, SRP_INTERNAL_DATA_LEN);
	if (len < 0)
		return len == -EACCES ? -EAGAIN : len;
	for (at = PR_IN_HEADER_LEN; at + sizeof(key) <= len; at += sizeof(key))
		count += get_unaligned_be64(data + at) == key;
	return count;
}

/*
 * Returns 0 if the unit lists @key, or -EACCES. A preempt removes all registrations of a key. An
 * unverified one proves nothing, as a preempt may have come right before it. An older one beside
 * it does. The generation count would not do: other hosts that move change it as well.
 * @missing of the unverified registrations are known not to exist.
 */
static int srp_check_key(struct srp_path *path, u64 key, int missing)
{
	int count = srp_count_key(path, key);
	struct srp_path *sibling;

	if (count < 0)
		return count;
	guard(spinlock_irqsave)(&path->lu->lock);
	list_for_each_entry(sibling, &path->lu->paths, lu_entry)
		if (sibling->pr.key == key)
			count -= sibling->pr.unverified;
	return count + missing > 0 ? 0 : -EACCES;
}

/* Each registration sets APTPL for all hosts. Returns the flag as it is now, or an error. */
static int srp_read_aptpl(struct srp_path *path)
{
	u8 data[PR_IN_HEADER_LEN];
	int len = srp_pr_in(path, PR_IN_CAPABILITIES, data, sizeof(data));

	if (len < 0)
		return len == -EOPNOTSUPP ? 0 : -EAGAIN;
	return data[PR_IN_PTPL_A_AT] & PR_OUT_APTPL;
}

/* Returns 0 once @path is registered at @gid, or -EACCES if the host has been preempted. */
static int srp_carry_registration(struct srp_path *path, const struct srp_reservation *pr,
				  const union ib_gid *gid)
{
	bool tried = pr->unverified && srp_same_gid(&pr->tried_gid, gid);
	int err, aptpl = srp_read_aptpl(path);

	if (aptpl < 0)
		return aptpl;
	/* To change our key into itself succeeds only where we are registered already. */
	err = srp_pr_out(path, PR_OUT_REGISTER, 0, pr->key, pr->key, pr->flags | aptpl);
	if (!err && !tried && (!pr->unverified || srp_same_gid(&pr->gid, gid)))
		return 0;
	if (err == -EACCES) {
		err = srp_check_key(path, pr->key, tried);
		if (err)
			return err;
		scoped_guard(spinlock_irqsave, &path->lu->lock) {
			path->pr.unverified += !tried;
			path->pr.tried_gid = *gid;
		}
		/* An earlier visit may have left a key here that the host has since changed. */
		err = srp_pr_out(path, PR_OUT_REGISTER_IGNORE, 0, 0, pr->key, aptpl);
	}
	err = err ?: srp_check_key(path, pr->key, 0);
	if (err == -EACCES && srp_pr_out(path, PR_OUT_REGISTER, 0, pr->key, 0, aptpl) == -EAGAIN)
		return -EAGAIN;
	return err;
}

/* Preempting our own key makes this path the holder, and unregisters its siblings. */
static int srp_carry_reservation(struct srp_path *path, u64 key)
{
	struct srp_lu *lu = path->lu;
	struct srp_path *sibling;
	u64 holder = 0;
	int type = srp_read_reservation(path, &holder);

	/* A reservation of all registrants has the key 0, and needs only the registration. */
	if (type <= 0 || holder != key)
		return min(type, 0);
	scoped_guard(spinlock_irqsave, &lu->lock) {
		list_for_each_entry(sibling, &lu->paths, lu_entry) {
			/* It may have been registered before we knew it. */
			if (!sibling->pr.key) {
				sibling->pr.key = key;
				sibling->pr.flags = path->pr.flags;
			}
			if (sibling->pr.key != key)
				continue;
			sibling->pr.unregistered = sibling != path;
			sibling->pr.left_behind = 0;
		}
		srp_lu_update_gate(lu);
	}
	srp_lu_drain(lu, path->target->command_timeout);
	return srp_pr_out(path, PR_OUT_PREEMPT, type, key, key, 0);
}

/*
 * The host has given @key up, but it is still listed for the ports that the host has left. That
 * would keep a reservation of all registrants alive, and outlast a preempt of the host's new key.
 * Only a registrant can remove a key, by a preempt. If the key is listed more often than we have
 * left it, somebody else uses it too.
 */
static int srp_remove_stale_key(struct srp_path *path, u64 key)
{
	int count = srp_count_key(path, key), aptpl, type, err;
	struct srp_path *sibling;
	u64 holder;

	if (count <= 0)
		return count;
	scoped_guard(spinlock_irqsave, &path->lu->lock)
		list_for_each_entry(sibling, &path->lu->paths, lu_entry)
			count -= sibling->pr.left_behind + sibling->pr.unverified;
	if (count > 0)
		return 0;
	aptpl = srp_read_aptpl(path);
	type = aptpl < 0 ? aptpl : srp_read_reservation(path, &holder);
	if (type < 0)
		return type;
	type = type ?: PR_TYPE_WRITE_EXCLUSIVE;
	if (path->pr.key)
		return srp_pr_out(path, PR_OUT_PREEMPT, type, path->pr.key, key, 0);
	scoped_guard(spinlock_irqsave, &path->lu->lock)
		path->pr.unverified++;
	err = srp_pr_out(path, PR_OUT_REGISTER_IGNORE, 0, 0, key, aptpl) ?:
	      srp_pr_out(path, PR_OUT_PREEMPT, type, key, key, 0);
	return err == -EAGAIN ? err : srp_pr_out(path, PR_OUT_REGISTER_IGNORE, 0, 0, 0, aptpl);
}

/* A RESERVE(6) ends with its holder's connection, so its conflict must not follow a move. */
static int srp_read_conflict(struct srp_path *path)
{
	u64 key;
	int type = srp_read_reservation(path, &key);

	if (type == -EAGAIN)
		return type;
	guard(spinlock_irqsave)(&path->lu->lock);
	path->pr.conflict_unread = false;
	path->pr.conflict &= type > 0 || path->pr.moved;
	srp_lu_update_gate(path->lu);
	return 0;
}

/* Returns a path with a reference, or NULL. */
static struct srp_path *srp_find_reservation_work(struct srp_lu *lu, bool *more)
{
	struct srp_path *path;

	guard(mutex)(&srp_lu_mutex);
	list_for_each_entry(path, &lu->paths, lu_entry)
		srp_path_announce(path);
	guard(spinlock_irqsave)(&lu->lock);
	list_for_each_entry(path, &lu->paths, lu_entry) {
		if (!srp_path_must_register(path) && !path->pr.conflict_unread)
			continue;
		*more = true;
		if (srp_path_is_usable(path)) {
			/* If this path gets no answer, its siblings come first the next time. */
			list_move_tail(&path->lu_entry, &lu->paths);
			return srp_path_get(path);
		}
	}
	return NULL;
}

/* The host is still registered, so it must not take our own preempt for having been fenced. */
static void srp_drop_preempt_attention(struct srp_path *path)
{
	struct scsi_sense_hdr sense;
	unsigned int i, kept = 0;

	guard(spinlock_irqsave)(&path->target->lock);
	for (i = 0; i < path->attention_count; i++) {
		scsi_normalize_sense(path->attentions[i], SCSI_SENSE_BUFFERSIZE, &sense);
		if (sense.asc != ASC_PARAMETERS_CHANGED || sense.ascq != ASCQ_PREEMPTED)
			memmove(path->attentions[kept++], path->attentions[i],
				SCSI_SENSE_BUFFERSIZE);
	}
	path->attention_count = kept;
	srp_path_update_gate(path);
}

/* The session of @generation leads to @gid. Returns 0 if the host is registered there again. */
static int srp_carry(struct srp_path *path, const struct srp_reservation *pr,
		     const union ib_gid *gid, unsigned int generation)
{
	int err = srp_carry_registration(path, pr, gid);

	if (err)
		return err;
	scoped_guard(mutex, &srp_lu_mutex) {
		if (READ_ONCE(path->target->generation) != generation)
			return -EAGAIN;
		guard(spinlock_irqsave)(&path->lu->lock);
		if (!pr->unregistered)
			path->pr.left_behind += path->pr.unverified;
		srp_trust_registration(path);
	}
	srp_drop_preempt_attention(path);
	return pr->holder && pr->moved ? srp_carry_reservation(path, pr->key) : 0;
}

/* @path has no registration. Returns 0 if the new port will refuse it what the old one did. */
static int srp_check_lockout(struct srp_path *path, const struct srp_reservation *pr, u64 host_key)
{
	u64 holder;
	int type;

	if (host_key)
		return srp_check_key(path, host_key, 0);
	if (!pr->conflict && !pr->fenced)
		return 0;
	type = srp_read_reservation(path, &holder);
	return type > 0 || type == -EACCES ? 0 : type ?: -EACCES;
}

/* Returns 0, or -EAGAIN to try again. */
static int srp_follow_move(struct srp_path *path)
{
	struct srp_target *target = path->target;
	struct srp_lu *lu = path->lu;
	struct srp_reservation pr;
	unsigned int generation;
	union ib_gid gid;
	u64 host_key;
	int err;

	scoped_guard(mutex, &srp_lu_mutex) {
		guard(spinlock_irqsave)(&lu->lock);
		generation = READ_ONCE(target->generation);
		gid = target->gid;
		pr = path->pr;
		host_key = srp_host_key(path);
	}
	if (pr.key)
		err = srp_carry(path, &pr, &gid, generation);
	else
		err = srp_check_lockout(path, &pr, host_key);
	guard(mutex)(&srp_lu_mutex);
	guard(spinlock_irqsave)(&lu->lock);
	if (err == -EAGAIN || READ_ONCE(target->generation) != generation)
		return -EAGAIN;
	/* At the port where we were known, the target does the fencing. */
	WRITE_ONCE(path->pr.fenced, err && !srp_same_gid(&path->pr.gid, &gid));
	if (!err)
		path->pr.gid = gid;
	path->pr.moved = false;
	path->pr.unregistered = false;
	path->pr.conflict_unread = false;
	srp_lu_reconsider(lu);
	return 0;
}

/* Returns 0, or -EAGAIN to try again. */
static int srp_finish_unregistration(struct srp_path *path, u64 key)
{
	struct srp_path *sibling;

	if (srp_remove_stale_key(path, key) == -EAGAIN)
		return -EAGAIN;
	guard(spinlock_irqsave)(&path->lu->lock);
	list_for_each_entry(sibling, &path->lu->paths, lu_entry)
		sibling->pr.left_behind = 0;
	path->pr.unverified = 0;
	path->pr.stale_key = 0;
	srp_lu_reconsider(path->lu);
	return 0;
}

unsigned long srp_reservation_work(struct srp_lu *lu)
{
	bool more = false;
	struct srp_path *path = srp_find_reservation_work(lu, &more);
	u64 stale_key;
	int err;

	if (!path)
		return more ? SRP_RESERVATION_PAUSE : MAX_JIFFY_OFFSET;
	scoped_guard(spinlock_irqsave, &lu->lock)
		stale_key = path->pr.stale_key;
	if (stale_key)
		err = srp_finish_unregistration(path, stale_key);
	else if (srp_path_must_register(path))
		err = srp_follow_move(path);
	else
		err = srp_read_conflict(path);
	srp_path_put(path);
	return err ? SRP_RESERVATION_PAUSE : 0;
}

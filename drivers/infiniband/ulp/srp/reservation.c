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
#define PR_IN_HEADER_LEN	8
#define PR_IN_RESERVATION_LEN	24
#define PR_IN_TYPE_AT		21

#define PR_OUT_REGISTER		0
#define PR_OUT_RESERVE		1
#define PR_OUT_RELEASE		2
#define PR_OUT_CLEAR		3
#define PR_OUT_PREEMPT		4
#define PR_OUT_PREEMPT_ABORT	5
#define PR_OUT_REGISTER_IGNORE	6
#define PR_OUT_REGISTER_MOVE	7

struct srp_pr_out_list {
	__be64 key, action_key;
	u8 obsolete[4];
	u8 flags;
	u8 reserved[3];
};

/* Returns as srp_admit(). */
int srp_reservation_admit(struct srp_path *path, struct scsi_cmnd *scmd)
{
	u8 opcode = scmd->cmnd[0];

	lockdep_assert_held(&path->lu->lock);
	if (srp_path_must_register(path) && !srp_is_path_check(scmd))
		return srp_hold_unsent(scmd, MAX_JIFFY_OFFSET);
	if (path->pr.fenced && srp_writes_blocks(scmd)) {
		scmd->result = SAM_STAT_RESERVATION_CONFLICT;
		return -EIO;
	}
	if (opcode == PERSISTENT_RESERVE_OUT || opcode == RESERVE || opcode == RESERVE_10 ||
	    opcode == RELEASE || opcode == RELEASE_10 || path->pr.conflict)
		srp_cmd_priv(scmd)->request.watched = true;
	return 0;
}

static void srp_reservation_clear(struct srp_path *path)
{
	path->pr = (struct srp_reservation) { .gid = path->target->gid };
}

static void srp_observe_registration(struct srp_path *path, const struct srp_pr_out_list *list)
{
	struct srp_path *sibling;

	path->pr.key = be64_to_cpu(list->action_key);
	path->pr.flags = list->flags & (SRP_PR_APTPL | SRP_PR_ALL_TG_PT);
	if (path->pr.key)
		return;
	path->pr.holder = false;
	/* A host that unregisters cannot reach the paths that are down, but means those too. */
	list_for_each_entry(sibling, &path->lu->paths, lu_entry)
		if (!srp_target_has_session(sibling->target))
			sibling->pr.key = 0;
}

/* If the command was not answered, it may have taken effect. Assume what is the safer. */
static void srp_observe_pr_out(struct srp_path *path, struct scsi_cmnd *scmd, bool answered)
{
	struct srp_pr_out_list list = {};
	struct srp_path *sibling;

	scsi_sg_copy_to_buffer(scmd, &list, sizeof(list));
	switch (scmd->cmnd[1] & 0x1f) {
	case PR_OUT_REGISTER:
	case PR_OUT_REGISTER_IGNORE:
		if (answered || (list.action_key && !path->pr.key))
			srp_observe_registration(path, &list);
		if (!answered || !list.action_key)
			return;
		WRITE_ONCE(path->pr.fenced, false);
		path->pr.unverified = false;
		path->pr.gid = path->target->gid;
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
		list_for_each_entry(sibling, &path->lu->paths, lu_entry) {
			if (sibling == path || !sibling->pr.holder)
				continue;
			if ((scmd->cmnd[1] & 0x1f) == PR_OUT_RESERVE || list.action_key == list.key)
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
	} else if (good && (opcode == RESERVE || opcode == RESERVE_10)) {
		WRITE_ONCE(path->pr.reserved, true);
	} else if (good && (opcode == RELEASE || opcode == RELEASE_10)) {
		WRITE_ONCE(path->pr.reserved, false);
	} else if ((good || conflict) && conflict != path->pr.conflict && srp_writes_blocks(scmd)) {
		path->pr.conflict = conflict;
		path->pr.conflict_unread = conflict;
		srp_lu_kick(lu);
	}
	srp_lu_update_gate(lu);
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

/* A new session leads to target->gid. */
void srp_reservation_attach(struct srp_path *path)
{
	struct srp_reservation *pr = &path->pr;

	lockdep_assert_held(&srp_lu_mutex);
	guard(spinlock_irqsave)(&path->lu->lock);
	WRITE_ONCE(pr->reserved, false);
	if (!srp_host_key(path) && !pr->conflict)
		pr->gid = path->target->gid;
	pr->moved = !srp_same_gid(&pr->gid, &path->target->gid) || pr->unverified;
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

/*
 * Returns 0 if the unit lists @key, or -EACCES. A preempt removes all registrations of a key. One
 * that we have just made proves nothing, as a preempt may have come right before it. An older one
 * beside it does. The generation count would not do: other hosts that move change it as well.
 */
static int srp_check_key(struct srp_path *path, u64 key)
{
	u8 *data __free(kfree) = kmalloc(SRP_INTERNAL_DATA_LEN, GFP_NOIO);
	struct srp_path *sibling;
	int at, len, count = 0;

	if (!data)
		return -EAGAIN;
	len = srp_pr_in(path, PR_IN_READ_KEYS, data, SRP_INTERNAL_DATA_LEN);
	if (len < 0)
		return len == -EACCES ? -EAGAIN : len;
	for (at = PR_IN_HEADER_LEN; at + sizeof(key) <= len; at += sizeof(key))
		count += get_unaligned_be64(data + at) == key;
	guard(spinlock_irqsave)(&path->lu->lock);
	list_for_each_entry(sibling, &path->lu->paths, lu_entry)
		count -= sibling->pr.unverified;
	return count > 0 ? 0 : -EACCES;
}

static void srp_set_unverified(struct srp_path *path, bool unverified)
{
	guard(spinlock_irqsave)(&path->lu->lock);
	path->pr.unverified = unverified;
}

/* Returns 0 once this path is registered, or -EACCES if the host has been preempted. */
static int srp_carry_registration(struct srp_path *path, const struct srp_reservation *pr)
{
	u8 aptpl = pr->flags & SRP_PR_APTPL;
	int err;

	/* To change our key into itself succeeds only where we are registered already. */
	err = srp_pr_out(path, PR_OUT_REGISTER, 0, pr->key, pr->key, pr->flags);
	if (err == -EACCES) {
		srp_set_unverified(path, false);
		err = srp_check_key(path, pr->key);
		if (err)
			return err;
		srp_set_unverified(path, true);
		err = srp_pr_out(path, PR_OUT_REGISTER, 0, 0, pr->key, aptpl);
	} else if (!pr->unverified) {
		return err;
	}
	err = err ?: srp_check_key(path, pr->key);
	if (err == -EACCES && srp_pr_out(path, PR_OUT_REGISTER, 0, pr->key, 0, aptpl) == -EAGAIN)
		return -EAGAIN;
	if (err != -EAGAIN)
		srp_set_unverified(path, false);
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
		list_for_each_entry(sibling, &lu->paths, lu_entry)
			if (sibling != path && (sibling->pr.key == key || !sibling->pr.key) &&
			    (sibling->pr.key || path->pr.flags & SRP_PR_ALL_TG_PT)) {
				sibling->pr.key = key;
				sibling->pr.unregistered = true;
			}
		srp_lu_update_gate(lu);
	}
	srp_lu_drain(lu, path->target->command_timeout);
	return srp_pr_out(path, PR_OUT_PREEMPT, type, key, key, 0);
}

/* Returns 0 if the target at the new port will do what the old one did, or -EAGAIN to try again. */
static int srp_carry(struct srp_path *path, const struct srp_reservation *pr, u64 host_key)
{
	int err;

	if (pr->key) {
		err = srp_carry_registration(path, pr);
		return err || !pr->holder ||
		       !pr->moved ? err : srp_carry_reservation(path, pr->key);
	}
	if (host_key)
		return srp_check_key(path, host_key);
	if (!pr->conflict)
		return 0;
	/* We were locked out. If the unit has a reservation here too, that will see to it. */
	err = srp_read_reservation(path, &host_key);
	return err > 0 || err == -EACCES ? 0 : err ?: -EACCES;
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
	path->pr.conflict &= type > 0;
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

static int srp_follow_move(struct srp_path *path)
{
	struct srp_target *target = path->target;
	unsigned int generation = READ_ONCE(target->generation);
	struct srp_lu *lu = path->lu;
	struct srp_reservation pr;
	u64 host_key;
	int err;

	scoped_guard(spinlock_irqsave, &lu->lock) {
		pr = path->pr;
		host_key = srp_host_key(path);
	}
	err = srp_carry(path, &pr, host_key);
	guard(mutex)(&srp_lu_mutex);
	guard(spinlock_irqsave)(&lu->lock);
	if (err == -EAGAIN || READ_ONCE(target->generation) != generation)
		return -EAGAIN;
	/* At the port where we were known, the target does the fencing. */
	WRITE_ONCE(path->pr.fenced, err && !srp_same_gid(&path->pr.gid, &target->gid));
	if (!err)
		path->pr.gid = target->gid;
	path->pr.moved = false;
	path->pr.unregistered = false;
	path->pr.conflict_unread = false;
	srp_lu_reconsider(lu);
	return 0;
}

unsigned long srp_reservation_work(struct srp_lu *lu)
{
	bool more = false;
	struct srp_path *path = srp_find_reservation_work(lu, &more);
	int err;

	if (!path)
		return more ? SRP_RESERVATION_PAUSE : MAX_JIFFY_OFFSET;
	err = srp_path_must_register(path) ? srp_follow_move(path) : srp_read_conflict(path);
	srp_path_put(path);
	return err ? SRP_RESERVATION_PAUSE : 0;
}

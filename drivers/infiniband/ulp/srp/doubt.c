// SPDX-License-Identifier: GPL-2.0
/*
 * Blocks in doubt. A write that was unanswered when its connection ended may still run in the
 * target, and land over newer data. So its unit remembers its blocks, across all paths and after
 * its host is gone. The write's repeat may pass, as it has the same data. Any other change to
 * those blocks waits until proof.c has shown that the old write is over.
 */
#include <linux/interval_tree_generic.h>
#include <linux/siphash.h>

#include "lu.h"

#define SRP_MAX_DOUBTS		4096		/* for one unit; beyond that, all is in doubt */
#define SRP_DOUBT_LIFETIME	(600 * HZ)	/* longer than a controller's reset takes */
#define SRP_UNMAP_LIST_LEN	(8 + 8 * 16)	/* a longer list counts as the whole disk */

#define FIRST(doubt)	((doubt)->blocks.first)
#define LAST(doubt)	((doubt)->blocks.last)

INTERVAL_TREE_DEFINE(struct srp_doubt, node, u64, subtree_last, FIRST, LAST, static, srp_doubt_tree)

/* The next of the doubts that overlap @blocks, after @doubt; or the first, if that is NULL. */
static struct srp_doubt *srp_next_overlap(struct srp_lu *lu, struct srp_doubt *doubt,
					  const struct srp_blocks *blocks)
{
	return doubt ? srp_doubt_tree_iter_next(doubt, blocks->first, blocks->last) :
		       srp_doubt_tree_iter_first(&lu->doubts, blocks->first, blocks->last);
}

static siphash_key_t srp_signature_key __read_mostly;

void srp_doubt_init(void)
{
	get_random_bytes(&srp_signature_key, sizeof(srp_signature_key));
}

/* Returns false if @scmd changes no block of a disk. */
static bool srp_command_blocks(struct srp_blocks *blocks, struct scsi_cmnd *scmd)
{
	u8 list[SRP_UNMAP_LIST_LEN];

	if (scmd->device->type != TYPE_DISK ||
	    !srp_cdb_blocks(blocks, scmd->cmnd, srp_direction(scmd)))
		return false;
	if (scmd->cmnd[0] == UNMAP && scsi_bufflen(scmd) <= sizeof(list))
		srp_unmap_blocks(blocks, list, scsi_sg_copy_to_buffer(scmd, list, sizeof(list)));
	return true;
}

/*
 * A write and its repeat have the same signature. dm-multipath repeats a write as a new command,
 * which can be known only by its data. Otherwise the repeat is the very same command.
 */
static u64 srp_signature(struct scsi_cmnd *scmd)
{
	u64 signature = scmd->cmnd[0];
	struct sg_mapping_iter iter;

	if (!srp_is_multipath_io(scmd))
		return siphash_2u64((uintptr_t)scmd, scmd->jiffies_at_alloc, &srp_signature_key);
	sg_miter_start(&iter, scsi_sglist(scmd), scsi_sg_count(scmd),
		       SG_MITER_ATOMIC | SG_MITER_FROM_SG);
	while (sg_miter_next(&iter))
		signature = siphash_2u64(signature,
					 siphash(iter.addr, iter.length, &srp_signature_key),
					 &srp_signature_key);
	sg_miter_stop(&iter);
	return signature;
}

/* The doubt after @doubt, or the first if that is NULL. */
struct srp_doubt *srp_doubt_next(struct srp_lu *lu, struct srp_doubt *doubt)
{
	lockdep_assert_held(&lu->lock);
	return rb_entry_safe(doubt ? rb_next(&doubt->node) : rb_first_cached(&lu->doubts),
			     struct srp_doubt, node);
}

void srp_doubt_remove(struct srp_lu *lu, struct srp_doubt *doubt)
{
	lockdep_assert_held(&lu->lock);
	srp_doubt_tree_remove(doubt, &lu->doubts);
	lu->doubt_count--;
	if (doubt == &lu->spare_doubt)
		RB_CLEAR_NODE(&doubt->node);
	else
		kfree(doubt);
}

/* Returns the memory, outside the tree, for a doubt about all blocks from @origin. */
static struct srp_doubt *srp_doubt_for_all(struct srp_lu *lu, const struct srp_origin *origin)
{
	const struct srp_blocks end = { U64_MAX, U64_MAX };
	struct srp_doubt *doubt;

	for (doubt = NULL; (doubt = srp_next_overlap(lu, doubt, &end));)
		if (!memcmp(&doubt->origin, origin, sizeof(*origin)))
			break;
	if (!doubt) {
		doubt = kmalloc(sizeof(*doubt), GFP_ATOMIC | __GFP_NOWARN);
		if (doubt || RB_EMPTY_NODE(&lu->spare_doubt.node))
			return doubt ?: &lu->spare_doubt;
		doubt = &lu->spare_doubt;
	}
	srp_doubt_tree_remove(doubt, &lu->doubts);
	lu->doubt_count--;
	return doubt;
}

/* @scmd has not been answered, and is out of the HCA's hands. */
void srp_doubt_add(struct srp_path *path, struct scsi_cmnd *scmd)
{
	struct srp_target *target = path->target;
	struct srp_doubt *doubt = NULL, new = {
		.origin = { target->gid, target->options.ioc_guid },
		.since = jiffies,
		.repeat_due = !blk_rq_is_passthrough(scsi_cmd_to_rq(scmd)),
	};
	struct srp_lu *lu = path->lu;

	if (!srp_command_blocks(&new.blocks, scmd))
		return;
	if (new.repeat_due)
		new.signature = srp_signature(scmd);

	guard(spinlock_irqsave)(&lu->lock);
	if (lu->doubt_count < SRP_MAX_DOUBTS)
		doubt = kmalloc(sizeof(*doubt), GFP_ATOMIC | __GFP_NOWARN);
	if (!doubt) {
		doubt = srp_doubt_for_all(lu, &new.origin);
		new.blocks = (struct srp_blocks) { 0, U64_MAX };
		new.repeat_due = false;
	}
	*doubt = new;
	srp_doubt_tree_insert(doubt, &lu->doubts);
	lu->doubt_count++;
	WRITE_ONCE(lu->open, false);
	if (READ_ONCE(target->options.write_fence) == SRP_FENCE_ORDERED) {
		path->fence.wanted = true;
		path->fence.generation = READ_ONCE(target->generation);
		path->fence.since = new.since;
		path->fence.gid = new.origin.gid;
	}
	srp_lu_kick(lu);
}

static bool srp_doubt_is_of(const struct srp_doubt *doubt, const struct srp_blocks *blocks)
{
	return doubt->blocks.first == blocks->first && doubt->blocks.last == blocks->last;
}

/* Returns -ENOENT without an overlap; else whether each is this very write, with a repeat due. */
static int srp_may_be_repeat(struct srp_lu *lu, const struct srp_blocks *blocks,
			     const u64 *signature)
{
	struct srp_doubt *doubt;
	int due = -ENOENT;

	for (doubt = NULL; (doubt = srp_next_overlap(lu, doubt, blocks));) {
		if (!srp_doubt_is_of(doubt, blocks) ||
		    (signature && doubt->signature != *signature))
			return false;
		due = due > 0 || doubt->repeat_due;
	}
	return due;
}

/* A change to blocks in doubt waits for the target's backlog first, and then for proof. */
static int srp_await_proof(struct srp_path *path, struct scsi_cmnd *scmd,
			   const struct srp_blocks *blocks)
{
	bool resets = READ_ONCE(path->target->options.write_fence) != SRP_FENCE_NONE;
	unsigned long wait = SRP_BACKLOG_TIME;
	struct srp_lu *lu = path->lu;
	struct srp_doubt *doubt;
	long left = 0;

	/*
	 * LIO deadlocks if a PREEMPT AND ABORT arrives while one reset waits for another. So a
	 * member of a cluster resets no sooner than its error handler would.
	 */
	if (resets && path->pr.key)
		wait = max_t(unsigned long, wait, path->target->command_timeout);
	for (doubt = NULL; (doubt = srp_next_overlap(lu, doubt, blocks));)
		left = max_t(long, left, doubt->since + wait + 1 - jiffies);
	if (left)
		return srp_hold_unsent(scmd, left);
	if (!resets)
		return 0;
	if (time_in_range_open(jiffies, path->conflict_until - HZ, path->conflict_until)) {
		scmd->result = SAM_STAT_RESERVATION_CONFLICT;
		return -EIO;
	}
	for (doubt = NULL; (doubt = srp_next_overlap(lu, doubt, blocks));)
		doubt->in_the_way = true;
	if (!path->wants_proof)
		srp_lu_kick(lu);
	path->wants_proof = true;
	return srp_hold_unsent(scmd, MAX_JIFFY_OFFSET);
}

/* Returns as srp_admit(). */
int srp_doubt_admit(struct srp_path *path, struct scsi_cmnd *scmd)
{
	struct srp_cmd_priv *priv = srp_cmd_priv(scmd);
	struct srp_lu *lu = path->lu;
	struct srp_blocks blocks;
	u64 signature;
	int repeat;

	if (!READ_ONCE(lu->doubt_count) || !srp_command_blocks(&blocks, scmd))
		return 0;
	scoped_guard(spinlock_irqsave, &lu->lock) {
		repeat = srp_may_be_repeat(lu, &blocks, NULL);
		if (repeat == -ENOENT)
			return 0;
		if (!repeat || blk_rq_is_passthrough(scsi_cmd_to_rq(scmd)))
			return srp_await_proof(path, scmd, &blocks);
	}
	/* This reads all of the data, so it is done only where it matters, and without the lock. */
	signature = srp_signature(scmd);
	guard(spinlock_irqsave)(&lu->lock);
	repeat = srp_may_be_repeat(lu, &blocks, &signature);
	if (!repeat)
		return srp_await_proof(path, scmd, &blocks);
	priv->repeat = repeat > 0;
	priv->request.watched |= priv->repeat;
	return 0;
}

/* The repeat has succeeded. A later write waits even with equal data: pages change under I/O. */
void srp_doubt_repeated(struct srp_lu *lu, struct scsi_cmnd *scmd)
{
	struct srp_blocks blocks;
	struct srp_doubt *doubt;

	if (!srp_command_blocks(&blocks, scmd))
		return;
	guard(spinlock_irqsave)(&lu->lock);
	for (doubt = NULL; (doubt = srp_next_overlap(lu, doubt, &blocks));)
		doubt->repeat_due = false;
}

/* Forget @all doubts, or the old ones for which no proof is pending. */
void srp_doubts_expire(struct srp_lu *lu, bool all)
{
	struct srp_doubt *doubt, *next;
	unsigned int before;

	guard(spinlock_irqsave)(&lu->lock);
	before = lu->doubt_count;
	for (doubt = srp_doubt_next(lu, NULL); doubt; doubt = next) {
		next = srp_doubt_next(lu, doubt);
		if (all ||
		    (!doubt->in_the_way && time_after(jiffies, doubt->since + SRP_DOUBT_LIFETIME)))
			srp_doubt_remove(lu, doubt);
	}
	if (lu->doubt_count != before)
		srp_lu_reconsider(lu);
}

/* Returns U64_MAX if the blocks up to the end of the disk are in doubt. */
u64 srp_count_blocks_in_doubt(struct srp_lu *lu)
{
	struct srp_doubt *doubt = NULL;
	u64 count = 0, next = 0;

	guard(spinlock_irqsave)(&lu->lock);
	while ((doubt = srp_doubt_next(lu, doubt))) {
		if (LAST(doubt) == U64_MAX)
			return U64_MAX;
		if (LAST(doubt) < next)
			continue;
		count += LAST(doubt) + 1 - max(next, FIRST(doubt));
		next = LAST(doubt) + 1;
	}
	return count;
}

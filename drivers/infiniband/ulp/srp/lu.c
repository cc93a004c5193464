// SPDX-License-Identifier: GPL-2.0
/* The logical units of all targets. Each lasts while it has a path, or a block in doubt. */
#include <linux/hashtable.h>

#include "lu.h"

#define SRP_EXPIRY_CHECK	(10 * HZ)

/* By the hash of their identity. Guarded by srp_lu_mutex. */
static DEFINE_HASHTABLE(srp_lus, 10);

static void srp_lu_work(struct work_struct *work)
{
	struct srp_lu *lu = container_of(work, struct srp_lu, work.work);
	struct srp_memory_scope scope = srp_memory_enter(false);
	/* A path that has moved has to register first, or the proof would meet a conflict. */
	unsigned long delay = srp_reservation_work(lu);

	if (delay)
		delay = min(delay, srp_proof_work(lu));
	srp_doubts_expire(lu, false);
	srp_memory_leave(scope);

	guard(mutex)(&srp_lu_mutex);
	/* srp_lus_destroy() has taken the unit over. */
	if (hlist_unhashed(&lu->entry))
		return;
	if (READ_ONCE(lu->doubt_count))
		delay = min_t(unsigned long, delay, SRP_EXPIRY_CHECK);
	if (list_empty(&lu->paths) && !lu->doubt_count) {
		/* Without a path, nothing else can queue this work. */
		cancel_delayed_work(&lu->work);
		hash_del(&lu->entry);
		kfree(lu);
	} else if (delay != MAX_JIFFY_OFFSET) {
		queue_delayed_work(srp_lu_wq, &lu->work, delay);
	}
}

static struct srp_lu *srp_lu_find_or_add(const struct srp_identity *identity, bool named)
{
	u32 hash = srp_identity_hash(identity);
	struct srp_lu *lu;

	hash_for_each_possible(srp_lus, lu, entry, hash)
		if (srp_identity_matches(&lu->identity, identity))
			return lu;
	/* Writes of all targets may be waiting for the mutex, and the caller tries again. */
	lu = kzalloc(sizeof(*lu), GFP_NOIO | __GFP_NORETRY | __GFP_NOWARN);
	if (!lu)
		return NULL;
	lu->identity = *identity;
	lu->named = named;
	lu->doubts = RB_ROOT_CACHED;
	RB_CLEAR_NODE(&lu->spare_doubt.node);
	spin_lock_init(&lu->lock);
	INIT_LIST_HEAD(&lu->paths);
	INIT_DELAYED_WORK(&lu->work, srp_lu_work);
	hash_add(srp_lus, &lu->entry, hash);
	return lu;
}

/* Make @path one of the paths to the unit with this @identity. Returns 0 or -ENOMEM. */
int srp_lu_join(struct srp_path *path, const struct srp_identity *identity, bool named)
{
	struct srp_lu *lu;

	lockdep_assert_held(&srp_lu_mutex);
	lu = srp_lu_find_or_add(identity, named);
	if (!lu)
		return -ENOMEM;
	path->scanned_gid = path->target->gid;
	guard(spinlock_irqsave)(&lu->lock);
	path->pr.gid = path->target->gid;
	path->conflict_until = jiffies;
	list_add_tail(&path->lu_entry, &lu->paths);
	srp_lu_update_gate(lu);
	/* Pairs with the dependent loads of those who find the path's gate open. */
	smp_store_release(&path->lu, lu);
	return 0;
}

void srp_lu_leave(struct srp_path *path)
{
	struct srp_lu *lu = path->lu;

	lockdep_assert_held(&srp_lu_mutex);
	guard(spinlock_irqsave)(&lu->lock);
	list_del(&path->lu_entry);
	srp_lu_update_gate(lu);
	srp_lu_kick(lu);
}

static struct srp_lu *srp_lu_take_any(void)
{
	struct srp_lu *lu;
	int bucket;

	guard(mutex)(&srp_lu_mutex);
	hash_for_each(srp_lus, bucket, lu, entry) {
		hash_del(&lu->entry);
		return lu;
	}
	return NULL;
}

/* The module is being unloaded, and there is no path any more. */
void srp_lus_destroy(void)
{
	struct srp_lu *lu;

	while ((lu = srp_lu_take_any())) {
		cancel_delayed_work_sync(&lu->work);
		srp_doubts_expire(lu, true);
		kfree(lu);
	}
}

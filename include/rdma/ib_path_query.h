/* SPDX-License-Identifier: GPL-2.0 */
/* Asking the SA for one path. All inline, so that a user depends on no module of ours. */
#ifndef IB_PATH_QUERY_H
#define IB_PATH_QUERY_H

#include <rdma/ib_cache.h>
#include <rdma/ib_sa.h>
#include <rdma_compat.h>

/* ib_sa reports a busy SA just as it does a missing path, so one refusal proves nothing. */
#define IB_PATH_QUERY_TRIES	3
#define IB_PATH_QUERY_PAUSE_MS	100

/**
 * struct ib_path_query - a question to the SA, and how to wait for the answer
 * @client: unregistering it waits for the queries that were abandoned
 * @device: the device
 * @port: the local port, whose first GID is the source
 * @wanted: the record's type, the DGID, and the fields that @mask names
 * @mask: the components to match, besides both GIDs
 * @timeout_ms: for each answer. ib_sa asks ten times meanwhile, and takes a late one.
 * @tries: how often to ask before a refusal is believed
 * @wait: woken when @cancelled becomes true
 * @cancelled: whether to stop waiting
 * @context: for @cancelled
 */
struct ib_path_query {
	struct ib_sa_client *client;
	struct ib_device *device;
	u32 port;
	struct sa_path_rec wanted;
	ib_sa_comp_mask mask;
	unsigned int timeout_ms;
	unsigned int tries;
	wait_queue_head_t *wait;
	bool (*cancelled)(void *context);
	void *context;
};

/*
 * A query is abandoned, never cancelled: if ib_sa_cancel_query() meets the answer,
 * it uses freed memory, or has the callback called a second time.
 */
struct __ib_path_answer {
	spinlock_t lock;		/* guards the rest */
	wait_queue_head_t *wait;	/* NULL once either side is done; the other then frees it */
	struct sa_path_rec *path;
	int status;
};

static inline void __ib_path_answered(int status, struct sa_path_rec *path,
				      COMPAT_SA_PATH_COUNT void *context)
{
	struct __ib_path_answer *answer = context;
	wait_queue_head_t *wait;

	scoped_guard(spinlock_irqsave, &answer->lock) {
		wait = answer->wait;
		if (!wait)
			break;
		if (!status)
			*answer->path = *path;
		/* ib_sa says EINVAL for every refusal by the SA. */
		answer->status = status == -EINVAL ? -EHOSTUNREACH : status;
		WRITE_ONCE(answer->wait, NULL);
		wake_up_all(wait);
		return;
	}
	kfree(answer);
}

static inline int __ib_path_await(struct ib_path_query *query, struct __ib_path_answer *answer)
{
	int status;

	wait_event_timeout(*query->wait,
			   !READ_ONCE(answer->wait) || query->cancelled(query->context),
			   msecs_to_jiffies(query->timeout_ms));
	scoped_guard(spinlock_irqsave, &answer->lock) {
		if (!answer->wait)
			break;
		answer->wait = NULL;
		return -ETIMEDOUT;
	}
	status = answer->status;
	kfree(answer);
	return status;
}

static inline int __ib_path_ask(struct ib_path_query *query, struct sa_path_rec *path)
{
	struct __ib_path_answer *answer;
	struct ib_sa_query *handle;
	int id, err;

	/* An SM that came late may have changed the subnet prefix. */
	err = rdma_query_gid(query->device, query->port, 0, &query->wanted.sgid);
	if (err)
		return err;
	answer = kmalloc(sizeof(*answer), GFP_KERNEL);
	if (!answer)
		return -ENOMEM;
	spin_lock_init(&answer->lock);
	answer->wait = query->wait;
	answer->path = path;
	query->wanted.numb_path = 1;
	id = ib_sa_path_rec_get(query->client, query->device, query->port, &query->wanted,
				query->mask | IB_SA_PATH_REC_DGID | IB_SA_PATH_REC_SGID |
				IB_SA_PATH_REC_NUMB_PATH,
				query->timeout_ms, GFP_KERNEL, __ib_path_answered, answer, &handle);
	if (id >= 0)
		return __ib_path_await(query, answer);
	kfree(answer);
	return id;
}

/**
 * ib_query_path() - ask the SA for a path, and sleep until it answers
 * @query: the question
 * @path: filled in if the SA gives one
 *
 * Return: 0, -EHOSTUNREACH if the SA refused each try, -ETIMEDOUT if it is silent,
 * -EAGAIN if the port knows of none, -ECANCELED, or another error from ib_sa.
 */
static inline int ib_query_path(struct ib_path_query *query, struct sa_path_rec *path)
{
	unsigned int tries = 0;
	int err;

	while (!query->cancelled(query->context)) {
		err = __ib_path_ask(query, path);
		if (query->cancelled(query->context))
			break;
		if (!err || err == -ETIMEDOUT || ++tries >= query->tries)
			return err;
		wait_event_timeout(*query->wait, query->cancelled(query->context),
				   msecs_to_jiffies(IB_PATH_QUERY_PAUSE_MS));
	}
	return -ECANCELED;
}

#endif

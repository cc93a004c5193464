// SPDX-License-Identifier: GPL-2.0
#include "base/options.h"
#include "output/output.h"
#include "connection/tune.h"

#define TIMERS	3

bool is_tunable(const char *item)
{
	const char *name = item_name(item);

	return is_timer(item) || equal(name, "keepalive_ms") || equal(name, "standby") ||
	       equal(name, "write_fence") || equal(name, "write_grace_ms");
}

/* Returns a negative errno. */
static int tune(const struct host *host, const char *item)
{
	const char *dir = is_timer(item) ? host->rport_dir : host->dir, *name = item_name(item);
	const char *before = read_attribute(dir, name);
	int err;

	if (!before)
		return -ENOENT;
	if (same_item(item, text_of("%s=%s", name, before)))
		return 0;
	err = write_attribute(dir, name, lower(text_of("%s", item_value(item))));
	if (!equal(before, attribute(dir, name)))
		mark_changed();
	return -err;
}

struct refusal *tune_host(const struct host *host, const char *line)
{
	struct refusal *refusals = NULL;
	size_t count = 0;

	/* Each timer is checked against the other two, so one may have to wait for another. */
	for (int round = 1; round <= TIMERS; round++) {
		for (char **item = line_items(line); *item; item++) {
			int err = 0;

			if (is_timer(*item) || (round == TIMERS && is_tunable(*item)))
				err = tune(host, *item);
			if (err && round == TIMERS)
				*APPEND(refusals, count) = (struct refusal) { *item, -err };
		}
	}
	APPEND(refusals, count);
	return refusals;
}

const char *refusal_text(const struct refusal *refusal)
{
	if (refusal->err == ENOENT)
		return "the ib_srp that is loaded has no such option";
	if (refusal->err != EINVAL)
		return geteuid() ? "only root can set it" : strerror(refusal->err);
	return is_timer(refusal->item) ? "its other timers do not fit" :
					 "a host over IP has no standby";
}

const char *shown_item(const struct host *host, const char *item)
{
	const char *name = item_name(item);
	const char *value = read_attribute(is_timer(item) ? host->rport_dir : host->dir,
					   equal(name, "queue_size") ? "can_queue" : name);

	return value ? text_of("%s=%s", name, value) : NULL;
}

/* The host shows the other options as it has worked them out, or not at all. */
const char *drifted_item(const struct host *host, const char *item)
{
	const char *name = item_name(item), *shown;

	if (!is_tunable(item) && !equal(name, "queue_size") && !equal(name, "ch_count") &&
	    !equal(name, "tl_retry_count"))
		return NULL;
	shown = shown_item(host, item);
	return shown && strcasecmp(item_value(item), "auto") && !same_item(item, shown) ? shown :
											  NULL;
}

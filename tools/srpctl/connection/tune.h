/* SPDX-License-Identifier: GPL-2.0 */
/* The options that can change without a logout. */
#ifndef SRPCTL_TUNE_H
#define SRPCTL_TUNE_H

#include "system/host.h"

struct refusal {
	const char *item;	/* NULL ends a list */
	int err;
};

/* @item has been checked. */
bool is_tunable(const char *item);
/* Give @host those items of @line that are tunable. Returns the ones that it did not take. */
struct refusal *tune_host(const struct host *host, const char *line);
const char *refusal_text(const struct refusal *refusal);
/* What @host has in the place of @item, as an item; or NULL if it does not show that option. */
const char *shown_item(const struct host *host, const char *item);
/* As above, but only if that is surely another value than @item has asked for. */
const char *drifted_item(const struct host *host, const char *item);

#endif

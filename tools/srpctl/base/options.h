/* SPDX-License-Identifier: GPL-2.0 */
/* The options of add_target, judged by the driver's own parser. An item is one NAME=VALUE. */
#ifndef SRPCTL_OPTIONS_H
#define SRPCTL_OPTIONS_H

#include "base/kernel.h"

#include <srp/options.h>

/* NULL after the last. */
const char *login_option_name(size_t index);
const char *login_option_values(size_t index);

/* Each returns what is wrong, or NULL. */
const char *check_item(const char *item);
const char *parse_line(struct srp_options *options, const char *line);
/* Whatever the module's parameters are. The timers that @line lacks get arbitrary values. */
const char *parse_saved_line(struct srp_options *options, const char *line);

/* What the user typed in @args, split at commas and line ends, and trimmed; and then NULL. */
char **typed_items(char **args);
/* The items of @line, less those that a later one overrides, and then NULL. */
char **line_items(const char *line);

/* The rest are for items that have been checked. */
const char *item_name(const char *item);
const char *item_value(const char *item);
/* In the one spelling that the in-tree driver takes too. */
char *plain_item(const char *item);
/* False too if @b is wrong. */
bool same_item(const char *a, const char *b);
bool is_timer(const char *item);
/* Whether the add_target of the kernel's own ib_srp has that option. */
bool in_tree_takes(const char *item);
const char *without_timers(const char *line);
/* A line with all three. */
const char *all_timers(const struct srp_options *options);

/* The dgid or dest of @options, spelt so that equal addresses give equal text. */
const char *target_address(const struct srp_options *options);
/* Likewise for an IP address with a port, as in dest or as the kernel prints it; or NULL. */
const char *ip_address(const char *text);

#endif

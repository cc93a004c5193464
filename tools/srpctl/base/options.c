// SPDX-License-Identifier: GPL-2.0
#include <arpa/inet.h>

#include "base/address.h"
#include "base/ini.h"
#include "base/options.h"

/* For its table, and its parser of one item. */
#include <srp/options.c>

#define PARAMETERS	"/sys/module/ib_srp/parameters"
#define MAX_TYPOS	2

static int module_timer(const char *name, int usual)
{
	int seconds;

	return srp_parse_timeout(&seconds, attribute(PARAMETERS, name)) ? seconds : usual;
}

/* A timer that is given has to fit those that the module supplies. */
static const struct srp_params *module_params(void)
{
	static struct srp_params params;

	if (!params.reconnect_delay) {
		params.reconnect_delay = module_timer("reconnect_delay", SRP_RECONNECT_DELAY);
		params.fast_io_fail_tmo = module_timer("fast_io_fail_tmo", SRP_FAST_IO_FAIL_TMO);
		params.dev_loss_tmo = module_timer("dev_loss_tmo", SRP_DEV_LOSS_TMO);
	}
	return &params;
}

/* Returns NULL if @item is wrong. */
static const struct option *take_item(struct srp_options *options, const char *item, char *message)
{
	int index;

	memset(options, 0, sizeof(*options));
	index = srp_parse_item(options, text_of("%s", item), NULL, message);
	return index < 0 ? NULL : &known_options[index];
}

const char *login_option_name(size_t index)
{
	return index < ARRAY_SIZE(known_options) ? known_options[index].name : NULL;
}

const char *login_option_values(size_t index)
{
	char text[SRP_MESSAGE_LEN];

	srp_say_allowed(&known_options[index], text, 0);
	return text_of("%s", text);
}

/* The option that @name is, is closest to, or is the start of; or NULL if none is close. */
static const char *nearest_option(const char *name)
{
	size_t least = MAX_TYPOS + 1;
	const char *nearest = NULL, *known;

	for (size_t i = 0; (known = login_option_name(i)); i++) {
		size_t distance = edit_distance(name, known);

		if (distance > MAX_TYPOS && strlen(name) > MAX_TYPOS && str_has_prefix(known, name))
			distance = MAX_TYPOS;
		if (distance < least) {
			least = distance;
			nearest = known;
		}
	}
	return nearest;
}

const char *check_item(const char *item)
{
	char message[SRP_MESSAGE_LEN];
	struct srp_options options;
	const char *name = text_of("%.40s", item_name(item)), *nearest;

	if (take_item(&options, item, message))
		return NULL;
	nearest = nearest_option(name);
	if (nearest && !equal(nearest, name))
		return text_of("unknown option '%s': did you mean %s?", name, nearest);
	return text_of("%s", message);
}

static const char *parse_with(struct srp_options *options, const char *line,
			      const struct srp_params *params)
{
	char message[SRP_MESSAGE_LEN];

	if (srp_parse_options(options, text_of("%s", line), params, NULL, message))
		return text_of("%s", message);
	return NULL;
}

const char *parse_line(struct srp_options *options, const char *line)
{
	const char *fault = parse_with(options, line, module_params()), *defaults = "";
	struct srp_options other;

	if (!fault || parse_saved_line(&other, line))
		return fault;
	for (char **timer = line_items(all_timers(options)); *timer; timer++)
		if (!option_value(line, item_name(*timer)))
			defaults = text_of("%s %s", defaults, *timer);
	return text_of("%s; the defaults are%s", fault, defaults);
}

/* Timers that fit any parameters fit one of these two. */
const char *parse_saved_line(struct srp_options *options, const char *line)
{
	const struct srp_params fast_first = { .reconnect_delay = 1, .dev_loss_tmo = -1 };
	const struct srp_params loss_first = { .reconnect_delay = 1, .fast_io_fail_tmo = -1 };

	return parse_with(options, line, &fast_first) ? parse_with(options, line, &loss_first) :
							NULL;
}

const char *item_name(const char *item)
{
	return lower(trim(text_of("%.*s", (int)strcspn(item, "="), item)));
}

const char *item_value(const char *item)
{
	return trim(text_of("%s", strchr(item, '=') + 1));
}

char **typed_items(char **args)
{
	char *item, **items = NULL;
	size_t count = 0;

	for (; *args; args++) {
		char *rest = *args + str_has_prefix(*args, BYTE_ORDER_MARK);

		while ((item = strsep(&rest, ",\r\n")))
			if (*trim(item))
				*APPEND(items, count) = trim(item);
	}
	APPEND(items, count);
	return items;
}

char **line_items(const char *line)
{
	char *rest = text_of("%s", line), *item, **items = NULL;
	size_t count = 0, i;

	while ((item = strsep(&rest, ","))) {
		if (!*item)
			continue;
		for (i = 0; i < count && strncmp(items[i], item, strcspn(item, "=") + 1); i++)
			;
		if (i == count)
			APPEND(items, count);
		items[i] = item;
	}
	APPEND(items, count);
	return items;
}

char *plain_item(const char *item)
{
	char message[SRP_MESSAGE_LEN];
	struct srp_options options;
	const struct option *option = take_item(&options, item, message);
	const void *field = (void *)&options + option->offset;

	switch (option->kind) {
	case OPTION_HEX:
	case OPTION_IO_CLASS:
		return text_of("%s=%0*llx", option->name, option->max > U16_MAX ? 16 : 4,
			       *(const u64 *)field);
	case OPTION_GID:
		return text_of("%s=%016llx%016llx", option->name, get_unaligned_be64(field),
			       get_unaligned_be64(field + 8));
	case OPTION_FLAG:
		return text_of("%s=%d", option->name, *(const bool *)field);
	default:
		return text_of("%s=%s", option->name, item_value(item));
	}
}

bool same_item(const char *a, const char *b)
{
	char message[SRP_MESSAGE_LEN];
	struct srp_options first, second;

	return take_item(&first, a, message) == take_item(&second, b, message) &&
	       !memcmp(&first, &second, sizeof(first));
}

bool is_timer(const char *item)
{
	char message[SRP_MESSAGE_LEN];
	struct srp_options options;

	return take_item(&options, item, message)->kind == OPTION_TIMEOUT;
}

bool in_tree_takes(const char *item)
{
	static const char *const names[] = {
		"id_ext", "ioc_guid", "dgid", "pkey", "service_id", "dest", "src", "initiator_ext",
		"io_class", "max_sect", "queue_size", "max_cmd_per_lun", "target_can_queue",
		"cmd_sg_entries", "sg_tablesize", "allow_ext_sg", "ch_count", "comp_vector",
		"tl_retry_count", "max_it_iu_size",
	};
	const char *name = item_name(item);

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (equal(names[i], name))
			return true;
	return false;
}

const char *without_timers(const char *line)
{
	const char *rest = "";

	for (char **item = line_items(line); *item; item++)
		if (!is_timer(*item))
			rest = text_of("%s%s%s", rest, *rest ? "," : "", *item);
	return rest;
}

static const char *timer_item(const char *name, int seconds)
{
	return seconds < 0 ? text_of("%s=off", name) : text_of("%s=%d", name, seconds);
}

const char *all_timers(const struct srp_options *options)
{
	return text_of("%s,%s,%s", timer_item("reconnect_delay", options->reconnect_delay),
		       timer_item("fast_io_fail_tmo", options->fast_io_fail_tmo),
		       timer_item("dev_loss_tmo", options->dev_loss_tmo));
}

const char *target_address(const struct srp_options *options)
{
	const struct sockaddr_in6 *six = (const struct sockaddr_in6 *)&options->dest;
	const struct sockaddr_in *four = (const struct sockaddr_in *)&options->dest;
	char text[INET6_ADDRSTRLEN];

	if (!srp_uses_rdma_cm(options))
		return text_of("%s", inet_ntop(AF_INET6, &options->dgid, text, sizeof(text)));
	if (four->sin_family == AF_INET)
		return text_of("%s:%u", inet_ntop(AF_INET, &four->sin_addr, text, sizeof(text)),
			       ntohs(four->sin_port));
	return text_of("[%s%s]:%u", inet_ntop(AF_INET6, &six->sin6_addr, text, sizeof(text)),
		       six->sin6_scope_id ? text_of("%%%u", six->sin6_scope_id) : "",
		       ntohs(six->sin6_port));
}

const char *ip_address(const char *text)
{
	const char *bracket = strchr(text, ']'), *scope = bracket ? strchr(bracket, '%') : NULL;
	struct srp_options options = {};

	/* The kernel prints the scope last. */
	if (scope)
		text = text_of("%.*s%s%.*s", (int)(bracket - text), text, scope,
			       (int)(scope - bracket), bracket);
	if (!srp_parse_address(&options.dest, text_of("%s", text), true, NULL))
		return NULL;
	return target_address(&options);
}

// SPDX-License-Identifier: GPL-2.0
/* The parser of add_target. srpctl is built with it too; see tools/srpctl/base/kernel.h. */
#ifdef __KERNEL__
#include <linux/inet.h>
#include <linux/string_helpers.h>
#include <scsi/scsi_cmnd.h>
#include <scsi/scsi_host.h>
#include <scsi/scsi_transport_srp.h>
#include <scsi/srp.h>
#endif
#include <rdma/ib_text.h>

#include "options.h"

#define SHOWN_MAX	40	/* characters of bad input quoted in a message */
#define QUOTE_LEN	(4 * SHOWN_MAX + 1)

enum option_kind {
	OPTION_HEX,
	OPTION_NUMBER,
	OPTION_NUMBER_OR_AUTO,
	OPTION_FLAG,
	OPTION_FENCE,
	OPTION_TIMEOUT,
	OPTION_GID,
	OPTION_STANDBYS,
	OPTION_IO_CLASS,
	OPTION_SOURCE,
	OPTION_DESTINATION,
};

enum option_need {
	OPTIONAL,
	NEEDED,
	NEEDED_BY_IB_CM,
};

struct option {
	const char *name;
	size_t offset;
	enum option_kind kind;
	enum option_need need;
	u64 min, max;
};

#define OPTION(name, ...) { #name, offsetof(struct srp_options, name), __VA_ARGS__ }

static const struct option known_options[] = {
	OPTION(id_ext, OPTION_HEX, NEEDED, 0, U64_MAX),
	OPTION(ioc_guid, OPTION_HEX, NEEDED, 0, U64_MAX),
	OPTION(dgid, OPTION_GID, NEEDED_BY_IB_CM),
	OPTION(pkey, OPTION_HEX, NEEDED_BY_IB_CM, 0, U16_MAX),
	OPTION(service_id, OPTION_HEX, NEEDED_BY_IB_CM, 0, U64_MAX),
	OPTION(standby, OPTION_STANDBYS),
	OPTION(initiator_ext, OPTION_HEX, OPTIONAL, 0, U64_MAX),
	OPTION(io_class, OPTION_IO_CLASS),
	OPTION(src, OPTION_SOURCE),
	OPTION(dest, OPTION_DESTINATION),
	OPTION(max_sect, OPTION_NUMBER, OPTIONAL, PAGE_SIZE / 512, INT_MAX),
	OPTION(queue_size, OPTION_NUMBER, OPTIONAL, 1, SRP_MAX_QUEUE_SIZE),
	OPTION(max_cmd_per_lun, OPTION_NUMBER, OPTIONAL, 1, INT_MAX),
	OPTION(target_can_queue, OPTION_NUMBER, OPTIONAL, 1, INT_MAX),
	OPTION(cmd_sg_entries, OPTION_NUMBER, OPTIONAL, 1, SRP_MAX_CMD_SG_ENTRIES),
	OPTION(sg_tablesize, OPTION_NUMBER, OPTIONAL, 1, SG_MAX_SEGMENTS),
	OPTION(allow_ext_sg, OPTION_FLAG),
	OPTION(ch_count, OPTION_NUMBER, OPTIONAL, 1, SRP_MAX_CHANNELS),
	OPTION(poll_queues, OPTION_NUMBER, OPTIONAL, 0, SRP_MAX_CHANNELS),
	OPTION(comp_vector, OPTION_NUMBER, OPTIONAL, 0, INT_MAX),
	OPTION(tl_retry_count, OPTION_NUMBER, OPTIONAL, 2, 7),
	OPTION(max_it_iu_size, OPTION_NUMBER, OPTIONAL, 0, INT_MAX),
	OPTION(ack_timeout_ms, OPTION_NUMBER, OPTIONAL, 0, SRP_MAX_ACK_TIMEOUT_MS),
	OPTION(keepalive_ms, OPTION_NUMBER_OR_AUTO, OPTIONAL, 0, SRP_MAX_KEEPALIVE_MS),
	OPTION(reconnect_delay, OPTION_TIMEOUT),
	OPTION(fast_io_fail_tmo, OPTION_TIMEOUT),
	OPTION(dev_loss_tmo, OPTION_TIMEOUT),
	OPTION(write_grace_ms, OPTION_NUMBER, OPTIONAL, 0, SRP_MAX_WRITE_GRACE_MS),
	OPTION(write_fence, OPTION_FENCE),
};

/* The one module parameter with a range that is not an option too. */
static const struct option srp_copy_setting = {
	"max_copy_data", .kind = OPTION_NUMBER, .max = SRP_MAX_COPY_LEN
};

/* 1.2.3.4:5 or [fe80::1%2]:5 */
static bool srp_parse_address(struct sockaddr_storage *address, char *text, bool needs_port,
			      struct net *net)
{
	sa_family_t family = *text == '[' ? AF_INET6 : AF_INET;
	char *host, *port = text;
	u16 number = 0;

	if (family == AF_INET6) {
		host = strsep(&port, "]") + 1;
		if (!port || (*port && *port != ':'))
			return false;
		port = *port ? port + 1 : NULL;
	} else {
		host = strsep(&port, ":");
	}
	if ((port && kstrtou16(port, 0, &number)) || (needs_port && !number))
		return false;
	memset(address, 0, sizeof(*address));
	return !inet_pton_with_scope(net, family, host, port, address);
}

static bool srp_add_standby(struct srp_standbys *standby, const char *text)
{
	union ib_gid gid;
	unsigned int i;

	if (!ib_parse_gid(text, gid.raw) || gid.raw[0] == 0xff || !get_unaligned_be64(gid.raw + 8))
		return false;
	for (i = 0; i < standby->count; i++)
		if (!memcmp(&standby->gids[i], &gid, sizeof(gid)))
			return true;
	if (standby->count == SRP_MAX_STANDBYS)
		return false;
	standby->gids[standby->count++] = gid;
	return true;
}

static bool srp_parse_standbys(struct srp_standbys *standby, char *text)
{
	const char *gid;

	memset(standby, 0, sizeof(*standby));
	while ((gid = strsep(&text, "+ \t")))
		if (*gid && !srp_add_standby(standby, gid))
			return false;
	return true;
}

/* The in-tree driver takes any number. */
static bool srp_parse_flag(bool *flag, const char *text)
{
	int number;

	if (kstrtoint(text, 0, &number))
		return ib_parse_bool(text, flag);
	*flag = number;
	return true;
}

static bool srp_parse_fence(enum srp_write_fence *fence, const char *text)
{
	if (!strcasecmp(text, srp_fence_name(SRP_FENCE_OVERLAP)))
		*fence = SRP_FENCE_OVERLAP;
	else if (!strcasecmp(text, srp_fence_name(SRP_FENCE_ORDERED)))
		*fence = SRP_FENCE_ORDERED;
	else if (!strcasecmp(text, srp_fence_name(SRP_FENCE_NONE)) || !strcasecmp(text, "off"))
		*fence = SRP_FENCE_NONE;
	else
		return false;
	return true;
}

/*
 * Any negative number is off, as it is in an rport's files. srp_parse_tmo() would refuse "Off",
 * and take "offset".
 */
bool srp_parse_timeout(int *seconds, const char *text)
{
	if (strcasecmp(text, "off"))
		return !kstrtoint(text, 0, seconds);
	*seconds = -1;
	return true;
}

static bool srp_parse_number(const struct option *option, u32 *number, const char *text)
{
	return !kstrtou32(text, 0, number) && *number >= option->min && *number <= option->max;
}

static bool srp_parse_value(const struct option *option, void *field, char *text, struct net *net)
{
	u64 *hex = field;
	u32 *number = field;

	switch (option->kind) {
	case OPTION_HEX:
		return ib_parse_id(text, hex) && *hex <= option->max;
	case OPTION_NUMBER_OR_AUTO:
		*number = SRP_KEEPALIVE_AUTO;
		return !strcasecmp(text, "auto") || srp_parse_number(option, number, text);
	case OPTION_NUMBER:
		return srp_parse_number(option, number, text);
	case OPTION_FLAG:
		return srp_parse_flag(field, text);
	case OPTION_FENCE:
		return srp_parse_fence(field, text);
	case OPTION_TIMEOUT:
		return srp_parse_timeout(field, text);
	case OPTION_GID:
		return ib_parse_gid(text, field);
	case OPTION_STANDBYS:
		return srp_parse_standbys(field, text);
	case OPTION_IO_CLASS:
		return ib_parse_id(text, hex) &&
		       (*hex == SRP_REV16A_IB_IO_CLASS || *hex == SRP_REV10_IB_IO_CLASS);
	default:
		return srp_parse_address(field, text, option->kind == OPTION_DESTINATION, net);
	}
}

/* Finish a message of which @len characters are written. */
static int srp_say_allowed(const struct option *option, char *message, int len)
{
	static const char *const forms[] = {
		[OPTION_FLAG] = "0 or 1",
		[OPTION_FENCE] = "overlap, none or ordered",
		[OPTION_TIMEOUT] = "a number of seconds, or off",
		[OPTION_GID] = "a GID of 32 hex digits, with or without colons",
		[OPTION_STANDBYS] = "up to 8 GIDs, joined by +",
		[OPTION_IO_CLASS] = "100 or ff00",
		[OPTION_SOURCE] = "1.2.3.4 or [fe80::1%2], with an optional :PORT",
		[OPTION_DESTINATION] = "1.2.3.4:PORT or [fe80::1%2]:PORT",
	};
	size_t room = SRP_MESSAGE_LEN - len;

	if (option->kind == OPTION_HEX)
		snprintf(message + len, room, "a hex number up to %llx", option->max);
	else if (option->kind == OPTION_NUMBER || option->kind == OPTION_NUMBER_OR_AUTO)
		snprintf(message + len, room, "a number from %llu to %llu%s", option->min,
			 option->max, option->kind == OPTION_NUMBER ? "" : ", or auto");
	else
		snprintf(message + len, room, "%s", forms[option->kind]);
	return -EINVAL;
}

static const struct option *srp_find_setting(const char *name)
{
	int i;

	for (i = 0; i < ARRAY_SIZE(known_options); i++)
		if (!strcmp(name, known_options[i].name))
			return &known_options[i];
	return &srp_copy_setting;
}

/**
 * srp_parse_setting() - parse one value, for a module parameter or a file of a host
 * @name: of an option, or "max_copy_data"
 * @value: of that option's type; may be changed even by a failure
 * @text: the value, with any spaces around it; destroyed
 * @message: on failure, says what is allowed
 *
 * Return: 0 or -EINVAL.
 */
int srp_parse_setting(const char *name, void *value, char *text, char message[SRP_MESSAGE_LEN])
{
	const struct option *option = srp_find_setting(name);

	if (srp_parse_value(option, value, strim(text), NULL))
		return 0;
	return srp_say_allowed(option, message,
			       scnprintf(message, SRP_MESSAGE_LEN, "%s must be ", name));
}

/* The line that srp_parse_setting() would make @value of. Returns its length. */
int srp_print_setting(const char *name, const void *value, char *text, size_t size)
{
	enum option_kind kind = srp_find_setting(name)->kind;
	const int *number = value;

	if (kind == OPTION_FENCE)
		return scnprintf(text, size, "%s\n", srp_fence_name(*number));
	if (*number < 0)
		return scnprintf(text, size, "%s\n", kind == OPTION_TIMEOUT ? "off" : "auto");
	return scnprintf(text, size, "%d\n", *number);
}

static const char *srp_quote(char quoted[QUOTE_LEN], const char *text)
{
	int len = string_escape_mem(text, strnlen(text, SHOWN_MAX), quoted, QUOTE_LEN,
				    ESCAPE_HEX | ESCAPE_NP, NULL);

	quoted[len] = '\0';
	return quoted;
}

/* Returns the option's place in the table. */
static int srp_parse_item(struct srp_options *options, char *item, struct net *net, char *message)
{
	char *name = strim(strsep(&item, "="));
	char *value = item ? strim(item) : name + strlen(name);
	char quoted[QUOTE_LEN];
	int i, len;

	for (i = 0; i < ARRAY_SIZE(known_options); i++) {
		const struct option *option = &known_options[i];

		if (strcasecmp(name, option->name))
			continue;
		/* Parsing cuts the value up, so quote it first. */
		len = scnprintf(message, SRP_MESSAGE_LEN, "bad value '%s' for %s: expected ",
				srp_quote(quoted, value), option->name);
		if (srp_parse_value(option, (void *)options + option->offset, value, net))
			return i;
		return srp_say_allowed(option, message, len);
	}
	scnprintf(message, SRP_MESSAGE_LEN,
		  "unknown option '%s': expected NAME=VALUE items, as 'ibsrpdm -c' prints them",
		  srp_quote(quoted, name));
	return -EINVAL;
}

static int srp_check_complete(const struct srp_options *options, unsigned long given, char *message)
{
	int i, len;

	for (i = 0; i < ARRAY_SIZE(known_options); i++) {
		const struct option *option = &known_options[i];

		if (test_bit(i, &given) || option->need == OPTIONAL ||
		    (option->need == NEEDED_BY_IB_CM && srp_uses_rdma_cm(options)))
			continue;
		len = scnprintf(message, SRP_MESSAGE_LEN, "option %s is missing%s: expected ",
				option->name, option->need == NEEDED ? "" : ", and so is dest");
		return srp_say_allowed(option, message, len);
	}
	if (srp_uses_rdma_cm(options) && options->standby.count) {
		strscpy(message, "standby goes with dgid, not with dest", SRP_MESSAGE_LEN);
		return -EINVAL;
	}
	if (srp_uses_rdma_cm(options) && options->src.ss_family &&
	    options->src.ss_family != options->dest.ss_family) {
		strscpy(message, "src and dest must both be IPv4 or both be IPv6", SRP_MESSAGE_LEN);
		return -EINVAL;
	}
	if (options->has_timeouts && srp_tmo_valid(options->reconnect_delay,
						   options->fast_io_fail_tmo,
						   options->dev_loss_tmo)) {
		strscpy(message, "the timers do not fit: " SRP_TIMEOUT_RULES, SRP_MESSAGE_LEN);
		return -EINVAL;
	}
	return 0;
}

/**
 * srp_parse_options() - parse what was written to add_target
 * @options: filled in, with defaults for what @text leaves out
 * @text: NAME=VALUE items between commas or line ends; destroyed
 * @params: the source of some defaults
 * @net: where the scope of an IPv6 address is looked up
 * @message: on failure, names the option and what it allows
 *
 * Return: 0 or -EINVAL.
 */
int srp_parse_options(struct srp_options *options, char *text, const struct srp_params *params,
		      struct net *net, char message[SRP_MESSAGE_LEN])
{
	static const char byte_order_mark[] = "\xef\xbb\xbf";
	unsigned long given = 0;
	char *item;
	int index;

	BUILD_BUG_ON(ARRAY_SIZE(known_options) > 32);
	memset(options, 0, sizeof(*options));
	options->io_class = SRP_REV16A_IB_IO_CLASS;
	options->max_sect = 1024;
	options->queue_size = 62;
	options->cmd_sg_entries = params->cmd_sg_entries;
	options->allow_ext_sg = params->allow_ext_sg;
	options->tl_retry_count = 7;
	options->ack_timeout_ms = READ_ONCE(params->ack_timeout_ms);
	options->keepalive_ms = READ_ONCE(params->keepalive_ms);
	options->reconnect_delay = READ_ONCE(params->reconnect_delay);
	options->fast_io_fail_tmo = READ_ONCE(params->fast_io_fail_tmo);
	options->dev_loss_tmo = READ_ONCE(params->dev_loss_tmo);
	options->write_grace_ms = READ_ONCE(params->write_grace_ms);
	options->write_fence = READ_ONCE(params->write_fence);
	text += str_has_prefix(text, byte_order_mark);
	while ((item = strsep(&text, ",\r\n"))) {
		if (!*skip_spaces(item))
			continue;
		index = srp_parse_item(options, item, net, message);
		if (index < 0)
			return index;
		__set_bit(index, &given);
		options->has_timeouts |= known_options[index].kind == OPTION_TIMEOUT;
	}
	srp_set_keepalive(options, options->keepalive_ms);
	if (given)
		return srp_check_complete(options, given, message);
	strscpy(message, "the line is empty", SRP_MESSAGE_LEN);
	return -EINVAL;
}

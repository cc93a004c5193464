// SPDX-License-Identifier: GPL-2.0
#include <arpa/inet.h>
#include <endian.h>

#include "address.h"

#define HEX_DIGITS "0123456789abcdefABCDEF"

/* The digits of @text without 0x or colons, or NULL. Groups must be of one width. */
static char *bare_digits(const char *text)
{
	char *digits = text_of("%s", text), *end = digits;
	size_t width;

	if (!strncasecmp(text, "0x", 2))
		text += 2;
	width = strspn(text, HEX_DIGITS);
	for (; width && strspn(text, HEX_DIGITS) == width; text += width + 1) {
		end = mempcpy(end, text, width);
		*end = '\0';
		if (text[width] != ':')
			return text[width] ? NULL : digits;
	}
	return NULL;
}

bool parse_hex(const char *text, __u64 *value)
{
	const char *digits = bare_digits(text);

	if (!digits || strlen(digits) > 16 || (strchr(text, ':') && strlen(digits) < 16))
		return false;
	*value = strtoull(digits, NULL, 16);
	return true;
}

bool parse_gid(const char *text, struct gid *gid)
{
	char *digits = bare_digits(text);
	size_t len = digits ? strlen(digits) : 0;
	__u64 halves[2];

	if (len == 16 || len == 32) {
		gid->guid = strtoull(digits + len - 16, NULL, 16);
		digits[len - 16] = '\0';
		gid->prefix = strtoull(digits, NULL, 16);
		return true;
	}
	if (inet_pton(AF_INET6, text, halves) != 1)
		return false;
	*gid = (struct gid) { be64toh(halves[0]), be64toh(halves[1]) };
	return true;
}

bool gid_matches(const struct gid *wanted, const char *text)
{
	struct gid gid;

	return parse_gid(text, &gid) && gid.guid == wanted->guid &&
	       (!wanted->prefix || gid.prefix == wanted->prefix);
}

char *gid_text(const struct gid *gid)
{
	const __u64 halves[2] = { htobe64(gid->prefix), htobe64(gid->guid) };
	char text[INET6_ADDRSTRLEN];

	return text_of("%s", inet_ntop(AF_INET6, halves, text, sizeof(text)));
}

const char *short_gid(const char *text)
{
	struct gid gid;

	return parse_gid(text, &gid) ? gid_text(&gid) : text;
}

const char *option_value(const char *line, const char *name)
{
	char *rest = text_of("%s", line), *item;
	const char *value = NULL;

	while ((item = strsep(&rest, ",")))
		if (!strcasecmp(trim(strsep(&item, "=")), name) && item)
			value = trim(item);
	return value;
}

bool option_hex(const char *line, const char *name, __u64 *value)
{
	return parse_hex(option_value(line, name) ?: "", value);
}

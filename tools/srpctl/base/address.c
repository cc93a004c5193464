// SPDX-License-Identifier: GPL-2.0
#include <arpa/inet.h>
#include <endian.h>

#include "base/address.h"
#include "base/kernel.h"

#include <rdma/ib_text.h>

bool parse_hex(const char *text, __u64 *value)
{
	return ib_parse_id(text, value);
}

bool parse_gid(const char *text, struct gid *gid)
{
	u8 guid[8], bytes[16];

	if (ib_parse_guid(text, guid))
		*gid = (struct gid) { 0, get_unaligned_be64(guid) };
	else if (ib_parse_gid(text, bytes))
		*gid = (struct gid) { get_unaligned_be64(bytes), get_unaligned_be64(bytes + 8) };
	else
		return false;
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

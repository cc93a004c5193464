// SPDX-License-Identifier: GPL-2.0
/* The values of a portal's files, as administrators type them. */
#include <rdma/ib_text.h>

#include "parse.h"

/* srpctl is built with this file, and has none of the kernel's headers. */
#define ASSIGNED_SERVICE_IDS	0x02
#define PARTITION_MASK		0x7fff
#define MAX_UNICAST_LID		0xbfff
#define MAX_UNICAST_QPN		0xfffffe

static const char *const redirect_names[] = {
	[PORTAL_REDIRECT_PATH] = "path",
	[PORTAL_REDIRECT_LID] = "lid",
	[PORTAL_REDIRECT_GID] = "gid",
};

const char *portal_redirect_name(enum portal_redirect redirect)
{
	return redirect_names[redirect];
}

/*
 * The length in bytes of the white space character at @text, or 0. A no-break space and a
 * byte order mark count. isspace() will not do: it takes 0xa0, which can end a UTF-8
 * letter.
 */
static size_t portal_space_at(const char *text)
{
	if (!strncmp(text, "\xef\xbb\xbf", 3))
		return 3;
	if (!strncmp(text, "\xc2\xa0", 2))
		return 2;
	return *text && strchr(" \t\n\v\f\r", *text);
}

const char *portal_trim(char text[PORTAL_MAX_TEXT + 1], const char *page, size_t size)
{
	char *start = text, *end, *c;

	if (size > PORTAL_MAX_TEXT)
		return "longer than 256 bytes";
	if (memchr(page, '\0', size))
		return "it contains a NUL";
	memcpy(text, page, size);
	text[size] = '\0';
	while (portal_space_at(start))
		start += portal_space_at(start);
	for (c = start, end = start; *c; c += portal_space_at(c) ?: 1)
		if (!portal_space_at(c))
			end = c + 1;
	*end = '\0';
	memmove(text, start, end - start + 1);
	return NULL;
}

bool portal_means_auto(const char *text)
{
	return !strcasecmp(text, "auto");
}

const char *portal_parse_name(const char *text, char name[PORTAL_NAME_SIZE])
{
	const char *c;

	if (strlen(text) >= PORTAL_NAME_SIZE)
		return "a name has at most 63 characters";
	if (portal_means_auto(text))
		return "auto is not a name";
	for (c = text; *c; c++)
		if (*c == '/' || (u8)*c <= ' ' || *c == 0x7f)
			return "a name has no slashes, spaces or control characters";
	memset(name, 0, PORTAL_NAME_SIZE);
	memcpy(name, text, c - text);
	return NULL;
}

const char *portal_parse_group(const char *text, char group[PORTAL_NAME_SIZE])
{
	if (strcasecmp(text, "none"))
		return portal_parse_name(text, group);
	group[0] = '\0';
	return NULL;
}

const char *portal_parse_bool(const char *text, bool *value)
{
	return ib_parse_bool(text, value) ? NULL : "expected 0 or 1";
}

const char *portal_parse_enable(const char *text, bool *on, bool *wait)
{
	bool waits = !strcasecmp(text, "wait");

	if (portal_parse_bool(waits ? "1" : text, on))
		return "expected 0 or 1, or wait";
	*wait = waits;
	return NULL;
}

static const char *portal_parse_number(const char *text, u32 min, u32 max, u32 *value)
{
	u64 number;

	if (kstrtou64(text, ib_skip_0x(text) == text ? 10 : 16, &number))
		return "expected a decimal number, or a hexadecimal one after 0x";
	/* ibsrpdm, for one, prints LIDs in hexadecimal with zeroes in front. */
	if (text[0] == '0' && isdigit(text[1]) && number > 7)
		return "a leading 0 leaves the base unclear; drop it, or write 0x";
	if (number < min || number > max)
		return "out of range";
	*value = number;
	return NULL;
}

const char *portal_parse_port(const char *text, u32 *port)
{
	return portal_parse_number(text, 1, 254, port);
}

const char *portal_parse_qpn(const char *text, u32 *qpn)
{
	return portal_parse_number(text, 1, MAX_UNICAST_QPN, qpn);
}

const char *portal_parse_sl(const char *text, u8 *sl)
{
	u32 number = 0;
	const char *why = portal_parse_number(text, 0, 15, &number);

	if (!why)
		*sl = number;
	return why;
}

const char *portal_parse_redirect(const char *text, enum portal_redirect *redirect)
{
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(redirect_names); i++) {
		if (!strcasecmp(text, redirect_names[i])) {
			*redirect = i;
			return NULL;
		}
	}
	return "expected path, lid or gid";
}

const char *portal_parse_service_id(const char *text, u64 *id)
{
	u64 number;

	if (!ib_parse_id(text, &number))
		return "expected up to 16 hexadecimal digits";
	if (number >> 56 == ASSIGNED_SERVICE_IDS)
		return "the CM reserves service IDs that start with 0x02";
	*id = number;
	return NULL;
}

const char *portal_parse_pkey(const char *text, u16 *pkey)
{
	u16 number = 0;

	if (!portal_means_auto(text)) {
		if (kstrtou16(text, 16, &number))
			return "expected up to 4 hexadecimal digits, or auto";
		if (!(number & PARTITION_MASK))
			return "0x0000 and 0x8000 name no partition";
	}
	*pkey = number;
	return NULL;
}

const char *portal_parse_lid(const char *text, u16 *lid)
{
	const char *why = NULL;
	u32 number = 0;

	if (!portal_means_auto(text))
		why = portal_parse_number(text, 0, MAX_UNICAST_LID, &number);
	if (!why)
		*lid = number;
	return why;
}

const char *portal_parse_gid(const char *text, union ib_gid *gid)
{
	u8 guid[sizeof(u64)];
	union ib_gid parsed;

	if (ib_parse_guid(text, guid))
		return "that is a GUID; put the subnet prefix, usually fe80::, in front";
	if (!ib_parse_gid(text, parsed.raw))
		return "expected 32 hexadecimal digits, or the form of an IPv6 address";
	if (parsed.raw[0] == 0xff)
		return "that is a multicast GID";
	if (!get_unaligned_be64(parsed.raw + 8))
		return "its lower half, the port GUID, is zero";
	*gid = parsed;
	return NULL;
}

const char *portal_parse_initiator(const char *text, struct portal_initiator *initiator)
{
	struct portal_initiator parsed = {};

	if (ib_parse_guid(text, parsed.bytes))
		parsed.size = sizeof(u64);
	else if (ib_parse_gid(text, parsed.bytes))
		parsed.size = PORTAL_ID_SIZE;
	else
		return "expected a port GUID of 16 hexadecimal digits, or a port ID of 32";
	*initiator = parsed;
	return NULL;
}

// SPDX-License-Identifier: GPL-2.0
/* The values of a portal's files, as administrators type them. */
#include <rdma/ib_text.h>

#include "portal.h"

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
	strscpy_pad(name, text, PORTAL_NAME_SIZE);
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

const char *portal_parse_number(const char *text, u32 min, u32 max, u32 *value)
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

const char *portal_parse_service_id(const char *text, u64 *id)
{
	u64 number;

	if (!ib_parse_id(text, &number))
		return "expected up to 16 hexadecimal digits";
	if ((cpu_to_be64(number) & IB_SERVICE_ID_AGN_MASK) == IB_CM_ASSIGN_SERVICE_ID)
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
		if (!(number & IB_DEFAULT_PKEY_PARTIAL))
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
		why = portal_parse_number(text, 0, be16_to_cpu(IB_MULTICAST_LID_BASE) - 1, &number);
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
	if (!parsed.global.interface_id)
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

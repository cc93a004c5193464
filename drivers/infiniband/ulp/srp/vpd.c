// SPDX-License-Identifier: GPL-2.0
/* The pages are those of SPC-4, 7.8.6 and 7.8.17. */
#include <linux/jhash.h>

#include "lu.h"

#define HEADER_LEN	4	/* of a page, and of a designator */
#define NAME_HEAD	2
#define VENDOR_LEN	8
#define LIO_NAA		0x6001405	/* the first seven digits */

enum designator_type {
	TYPE_T10	= 0x1,
	TYPE_EUI	= 0x2,
	TYPE_NAA	= 0x3,
	TYPE_NAME	= 0x8,
	TYPE_UUID	= 0xa,
	TYPE_SERIAL	= 0x10,	/* not a designator, but page 0x80 */
	TYPE_LUN	= 0x11,	/* nor this: where a unit without a name was found */
};

/* The length of @text without the spaces and NULs that pad it. */
static size_t srp_unpadded(const u8 *text, size_t len)
{
	while (len && (text[len - 1] == ' ' || !text[len - 1]))
		len--;
	return len;
}

static void srp_add_name(struct srp_identity *identity, u8 type, const u8 *name, u8 len)
{
	u8 *to = identity->bytes + identity->len;

	if (!len || identity->len + NAME_HEAD + len > sizeof(identity->bytes))
		return;
	to[0] = type;
	to[1] = len;
	memcpy(to + NAME_HEAD, name, len);
	identity->len += NAME_HEAD + len;
}

static void srp_add_designator(struct srp_identity *identity, const u8 *designator)
{
	const u8 *name = designator + HEADER_LEN;
	u8 type = designator[1] & 0xf, len = designator[3];

	/* The others belong to a port or to the whole target. */
	if (designator[1] & 0x30)
		return;
	switch (type) {
	case TYPE_T10:
		if (srp_unpadded(name, len) > VENDOR_LEN)
			srp_add_name(identity, type, name, srp_unpadded(name, len));
		break;
	case TYPE_NAME:
		srp_add_name(identity, type, name, srp_unpadded(name, len));
		break;
	case TYPE_EUI:
	case TYPE_NAA:
	case TYPE_UUID:
		if (srp_unpadded(name, len))
			srp_add_name(identity, type, name, len);
		break;
	}
}

/**
 * srp_identity_parse() - read a logical unit's names from a VPD page
 * @identity: filled in
 * @page: SRP_VPD_DESIGNATORS or SRP_VPD_SERIAL
 * @data: untrusted
 * @len: how much of it came
 *
 * Return: 0, even if there is no name; -ENXIO if the target has no unit at this
 * LUN; or -EPROTO if this is not the page.
 */
int srp_identity_parse(struct srp_identity *identity, u8 page, const u8 *data, size_t len)
{
	size_t at = HEADER_LEN;

	identity->len = 0;
	if (len && data[0] >> 5)
		return -ENXIO;
	if (len < HEADER_LEN || data[1] != page)
		return -EPROTO;
	len = min_t(size_t, len, HEADER_LEN + get_unaligned_be16(data + 2));
	if (page == SRP_VPD_SERIAL) {
		srp_add_name(identity, TYPE_SERIAL, data + at,
			     srp_unpadded(data + at, min_t(size_t, len - at, U8_MAX)));
		return 0;
	}
	for (; at + HEADER_LEN <= len; at += HEADER_LEN + data[at + 3])
		if (at + HEADER_LEN + data[at + 3] <= len)
			srp_add_designator(identity, data + at);
	return 0;
}

/* What stands in for the identity of a unit that has none. */
void srp_identity_of_lun(struct srp_identity *identity, u64 id_ext, u64 ioc_guid, u64 lun)
{
	const u64 name[] = { id_ext, ioc_guid, lun };

	identity->len = 0;
	srp_add_name(identity, TYPE_LUN, (const u8 *)name, sizeof(name));
}

static const u8 *srp_next_name(const u8 *name)
{
	return name + NAME_HEAD + name[1];
}

/* Returns 1 if @identity has @name, -1 if it has only others of its type, and else 0. */
static int srp_find_name(const struct srp_identity *identity, const u8 *name)
{
	const u8 *other, *end = identity->bytes + identity->len;
	int found = 0;

	for (other = identity->bytes; other < end; other = srp_next_name(other)) {
		if (other[0] != name[0])
			continue;
		if (other[1] == name[1] && !memcmp(other + NAME_HEAD, name + NAME_HEAD, name[1]))
			return 1;
		found = -1;
	}
	return found;
}

/* A name that is unique by construction outranks one that holds a vendor and a model. */
static int srp_name_rank(const u8 *name)
{
	if (name[0] == TYPE_NAA || name[0] == TYPE_EUI || name[0] == TYPE_UUID)
		return 3;
	return name[0] == TYPE_NAME ? 2 : 1;
}

/*
 * LIO makes its NAA from only the hex digits of the serial, so different disks can have the same.
 * The whole serial ends its T10 designator, behind a colon. Returns its length, or 0 if not LIO.
 */
static size_t srp_lio_serial(const struct srp_identity *identity, const u8 **serial)
{
	const u8 *name, *end = identity->bytes + identity->len;
	bool lio = false;
	size_t len = 0;

	for (name = identity->bytes; name < end; name = srp_next_name(name)) {
		const u8 *text = name + NAME_HEAD, *at = text + name[1];

		if (name[0] == TYPE_NAA && name[1] >= 4)
			lio |= get_unaligned_be32(text) >> 4 == LIO_NAA;
		if (name[0] != TYPE_T10)
			continue;
		while (at > text && at[-1] != ':')
			at--;
		*serial = at;
		len = at > text ? text + name[1] - at : 0;
	}
	return lio ? len : 0;
}

/* New firmware may add, drop or change a weak name, so the strongest kind in common decides. */
bool srp_identity_matches(const struct srp_identity *known, const struct srp_identity *seen)
{
	const u8 *name, *end = known->bytes + known->len, *known_serial, *seen_serial;
	size_t known_len = srp_lio_serial(known, &known_serial);
	size_t seen_len = srp_lio_serial(seen, &seen_serial);
	bool equal = false;
	int rank = 0;

	for (name = known->bytes; name < end; name = srp_next_name(name)) {
		int found = srp_find_name(seen, name);

		if (!found || srp_name_rank(name) < rank)
			continue;
		equal = found > 0 && (equal || srp_name_rank(name) > rank);
		rank = srp_name_rank(name);
	}
	return equal && (!known_len || !seen_len ||
			 (known_len == seen_len && !memcmp(known_serial, seen_serial, seen_len)));
}

/* The same on all paths to a unit, in whatever order they list its names. */
u32 srp_identity_hash(const struct srp_identity *identity)
{
	const u8 *name, *end = identity->bytes + identity->len;
	u32 hash = 0;
	int rank = 0;

	for (name = identity->bytes; name < end; name = srp_next_name(name)) {
		/* Among the strongest names, nearly every target has an NAA. */
		int weight = srp_name_rank(name) + (name[0] == TYPE_NAA);
		u32 own = jhash(name, NAME_HEAD + name[1], 0);

		if (weight >= rank)
			hash = weight > rank ? own : min(hash, own);
		rank = max(rank, weight);
	}
	return hash;
}

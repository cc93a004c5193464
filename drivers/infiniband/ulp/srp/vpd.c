// SPDX-License-Identifier: GPL-2.0
/* The pages are those of SPC-4, 7.8.6 and 7.8.17. */
#include "lu.h"

#define HEADER_LEN	4	/* of a page, and of a designator */
#define NAME_HEAD	2
#define VENDOR_LEN	8

enum designator_type {
	TYPE_T10	= 0x1,
	TYPE_EUI	= 0x2,
	TYPE_NAA	= 0x3,
	TYPE_NAME	= 0x8,
	TYPE_UUID	= 0xa,
	TYPE_SERIAL	= 0x10,	/* not a designator, but page 0x80 */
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

/*
 * New firmware may add or drop a type of name. But one name in common is not
 * enough if another differs: LIO makes its NAA from only the hex digits of the serial.
 */
bool srp_identity_matches(const struct srp_identity *known, const struct srp_identity *seen)
{
	const u8 *name, *end = known->bytes + known->len;
	bool shared = false;

	for (name = known->bytes; name < end; name = srp_next_name(name)) {
		int found = srp_find_name(seen, name);

		if (found < 0)
			return false;
		shared |= found;
	}
	return shared;
}

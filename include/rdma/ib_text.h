/* SPDX-License-Identifier: GPL-2.0 */
/*
 * GUIDs, GIDs and booleans as administrators type them, and as the InfiniBand tools
 * print them. srpctl is built with this file too; see tools/srpctl/base/kernel.h.
 */
#ifndef IB_TEXT_H
#define IB_TEXT_H

#ifdef __KERNEL__
#include <linux/ctype.h>
#include <linux/inet.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include <rdma_compat.h>
#endif

static inline const char *ib_skip_0x(const char *text)
{
	return strncasecmp(text, "0x", 2) ? text : text + 2;
}

/* Two digits for every byte. Colons may stand between bytes. */
static inline bool __ib_parse_all_digits(const char *text, u8 *bytes, size_t size)
{
	size_t i;

	for (i = 0; i < size; i++, text += 2) {
		if (i && *text == ':')
			text++;
		if (!isxdigit(text[0]) || hex2bin(&bytes[i], text, 1))
			return false;
	}
	return !*text;
}

/* Groups of @width bytes, 1 or 2, between colons. They may lack their leading zeroes. */
static inline bool __ib_parse_groups(const char *text, u8 *bytes, size_t size, size_t width)
{
	unsigned int digits, value;
	size_t i;

	for (i = 0; i < size; i += width) {
		if (i && *text++ != ':')
			return false;
		for (digits = 0, value = 0; digits < 2 * width && hex_to_bin(*text) >= 0; digits++)
			value = value << 4 | hex_to_bin(*text++);
		if (!digits)
			return false;
		if (width == 2)
			bytes[i] = value >> 8;
		bytes[i + width - 1] = value;
	}
	return !*text;
}

/* As in 0x0002c903000a0b0c, 2:c903:a:b0c or 00:02:c9:03:00:0a:0b:0c. */
static inline bool ib_parse_guid(const char *text, u8 bytes[8])
{
	text = ib_skip_0x(text);
	return __ib_parse_all_digits(text, bytes, 8) || __ib_parse_groups(text, bytes, 8, 2);
}

/* A GUID, or a shorter hexadecimal number. Here eight short groups cannot mean a GID. */
static inline bool ib_parse_id(const char *text, u64 *id)
{
	u8 bytes[sizeof(*id)];

	if (!ib_parse_guid(text, bytes) && !__ib_parse_groups(ib_skip_0x(text), bytes, 8, 1))
		return !kstrtou64(text, 16, id);
	*id = get_unaligned_be64(bytes);
	return true;
}

/* All 32 digits, 16 bytes between colons, or the form of an IPv6 address. */
static inline bool ib_parse_gid(const char *text, u8 bytes[16])
{
	text = ib_skip_0x(text);
	return __ib_parse_all_digits(text, bytes, 16) || __ib_parse_groups(text, bytes, 16, 1) ||
	       in6_pton(text, -1, bytes, '\0', NULL) == 1;
}

/* Whole words only: kstrtobool() would take "10" or "never". */
static inline bool ib_parse_bool(const char *text, bool *value)
{
	static const char *const words[] = {
		"0", "1", "n", "y", "no", "yes", "off", "on", "false", "true",
	};
	size_t i;

	for (i = 0; i < ARRAY_SIZE(words); i++) {
		if (!strcasecmp(text, words[i])) {
			*value = i % 2;
			return true;
		}
	}
	return false;
}

#endif

// SPDX-License-Identifier: GPL-2.0
#include <endian.h>

#include "system/luns.h"
#include "system/scsi.h"

#define REPORT_LUNS	0xa0
#define HEADER_LEN	8
#define ENTRY_LEN	8
#define FIRST_LEN	4096U

static int by_number(const void *a, const void *b)
{
	return (*(const __u64 *)a > *(const __u64 *)b) - (*(const __u64 *)a < *(const __u64 *)b);
}

static __u64 whole_len(const __u8 *data)
{
	__u32 len;

	memcpy(&len, data, sizeof(len));
	return (__u64)be32toh(len) + HEADER_LEN;
}

/* @len is what has arrived. An empty list is not believed: some unit has just answered. */
struct luns parse_luns(const __u8 *data, size_t len)
{
	struct luns luns = {};

	if (len < HEADER_LEN || whole_len(data) > len || whole_len(data) % ENTRY_LEN)
		return luns;
	for (size_t at = HEADER_LEN; at < whole_len(data); at += ENTRY_LEN) {
		__u64 *number = APPEND(luns.numbers, luns.count);

		/* Four levels of 16 bits, of which Linux takes the first as the lowest. */
		for (size_t end = at + ENTRY_LEN; end > at; end -= 2)
			*number = *number << 16 | data[end - 2] << 8 | data[end - 1];
	}
	luns.complete = luns.count;
	if (luns.complete)
		qsort(luns.numbers, luns.count, sizeof(*luns.numbers), by_number);
	return luns;
}

/* Returns the bytes that have arrived, or 0. */
static size_t ask(const char *scsi_dir, __u8 *data, __u32 len)
{
	const __u8 cdb[12] = { REPORT_LUNS, [6] = len >> 24, len >> 16, len >> 8, len };

	return ask_unit(scsi_dir, cdb, sizeof(cdb), data, len).len;
}

struct luns ask_for_luns(const char *scsi_dir)
{
	static __u8 data[HEADER_LEN + MAX_LUNS * ENTRY_LEN];
	size_t len = ask(scsi_dir, data, FIRST_LEN);

	if (len == FIRST_LEN && whole_len(data) > len && whole_len(data) <= sizeof(data))
		len = ask(scsi_dir, data, whole_len(data));
	return parse_luns(data, len);
}

/* A unit that is gone need not answer, so ask each until one does. */
struct luns report_luns(const struct host *host)
{
	struct luns luns = {};

	for (char **unit = host_units(host); *unit && !luns.complete && host_is_live(host); unit++)
		luns = ask_for_luns(*unit);
	return luns;
}

bool surely_lacks(const struct luns *luns, const char *scsi_dir)
{
	__u64 number = strtoull(strrchr(scsi_dir, ':') + 1, NULL, 10);

	return luns->complete &&
	       !bsearch(&number, luns->numbers, luns->count, sizeof(number), by_number);
}

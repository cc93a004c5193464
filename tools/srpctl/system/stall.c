// SPDX-License-Identifier: GPL-2.0
#include "system/stall.h"

/* Reads and writes count apart, or a disk that still serves reads would hide a hung write. */
enum kind { WRITES, READS, ALL, KINDS };

static const char *const kind_names[KINDS] = { "write", "read", "request" };

/* The columns of a disk's file "stat". */
enum column { READS_DONE, WRITES_DONE = 4, IN_FLIGHT = 8, DISCARDS_DONE = 11, FLUSHES_DONE = 15 };

struct progress {
	bool waiting[KINDS];
	unsigned long long done[KINDS];
};

struct watch {
	struct disk disk;	/* a NULL node ends a list */
	struct progress first;	/* its @waiting is cleared for each kind that has moved since */
};

static unsigned long long column(const char *text, enum column index)
{
	char *rest = (char *)text;

	while (index--)
		strtoull(rest, &rest, 10);
	return strtoull(rest, NULL, 10);
}

static struct progress read_progress(const struct disk *disk)
{
	const char *stat = attribute(disk->dir, "stat"), *sent = attribute(disk->dir, "inflight");
	const unsigned long long reads = column(stat, READS_DONE);
	const unsigned long long writes = column(stat, WRITES_DONE) + column(stat, DISCARDS_DONE);

	return (struct progress) {
		.waiting = { column(sent, 1), column(sent, 0), column(stat, IN_FLIGHT) },
		.done = { writes, reads, writes + reads + column(stat, FLUSHES_DONE) },
	};
}

/* KINDS if there is none. */
static enum kind stalled_kind(const struct watch *watch)
{
	enum kind kind = WRITES;

	while (kind < KINDS && !watch->first.waiting[kind])
		kind++;
	return kind;
}

static bool all_have_moved(const void *watches)
{
	bool moved = true;

	for (struct watch *watch = (struct watch *)watches; watch->disk.node; watch++) {
		struct progress now;

		if (stalled_kind(watch) == KINDS)
			continue;
		now = read_progress(&watch->disk);
		for (enum kind kind = WRITES; kind < KINDS; kind++)
			if (!now.waiting[kind] || now.done[kind] != watch->first.done[kind])
				watch->first.waiting[kind] = false;
		moved &= stalled_kind(watch) == KINDS;
	}
	return moved;
}

struct stall *find_stalls(const struct host *host)
{
	size_t watch_count = 0, count = 0;
	struct watch *watches = NULL;
	struct stall *stalls = NULL;

	/* On a host that has no connection, waiting is no news. */
	for (; host->name; host++)
		if (host_is_live(host))
			for (const struct disk *disk = host_disks(host); disk->node; disk++)
				*APPEND(watches, watch_count) =
					(struct watch) { *disk, read_progress(disk) };
	APPEND(watches, watch_count);
	wait_until(all_have_moved, watches, STALL_SECONDS);
	for (const struct watch *watch = watches; watch->disk.node; watch++)
		if (stalled_kind(watch) != KINDS)
			*APPEND(stalls, count) =
				(struct stall) { watch->disk, kind_names[stalled_kind(watch)] };
	APPEND(stalls, count);
	return stalls;
}

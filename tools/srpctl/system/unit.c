// SPDX-License-Identifier: GPL-2.0
#include "base/kernel.h"
#include "output/output.h"
#include "system/scsi.h"
#include "system/unit.h"

static struct unit read_unit(const struct host *host, const char *dir, const char *type,
			     const char *node)
{
	const char *wwid = attribute(dir, "wwid");

	return (struct unit) {
		host, dir, strrchr(dir, ':') + 1, type, node, *wwid ? printable(wwid) : NULL
	};
}

static struct unit read_disk(const struct host *host, const struct disk *disk)
{
	struct unit unit = read_unit(host, disk->scsi_dir, "disk", disk->node);
	/* Not from the queue, whose files can wait for I/O that hangs. */
	const char *cache = attribute(unit.dir,
				      text_of("scsi_disk/%s/cache_type", last_part(unit.dir)));

	unit.block_dir = disk->dir;
	unit.bytes = disk_bytes(disk->dir);
	if (*cache && unit.bytes)
		unit.cache = str_has_prefix(cache, WRITE_BACK) ? WRITE_BACK : WRITE_THROUGH;
	return unit;
}

struct unit *read_units(const struct host *host)
{
	struct unit *units = NULL;
	size_t count = 0;

	for (; host->name; host++) {
		for (const struct disk *disk = host_disks(host); disk->node; disk++)
			*APPEND(units, count) = read_disk(host, disk);
		for (const struct tape_unit *tape = host_tape_units(host); tape->scsi_dir; tape++)
			*APPEND(units, count) =
				read_unit(host, tape->scsi_dir, tape->type, tape->node);
	}
	APPEND(units, count);
	return units;
}

const char *unit_name(const struct unit *unit)
{
	return unit->node ?: last_part(unit->dir);
}

bool is_fixed_disk(const struct unit *unit)
{
	return unit->block_dir && !equal(attribute(unit->block_dir, "removable"), "1");
}

const char *oldest_command_ms(const struct unit *unit)
{
	return read_attribute(unit->dir, "srp_oldest_command_ms");
}

/* One command can rightly take a tape drive hours. */
unsigned long stalled_seconds(const struct unit *unit)
{
	const unsigned long seconds = strtoul(oldest_command_ms(unit) ?: "", NULL, 10) / 1000;

	if (unit->block_dir && seconds >= STALL_SECONDS)
		return seconds;
	return unit->reply.silent ? STALL_SECONDS : 0;
}

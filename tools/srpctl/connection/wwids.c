// SPDX-License-Identifier: GPL-2.0
/* Each WWID is the text of a symbolic link, which is made whole or not at all. */
#include <limits.h>

#include "base/address.h"
#include "connection/wwids.h"

#define WWIDS "/var/lib/srpctl"

/* By the local port's GID, which outlasts a new name. Over IP the route may choose another port. */
static const char *link_of(const struct host *host, const struct disk *disk)
{
	return text_of(WWIDS "/%016llx,%016llx,%016llx,%s,%s,%s", host->id_ext, host->ioc_guid,
		       host->extension, host->address,
		       host->by_ip ? "" : short_gid(attribute(host->dir, "sgid")),
		       strrchr(disk->scsi_dir, ':') + 1);
}

/* The in-tree driver does not show enough to tell one path from another. */
static const char *wwid_of(const struct host *host, const struct disk *disk)
{
	return host->has_extension && host->address ? attribute(disk->scsi_dir, "wwid") : "";
}

const char *former_wwid(const struct host *host, const struct disk *disk)
{
	const char *wwid = wwid_of(host, disk);
	char former[PATH_MAX] = "";

	if (!*wwid || readlink(link_of(host, disk), former, sizeof(former) - 1) < 0)
		return NULL;
	return equal(former, wwid) ? NULL : text_of("%s", former);
}

/* Early in the boot there may be no /var to write to. srp-retry comes here again. */
void remember_disks(const struct host *host, bool accept)
{
	mkdir(WWIDS, 0755);
	for (const struct disk *disk = host_disks(host); disk->node; disk++) {
		const char *wwid = wwid_of(host, disk);

		if (accept && former_wwid(host, disk))
			unlink(link_of(host, disk));
		if (*wwid && symlink(wwid, link_of(host, disk)) && errno != EEXIST)
			return;
	}
}

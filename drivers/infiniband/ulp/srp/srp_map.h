/* SPDX-License-Identifier: GPL-2.0 */
/* Showing a command's memory to the target: copied, immediate, registered or by global rkey. */
#ifndef SRP_MAP_H
#define SRP_MAP_H

#include "srp_channel.h"

int srp_map_command(struct srp_channel *ch, struct srp_slot *slot);

static inline void srp_unmap_command(struct srp_channel *ch, struct srp_slot *slot)
{
	struct scsi_cmnd *scmd = slot->scmd;

	if (slot->mapped)
		ib_dma_unmap_sg(ch->device, scsi_sglist(scmd), scsi_sg_count(scmd),
				scmd->sc_data_direction);
	slot->mapped = false;
}

#endif

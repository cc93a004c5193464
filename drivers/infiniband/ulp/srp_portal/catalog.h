/* SPDX-License-Identifier: GPL-2.0 */
/* The attributes of Device Management (IBA 16.3.3), and a set of I/O controllers. */
#ifndef PORTAL_CATALOG_H
#define PORTAL_CATALOG_H

#include <linux/types.h>

#define DM_CLASS_VERSION	1
#define DM_IO_UNIT_INFO		0x0010
#define DM_CONTROLLER_PROFILE	0x0011
#define DM_SERVICE_ENTRIES	0x0012
#define DM_STATUS_NO_CONTROLLER	0x0100
#define DM_SERVICES_PER_MAD	4

enum dm_slot_state {
	DM_SLOT_EMPTY	= 0x0,
	DM_SLOT_PRESENT	= 0x1,
	DM_SLOT_NONE	= 0xf,
};

struct dm_unit_info {
	__be16 change_id;
	u8 slot_count;
	u8 flags;
	u8 slots[128];		/* four bits each, slot 1 first */
};

/* Only the fields that the portal looks at have names. It passes the rest on. */
struct dm_profile {
	__be64 guid;
	u8 identity_and_limits[44];
	u8 operations[2];
	u8 service_count;
	u8 reserved[9];
	u8 description[64];
};

struct dm_service {
	u8 name[40];
	__be64 id;
};

#define CATALOG_SLOTS		32
#define CATALOG_SERVICES	16

/* A slot is empty if its controller has no services. */
struct portal_controller {
	struct dm_profile profile;
	struct dm_service services[CATALOG_SERVICES];
};

struct portal_catalog {
	struct portal_controller slots[CATALOG_SLOTS];
};

/* Slots count from 1. */
static inline enum dm_slot_state dm_slot_state(const struct dm_unit_info *unit, unsigned int slot)
{
	return (unit->slots[(slot - 1) / 2] >> (slot % 2 ? 4 : 0)) & 0xf;
}

bool portal_catalog_is_empty(const struct portal_catalog *catalog);
bool portal_catalog_has(const struct portal_catalog *catalog, __be64 guid);
bool portal_catalog_offers(const struct portal_catalog *catalog, __be64 guid, __be64 id_ext);
int portal_catalog_add(struct portal_catalog *catalog, const struct dm_profile *profile,
		       const struct dm_service *service);
int portal_catalog_merge(struct portal_catalog *catalog, const struct portal_catalog *more);
bool portal_catalog_replace(struct portal_catalog *catalog, const struct portal_catalog *next);

void portal_catalog_get_unit(const struct portal_catalog *catalog, struct dm_unit_info *unit);
u16 portal_catalog_get_profile(const struct portal_catalog *catalog, u32 slot,
			       struct dm_profile *profile);
u16 portal_catalog_get_services(const struct portal_catalog *catalog, u32 attr_mod,
				struct dm_service *services);

#endif

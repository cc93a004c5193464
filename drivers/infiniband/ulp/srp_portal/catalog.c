// SPDX-License-Identifier: GPL-2.0
/* Sets of I/O controllers: what one back end offers, and what the portal advertises. */
#include <rdma/ib_mad.h>
#include <rdma_compat.h>

#include "catalog.h"

static_assert(sizeof(struct dm_profile) == 128);
static_assert(sizeof(struct dm_service) * DM_SERVICES_PER_MAD == IB_MGMT_DEVICE_DATA);

static bool portal_slot_is_used(const struct portal_controller *controller)
{
	return controller->profile.service_count;
}

static int portal_find_controller(const struct portal_catalog *catalog, __be64 guid)
{
	int i;

	for (i = 0; i < CATALOG_SLOTS; i++)
		if (portal_slot_is_used(&catalog->slots[i]) &&
		    catalog->slots[i].profile.guid == guid)
			return i;
	return -ENOENT;
}

/* The controller with this GUID or, failing that, an empty slot. */
static struct portal_controller *portal_find_slot(struct portal_catalog *catalog, __be64 guid)
{
	int i = portal_find_controller(catalog, guid);

	if (i >= 0)
		return &catalog->slots[i];
	for (i = 0; i < CATALOG_SLOTS; i++)
		if (!portal_slot_is_used(&catalog->slots[i]))
			return &catalog->slots[i];
	return NULL;
}

bool portal_catalog_is_empty(const struct portal_catalog *catalog)
{
	int i;

	for (i = 0; i < CATALOG_SLOTS; i++)
		if (portal_slot_is_used(&catalog->slots[i]))
			return false;
	return true;
}

bool portal_catalog_has(const struct portal_catalog *catalog, __be64 guid)
{
	return portal_find_controller(catalog, guid) >= 0;
}

/* An SRP service is named "SRP.T10:" and its id_ext. A name of another form matches any id_ext. */
static bool portal_service_matches(const struct dm_service *service, __be64 id_ext)
{
	static const char prefix[] = "SRP.T10:";
	const u8 *digits = service->name + strlen(prefix);
	u64 number = 0;
	int i;

	if (memcmp(service->name, prefix, strlen(prefix)))
		return true;
	for (i = 0; i < 2 * sizeof(number) && hex_to_bin(digits[i]) >= 0; i++)
		number = number << 4 | hex_to_bin(digits[i]);
	return !i || number == be64_to_cpu(id_ext);
}

/* Whether discovery would list this target port. */
bool portal_catalog_offers(const struct portal_catalog *catalog, __be64 guid, __be64 id_ext)
{
	int slot = portal_find_controller(catalog, guid), i;

	for (i = 0; slot >= 0 && i < catalog->slots[slot].profile.service_count; i++)
		if (portal_service_matches(&catalog->slots[slot].services[i], id_ext))
			return true;
	return false;
}

/*
 * Add one service of a controller, unless it is there already. A controller keeps the
 * profile with which it was first added.
 */
int portal_catalog_add(struct portal_catalog *catalog, const struct dm_profile *profile,
		       const struct dm_service *service)
{
	struct portal_controller *controller = portal_find_slot(catalog, profile->guid);
	unsigned int i;

	if (!controller)
		return -ENOSPC;
	if (!portal_slot_is_used(controller)) {
		controller->profile = *profile;
		controller->profile.service_count = 0;
	}
	for (i = 0; i < controller->profile.service_count; i++)
		if (!strncmp(controller->services[i].name, service->name, sizeof(service->name)))
			return 0;
	if (i == CATALOG_SERVICES)
		return -ENOSPC;
	controller->services[controller->profile.service_count++] = *service;
	return 0;
}

/* Add all of @more that fits. Returns -ENOSPC if something did not. */
int portal_catalog_merge(struct portal_catalog *catalog, const struct portal_catalog *more)
{
	const struct portal_controller *from;
	int i, err = 0;

	for (from = more->slots; from < more->slots + CATALOG_SLOTS; from++)
		for (i = 0; i < from->profile.service_count; i++)
			if (portal_catalog_add(catalog, &from->profile, &from->services[i]))
				err = -ENOSPC;
	return err;
}

/*
 * Give @catalog the contents of @next, and return whether that changed it. A controller
 * that stays keeps its slot, because an initiator may be part way through reading.
 */
bool portal_catalog_replace(struct portal_catalog *catalog, const struct portal_catalog *next)
{
	const struct portal_controller *from;
	struct portal_controller *to;
	bool changed = false;

	for (to = catalog->slots; to < catalog->slots + CATALOG_SLOTS; to++) {
		if (portal_slot_is_used(to) && !portal_catalog_has(next, to->profile.guid)) {
			memset(to, 0, sizeof(*to));
			changed = true;
		}
	}
	for (from = next->slots; from < next->slots + CATALOG_SLOTS; from++) {
		if (!portal_slot_is_used(from))
			continue;
		to = portal_find_slot(catalog, from->profile.guid);
		changed |= !!memcmp(to, from, sizeof(*to));
		*to = *from;
	}
	return changed;
}

void portal_catalog_get_unit(const struct portal_catalog *catalog, struct dm_unit_info *unit)
{
	int i;

	unit->slot_count = CATALOG_SLOTS;
	memset(unit->slots, DM_SLOT_NONE << 4 | DM_SLOT_NONE, sizeof(unit->slots));
	for (i = 0; i < CATALOG_SLOTS; i += 2)
		unit->slots[i / 2] = portal_slot_is_used(&catalog->slots[i]) << 4 |
				     portal_slot_is_used(&catalog->slots[i + 1]);
}

/* Answer a Get of IOControllerProfile. Returns a MAD status. */
u16 portal_catalog_get_profile(const struct portal_catalog *catalog, u32 slot,
			       struct dm_profile *profile)
{
	if (!slot || slot > CATALOG_SLOTS)
		return IB_MGMT_MAD_STATUS_INVALID_ATTRIB_VALUE;
	if (!portal_slot_is_used(&catalog->slots[slot - 1]))
		return DM_STATUS_NO_CONTROLLER;
	*profile = catalog->slots[slot - 1].profile;
	return IB_MGMT_MAD_STATUS_SUCCESS;
}

/* Answer a Get of ServiceEntries. Returns a MAD status. */
u16 portal_catalog_get_services(const struct portal_catalog *catalog, u32 attr_mod,
				struct dm_service *services)
{
	unsigned int slot = attr_mod >> 16, last = (attr_mod >> 8) & 0xff, first = attr_mod & 0xff;
	struct dm_profile profile;
	u16 status;

	status = portal_catalog_get_profile(catalog, slot, &profile);
	if (status)
		return status;
	if (first > last || last - first >= DM_SERVICES_PER_MAD || first >= profile.service_count)
		return IB_MGMT_MAD_STATUS_INVALID_ATTRIB_VALUE;
	last = min(last, profile.service_count - 1U);
	memcpy(services, &catalog->slots[slot - 1].services[first],
	       (last - first + 1) * sizeof(*services));
	return IB_MGMT_MAD_STATUS_SUCCESS;
}

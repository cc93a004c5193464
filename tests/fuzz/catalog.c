// SPDX-License-Identifier: GPL-2.0
/* Device Management: any attributes from back ends, and any requests from initiators. */
#include "../../drivers/infiniband/ulp/srp_portal/catalog.c"
#include "fuzz.h"

static void add(struct portal_catalog *catalog, struct input *input)
{
	struct dm_profile profile = { .service_count = TAKE(input, u8) };
	struct dm_service service = {};

	profile.guid = cpu_to_be64(TAKE(input, u8));
	/* A name need not end. */
	memset(service.name, TAKE(input, u8), sizeof(service.name));
	if (service.name[0] == 'S') {
		take_bytes(input, service.name, sizeof(service.name));
		memcpy(service.name, "SRP.T10:", 8);
	}
	if (!portal_catalog_add(catalog, &profile, &service))
		REQUIRE(portal_catalog_has(catalog, profile.guid));
	if (portal_catalog_offers(catalog, profile.guid, TAKE(input, __be64)))
		REQUIRE(portal_catalog_has(catalog, profile.guid));
}

static void ask(const struct portal_catalog *catalog, u32 attr_mod)
{
	struct dm_service services[DM_SERVICES_PER_MAD];
	struct dm_unit_info unit;
	struct dm_profile profile;

	portal_catalog_get_unit(catalog, &unit);
	if (!portal_catalog_get_profile(catalog, attr_mod, &profile))
		REQUIRE(profile.service_count && profile.service_count <= CATALOG_SERVICES);
	if (!portal_catalog_get_services(catalog, attr_mod, services))
		REQUIRE(dm_slot_state(&unit, attr_mod >> 16) == DM_SLOT_PRESENT);
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	struct portal_catalog *shown = calloc(1, sizeof(*shown)), *next = calloc(1, sizeof(*next));
	struct input input = { data, size };

	while (input.left) {
		switch (TAKE(&input, u8)) {
		case 0:
			portal_catalog_replace(shown, next);
			REQUIRE(!portal_catalog_replace(shown, next));
			memset(next, 0, sizeof(*next));
			break;
		case 1:
			portal_catalog_merge(next, shown);
			break;
		case 2:
			ask(shown, TAKE(&input, u32));
			break;
		default:
			add(next, &input);
		}
	}
	free(next);
	free(shown);
	return 0;
}

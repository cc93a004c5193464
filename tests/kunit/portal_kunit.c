// SPDX-License-Identifier: GPL-2.0
/* The portal's decisions, its catalog of controllers and its parsers. */
#include <kunit/test.h>

#include "../../drivers/infiniband/ulp/srp_portal/catalog.c"
#include "../../drivers/infiniband/ulp/srp_portal/parse.c"
#include "../../drivers/infiniband/ulp/srp_portal/policy.c"

#define BACKENDS	4
#define NOW		(100LL * NSEC_PER_SEC)
#define CONTROLLER	0x5e71

struct rig {
	struct srp_portal portal;
	struct portal_backend backends[BACKENDS];
	struct portal_rule rules[2];
	struct portal_catalog offer, other;
	char cause[PORTAL_CAUSE_SIZE];
};

static int add(struct portal_catalog *catalog, u64 guid, unsigned int service)
{
	struct dm_profile profile = { .guid = cpu_to_be64(guid), .service_count = 200 };
	struct dm_service entry = { .id = cpu_to_be64(service) };

	snprintf(entry.name, sizeof(entry.name), "SRP.T10:%016x", service);
	return portal_catalog_add(catalog, &profile, &entry);
}

/* Back ends "a" to "d", all found up just now. */
static int init(struct kunit *test)
{
	struct rig *rig = kunit_kzalloc(test, sizeof(*rig), GFP_KERNEL);
	int i;

	if (!rig)
		return -ENOMEM;
	test->priv = rig;
	INIT_LIST_HEAD(&rig->portal.backends);
	INIT_LIST_HEAD(&rig->portal.rules);
	INIT_LIST_HEAD(&rig->portal.pins);
	add(&rig->offer, CONTROLLER, 1);
	for (i = 0; i < BACKENDS; i++) {
		struct portal_backend *backend = &rig->backends[i];

		backend->item.ci_name = backend->item.ci_namebuf;
		backend->item.ci_name[0] = 'a' + i;
		backend->portal = &rig->portal;
		backend->serial = i + 1;
		backend->check = true;
		backend->to.gid.raw[15] = i + 1;
		backend->result = (struct portal_probe_result) { NOW, NOW, .catalog = &rig->offer };
		list_add_tail(&backend->node, &rig->portal.backends);
	}
	return 0;
}

static void finish(struct kunit *test)
{
	struct rig *rig = test->priv;

	if (rig)
		portal_unpin_all(&rig->portal);
}

static struct portal_login login_of(u64 guid)
{
	struct portal_login login = { .port_guid = cpu_to_be64(guid), .arrived = NOW };

	put_unaligned_be64(guid, login.nexus.initiator + 8);
	put_unaligned_be64(1, login.nexus.target);
	put_unaligned_be64(CONTROLLER, login.nexus.target + 8);
	return login;
}

/* The name of the back end, or '-'. */
static char choice(struct rig *rig, const struct portal_login *login)
{
	struct portal_max_age max_age = portal_max_age_at(&rig->portal, login->arrived);
	struct portal_backend *backend = portal_choose(&rig->portal, login, &max_age, rig->cause);

	return backend ? backend->item.ci_name[0] : '-';
}

static void hash_spreads_and_sticks(struct kunit *test)
{
	struct rig *rig = test->priv;
	int share[BACKENDS] = {}, i;

	for (i = 0; i < 400; i++) {
		struct portal_login login = login_of(0x0002c90300000000 + i);
		char before = choice(rig, &login), after;

		KUNIT_ASSERT_NE(test, before, '-');
		share[before - 'a']++;
		list_rotate_left(&rig->portal.backends);
		rig->backends[1].drain = true;
		after = choice(rig, &login);
		rig->backends[1].drain = false;
		KUNIT_ASSERT_NE(test, after, 'b');
		if (before != 'b')
			KUNIT_ASSERT_EQ(test, after, before);
	}
	for (i = 0; i < BACKENDS; i++)
		KUNIT_EXPECT_GT(test, share[i], 70);
}

static void port_id_then_guid_then_default_then_hash(struct kunit *test)
{
	struct portal_login login = login_of(0x11), stranger = login_of(0x12);
	struct rig *rig = test->priv;
	int i;

	portal_parse_initiator("0000000000000011", &rig->rules[0].initiator);
	strscpy(rig->rules[0].backend, "b", PORTAL_NAME_SIZE);
	portal_parse_initiator("::11", &rig->rules[1].initiator);
	strscpy(rig->rules[1].backend, "a", PORTAL_NAME_SIZE);
	for (i = 0; i < 2; i++)
		list_add_tail(&rig->rules[i].node, &rig->portal.rules);
	strscpy(rig->portal.default_backend, "c", PORTAL_NAME_SIZE);

	KUNIT_EXPECT_EQ(test, choice(rig, &stranger), 'c');
	KUNIT_EXPECT_EQ(test, choice(rig, &login), 'a');
	rig->backends[0].drain = true;
	KUNIT_EXPECT_EQ(test, choice(rig, &login), 'b');
	rig->backends[1].result.health = PORTAL_SILENT;
	KUNIT_EXPECT_EQ(test, choice(rig, &login), 'c');
	rig->backends[2].to.gid.raw[15] = 0;
	KUNIT_EXPECT_EQ(test, choice(rig, &login), 'd');
	rig->backends[3].result.catalog = &rig->other;
	KUNIT_EXPECT_EQ(test, choice(rig, &login), '-');
	/* I/O class 0xff00 has the controller's GUID in the other half. */
	add(&rig->other, 0x77, CONTROLLER);
	login.nexus.target[7] = 0x77;
	KUNIT_EXPECT_EQ(test, choice(rig, &login), 'd');
}

/* One letter for each back end, or a space for none. */
static void assign_groups(struct rig *rig, const char *letters)
{
	int i;

	for (i = 0; i < BACKENDS; i++) {
		rig->backends[i].group[0] = letters[i] == ' ' ? '\0' : letters[i];
		portal_regroup_pins(&rig->backends[i]);
	}
}

static void add_rule(struct rig *rig, const char *initiator, const char *backend)
{
	struct portal_rule *rule = &rig->rules[list_count_nodes(&rig->portal.rules)];

	rule->item.ci_name = "r";
	portal_parse_initiator(initiator, &rule->initiator);
	strscpy(rule->backend, backend, PORTAL_NAME_SIZE);
	list_add_tail(&rule->node, &rig->portal.rules);
}

static void set_down(struct rig *rig, char name, bool down)
{
	struct portal_backend *backend = &rig->backends[name - 'a'];

	backend->result.health = down ? PORTAL_SILENT : PORTAL_UP;
	swap(backend->result.catalog, backend->last_catalog);
}

static void rule_and_default_keep_to_their_group(struct kunit *test)
{
	struct portal_login login = login_of(0x11), stranger = login_of(0x12);
	struct rig *rig = test->priv;

	assign_groups(rig, "xxy ");
	add_rule(rig, "0000000000000011", "a");
	strscpy(rig->portal.default_backend, "c", PORTAL_NAME_SIZE);
	set_down(rig, 'a', true);
	KUNIT_EXPECT_EQ(test, choice(rig, &login), 'b');
	rig->backends[1].drain = true;
	KUNIT_EXPECT_EQ(test, choice(rig, &login), '-');
	KUNIT_EXPECT_NOT_NULL(test, strstr(rig->cause, "in group x"));
	KUNIT_EXPECT_EQ(test, choice(rig, &stranger), 'c');
	rig->backends[1].drain = false;
	set_down(rig, 'c', true);
	KUNIT_EXPECT_EQ(test, choice(rig, &stranger), '-');
	/* Those with no group are not equal to those with one. */
	strscpy(rig->portal.default_backend, "d", PORTAL_NAME_SIZE);
	set_down(rig, 'd', true);
	KUNIT_EXPECT_EQ(test, choice(rig, &stranger), '-');
}

static void failure_changes_no_group_of_the_hash(struct kunit *test)
{
	struct rig *rig = test->priv;
	int i;

	assign_groups(rig, "xxyy");
	for (i = 0; i < 40; i++) {
		struct portal_login login = login_of(i);
		char home = choice(rig, &login), twin = 'a' + ((home - 'a') ^ 1);

		KUNIT_ASSERT_NE(test, home, '-');
		set_down(rig, home, true);
		KUNIT_EXPECT_EQ(test, choice(rig, &login), twin);
		set_down(rig, twin, true);
		KUNIT_EXPECT_EQ(test, choice(rig, &login), '-');
		set_down(rig, home, false);
		set_down(rig, twin, false);
	}
}

static void only_a_rule_takes_an_initiator_out_of_its_group(struct kunit *test)
{
	struct portal_login login = login_of(0x11);
	struct rig *rig = test->priv;

	portal_pin(&rig->portal, &login, &rig->backends[0]);
	assign_groups(rig, "xxyy");
	strscpy(rig->portal.default_backend, "c", PORTAL_NAME_SIZE);
	list_del(&rig->backends[0].node);
	KUNIT_EXPECT_EQ(test, choice(rig, &login), 'b');
	list_del(&rig->backends[1].node);
	KUNIT_EXPECT_EQ(test, choice(rig, &login), '-');
	add_rule(rig, "::11", "a");
	KUNIT_EXPECT_EQ(test, choice(rig, &login), '-');
	add_rule(rig, "0000000000000011", "d");
	KUNIT_EXPECT_EQ(test, choice(rig, &login), 'd');
}

static void forgetting_a_group_spares_the_others(struct kunit *test)
{
	struct portal_login gone = login_of(0x11), stays = login_of(0x12);
	struct rig *rig = test->priv;

	assign_groups(rig, "xyzz");
	portal_pin(&rig->portal, &gone, &rig->backends[0]);
	portal_pin(&rig->portal, &stays, &rig->backends[1]);
	strscpy(rig->portal.default_backend, "c", PORTAL_NAME_SIZE);
	list_del(&rig->backends[0].node);
	list_del(&rig->backends[1].node);
	KUNIT_EXPECT_NULL(test, portal_forget_group(&rig->portal, "x"));
	KUNIT_EXPECT_EQ(test, choice(rig, &gone), 'c');
	KUNIT_EXPECT_EQ(test, choice(rig, &stays), '-');
	KUNIT_EXPECT_EQ(test, rig->portal.pin_count, 1);
}

static void strict_rule_refuses(struct kunit *test)
{
	struct portal_login login = login_of(0x11);
	struct rig *rig = test->priv;

	add_rule(rig, "::11", "a");
	rig->rules[0].strict = true;
	KUNIT_EXPECT_EQ(test, choice(rig, &login), 'a');
	rig->backends[0].drain = true;
	KUNIT_EXPECT_EQ(test, choice(rig, &login), '-');
	KUNIT_EXPECT_NOT_NULL(test, strstr(rig->cause, "rule r is strict"));
	list_del(&rig->backends[0].node);
	KUNIT_EXPECT_EQ(test, choice(rig, &login), '-');
	rig->rules[0].strict = false;
	KUNIT_EXPECT_NE(test, choice(rig, &login), '-');
}

static void id_ext_counts_and_other_targets_groups_do_not(struct kunit *test)
{
	struct portal_login login = login_of(0x11);
	struct rig *rig = test->priv;

	add(&rig->other, CONTROLLER, 0xab);
	rig->backends[3].result.catalog = &rig->other;
	assign_groups(rig, "xxxy");
	add_rule(rig, "::11", "a");
	set_down(rig, 'a', true);
	login.nexus.target[7] = 0xab;
	KUNIT_EXPECT_EQ(test, choice(rig, &login), 'd');
	login.nexus.target[7] = 0xac;
	KUNIT_EXPECT_EQ(test, choice(rig, &login), '-');
	strscpy(rig->other.slots[0].services[0].name, "SRP.T10:AC", 40);
	KUNIT_EXPECT_EQ(test, choice(rig, &login), 'd');
	strscpy(rig->other.slots[0].services[0].name, "Storage", 40);
	KUNIT_EXPECT_EQ(test, choice(rig, &login), 'd');
}

static bool needs_probe_after(const struct portal_backend *backend, int ms)
{
	struct portal_max_age max_age = portal_max_age_at(backend->portal, NOW + ms_to_ktime(ms));

	return portal_needs_probe(backend, NULL, &max_age);
}

static void probe_results_age(struct kunit *test)
{
	struct rig *rig = test->priv;
	struct portal_backend *backend = &rig->backends[0];

	KUNIT_EXPECT_FALSE(test, needs_probe_after(backend, 250));
	KUNIT_EXPECT_TRUE(test, needs_probe_after(backend, 251));
	/* It takes longer to go round many. */
	rig->portal.backend_count = PORTAL_MAX_BACKENDS;
	KUNIT_EXPECT_FALSE(test, needs_probe_after(backend, 4000));
	KUNIT_EXPECT_TRUE(test, needs_probe_after(backend, 4001));
	rig->portal.backend_count = BACKENDS;
	backend->result.health = PORTAL_SILENT;
	KUNIT_EXPECT_FALSE(test, needs_probe_after(backend, 6200));
	KUNIT_EXPECT_TRUE(test, needs_probe_after(backend, 6201));
	backend->result.began = PORTAL_NEVER;
	KUNIT_EXPECT_TRUE(test, needs_probe_after(backend, -100000));
	backend->check = false;
	KUNIT_EXPECT_FALSE(test, needs_probe_after(backend, 0));
	backend->redirect = PORTAL_REDIRECT_LID;
	KUNIT_EXPECT_TRUE(test, needs_probe_after(backend, 0));
	backend->to.lid = 5;
	KUNIT_EXPECT_FALSE(test, needs_probe_after(backend, 0));
}

static void further_channels_follow_the_first(struct kunit *test)
{
	struct portal_login first = login_of(1), further = login_of(1), stranger = login_of(2);
	struct rig *rig = test->priv;

	further.multichannel = true;
	stranger.multichannel = true;
	strscpy(rig->portal.default_backend, "b", PORTAL_NAME_SIZE);
	portal_pin(&rig->portal, &first, &rig->backends[0]);
	rig->backends[0].drain = true;
	KUNIT_EXPECT_EQ(test, choice(rig, &further), 'a');
	KUNIT_EXPECT_EQ(test, choice(rig, &first), 'b');
	KUNIT_EXPECT_EQ(test, choice(rig, &stranger), 'b');
	rig->backends[0].result.health = PORTAL_SILENT;
	KUNIT_EXPECT_EQ(test, choice(rig, &further), '-');

	/* An initiator that always sets the flag is not held for ever. */
	further.arrived += PORTAL_PIN_NS - 1;
	KUNIT_EXPECT_EQ(test, choice(rig, &further), 'a');
	portal_pin(&rig->portal, &further, &rig->backends[0]);
	further.arrived++;
	KUNIT_EXPECT_EQ(test, choice(rig, &further), 'b');
}

static void pins_are_bounded(struct kunit *test)
{
	struct rig *rig = test->priv;
	struct portal_login login;
	int i;

	/* As if all but three places were taken. */
	rig->portal.pin_count = PORTAL_MAX_PINS - 3;
	for (i = 0; i < 10; i++) {
		login = login_of(i);
		portal_pin(&rig->portal, &login, &rig->backends[0]);
	}
	KUNIT_EXPECT_EQ(test, list_count_nodes(&rig->portal.pins), 3);
	KUNIT_EXPECT_NOT_NULL(test, portal_find_pin(&rig->portal, &login.nexus));
	login = login_of(6);
	KUNIT_EXPECT_NULL(test, portal_find_pin(&rig->portal, &login.nexus));
}

static void controllers_merge_and_keep_their_slots(struct kunit *test)
{
	struct rig *rig = test->priv;
	struct portal_catalog *shown = &rig->portal.catalog;
	struct dm_unit_info unit;

	add(&rig->other, 0x77, 1);
	add(&rig->other, CONTROLLER, 1);
	add(&rig->other, CONTROLLER, 2);
	KUNIT_EXPECT_TRUE(test, portal_catalog_replace(shown, &rig->other));
	KUNIT_EXPECT_TRUE(test, portal_catalog_replace(shown, &rig->offer));
	KUNIT_EXPECT_FALSE(test, portal_catalog_replace(shown, &rig->offer));
	portal_catalog_get_unit(shown, &unit);
	KUNIT_EXPECT_EQ(test, unit.slots[0], 0x01);
	KUNIT_EXPECT_EQ(test, dm_slot_state(&unit, 2), DM_SLOT_PRESENT);
	KUNIT_EXPECT_EQ(test, dm_slot_state(&unit, CATALOG_SLOTS), DM_SLOT_EMPTY);
	KUNIT_EXPECT_EQ(test, dm_slot_state(&unit, CATALOG_SLOTS + 1), DM_SLOT_NONE);

	KUNIT_EXPECT_EQ(test, portal_catalog_merge(&rig->offer, &rig->other), 0);
	KUNIT_EXPECT_EQ(test, rig->offer.slots[0].profile.service_count, 2);
	KUNIT_EXPECT_TRUE(test, portal_catalog_has(&rig->offer, cpu_to_be64(0x77)));
}

static void catalog_is_bounded(struct kunit *test)
{
	struct rig *rig = test->priv;
	int i;

	for (i = 0; i <= CATALOG_SLOTS; i++)
		KUNIT_EXPECT_EQ(test, add(&rig->other, i, 0), i < CATALOG_SLOTS ? 0 : -ENOSPC);
	for (i = 0; i <= CATALOG_SERVICES; i++)
		KUNIT_EXPECT_EQ(test, add(&rig->other, 0, i), i < CATALOG_SERVICES ? 0 : -ENOSPC);
	KUNIT_EXPECT_EQ(test, portal_catalog_merge(&rig->offer, &rig->other), -ENOSPC);
	portal_catalog_replace(&rig->portal.catalog, &rig->offer);
	KUNIT_EXPECT_TRUE(test, portal_catalog_replace(&rig->portal.catalog, &rig->other));
}

static void service_entry_ranges(struct kunit *test)
{
	static const u32 invalid[] = { 0x000000, 0x210000, 0x010001, 0x010400, 0x010606, 0x01ffff };
	struct dm_service got[DM_SERVICES_PER_MAD] = {};
	struct rig *rig = test->priv;
	int i;

	for (i = 2; i <= 6; i++)
		add(&rig->offer, CONTROLLER, i);
	for (i = 0; i < ARRAY_SIZE(invalid); i++)
		KUNIT_EXPECT_EQ(test, portal_catalog_get_services(&rig->offer, invalid[i], got),
				0x001c);
	KUNIT_EXPECT_EQ(test, portal_catalog_get_services(&rig->offer, 0x020000, got), 0x0100);
	KUNIT_EXPECT_EQ(test, portal_catalog_get_services(&rig->offer, 0x010704, got), 0);
	KUNIT_EXPECT_STREQ(test, (char *)got[0].name, "SRP.T10:0000000000000005");
	KUNIT_EXPECT_EQ(test, be64_to_cpu(got[1].id), 6);
	KUNIT_EXPECT_EQ(test, be64_to_cpu(got[2].id), 0);
}

static void gids_as_typed(struct kunit *test)
{
	static const char *const good[] = {
		"fe800000000000000002c903000a0b0c", "0XFE800000000000000002C903000A0B0C",
		"fe80:0000:0000:0000:0002:c903:000a:0b0c", "FE80::2:c903:a:b0c",
		"fe:80:00:00:00:00:00:00:00:02:c9:03:00:0a:0b:0c",
	};
	static const char *const bad[] = {
		"", "0x", "fe80::", "ff12::1", "0002c903000a0b0c", "fe80::1 x", "fe80:::1",
		"fe800000000000000002c903000a0b0", "fe800000000000000002c903000a0b0c0",
		"fe80::1\nfe80::2",
	};
	union ib_gid gid;
	int i;

	for (i = 0; i < ARRAY_SIZE(good); i++) {
		memset(&gid, 0, sizeof(gid));
		KUNIT_EXPECT_NULL_MSG(test, portal_parse_gid(good[i], &gid), "%s", good[i]);
		KUNIT_EXPECT_EQ(test, be64_to_cpu(gid.global.subnet_prefix), 0xfe80ULL << 48);
		KUNIT_EXPECT_EQ(test, be64_to_cpu(gid.global.interface_id), 0x0002c903000a0b0c);
	}
	for (i = 0; i < ARRAY_SIZE(bad); i++)
		KUNIT_EXPECT_NOT_NULL_MSG(test, portal_parse_gid(bad[i], &gid), "%s", bad[i]);
	KUNIT_EXPECT_EQ(test, be64_to_cpu(gid.global.interface_id), 0x0002c903000a0b0c);
}

static void only_white_space_is_trimmed(struct kunit *test)
{
	static const char *const typed[] = {
		"voil\xc3\xa0", " \tvoil\xc3\xa0\r\n", "\xef\xbb\xbfvoil\xc3\xa0\xc2\xa0\n",
	};
	char text[PORTAL_MAX_TEXT + 1];
	int i;

	for (i = 0; i < ARRAY_SIZE(typed); i++) {
		KUNIT_ASSERT_NULL(test, portal_trim(text, typed[i], strlen(typed[i])));
		KUNIT_EXPECT_STREQ(test, text, typed[0]);
	}
}

/* The value that a parser gives, or -1 if it refuses. */
#define PARSED(parser, type, text) ({ type value__; parser(text, &value__) ? -1LL : value__; })

static void numbers_as_typed(struct kunit *test)
{
	KUNIT_EXPECT_EQ(test, PARSED(portal_parse_lid, u16, "16"), 16);
	KUNIT_EXPECT_EQ(test, PARSED(portal_parse_lid, u16, "0XbFFF"), 0xbfff);
	KUNIT_EXPECT_EQ(test, PARSED(portal_parse_lid, u16, "0005"), 5);
	KUNIT_EXPECT_EQ(test, PARSED(portal_parse_lid, u16, "Auto"), 0);
	KUNIT_EXPECT_EQ(test, PARSED(portal_parse_lid, u16, "0010"), -1);
	KUNIT_EXPECT_EQ(test, PARSED(portal_parse_lid, u16, "0xc000"), -1);
	KUNIT_EXPECT_EQ(test, PARSED(portal_parse_lid, u16, "4294967297"), -1);
	KUNIT_EXPECT_EQ(test, PARSED(portal_parse_lid, u16, "-1"), -1);
	KUNIT_EXPECT_EQ(test, PARSED(portal_parse_pkey, u16, "8001"), 0x8001);
	KUNIT_EXPECT_EQ(test, PARSED(portal_parse_pkey, u16, "0x7FFF"), 0x7fff);
	KUNIT_EXPECT_EQ(test, PARSED(portal_parse_pkey, u16, "8000"), -1);
	KUNIT_EXPECT_EQ(test, PARSED(portal_parse_pkey, u16, "65535"), -1);
	KUNIT_EXPECT_EQ(test, PARSED(portal_parse_service_id, u64, "0002:C903:0000:0001"),
			0x0002c90300000001);
	KUNIT_EXPECT_EQ(test, PARSED(portal_parse_service_id, u64, "0x10"), 16);
	KUNIT_EXPECT_EQ(test, PARSED(portal_parse_service_id, u64, "0200000000000001"), -1);
	KUNIT_EXPECT_EQ(test, PARSED(portal_parse_service_id, u64, "10002c90300000001"), -1);
	KUNIT_EXPECT_EQ(test, PARSED(portal_parse_bool, bool, "On"), 1);
	KUNIT_EXPECT_EQ(test, PARSED(portal_parse_bool, bool, "N"), 0);
	KUNIT_EXPECT_EQ(test, PARSED(portal_parse_bool, bool, "10"), -1);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(hash_spreads_and_sticks),
	KUNIT_CASE(port_id_then_guid_then_default_then_hash),
	KUNIT_CASE(rule_and_default_keep_to_their_group),
	KUNIT_CASE(failure_changes_no_group_of_the_hash),
	KUNIT_CASE(only_a_rule_takes_an_initiator_out_of_its_group),
	KUNIT_CASE(forgetting_a_group_spares_the_others),
	KUNIT_CASE(strict_rule_refuses),
	KUNIT_CASE(id_ext_counts_and_other_targets_groups_do_not),
	KUNIT_CASE(probe_results_age),
	KUNIT_CASE(further_channels_follow_the_first),
	KUNIT_CASE(pins_are_bounded),
	KUNIT_CASE(controllers_merge_and_keep_their_slots),
	KUNIT_CASE(catalog_is_bounded),
	KUNIT_CASE(service_entry_ranges),
	KUNIT_CASE(gids_as_typed),
	KUNIT_CASE(only_white_space_is_trimmed),
	KUNIT_CASE(numbers_as_typed),
	{}
};

static struct kunit_suite suite = {
	.name = "portal", .init = init, .exit = finish, .test_cases = cases,
};

kunit_test_suite(suite);

MODULE_DESCRIPTION("KUnit tests for ib_srp_portal");
MODULE_LICENSE("GPL");

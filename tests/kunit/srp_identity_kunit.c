// SPDX-License-Identifier: GPL-2.0
#include <kunit/test.h>
#include <linux/prandom.h>

#include "../../drivers/infiniband/ulp/srp/vpd.c"

/* Designators, as on the wire. */
#define NAA(last)	"\x01\x03\x00\x08\x60\x01\x40\x5a\xbc\xde\xf0" last
#define EUI		"\x01\x02\x00\x08\x00\x02\xc9\x03\x00\x0a\x0b\x0c"
#define T10(serial)	"\x02\x01\x00\x0cLIO-ORG " serial
#define LIO(model, serial) "\x02\x01\x00\x0c" model ":" serial
#define NAME		"\x03\x08\x00\x08iqn.x\0\0\0"
#define UUID		"\x01\x0a\x00\x12\x10\x00ghijklmnopqrstuv"
#define VENDOR_ONLY	"\x02\x01\x00\x09LIO-ORG \0"
#define ZERO_NAA	"\x01\x03\x00\x08\0\0\0\0\0\0\0\0"
#define PORT(last)	"\x41\x93\x00\x08\x50\x01\x40\x5a\xbc\xde\xf0" last
#define TARGET		"\x43\xa8\x00\x04tgt\0"
#define LU_GROUP	"\x01\x06\x00\x04\0\0\0\1"

#define BODY(text)	{ text, sizeof(text) - 1 }

struct body {
	const char *bytes;
	size_t len;
};

static struct srp_identity known, seen;

static int parse(struct srp_identity *identity, u8 page, const struct body *body)
{
	u8 data[128] = { 0, page, 0, body->len };

	memcpy(data + 4, body->bytes, body->len);
	return srp_identity_parse(identity, page, data, 4 + body->len);
}

static void which_pages_name_a_unit(struct kunit *test)
{
	static const struct {
		u8 page;
		struct body body;
		bool named;
	} pages[] = {
		{ 0x83, BODY(NAA("a")), true },
		{ 0x83, BODY(EUI), true },
		{ 0x83, BODY(UUID), true },
		{ 0x83, BODY(NAME), true },
		{ 0x83, BODY(PORT("a") T10("abcd")), true },
		{ 0x83, BODY(VENDOR_ONLY LU_GROUP PORT("a") TARGET) },
		{ 0x83, BODY(T10("    ") ZERO_NAA) },
		{ 0x83, BODY("\x01\x03\x00\x08short") },
		{ 0x83, BODY("") },
		{ 0x80, BODY("  7\0"), true },
		{ 0x80, BODY("    \0") },
		{ 0x80, BODY("") },
	};
	int i;

	for (i = 0; i < ARRAY_SIZE(pages); i++) {
		KUNIT_EXPECT_EQ_MSG(test, parse(&known, pages[i].page, &pages[i].body), 0, "%d", i);
		KUNIT_EXPECT_EQ_MSG(test, known.len > 0, pages[i].named, "%d", i);
	}
}

static void which_pages_match(struct kunit *test)
{
	static const struct {
		u8 page;
		struct body known, seen;
		bool same;
	} pairs[] = {
		{ 0x83, BODY(NAA("a") PORT("a")), BODY(PORT("b") TARGET NAA("a")), true },
		{ 0x83, BODY(NAA("a") T10("abcd")), BODY(T10("abcd") NAA("a")), true },
		{ 0x83, BODY(NAA("a")), BODY(NAA("a") EUI), true },
		{ 0x83, BODY(NAA("a") EUI), BODY(NAA("a")), true },
		{ 0x83, BODY(NAA("a") PORT("a")), BODY(NAA("b") PORT("a")) },
		{ 0x83, BODY(NAA("a") T10("abcx")), BODY(NAA("a") T10("abcy")), true },
		{ 0x83, BODY(NAA("a") T10("abcd")), BODY(T10("abcd") NAA("b")) },
		{ 0x83, BODY(T10("abcx") NAME), BODY(T10("abcy") NAME), true },
		{ 0x83, BODY(NAA("a") T10("abcx")), BODY(T10("abcy")) },
		{ 0x83, BODY(NAA("a") LIO("OLDSTACKm", "ax")),
		  BODY(NAA("a") LIO("NEWSTACKn", "ax")), true },
		/* LIO makes the same NAA of these two serials. */
		{ 0x83, BODY(NAA("a") LIO("LIO-ORG m", "ax")),
		  BODY(NAA("a") LIO("LIO-ORG m", "ay")) },
		{ 0x83, BODY(NAA("a") NAA("b")), BODY(NAA("a") NAA("c")) },
		{ 0x83, BODY(NAA("a")), BODY(EUI) },
		{ 0x83, BODY(NAA("a")), BODY(VENDOR_ONLY) },
		{ 0x80, BODY("serial\0"), BODY("serial  "), true },
		{ 0x80, BODY("serial"), BODY("serial2") },
	};
	int i;

	for (i = 0; i < ARRAY_SIZE(pairs); i++) {
		parse(&known, pairs[i].page, &pairs[i].known);
		parse(&seen, pairs[i].page, &pairs[i].seen);
		KUNIT_EXPECT_EQ_MSG(test, srp_identity_matches(&known, &seen), pairs[i].same,
				    "%d", i);
	}
	parse(&known, 0x83, &pairs[1].known);
	parse(&seen, 0x83, &pairs[2].seen);
	KUNIT_EXPECT_EQ(test, srp_identity_hash(&known), srp_identity_hash(&seen));
}

static void no_unit_and_no_page(struct kunit *test)
{
	KUNIT_EXPECT_EQ(test, srp_identity_parse(&seen, 0x83, "\x7f\x83\0\0", 4), -ENXIO);
	KUNIT_EXPECT_EQ(test, srp_identity_parse(&seen, 0x83, "\x20\x83\0\0", 4), -ENXIO);
	KUNIT_EXPECT_EQ(test, srp_identity_parse(&seen, 0x83, "\0\0\0\0", 4), -EPROTO);
	KUNIT_EXPECT_EQ(test, srp_identity_parse(&seen, 0x83, "\0\x83\0", 3), -EPROTO);
}

/* Each page has a buffer of its own length, so KASAN sees any overrun. */
static void random_pages_match_themselves(struct kunit *test)
{
	struct rnd_state seed;
	int i, at, named = 0;

	prandom_seed_state(&seed, 83);
	for (i = 0; i < 2000; i++) {
		size_t len = 4 + prandom_u32_state(&seed) % 1200;
		u8 *data = kmalloc(len, GFP_KERNEL);

		KUNIT_ASSERT_NOT_NULL(test, data);
		prandom_bytes_state(&seed, data, len);
		for (at = 5; at < len; at += 4)
			data[at] &= 0xf;
		data[0] = 0;
		data[1] = i % 8 ? 0x83 : 0x80;
		KUNIT_EXPECT_EQ(test, srp_identity_parse(&known, data[1], data, len), 0);
		KUNIT_EXPECT_EQ(test, srp_identity_matches(&known, &known), known.len > 0);
		named += known.len > 0;
		kfree(data);
	}
	KUNIT_EXPECT_GT(test, named, 500);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(which_pages_name_a_unit),
	KUNIT_CASE(which_pages_match),
	KUNIT_CASE(no_unit_and_no_page),
	KUNIT_CASE(random_pages_match_themselves),
	{}
};

static struct kunit_suite suite = { .name = "srp_identity", .test_cases = cases };
kunit_test_suite(suite);

MODULE_DESCRIPTION("Tests of how the SRP initiator tells logical units apart");
MODULE_LICENSE("GPL");

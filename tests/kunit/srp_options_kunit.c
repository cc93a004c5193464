// SPDX-License-Identifier: GPL-2.0
#include <kunit/test.h>
#include <linux/in6.h>
#include <linux/prandom.h>
#include <net/net_namespace.h>

#include "../../drivers/infiniband/ulp/srp/options.c"

#define IDS	"id_ext=1,ioc_guid=2,"
#define CLEAN	"id_ext=0002c903000a0b0c,ioc_guid=0002c903000a0b0d," \
		"dgid=fe800000000000000002c903000a0b0e,pkey=ffff,service_id=abcdef"

static const struct srp_params params = {
	.cmd_sg_entries = 12,
	.reconnect_delay = 10,
	.fast_io_fail_tmo = 15,
	.dev_loss_tmo = 600,
	.keepalive_ms = SRP_KEEPALIVE_AUTO,
	.write_grace_ms = 1234,
};

static char message[SRP_MESSAGE_LEN];

static int parse(struct srp_options *options, const char *line)
{
	char *text = kstrdup(line, GFP_KERNEL);
	int err = text ? srp_parse_options(options, text, &params, &init_net, message) : -ENOMEM;

	kfree(text);
	return err;
}

static void line_of_ibsrpdm_and_defaults(struct kunit *test)
{
	struct srp_options o;

	KUNIT_ASSERT_EQ(test, parse(&o, CLEAN "\n"), 0);
	KUNIT_EXPECT_EQ(test, o.id_ext, 0x0002c903000a0b0c);
	KUNIT_EXPECT_EQ(test, o.ioc_guid, 0x0002c903000a0b0d);
	KUNIT_EXPECT_EQ(test, be64_to_cpu(o.dgid.global.subnet_prefix), 0xfe80000000000000);
	KUNIT_EXPECT_EQ(test, be64_to_cpu(o.dgid.global.interface_id), 0x0002c903000a0b0e);
	KUNIT_EXPECT_EQ(test, o.pkey, 0xffff);
	KUNIT_EXPECT_EQ(test, o.service_id, 0xabcdef);
	KUNIT_EXPECT_EQ(test, o.io_class, 0x100);
	KUNIT_EXPECT_EQ(test, o.max_sect, 1024);
	KUNIT_EXPECT_EQ(test, o.queue_size, 62);
	KUNIT_EXPECT_EQ(test, o.cmd_sg_entries, 12);
	KUNIT_EXPECT_EQ(test, o.tl_retry_count, 7);
	KUNIT_EXPECT_EQ(test, o.keepalive_ms, 5000);
	KUNIT_EXPECT_EQ(test, o.write_grace_ms, 1234);
	KUNIT_EXPECT_EQ(test, o.write_fence, SRP_FENCE_OVERLAP);
	KUNIT_EXPECT_FALSE(test, srp_uses_rdma_cm(&o));
}

static void only_a_number_runs_the_keepalive_under_io(struct kunit *test)
{
	struct srp_options o;

	KUNIT_EXPECT_TRUE(test, !parse(&o, CLEAN ",ack_timeout_ms=60") && !o.keepalive_under_io);
	KUNIT_EXPECT_TRUE(test, !parse(&o, CLEAN ",keepalive_ms=Auto") && !o.keepalive_under_io);
	KUNIT_EXPECT_EQ(test, o.keepalive_ms, 5000);
	KUNIT_EXPECT_TRUE(test, !parse(&o, CLEAN ",keepalive_ms=5000") && o.keepalive_under_io);
}

static void module_parameters_give_the_defaults(struct kunit *test)
{
	const struct srp_params quick = { .keepalive_ms = 200, .ack_timeout_ms = 60 };
	char plain[] = CLEAN, off[] = CLEAN ",keepalive_ms=0,ack_timeout_ms=0";
	struct srp_options o;

	KUNIT_ASSERT_EQ(test, srp_parse_options(&o, plain, &quick, &init_net, message), 0);
	KUNIT_EXPECT_TRUE(test, o.keepalive_under_io && o.keepalive_ms == 200 &&
			  o.ack_timeout_ms == 60);
	KUNIT_ASSERT_EQ(test, srp_parse_options(&o, off, &quick, &init_net, message), 0);
	KUNIT_EXPECT_FALSE(test, o.keepalive_under_io);
}

static void timers_are_checked_together(struct kunit *test)
{
	struct srp_options o;

	KUNIT_EXPECT_TRUE(test, !parse(&o, CLEAN) && !o.has_timeouts);
	KUNIT_ASSERT_EQ(test, parse(&o, CLEAN ",dev_loss_tmo=5,fast_io_fail_tmo = OFF"), 0);
	KUNIT_EXPECT_TRUE(test, o.has_timeouts);
	KUNIT_EXPECT_EQ(test, o.reconnect_delay, 10);
	KUNIT_EXPECT_EQ(test, o.fast_io_fail_tmo, -1);
	KUNIT_EXPECT_EQ(test, o.dev_loss_tmo, 5);
	KUNIT_EXPECT_EQ(test, parse(&o, CLEAN ",dev_loss_tmo=5"), -EINVAL);
	KUNIT_EXPECT_STREQ(test, message, "the timers do not fit: " SRP_TIMEOUT_RULES);
	KUNIT_EXPECT_EQ(test, parse(&o, CLEAN ",reconnect_delay=0"), -EINVAL);
	KUNIT_EXPECT_EQ(test, parse(&o, CLEAN ",reconnect_delay=soon"), -EINVAL);
}

static void write_options(struct kunit *test)
{
	struct srp_options o;

	KUNIT_ASSERT_EQ(test, parse(&o, CLEAN ", Write_Fence = ORDERED\r\nwrite_grace_ms=0"), 0);
	KUNIT_EXPECT_EQ(test, o.write_fence, SRP_FENCE_ORDERED);
	KUNIT_EXPECT_EQ(test, o.write_grace_ms, 0);
	KUNIT_ASSERT_EQ(test, parse(&o, CLEAN ",write_fence=ordered,write_fence=Off"), 0);
	KUNIT_EXPECT_EQ(test, o.write_fence, SRP_FENCE_NONE);
	KUNIT_EXPECT_EQ(test, parse(&o, CLEAN ",write_fence=1"), -EINVAL);
	KUNIT_EXPECT_STREQ(test, message,
			   "bad value '1' for write_fence: expected overlap, none or ordered");
	KUNIT_EXPECT_EQ(test, parse(&o, CLEAN ",write_grace_ms=600001"), -EINVAL);
}

static void every_option_lands_in_its_field(struct kunit *test)
{
	static const char line[] =
		CLEAN ",initiator_ext=a,io_class=ff00,max_sect=0x100\n"
		"queue_size=010,max_cmd_per_lun=3,target_can_queue=4,cmd_sg_entries=255\n"
		"sg_tablesize=2048,allow_ext_sg=-7,ch_count=5,poll_queues=6,comp_vector=7\n"
		"tl_retry_count=2,max_it_iu_size=9,ack_timeout_ms=11,keepalive_ms=0";
	struct srp_options o;

	KUNIT_ASSERT_EQ(test, parse(&o, line), 0);
	KUNIT_EXPECT_EQ(test, o.initiator_ext, 10);
	KUNIT_EXPECT_EQ(test, o.io_class, 0xff00);
	KUNIT_EXPECT_EQ(test, o.max_sect, 256);
	KUNIT_EXPECT_EQ(test, o.queue_size, 8);
	KUNIT_EXPECT_EQ(test, o.max_cmd_per_lun, 3);
	KUNIT_EXPECT_EQ(test, o.target_can_queue, 4);
	KUNIT_EXPECT_EQ(test, o.cmd_sg_entries, 255);
	KUNIT_EXPECT_EQ(test, o.sg_tablesize, 2048);
	KUNIT_EXPECT_TRUE(test, o.allow_ext_sg);
	KUNIT_EXPECT_EQ(test, o.ch_count, 5);
	KUNIT_EXPECT_EQ(test, o.poll_queues, 6);
	KUNIT_EXPECT_EQ(test, o.comp_vector, 7);
	KUNIT_EXPECT_EQ(test, o.tl_retry_count, 2);
	KUNIT_EXPECT_EQ(test, o.max_it_iu_size, 9);
	KUNIT_EXPECT_EQ(test, o.ack_timeout_ms, 11);
	KUNIT_EXPECT_EQ(test, o.keepalive_ms, 0);
}

static void input_as_people_type_it(struct kunit *test)
{
	static const char *const lines[] = {
		CLEAN "\r\n",
		"\xef\xbb\xbf" CLEAN,
		",,\n\n " CLEAN " , ,\r\n\r\n",
		"pkey=1,dgid=00000000000000000000000000000001," CLEAN,
		CLEAN "\n\tPKEY = 0XFFFF\r\n Service_ID=0xABCDEF ",
		CLEAN ",id_ext=0x0002C903000A0B0C,ioc_guid=2c903000a0b0d",
		CLEAN ",id_ext=0002:c903:000a:0b0c,ioc_guid=00:02:C9:03:00:0a:0b:0d",
		CLEAN ",dgid=fe80:0000:0000:0000:0002:c903:000a:0b0e",
		CLEAN ",id_ext=2:c903:a:b0c,ioc_guid=0:2:c9:3:0:a:b:d",
		CLEAN ",dgid=fe:80:0:0:0:0:0:0:0:2:c9:3:0:a:b:e",
		CLEAN ",dgid=FE80::2:C903:A:B0E",
		CLEAN ",dgid=fe80:0:0:0:2:c903:a:b0e",
		CLEAN ",dgid=0xfe800000000000000002c903000a0b0e",
		CLEAN ",dgid=fe:80:00:00:00:00:00:00:00:02:c9:03:00:0a:0b:0e",
		CLEAN ",allow_ext_sg=yes,allow_ext_sg=Off",
		CLEAN ",allow_ext_sg=False,io_class=0x0100",
	};
	struct srp_options clean, typed;
	int i;

	KUNIT_ASSERT_EQ(test, parse(&clean, CLEAN), 0);
	for (i = 0; i < ARRAY_SIZE(lines); i++) {
		KUNIT_EXPECT_EQ_MSG(test, parse(&typed, lines[i]), 0, "%s", lines[i]);
		KUNIT_EXPECT_MEMEQ_MSG(test, &typed, &clean, sizeof(clean), "%s", lines[i]);
	}
}

static void refusals_name_the_option_and_what_it_allows(struct kunit *test)
{
	static const char *const cases[][2] = {
		{ " ,\r\n", "the line is empty" },
		{ "pkey=1", "option id_ext is missing: expected a hex number" },
		{ "id_ext=1", "option ioc_guid is missing" },
		{ IDS "pkey=1,service_id=1", "option dgid is missing, and so is dest" },
		{ IDS "dgid=::1,service_id=1", "option pkey is missing" },
		{ IDS "dgid=::1,pkey=1", "option service_id is missing" },
		{ CLEAN ",colour=blue", "unknown option 'colour'" },
		{ CLEAN ",\x1b[2J=1", "unknown option '\\x1b[2J'" },
		{ CLEAN ",pkey", "bad value '' for pkey" },
		{ CLEAN ",pkey=1ffff", "'1ffff' for pkey: expected a hex number up to ffff" },
		{ CLEAN ",pkey=ffff ch_count=2", "'ffff ch_count=2' for pkey" },
		{ CLEAN ",id_ext=10000000000000000", "for id_ext" },
		{ CLEAN ",id_ext=1:2:3", "for id_ext" },
		{ CLEAN ",id_ext=1:2::4", "for id_ext" },
		{ CLEAN ",id_ext=1:2:3:45678", "for id_ext" },
		{ CLEAN ",dgid=fe80", "for dgid: expected a GID of 32 hex digits" },
		{ CLEAN ",dgid=fe800000000000000002c903000a0b0e0", "for dgid" },
		{ CLEAN ",dgid=fe800000000000000002c903000a0b0g", "for dgid" },
		{ CLEAN ",dgid=0002:c903:000a:0b0e", "for dgid" },
		{ CLEAN ",dgid=fe80::1::2", "for dgid" },
		{ CLEAN ",io_class=200", "for io_class: expected 100 or ff00" },
		{ CLEAN ",max_sect=-1", "for max_sect: expected a number from 8 to" },
		{ CLEAN ",max_sect=1", "for max_sect" },
		{ CLEAN ",queue_size=0", "for queue_size: expected a number from 1 to 16384" },
		{ CLEAN ",queue_size=16385", "for queue_size" },
		{ CLEAN ",ch_count=257", "for ch_count: expected a number from 1 to 256" },
		{ CLEAN ",cmd_sg_entries=256", "for cmd_sg_entries" },
		{ CLEAN ",sg_tablesize=2049", "for sg_tablesize" },
		{ CLEAN ",tl_retry_count=1", "from 2 to 7" },
		{ CLEAN ",tl_retry_count=8", "from 2 to 7" },
		{ CLEAN ",allow_ext_sg=maybe", "for allow_ext_sg: expected 0 or 1" },
		{ IDS "dest=1.2.3.4", "for dest: expected 1.2.3.4:PORT" },
		{ IDS "dest=1.2.3.4:65536", "for dest" },
		{ IDS "dest=fe80::1:5", "for dest" },
		{ IDS "dest=[fe80::1:5", "for dest" },
		{ IDS "dest=[::1]5", "for dest" },
		{ IDS "dest=[::1]:5,src=1.2.3.4", "src and dest must both be" },
	};
	struct srp_options o;
	int i;

	for (i = 0; i < ARRAY_SIZE(cases); i++) {
		KUNIT_EXPECT_EQ_MSG(test, parse(&o, cases[i][0]), -EINVAL, "%s", cases[i][0]);
		KUNIT_EXPECT_NOT_NULL_MSG(test, strstr(message, cases[i][1]), "%s", message);
	}
}

static void ip_addresses(struct kunit *test)
{
	struct srp_options o;
	const struct sockaddr_in *v4 = (void *)&o.dest, *source = (void *)&o.src;
	const struct sockaddr_in6 *v6 = (void *)&o.dest;

	KUNIT_ASSERT_EQ(test, parse(&o, IDS "dest=1.2.3.4:5555,src=1.2.3.5"), 0);
	KUNIT_EXPECT_TRUE(test, srp_uses_rdma_cm(&o));
	KUNIT_EXPECT_EQ(test, ntohl(v4->sin_addr.s_addr), 0x01020304);
	KUNIT_EXPECT_EQ(test, ntohs(v4->sin_port), 5555);
	KUNIT_EXPECT_EQ(test, ntohl(source->sin_addr.s_addr), 0x01020305);

	KUNIT_ASSERT_EQ(test, parse(&o, IDS "dest=[FE80::1%2]:5"), 0);
	KUNIT_EXPECT_EQ(test, v6->sin6_family, AF_INET6);
	KUNIT_EXPECT_EQ(test, v6->sin6_addr.s6_addr[15], 1);
	KUNIT_EXPECT_EQ(test, v6->sin6_scope_id, 2);
	KUNIT_EXPECT_EQ(test, ntohs(v6->sin6_port), 5);
}

/* Whatever is done to a line, the result is in range or the message is one line of text. */
static void damaged_lines(struct kunit *test)
{
	struct srp_options o;
	struct rnd_state seed;
	int round, accepted = 0;
	char *c;

	prandom_seed_state(&seed, 1);
	for (round = 0; round < 2000; round++) {
		char line[] = CLEAN ",queue_size=16,tl_retry_count=3,dest=[::1]:7";

		do {
			line[prandom_u32_state(&seed) % (sizeof(line) - 1)] =
				round & 1 ? prandom_u32_state(&seed) :
					    "09f:, =\n[]"[prandom_u32_state(&seed) % 10];
		} while (prandom_u32_state(&seed) & 1);
		if (!parse(&o, line)) {
			accepted++;
			KUNIT_ASSERT_TRUE(test, o.pkey <= U16_MAX && o.queue_size &&
					  o.tl_retry_count >= 2 && o.tl_retry_count <= 7);
			continue;
		}
		for (c = message; *c; c++)
			KUNIT_ASSERT_TRUE_MSG(test, isprint(*c), "%s", message);
	}
	KUNIT_EXPECT_GT(test, accepted, 20);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(line_of_ibsrpdm_and_defaults),
	KUNIT_CASE(only_a_number_runs_the_keepalive_under_io),
	KUNIT_CASE(module_parameters_give_the_defaults),
	KUNIT_CASE(timers_are_checked_together),
	KUNIT_CASE(write_options),
	KUNIT_CASE(every_option_lands_in_its_field),
	KUNIT_CASE(input_as_people_type_it),
	KUNIT_CASE(refusals_name_the_option_and_what_it_allows),
	KUNIT_CASE(ip_addresses),
	KUNIT_CASE(damaged_lines),
	{}
};

static struct kunit_suite suite = { .name = "srp_options", .test_cases = cases };
kunit_test_suite(suite);

MODULE_DESCRIPTION("Tests of the add_target parser");
MODULE_LICENSE("GPL");

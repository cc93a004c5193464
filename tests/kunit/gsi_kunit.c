// SPDX-License-Identifier: GPL-2.0
/* From a request to the bytes of its reply, and the ClassPortInfo codec. */
#include <kunit/test.h>
#include <linux/prandom.h>
#include <rdma_compat.h>

#include "../../drivers/infiniband/gsi/dispatch.c"

#define ATTR_ECHO	0x20
#define TID		0x0102030405060708ULL

struct exchange {
	struct ib_mad request, reply;
	struct gsi_arrival arrival;
	struct ib_gsi_request seen;
	unsigned int calls;
};

/* Answers with the first byte plus one, and with the modifier as its status. */
static u16 echo(void *context, const struct ib_gsi_request *request, void *reply)
{
	struct exchange *x = context;

	x->seen = *request;
	x->calls++;
	*(u8 *)reply = *(const u8 *)request->data + 1;
	return request->attr_mod;
}

static const struct ib_gsi_handler handlers[] = {
	{ IB_MGMT_METHOD_GET, ATTR_ECHO, echo },
	{ IB_MGMT_METHOD_SET, ATTR_ECHO, echo },
	{ IB_MGMT_METHOD_SEND, ATTR_ECHO, echo },
	{ IB_MGMT_METHOD_TRAP, ATTR_ECHO, echo },
	{ IB_MGMT_METHOD_REPORT, ATTR_ECHO, echo },
};

#define TEST_CLASS(number, ...) { .mgmt_class = (number), .version = 2, .resp_time = 19, \
	.handlers = handlers, .handler_count = ARRAY_SIZE(handlers), __VA_ARGS__ }

static const struct ib_gsi_class plain = TEST_CLASS(0x09);
static const struct ib_gsi_class device = TEST_CLASS(IB_MGMT_CLASS_DEVICE_MGMT);
static const struct ib_gsi_class vendor = TEST_CLASS(0x30, .oui = { 1, 2, 3 });

static struct exchange *request(struct kunit *test, const struct ib_gsi_class *class, u8 method,
				u16 attr_id)
{
	struct exchange *x = test->priv;

	*x = (struct exchange) { .arrival = { .mad = &x->request, .pkey = 0x8002, .slid = 7 } };
	memset(&x->reply, 0xee, sizeof(x->reply));
	gsi_init_mad(&x->request, class);
	x->request.mad_hdr.method = method;
	x->request.mad_hdr.attr_id = cpu_to_be16(attr_id);
	x->request.mad_hdr.tid = cpu_to_be64(TID);
	return x;
}

/* The reply's status, or -1 if there is no reply. */
static int status_of(struct exchange *x, const struct ib_gsi_class *class)
{
	if (!gsi_dispatch(class, x, &x->arrival, &x->reply))
		return -1;
	return be16_to_cpu(x->reply.mad_hdr.status);
}

static void attribute_lies_behind_the_class_header(struct kunit *test)
{
	static const struct ib_gsi_class *const classes[] = { &plain, &vendor, &device };
	static const size_t offsets[] = { 24, 40, 64 };
	int i;

	for (i = 0; i < ARRAY_SIZE(classes); i++) {
		struct exchange *x = request(test, classes[i], IB_MGMT_METHOD_GET, ATTR_ECHO);
		const u8 *data = (u8 *)&x->reply + offsets[i];

		memset((u8 *)&x->request + offsets[i], 0x41, 256 - offsets[i]);
		x->request.mad_hdr.attr_mod = cpu_to_be32(0x0100);
		KUNIT_EXPECT_EQ(test, status_of(x, classes[i]), 0x0100);
		KUNIT_EXPECT_EQ(test, x->seen.size, 256 - offsets[i]);
		KUNIT_EXPECT_EQ(test, x->seen.pkey, 0x8002);
		KUNIT_EXPECT_EQ(test, x->seen.slid, 7);
		KUNIT_EXPECT_EQ(test, be64_to_cpu(x->reply.mad_hdr.tid), TID);
		KUNIT_EXPECT_EQ(test, be32_to_cpu(x->reply.mad_hdr.attr_mod), 0x0100);
		KUNIT_EXPECT_EQ(test, data[0], 0x42);
		KUNIT_EXPECT_NULL(test, memchr_inv(data + 1, 0, 255 - offsets[i]));
	}
}

static void every_method(struct kunit *test)
{
	static const u8 answers[] = { [0x01] = 0x81, [0x02] = 0x81, [0x05] = 0x07, [0x06] = 0x86 };
	int method;

	for (method = 0; method <= U8_MAX; method++) {
		struct exchange *x = request(test, &plain, method, ATTR_ECHO);
		int status = status_of(x, &plain), answer = x->reply.mad_hdr.method;

		if (method >= 0x80 || method == 0x07) {
			KUNIT_EXPECT_EQ(test, status, -1);
			KUNIT_EXPECT_EQ(test, x->calls, 0);
		} else if (method == 0x03) {
			KUNIT_EXPECT_EQ(test, status, -1);
			KUNIT_EXPECT_EQ(test, x->calls, 1);
		} else if (method < ARRAY_SIZE(answers) && answers[method]) {
			KUNIT_EXPECT_EQ(test, status, 0);
			KUNIT_EXPECT_EQ(test, answer, answers[method]);
		} else {
			KUNIT_EXPECT_EQ(test, status, 0x0008);
			KUNIT_EXPECT_EQ(test, answer, method | 0x80);
		}
	}
}

static void unknown_attribute_and_version(struct kunit *test)
{
	struct exchange *x;

	KUNIT_EXPECT_EQ(test, status_of(request(test, &plain, 0x01, 0x21), &plain), 0x000c);
	KUNIT_EXPECT_EQ(test, status_of(request(test, &plain, 0x02, 0x01), &plain), 0x000c);
	KUNIT_EXPECT_EQ(test, status_of(request(test, &plain, 0x06, 0x21), &plain), 0x000c);
	/* A trap that nobody took must not be repressed. */
	KUNIT_EXPECT_EQ(test, status_of(request(test, &plain, 0x05, 0x21), &plain), -1);
	x = request(test, &plain, 0x01, ATTR_ECHO);
	x->request.mad_hdr.class_version = 1;
	KUNIT_EXPECT_EQ(test, status_of(x, &plain), 0x0004);
	KUNIT_EXPECT_EQ(test, x->calls, 0);
}

static void foreign_mads_are_ignored(struct kunit *test)
{
	/* The base version, the class, the RMPP flags and the OUI. */
	static const size_t bytes[] = { 0, 1, 26, 39 };
	int i;

	for (i = 0; i < ARRAY_SIZE(bytes); i++) {
		struct exchange *x = request(test, &vendor, IB_MGMT_METHOD_GET, ATTR_ECHO);

		((u8 *)&x->request)[bytes[i]] ^= 1;
		KUNIT_EXPECT_EQ(test, status_of(x, &vendor), -1);
		KUNIT_EXPECT_EQ(test, x->calls, 0);
	}
}

static const struct ib_redirect somewhere = {
	.gid.raw = { 0xfe, 0x80, [15] = 0x09 }, .lid = 0x1234, .pkey = 0x8002, .qpn = 0xabcdef,
	.qkey = 0x80010000, .traffic_class = 0x5a, .sl = 3, .flow_label = 0x12345,
};

/* IBA 13.4.8.1, up to RedirectQ_Key. */
static const u8 somewhere_bytes[40] = {
	1, 2, 0, 0, 0, 0, 0, 19, 0xfe, 0x80, [23] = 0x09, 0x5a, 0x31, 0x23, 0x45,
	0x12, 0x34, 0x80, 0x02, 0x00, 0xab, 0xcd, 0xef, 0x80, 0x01, 0x00, 0x00,
};

static void class_port_info(struct kunit *test)
{
	struct exchange *x = request(test, &plain, IB_MGMT_METHOD_GET, 0x0001);

	KUNIT_EXPECT_EQ(test, status_of(x, &plain), 0);
	KUNIT_EXPECT_MEMEQ(test, x->reply.data, somewhere_bytes, 8);
	KUNIT_EXPECT_NULL(test, memchr_inv(x->reply.data + 8, 0, sizeof(x->reply.data) - 8));
}

static void moved_service_redirects(struct kunit *test)
{
	struct exchange *x = request(test, &plain, IB_MGMT_METHOD_SET, ATTR_ECHO);

	x->arrival.moved_to = &somewhere;
	KUNIT_EXPECT_EQ(test, status_of(x, &plain), 0x0002);
	KUNIT_EXPECT_EQ(test, be16_to_cpu(x->reply.mad_hdr.attr_id), 0x0001);
	KUNIT_EXPECT_MEMEQ(test, x->reply.data, somewhere_bytes, sizeof(somewhere_bytes));
	KUNIT_EXPECT_EQ(test, x->calls, 0);
	x->request.mad_hdr.method = IB_MGMT_METHOD_SEND;
	KUNIT_EXPECT_EQ(test, status_of(x, &plain), -1);
	KUNIT_EXPECT_EQ(test, x->calls, 1);
}

static void which_classes_are_general_services(struct kunit *test)
{
	static const struct ib_gsi_class bad[] = {
		{ 0x00 }, { 0x01 }, { 0x81 }, { 0x50 }, { 0x30 },
		{ 0x09, .oui = { 1 } }, { 0x09, 0x83 },
	};
	int i;

	for (i = 0; i < ARRAY_SIZE(bad); i++)
		KUNIT_EXPECT_FALSE_MSG(test, gsi_class_is_valid(&bad[i]), "case %d", i);
	KUNIT_EXPECT_TRUE(test, gsi_class_is_valid(&plain) && gsi_class_is_valid(&vendor));
}

/* Otherwise two services could keep each other talking for ever. */
static void no_reply_is_ever_answered(struct kunit *test)
{
	struct rnd_state seed;
	int i, replies = 0;

	prandom_seed_state(&seed, 1);
	for (i = 0; i < 1000; i++) {
		struct exchange *x = request(test, &device, 0, 0);

		prandom_bytes_state(&seed, &x->request.mad_hdr.method, sizeof(x->request) - 3);
		if (status_of(x, &device) < 0)
			continue;
		replies++;
		KUNIT_ASSERT_TRUE(test, x->reply.mad_hdr.tid == x->request.mad_hdr.tid);
		x->request = x->reply;
		KUNIT_ASSERT_EQ(test, status_of(x, &device), -1);
	}
	KUNIT_EXPECT_GT(test, replies, 100);
}

static int init(struct kunit *test)
{
	test->priv = kunit_kzalloc(test, sizeof(struct exchange), GFP_KERNEL);
	return test->priv ? 0 : -ENOMEM;
}

static struct kunit_case cases[] = {
	KUNIT_CASE(attribute_lies_behind_the_class_header),
	KUNIT_CASE(every_method),
	KUNIT_CASE(unknown_attribute_and_version),
	KUNIT_CASE(foreign_mads_are_ignored),
	KUNIT_CASE(class_port_info),
	KUNIT_CASE(moved_service_redirects),
	KUNIT_CASE(which_classes_are_general_services),
	KUNIT_CASE(no_reply_is_ever_answered),
	{}
};

static struct kunit_suite suite = { .name = "gsi", .init = init, .test_cases = cases };
kunit_test_suite(suite);

MODULE_DESCRIPTION("KUnit tests for ib_gsi");
MODULE_LICENSE("GPL");

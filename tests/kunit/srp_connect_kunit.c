// SPDX-License-Identifier: GPL-2.0
/*
 * srp_connect_target() against a fake CM, which answers from a script and writes
 * down what it was asked. Each row runs as a first login and as a reconnect.
 */
#include <kunit/test.h>

/* The tracepoints belong to the real module. */
#define SRP_TRACE_H
static void trace_srp_login_step(unsigned int host, const void *to, const char *step, int err) { }

#include "../../drivers/infiniband/ulp/srp/io/iu.c"
#include "../../drivers/infiniband/ulp/srp/io/limits.c"
#include "../../drivers/infiniband/ulp/srp/login/redirect.c"
#include "../../drivers/infiniband/ulp/srp/login/conn.c"
#include "../../drivers/infiniband/ulp/srp/login/connect.c"

#define GID(n)		{ .raw = { 0xfe, 0x80, [15] = n } }
#define KNOWN_MS	20
#define ANSWER_MS	200

enum reply_kind {
	END,
	REP,
	REJ,
	SILENCE,
	MRA,		/* and a REP after the usual timeout */
};

struct reply {
	enum reply_kind kind;
	u16 reason;
	u8 gid;
	u16 lid, pkey;
	u32 qpn;
	u32 number;	/* REJ 28: the SRP reason. REP: the target's IU length. */
};

static struct fake {
	const struct reply *next;
	u8 unknown_gid;		/* to the SA */
	bool posts_early;
	unsigned int connections;
	char asked[512];
	struct delayed_work late_reply;

	struct Scsi_Host host;
	struct srp_owner owner;
	struct ib_device device;
	struct srp_channel ch;
	struct srp_options options;
	struct srp_login login;
	struct srp_conn conn;
} fake;

struct srp_params srp_params = { .register_always = true };

void srp_channel_fail(struct srp_channel *ch, const char *format, ...) { }
int srp_channel_stop(struct srp_channel *ch) { return 0; }
void srp_channel_drain(struct srp_channel *ch, unsigned long stopped_at) { }
void srp_channel_close(struct srp_channel *ch) { }
void srp_channel_retire(struct srp_channel *ch) { }
int srp_channel_allocate(struct srp_channel *ch) { return 0; }
int srp_channel_start(struct srp_channel *ch) { return 0; }

static __printf(1, 2) void note(const char *format, ...)
{
	size_t len = strlen(fake.asked);
	va_list args;

	va_start(args, format);
	vscnprintf(fake.asked + len, sizeof(fake.asked) - len, format, args);
	va_end(args);
}

/* Port N has LID 10 * N. */
static int fake_look_up(struct srp_conn *conn, bool brief)
{
	const struct ib_redirect *to = &srp_route_hop(&conn->route)->to;

	note("%s %u; ", brief ? "sa?" : "sa", to->gid.raw[15]);
	if (to->gid.raw[15] == fake.unknown_gid)
		return srp_route_error(&conn->route, -EHOSTUNREACH, "no path");
	conn->path = (struct sa_path_rec) {
		.rec_type = SA_PATH_REC_TYPE_IB,
		.dgid = to->gid,
		.pkey = cpu_to_be16(to->pkey),
		.ib.dlid = cpu_to_be16(10 * to->gid.raw[15]),
	};
	return 0;
}

static void send_rep(struct srp_conn *conn, u32 iu_len)
{
	const struct srp_login_rsp rsp = {
		.opcode = SRP_LOGIN_RSP,
		.req_lim_delta = cpu_to_be32(9),
		.max_it_iu_len = cpu_to_be32(SZ_1K),
		.max_ti_iu_len = cpu_to_be32(iu_len ?: SZ_256),
	};

	srp_conn_answered(conn, &rsp, sizeof(rsp));
}

static void send_late_rep(struct work_struct *work)
{
	send_rep(&fake.conn, 0);
}

/* The ARI is laid out by byte offset, not with the codec. */
static void send_rej(struct srp_conn *conn, const struct reply *reply)
{
	const struct srp_login_rej rej = { SRP_LOGIN_REJ, .reason = cpu_to_be32(reply->number) };
	const union ib_gid gid = GID(reply->gid);
	u8 *ari = conn->answer.ari;

	conn->answer.rejected = true;
	conn->answer.reason = reply->reason;
	conn->answer.ari_len = reply->reason == 24 ? 72 : 16;
	if (reply->gid)
		memcpy(reply->reason == 24 ? ari + 8 : ari, &gid, sizeof(gid));
	put_unaligned_be16(reply->lid, ari + 28);
	put_unaligned_be16(reply->pkey, ari + 30);
	put_unaligned_be32(reply->qpn, ari + 32);
	srp_conn_answered(conn, &rej, sizeof(rej));
}

static int fake_send_request(struct srp_conn *conn)
{
	const struct reply *reply = fake.next;

	srp_route_adapt_path(&conn->route, &conn->path);
	note("req %u lid %u pkey %x qp %u; ", conn->path.dgid.raw[15],
	     be16_to_cpu(conn->path.ib.dlid), be16_to_cpu(conn->path.pkey),
	     srp_route_hop(&conn->route)->to.qpn);
	if (fake.connections++)
		note("the last connection is still open; ");
	conn->cm_resend_ms = 2 * srp_cm_time_ms(conn->path.packet_life_time);
	conn->ch->receiving = fake.posts_early;
	conn->ch->recv_len = conn->recv_len ?: SZ_256;

	fake.next += reply->kind != END;
	if (reply->kind == REP) {
		send_rep(conn, reply->number);
	} else if (reply->kind == REJ) {
		send_rej(conn, reply);
	} else if (reply->kind == MRA) {
		conn->delay_ms = 100 * ANSWER_MS;
		schedule_delayed_work(&fake.late_reply, msecs_to_jiffies(2 * ANSWER_MS));
	}
	return 0;
}

static int fake_accept(struct srp_conn *conn)
{
	note("rtu");
	return 0;
}

static void fake_close(struct srp_conn *conn)
{
	cancel_delayed_work_sync(&fake.late_reply);
	fake.connections = 0;
}

static const struct srp_cm_ops fake_cm = {
	.look_up = fake_look_up,
	.send_request = fake_send_request,
	.accept = fake_accept,
	.close = fake_close,
	.silence_errno = -ETIMEDOUT,
};

static const struct ib_redirect given = { .gid = GID(1), .pkey = 0xffff, .qpn = 1 };

static void set_up(const struct reply *script, bool reconnect)
{
	memset(&fake, 0, sizeof(fake));
	init_waitqueue_head(&fake.owner.wait);
	INIT_DELAYED_WORK(&fake.late_reply, send_late_rep);
	fake.next = script;
	fake.device.attrs = (struct ib_device_attr) {
		.max_qp_wr = SZ_4K, .max_cqe = SZ_8K, .max_send_sge = 4,
		.max_fast_reg_page_list_len = 512, .device_cap_flags = IB_DEVICE_MEM_MGT_EXTENSIONS,
	};
	fake.owner.host = &fake.host;
	fake.ch.device = &fake.device;
	fake.ch.owner = &fake.owner;
	fake.options = (struct srp_options) {
		.initiator_ext = 0xe, .max_sect = 1024, .queue_size = 62, .cmd_sg_entries = 12,
	};
	fake.login = (struct srp_login) {
		.options = &fake.options,
		.cm = &fake_cm,
		.port_guid = cpu_to_be64(0xf),
		.timeouts = { .answer_ms = ANSWER_MS, .known_ms = KNOWN_MS },
		.reconnect = reconnect,
		.owner = &fake.owner,
	};
	srp_compute_limits(&fake.login.limits, &fake.options, &srp_params, &fake.device.attrs,
			   U32_MAX);
	fake.conn.login = &fake.login;
	fake.conn.ch = &fake.ch;
	fake.conn.first = true;
}

static struct srp_destination destination(u8 gid, u16 lid, u32 qpn, bool by_lid)
{
	return (struct srp_destination) {
		.to = { .gid = GID(gid), .lid = lid, .pkey = 0xffff, .qpn = qpn },
		.path.rec_type = SA_PATH_REC_TYPE_IB,
		.redirected = gid != 1,
		.by_lid = by_lid,
	};
}

#define ASK_GIVEN	"sa 1; req 1 lid 10 pkey ffff qp 1; "

/* What follows the first REQ to the given address. */
static const struct row {
	const char *name;
	struct reply script[5];
	const char *asked;
	int error;
	const char *cause;
} rows[] = {
	{ "REP", { { REP } }, "rtu" },
	{ "REJ 24 with a LID", { { REJ, 24, 2, 7, 0x8005, 0xab000009 }, { REP } },
	  "req 2 lid 7 pkey 8005 qp 9; rtu" },
	{ "REJ 24 with a LID and no GID", { { REJ, 24, 0, 7, 0xffff, 1 }, { REP } },
	  "req 1 lid 7 pkey ffff qp 1; rtu" },
	{ "REJ 24 without a LID", { { REJ, 24, 2, 0, 0x8005, 9 }, { REP } },
	  "sa 2; req 2 lid 20 pkey 8005 qp 9; rtu" },
	{ "REJ 25", { { REJ, 24, 2, 7, 0x8005, 9 }, { REJ, 25, 3 }, { REP } },
	  "req 2 lid 7 pkey 8005 qp 9; sa 3; req 3 lid 30 pkey 8005 qp 1; rtu" },
	{ "REJ 28, the ACL", { { REJ, 28, .number = 0x10006 } }, "", -ECONNRESET,
	  "initiator (0x000000000000000e000000000000000f)" },
	{ "REJ 28, the IU size", { { REJ, 28, .number = 0x10002 } }, "", -ECONNRESET,
	  "max_it_iu_size (276 bytes" },
	{ "REJ 10", { { REJ, 10 }, { REJ, 10 }, { REP } },
	  "req 1 lid 10 pkey ffff qp 1; req 1 lid 10 pkey ffff qp 1; rtu" },
	{ "a cycle", { { REJ, 25, 2 }, { REJ, 25, 2 } }, "sa 2; req 2 lid 20 pkey ffff qp 1; ",
	  -ELOOP, "redirect cycle" },
	{ "an invalid redirect", { { REJ, 24, 2, 0xc000, 0xffff, 1 } }, "", -EPROTO, "multicast" },
	{ "silence", { { SILENCE } }, "", -ETIMEDOUT, "no answer within" },
	{ "an MRA", { { MRA } }, "rtu" },
};

static void describe_row(const struct row *row, char *text)
{
	strscpy(text, row->name, KUNIT_PARAM_DESC_SIZE);
}

KUNIT_ARRAY_PARAM(rows, rows, describe_row);

static void expect_row(struct kunit *test, const struct srp_destination *known, const char *before)
{
	const struct row *row = test->param_value;
	char expected[sizeof(fake.asked)];

	snprintf(expected, sizeof(expected), "%s%s", before, row->asked);
	KUNIT_EXPECT_EQ(test, srp_connect_target(&fake.conn, &given, known), row->error);
	KUNIT_EXPECT_STREQ(test, fake.asked, expected);
	KUNIT_EXPECT_EQ(test, fake.conn.route.refused, row->error == -ECONNRESET);
	if (row->cause)
		KUNIT_EXPECT_NOT_NULL_MSG(test, strstr(fake.conn.route.cause, row->cause), "%s",
					  fake.conn.route.cause);
	srp_conn_close(&fake.conn);
}

static void first_login(struct kunit *test)
{
	set_up(((const struct row *)test->param_value)->script, false);
	expect_row(test, NULL, ASK_GIVEN);
}

/* The SA's new LID wins, and since that is the given address, nothing is asked twice. */
static void reconnect_to_the_given_address(struct kunit *test)
{
	const struct srp_destination known = destination(1, 99, 1, false);

	set_up(((const struct row *)test->param_value)->script, true);
	expect_row(test, &known, "sa? 1; req 1 lid 10 pkey ffff qp 1; ");
}

static void reconnect_after_the_last_good_address_refuses(struct kunit *test)
{
	const struct srp_destination known = destination(8, 5, 77, true);
	const struct row *row = test->param_value;
	struct reply script[1 + ARRAY_SIZE(row->script)] = { { REJ, 8 } };

	memcpy(script + 1, row->script, sizeof(row->script));
	set_up(script, true);
	expect_row(test, &known, "sa? 8; req 8 lid 5 pkey ffff qp 77; " ASK_GIVEN);
}

static void reconnect_without_the_sa_takes_the_last_path(struct kunit *test)
{
	const struct srp_destination known = destination(1, 99, 1, false);

	set_up((const struct reply []) { { REP } }, true);
	fake.unknown_gid = 1;
	KUNIT_EXPECT_EQ(test, srp_connect_target(&fake.conn, &given, &known), 0);
	KUNIT_EXPECT_STREQ(test, fake.asked, "sa? 1; req 1 lid 99 pkey ffff qp 1; rtu");
}

static void silent_last_good_address_gets_a_short_try(struct kunit *test)
{
	const struct srp_destination known = destination(8, 80, 1, false);
	struct srp_destination end;

	set_up((const struct reply []) { { SILENCE }, { REJ, 24, 2, 7, 0xffff, 9 }, { REP } },
	       true);
	KUNIT_EXPECT_EQ(test, srp_connect_target(&fake.conn, &given, &known), 0);
	KUNIT_EXPECT_TRUE(test, fake.conn.known_silent);
	srp_connect_end(&fake.conn, &known, &end);
	KUNIT_EXPECT_TRUE(test, end.redirected && end.by_lid);
	KUNIT_EXPECT_EQ(test, end.to.lid, 7);
	KUNIT_EXPECT_EQ(test, end.to.qpn, 9);
}

static void further_channel_asks_neither_sa_nor_portal(struct kunit *test)
{
	const struct srp_destination known = destination(8, 5, 77, true);

	set_up((const struct reply []) { { SILENCE } }, true);
	fake.conn.first = false;
	KUNIT_EXPECT_EQ(test, srp_connect_target(&fake.conn, NULL, &known), -ETIMEDOUT);
	KUNIT_EXPECT_STREQ(test, fake.asked, "req 8 lid 5 pkey ffff qp 77; ");
	KUNIT_EXPECT_GE(test, fake.conn.waited_ms, ANSWER_MS);
}

static void wait_outlasts_two_of_the_cms_resends(struct kunit *test)
{
	struct srp_destination known = destination(8, 5, 1, true);

	known.path.packet_life_time = 16;
	set_up((const struct reply []) { { SILENCE } }, true);
	KUNIT_EXPECT_EQ(test, srp_connect_target(&fake.conn, NULL, &known), -ETIMEDOUT);
	KUNIT_EXPECT_GE(test, fake.conn.waited_ms, 4 * 256);
}

static void only_a_first_login_lowers_the_limits(struct kunit *test)
{
	const struct reply script[] = { { REP } };

	set_up(script, false);
	KUNIT_EXPECT_EQ(test, srp_connect_target(&fake.conn, &given, NULL), 0);
	KUNIT_EXPECT_EQ(test, fake.ch.limits.queue_size, 8);
	set_up(script, true);
	KUNIT_EXPECT_EQ(test, srp_connect_target(&fake.conn, &given, NULL), 0);
	KUNIT_EXPECT_EQ(test, fake.ch.limits.queue_size, 62);
}

static void receives_posted_on_a_wrong_guess_are_posted_again(struct kunit *test)
{
	set_up((const struct reply []) { { REP, .number = 4000 }, { REP, .number = 4000 } }, false);
	fake.posts_early = true;
	KUNIT_EXPECT_EQ(test, srp_connect_target(&fake.conn, &given, NULL), 0);
	KUNIT_EXPECT_STREQ(test, fake.asked, ASK_GIVEN "req 1 lid 10 pkey ffff qp 1; rtu");
	KUNIT_EXPECT_EQ(test, fake.ch.recv_len, 4000);
}

static void cancelled_reconnect_asks_no_further(struct kunit *test)
{
	const struct srp_destination known = destination(8, 80, 1, false);

	set_up((const struct reply []) { { SILENCE } }, true);
	fake.login.cancelled = true;
	KUNIT_EXPECT_EQ(test, srp_connect_target(&fake.conn, &given, &known), -ECANCELED);
	KUNIT_EXPECT_STREQ(test, fake.asked, "sa? 8; req 8 lid 80 pkey ffff qp 1; ");
}

#define ASK_5	"sa 5; req 5 lid 50 pkey ffff qp 1; "
#define ASK_6	"sa 6; req 6 lid 60 pkey ffff qp 1; "

static int connect_with_standbys(const struct srp_destination *known)
{
	fake.login.standby = (struct srp_standbys) { { GID(5), GID(6) }, 2 };
	return srp_connect_target(&fake.conn, &given, known);
}

static void standbys_follow_silence_no_path_and_no_listener(struct kunit *test)
{
	set_up((const struct reply []) { { SILENCE }, { REJ, 8 }, { REP } }, false);
	KUNIT_EXPECT_EQ(test, connect_with_standbys(NULL), 0);
	KUNIT_EXPECT_STREQ(test, fake.asked, ASK_GIVEN ASK_5 ASK_6 "rtu");

	set_up((const struct reply []) { { REJ, 25, 2 }, { REP } }, false);
	fake.unknown_gid = 2;
	fake.login.first_standby = 1;
	KUNIT_EXPECT_EQ(test, connect_with_standbys(NULL), 0);
	KUNIT_EXPECT_STREQ(test, fake.asked, ASK_GIVEN "sa 2; " ASK_6 "rtu");

	set_up((const struct reply []) { { REP } }, false);
	fake.unknown_gid = 1;
	KUNIT_EXPECT_EQ(test, connect_with_standbys(NULL), 0);
	KUNIT_EXPECT_STREQ(test, fake.asked, "sa 1; sa 5; sa 1; " ASK_5 "rtu");
}

static void no_standby_follows_a_refusal(struct kunit *test)
{
	const struct srp_destination known = destination(1, 10, 1, false);

	set_up((const struct reply []) { { REJ, 28, .number = 0x10000 } }, false);
	KUNIT_EXPECT_EQ(test, connect_with_standbys(NULL), -ECONNRESET);
	KUNIT_EXPECT_STREQ(test, fake.asked, ASK_GIVEN);

	set_up((const struct reply []) { { REJ, 8 }, { REJ, 28, .number = 0x10006 } }, false);
	KUNIT_EXPECT_EQ(test, connect_with_standbys(NULL), -ECONNRESET);
	KUNIT_EXPECT_STREQ(test, fake.asked, ASK_GIVEN ASK_5);

	set_up((const struct reply []) { { REJ, 28, .number = 0x10006 } }, true);
	fake.unknown_gid = 1;
	KUNIT_EXPECT_EQ(test, connect_with_standbys(&known), -EHOSTUNREACH);
	KUNIT_EXPECT_STREQ(test, fake.asked, "sa? 1; req 1 lid 10 pkey ffff qp 1; sa 1; ");
}

static void standbys_do_not_hide_a_slow_target(struct kunit *test)
{
	const struct srp_destination known = destination(1, 10, 1, false);

	set_up((const struct reply []) { { SILENCE }, { REJ, 8 }, { REJ, 8 } }, true);
	KUNIT_EXPECT_EQ(test, connect_with_standbys(&known), -ECONNRESET);
	KUNIT_EXPECT_STREQ(test, fake.asked, "sa? 1; req 1 lid 10 pkey ffff qp 1; " ASK_5 ASK_6);
	KUNIT_EXPECT_GE(test, fake.conn.waited_ms, ANSWER_MS);
	KUNIT_EXPECT_FALSE(test, fake.conn.route.refused);
}

static struct kunit_case cases[] = {
	KUNIT_CASE_PARAM(first_login, rows_gen_params),
	KUNIT_CASE_PARAM(reconnect_to_the_given_address, rows_gen_params),
	KUNIT_CASE_PARAM(reconnect_after_the_last_good_address_refuses, rows_gen_params),
	KUNIT_CASE(reconnect_without_the_sa_takes_the_last_path),
	KUNIT_CASE(silent_last_good_address_gets_a_short_try),
	KUNIT_CASE(further_channel_asks_neither_sa_nor_portal),
	KUNIT_CASE(wait_outlasts_two_of_the_cms_resends),
	KUNIT_CASE(only_a_first_login_lowers_the_limits),
	KUNIT_CASE(receives_posted_on_a_wrong_guess_are_posted_again),
	KUNIT_CASE(cancelled_reconnect_asks_no_further),
	KUNIT_CASE(standbys_follow_silence_no_path_and_no_listener),
	KUNIT_CASE(no_standby_follows_a_refusal),
	KUNIT_CASE(standbys_do_not_hide_a_slow_target),
	{}
};

static struct kunit_suite suite = { .name = "srp_connect", .test_cases = cases };
kunit_test_suite(suite);

MODULE_DESCRIPTION("Tests of the SRP login loop");
MODULE_LICENSE("GPL");

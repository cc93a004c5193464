// SPDX-License-Identifier: GPL-2.0
/* The retry policy, played through whole outages on a clock of its own. */
#include <kunit/test.h>

#include "../../drivers/infiniband/ulp/srp/srp_retry.c"

#define OFF		-1
#define NEVER		SRP_NEVER
#define HOUR		3600000
#define HCA_MS		17000
#define RESEND_MS	6144
#define CM_MS		(16 * RESEND_MS)

enum peer {
	REFUSES,
	SILENT,
};

struct outage {
	enum srp_loss loss;
	struct srp_rport_timeouts rport;
	enum peer peer;
	bool haste;
	s64 io_at;		/* the first command after a suspected loss; 0 for none */
	s64 command_due;	/* of a command that was in flight; 0 for none */
	s64 retimed_at;
	struct srp_rport_timeouts retimed;
};

struct outcome {
	s64 fails_at, lost_at;
	unsigned int logins;
	s64 longest_pause;	/* between logins, while I/O is held */
	u32 longest_wait;
};

static struct outcome play(const struct outage *outage, s64 end)
{
	const struct srp_loss_report report = {
		outage->loss, outage->haste, outage->command_due ?: NEVER, 30000, HCA_MS, RESEND_MS
	};
	struct outcome outcome = { NEVER, NEVER };
	struct srp_rport_timeouts rport = outage->rport;
	s64 now = 0, next, login_ends = NEVER, idle_since = 0;
	struct srp_login_result *result = kzalloc(sizeof(*result), GFP_KERNEL);
	enum srp_outage_phase phase;
	struct srp_retry retry;

	srp_retry_init(&retry);
	srp_retry_lost(&retry, now, &report, &rport);
	for (; result && now <= end; now = max(now, next)) {
		if (outage->retimed_at && now >= outage->retimed_at)
			rport = outage->retimed;
		if (outage->io_at && now >= outage->io_at)
			srp_retry_io_waits(&retry, outage->io_at, 30000, &rport);
		if (now >= login_ends) {
			srp_retry_failed(&retry, now, result, &rport);
			login_ends = NEVER;
			idle_since = now;
		}
		while (srp_retry_next_phase(&retry, &rport, &phase) <= now) {
			srp_retry_advance(&retry, phase, now, &rport);
			if (phase != SRP_OUTAGE_HOLDING)
				outcome.fails_at = min(outcome.fails_at, now);
			if (phase == SRP_OUTAGE_LOST)
				outcome.lost_at = now;
		}
		if (login_ends == NEVER && srp_retry_next_login(&retry, &rport) <= now) {
			srp_retry_trying(&retry, now, SRP_RETRY_JITTER_MS - 1);
			result->refused = outage->peer == REFUSES;
			result->waited_ms = result->refused ? 1 : retry.timeouts.answer_ms;
			login_ends = now + result->waited_ms;
			outcome.logins++;
			outcome.longest_wait = max(outcome.longest_wait, result->waited_ms);
			if (retry.phase == SRP_OUTAGE_HOLDING)
				outcome.longest_pause = max(outcome.longest_pause,
							    now - idle_since);
		}
		next = min(srp_retry_next_phase(&retry, &rport, &phase),
			   login_ends == NEVER ? srp_retry_next_login(&retry, &rport) : login_ends);
		if (outage->io_at > now)
			next = min(next, outage->io_at);
		if (outage->retimed_at > now)
			next = min(next, outage->retimed_at);
	}
	kfree(result);
	return outcome;
}

static const struct row {
	const char *name;
	struct outage outage;
	s64 fails_from, fails_by, lost_from, lost_by;
} rows[] = {
	{ "refused", { SRP_LOSS_REPORTED, { 10, 15, 600 } }, 15000, 16200, 600000, 642000 },
	{ "silent", { SRP_LOSS_REPORTED, { 10, 15, 600 }, SILENT },
	  10000 + CM_MS, 130000, 600000 + CM_MS, 760000 },
	{ "silent, and the timer is before the first reconnect",
	  { SRP_LOSS_REPORTED, { 10, 5, OFF }, SILENT }, 5000, 5520, NEVER, NEVER },
	{ "silent, and a command's timeout is before that",
	  { SRP_LOSS_REPORTED, { 10, 5, OFF }, SILENT, .command_due = 4000 },
	  4000 + CM_MS, 120000, NEVER, NEVER },
	{ "haste", { SRP_LOSS_SUSPECTED, { 10, 15, 600 }, SILENT, true },
	  15000, 15000, 600000, 600000 },
	{ "fast_io_fail_tmo=0", { SRP_LOSS_SUSPECTED, { 10, 0, 30 }, SILENT }, 0, 0, 30000, 30000 },
	{ "suspected and idle", { SRP_LOSS_SUSPECTED, { 10, 15, 600 } },
	  NEVER, NEVER, NEVER, NEVER },
	{ "suspected, and then I/O", { SRP_LOSS_SUSPECTED, { 10, 15, OFF }, .io_at = 900000 },
	  915000 + HCA_MS, 916200 + HCA_MS, NEVER, NEVER },
	{ "suspected under I/O", { SRP_LOSS_SUSPECTED, { 10, 15, OFF }, .command_due = 20000 },
	  35000 + HCA_MS, 36200 + HCA_MS, NEVER, NEVER },
	{ "a reset does not fail I/O before its login has",
	  { SRP_LOSS_RESET, { 10, 0, OFF }, SILENT }, 8000, 8000, NEVER, NEVER },
	{ "after a failed reset the disks stay", { SRP_LOSS_RESET, { 10, OFF, 30 } },
	  30000, 35000, NEVER, NEVER },
	{ "both timers off, refused", { SRP_LOSS_REPORTED, { 10, OFF, OFF } },
	  10000, 11200, NEVER, NEVER },
	{ "both timers off, silent", { SRP_LOSS_REPORTED, { 10, OFF, OFF }, SILENT },
	  10000 + CM_MS, 125000, NEVER, NEVER },
	{ "a running timer ignores a new value",
	  { SRP_LOSS_REPORTED, { 10, 15, 600 }, .retimed_at = 1000, .retimed = { 10, 2, 3 } },
	  15000, 16200, 600000, 642000 },
};

static void describe_row(const struct row *row, char *text)
{
	strscpy(text, row->name, KUNIT_PARAM_DESC_SIZE);
}

KUNIT_ARRAY_PARAM(rows, rows, describe_row);

static void when_io_fails_and_disks_go(struct kunit *test)
{
	const struct row *row = test->param_value;
	struct outcome outcome = play(&row->outage, HOUR);

	KUNIT_EXPECT_GE(test, outcome.fails_at, row->fails_from);
	KUNIT_EXPECT_LE(test, outcome.fails_at, row->fails_by);
	KUNIT_EXPECT_GE(test, outcome.lost_at, row->lost_from);
	KUNIT_EXPECT_LE(test, outcome.lost_at, row->lost_by);
}

static void logins_are_quick_while_io_is_held_and_never_back_off(struct kunit *test)
{
	const struct outage outage = { SRP_LOSS_REPORTED, { 10, 15, OFF } };
	struct outcome outcome = play(&outage, HOUR);

	KUNIT_EXPECT_LT(test, outcome.longest_pause, 600);
	KUNIT_EXPECT_GE(test, outcome.logins, 25 + 358);
	KUNIT_EXPECT_LE(test, outcome.logins, 28 + 359);
}

static void waits_grow_after_each_silence(struct kunit *test)
{
	const struct outage outage = { SRP_LOSS_REPORTED, { 10, 15, OFF }, SILENT };

	KUNIT_EXPECT_EQ(test, play(&outage, 7999).longest_wait, 8000);
	KUNIT_EXPECT_EQ(test, play(&outage, 8000).longest_wait, 16000);
	KUNIT_EXPECT_EQ(test, play(&outage, HOUR).longest_wait, 64000);
}

static void reconnect_delay_off_leaves_what_the_error_handler_would_do(struct kunit *test)
{
	struct outage outage = { SRP_LOSS_REPORTED, { OFF, OFF, 600 } };

	KUNIT_EXPECT_EQ(test, play(&outage, HOUR).logins, 0);
	outage.command_due = 30000;
	KUNIT_EXPECT_EQ(test, play(&outage, 29999).logins, 0);
	KUNIT_EXPECT_EQ(test, play(&outage, 30000).logins, 1);
	outage = (struct outage) { SRP_LOSS_RESET, { OFF, OFF, 600 } };
	KUNIT_EXPECT_EQ(test, play(&outage, HOUR).logins, 1);
	/* The connection would have survived, so the user has not forbidden this. */
	outage.loss = SRP_LOSS_SUSPECTED;
	KUNIT_EXPECT_GT(test, play(&outage, HOUR).logins, 300);
}

static void new_io_starts_a_login_at_once(struct kunit *test)
{
	const struct outage outage = { SRP_LOSS_SUSPECTED, { 600, 15, OFF }, .io_at = 100000 };

	KUNIT_EXPECT_EQ(test, play(&outage, 100000).logins, play(&outage, 99999).logins + 1);
}

static bool nth_setting(struct srp_rport_timeouts *rport, unsigned int n)
{
	static const int delays[] = { OFF, 1, 30 }, fasts[] = { OFF, 0, 15 };
	static const int losses[] = { OFF, 20 };

	*rport = (struct srp_rport_timeouts) { delays[n % 3], fasts[n / 3 % 3], losses[n / 9 % 2] };
	return n % 18;
}

static void every_setting_ends_each_command_but_not_early(struct kunit *test)
{
	struct outage outage = { .io_at = 1, .retimed_at = 3000 };
	unsigned int n;

	for (n = 0; n < 18 * 18 * 2 * 3; n++) {
		const struct srp_rport_timeouts *rport = &outage.rport;
		int first;
		s64 fails_at;

		if (!nth_setting(&outage.rport, n) || !nth_setting(&outage.retimed, n / 18))
			continue;
		outage.peer = n / (18 * 18) % 2;
		outage.loss = n / (18 * 18 * 2);
		/* The timers of these losses start later, with the new values. */
		if (outage.loss != SRP_LOSS_REPORTED && rport->fast_io_fail_tmo)
			outage.retimed = outage.rport;
		first = rport->fast_io_fail_tmo >= 0 ? rport->fast_io_fail_tmo :
			rport->dev_loss_tmo >= 0 ? rport->dev_loss_tmo : rport->reconnect_delay;
		fails_at = play(&outage, 200000).fails_at;
		KUNIT_ASSERT_LT_MSG(test, fails_at, NEVER, "%u", n);
		KUNIT_ASSERT_GE_MSG(test, fails_at, first * 1000, "%u", n);
	}
}

static void wrong_target_is_followed_by_the_given_address(struct kunit *test)
{
	const struct srp_rport_timeouts rport = { 10, 15, 600 };
	struct srp_retry retry;

	srp_retry_init(&retry);
	srp_retry_lost(&retry, 0, &(struct srp_loss_report) { .command_due = NEVER }, &rport);
	srp_retry_trying(&retry, 0, 0);
	srp_retry_wrong_target(&retry, 5, true);
	KUNIT_EXPECT_TRUE(test, retry.skip_known);
	srp_retry_trying(&retry, 400, 0);
	srp_retry_wrong_target(&retry, 405, false);
	KUNIT_EXPECT_FALSE(test, retry.skip_known);
	KUNIT_EXPECT_EQ(test, srp_retry_next_login(&retry, &rport), 2400);
}

static void slow_logins_count_from_the_loss(struct kunit *test)
{
	const struct srp_loss_report report = { .loss = SRP_LOSS_REPORTED, .command_due = NEVER };
	const struct srp_rport_timeouts rport = { 10, 0, 600 };
	struct srp_retry retry;

	srp_retry_init(&retry);
	srp_retry_lost(&retry, 1000, &report, &rport);
	srp_retry_advance(&retry, SRP_OUTAGE_HOLDING, 1000, &rport);
	srp_retry_advance(&retry, SRP_OUTAGE_FAILING, 1000, &rport);
	srp_retry_trying(&retry, 5700, 0);
	KUNIT_EXPECT_EQ(test, srp_retry_next_login(&retry, &rport), 11000);
	srp_retry_trying(&retry, 11020, 0);
	KUNIT_EXPECT_EQ(test, srp_retry_next_login(&retry, &rport), 21000);
}

static struct kunit_case cases[] = {
	KUNIT_CASE_PARAM(when_io_fails_and_disks_go, rows_gen_params),
	KUNIT_CASE(logins_are_quick_while_io_is_held_and_never_back_off),
	KUNIT_CASE(slow_logins_count_from_the_loss),
	KUNIT_CASE(waits_grow_after_each_silence),
	KUNIT_CASE(reconnect_delay_off_leaves_what_the_error_handler_would_do),
	KUNIT_CASE(new_io_starts_a_login_at_once),
	KUNIT_CASE(every_setting_ends_each_command_but_not_early),
	KUNIT_CASE(wrong_target_is_followed_by_the_given_address),
	{}
};

static struct kunit_suite suite = { .name = "srp_retry", .test_cases = cases };
kunit_test_suite(suite);

MODULE_DESCRIPTION("Tests of the SRP initiator's retry policy");
MODULE_LICENSE("GPL");

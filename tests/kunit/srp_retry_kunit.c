// SPDX-License-Identifier: GPL-2.0
/* The reconnect policy, on a clock of its own. */
#include <kunit/test.h>

#include "../../drivers/infiniband/ulp/srp/retry.c"

#define OFF		-1
#define LOST_AT		1000000
#define HCA_MS		17000

static const struct srp_login_result refused = { .refused = true };
static const struct srp_login_result silent = { .silent = true, .known_silent = true };

static struct srp_retry lose(enum srp_loss loss)
{
	struct srp_retry retry = { .tried_at = -SRP_NEVER };

	srp_retry_lost(&retry, LOST_AT, loss, HCA_MS);
	return retry;
}

/* The logins that begin from @from until @to, if each is refused at once. */
static unsigned int count_logins(struct srp_retry *retry, s64 from, s64 to, int delay, bool fails)
{
	unsigned int count = 0;
	s64 now = from;

	while ((now = max(now, srp_retry_next_login(retry, delay, fails))) < to) {
		srp_retry_trying(retry, now, 100);
		srp_retry_failed(retry, now, &refused);
		count++;
	}
	return count;
}

static void an_idle_host_starts_no_timer(struct kunit *test)
{
	enum srp_loss loss;

	for (loss = SRP_LOSS_REPORTED; loss <= SRP_LOSS_RESET; loss++) {
		struct srp_retry retry = lose(loss);

		count_logins(&retry, LOST_AT, 2 * LOST_AT, 10, false);
		KUNIT_EXPECT_GE(test, srp_retry_timers_due(&retry, 0, false), SRP_NEVER);
		KUNIT_EXPECT_GE(test, srp_retry_timers_due(&retry, 15, true), SRP_NEVER);
	}
}

static void a_chosen_timer_starts_with_the_first_command(struct kunit *test)
{
	struct srp_retry retry = lose(SRP_LOSS_SUSPECTED);
	int seconds;

	KUNIT_EXPECT_TRUE(test, srp_retry_io_waits(&retry, LOST_AT + 500));
	KUNIT_EXPECT_FALSE(test, srp_retry_io_waits(&retry, LOST_AT + 900));
	for (seconds = OFF; seconds <= 600; seconds++)
		if (seconds != 15)
			KUNIT_EXPECT_EQ(test, srp_retry_timers_due(&retry, seconds, true),
					LOST_AT + 500);
}

static void the_default_gives_silence_time(struct kunit *test)
{
	struct srp_retry told = lose(SRP_LOSS_REPORTED), looked = lose(SRP_LOSS_SUSPECTED);

	srp_retry_io_waits(&told, LOST_AT);
	srp_retry_io_waits(&looked, LOST_AT);
	KUNIT_EXPECT_EQ(test, srp_retry_timers_due(&told, 15, false), LOST_AT);
	KUNIT_EXPECT_EQ(test, srp_retry_timers_due(&told, 15, true), LOST_AT + 100000);
	KUNIT_EXPECT_EQ(test, srp_retry_timers_due(&looked, 15, false), LOST_AT + 17000);
	KUNIT_EXPECT_EQ(test, srp_retry_timers_due(&looked, 15, true), LOST_AT + 117000);
}

static void a_reset_starts_the_timers_only_if_its_login_fails(struct kunit *test)
{
	struct srp_retry retry = lose(SRP_LOSS_RESET);

	srp_retry_io_waits(&retry, LOST_AT);
	KUNIT_EXPECT_GE(test, srp_retry_timers_due(&retry, 0, false), SRP_NEVER);
	srp_retry_failed(&retry, LOST_AT + 8000, &silent);
	KUNIT_EXPECT_EQ(test, srp_retry_timers_due(&retry, 0, true), LOST_AT + 8000);
}

static void a_reset_during_an_outage_leaves_the_timers_alone(struct kunit *test)
{
	struct srp_retry retry = lose(SRP_LOSS_REPORTED);

	srp_retry_io_waits(&retry, LOST_AT);
	srp_retry_want_reset(&retry);
	KUNIT_EXPECT_EQ(test, srp_retry_timers_due(&retry, 5, false), LOST_AT);
	srp_retry_failed(&retry, LOST_AT + 3000, &refused);
	KUNIT_EXPECT_EQ(test, srp_retry_timers_due(&retry, 5, false), LOST_AT);
}

static void logins_are_quick_only_while_io_waits(struct kunit *test)
{
	struct srp_retry retry = lose(SRP_LOSS_REPORTED);

	KUNIT_EXPECT_EQ(test, count_logins(&retry, LOST_AT, LOST_AT + 5000, 10, false), 10);
	KUNIT_EXPECT_EQ(test, count_logins(&retry, LOST_AT + 5000, LOST_AT + 3605000, 10, false),
			360);
	srp_retry_io_waits(&retry, LOST_AT + 3605000);
	KUNIT_EXPECT_EQ(test, count_logins(&retry, LOST_AT + 3605000, LOST_AT + 3615000, 10, false),
			20);
	KUNIT_EXPECT_EQ(test, count_logins(&retry, LOST_AT + 3615000, LOST_AT + 3715000, 10, true),
			10);
}

static void a_port_that_returns_starts_a_login(struct kunit *test)
{
	struct srp_retry retry = lose(SRP_LOSS_SUSPECTED);

	count_logins(&retry, LOST_AT, LOST_AT + 60000, 600, false);
	retry.hint_at = LOST_AT + 60000;
	KUNIT_EXPECT_LE(test, srp_retry_next_login(&retry, 600, false), retry.hint_at);
}

static void reconnect_delay_off(struct kunit *test)
{
	struct srp_retry told = lose(SRP_LOSS_REPORTED), looked = lose(SRP_LOSS_SUSPECTED);

	srp_retry_io_waits(&told, LOST_AT);
	KUNIT_EXPECT_EQ(test, srp_retry_next_login(&told, OFF, false), SRP_NEVER);
	srp_retry_want_reset(&told);
	KUNIT_EXPECT_LE(test, srp_retry_next_login(&told, OFF, true), LOST_AT);
	KUNIT_EXPECT_EQ(test, count_logins(&looked, LOST_AT, LOST_AT + 105000, OFF, false), 20);
}

static void a_flapping_target_gets_no_stream_of_logins(struct kunit *test)
{
	struct srp_retry retry = lose(SRP_LOSS_REPORTED);

	srp_retry_trying(&retry, LOST_AT, 0);
	srp_retry_lost(&retry, LOST_AT + 1, SRP_LOSS_REPORTED, HCA_MS);
	srp_retry_io_waits(&retry, LOST_AT + 1);
	KUNIT_EXPECT_EQ(test, srp_retry_next_login(&retry, 10, false), LOST_AT + 400);
}

static void waits_grow_with_silence_and_not_with_refusals(struct kunit *test)
{
	static const u32 answer_ms[] = { 16000, 32000, 64000, 64000 };
	struct srp_retry retry = lose(SRP_LOSS_REPORTED);
	int i;

	srp_retry_failed(&retry, LOST_AT, &refused);
	KUNIT_EXPECT_EQ(test, retry.timeouts.answer_ms, 8000);
	KUNIT_EXPECT_EQ(test, retry.timeouts.known_ms, 1000);
	for (i = 0; i < ARRAY_SIZE(answer_ms); i++) {
		srp_retry_failed(&retry, LOST_AT, &silent);
		KUNIT_EXPECT_EQ(test, retry.timeouts.answer_ms, answer_ms[i]);
		KUNIT_EXPECT_EQ(test, retry.timeouts.known_ms, answer_ms[i] / 8);
	}
	srp_retry_failed(&retry, LOST_AT, &refused);
	KUNIT_EXPECT_EQ(test, retry.timeouts.known_ms, 4000);
}

static void a_wrong_target_is_left_for_another(struct kunit *test)
{
	struct srp_retry retry = lose(SRP_LOSS_REPORTED);

	srp_retry_io_waits(&retry, LOST_AT);
	srp_retry_trying(&retry, LOST_AT, 0);
	srp_retry_wrong_target(&retry, LOST_AT, true);
	KUNIT_EXPECT_TRUE(test, retry.skip_known);
	KUNIT_EXPECT_EQ(test, srp_retry_next_login(&retry, 10, false), LOST_AT + 400);
	srp_retry_wrong_target(&retry, LOST_AT, false);
	KUNIT_EXPECT_FALSE(test, retry.skip_known);
	KUNIT_EXPECT_EQ(test, srp_retry_next_login(&retry, 10, false), LOST_AT + 2000);
}

static void a_partial_login_lets_the_next_do_with_fewer_channels(struct kunit *test)
{
	struct srp_retry retry = lose(SRP_LOSS_REPORTED);

	KUNIT_EXPECT_FALSE(test, retry.any_channels);
	srp_retry_failed(&retry, LOST_AT, &(struct srp_login_result) { .partial = true });
	KUNIT_EXPECT_TRUE(test, retry.any_channels);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(an_idle_host_starts_no_timer),
	KUNIT_CASE(a_chosen_timer_starts_with_the_first_command),
	KUNIT_CASE(the_default_gives_silence_time),
	KUNIT_CASE(a_reset_starts_the_timers_only_if_its_login_fails),
	KUNIT_CASE(a_reset_during_an_outage_leaves_the_timers_alone),
	KUNIT_CASE(logins_are_quick_only_while_io_waits),
	KUNIT_CASE(a_port_that_returns_starts_a_login),
	KUNIT_CASE(reconnect_delay_off),
	KUNIT_CASE(a_flapping_target_gets_no_stream_of_logins),
	KUNIT_CASE(waits_grow_with_silence_and_not_with_refusals),
	KUNIT_CASE(a_wrong_target_is_left_for_another),
	KUNIT_CASE(a_partial_login_lets_the_next_do_with_fewer_channels),
	{}
};

static struct kunit_suite suite = { .name = "srp_retry", .test_cases = cases };
kunit_test_suite(suite);

MODULE_DESCRIPTION("Tests of the SRP initiator's retry policy");
MODULE_LICENSE("GPL");

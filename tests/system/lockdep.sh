# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Central cases of hold, identity and copy, in one guest with lockdep and the sanitizers.
# "make test-debug" runs those suites whole.
# guest debug: --kernel debug --icount
# packages: dmsetup sg3-utils

. tests/lib/outage.sh

list_cases() {
	echo hold.{write_is_held_for_10_s_and_other_io_is_not,abort_that_loses_its_connection_waits}
	echo hold.removal_waits_and_so_does_the_next_login
	echo identity.{serial_number_serves_as_an_identity,unit_is_deleted_while_it_is_asked}
	echo copy.{abort_beside_a_slow_read,lost_connection_ends_the_key}
}

# run_case SUITE.CASE: on this suite's stage. The case has a subshell, so what it loads ends with it.
run_case() {
	# shellcheck source=/dev/null
	. "tests/system/${1%.*}.sh"
	# shellcheck disable=SC2034
	SERVER=2
	case_setup
	"test_${1#*.}"
}

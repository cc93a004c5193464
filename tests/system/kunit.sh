# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Every KUnit module in tests/kunit that needs no fabric.
# guest debug: --kernel debug --icount
# packages: python3

. tests/lib/kunit.sh

suite_setup() {
	# shellcheck disable=SC2046
	kunit_load $(basename -s .ko /lib/modules/*/updates/*_kunit.ko)
}

list_cases() {
	kunit_list
}

run_case() {
	kunit_verdict "$1"
}

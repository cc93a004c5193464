# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash

# cases_in SUITE-FILE: their names, without running the file.
cases_in() {
	sed -n 's/^test_\([a-z0-9_]*\)() {$/\1/p' "$1"
}

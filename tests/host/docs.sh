# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# packages: python3-sphinx perl

test_manual_builds_without_a_warning() {
	scripts/docs "$SCRATCH/docs"
	grep -q ib_gsi_ "$SCRATCH/docs/html/gsi.html"
}

# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# packages: python3-sphinx
# kernels: 6.12

test_manual_builds_without_a_warning() {
	scripts/docs "$SCRATCH/docs"
	grep -q ib_gsi_ "$SCRATCH/docs/html/gsi.html"
}

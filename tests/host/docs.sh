# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# packages: python3-sphinx
# kernels: 6.12

test_manual_builds_without_a_warning() {
	scripts/docs "$SCRATCH/docs"
	grep -q ib_gsi_ "$SCRATCH/docs/html/gsi.html"
}

# Each of these prints a line "PAGE NUMBER" for each block.
blocks_in_the_manual() {
	awk '/\.\. code-block:: sh$/ { print FILENAME, ++n[FILENAME] }' Documentation/*.rst |
		sed 's|.*/||; s/\.rst//'
}

blocks_in_the_tests() {
	grep -rhE '^[^#]*\<(follow|blocks) ' tests |
		grep -oE '\<(follow|blocks) [a-z]+( [0-9]+){1,2}\>' |
		awk '{ for (n = $3; n <= $NF; n++) print $2, n }'
}

test_some_suite_follows_each_block_of_commands() {
	diff <(blocks_in_the_manual | sort) <(blocks_in_the_tests | sort -u)
}

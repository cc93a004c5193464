# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Each folder of srpctl uses only those before it, and no files use each other in a circle.

FOLDERS=(base output system connection view portal cmd)

# judge FILE: each of its lines is "FOLDER/USER FOLDER/USED".
judge() {
	local user used i
	local -A rank

	for i in "${!FOLDERS[@]}"; do
		rank[${FOLDERS[i]}]=$i
	done
	while read -r user used; do
		assert_true "${rank[${user%/*}]} >= ${rank[${used%/*}]}" "$user uses $used"
	done <"$1"
	# This fails on a circle.
	tsort "$1" >"$SCRATCH/order"
	grep -x cmd/main "$SCRATCH/order"
}

test_includes() {
	cd tools/srpctl || return 1
	grep -H '^#include "' -- */*.[ch] | sed 's/\.[ch]:#include "/ /; s/\.h"$//' >"$SCRATCH/includes"
	judge "$SCRATCH/includes"
}

test_symbols() {
	make -s -C tools/srpctl BIN="$SCRATCH/objects" CFLAGS=-O0 objects
	cd "$SCRATCH/objects" || return 1
	nm -A -P -g -- */*.o | sed 's/\.o://' |
		awk '$3 == "U" { wants[$1 " " $2]; next } { home[$2] = $1 }
		     END { for (want in wants) if (split(want, w) && w[2] in home) print w[1], home[w[2]] }' >uses
	judge uses
}

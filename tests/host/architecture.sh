# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# The developers' page must keep up with the driver.

SRP=drivers/infiniband/ulp/srp

test_the_architecture_has_every_lock_and_work_item() {
	local names='[a-z_]*->[a-z_]*\|srp_[a-z]*_\(mutex\|wq\)'

	assert_eq "$(sed -n '/^Locks$/,/^Sending/p' Documentation/architecture.rst |
		grep -o "$names" | sort -u | xargs)" \
		"$(sed '/^ \* Timers/q' "$SRP/srp.h" | grep -o "$names" | sort -u | xargs)"
}

test_the_architecture_names_real_functions() {
	local name count=0

	while read -r name; do
		grep -rqE "^[a-z].*[ *]$name\(" "$SRP" || fail "there is no $name()"
		count=$((count + 1))
	done < <(grep -oE 'srp_[a-z_]+\(\)' Documentation/architecture.rst | tr -d '()')
	assert_true "$count >= 15" "functions found"
}

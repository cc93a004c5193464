# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# What quotes the drivers' messages, options and attributes must keep up with them.

ABI=Documentation/ABI/testing/sysfs-driver-ib_srp
SRP=drivers/infiniband/ulp/srp

# all_are_messages MINIMUM: each line is part of a string. "..." matches anything.
all_are_messages() {
	local quote pattern count=0

	grep -rhoE --include='*.[ch]' '".*"' drivers/infiniband/ulp >"$SCRATCH/strings"
	while IFS= read -r quote; do
		pattern=${quote//.../.*}
		grep -q -- "$pattern" "$SCRATCH/strings" || fail "nothing says '$quote'"
		count=$((count + 1))
	done
	assert_true "$count >= $1" "quotes found"
}

test_troubleshooting_quotes_real_messages() {
	# shellcheck disable=SC2016
	awk '/^  [^ ]/ && term ~ /^``/ { print term } { term = $0 }' Documentation/troubleshooting.rst |
		grep -o '``[^`]*``' | tr -d '`' | all_are_messages 30
}

test_the_abi_has_every_option() {
	assert_eq "$(sed -n '/^\t\tThe target:/,/^\t\t====/s/^\t\t\([a-z_, ]*\)$/\1/p' "$ABI" |
		grep -oE '[a-z_]+' | sort | xargs)" \
		"$(sed -n 's/^\tOPTION(\([a-z_]*\),.*/\1/p' "$SRP/options.c" | sort | xargs)"
}

test_the_abi_has_every_attribute() {
	assert_eq "$(sed -n 's|^What:.*/||p' "$ABI" | sort | xargs)" \
		"$(sed -n 's/^\t&dev_attr_\(.*\)\.attr,/\1/p' "$SRP"/*.c | sort | xargs)"
}

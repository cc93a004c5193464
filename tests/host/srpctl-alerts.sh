# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# The alert rules, and that the manual explains all that srpctl can report.
# packages: prometheus

RULES=tools/srpctl/dist/alerts.yml
GUIDE=Documentation/monitoring.rst

test_promtool_takes_the_rules() {
	promtool check rules $RULES
	promtool test rules tests/data/srp-alerts-test.yml
}

test_each_alert_is_tested_and_explained() {
	local alert count=0

	while read -r alert; do
		grep -q "alertname=\"$alert\"" tests/data/srp-alerts-test.yml || fail "$alert has no test"
		grep -q "^\`\`$alert\`\` " $GUIDE || fail "the guide lacks $alert"
		count=$((count + 1))
	done < <(sed -n 's/.*- alert: //p' $RULES)
	assert_true "$count >= 5" alerts
}

# The kinds of the driver's refusals are put together from srp_identity.
kinds() {
	cat tools/srpctl/view/*.c | tr -d '\n' | grep -oE 'add_problem\([^";]*"[a-z_]+"' | cut -d '"' -f 2
	printf 'disk_%s\n' absent moved refused
}

test_each_kind_of_problem_is_explained() {
	assert_eq "$(sed -n '/^Act on a problem/,$s/^``\([a-z_]*\)``  *[A-Z].*/\1/p' $GUIDE | sort)" \
		"$(kinds | sort -u)" "kinds in the guide"
	assert_eq "$(sed -n '/^.SH PROBLEMS/,/^.SH METRICS/{/^\.T[PQ]/{n;s/^.B //p}}' tools/srpctl/srpctl.8 | sort)" \
		"$(kinds | sort -u)" "kinds in the manual page"
}

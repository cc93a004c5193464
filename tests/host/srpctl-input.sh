# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# What srpctl can do without a kernel: its command line, its saved file and its manual.
# packages: jq groff-base

# Saved files last for ever: never change this one.
VERSION_1='version = 1

[portal front door]
device = mlx5_0
default_backend =
enable = 1

[backend #a]
gid = fe80::2:c903:a0:b0c1

[rule r]
backend = #a
'
MEANING='[{"name":"front door","device":"mlx5_0","default_backend":"","enable":"1",'
MEANING+='"backends":[{"name":"#a","gid":"fe80::2:c903:a0:b0c1"}],"rules":[{"name":"r","backend":"#a"}]}]'

suite_setup() {
	make -s -C tools/srpctl BIN="$SCRATCH" CFLAGS='-O1 -Werror -fsanitize=undefined -fno-sanitize-recover'
}

case_setup() {
	PATH=$SCRATCH:$PATH
}

# meaning_of TEXT
meaning_of() {
	printf %s "$1" | srpctl --json portal restore --dry-run - | jq -c .portals
}

# refuses REGEX ARGUMENT...
refuses() {
	local status=0 said

	said=$(srpctl "${@:2}" 2>&1) || status=$?
	assert_match "$said" "$1"
	assert_eq "$status" 2 "status of '${*:2}'"
}

# refuses_file REGEX PRINTF-TEXT
refuses_file() {
	printf %b "$2" | refuses "$1" portal restore --dry-run -
}

test_version_1_is_read() {
	assert_eq "$(meaning_of "$VERSION_1")" "$MEANING"
	assert_eq "$(meaning_of "$(srpctl portal restore -n - <<<"$VERSION_1")")" "$MEANING"
}

test_a_file_as_editors_leave_it() {
	local script

	for script in 's/$/\r/' '1s/^/\xef\xbb\xbf/' 's/.*/\t& \n/' 's/ = */=/' 's/^\[\?[a-z_]*/\U&/' \
		's/=.*/& # why/' '1i; note' 's/= *\(.*\)/= "\1"/' 's/=/\xc2\xa0=/' 's/\[/[ /; s/]/ ]/'; do
		assert_eq "$(meaning_of "$(printf %s "$VERSION_1" | sed "$script")")" "$MEANING" "$script"
	done
	assert_eq "$(meaning_of "${VERSION_1//$'\n'/$'\r'}")" "$MEANING" "CR"
}

test_a_name_in_quotes_survives_saving() {
	local saved

	saved=$(srpctl portal restore -n - <<<$'version=1\n[portal p]\ndefault_backend=\'"a"\'')
	assert_eq "$(meaning_of "$saved" | jq -r '.[].default_backend')" '"a"'
}

test_a_bad_file_is_refused_by_line() {
	refuses_file "expected 'version = 1'" ''
	refuses_file "^srpctl: -:1: expected 'version = 1'" '[portal p]'
	refuses_file "-:1: this srpctl reads version 1, not '2'" 'version=2\n[portal p]'
	refuses_file '-:3: a backend must follow its portal' 'version=1\r\n\r\n[backend b]'
	refuses_file "-:2: expected portal, backend or rule, not 'gate'" 'version=1\n[gate p]'
	refuses_file "-:2: '\.\./p' cannot be a name" 'version=1\n[portal ../p]'
	refuses_file "-:2: '' cannot be a name" 'version=1\n[portal]'
	refuses_file '-:2: expected ]' 'version=1\n['
	refuses_file '-:3: expected SETTING=VALUE' 'version=1\n[portal p]\n../enable=1'
	refuses_file '-:4: port is given twice' 'version=1\n[portal p]\nport=1\nPORT=2'
	refuses_file '-:4: portal p is given twice' 'version=1\n[portal p]\n[rule r]\n[portal p]'
	refuses_file 'UTF-16' 'v\0e\0'
	head -c 17M /dev/zero | refuses 'larger than 16 MiB' portal restore -n -
}

test_text_stays_text() {
	assert_eq "$(meaning_of $'version=1\n[portal é"\\\e\xff]')" \
		'[{"name":"é\"\\\u001b�","backends":[],"rules":[]}]'
	refuses "'é\\\\x1b\[2J\\\\xff'" $'é\e[2J\xff'
}

test_a_bad_command_line_is_refused() {
	refuses 'a command is missing'
	refuses "unknown command 'portal open'" portal open
	refuses "bad option '--fast'" --fast list
	refuses 'list takes no --force' list --force
	refuses 'argument is missing.*Try: srpctl connect' connect
	refuses "unexpected argument 'b'" show a b
	refuses 'name a host, or give --all' disconnect
	refuses 'the target is missing' connect ''
	assert_eq "$(srpctl --fast --json 2>/dev/null | jq -c '.errors[].status')" 2
}

test_the_manual_has_every_command() {
	local manual command count=0

	manual=$(groff -man -ww -Tascii -P-cbou tools/srpctl/srpctl.8 2>"$SCRATCH/warnings")
	assert_file "$SCRATCH/warnings" ""
	while read -r command; do
		assert_match "$manual" $'\n'" {7}$command "
		count=$((count + 1))
	done < <(srpctl --help | sed -n 's/^  \([a-z][a-z ]*\) .*/\1/p')
	assert_true "$count >= 14" commands
}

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
		's/=.*/& # why/' '1i; note' 's/= *\(.*\)/= "\1"/' 's/=/\xc2\xa0=/' 's/\[/[ /; s/]/ ]/' \
		's/]$/& # rack 4/' 's/.$/& ; why/'; do
		assert_eq "$(meaning_of "$(printf %s "$VERSION_1" | sed "$script")")" "$MEANING" "$script"
	done
	assert_eq "$(meaning_of "${VERSION_1//$'\n'/$'\r'}")" "$MEANING" "CR"
}

test_a_name_in_quotes_survives_saving() {
	local saved

	saved=$(srpctl portal restore -n - <<<$'version=1\n[portal p]\ndefault_backend=\'"a"\'')
	assert_eq "$(meaning_of "$saved" | jq -r '.[].default_backend')" '"a"'
	saved=$(srpctl portal restore -n - <<<$'version=1\n[portal p]\ndefault_backend=" \'a\' "')
	assert_eq "$(meaning_of "$saved" | jq -r '.[].default_backend')" "'a'"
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

# This one too.
CONNECTIONS='version = 1

[connection rack 4]
port = 0x0002c90300ffee01
dgid = fe80::2:c903:a0:b0c1
id_ext = 2c90300a0b0c0
ioc_guid = 0002:c903:00a0:b0c0
service_id = 0x0002c90300a0b0c0
allow_ext_sg = yes

[connection [fd00::1]:5555]
id_ext = a
ioc_guid = b
dest = [fd00::1]:5555
dev_loss_tmo = off
'
LINES_MEANT='rack 4 dgid=fe800000000000000002c90300a0b0c1,id_ext=0002c90300a0b0c0,ioc_guid=0002c90300a0b0c0,'
LINES_MEANT+='service_id=0002c90300a0b0c0,allow_ext_sg=1,pkey=ffff
[fd00::1]:5555 id_ext=000000000000000a,ioc_guid=000000000000000b,dest=[fd00::1]:5555,dev_loss_tmo=off'

connections_in() {
	srpctl --json restore --dry-run - | jq -r '.paths[] | .name + " " + .add_target | ascii_downcase'
}

test_connections_as_editors_leave_them() {
	local script

	for script in '' 's/$/\r/' '1s/^/\xef\xbb\xbf/' 's/.*/\t& \n/' 's/ = */=/' 's/.*/\U&/' 's/$/ # [why]/' \
		'1i; caf\xe9' 's/= *\(.*\)/= "\1"/' 's/=/\xc2\xa0=/' 's/^\[\(.*\)]/[ \1 ]/' 's/ \(=\|r\)/\t\1/'; do
		assert_eq "$(printf %s "$CONNECTIONS" | sed "$script" | connections_in)" "$LINES_MEANT" "$script"
	done
	assert_eq "$(printf %s "${CONNECTIONS//$'\n'/$'\r'}" | connections_in)" "$LINES_MEANT" CR
	assert_eq "$(printf %s "${CONNECTIONS%?}" | connections_in)" "$LINES_MEANT" "no last line end"
}

# refuses_connections REGEX SED-SCRIPT
refuses_connections() {
	printf %s "$CONNECTIONS" | sed "$2" | refuses "^srpctl: -:$1" restore -
}

test_bad_connections_are_refused_by_line() {
	refuses_connections "2: expected 'version = 1'" 1d
	refuses_connections "1: this srpctl reads version 1, not '2'" 1s/1/2/
	refuses_connections '3: expected \[connection NAME]' 3s/connection/portal/
	refuses_connections '3: expected ]' '3s/]//'
	refuses_connections '3: connection rack 4: port is missing' 4d
	refuses_connections "4: bad value '0x2c9' for port" '4s/0x.*/0x2c9/'
	refuses_connections "5: bad value 'banana' for dgid" '5s/fe80.*/banana/'
	refuses_connections "5: unknown option 'gdi'" 5s/dgid/gdi/
	refuses_connections '3: connection rack 4: option id_ext is missing' 6d
	refuses_connections '7: id_ext is given twice' 6p
	refuses_connections '12: expected one setting on each line' '12s/$/,queue_size=1/'
	refuses_connections '12: expected SETTING=VALUE' '12s/=//'
	refuses_connections '11: .*timers do not fit' '15s/off/5\nfast_io_fail_tmo = 5/'
	refuses_connections '11: .*timers do not fit' '15s/dev.*/fast_io_fail_tmo = 601/'
	refuses_connections '11: .*timers do not fit' '15s/dev.*/reconnect_delay = 0/'
	refuses_connections '11: connection RACK 4 has the same name as that of line 3' '11s/\[fd.*5/RACK 4/'
	refuses_connections '10: connection again has the same port, id_ext.* line 3' \
		'4h; 5,9H; 9{p; g; s/^/[connection again]\n/; s/0x0002c90300ff/2:c903:ff:/}'
	refuses_connections '9: there is a NUL' '9s/y/\x00/'
	refuses_connections '9: a line can have at most 4096' "9s/y/$(printf %5000s "")y/"
	head -c 17M /dev/zero | refuses 'larger than 16 MiB' restore -
	head -c 2M /dev/zero | tr '\0' '\n' | refuses 'at most 1000000 lines' restore -
}

# Each clashes with the module's usual timers.
test_no_module_parameter_makes_the_file_wrong() {
	local timer

	for timer in dev_loss_tmo={0,5} fast_io_fail_tmo=600; do
		assert_match "$(connections_in 2>&1 <<<"${CONNECTIONS/dev_loss_tmo = off/$timer}")" \
			'-:11: .*give all three.*rack 4 dgid.*dest=\[fd00::1]:5555$'
	done
}

# many_connections COUNT
many_connections() {
	echo version=1
	seq "$1" | sed 's/.*/[connection &]\nport=mlx9_&:1\nid_ext=1\nioc_guid=1\nservice_id=1\ndgid=::1/'
}

test_connections_up_to_the_limit() {
	assert_eq "$(many_connections 16384 | connections_in | wc -l)" 16384
	many_connections 16385 | refuses '-:98306: there can be at most 16384 connections' restore -
}

test_forgetting_keeps_the_rest_of_the_file() {
	local file=$SCRATCH/saved

	printf '\xef\xbb\xbf# Ask Kim\n%s# end\n' "$CONNECTIONS" | sed 's/$/\r/' >"$file"
	sed 3,10d "$file" >"$file.rest"
	chmod 640 "$file"
	ln -s saved "$file.link"
	assert_eq "$(srpctl disconnect --forget --dry-run -c "$file" 'rack 4')" 'Would forget rack 4'
	assert_eq "$(srpctl disconnect --forget -c "$file.link" 'RACK 4')" 'Forgot rack 4'
	cmp "$file" "$file.rest"
	assert_eq "$(stat -c %a "$file")" 640
	echo nonsense >>"$file"
	refuses 'saved:10: expected SETTING' disconnect --forget -c "$file" fd00::1
	assert_match "$(srpctl health -c "$file" || echo "status $?")" 'CRITICAL: .*saved:10: .*status 2'
}

test_missing_libraries_are_named() {
	assert_match "$(make -s -C tools/srpctl BIN="$SCRATCH/none" CPPFLAGS=-nostdinc 2>&1 || true)" \
		'install libjson-c-dev and libsmartcols-dev'
}

test_a_dry_run_checks_names_and_values() {
	local p='version=1\n[portal p]\n' on='device=a\nservice_id=1\nenable=1\n' status=0

	refuses_file '-:4: backend b has no setting gdi.*one of .* gid' "${p}[backend b]\ngdi=fe80::1"
	refuses_file "-:4: backend b: gid: cannot take 'banana': expected 32" "${p}[backend b]\ngid=banana"
	refuses_file '-:3: .*port: .*out of range' "${p}port=255"
	refuses_file '-:3: .*has no setting state' "${p}state=listening"
	refuses_file '-:3: .*longer than 256' "${p}service_id=$(printf %0300d 1)"
	refuses_file "-:3: 'a b' cannot be a name" "${p}[rule a b]"
	refuses_file '-:5: rule a and rule b name the same initiator' \
		"${p}[rule a]\ninitiator=0x00000000000000aB\n[rule b]\ninitiator=0:0:0:ab"
	printf %b "${p}enable=1" | refuses 'device is not set' portal restore -n --exact -
	printf %b "$p${on}[portal q]\n${on/=1/=0x01}" | srpctl portal restore -n - 2>"$SCRATCH/said" || status=$?
	assert_match "$status $(<"$SCRATCH/said")" '^6 .*portal p and portal q have the same service ID'
}

test_a_missing_back_end_is_not_taken_in_silence() {
	local file=$'version=1\n[portal p]\n[rule r]\nbackend=nosuch' said='-:4: rule r: .*no backend nosuch'

	assert_match "$(srpctl portal restore -n - <<<"$file" 2>&1)" "$said"
	refuses "$said" portal restore -n --exact - <<<"$file"
	srpctl portal restore -n --exact --force - <<<"$file"
}

test_a_mistyped_name_is_not_taken_in_silence() {
	local line file

	for line in 'device = “mlx5_0”' 'device = mlx5_0:1' 'device = mlx5_0,' 'device = mlx5_0;' '[rule "r"]'; do
		file=$'version=1\n[portal p]\n'$line
		assert_match "$(srpctl portal restore -n - <<<"$file" 2>&1 >/dev/null)" '^srpctl: -:3: '
		refuses '^srpctl: -:3: ' portal restore -n --exact - <<<"$file"
		srpctl portal restore -n --exact --force - <<<"$file"
	done
}

# many PORTALS RULES
many() {
	awk -v portals="$1" -v rules="$2" 'BEGIN {
		print "version = 1"
		for (p = 0; p < portals; p++) {
			printf "[portal p%d]\n", p
			for (r = 0; r < rules; r++)
				printf "[rule r%d]\ninitiator = %016x\n", r, r
		}
	}'
}

# In seconds of CPU time. Comparing each section with all before it would need minutes.
test_limits_are_checked_in_linear_time() {
	ulimit -t 10
	assert_eq "$(many 20 4096 | srpctl portal restore -n - | grep -c '^\[rule')" 81920
	assert_eq "$(many 100000 0 | srpctl portal restore -n - | grep -c '^\[portal')" 100000
	many 1 200000 | refuses '-:8195: a portal can have 4096 rules' portal restore -n -
	seq -f 'a%.0f = 1' 1000000 | refuses "-:1: expected 'version = 1'" portal restore -n -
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

test_a_mistake_gets_the_way_out() {
	refuses "unknown option 'fast_io_fail': did you mean fast_io_fail_tmo\?" connect ::1 fast_io_fail=0
	refuses 'did you mean queue_size\?' connect ::1 Queue-Sise=9
	refuses "unknown option 'colour': expected" connect ::1 colour=red
	refuses 'Try: srpctl connect .* dest=192.0.2.7:PORT$' connect 192.0.2.7
	refuses 'Try: srpctl connect .* dest=\[fd00::1]:5555$' connect '[fd00::1]:5555'
}

commands() {
	srpctl --help | sed -n 's/^  \([a-z][a-z ]*\) .*/\1/p'
}

test_each_command_has_its_own_help() {
	local command help option count=0

	while read -ra command; do
		help=$(srpctl "${command[@]}" --help)
		assert_match "$help" "^Usage: srpctl ${command[*]} .*Example:"$'\n'"  srpctl ${command[*]} [^ ]"
		assert_eq "$(srpctl help "${command[@]}")" "$help"
		# Each option of the synopsis and of the example is explained.
		while read -r option; do
			assert_match "$help" $'\n'"  (-., )?$option "
		done < <(grep -o -e '--[a-z-]*' <<<"$help")
		count=$((count + 1))
	done < <(commands)
	assert_true "$count >= 22" commands
	assert_match "$(srpctl connect -h)" 'queue_size +a number from 1 to'
	assert_match "$(srpctl portal rule -h)" 'one of backend strict initiator'
}

test_the_manual_has_every_command() {
	local manual command count=0

	manual=$(groff -man -ww -Tascii -P-cbou tools/srpctl/srpctl.8 2>"$SCRATCH/warnings")
	assert_file "$SCRATCH/warnings" ""
	while read -r command; do
		assert_match "$manual" $'\n'" {7}$command "
		count=$((count + 1))
	done < <(commands)
	assert_true "$count >= 21" commands
}

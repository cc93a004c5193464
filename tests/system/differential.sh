# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# One seeded schedule of faults, played to the kernel's ib_srp and then to ours, which must do no
# worse. A variant is FIRST-COUNT[-PROFILE], and each of those seeds is a case. "make differential"
# runs many.
# guest 1-3-connectx: --kernel 6.12 --icount
# guest 4-3-harsh: --kernel 6.12 --icount
# slow guests: 4-3-harsh
# packages: dmsetup sg3-utils

. tests/lib/fabric.sh
. tests/lib/target.sh
. tests/lib/initiator.sh
. tests/lib/scripted.sh
. tests/lib/schedule.sh
. tests/lib/differential-play.sh
. tests/lib/differential-judge.sh

IFS=- read -r FIRST COUNT _ <<<"$VARIANT"
# scripts/differential gives the harness two more arguments: the driver on trial, and an episode
# to play in place of the seed's. Its log shows every episode.
ON_TRIAL=${4:-ours} GIVEN_EPISODE=${5:-} VERBOSE=${4:+1}
EPISODES=3
exec {report}>&1

# assert_harms EPISODE THEIR-OUTCOME OUR-OUTCOME HARMS
assert_harms() {
	read_episode "$1"
	judge "$2" "$3"
	assert_eq "$HARMS" "$4" "the judge, on '$2' and '$3' after '$1'"
}

# A good driver never shows that the judge can still find fault.
check_judge() {
	local kept='a=ok@1 disk=kept reservation=kept expired=no'
	local lost='a=error@1 disk=lost reservation=lost expired'
	local everything='a:error disk:lost_disk reservation:lost_reservation'

	assert_harms '' 'a=ok@1 b=error@1 c=ok@1' 'a=error@1 b=hung c=wrong@1' \
		'a:error b:never_ends c:wrong_data'
	assert_harms retimed=10/5/600 'a=ok@1 b=error@1 c=ok@1' 'a=error@1 b=hung c=wrong@1' \
		'b:never_ends c:wrong_data'
	assert_harms '' a=error@32000 a=error@1 ''
	assert_harms length=14000 "$kept" "$lost=no" "$everything"
	assert_harms length=18000 reservation={kept,lost} ''
	assert_harms 'length=18000 keepalive=off' reservation={kept,lost} \
		reservation:lost_reservation
	assert_harms 'timers=10/5/30 length=40000' "$kept" "$lost=31000" ''
	assert_harms 'timers=10/5/30 length=40000' "$kept" "$lost=20000" disk:lost_disk
	assert_harms 'timers=10/5/1800 length=40000' "$kept" "$lost=1800000" disk:lost_disk
	assert_harms 'timers=off/5/1800 length=40000' "$kept" "$lost=1800000" ''
	assert_harms 'fault=restart length=700000' "$kept" "$lost=610000" "$everything"
	assert_harms 'fault=restart length=700000' "$kept host_reset=yes" "$lost=610000" ''
}

suite_setup() {
	check_judge
	stage_up
}

list_cases() {
	seq -f seed_%.0f "$FIRST" $((FIRST + COUNT - 1))
}

# A driver that a failed seed has left stuck would fail all the others too.
case_applies() {
	echo "an earlier seed has left the driver stuck"
	[[ ! -d /sys/module/ib_srp ]]
}

unload() {
	wait_for 10 rmmod ib_srp
}

case_teardown() {
	[[ -d /sys/module/ib_srp ]] || return 0
	clear_stage
	unload
}

# play_to DRIVER EPISODE...: set OUTCOMES.
play_to() {
	local line options

	if [[ $1 == ours ]]; then
		load_initiator
	else
		load_intree_initiator
	fi
	OUTCOMES=()
	for line in "${@:2}"; do
		playing="while playing to $1: $line"$'\n'
		read_episode "$line"
		options=''
		[[ $1 != ours || ${episode[keepalive]} != off ]] || options=keepalive_ms=0
		play_episode "$options"
		OUTCOMES+=("$OUTCOME")
	done
	unload
	playing=''
	# The in-tree driver's own warnings are not ours to fail on.
	[[ $1 == ours ]] || dmesg -C
}

# play_to_both EPISODE...: set "theirs" and "ours".
play_to_both() {
	play_to in-tree "$@"
	theirs=("${OUTCOMES[@]}")
	play_to "$ON_TRIAL" "$@"
	ours=("${OUTCOMES[@]}")
}

# replay LINE: set HARMS again. A difference may be a tie at a timer's boundary, or a leap of the
# clock. Neither comes again when the episode is a little longer or shorter, while a fault of ours
# does on one side at least. Wrong data needs no second look.
replay() {
	local eighths field theirs ours

	[[ $HARMS != *wrong_data* ]] || return 0
	for eighths in 9 7; do
		# Playing again would wipe out a warning of ours, which fails the case anyway.
		! dmesg | grep -Ef "$KERNEL_REPORTS" >/dev/null || return 0
		read_episode "$1"
		for field in length late_by rep sa; do
			episode[$field]=$((episode[$field] * eighths / 8))
		done
		((episode[rep] <= 5000)) || episode[rep]=5000
		play_to_both "$(print_episode)"
		judge "${theirs[0]}" "${ours[0]}"
		[[ -z $HARMS ]] || return 0
	done
}

# try_episode NAME LINE THEIR-OUTCOME OUR-OUTCOME: count it in "worse", if it is.
try_episode() {
	local harms verdict='no worse'

	read_episode "$2"
	judge "$3" "$4"
	harms=$HARMS
	[[ -z $EXCUSED ]] || verdict="known exception ($EXCUSED)"
	if [[ $harms ]]; then
		replay "$2"
		verdict=${HARMS:+WORSE}
		verdict="${verdict:-not repeated} ($harms)"
	fi
	printf -v verdict '%s\n' "$1: $verdict" "  $2" "  in-tree: $3" "  $ON_TRIAL: $4"
	if [[ $HARMS ]]; then
		printf %s "$verdict"
		worse=$((worse + 1))
	elif [[ $harms || $VERBOSE ]]; then
		mapfile -t verdict <<<"${verdict%$'\n'}"
		printf '# %s\n' "${verdict[@]}" >&"$report"
	fi
}

run_case() {
	local seed=${1#seed_} schedule=("$GIVEN_EPISODE") theirs ours n worse=0

	# For a case that stops halfway.
	trap 'printf "%s" "$playing"' EXIT
	[[ $GIVEN_EPISODE ]] || mapfile -t schedule < <(print_schedule "$seed" "$EPISODES")
	play_to_both "${schedule[@]}"
	for n in "${!schedule[@]}"; do
		try_episode "seed $seed, episode $((n + 1))" "${schedule[n]}" \
			"${theirs[n]}" "${ours[n]}"
	done
	((worse == 0)) || fail "to repeat: scripts/differential --episode 'fault=...'"
}

# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# What every host-side script needs: paths, messages, guest slots and the Debian root.

TOP=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd -P)
CACHE=$(realpath -m "${SRP_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/ib_srp}")
PATH=$PATH:/usr/sbin:/sbin
export TOP CACHE

say() {
	printf '%s\n' "$*" >&2
}

die() {
	say "${0##*/}: $*"
	exit 1
}

# step TITLE COMMAND...: run a long command, with a sign of life every 15 s.
# Its output is shown only if it fails.
step() {
	local title=$1 log pid status=0 start=$SECONDS shown=$SECONDS
	shift
	log=$(mktemp)
	say "$title ..."
	"$@" >"$log" 2>&1 </dev/null &
	pid=$!
	while kill -0 "$pid" 2>/dev/null; do
		sleep 0.2
		if ((SECONDS - shown >= 15)); then
			shown=$SECONDS
			say "  $((SECONDS - start)) s: $(tail -n 1 "$log" | cut -c 1-70)"
		fi
	done
	wait "$pid" || status=$?
	((status == 0)) || tail -n 40 "$log" >&2
	rm -f "$log"
	((status == 0)) || die "$title failed"
}

# take_guest_slots N: keep N cores, or all there are, for the guests that this shell starts.
# Taken in order, the locks cannot deadlock; and who sleeps on one comes before those who poll it.
take_guest_slots() {
	local core fd

	[[ -z ${SRP_GUEST_SLOT_HELD:-} ]] || return 0
	mkdir -p "$CACHE"
	for ((core = 0; core < $1 && core < $(nproc); core++)); do
		exec {fd}>"$CACHE/guest-$core.lock"
		flock "$fd"
	done
	export SRP_GUEST_SLOT_HELD=1
}

need_programs() {
	local name missing=()

	for name; do
		command -v "$name" >/dev/null || missing+=("$name")
	done
	((${#missing[@]} == 0)) || die "these programs are missing: ${missing[*]}"
}

# need_packages NAME...: add them to the guests' root. Nothing is ever installed on the host.
need_packages() {
	local name options=()

	for name; do
		options+=(--add "$name")
	done
	"$TOP/scripts/root" "${options[@]}"
}

# want_from_conda NAME=VERSION: a program that Debian lacks, into a folder of that name in the cache.
want_from_conda() {
	[[ ! -d $CACHE/$1/bin ]] || return 0
	if command -v micromamba >/dev/null; then
		step "Fetching $1" micromamba create -y --no-deps -r "$CACHE/conda" -p "$CACHE/$1" \
			-c conda-forge "$1"
	else
		say "Without micromamba there is no $1, and the cases that need it are left out."
	fi
}

in_root() {
	"$TOP/scripts/root" "$@"
}

# enter_root [OPTION-OF-scripts/root...] SCRIPT ARGUMENT...: start again in the root, unless there.
enter_root() {
	[[ ${SRP_ROOT:-} ]] || exec "$TOP/scripts/root" "$@"
}

# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# What every host-side script needs: paths, messages and Debian packages.

TOP=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
CACHE=${SRP_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/ib_srp}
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

# as_root WHY COMMAND...
as_root() {
	local why=$1
	shift
	if ((EUID == 0)); then
		"$@"
	elif command -v sudo >/dev/null && sudo -v; then
		sudo "$@"
	else
		die "root is needed to $why. As root, run: $*"
	fi
}

need_apt() {
	command -v apt-get >/dev/null ||
		die "apt-get is missing. This needs Debian 12, to get: $*"
}

refresh_package_lists() {
	say "Refreshing the package lists ..."
	as_root "refresh the package lists" apt-get -qq update >&2 ||
		say "Some package lists could not be refreshed; going on with the others."
}

# need_packages NAME...: install those that are missing.
need_packages() {
	local name installed missing=()

	need_apt "$@"
	installed=$(dpkg-query -W -f '${db:Status-Status} ${Package}\n' "$@" 2>/dev/null) || true
	for name; do
		grep -qxF "installed $name" <<<"$installed" || missing+=("$name")
	done
	((${#missing[@]})) || return 0

	say "These Debian packages are missing and will be installed: ${missing[*]}"
	((EUID == 0)) || command -v sudo >/dev/null ||
		die "root is needed. As root, run: apt-get install ${missing[*]}"
	refresh_package_lists
	step "Installing" as_root "install packages" env DEBIAN_FRONTEND=noninteractive \
		apt-get install -y --no-install-recommends "${missing[@]}"
}

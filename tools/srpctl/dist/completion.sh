# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Bash completion for srpctl(8).

# The last part of each path that exists.
_srpctl_names() {
	local path

	for path; do
		[[ ! -e $path ]] || printf '%s\n' "${path##*/}"
	done
}

_srpctl_ports() {
	local path

	for path in /sys/class/infiniband/*/ports/*; do
		[[ -e $path ]] || continue
		path=${path#/sys/class/infiniband/}
		printf '%s\n' "${path/\/ports\//:}"
	done
}

# _srpctl_portal [WORD...]: what may follow "portal WORD...".
_srpctl_portal() {
	local root=/sys/kernel/config/srp_portal

	case $#:${1:-} in
	0:) printf '%s\n' set backend rule remove drain undrain forget disable list save restore ;;
	1:save | 1:restore) ;;
	1:*) _srpctl_names "$root"/* ;;
	*:set) printf '%s=\n' device port service_id discovery default_backend enable ;;
	2:backend | 2:drain | 2:undrain) _srpctl_names "$root/$2"/backends/* ;;
	2:rule) _srpctl_names "$root/$2"/rules/* ;;
	2:remove) printf '%s\n' backend rule ;;
	3:remove) _srpctl_names "$root/$2/$3s"/* ;;
	*:backend) printf '%s=\n' gid redirect pkey lid qpn sl drain check group ;;
	*:rule) printf '%s=\n' initiator backend strict ;;
	esac
}

# _srpctl_candidates CURRENT [WORD...]
_srpctl_candidates() {
	local current=$1

	shift
	case $current:${1:-}:${2:-} in
	-*:discover:*) printf '%s\n' --json --port ;;
	-*:connect:*) printf '%s\n' --json --all --config --dry-run --port --save ;;
	-*:disconnect:*) printf '%s\n' --json --all --config --dry-run --force --forget --missing-ok ;;
	-*:restore:*) printf '%s\n' --json --dry-run --early --unattended --wait ;;
	-*:stop:*) printf '%s\n' --json --force ;;
	-*:rescan:*) printf '%s\n' --json --config --unattended ;;
	-*:accept:* | -*:forget:*) printf '%s\n' --json --all ;;
	-*:reconnect:*) printf '%s\n' --json --force ;;
	-*:set:*) printf '%s\n' --json --config --save ;;
	-*:portal:drain) printf '%s\n' --json --wait ;;
	-*:health:* | -*:metrics:* | -*:report:*) printf '%s\n' --json --config ;;
	-*:portal:save) printf '%s\n' --json --force ;;
	-*:portal:restore) printf '%s\n' --json --dry-run --exact --force ;;
	-*) printf '%s\n' --json --help --version ;;
	*)
		case $#:${1:-} in
		0:)
			printf '%s\n' discover connect disconnect restore stop list show rescan reconnect \
				set health metrics accept forget report portal
			;;
		1:connect) _srpctl_ports ;;
		*:connect) printf '%s=\n' pkey initiator_ext id_ext ioc_guid service_id dest ch_count queue_size ;;
		*:disconnect | *:rescan | *:accept | 1:list | 1:reconnect | 1:set) _srpctl_names /sys/class/srp_host/* ;;
		*:set)
			printf '%s=\n' write_grace_ms write_fence keepalive_ms standby reconnect_delay \
				fast_io_fail_tmo dev_loss_tmo
			;;
		1:show) _srpctl_names /sys/class/srp_host/* && _srpctl_ports ;;
		*:portal) _srpctl_portal "${@:2}" ;;
		esac
		;;
	esac
}

_srpctl() {
	local line=${COMP_LINE:0:COMP_POINT} typed words=() current='' previous='' word candidates

	# COMP_WORDS is also split at the colons of ports and GIDs.
	read -ra typed <<<"$line"
	[[ $line == *[[:space:]] ]] || { current=${typed[-1]} && unset 'typed[-1]'; }
	for word in "${typed[@]:1}"; do
		[[ $word == -* || $previous == --port || $previous == -p ]] || words+=("$word")
		previous=$word
	done
	if [[ $previous == --port || $previous == -p ]]; then
		candidates=$(_srpctl_ports)
	else
		candidates=$(_srpctl_candidates "$current" "${words[@]}")
	fi

	COMPREPLY=()
	while read -r word; do
		[[ $word && $word == "$current"* ]] || continue
		printf -v word %q "${word#"${current%"${current##*:}"}"}"
		COMPREPLY+=("$word")
	done <<<"$candidates"
	case ${words[*]}:${COMPREPLY[*]} in
	'portal save:' | 'portal restore:' | restore: | stop:) compopt -o default ;;
	*=) compopt -o nospace ;;
	esac
}

complete -F _srpctl srpctl

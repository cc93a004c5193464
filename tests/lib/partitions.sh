# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Partitions, set by OpenSM.

# partitions 'P_KEY MEMBER...'...: a member is HCA=full or HCA=limited, or ALL= or SELF= likewise.
# Call it before fabric_up, or follow it with "sm_signal HUP".
partitions() {
	local partition member words list

	for partition; do
		read -ra words <<<"$partition"
		list=
		for member in "${words[@]:1}"; do
			[[ $member != [0-9]* ]] || member=$(guid_of "${member%=*}")=${member#*=}
			list+="${list:+, }$member"
		done
		echo "p${words[0]}=${words[0]}: $list;"
	done >/run/partitions.conf
}

# pkey_index HCA P_KEY: where the port's table has it, as in 0x8001. Fails if it does not.
pkey_index() {
	local entry

	for entry in "/sys/class/infiniband/softib$1"/ports/1/pkeys/*; do
		file_is "$entry" "$2" && echo "${entry##*/}" && return 0
	done
	return 1
}

lacks_pkey() {
	! pkey_index "$@" >/dev/null
}

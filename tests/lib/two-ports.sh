# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Four paths: softib0 is the initiator and softib1 the target, each with two ports.

# path_id TARGET-PORT LOCAL-PORT: as srp_daemon -n has it.
path_id() {
	echo "0x065100000000020${1}065100000000010$2"
}

# two_ports_up [PARAMETER-OF-ib_srpt...]
two_ports_up() {
	fabric_up 1 profiles=dual-port,dual-port
	# This keeps ib_srpt off softib0.
	portal_up p 0 1
	target_load "$@"
	portals_down
	target_port "$(gid_of 1 1)" "$(path_id 1 1)" "$(path_id 1 2)"
	target_port "$(gid_of 1 2)" "$(path_id 2 1)" "$(path_id 2 2)"
	load_initiator
}

hosts_are() {
	local hosts=(/sys/class/srp_host/*)

	[[ -e ${hosts[0]} ]] || hosts=()
	((${#hosts[@]} == $1))
}

# One map, named mpatha, of every path.
configure_multipath() {
	printf '%s\n' 'defaults {' 'find_multipaths no' 'user_friendly_names yes' 'polling_interval 1' '}' \
		'overrides {' 'no_path_retry queue' '}' >/etc/multipath.conf
}

map_has_paths() {
	local paths=(/sys/block/dm-0/slaves/*)

	[[ -e ${paths[0]} ]] && ((${#paths[@]} == $1))
}

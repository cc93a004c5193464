# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Portals for the service of tests/lib/target.sh. Put them up before target_load.

PORTALS=/sys/kernel/config/srp_portal

# set_attributes DIRECTORY [ATTRIBUTE=VALUE...]
set_attributes() {
	local setting

	for setting in "${@:2}"; do
		echo "${setting#*=}" >"$1/${setting%%=*}"
	done
}

# portal_backend PORTAL NAME HCA [ATTRIBUTE=VALUE...]
portal_backend() {
	mkdir "$PORTALS/$1/backends/$2"
	set_attributes "$PORTALS/$1/backends/$2" "gid=$(gid_of "$3")" "${@:4}"
}

# portal_up NAME HCA BACKEND-HCA [BACKEND-ATTRIBUTE=VALUE...]: the back end is named b.
portal_up() {
	[[ -d $PORTALS ]] || modprobe ib_srp_portal
	mkdir "$PORTALS/$1"
	portal_backend "$1" b "${@:3}"
	set_attributes "$PORTALS/$1" "device=softib$2" "service_id=$SERVICE" enable=1
}

# portal_down NAME
portal_down() {
	local dir dirs=()

	for dir in "$PORTALS/$1"/{rules,backends}/*; do
		[[ ! -d $dir ]] || dirs+=("$dir")
	done
	rmdir "${dirs[@]}" "$PORTALS/$1"
}

portals_down() {
	local dir

	for dir in "$PORTALS"/*; do
		[[ ! -d $dir ]] || portal_down "${dir##*/}"
	done
}

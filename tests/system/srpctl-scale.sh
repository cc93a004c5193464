# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# srpctl's commands take time in proportion to the connections and the LUNs.
# guest stock: --kernel 6.12 --icount --memory 2G
# slow: 200_connections_and_1024_luns

. tests/lib/fabric.sh
. tests/lib/target.sh
. tests/lib/initiator.sh
. tests/lib/scripted.sh

SAVED=/run/saved
IDS=("ioc_guid=$SERVICE" "service_id=$SERVICE" queue_size=2 ch_count=1)
declare -A COST

suite_setup() {
	fabric_up 3
	scripted_load
	target_load
	target_port "$(gid_of 2)"
	load_initiator
	preload srpctl
}

# The time for which any task has run. The clock also counts waits, which vary by chance.
busy_us() {
	local fields

	while read -ra fields; do
		[[ ${fields[0]} != cpu0 ]] || echo $((fields[7] / 1000))
	done </proc/schedstat
}

# grow_to CONNECTIONS LUNS: the scripted target gives each connection one LUN, and LIO the rest.
grow_to() {
	local i

	for ((i = 1; i < $2 - $1 + 1; i++)); do
		[[ -d $(tpg_of "$(gid_of 2)")/lun/lun_$i ]] || target_lun "$(gid_of 2)" "$i"
	done
	echo version=1 >$SAVED
	printf '%s\n' '[connection lio]' port=softib0:1 "dgid=$(gid_of 2)" "id_ext=$SERVICE" "${IDS[@]}" >>$SAVED
	for ((i = 1; i < $1; i++)); do
		printf '%s\n' "[connection $i]" port=softib0:1 "dgid=$(gid_of 1)" "id_ext=$i" "${IDS[@]}"
	done >>$SAVED
}

# measure SIZE NAME ARGUMENT...
measure() {
	local before

	before=$(busy_us)
	srpctl "${@:3}" >/run/out || fail "srpctl ${*:3} says: $(head -n 5 /run/out)"
	COST[$1 $2]=$(($(busy_us) - before))
}

# measure_all SIZE CONNECTIONS LUNS
measure_all() {
	local hosts disks

	grow_to "$2" "$3"
	measure "$1" login restore $SAVED
	nap 5
	hosts=(/sys/class/srp_host/*) disks=(/sys/block/sd*)
	assert_true "${#hosts[@]} == $2 && ${#disks[@]} >= $3" "hosts and disks"
	measure "$1" restore restore $SAVED
	measure "$1" list list
	measure "$1" metrics metrics -c $SAVED
	measure "$1" health health -c $SAVED
	measure "$1" unattended rescan --unattended -c $SAVED
	measure "$1" accept accept --all
	measure "$1" connect connect --save -c $SAVED -p softib0 "$(gid_of 1)" id_ext=1 "${IDS[@]}"
	measure "$1" set set --save -c $SAVED softib0:1 write_grace_ms=9
	measure "$1" named disconnect --dry-run "${hosts[@]##*/}"
	measure "$1" rescan rescan
	measure "$1" disconnect disconnect --forget -c $SAVED --all
	hang_up
}

# assert_linear CONNECTIONS LUNS FACTOR: compared with that much fewer of both.
assert_linear() {
	local key

	measure_all small $(($1 / $3)) $(($2 / $3))
	measure_all large "$1" "$2"
	for key in "${!COST[@]}"; do
		[[ $key == large* ]] || continue
		echo "${key#* }: ${COST[small ${key#* }]} us, then ${COST[$key]} us" |
			tee -a /mnt/share/costs
	done
	for key in "${!COST[@]}"; do
		[[ $key == small* ]] || assert_true "${COST[$key]} < ${COST[small ${key#* }]} * $3 * 3 / 2" "$key"
	done
	for key in "$(tpg_of "$(gid_of 2)")"/{acls/*,lun}/lun_[1-9]*; do
		rm -f "$key"/{lun,disk}
		rmdir "$key"
	done
}

test_40_connections_and_80_luns() {
	assert_linear 40 80 8
}

test_200_connections_and_1024_luns() {
	assert_linear 200 1024 8
}

# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# The null target, and fio's buffers, for counting what a command costs.

SCATTERED=/dev/shm/scattered
BURST=/sys/module/softib/parameters/burst

# null_up HCA: answer there for the service of tests/lib/target.sh. An HCA deals with a
# batch in less time than its host takes over one interrupt, so let softib do so too.
null_up() {
	echo 64 >"$BURST"
	modprobe srp_null "device=softib$1" "service_id=0x$SERVICE"
}

# Let each request reach the driver as fio made it.
plain_queue() {
	echo none >"/sys/block/${DISK##*/}/queue/scheduler"
	echo 2 >"/sys/block/${DISK##*/}/queue/nomerges"
	echo 0 >"/sys/block/${DISK##*/}/queue/add_random"
}

# scatter_pages KIBIBYTES: a file for fio's buffers, in which no page adjoins the next.
scatter_pages() {
	local i

	for ((i = 0; i < $1 / 4; i++)); do
		printf '%4096s' '' >&3
		printf '%4096s' '' >&4
	done 3>"$SCATTERED" 4>"$SCATTERED.between"
}

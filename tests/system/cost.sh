# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034
# What I/O costs in doorbells, completions and commands: the benchmark's counted rows.
# guest stock: --kernel 6.12 --icount
# packages: python3

. tests/lib/fabric.sh
. tests/lib/target.sh
. tests/lib/initiator.sh
. tests/lib/null.sh
. tests/bench/fio.sh

PART=null DRIVER=ours WANTED='*' RUNTIME=50ms

suite_setup() {
	fabric_up 2 profiles=connectx,connectx
	null_up 1
	prepare_buffers
	load_initiator
	login 1
	add_workloads {read,write}-4k-{d1,batch} read-16k-d1 scattered-{128k,512k}
	run_jobs
	logout_all

	# This proves that the buffers are scattered.
	login 1 sg_tablesize=12
	DRIVER=limited
	add_workloads scattered-128k
	run_jobs
	python3 tests/bench/report/fio_samples.py "$RUNS"/* >"$SAMPLES"
}

# assert_sample WORKLOAD MEASURE DRIVER LEAST MOST
assert_sample() {
	cat "$SAMPLES"
	awk -v row="$PART $1 $2 $3 " -v least="$4" -v most="$5" \
		'index($0, row) == 1 && $5 >= least && $5 <= most { found = 1 } END { exit !found }' \
		"$SAMPLES" || fail "$2 of $1: not from $4 to $5"
}

test_doorbells_per_batched_read() {
	assert_sample read-4k-batch doorbells ours 0.0625 0.25
}

test_completions_per_batched_read() {
	assert_sample read-4k-batch completions ours 1 1.1
}

test_completions_per_batched_write() {
	assert_sample write-4k-batch completions ours 1 1.1
}

test_one_interrupt_at_depth_1() {
	assert_sample read-4k-d1 interrupts ours 1 1.01
	assert_sample write-4k-d1 interrupts ours 1 1.01
	assert_sample read-16k-d1 interrupts ours 1 1.01
}

test_scattered_read_is_one_command() {
	assert_sample scattered-128k commands limited 3 3
	assert_sample scattered-128k commands ours 1 1
	assert_sample scattered-512k commands ours 1 1
}

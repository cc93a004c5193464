# SPDX-License-Identifier: GPL-2.0
# Turn fio's terse lines, and the counters kept before and after each job, into samples.

function read_counters(file, sign,    line, word, count, i, pair) {
	while ((getline line < file) > 0) {
		count = split(line, word, " ")
		if (line ~ /^[ 0-9]+$/)
			total["commands"] += sign * (word[1] + word[5])
		else if (word[1] == "softib0" || line ~ /^in_/)
			for (i = 1; i <= count; i++)
				if (split(word[i], pair, "=") == 2)
					total[pair[1]] += sign * pair[2]
	}
	close(file)
}

function sample(measure, value) {
	print part, $3, measure, driver, value
}

BEGIN {
	FS = ";"
	printf "" > "/run/ios"
}

$1 == 3 {
	# KiB, KiB/s and IOPS; those of writes lie 41 fields after those of reads.
	at = $6 ? 6 : 47
	if ($5 || !$at) {
		print "fio job " $3 " failed" > "/dev/stderr"
		exit 1
	}
	split("", total)
	read_counters("/run/" $3 ".prerun.txt", -1)
	read_counters("/run/" $3 ".postrun.txt", 1)
	# The rates are rounded, but their quotient, the block size, is a power of two.
	ios = $at / 2 ^ int(log($(at + 1) / $(at + 2)) / log(2) + 0.5)

	if ("in_queuecommand" in total) {
		sum = 0
		for (name in total)
			if (name ~ /^in_/) {
				sample(name, total[name] / ios)
				sum += total[name]
			}
		sample("instructions", sum / ios)
		next
	}
	print $3, ios > "/run/ios"
	sample("iops", 1000 * ios / $(at + 3))
	if ($3 ~ /^scattered/)
		sample("commands", total["commands"] / ios)
	if ($3 ~ /4k/ && ("completions" in total)) {
		sample("doorbells", (total["send_doorbells"] + total["recv_doorbells"]) / ios)
		sample("completions", total["completions"] / ios)
	}
}

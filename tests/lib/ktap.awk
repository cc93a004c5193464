# SPDX-License-Identifier: GPL-2.0
# One job's log, as tests/lib/harness.sh wrote it, as a subtest in KTAP. Takes job, number and seconds.

# A case can have a second verdict, when its leak is found.
/^(not )?ok / {
	failed = $1 == "not"
	name = $(2 + failed)
	sub(/^[^\/]*\//, "", name)
	if (!(name in place))
		names[place[name] = ++count] = name
	last = place[name]
	bad[last] += failed
	any_bad += failed
	if (match($0, /\(.*\)$/))
		note[last] = " # " substr($0, RSTART + 1, RLENGTH - 2)
	next
}

# In KTAP, what explains a verdict comes before it.
/^#   / && last {
	text[last] = text[last] "    " $0 "\n"
	next
}

NF {
	text[count + 1] = text[count + 1] "    #   " $0 "\n"
}

END {
	printf "    KTAP version 1\n    # Subtest: %s\n    1..%d\n", job, count
	for (n = 1; n <= count; n++)
		printf "%s    %s %d %s%s\n", text[n], bad[n] ? "not ok" : "ok", n, names[n], note[n]
	printf "%s%s %d %s # %d s\n", text[n], any_bad || !count ? "not ok" : "ok", number, job, seconds
}

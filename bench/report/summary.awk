# SPDX-License-Identifier: GPL-2.0
# Read the goals, then samples: PART WORKLOAD MEASURE DRIVER VALUE. Leave, for each of "rows",
# its name[], ratio[], goal[] and met[], and by row and driver, count[], median[], low[] and high[].

/^#/ { next }

NR == FNR {
	goal_pattern[++goals] = "^(" $1 ") (" $2 ") (" $3 ")$"
	goal_text[goals] = $4 " " $5 " " $6
	next
}

{
	key = $1 " " $2 " " $3
	if (!(key in row_of))
		name[row_of[key] = ++rows] = key
	row = row_of[key]
	for (i = ++count[row, $4]; i > 1 && sorted[row, $4, i - 1] > $5 + 0; i--)
		sorted[row, $4, i] = sorted[row, $4, i - 1]
	sorted[row, $4, i] = $5 + 0
}

function summarize(row, driver,    n) {
	if (!(n = count[row, driver]))
		return
	low[row, driver] = sorted[row, driver, 1]
	high[row, driver] = sorted[row, driver, n]
	median[row, driver] = (sorted[row, driver, int((n + 1) / 2)] + \
			       sorted[row, driver, int(n / 2) + 1]) / 2
}

function judge(row,    i, word, value) {
	for (i = 1; i <= goals && name[row] !~ goal_pattern[i]; i++)
		;
	if (i > goals)
		return
	goal[row] = goal_text[i]
	split(goal[row], word, " ")
	value = word[1] == "ours" ? median[row, "ours"] : ratio[row]
	met[row] = value != "" && (word[2] == "<=" ? value <= word[3] + 0 : value >= word[3] + 0)
}

END {
	drivers = split("in-tree ours floor", driver_name, " ")
	for (row = 1; row <= rows; row++) {
		for (d = 1; d <= drivers; d++)
			summarize(row, driver_name[d])
		if (median[row, "in-tree"] > 0 && count[row, "ours"])
			ratio[row] = median[row, "ours"] / median[row, "in-tree"]
		judge(row)
	}
}

# SPDX-License-Identifier: GPL-2.0
# The table. Follows summary.awk.

function cell(row, driver,    value, spread) {
	if (!count[row, driver])
		return ""
	value = median[row, driver]
	spread = value > 0 ? 100 * (high[row, driver] - low[row, driver]) / value : 0
	return sprintf(value >= 100 ? "%.0f %6s" : "%.3g %6s", value, sprintf("(%.0f%%)", spread))
}

END {
	format = "%-44s %14s %14s %14s %6s  %s\n"
	printf format, "median (range, as a share of it)", "in-tree", "ours", "scsi_debug", "ratio", "goal"
	for (row = 1; row <= rows; row++)
		printf format, name[row], cell(row, "in-tree"), cell(row, "ours"), cell(row, "floor"),
		       ratio[row] == "" ? "" : sprintf("%.3f", ratio[row]),
		       goal[row] == "" ? "" : goal[row] (met[row] ? ": met" : ": MISSED")
}

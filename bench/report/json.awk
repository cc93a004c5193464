# SPDX-License-Identifier: GPL-2.0
# An array with an object for each row. Follows summary.awk.

END {
	print "["
	for (row = 1; row <= rows; row++) {
		split(name[row], word, " ")
		printf "{\"part\": \"%s\", \"workload\": \"%s\", \"measure\": \"%s\"",
		       word[1], word[2], word[3]
		for (d = 1; d <= drivers; d++)
			if (count[row, driver = driver_name[d]])
				printf ", \"%s\": {\"median\": %g, \"min\": %g, \"max\": %g, \"samples\": %d}",
				       driver, median[row, driver], low[row, driver], high[row, driver],
				       count[row, driver]
		if (ratio[row] != "")
			printf ", \"ratio\": %g", ratio[row]
		if (goal[row] != "")
			printf ", \"goal\": \"%s\", \"met\": %s", goal[row], met[row] ? "true" : "false"
		print row < rows ? "}," : "}"
	}
	print "]"
}

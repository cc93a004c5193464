# SPDX-License-Identifier: GPL-2.0
# A pair of bars for each row of IOPS or with a goal, scaled to the longer. Follows summary.awk.

function text(x, y, words) {
	printf "<text x='%d' y='%d'>%s</text>\n", x, y, words
}

function bar(row, driver, y, colour, scale) {
	printf "<rect x='%d' y='%d' width='%.1f' height='10' fill='%s'/>\n",
	       LEFT, y, median[row, driver] * scale, colour
	printf "<path d='M%.1f %dH%.1f' stroke='black'/>\n",
	       LEFT + low[row, driver] * scale, y + 5, LEFT + high[row, driver] * scale
	text(LEFT + high[row, driver] * scale + 5, y + 9,
	     sprintf(median[row, driver] >= 100 ? "%.0f" : "%.3g", median[row, driver]))
}

END {
	LEFT = 290; BAR = 400; PITCH = 28; TOP = 36
	for (row = 1; row <= rows; row++)
		if (goal[row] != "" || name[row] ~ / iops$/)
			plotted[++bars] = row
	printf "<svg xmlns='http://www.w3.org/2000/svg' width='%d' height='%d'",
	       LEFT + BAR + 70, TOP + bars * PITCH
	print " font-family='sans-serif' font-size='11'>"
	print "<rect width='100%' height='100%' fill='white'/>"
	text(10, 18, "Grey: in-tree. Blue: ours. Bars are medians, lines ranges. " \
		     "More is better for iops, less for the rest.")
	for (i = 1; i <= bars; i++) {
		row = plotted[i]
		y = TOP + (i - 1) * PITCH
		most = high[row, "ours"] > high[row, "in-tree"] ? high[row, "ours"] : high[row, "in-tree"]
		text(10, y + 14, name[row])
		bar(row, "in-tree", y, "#aaaaaa", most ? BAR / most : 0)
		bar(row, "ours", y + 11, "#3b7dd8", most ? BAR / most : 0)
	}
	print "</svg>"
}

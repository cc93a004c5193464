# SPDX-License-Identifier: GPL-2.0
# Read the layers. Then read the sections, as "KALLSYMS-FILE TITLE..." and then "UNITS" for each, and then the plugin's
# counts, of which every second section is a wanted one. Print instructions per unit of work.

function load_symbols(file,    command, word) {
	command = "grep -i ' t ' " file " | LC_ALL=C sort"
	for (symbols = 0; (command | getline line) > 0; ) {
		split(line, word, /[ \t]+/)
		start[++symbols] = "x" word[1]
		symbol[symbols] = word[3]
		module[symbols] = word[4] == "" ? "[kernel]" : word[4]
	}
	close(command)
}

function layer_of(name,    i) {
	if (!(name in known)) {
		for (i = 1; name !~ pattern[i]; i++)
			continue
		known[name] = layer[i]
	}
	return known[name]
}

function count(address, instructions,    low, high, middle, owner, name) {
	low = 0
	high = symbols
	while (low < high) {
		middle = int((low + high + 1) / 2)
		if (start[middle] <= address)
			low = middle
		else
			high = middle - 1
	}
	owner = address < "xffff" ? "[user]" : module[low]
	spent["all"] += instructions
	spent[owner] += instructions
	name = owner == "[user]" ? owner : symbol[low] " " owner
	spent["LAYER " layer_of(name)] += instructions
	if (owner != "[user]")
		spent["  " name] += instructions
}

function print_section(    name, sort) {
	print "== " title[section]
	fflush()
	sort = "sort -rn | head -n 80"
	for (name in spent)
		printf "%10.0f  %s\n", spent[name] / units[section], name | sort
	close(sort)
	split("", spent)
}

FNR == 1 { file++ }
file == 1 && /^#/ { next }
file == 1 { layer[++layers] = $1; $1 = ""; pattern[layers] = substr($0, 2); next }
file == 2 && FNR % 2 { kallsyms[++sections] = $1; $1 = ""; title[sections] = substr($0, 2); next }
file == 2 { units[sections] = $1; next }

$1 == "mark" {
	if (++marks % 2)
		load_symbols(dir "/" kallsyms[++section])
	else
		print_section()
	next
}

marks % 2 { count("x" $1, $2) }

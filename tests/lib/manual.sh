# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# The manual's commands, as they stand in its blocks marked "sh".

# blocks PAGE FIRST [LAST]: those blocks, with our fabric in place of the examples' hardware.
# PAGE may be README.
blocks() {
	local page=Documentation/$1.rst

	[[ $1 != README ]] || page=README.md
	awk -v first="$2" -v last="${3:-$2}" '
		{ match($0, /^ */) }
		/(\.\. code-block:: |```)sh$/ { wanted = ++count >= first && count <= last
			outer = RLENGTH; inner = 0; next }
		FILENAME ~ /md$/ ? /```/ : NF && RLENGTH <= outer { wanted = 0 }
		wanted && NF { if (!inner) inner = RLENGTH; print substr($0, inner + 1) }' \
		"${SRP_TOP:-.}/$page" |
		sed -e "s/mlx5_0/softib2/; s/0x0002c90300a1b2c0/0x$SERVICE/g" \
			-e "s/fe80::2:c903:a1:b2c1/$(gid_of 1)/; s/fe80::2:c903:a1:b2c2/$(gid_of 3)/" \
			-e 's/connect --all/& --port softib0/' \
			-e "s/0002c90300a1b2c1/0651000000000201/; s/0x0002c90300ffee01/$(guid_of 0)/"
}

# follow PAGE FIRST [LAST]: in this shell, as a reader would. What they print is left in "out".
follow() {
	blocks "$@" >/run/commands
	[[ -s /run/commands ]] || fail "$1 has no block $2"
	# shellcheck source=/dev/null
	. /run/commands >/run/out
	out=$(</run/out)
	echo "$out"
}

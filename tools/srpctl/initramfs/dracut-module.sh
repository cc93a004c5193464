#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# For dracut: if the root disk is on SRP, add what it takes to log in.
# shellcheck disable=SC2154

check() {
	[[ -e $dracutsysrootdir/etc/srp_root.conf || -L $dracutsysrootdir/etc/srp_root.conf ]]
}

depends() {
	echo rootfs-block
}

installkernel() {
	hostonly='' instmods ib_srp sd_mod scsi_dh_alua
}

install() {
	local file=/etc/srp_root.conf
	local srp_prefix=/usr

	# A file that is wrong must not replace an image that boots.
	if ! "$srp_prefix/sbin/srpctl" restore --dry-run "$dracutsysrootdir$file" >/dev/null; then
		dfatal "$file is wrong"
		exit 1
	fi
	cat "$dracutsysrootdir$file" >"$initdir$file"
	inst_binary "$srp_prefix/sbin/srpctl" /usr/sbin/srpctl
	inst_script "$srp_prefix/lib/srpctl/connect-root" /usr/sbin/srp-connect-root
	# Debian 12's dracut leaves these out, and multipathd does not start without them.
	if dracut_module_included multipath; then
		inst_multiple -o '/usr/lib/multipath/*'
	fi
	inst_hook initqueue/settled 50 "$moddir/srp.sh"
	dracut_need_initqueue
}

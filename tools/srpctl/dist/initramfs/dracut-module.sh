#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# For dracut: if the root disk is on SRP, add what it takes to log in.
# shellcheck disable=SC2154

check() {
	[[ -e $dracutsysrootdir/etc/srp_root.conf || -L $dracutsysrootdir/etc/srp_root.conf ]]
}

depends() {
	echo rootfs-block
	# From dracut 108 on, the queue is a module of its own.
	! compgen -G "$dracutbasedir/modules.d/??initqueue" >/dev/null || echo initqueue
}

installkernel() {
	hostonly='' instmods ib_srp sd_mod scsi_dh_alua
}

install() {
	local file=/etc/srp_root.conf
	local srp_prefix=/usr
	local options

	if ! "$srp_prefix/lib/srpctl/check-root" "$dracutsysrootdir$file" "$kernel"; then
		dfatal "The image could not log in to the root disk."
		exit 1
	fi
	cat "$dracutsysrootdir$file" >"$initdir$file"
	inst_multiple cat
	inst_binary "$srp_prefix/sbin/srpctl" /usr/sbin/srpctl
	inst_script "$srp_prefix/lib/srpctl/connect-root" /usr/sbin/srp-connect-root
	inst_script "$srp_prefix/lib/srpctl/root-timers" /usr/sbin/srp-root-timers
	# The module stays as it is loaded here, and only a host-only image gets its parameters.
	for options in "$dracutsysrootdir"/etc/modprobe.d/*.conf; do
		! grep -qs 'ib[-_]srp' "$options" || inst_simple "${options#"$dracutsysrootdir"}"
	done
	if dracut_module_included multipath; then
		# Debian 12's dracut leaves these out, and multipathd does not start without them.
		inst_multiple -o '/usr/lib/multipath/*'
		# With dracut 059 this starts multipathd again, which cancels the switch to the root.
		rm -f "$initdir"/etc/systemd/system/sockets.target.wants/multipathd.socket
	fi
	inst_hook initqueue/settled 50 "$moddir/srp.sh"
	# A queue with nothing to wait for runs no job, and newer dracut leaves the root to systemd.
	inst_hook initqueue/finished 50 "$moddir/srp-tried.sh"
	dracut_need_initqueue
	inst_hook pre-pivot 50 "$moddir/srp-timers.sh"
}

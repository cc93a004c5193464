# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034
# What making a root and entering it have in common.

GUEST_PACKAGES=(opensm infiniband-diags srptools ibverbs-providers
	mount fio e2fsprogs dmsetup sg3-utils iproute2 perl procps)
MOUNTS=$CACHE/mnt
UNSHARE=(unshare --mount --propagation unchanged)
((EUID == 0)) || UNSHARE+=(--map-root-user)

# After UNSHARE: keep what is mounted on MOUNTS from spreading to the machine's own namespace.
private_mounts() {
	mkdir -p "$MOUNTS"
	if mountpoint -q /; then
		mount --make-rslave /
	else
		# In a plain chroot, there is no mount above it to say that of.
		mountpoint -q "$MOUNTS" || mount --bind "$MOUNTS" "$MOUNTS"
		mount --make-private "$MOUNTS"
	fi
}

# copy_root FROM TO: files in /usr are replaced but never rewritten, so the two can share them.
copy_root() {
	cp -al "$1/usr" "$2"
	find "$1/" -mindepth 1 -maxdepth 1 ! -name usr -exec cp -a -t "$2" {} +
}

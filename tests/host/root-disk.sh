# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# A guest whose root is a multipath SRP disk, behind a portal in another guest. It boots from
# the images that the manual's commands build, under systemd, udev and multipathd.
# guests: 2 6.12
# slow: dracut_with_kernel_arguments boot_with_paths_missing generators_without_a_good_file
# packages: dracut-core initramfs-tools multipath-tools-boot systemd udev

. tests/lib/lab.sh
. tests/lib/manual.sh
. tests/lib/root-disk-guests.sh

BUILD=$PWD/build/6.12
KERNEL=$(scripts/kernel 6.12)
RELEASE=$(basename "$BUILD"/root/lib/modules/*)
IMAGE=/boot/initrd.img-$RELEASE
DRIVERS='virtio_net 9pnet_virtio 9p crc32c_generic ext4'
CONSOLE=$LAB/initiator/console

# path PORT: the settings of one, between commas.
path() {
	printf %s "port=$(guid_of 0 "$1"),dgid=$(gid_of $FRONT)" ,{id_ext,ioc_guid,service_id}=$SERVICE \
		,fast_io_fail_tmo=0,dev_loss_tmo=off,reconnect_delay=1,ack_timeout_ms=500,write_grace_ms=1000
}

# install_host DIR PREFIX: srpctl, and the configuration of a host that uses SRP.
install_host() {
	make -s -C tools/srpctl BIN="$BUILD/bin" DESTDIR="$1" PREFIX="$2" install
	mkdir -p "$1/etc/modprobe.d"
	printf '%s\n' version=1 '[connection one]' "$(path 1)" '[connection two]' "$(path 2)" |
		tr , '\n' >"$1/etc/srp_connections.conf"
	blocks multipath 1 | sed "s|/etc/|$1&|" | bash -e
}

make_root_disk() {
	local root=$SCRATCH/root name

	install_host "$root" /usr
	tests/lib/root-disk-image "$root" "$BUILD/root/lib/modules/$RELEASE"
	echo "/dev/mapper/$WWID / ext4 defaults 0 0" >"$root/etc/fstab"
	mkdir "$root/lib/systemd/system/srp-restore.service.d"
	printf '[Service]\nStandardOutput=tty\n' >"$root/lib/systemd/system/srp-restore.service.d/tty.conf"
	for name in before during after last; do
		pattern $name >"$root/pattern.$name"
	done
	mkfs.ext4 -q -b 4096 -d "$root" "$SCRATCH/pristine" 96M
}

# What the generators need of a kernel, softib in an HCA's place, and settings for small images.
make_build_host() {
	local dir=$SCRATCH/machine

	cp -a "$BUILD/root/lib/modules" "$SCRATCH"
	rm "$SCRATCH/modules/$RELEASE/kernel"
	mkdir "$SCRATCH/modules/$RELEASE/kernel"
	cp --remove-destination "$KERNEL"/modules/modules.* "$SCRATCH/modules/$RELEASE"
	mkdir -p "$dir"/{boot,etc/{dracut.conf.d,initramfs-tools/conf.d},usr/lib/modprobe.d}
	touch "$dir"{"/boot/vmlinuz-$RELEASE","$IMAGE"}
	cp "$KERNEL/build/.config" "$dir/boot/config-$RELEASE"
	echo "install softib /sbin/modprobe -a $DRIVERS; busybox ip link set eth0 mtu 9000 up;" \
		'/sbin/modprobe -i softib hcas=1 profiles=dual-port uplink=eth0' >"$dir/usr/lib/modprobe.d/softib.conf"
	xargs -n 1 <<<"$DRIVERS" >"$dir/etc/initramfs-tools/modules"
	echo MODULES=list COMPRESS=gzip COMPRESSLEVEL=1 RESUME=none >"$dir/etc/initramfs-tools/conf.d/small"
	cat >"$dir/etc/dracut.conf.d/small.conf" <<-END
		compress='gzip -1' do_strip=no do_hardlink=no early_microcode=no
		drivers+=" $DRIVERS "
		install_items+=" busybox "
		omit_drivers+=" bcache dm-[^ms].* dm-mirror raid.* md-.* "
		omit_dracutmodules+=" crypt i18n kernel-modules-extra lunmask nvdimm overlay-root qemu "
		omit_dracutmodules+=" resume shutdown terminfo usrmount virtfs virtiofs "
	END
}

# build_image PREFIX: run the commands on standard input, with srpctl installed there.
build_image() {
	rm -rf "$SCRATCH/stage"
	install_host "$SCRATCH/stage" "$1"
	cat >"$SCRATCH/commands" <<-END
		mount --bind $KERNEL/modules/kernel /lib/modules/$RELEASE/kernel
		cp -a machine/* stage/* /
		$(sed s/mlx5_ib/softib/)
		zcat $IMAGE >initrd
		lsinitramfs $IMAGE >contents
	END
	tests/lib/sandbox "$SCRATCH" bash -ex commands
}

suite_setup() {
	truncate -s 96M "$SCRATCH/disk"
	boot target tests/lib/root-disk-guests.sh --disk "$SCRATCH/disk"
	start_on target target_up
	echo "$JOB" >"$SCRATCH/target-up"
	make_build_host
	make_root_disk
}

suite_teardown() {
	cut_power initiator
	cut_power target
}

case_teardown() {
	cut_power initiator
	assert_kernels_content
}

# boot_initiator [KERNEL-ARGUMENT...]
boot_initiator() {
	assert_eq "$(grep -o 'lib/modules.*ib_srp.ko' "$SCRATCH/contents")" \
		"lib/modules/$RELEASE/updates/ib_srp.ko"
	dd if="$SCRATCH/pristine" of="$SCRATCH/disk" bs=1M conv=notrunc status=none
	power_on initiator --initrd "$SCRATCH/initrd" \
		--append "root=/dev/disk/by-id/dm-uuid-mpath-$WWID ro net.ifnames=0 $*"
	finish "$(<"$SCRATCH/target-up")"
	start_on initiator true
	(wait_for 200 has_ended "$JOB" && finish "$JOB") || fail "$(tail -n 30 "$CONSOLE")"
}

# With a file that only a clean shutdown saves.
power_off() {
	on initiator write_file last
	on target fabric log
	start_on initiator systemctl poweroff
	wait_for 120 is_off initiator
	grep 'reboot: Power down' "$CONSOLE"
	assert_eq "$(grep -c 'host. stays: ' "$CONSOLE")" 2 "hosts that srp-restore left"
	on target assert_packets some from=uplink op=SEND
	on target assert_packets 0 from=uplink cm=DREQ
}

assert_disk_holds() {
	local name

	assert_eq "$(dumpe2fs -h "$SCRATCH/disk" | grep -cE 'needs_recovery|state: *(not|.*errors)')" \
		0 "signs of a crash"
	e2fsck -fn "$SCRATCH/disk"
	for name; do
		debugfs -R "cat $name" "$SCRATCH/disk" | cmp - <(pattern "$name")
	done
}

# lose_a_cable_and_power_off PORT
lose_a_cable_and_power_off() {
	on initiator assert_booted 2
	on initiator assert_restore_content
	on initiator write_file before
	on initiator sync
	on initiator pull_cable_under_writes "$1"
	on initiator write_file after
	on initiator sync
	power_off
	assert_disk_holds before during after last
}

test_hooks_are_idle_without_the_file() {
	local stage=$SCRATCH/idle

	install_host "$stage" /usr
	mkdir "$SCRATCH/empty"
	DESTDIR=$SCRATCH/empty "$stage/usr/share/initramfs-tools/hooks/srp"
	rmdir "$SCRATCH/empty"
	assert_eq "$("$stage/usr/share/initramfs-tools/scripts/init-premount/srp" 2>&1 || echo failed)" ''
	# shellcheck source=tools/srpctl/dist/initramfs/dracut-module.sh
	. "$stage/usr/lib/dracut/modules.d/95srp/module-setup.sh"
	dracutsysrootdir=$stage assert_fails check
}

test_initramfs_tools_with_the_saved_file() {
	blocks root 1 2 | build_image /usr
	boot_initiator
	lose_a_cable_and_power_off 1
}

test_dracut_with_kernel_arguments() {
	{
		echo touch /etc/srp_root.conf
		blocks root 3
	} | build_image /usr/local
	grep etc/modprobe.d/srp-multipath.conf "$SCRATCH/contents"
	boot_initiator "rd.srp=$(path 1)" "rd.srp=\"$(path 2)\""
	lose_a_cable_and_power_off 2
}

# The second path is in the booted system's file only, and the third leads nowhere.
test_boot_with_paths_missing() {
	build_image /usr/local <<-END
		mkdir -p /etc/multipath
		echo /$WWID/ >/etc/multipath/wwids
		$(blocks root 1 2)
	END
	boot_initiator "rd.srp=$(path 1)" "rd.srp=$(path 3)" rd.srp.wait=15
	grep "there is no local port $(guid_of 0 3)" "$CONSOLE"
	on initiator wait_for 60 active_paths_are 2
	lose_a_cable_and_power_off 1
}

# Without a file an image has no driver or tool of ours, and neither a wrong file nor
# the kernel's own driver replaces that image.
test_generators_without_a_good_file() {
	local block command

	for block in 2 3; do
		command=$(blocks root $block | tail -n 1)
		build_image /usr <<-END
			$command
			cp $IMAGE good
			printf 'version = 1\\nwrong\\n' >/etc/srp_root.conf
			if $command 2>refusal; then exit 1; fi
			: >/etc/srp_root.conf
			mount -t tmpfs none /lib/modules/$RELEASE/updates
			cp /lib/modules/$RELEASE/{kernel/drivers/infiniband/ulp/srp/ib_srp.ko,updates}
			if $command 2>>refusal; then exit 1; fi
			cmp $IMAGE good
		END
		grep "is not built for Linux $RELEASE" "$SCRATCH/refusal"
		grep /etc/srp_root.conf:2: "$SCRATCH/refusal"
		grep -x init "$SCRATCH/contents"
		assert_fails grep -E 'srpctl|srp_root|ib_srp.ko|srp-connect|srp.sh' "$SCRATCH/contents"
	done
}

# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# A guest whose root is on an SRP disk, behind a portal in another guest. It boots from
# the images that the manual's commands build, under systemd, udev and multipathd.
# guests: 2 6.12
# slow: initramfs_tools_on_a_partition_of_one_path host_only_dracut_with_kernel_arguments
# slow: new_dracut_on_a_partition_of_a_map new_host_only_dracut_on_lvm_over_one_path
# slow: boot_with_paths_missing generators_without_a_good_file
# packages: dracut-core fdisk initramfs-tools lvm2 multipath-tools-boot systemd udev

. tests/lib/lab.sh
. tests/lib/manual.sh
. tests/lib/root-disk-guests.sh

BUILD=$PWD/build/6.12
KERNEL=$(scripts/kernel 6.12)
RELEASE=$(basename "$BUILD"/root/lib/modules/*)
IMAGE=/boot/initrd.img-$RELEASE
DRIVERS='virtio_net 9pnet_virtio 9p crc32c_generic ext4'
CONSOLE=$LAB/initiator/console
NEW_DRACUT=$CACHE/dracut-forky
MAP=/dev/disk/by-id/dm-uuid-mpath-$WWID
# A case may change these two. With the default timers, a path has to be 21 s old to take over.
PORTS='1 2'
OPTIONS=,fast_io_fail_tmo=0,reconnect_delay=1

# path PORT: the settings of one, between commas, with $OPTIONS.
path() {
	printf %s "port=$(guid_of 0 "$1"),dgid=$(gid_of $FRONT)" ,{id_ext,ioc_guid,service_id}=$SERVICE \
		,ack_timeout_ms=500,write_grace_ms=1000 "$OPTIONS"
}

# install_host DIR PREFIX: srpctl, and the configuration of a host that has the paths of $PORTS.
install_host() {
	local port

	make -s -C tools/srpctl BIN="$BUILD/bin" DESTDIR="$1" PREFIX="$2" install
	mkdir -p "$1/etc/modprobe.d"
	echo 'options ib_srp ch_count=1' >"$1/etc/modprobe.d/srp.conf"
	for port in $PORTS; do
		printf '%s\n' "[connection port-$port]" "$(path "$port")"
	done | tr , '\n' | sed '1i version=1' >"$1/etc/srp_connections.conf"
	[[ $PORTS != 1 ]] || return 0
	blocks root 2 | sed "s|/etc/|$1&|" | bash -e
	# As "multipath -a" does, which needs device-mapper.
	echo "/$WWID/" >"$1/etc/multipath/wwids"
}

# make_root_disk LAYOUT DEVICE: the root is on the whole "disk", a "partition" or a "volume",
# which the guest calls DEVICE.
make_root_disk() {
	local root=$SCRATCH/root name

	case $1 in
	disk) OFFSET=0 ;;
	partition) OFFSET=1 ;;
	volume) OFFSET=2 ;;
	esac
	ROOT=$2
	rm -rf "$root"
	install_host "$root" /usr
	tests/lib/root-disk-image "$root" "$BUILD/root/lib/modules/$RELEASE"
	echo "$ROOT / ext4 defaults 0 0" >"$root/etc/fstab"
	mkdir "$root/lib/systemd/system/srp-restore.service.d"
	printf '[Service]\nStandardOutput=tty\n' >"$root/lib/systemd/system/srp-restore.service.d/tty.conf"
	for name in before during after last; do
		pattern $name >"$root/pattern.$name"
	done
	rm -f "$SCRATCH/fs"
	mkfs.ext4 -q -b 4096 -d "$root" "$SCRATCH/fs" 96M
	finish "$(<"$SCRATCH/target-up")"
	dd if="$LAB/target/labels" of="$SCRATCH/disk" conv=notrunc status=none
	dd if="$SCRATCH/fs" of="$SCRATCH/disk" bs=1M seek="$OFFSET" conv=notrunc status=none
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
	truncate -s 100M "$SCRATCH/disk"
	boot target tests/lib/root-disk-guests.sh --disk "$SCRATCH/disk"
	start_on target target_up
	echo "$JOB" >"$SCRATCH/target-up"
	make_build_host
}

suite_teardown() {
	cut_power initiator
	cut_power target
}

case_teardown() {
	cut_power initiator
	assert_kernels_content
}

case_applies() {
	[[ $1 != new_* || -d $NEW_DRACUT ]] || { echo "run tests/lib/root-disk-dracut first" && false; }
}

# The commands that put it in the place of Debian 12's, for build_image.
new_dracut() {
	echo "find /usr/lib/dracut -mindepth 1 -maxdepth 2 ! -name modules.d ! -name '*srp' | xargs rm -rf"
	echo "cp -a $NEW_DRACUT/usr /"
	# Its images have BusyBox's modprobe, which knows no "install", so a hook has to run that line.
	cat <<-'END'
		mkdir -p /etc/dracut/hooks/cmdline
		sed 's/^install softib //; s/ -i / /' /usr/lib/modprobe.d/softib.conf >/etc/dracut/hooks/cmdline/01.sh
		echo 'install_items+=" /etc/dracut/hooks/cmdline/01.sh "' >/etc/dracut.conf.d/softib.conf
	END
}

# dracut_settings HOST-ONLY [MODULE-TO-OMIT...]: for build_image. This machine's root is not the guest's.
dracut_settings() {
	echo 'mount -t sysfs -o ro sysfs /sys && mount -t tmpfs run /run && mkdir /run/udev'
	echo "echo 'hostonly=$1 hostonly_cmdline=$1 omit_dracutmodules+=\" ${*:2} \"' >/etc/dracut.conf.d/test.conf"
	echo 'dracut() { command dracut --no-hostonly-default-device "$@"; }'
}

assert_host_only() {
	grep -E 'dracut/hostonly-files$' "$SCRATCH/contents"
	assert_fails grep virtio_scsi.ko "$SCRATCH/contents"
}

# boot_initiator [KERNEL-ARGUMENT...]
boot_initiator() {
	assert_eq "$(grep -o 'lib/modules.*ib_srp.ko' "$SCRATCH/contents")" \
		"lib/modules/$RELEASE/updates/ib_srp.ko"
	power_on initiator --initrd "$SCRATCH/initrd" --append "root=$ROOT ro net.ifnames=0 $*"
	start_on initiator true
	(wait_for 120 has_ended "$JOB" && finish "$JOB") || fail "$(tail -n 30 "$CONSOLE")"
}

# With a file that only a clean shutdown saves.
power_off() {
	on initiator write_file last
	on target fabric log
	start_on initiator systemctl poweroff
	wait_for 120 is_off initiator
	grep 'reboot: Power down' "$CONSOLE"
	assert_eq "$(grep -c 'host. stays: ' "$CONSOLE")" "$(wc -w <<<"$PORTS")" "hosts that srp-restore left"
	on target assert_packets some from=uplink op=SEND
	on target assert_packets 0 from=uplink cm=DREQ
}

assert_disk_holds() {
	local name

	dd if="$SCRATCH/disk" of="$SCRATCH/fs" bs=1M skip="$OFFSET" status=none
	assert_eq "$(dumpe2fs -h "$SCRATCH/fs" | grep -cE 'needs_recovery|state: *(not|.*errors)')" \
		0 "signs of a crash"
	e2fsck -fn "$SCRATCH/fs"
	for name; do
		debugfs -R "cat $name" "$SCRATCH/fs" | cmp - <(pattern "$name")
	done
}

# survive FAULT...: write to the root before, during and after that command, and shut down.
survive() {
	local writer

	on initiator assert_restore_content
	on initiator write_file before
	on initiator sync
	start_on initiator write_until_told
	writer=$JOB
	on initiator wait_for 30 test -s /during
	"$@"
	touch "$LAB/initiator/enough"
	finish "$writer"
	on initiator write_file after
	on initiator sync
	power_off
	assert_disk_holds before during after last
}

# A target that refuses logins gets no time beyond fast_io_fail_tmo, which is 15 s by default.
long_outage() {
	on target refuse_logins_for 25
}

lose_all_paths_and_then_one() {
	long_outage
	grep 'multipath: .*Failing path' "$CONSOLE"
	on initiator wait_for 60 active_paths_are 2
	on initiator pull_cable 1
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

test_initramfs_tools_on_lvm_over_a_map() {
	make_root_disk volume /dev/mapper/srp-root
	blocks root 4 5 | build_image /usr
	boot_initiator
	on initiator assert_booted "$ROOT" 2 0
	on initiator assert_map_queues
	survive on initiator pull_cable 1
}

test_initramfs_tools_on_a_partition_of_one_path() {
	PORTS=1 OPTIONS=''
	make_root_disk partition "/dev/disk/by-id/scsi-$WWID-part1"
	blocks root 4 5 | build_image /usr
	boot_initiator
	on initiator assert_booted "$ROOT" 1 off
	survive long_outage
}

test_host_only_dracut_with_kernel_arguments() {
	make_root_disk disk "$MAP"
	{
		dracut_settings yes lvm
		echo touch /etc/srp_root.conf
		blocks root 6
	} | build_image /usr/local
	assert_host_only
	boot_initiator "rd.srp=$(path 1)" "rd.srp=\"$(path 2)\""
	on initiator assert_booted "$ROOT" 2 0
	on initiator assert_map_queues
	survive on initiator pull_cable 2
}

test_new_dracut_on_a_partition_of_a_map() {
	OPTIONS=''
	make_root_disk partition "/dev/disk/by-id/dm-uuid-part1-mpath-$WWID"
	build_image /usr <<-END
		$(new_dracut)
		$(dracut_settings no lvm)
		$(blocks root 4)
		$(blocks root 6)
	END
	boot_initiator
	on initiator assert_booted "$ROOT" 2 15
	on initiator assert_map_queues
	on initiator assert_file /sys/module/ib_srp/parameters/ch_count 1
	survive lose_all_paths_and_then_one
}

test_new_host_only_dracut_on_lvm_over_one_path() {
	PORTS=1 OPTIONS=''
	make_root_disk volume /dev/mapper/srp-root
	build_image /usr <<-END
		$(new_dracut)
		$(dracut_settings yes)
		$(blocks root 4)
		$(blocks root 6 | sed s/multipath/lvm/)
	END
	assert_host_only
	boot_initiator rd.lvm.lv=srp/root
	on initiator assert_booted "$ROOT" 1 off
	survive long_outage
}

# The second path is in the booted system's file only, and the third leads nowhere.
test_boot_with_paths_missing() {
	OPTIONS+=,dev_loss_tmo=off
	make_root_disk disk "$MAP"
	blocks root 4 5 | build_image /usr/local
	boot_initiator "rd.srp=$(path 1)" "rd.srp=$(path 3)" rd.srp.wait=15
	grep "there is no local port $(guid_of 0 3)" "$CONSOLE"
	on initiator wait_for 60 active_paths_are 2
	on initiator assert_booted "$ROOT" 2 0
	survive on initiator pull_cable 1
}

# Without a file an image has no driver or tool of ours, and neither a wrong file nor
# the kernel's own driver replaces that image.
test_generators_without_a_good_file() {
	local block command

	for block in 5 6; do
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

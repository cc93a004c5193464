# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Install from a clone and from its packages in a sandbox; a guest then loads what each step left.
# It also upgrades from the release, with a disk in use, and goes back to it.
# packages: git build-essential debhelper dh-dkms dkms lintian rpm systemd
# kernels: 6.12

OURS=$(<VERSION)
RELEASED=a7c73dd1d84ee975950b6cc91ff6090c4dcceb39
RELEASED_VERSION=1.1.0
DEBS=$SCRATCH/clone/build/deb
RPMS=$SCRATCH/clone/build/rpm
SEEN=$SCRATCH/seen

has_history() {
	git -c safe.directory='*' cat-file -e "$RELEASED" 2>/dev/null
}

has_history || echo "This clone lacks ${RELEASED::7}: the upgrade starts from the present sources instead."

# By URL, of the files as they are now, committed or not.
clone_sources() {
	local git=(git --git-dir="$SCRATCH/origin" --work-tree=.)

	git init -q --bare "$SCRATCH/origin"
	"${git[@]}" add -A
	"${git[@]}" -c user.name=test -c user.email=test@localhost commit -qm sources
	git clone -q "file://$SCRATCH/origin" "$SCRATCH/clone"
}

# earlier_sources DIR: ours, under a lower version.
earlier_sources() {
	git clone -q "$SCRATCH/origin" "$1"
	echo $RELEASED_VERSION >"$1/VERSION"
	sed -i "s/^\(Version: *\).*/\1$RELEASED_VERSION/" "$1/rpm/ib-srp.spec"
	sed -i "/^ib-srp ($RELEASED_VERSION)/,\$!d" "$1/debian/changelog"
}

released_sources() {
	if has_history; then
		mkdir "$1"
		git -c safe.directory='*' archive "$RELEASED" | tar -x -C "$1"
	else
		earlier_sources "$1"
	fi
}

# Only the modules that ours can need, so that depmod is quick.
install_kernel() {
	mkdir -p "$2"
	(cd "$1/modules" && cp -rL --parents modules.* kernel/drivers/{infiniband,scsi/{scsi_*,sd_mod.ko}} \
		kernel/fs/configfs "$2")
	ln -s "$(realpath "$1/build")" "$2/build"
}

# Prints "STEP MODULE VERSION". The kernel's own ib_srp has no version.
load_each_step() {
	local step module version

	for step; do
		mount --bind "$step" /lib/modules
		for module in ib_srp ib_gsi ib_srp_portal softib ib_gsi_pool; do
			version=missing
			if modprobe -q "$module"; then
				version=$(cat "/sys/module/$module/version" 2>/dev/null) || version=in-tree
				rmmod "$module"
			fi
			echo "${step##*/} $module $version"
		done
		[[ ! -d /sys/module/ib_gsi ]] || rmmod ib_gsi
		umount /lib/modules
	done
}

guest_script() {
	declare -f load_each_step
	echo "set -e; load_each_step $SCRATCH/steps/{*deb*,make-*,rpm-upgraded} >/mnt/share/loaded"
	echo "tests/lib/upgrade-guest $SCRATCH >/mnt/share/log 2>&1 || dmesg | tail >>/mnt/share/log"
}

unpack_packages() {
	local name

	for name in ib-srp-dkms softib-dkms srpctl; do
		mkdir -p "$SCRATCH"/{deb,rpm}/$name
		dpkg-deb --extract "$DEBS/$name"_*.deb "$SCRATCH/deb/$name"
		rpm2cpio "$RPMS/$name"-*.rpm | cpio -idD "$SCRATCH/rpm/$name"
	done
}

suite_setup() {
	local kernel release

	kernel=$(scripts/kernel 6.12)
	release=$(sed -n 's/.*UTS_RELEASE "\(.*\)"/\1/p' "$kernel/build/include/generated/utsrelease.h")
	clone_sources
	released_sources "$SCRATCH/released"
	install_kernel "$kernel" "$SCRATCH/modules/$release"
	tests/lib/sandbox "$SCRATCH" clone/tests/lib/install-steps "$release"
	unpack_packages
	mkdir "$SEEN"
	scripts/vm --kernel 6.12 --cpus 1 --timeout 600 --share "$SEEN" <(guest_script)
}

# assert_loaded STEP IB_SRP IB_GSI IB_SRP_PORTAL SOFTIB: ib_gsi_pool goes with ib_gsi.
assert_loaded() {
	assert_eq "$(awk -v step="$1" '$1 == step { print $3 }' "$SEEN/loaded" | xargs)" "${*:2} $3"
}

# Over the release's packages.
test_deb() {
	assert_match "$(<"$SCRATCH/deb.dkms")" "^ib-srp/$OURS, [^/]*: installed$"
	assert_file "$SCRATCH/deb.calls" ""
	assert_loaded deb "$OURS" "$OURS" "$OURS" missing
}

test_deb_downgraded() {
	assert_match "$(<"$SCRATCH/deb-downgraded.dkms")" "^ib-srp/$RELEASED_VERSION, [^/]*: installed$"
	assert_loaded deb-downgraded $RELEASED_VERSION{,,} missing
}

test_softib_only_when_asked_for() {
	local deb=("$DEBS"/ib-srp-dkms_*.deb) contents

	contents=$(dpkg-deb --field "${deb[0]}" && dpkg-deb --contents "${deb[0]}" | grep /usr/src)
	[[ $contents != *softib* ]] || fail "ib-srp-dkms holds or names softib"
	assert_loaded softib-deb "$OURS" "$OURS" "$OURS" "$OURS"
}

test_deb_removed() {
	assert_loaded deb-removed in-tree missing missing missing
}

test_dkms_takes_a_clone() {
	assert_match "$(<"$SCRATCH/dkms-status")" "ib-srp/$OURS: added"
}

test_make_install() {
	assert_loaded make-install "$OURS" "$OURS" "$OURS" missing
	assert_loaded make-install-softib "$OURS" "$OURS" "$OURS" "$OURS"
	assert_file "$SCRATCH/git-status" ""
	assert_eq "$(xargs <"$SCRATCH/make-install.built")" \
		'ib_gsi.ko ib_gsi_pool.ko ib_srp.ko ib_srp_portal.ko' "built by make install"
}

test_make_uninstall() {
	assert_loaded make-uninstall in-tree missing missing missing
}

test_srpctl_comes_and_goes() {
	assert_file "$SCRATCH/deb.version" "srpctl $OURS"
	assert_eq "$(grep -cv /local/ "$SCRATCH/deb.files")" 7 "files from the package"
	assert_eq "$(grep -c /local/ "$SCRATCH/make-install.files")" 7 "files from make install"
	assert_file "$SCRATCH/make-install.unit" "ExecStart=/usr/local/sbin/srpctl portal restore"
	assert_file "$SCRATCH/make-uninstall.files" ""
}

# Once by make, once by dkms, and once by each of four packages. The steps that follow show that all has stayed.
test_removal_is_refused_with_root_on_srp() {
	assert_file "$SCRATCH/not-refused" ""
	assert_eq "$(grep -c 'delete /etc/srp_root.conf first.$' "$SCRATCH/refusals")" 5 refusals
	grep 'give dkms remove --force' "$SCRATCH/refusals"
}

test_versions_agree() {
	assert_eq "$(dpkg-parsechangelog -S Version)" "$OURS" debian/changelog
	assert_eq "$(rpmspec --query --srpm --qf '%{version}' rpm/ib-srp.spec)" "$OURS" rpm/ib-srp.spec
	assert_match "$(rpmspec --query --srpm --qf '%{changelogname}' rpm/ib-srp.spec)" " - $OURS-[0-9]+$"
}

test_lintian() {
	lintian --allow-root --no-cfg --fail-on error,warning "$DEBS"/*.changes
}

test_both_carry_units_hooks_and_abi_files() {
	local file

	for file in tools/srpctl/dist/*.{service,timer}; do
		cmp "$file" "$SCRATCH/deb/srpctl/lib/systemd/system/${file##*/}"
		cmp "$file" "$SCRATCH/rpm/srpctl/usr/lib/systemd/system/${file##*/}"
	done
	for file in "$SCRATCH"/{deb,rpm}/srpctl/usr/lib/{srpctl/{connect-root,root-timers},dracut/modules.d/*/module-setup.sh} \
		"$SCRATCH"/deb/srpctl/usr/share/initramfs-tools/hooks/srp; do
		[[ -x $file ]] || fail "there is no program $file"
	done
	for file in Documentation/ABI/*/*; do
		zcat -f "$SCRATCH/deb/ib-srp-dkms/usr/share/doc/ib-srp-dkms/${file#*/}"* | cmp - "$file"
		cmp "$SCRATCH/rpm/ib-srp-dkms/usr/share/doc/ib-srp-dkms"*/"${file#*/}" "$file"
	done
}

# Only the Debian packages' copies are compiled, and run.
test_rpms_have_the_same_sources_and_hardware_check() {
	local dir

	for dir in {ib-srp,softib}-dkms/usr/src srpctl/usr/share/srpctl; do
		diff -r -I ^NO_WEAK_MODULES= "$SCRATCH"/{deb,rpm}/"$dir"
		diff <(cd "$SCRATCH/deb/$dir" && find . -printf '%p %m\n' | sort) \
			<(cd "$SCRATCH/rpm/$dir" && find . -printf '%p %m\n' | sort)
	done
	grep -x 'NO_WEAK_MODULES="yes"' "$SCRATCH"/rpm/ib-srp-dkms/usr/src/*/dkms.conf
}

# OFED's ib_srp has one.
test_both_let_dkms_replace_a_higher_version() {
	local file

	for file in "$SCRATCH"/{deb,rpm}/ib-srp-dkms/usr/share/dkms/modules_to_force_install/ib-srp; do
		cmp "$file" scripts/kbuild/ib-srp.force
	done
}

test_rpm_upgrade_leaves_only_the_new_modules() {
	local step

	assert_match "$(<"$SCRATCH/rpm-released.dkms")" "^ib-srp/$RELEASED_VERSION, [^/]*: installed"
	for step in rpm-upgraded rpm-reinstalled; do
		assert_match "$(<"$SCRATCH/$step.dkms")" "^ib-srp/$OURS, [^/]*: installed[^/]*$"
	done
	assert_fails grep srp_root.conf "$SCRATCH/rpm-reinstalled.errors"
	assert_loaded rpm-upgraded "$OURS" "$OURS" "$OURS" missing
}

test_rpm_upgrade_only_rebuilds_the_image_that_holds_ib_srp() {
	assert_match "$(<"$SCRATCH/rpm-upgraded.calls")" '^dracut --force /boot/initramfs-6[^ ]*\.img 6[^ ]*$'
}

test_rpm_names_a_kernel_without_headers() {
	grep 'needs kernel-devel-headerless' "$SCRATCH/rpm-upgraded.errors"
}

test_rpm_removed() {
	assert_file "$SCRATCH/rpm-removed.dkms" ""
	assert_file "$SCRATCH/rpm-removed.files" ""
	cmp "$(find "$SCRATCH/steps/rpm-removed" -name 'ib_srp*.ko' ! -name ib_srpt.ko)" \
		"$(find "$SCRATCH/steps/deb-removed" -name ib_srp.ko)"
	assert_eq "$(cut -d ' ' -f 1-3 "$SCRATCH/rpm-removed.calls" | sed 's| /.*||' | sort | xargs)" \
		'dracut --force systemctl --no-reload disable'
}

# assert_kept MOMENT FILE...: the guest saw there what it had seen before the upgrade.
assert_kept() {
	local file

	tail -n 20 "$SEEN/log"
	for file in "${@:2}"; do
		[[ -s $SEEN/before/$file ]] || fail "the guest saw no $file before the upgrade"
		diff "$SEEN"/{before,"$1"}/"$file"
	done
}

test_upgrade_keeps_the_disk() {
	assert_kept upgraded data reconnects loaded
	cmp "$SEEN"/{written,upgraded/data}
	assert_file "$SEEN/upgraded/loaded" $RELEASED_VERSION
	assert_file "$SEEN/upgraded/installed" "$OURS"
}

test_upgrade_keeps_the_portal_its_file_and_its_unit() {
	assert_kept upgraded file portal unit
	grep -x enable:1 "$SEEN/upgraded/portal"
	grep -x UnitFileState=enabled "$SEEN/upgraded/unit"
}

test_upgraded_srpctl_reads_the_saved_paths_whole() {
	assert_kept upgraded connections paths root-paths
	grep -i 'queue_size=40' "$SEEN/upgraded/root-paths"
}

test_upgraded_srpctl_restores_the_file_to_the_loaded_module() {
	assert_kept restored file portal
}

test_upgraded_units_restore_the_files_to_the_new_modules() {
	assert_kept switched file portal connections options data
	assert_file "$SEEN/switched/loaded" "$OURS"
	assert_file "$SEEN/switched/loaded-portal" "$OURS"
}

test_going_back_to_the_release() {
	assert_kept back file portal connections paths options loaded loaded-portal installed
	cmp "$SEEN"/{rewritten,back/data}
}

test_hardware_check_runs_where_it_is_installed() {
	tail -n 20 "$SEEN/log"
	grep '^0 checks failed' "$SEEN/log"
}

# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Install from a clone and from its packages in a sandbox; a guest then loads what each step left.
# packages: git build-essential debhelper dh-dkms dkms
# kernels: 6.12

OURS=$(<VERSION)

# By URL, of the files as they are now, committed or not.
clone_sources() {
	local git=(git --git-dir="$SCRATCH/origin" --work-tree=.)

	git init -q --bare "$SCRATCH/origin"
	"${git[@]}" add -A
	"${git[@]}" -c user.name=test -c user.email=test@localhost commit -qm sources
	git clone -q "file://$SCRATCH/origin" "$SCRATCH/clone"
}

# Only the modules that ours can need, so that depmod is quick.
install_kernel() {
	mkdir -p "$2"
	(cd "$1/modules" && cp -rL --parents modules.* kernel/drivers/{infiniband,scsi/scsi_*} \
		kernel/fs/configfs "$2")
	ln -s "$(realpath "$1/build")" "$2/build"
}

# Prints "STEP MODULE VERSION". The kernel's own ib_srp has no version.
load_each_step() {
	local step module version

	for step in "$1"/*; do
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
	done
}

suite_setup() {
	local kernel release

	kernel=$(scripts/kernel 6.12)
	release=$(sed -n 's/.*UTS_RELEASE "\(.*\)"/\1/p' "$kernel/build/include/generated/utsrelease.h")
	clone_sources
	install_kernel "$kernel" "$SCRATCH/modules/$release"
	tests/lib/sandbox "$SCRATCH" clone/tests/lib/install-steps "$release"
	scripts/vm --kernel 6.12 --timeout 300 \
		<(declare -f load_each_step && echo "set -e; load_each_step $SCRATCH/steps") >"$SCRATCH/loaded"
}

# assert_loaded STEP IB_SRP IB_GSI IB_SRP_PORTAL SOFTIB: ib_gsi_pool goes with ib_gsi.
assert_loaded() {
	assert_eq "$(awk -v step="$1" '$1 == step { print $3 }' "$SCRATCH/loaded" | xargs)" "${*:2} $3"
}

test_deb() {
	assert_loaded deb "$OURS" "$OURS" "$OURS" missing
}

test_softib_only_when_asked_for() {
	local deb=("$SCRATCH"/clone/build/deb/ib-srp-dkms_*.deb) contents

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

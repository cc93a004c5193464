# SPDX-License-Identifier: GPL-2.0
# For RHEL 9 and 10 and their rebuilds. dkms comes from EPEL.

%global srpctl_make make -C tools/srpctl PREFIX=%{_prefix}

# An upgrade runs the new package's post, the old one's preun, and then the new one's posttrans.
# So the old modules always leave in preun and the new ones come in posttrans, which also
# works if only the release differs, and sees headers that came in the same transaction.
# Neither touches a module that is loaded.
%define dkms_remove() \
if [ -d /var/lib/dkms/%1/%{version} ]; then \
	dkms remove -m %1 -v %{version} --all --force || : \
fi

%define dkms_install() \
[ -d /var/lib/dkms/%1/%{version} ] || dkms add -m %1 -v %{version} \
for kernel in /lib/modules/*; do \
	[ -d "$kernel/kernel" ] || continue \
	kernel=${kernel##*/} \
	if [ ! -d "/lib/modules/$kernel/build/include" ]; then \
		echo "%1 is not built for $kernel, which needs kernel-devel-$kernel." >&2 \
	elif ! dkms install -m %1 -v %{version} -k "$kernel"; then \
		echo "%1 could not be built for $kernel." >&2 \
	fi \
done

%define refuse_if_root_is_on_srp() \
if [ "$1" -eq 0 ] && [ -e /etc/srp_root.conf ]; then \
	echo "This host may need the package to boot. If it does not, delete /etc/srp_root.conf first." >&2 \
	exit 1 \
fi

# An initramfs that holds ib_srp must get the one now in force.
%define refresh_initramfs() \
for image in /boot/initramfs-*.img; do \
	kernel=${image#/boot/initramfs-} \
	kernel=${kernel%%.img} \
	[ -d "/lib/modules/$kernel/kernel" ] || continue \
	lsinitrd "$image" 2>/dev/null | grep -q '/ib_srp[.]ko' || continue \
	dracut --force "$image" "$kernel" || echo "$image still has the earlier ib_srp." >&2 \
done

Name:           ib-srp
Version:        1.2.0
Release:        1%{?dist}
Summary:        SCSI RDMA Protocol initiator that follows redirects
License:        GPL-2.0-only
Source0:        %{name}-%{version}.tar.gz
BuildRequires:  gcc
BuildRequires:  make
BuildRequires:  json-c-devel >= 0.14
BuildRequires:  libsmartcols-devel

%description
An SRP initiator to load in place of the kernel's own, with its tools.

%package dkms
Summary:        SCSI RDMA Protocol initiator that follows redirects
BuildArch:      noarch
# The first that knows BUILD_EXCLUSIVE_CONFIG.
Requires:       dkms >= 3.0.11
Requires(preun): dkms
Suggests:       srp_daemon

%description dkms
Source for the kernel modules ib_srp, ib_srp_portal, ib_gsi and ib_gsi_pool,
which DKMS builds for each kernel whose kernel-devel is installed. While this
package is installed, its ib_srp takes the place of the kernel's own.

%package -n softib-dkms
Summary:        Software InfiniBand fabric, for tests
BuildArch:      noarch
Requires:       dkms >= 3.0.11
Requires(preun): dkms
Suggests:       opensm

%description -n softib-dkms
Source for the kernel module softib: InfiniBand adapters and a switch in
software, with fault injection. It is not meant for production hosts.

%package -n srpctl
Summary:        Tool for SCSI RDMA Protocol targets and portals
Recommends:     srp_daemon
Suggests:       ib-srp-dkms device-mapper-multipath fio jq sg3_utils

%description -n srpctl
srpctl finds SRP targets, connects to them, explains failures and reports to
monitors. It also sets up the portals of ib_srp_portal, and restores
connections and portals at boot, from the initramfs too. With it comes a script
that checks the driver on real hardware.

%prep
%setup -q

# DKMS builds the modules, on the host that uses them.
%build
%set_build_flags
%{srpctl_make}

%install
%{srpctl_make} DESTDIR=%{buildroot} install
rm -r %{buildroot}%{_datadir}/initramfs-tools
install -D -t %{buildroot}%{_datadir}/srpctl/scripts tools/hardware-check
install -D -m 644 -t %{buildroot}%{_datadir}/srpctl/scripts/lib tools/lib/compare.sh \
	scripts/lib/kernel-reports

srp=%{buildroot}%{_usrsrc}/ib-srp-%{version}
softib=%{buildroot}%{_usrsrc}/softib-%{version}
mkdir -p "$srp" "$softib"
cp -r --parents Kbuild VERSION include scripts/kbuild drivers dkms.conf "$srp"
rm -r "$srp/drivers/infiniband/sw"
cp -r --parents Kbuild VERSION include scripts/kbuild drivers/infiniband/sw "$softib"
cp debian/softib-dkms.dkms "$softib/dkms.conf"
# Each kernel needs a build of its own: its ib_srp would win over a link in weak-updates.
echo 'NO_WEAK_MODULES="yes"' >>"$srp/dkms.conf"

install -D -m 644 scripts/kbuild/ib-srp.force \
	%{buildroot}%{_datadir}/dkms/modules_to_force_install/ib-srp
chmod -R u=rwX,go=rX %{buildroot} Documentation LICENSE

%preun dkms
%refuse_if_root_is_on_srp
%dkms_remove ib-srp

%postun dkms
[ "$1" -eq 0 ] || exit 0
%refresh_initramfs

%posttrans dkms
%dkms_install ib-srp
%refresh_initramfs

%preun -n softib-dkms
%dkms_remove softib

%posttrans -n softib-dkms
%dkms_install softib

# Not systemd's macros: to stop a unit would log out, or take a portal down.
# Its own file triggers have it read the new units.
%preun -n srpctl
%refuse_if_root_is_on_srp
if [ "$1" -eq 0 ]; then
	systemctl --no-reload disable srp-portal.service srp-restore.service srp-metrics.timer || :
fi

%files dkms
%license LICENSE
%doc CHANGELOG.md Documentation/*.rst Documentation/*.svg Documentation/ABI
%{_usrsrc}/ib-srp-%{version}
%{_datadir}/dkms/modules_to_force_install

%files -n softib-dkms
%license LICENSE
%doc Documentation/softib.rst
%{_usrsrc}/softib-%{version}

%files -n srpctl
%license LICENSE
%{_prefix}/sbin/srpctl
%{_prefix}/lib/srpctl
%{_prefix}/lib/dracut/modules.d/*srp
%{_prefix}/lib/systemd/system/srp-*
%{_prefix}/lib/udev/rules.d/91-srpctl.rules
%{_datadir}/bash-completion/completions/srpctl
%{_datadir}/srpctl
%{_mandir}/man8/srpctl.8*

%changelog
* Thu Dec 31 2026 Ibsrp maintainers <maintainers@users.noreply.ibsrp.example> - 1.2.0-1
- Keep an old write from landing on a newer one, on every path.
- Carry persistent reservations over a move.
- Fail over within seconds under multipath, with no option.
- Let each timer expire at its value.
- Tune a live host, and reconnect without a stall.
- Send no inline data, which bnxt_re loses, and copy no writes.
- Judge the health of each disk, and add new LUNs without being asked.
- Let a root disk wait through an outage, and boot with dracut 108.
- Let a portal release the initiators of a removed group.
- softib: add the profile broken-inline, and fix replugging with direct-dma.
- Keep the symbols of ib_gsi after "make softib".
- Some results changed: see the upgrade steps in CHANGELOG.md.

* Sun Dec 27 2026 Ibsrp maintainers <maintainers@users.noreply.ibsrp.example> - 1.1.0-1
- First release as RPMs.
- Hold writes that are in doubt, and check each disk after a reconnect.
- Copy small commands, and try standby addresses.
- Restore connections at boot, also for a root disk.
- Move an initiator only between equal back ends of a portal.
- Build against NVIDIA OFED where it is installed.
- Ship the ABI files and the hardware check.
- Some results changed: see the upgrade steps in CHANGELOG.md.

* Fri Dec 25 2026 Ibsrp maintainers <maintainers@users.noreply.ibsrp.example> - 1.0.0-1
- First release. It had no RPMs.

# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# scripts/root leaves the host alone. Here our own root plays the host, with a cache and a
# mirror of its own, and asks for a package that starts a service.

# Beside the real cache's root, to share its files.
OWN_CACHE=$CACHE/test-$$

make_mirror() {
	local deb=$SCRATCH/deb suite

	mkdir -p "$deb"/{DEBIAN,etc/init.d,usr/share}
	printf '%s\n' 'Package: noisy' 'Version: 1' 'Architecture: all' 'Maintainer: test' \
		'Description: a service' >"$deb/DEBIAN/control"
	printf '#!/bin/sh\ntouch /etc/noisy-started\n' >"$deb/etc/init.d/noisy"
	cat >"$deb/DEBIAN/postinst" <<-END
		#!/bin/sh
		ln -s ../init.d/noisy /etc/rc2.d/S01noisy
		RUNLEVEL=2 invoke-rc.d noisy start
		echo noisy >>/etc/shells
		ls -d $SCRATCH /sys/* /proc/$$/comm >/etc/noisy-saw
		tail -n +3 /proc/net/dev | grep -vw lo >>/etc/noisy-saw
		exit 0
	END
	chmod -R 755 "$deb"
	for suite in bookworm{,-security}; do
		mkdir -p "$1/dists/$suite/main/binary-amd64"
	done
	dpkg-deb --build "$deb" "$1/noisy.deb"
	{
		cat "$deb/DEBIAN/control"
		echo "Filename: noisy.deb"
		echo "Size: $(stat -c %s "$1/noisy.deb")"
		echo "SHA256: $(sha256sum <"$1/noisy.deb" | cut -c 1-64)"
	} | tee "$1"/dists/bookworm{,-security}/main/binary-amd64/Packages
	printf '%s "true";\n' Acquire::AllowInsecureRepositories APT::Get::AllowUnauthenticated \
		>"$SCRATCH/apt.conf"
}

# as_user COMMAND...: as if typed on the host.
as_user() {
	env -u SRP_ROOT SRP_CACHE="$OWN_CACHE" APT_CONFIG="$SCRATCH/apt.conf" \
		DEBIAN_{,SECURITY_}MIRROR="copy:$SCRATCH/mirror" "$@"
}

suite_setup() {
	make_mirror "$SCRATCH/mirror"
	mkdir "$OWN_CACHE"
	ln -s "$SRP_ROOT" "$OWN_CACHE/root"
	as_user bash -ec '. scripts/lib/common.sh; need_packages noisy'
}

suite_teardown() {
	rm -rf "$OWN_CACHE"
}

test_a_service_lands_only_in_the_root() {
	as_user scripts/root dpkg --status noisy
	assert_fails dpkg --status noisy
	absent /etc/init.d/noisy
}

test_it_is_not_started_and_cannot_reach_the_host() {
	absent "$OWN_CACHE/root/etc/noisy-started"
	assert_file "$OWN_CACHE/root/etc/noisy-saw" ""
}

test_a_root_in_use_does_not_change() {
	grep -qx noisy "$OWN_CACHE/root/etc/shells"
	assert_fails grep -x noisy "$SRP_ROOT/etc/shells"
	absent "$SRP_ROOT/etc/init.d/noisy"
}

test_a_failure_keeps_the_root_that_works() {
	assert_fails as_user scripts/root --add no-such-package true 2>"$SCRATCH/error"
	assert_match "$(<"$SCRATCH/error")" 'Unable to locate package no-such-package'
	as_user scripts/root dpkg --status noisy
}

test_no_other_script_installs_packages() {
	local apt='apt(-get|_get)? ([^|;]* )?install(?! --download-only)'

	assert_eq "$(grep -rlP "^[^#]*\b(sudo |$apt|dpkg (-i|--install))" \
		--exclude=root.sh .ci Makefile scripts tests | sort | xargs)" \
		'scripts/root tests/lib/install-steps tests/lib/upgrade-guest'
}

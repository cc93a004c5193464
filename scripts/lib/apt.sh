# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Download from Debian with the host's apt, whose own lists and packages stay as they are.

KEYRING=/usr/share/keyrings/debian-archive-keyring.gpg

need_apt() {
	[[ -z ${SRP_ROOT:-} ]] ||
		die "cannot fetch $* from within the root; name it at the head of the suite"
	need_programs apt-get apt-cache dpkg-deb dpkg-query
}

# debian_mirror [-security]: where this machine gets Debian from, else Debian's own server.
debian_mirror() {
	local codename=bookworm

	grep -qx ID=debian /etc/os-release && codename=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)
	# shellcheck disable=SC2016
	{
		apt-get indextargets --format '$(REPO_URI)' "Label: Debian${1:+-Security}"
		# Without package lists, only the suite's name tells Debian from other sources.
		apt-get indextargets --format '$(REPO_URI)' --no-release-info \
			"Release: $codename${1:-}" 'Component: main'
		echo "http://deb.debian.org/debian${1:-}"
	} | sed -n 1p
}

# private_apt ARCHITECTURES SUITE...: make ./apt, from which apt_get and apt_cache then work.
private_apt() {
	local keyring=$KEYRING suite mirror

	APT=$PWD/apt
	mkdir -p "$APT"/{lists,archives}/partial "$APT/none"
	touch "$APT/status"
	if [[ ! -e $keyring ]]; then
		# Ubuntu has it as a package, for which its own keys vouch.
		(cd "$APT" && apt-get download debian-archive-keyring && dpkg-deb -x ./*.deb keys) ||
			die "$KEYRING is missing: install debian-archive-keyring"
		keyring=$APT/keys$KEYRING
	fi
	for suite in "${@:2}"; do
		case $suite in
		*-security) mirror=${DEBIAN_SECURITY_MIRROR:-$(debian_mirror -security)} ;;
		*) mirror=${DEBIAN_MIRROR:-$(debian_mirror)} ;;
		esac
		echo "deb [arch=$1 signed-by=$keyring] $mirror $suite main"
	done >"$APT/sources.list"
	# The host's proxies apply, but not its hooks and pins.
	cat >"$APT/config" <<-END
		#clear APT::Update;
		#clear APT::Default-Release;
		#clear APT::Architectures;
		#clear DPkg;
		Dir::Etc { sourcelist "$APT/sources.list"; sourceparts "$APT/none"; };
		Dir::Etc { preferences "$APT/none/preferences"; preferencesparts "$APT/none"; };
		Dir::State "$APT";
		Dir::State { lists "$APT/lists"; status "$APT/status"; };
		Dir::Cache "$APT";
		Dir::Cache { archives "$APT/archives"; pkgcache "pkgcache.bin"; };
		Dir::Log "$APT";
		APT { Architecture "amd64"; Architectures "$1"; Install-Recommends "false"; };
		Acquire { Languages "none"; Retries "3"; };
		Debug::NoLocking "true";
	END
	apt_get --error-on=any update
}

apt_get() {
	apt-get -c "$APT/config" "$@"
}

apt_cache() {
	apt-cache -c "$APT/config" "$@"
}

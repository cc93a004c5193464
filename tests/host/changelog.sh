# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# VERSION, CHANGELOG.md and the packages' changelogs name the same releases.

releases() {
	sed -n 's/^## //p' CHANGELOG.md | xargs
}

test_the_newest_release_is_this_version() {
	assert_eq "$(releases | cut -d ' ' -f 1)" "$(<VERSION)" CHANGELOG.md
	assert_eq "$(sed -n 's/^Version: *//p' rpm/ib-srp.spec)" "$(<VERSION)" rpm/ib-srp.spec
}

test_the_packages_list_the_same_releases() {
	assert_eq "$(sed -n 's/^ib-srp (\(.*\)) .*/\1/p' debian/changelog | xargs)" "$(releases)" debian/changelog
	assert_eq "$(sed -n '/^%changelog/,$s/^\* .* - \(.*\)-[0-9]*$/\1/p' rpm/ib-srp.spec | xargs)" \
		"$(releases)" rpm/ib-srp.spec
}

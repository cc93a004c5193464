# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# srpctl's units, under the real systemd and udev.

install_srpctl() {
	make -s -C tools/srpctl -o "$(command -v srpctl)" BIN="$(dirname "$(command -v srpctl)")" \
		PREFIX=/usr install
}

# As the first process of a namespace, with udev, multipathd and our units but little else.
boot() {
	rm -rf {/etc,/lib}/systemd/system/*.wants /lib/udev/rules.d/*-rdma-*
	mkdir -p /etc/systemd/system/multipathd.service.d
	printf '[Unit]\nConditionVirtualization=\n' >/etc/systemd/system/multipathd.service.d/guest.conf
	systemctl --root=/ add-wants sysinit.target systemd-{journald,udevd}.service multipathd.service
	systemctl --root=/ add-wants multi-user.target remote-fs.target
	"$@"
	container='guest' unshare --pid --mount-proc --kill-child /lib/systemd/systemd \
		--unit=multi-user.target &
	machine=$!
	# shellcheck disable=SC2064
	trap "journalctl -n 60; kill -KILL $machine 2>/dev/null || true" EXIT
}

inside() {
	nsenter --target "$(pgrep -P "$machine")" --pid --mount "$@"
}

unit_is() {
	[[ $(inside systemctl is-active "$1" 2>&1) == "$2" ]]
}

# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# What the build makes of a kernel, and of an OFED. That is a stand-in with the layout of the real
# one; and for speed, so are our drivers and the probes, around the real Makefile and scripts.
# kernels: 6.12

KERNEL=$(scripts/kernel 6.12)
KDIR=$KERNEL/build
RELEASE=$(sed -n 's/.*UTS_RELEASE "\(.*\)"/\1/p' "$KDIR/include/generated/utsrelease.h")
TREE=$SCRATCH/modules/$RELEASE
HEADERS=$SCRATCH/src/ofa_kernel/x86_64/$RELEASE
QUICK=(KCFLAGS=-g0 CONFIG_DEBUG_INFO_BTF_MODULES=)

# module DIR NAME LINE...
module() {
	mkdir -p "$1"
	echo "obj-m += $2.o" >>"$1/Kbuild"
	printf '%s\n' '#include <linux/module.h>' "${@:3}" 'MODULE_LICENSE("GPL");' \
		'MODULE_DESCRIPTION("stand-in");' >"$1/$2.c"
}

# exporter NAME SYMBOL BODY
exporter() {
	module "$SCRATCH/ofed" "$1" 'void mlx_backport(void);' "void $2(void);" \
		"void $2(void) { $3 }" "EXPORT_SYMBOL($2);"
}

make_ofed() {
	local ofed=$SCRATCH/ofed

	exporter mlx_compat mlx_backport ''
	exporter ib_core ib_unregister_client 'mlx_backport();'
	exporter scsi_transport_srp srp_remove_host 'mlx_backport();'
	module "$ofed" ib_srp
	make -s -C "$KDIR" M="$ofed" "${QUICK[@]}" modules
	mkdir -p "$ofed"/headers/{compat,include/{linux,rdma,scsi}}
	cd "$ofed/headers" || return
	grep -v scsi_transport_srp ../Module.symvers >Module.symvers
	touch compat/config.h
	echo 'void mlx_backport(void);' >include/linux/compat-2.6.h
	printf '%s\n' '#define OFED_VERBS' 'void ib_unregister_client(void *);' >include/rdma/ib_verbs.h
	printf '%s\n' '#define OFED_SRP' 'void srp_remove_host(void *);' >include/scsi/scsi_transport_srp.h
}

make_project() {
	local ib=$SCRATCH/project/drivers/infiniband

	mkdir -p "$SCRATCH"/project/{tests,tools/srpctl}
	cp -r --parents Makefile Kbuild VERSION scripts/kbuild "$SCRATCH/project"
	echo 'all check-libraries install uninstall clean: ; @:' >"$SCRATCH/project/tools/srpctl/Makefile"
	module "$ib/gsi" ib_gsi 'int ib_gsi_stand_in;' 'EXPORT_SYMBOL(ib_gsi_stand_in);'
	module "$ib/sw/softib" softib
	module "$ib/ulp/srp" ib_srp '#include <rdma/ib_verbs.h>' '#include <scsi/scsi_status.h>' \
		'struct Scsi_Host; struct scsi_cmnd;' '#include <scsi/scsi_transport_srp.h>' \
		'void *uses[] = { ib_unregister_client, srp_remove_host };' \
		'#ifdef OFED_SRP' 'MODULE_INFO(transport, "ofed");' '#endif'
	module "$ib/ulp/srp_portal" ib_srp_portal '#ifdef COMPAT_HAS_OFED' 'void *uses = mlx_backport;' '#endif'
	cat >"$SCRATCH/project/scripts/kbuild/probes.c" <<-'END'
		#if defined(NEEDS_LUCK) /* it is out of luck */
		#ifdef UNLUCKY
		#error
		#endif
		#elif defined(HAS_OFED)
		void *probe = mlx_backport;
		#endif
	END
}

suite_setup() {
	(make_ofed)
	make_project
}

# A host with OFED but not its package "srp", whose dummy ib_srp is pinned as its RPM does it.
case_setup() {
	rm -rf "$SCRATCH"/{modules,src,depmod.d}
	mkdir -p "$TREE"/{kernel,extra/ofa} "${HEADERS%/*}" "$SCRATCH/depmod.d"
	cp "$KERNEL"/modules/{modules.*,kernel/drivers/infiniband/core/ib_core.ko} "$TREE"
	mv "$TREE/ib_core.ko" "$TREE/kernel"
	cp "$KERNEL/modules/kernel/drivers/scsi/scsi_transport_srp.ko" "$TREE/kernel"
	cp "$SCRATCH"/ofed/{mlx_compat,ib_core,ib_srp}.ko "$TREE/extra/ofa"
	printf 'override %s * extra/ofa\n' ib_core ib_srp scsi_transport_srp >"$SCRATCH/depmod.d/zz01-ofa.conf"
	cp -a "$SCRATCH/ofed/headers" "$HEADERS"
}

on_host() {
	# shellcheck disable=SC2016
	tests/lib/sandbox "$SCRATCH" sh -ec 'mkdir -p /etc/depmod.d
		mount --bind src /usr/src; mount --bind depmod.d /etc/depmod.d; depmod "$0"; exec "$@"' \
		"$RELEASE" "$@"
}

build() {
	on_host make -s -C project KDIR="$KDIR" "${QUICK[@]}" "$@"
}

# assert_refusal PATTERN MAKE-ARGUMENT...
assert_refusal() {
	assert_fails build "${@:2}" install 2>"$SCRATCH/error"
	assert_match "$(grep -v '^make' "$SCRATCH/error")" "^[^"$'\n'"]*$1[^"$'\n'"]*\$"
	absent "$TREE/updates"
}

# ours FIELD: of the ib_srp that modprobe would load.
ours() {
	on_host modinfo -k "$RELEASE" -F "$1" ib_srp
}

test_ofed_is_built_against_and_outranked() {
	build install
	assert_match "$(ours filename)" /updates/ib-srp/
	assert_eq "$(ours transport)" '' "whose header of the SRP transport"
	assert_match "$(modprobe --dump-modversions "$TREE/updates/ib-srp/ib_srp.ko")" \
		"$(grep ib_unregister_client "$HEADERS/Module.symvers" | cut -f 1,2)"
	build uninstall
	assert_eq "$(ls "$SCRATCH/depmod.d")" zz01-ofa.conf
}

test_ofed_with_its_own_srp_transport() {
	cp "$SCRATCH/ofed/scsi_transport_srp.ko" "$TREE/extra/ofa"
	build install
	assert_eq "$(ours transport)" ofed
}

test_ofed_without_headers_is_refused() {
	rm -r "$HEADERS"
	assert_refusal "its ib_core is OFED's, but its headers are not in /usr/src/ofa_kernel"
}

test_headers_of_another_ofed_are_refused() {
	sed -i '/ib_core/s/^0x[0-9a-f]*/0x12345678/' "$HEADERS/Module.symvers"
	assert_refusal "headers in /usr/src/ofa_kernel/x86_64/.* belong to another build"
}

test_ofed_dir_names_the_headers() {
	mv "$HEADERS" "$SCRATCH/src/elsewhere"
	assert_refusal "OFED_DIR=/usr/src is not a built OFED" OFED_DIR=/usr/src
	build OFED_DIR=/usr/src/elsewhere install
	assert_match "$(ours filename)" /updates/ib-srp/
}

test_what_cannot_load_is_not_installed() {
	assert_refusal "would not load these modules: ib_srp.ko disagrees about version of symbol ib_unregister_client" \
		OFED_DIR=none
}

test_headers_left_by_a_removed_ofed_are_ignored() {
	rm -r "$TREE/extra" "$SCRATCH"/depmod.d/*
	build install
	assert_eq "$(modinfo -F depends "$TREE/updates/ib-srp/ib_srp_portal.ko")" ''
	assert_eq "$(ls "$SCRATCH/depmod.d")" ''
}

test_a_kernel_that_cannot_work_gets_one_sentence() {
	assert_refusal "cannot run these modules: it is out of luck" KCPPFLAGS=-DUNLUCKY
	assert_refusal "cannot run these modules: it was built without CONFIG_CONFIGFS_FS" CONFIG_CONFIGFS_FS=
	assert_refusal "cannot run these modules: its own ib_srp is built in" CONFIG_INFINIBAND_SRP=y
}

test_probes_run_again_only_when_a_header_changes() {
	local answer=$SCRATCH/project/.probes/HAS_OFED.ok

	build
	echo kept >"$answer"
	build
	assert_file "$answer" kept
	: >"$HEADERS/include/linux/compat-2.6.h"
	build
	absent "$answer"
}

test_softib_builds_alone_and_keeps_the_symbols_of_ib_gsi() {
	local project=$SCRATCH/project

	build clean
	build softib
	assert_eq "$(find "$project" -name '*.ko' -printf '%f')" softib.ko "modules built"
	build
	build softib
	assert_match "$(<"$project/Module.symvers")" ib_gsi_stand_in
}

# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# The modules build and link without a warning against Debian's 6.1 for other architectures.
# slow: 32_bit big_endian
# packages: gcc-s390x-linux-gnu
# kernels: i386 s390x

# builds ARCHITECTURE ELF-CLASS-AND-BYTE-ORDER [MAKE-ARGUMENT...]
builds() {
	local kernel output module

	kernel=$(scripts/kernel "$1")
	output=$(make -s -j"$(nproc)" KDIR="$kernel/build" O="$SCRATCH/$1" \
		KCFLAGS=-g0 CONFIG_DEBUG_INFO_BTF_MODULES= SRP_PACKAGE='ib-srp softib' "${@:3}" modules 2>&1) || fail "$output"
	assert_eq "$output" "" "warnings"
	for module in ulp/srp/ib_srp gsi/ib_gsi{,_pool} ulp/srp_portal/ib_srp_portal sw/softib/softib; do
		assert_match "$(readelf -h "$SCRATCH/$1/drivers/infiniband/$module.ko")" "$2"
	done
}

test_32_bit() {
	builds i386 'ELF32.*little endian'
}

test_big_endian() {
	builds s390x 'ELF64.*big endian' CROSS_COMPILE=s390x-linux-gnu-
}

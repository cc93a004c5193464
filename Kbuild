# SPDX-License-Identifier: GPL-2.0
# SRP_PACKAGE names what to build: ib-srp, softib or both. SRP_TESTS=m builds all, and the
# modules that only tests load. In a kernel tree, the Kconfig files decide instead.
srp-packages := $(if $(SRP_TESTS),ib-srp softib,$(or $(SRP_PACKAGE),ib-srp))
srp-needs := INFINIBAND

export CONFIG_INFINIBAND_GSI := m
export CONFIG_INFINIBAND_GSI_POOL := m
export CONFIG_INFINIBAND_SRP_PORTAL := m
export CONFIG_INFINIBAND_SRP_KUNIT_TEST := m
export CONFIG_RDMA_SOFTIB := m

ifneq ($(filter ib-srp,$(srp-packages)),)
srp-needs += INFINIBAND_ADDR_TRANS SCSI_SRP_ATTRS CONFIGFS_FS
obj-m += drivers/infiniband/gsi/
obj-m += drivers/infiniband/ulp/srp/
obj-m += drivers/infiniband/ulp/srp_portal/
endif

ifneq ($(filter softib,$(srp-packages)),)
obj-m += drivers/infiniband/sw/softib/
endif

ifdef SRP_TESTS
obj-m += tests/peers/
ifdef CONFIG_KUNIT
obj-m += tests/kunit/ tests/kunit/softib/
endif
endif

ifeq ($(filter %/Makefile.clean,$(MAKEFILE_LIST)),)
srp-lacks := $(strip $(foreach name,$(srp-needs),$(if $(CONFIG_$(name)),,CONFIG_$(name))))
ifneq ($(srp-lacks),)
$(error Linux $(KERNELRELEASE) cannot run these modules: it was built without $(srp-lacks))
endif
ifeq ($(CONFIG_INFINIBAND_SRP) $(filter ib-srp,$(srp-packages)),y ib-srp)
$(error Linux $(KERNELRELEASE) cannot run these modules: its own ib_srp is built in)
endif
include $(src)/scripts/kbuild/Makefile.ofed
endif

srp-probes := $(obj)/.probes
include $(src)/scripts/kbuild/Makefile.features

subdir-ccflags-y += -I$(src)/include -DSRP_VERSION='"$(shell cat $(src)/VERSION)"'
clean-files := .probes .ofed

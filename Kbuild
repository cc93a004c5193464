# SPDX-License-Identifier: GPL-2.0
subdir-ccflags-y += -I$(src)/include -DSRP_VERSION='"$(shell cat $(src)/VERSION)"'

obj-m += drivers/infiniband/gsi/
obj-m += drivers/infiniband/sw/softib/
obj-m += drivers/infiniband/ulp/srp/
obj-m += drivers/infiniband/ulp/srp_portal/

# DKMS builds only the modules of one package.
ifeq ($(SRP_PACKAGE),softib)
obj-m := $(filter %/softib/,$(obj-m))
else ifeq ($(SRP_PACKAGE),ib-srp)
obj-m := $(filter-out %/softib/,$(obj-m))
endif

# SRP_TESTS=m adds the modules that only tests load.
ifdef SRP_TESTS
obj-m += tests/peers/
ifdef CONFIG_KUNIT
obj-m += tests/kunit/
endif
endif

# SPDX-License-Identifier: GPL-2.0
# make [KDIR=DIR] [O=DIR] [OFED_DIR=DIR|none]
#                           build the drivers and srpctl, in place or in O
# make softib               build the software fabric
# make demo                 log in through redirects in a guest, and use the disk
# make check                the quick tier, for each edit
# make test [T=NAME...]     all but the slow tests, or the named suites or SUITE/CASE
# make test-slow            the slow tests
# make test-debug           the suites of the drivers, whole, under the sanitizers
# make test-7               I/O and redirects on the newest 7.x kernel
# make test-kernels [DEBS=DIR]
#                           compile for each of Debian's series; test the newest, and arm64
# make kunit                graft the drivers into a kernel tree, and run kunit.py there
# make install, uninstall   the drivers and srpctl; make install-softib adds the software fabric
# make deb, rpm             packages, in build/deb and build/rpm
# make docs                 the manual as HTML, in build/docs
# make bench [B=PART...]    us and the in-tree driver side by side; see tests/bench/run --help
# make differential [SEEDS=200] [SEED=1]
#                           the same faults for us and the in-tree driver; we must do no worse
# make soak|fuzz|coverage   see Documentation/testing.rst

ifdef KDIR
RELEASE = $(or $(shell sed -n 's/.*UTS_RELEASE "\(.*\)"/\1/p' $(KDIR)/include/generated/utsrelease.h), \
	$(error No kernel headers in $(KDIR)))
else
RELEASE := $(shell uname -r)
KDIR := /lib/modules/$(RELEASE)/build
endif
# depmod prefers what is in "updates" to the kernel's own modules.
UPDATES = $(DESTDIR)/lib/modules/$(RELEASE)/updates
DEPMOD = $(if $(DESTDIR),,PATH="$$PATH:/usr/sbin:/sbin" depmod $(RELEASE))
OUT := $(abspath $(or $(O),.))
# Our O is not the kernel's.
MAKEOVERRIDES := $(filter-out O=%,$(MAKEOVERRIDES))
unexport O
KBUILD := $(MAKE) -C $(KDIR) M=$(OUT)
TOOLS := $(MAKE) -C tools/srpctl $(if $(O),BIN=$(OUT)/bin)

FAULTS ?= 1000
SEEDS ?= 200

.PHONY: all headers modules softib tools install install-softib uninstall deb rpm clean docs
.PHONY: demo check test test-slow test-debug test-7 test-kernels kunit lint
.PHONY: bench soak differential fuzz coverage

# srpctl is quick to build, so a missing library is named first.
all: headers tools modules

headers:
	@test -e $(KDIR)/Makefile || { \
		echo "No kernel headers in $(KDIR): install them, or set KDIR." >&2; exit 1; }
ifdef O
	@scripts/link-sources $(OUT)
endif

modules: headers
	+$(KBUILD) modules

# Two runs of Kbuild cannot share a folder. Each rewrites Module.symvers from the modules that
# it builds, so this one includes the drivers if they have been built.
softib: headers $(if $(filter all modules install,$(MAKECMDGOALS)),modules)
	+$(KBUILD) modules \
		SRP_PACKAGE="softib$$(test ! -e $(OUT)/drivers/infiniband/gsi/ib_gsi.ko || echo ' ib-srp')"

tools:
	+$(TOOLS)

install: all
	$(if $(DESTDIR),,scripts/kbuild/check-loadable $(RELEASE) $(KDIR) $(OUT))
	+$(TOOLS) install
	install -D -m 644 -t $(UPDATES)/ib-srp $$(find $(OUT)/drivers -name "ib_*.ko")
	scripts/kbuild/outrank-ofed $(RELEASE) $(DESTDIR)
	$(DEPMOD)

install-softib: softib
	install -D -m 644 -t $(UPDATES)/softib $(OUT)/drivers/infiniband/sw/softib/softib.ko
	$(DEPMOD)

uninstall:
	+$(TOOLS) uninstall
	rm -rf $(UPDATES)/ib-srp $(UPDATES)/softib
	scripts/kbuild/outrank-ofed $(RELEASE) $(DESTDIR)
	$(DEPMOD)

deb:
	@scripts/make-deb

rpm:
	@scripts/make-rpm

clean:
	+$(TOOLS) clean
	rm -rf build .probes .ofed
	find drivers tests \( -name '*.o' -o -name '*.ko' -o -name '*.mod' -o -name '*.mod.c' \
		-o -name '.*.cmd' -o -name modules.order \) -delete
	rm -f Module.symvers modules.order .*.cmd .*.o

demo:
	@scripts/demo

check:
	@tests/run --kernel debug $$(sed 's/#.*//' tests/quick)

test:
	@tests/run $(T)

test-slow:
	@tests/lib/root-disk-dracut
	@tests/run --slow

test-debug:
	@set -f; tests/run --kernel debug channels copy fence gsi hold identity keepalive lifetime \
		reconnect redirect standby timers io@debug/* portal@debug/* recovery@harsh

test-7:
	@tests/run --kernel 7 io@6.1 redirect

test-kernels:
	@scripts/test-kernels $(DEBS)

kunit:
	@scripts/kunit

bench:
	@tests/bench/run $(B)

soak:
	@scripts/soak $(FAULTS) $(or $(SEED),$(shell date +%s))

differential:
	@scripts/differential $(or $(SEED),1) $(SEEDS)

fuzz:
	@scripts/fuzz $(FUZZ_SECONDS)

coverage:
	@scripts/coverage $(T)

lint:
	@tests/run lint

docs:
	@scripts/docs build/docs

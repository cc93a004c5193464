# SPDX-License-Identifier: GPL-2.0
# make [KDIR=DIR] [O=DIR]   build the modules, in place or in O
# make demo                 log in through redirects in a guest, and use the disk
# make test [T=NAME...]     every test, or the named suites or SUITE/CASE

KDIR ?= /lib/modules/$(shell uname -r)/build
OUT := $(abspath $(or $(O),.))
# Our O is not the kernel's.
MAKEOVERRIDES := $(filter-out O=%,$(MAKEOVERRIDES))
unexport O
KBUILD := $(MAKE) -C $(KDIR) M=$(OUT)

.PHONY: all modules clean demo test lint

all: modules

modules:
	@test -e $(KDIR)/Makefile || { \
		echo "No kernel headers in $(KDIR): install them, or set KDIR." >&2; exit 1; }
ifdef O
	@scripts/link-sources $(OUT)
endif
	+$(KBUILD) modules

clean:
	rm -rf build
	find drivers tests \( -name '*.o' -o -name '*.ko' -o -name '*.mod' -o -name '*.mod.c' \
		-o -name '.*.cmd' -o -name modules.order \) -delete
	rm -f Module.symvers modules.order .*.cmd .*.o

demo:
	@scripts/demo

test:
	@tests/run $(T)

lint:
	@tests/run lint

# SPDX-License-Identifier: GPL-2.0
# make [BIN=DIR]   build srpctl, here or in BIN
# make install     with its manual page, bash completion, systemd units, udev rules,
#                  alert rules and hooks for the initramfs

BIN ?= .
PREFIX ?= /usr/local
UNITDIR ?= $(PREFIX)/lib/systemd/system
RULESDIR ?= $(PREFIX)/lib/udev/rules.d
# Neither generator looks below /usr/local, and dracut has no folder in /etc for a module.
INITRAMFSDIR ?= $(if $(filter /usr,$(PREFIX)),/usr/share,/etc)/initramfs-tools
DRACUTDIR ?= /usr/lib/dracut
CFLAGS ?= -O2
DEFINES := -D_GNU_SOURCE -D__SANE_USERSPACE_TYPES__ -DSRP_VERSION='"$(shell cat ../../VERSION)"'
# The kernel's code compares signed with unsigned freely.
WARNINGS := -Wall -Wextra -Wshadow -Wmissing-prototypes -Wno-unused-parameter \
	-Wno-missing-field-initializers -Wno-sign-compare
LIBRARIES := -pthread -ljson-c -lsmartcols
HEADERS := json-c/json.h libsmartcols/libsmartcols.h

# The parsers of the modules.
ULP := ../../drivers/infiniband/ulp
SHARED := ../../include/rdma/ib_text.h $(wildcard $(ULP)/srp/*options.[ch] $(ULP)/srp_portal/parse.[ch])

# Each folder uses only those before it.
FOLDERS := base output system connection view portal cmd
SOURCES := $(wildcard $(FOLDERS:%=%/*.c))
INPUTS := $(wildcard $(FOLDERS:%=%/*.h)) $(SHARED) ../../VERSION Makefile
COMPILE = $(CC) -std=gnu11 $(DEFINES) $(WARNINGS) -I. -I../../include -I$(ULP) $(CPPFLAGS) $(CFLAGS)

PROGRAM := $(DESTDIR)$(PREFIX)/sbin/srpctl
MANUAL := $(DESTDIR)$(PREFIX)/share/man/man8/srpctl.8
COMPLETION := $(DESTDIR)$(PREFIX)/share/bash-completion/completions/srpctl
UNITS := $(notdir $(wildcard dist/*.service dist/*.timer))
RULE := $(DESTDIR)$(RULESDIR)/91-srpctl.rules
ALERTS := $(DESTDIR)$(PREFIX)/share/srpctl/alerts.yml
HELPERS := $(DESTDIR)$(PREFIX)/lib/srpctl
HOOK := $(DESTDIR)$(INITRAMFSDIR)/hooks/srp
BOOT_SCRIPT := $(DESTDIR)$(INITRAMFSDIR)/scripts/init-premount/srp
BOTTOM_SCRIPT := $(DESTDIR)$(INITRAMFSDIR)/scripts/init-bottom/srp
DRACUT_MODULE := $(DESTDIR)$(DRACUTDIR)/modules.d/95srp

.PHONY: objects check-libraries install uninstall clean

$(BIN)/srpctl: $(SOURCES) $(INPUTS)
	@$(MAKE) -s check-libraries
	@mkdir -p $(BIN)
	$(COMPILE) $(LDFLAGS) -o $@ $(SOURCES) $(LIBRARIES)

# One object for each file, to see what each uses of the others.
objects: $(SOURCES:%.c=$(BIN)/%.o)

$(BIN)/%.o: %.c $(INPUTS)
	@mkdir -p $(@D)
	$(COMPILE) -c -o $@ $<

check-libraries:
	@$(CC) $(CPPFLAGS) $(HEADERS:%=-include %) -E -x c /dev/null >/dev/null 2>&1 || { \
		echo "srpctl needs json-c and libsmartcols: install libjson-c-dev and libsmartcols-dev," \
			"or build only the modules with 'make modules'." >&2; exit 1; }

install: $(BIN)/srpctl
	install -D $< $(PROGRAM)
	install -D -m 644 srpctl.8 $(MANUAL)
	install -D -m 644 dist/completion.sh $(COMPLETION)
	install -D -m 644 dist/srpctl.rules $(RULE)
	install -D -m 644 dist/alerts.yml $(ALERTS)
	install -D -m 644 -t $(DESTDIR)$(UNITDIR) $(UNITS:%=dist/%)
	sed -i 's|/usr/sbin/srpctl|$(PREFIX)/sbin/srpctl|' $(UNITS:%=$(DESTDIR)$(UNITDIR)/%)
	install -D -t $(HELPERS) $(addprefix dist/initramfs/,check-root connect-root root-timers)
	install -D dist/initramfs/initramfs-tools-hook $(HOOK)
	install -D dist/initramfs/initramfs-tools-script $(BOOT_SCRIPT)
	install -D dist/initramfs/initramfs-tools-bottom $(BOTTOM_SCRIPT)
	install -D dist/initramfs/dracut-module.sh $(DRACUT_MODULE)/module-setup.sh
	install -D dist/initramfs/dracut-job.sh $(DRACUT_MODULE)/srp.sh
	install -D dist/initramfs/dracut-tried.sh $(DRACUT_MODULE)/srp-tried.sh
	install -D dist/initramfs/dracut-pivot.sh $(DRACUT_MODULE)/srp-timers.sh
	sed -i 's|prefix=/usr$$|prefix=$(PREFIX)|' $(HOOK) $(DRACUT_MODULE)/module-setup.sh \
		$(HELPERS)/check-root

uninstall:
	@test ! -e $(DESTDIR)/etc/srp_root.conf || { echo "This host may need the driver to boot." \
		"If it does not, delete /etc/srp_root.conf first." >&2; exit 1; }
	rm -f $(PROGRAM) $(MANUAL) $(COMPLETION) $(RULE) $(ALERTS) $(UNITS:%=$(DESTDIR)$(UNITDIR)/%)
	rm -rf $(HELPERS) $(HOOK) $(BOOT_SCRIPT) $(BOTTOM_SCRIPT) $(DRACUT_MODULE)

clean:
	rm -f $(BIN)/srpctl

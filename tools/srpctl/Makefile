# SPDX-License-Identifier: GPL-2.0
# make [BIN=DIR]   build srpctl, here or in BIN
# make install     with its manual page, bash completion and systemd unit

BIN ?= .
PREFIX ?= /usr/local
UNITDIR ?= $(PREFIX)/lib/systemd/system
CFLAGS ?= -O2
DEFINES := -D_GNU_SOURCE -D__SANE_USERSPACE_TYPES__ -DSRP_VERSION='"$(shell cat ../../VERSION)"'
WARNINGS := -Wall -Wextra -Wshadow -Wmissing-prototypes -Wno-unused-parameter \
	-Wno-missing-field-initializers

PROGRAM := $(DESTDIR)$(PREFIX)/sbin/srpctl
MANUAL := $(DESTDIR)$(PREFIX)/share/man/man8/srpctl.8
COMPLETION := $(DESTDIR)$(PREFIX)/share/bash-completion/completions/srpctl
UNIT := $(DESTDIR)$(UNITDIR)/srp-portal.service

.PHONY: install uninstall clean

$(BIN)/srpctl: $(wildcard *.[ch]) ../../VERSION Makefile
	@mkdir -p $(BIN)
	$(CC) -std=gnu11 $(DEFINES) $(WARNINGS) \
		$(CPPFLAGS) $(CFLAGS) $(LDFLAGS) -o $@ $(filter %.c,$^)

install: $(BIN)/srpctl
	install -D $< $(PROGRAM)
	install -D -m 644 srpctl.8 $(MANUAL)
	install -D -m 644 completion.sh $(COMPLETION)
	install -D -m 644 srp-portal.service $(UNIT)
	sed -i 's|=/usr/sbin/srpctl|=$(PREFIX)/sbin/srpctl|' $(UNIT)

uninstall:
	rm -f $(PROGRAM) $(MANUAL) $(COMPLETION) $(UNIT)

clean:
	rm -f $(BIN)/srpctl

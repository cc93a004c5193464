// SPDX-License-Identifier: GPL-2.0
/*
 * A QEMU plugin that counts the instructions of one CPU by address. Unlike a
 * sampling profiler, it sees code that runs with interrupts off, and costs the
 * guest nothing. Each mark appends "ADDRESS COUNT" lines, and then "mark", to
 * the file named by the argument "out=".
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "mark.h"
#include "qemu.h"

int qemu_plugin_version = 1;

static struct block {
	__u64 address, instructions;
	struct block *next;
} *blocks;

static FILE *out;

static void marked(unsigned int cpu, void *data)
{
	struct block *block;

	for (block = blocks; block; block = block->next) {
		if (block->instructions)
			fprintf(out, "%016llx %llu\n", block->address, block->instructions);
		block->instructions = 0;
	}
	fputs("mark\n", out);
	fflush(out);
}

static void translated(__u64 id, struct qemu_plugin_tb *tb)
{
	size_t i, count = qemu_plugin_tb_n_insns(tb);
	struct block *block = malloc(sizeof(*block));

	if (!block)
		abort();
	*block = (struct block) { .address = qemu_plugin_tb_vaddr(tb), .next = blocks };
	blocks = block;
	qemu_plugin_register_vcpu_tb_exec_inline(tb, INLINE_ADD_U64, &block->instructions, count);
	for (i = 0; i < count; i++) {
		struct qemu_plugin_insn *insn = qemu_plugin_tb_get_insn(tb, i);

		if (qemu_plugin_insn_size(insn) == strlen(MARK_BYTES) &&
		    !memcmp(qemu_plugin_insn_data(insn), MARK_BYTES, strlen(MARK_BYTES)))
			qemu_plugin_register_vcpu_insn_exec_cb(insn, marked, CB_NO_REGS, NULL);
	}
}

int qemu_plugin_install(__u64 id, const void *info, int argc, char **argv)
{
	if (argc != 1 || strncmp(argv[0], "out=", strlen("out=")))
		return -1;
	out = fopen(argv[0] + strlen("out="), "w");
	if (!out)
		return -1;
	qemu_plugin_register_vcpu_tb_trans_cb(id, translated);
	return 0;
}

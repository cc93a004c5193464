/* SPDX-License-Identifier: GPL-2.0 */
/* What the fuzzers share. They see the kernel's headers, and so cannot see the C library's. */
#ifndef FUZZ_H
#define FUZZ_H

#include <linux/minmax.h>
#include <linux/string.h>

void *calloc(size_t count, size_t size);
void free(void *memory);
int LLVMFuzzerTestOneInput(const u8 *data, size_t size);

#define REQUIRE(condition) ((condition) ? (void)0 : __builtin_trap())

struct input {
	const u8 *data;
	size_t left;
};

/* Fill @object from the input, and with zeroes once that is used up. */
static inline void take_bytes(struct input *input, void *object, size_t size)
{
	size_t len = min(size, input->left);

	memset(object, 0, size);
	memcpy(object, input->data, len);
	input->data += len;
	input->left -= len;
}

#define TAKE(input, type) ({ type taken; take_bytes(input, &taken, sizeof(taken)); taken; })

/* A copy with just @spare zeroes behind it, so that AddressSanitizer sees any overrun. */
static inline void *take_rest(struct input *input, size_t spare)
{
	void *copy = calloc(1, input->left + spare);

	take_bytes(input, copy, input->left);
	return copy;
}

#endif

// SPDX-License-Identifier: GPL-2.0
/* All that srpctl allocates for itself. The fuzzer has its own, which it can free. */
#include <stdarg.h>

#include "base/util.h"

void *checked(void *memory)
{
	if (!memory) {
		fputs("srpctl: out of memory\n", stderr);
		exit(EXIT_FAILURE);
	}
	return memory;
}

/* An array is full when its count is a power of two. */
void *append(void *array, size_t *count, size_t size)
{
	char *elements;

	memcpy(&elements, array, sizeof(elements));
	if (!(*count & (*count - 1)))
		elements = checked(reallocarray(elements, 2 * *count ?: 1, size));
	memcpy(array, &elements, sizeof(elements));
	return memset(elements + (*count)++ * size, 0, size);
}

char *text_of(const char *format, ...)
{
	va_list args;
	char *text;
	int len;

	va_start(args, format);
	len = vasprintf(&text, format, args);
	va_end(args);
	return checked(len < 0 ? NULL : text);
}

// SPDX-License-Identifier: GPL-2.0
/*
 * What this machine takes for a copied command. Prints the nanoseconds to copy 4 KiB
 * between a slot's buffer and a page that is in no cache: for a write, and for a read,
 * which also clears the buffer.
 */
#include <stdio.h>
#include <string.h>
#include <time.h>

#define LEN	4096
#define SLOTS	62
#define PAGES	65536

static char buffers[SLOTS][LEN], pages[PAGES][LEN];

static double now_ns(void)
{
	struct timespec time;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
	return time.tv_sec * 1e9 + time.tv_nsec;
}

int main(void)
{
	double start, write_ns;
	int i;

	memset(pages, 1, sizeof(pages));
	start = now_ns();
	for (i = 0; i < PAGES; i++)
		memcpy(buffers[i % SLOTS], pages[i], LEN);
	write_ns = now_ns() - start;
	start = now_ns();
	for (i = 0; i < PAGES; i++) {
		memcpy(pages[i], buffers[i % SLOTS], LEN);
		memset(buffers[i % SLOTS], 0, LEN);
	}
	printf("%.0f %.0f\n", write_ns / PAGES, (now_ns() - start) / PAGES);
	return 0;
}

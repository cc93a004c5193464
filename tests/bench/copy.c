// SPDX-License-Identifier: GPL-2.0
/*
 * What this machine takes to do a copied read's work: print the nanoseconds to copy
 * 4 KiB out of a slot's buffer and clear that, to pages that are in no cache.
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
	double start;
	int i;

	memset(pages, 1, sizeof(pages));
	start = now_ns();
	for (i = 0; i < PAGES; i++) {
		memcpy(pages[i], buffers[i % SLOTS], LEN);
		memset(buffers[i % SLOTS], 0, LEN);
	}
	printf("%.0f\n", (now_ns() - start) / PAGES);
	return 0;
}

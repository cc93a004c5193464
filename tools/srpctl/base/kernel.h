/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What ib_text.h and options.c need of the kernel. srpctl is built with
 * those, so that it reads IDs and options exactly as the modules do.
 */
#ifndef SRPCTL_KERNEL_H
#define SRPCTL_KERNEL_H

#include <ctype.h>
#include <limits.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/socket.h>

#include "base/util.h"

#define u8	__u8
#define u16	__u16
#define u32	__u32
#define u64	__u64
#define U16_MAX	UINT16_MAX
#define U32_MAX	UINT32_MAX
#define U64_MAX	UINT64_MAX

/* The smallest there is. The driver has the last word. */
#undef PAGE_SIZE
#define PAGE_SIZE		4096
#define SG_MAX_SEGMENTS		2048
#define SRP_REV10_IB_IO_CLASS	0xff00
#define SRP_REV16A_IB_IO_CLASS	0x0100
#define ESCAPE_HEX		1
#define ESCAPE_NP		2

#define READ_ONCE(value)	(value)
#define BUILD_BUG_ON(condition)	_Static_assert(!(condition), #condition)

struct net;

union ib_gid {
	u8 raw[16];
};

static inline bool test_bit(int bit, const unsigned long *word)
{
	return *word >> bit & 1;
}

static inline void __set_bit(int bit, unsigned long *word)
{
	*word |= 1UL << bit;
}

u64 get_unaligned_be64(const void *bytes);
int hex_to_bin(unsigned char digit);
int hex2bin(u8 *bytes, const char *text, size_t count);
int kstrtou64(const char *text, unsigned int base, u64 *value);
int kstrtou32(const char *text, unsigned int base, u32 *value);
int kstrtou16(const char *text, unsigned int base, u16 *value);
int kstrtoint(const char *text, unsigned int base, int *value);
char *skip_spaces(const char *text);
char *strim(char *text);
size_t str_has_prefix(const char *text, const char *prefix);
void strscpy(char *to, const char *from, size_t size);
__printf(3, 4) int scnprintf(char *text, size_t size, const char *format, ...);
int string_escape_mem(const char *text, size_t len, char *escaped, size_t size, unsigned int flags,
		      const char *only);
int in6_pton(const char *text, int len, u8 *bytes, int delimiter, const char **end);
int inet_pton_with_scope(struct net *net, sa_family_t family, const char *host, const char *port,
			 struct sockaddr_storage *address);
int srp_tmo_valid(int reconnect_delay, int fast_io_fail_tmo, long dev_loss_tmo);

#endif

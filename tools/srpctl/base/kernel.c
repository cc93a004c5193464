// SPDX-License-Identifier: GPL-2.0
#include <arpa/inet.h>
#include <endian.h>
#include <net/if.h>
#include <stdarg.h>

#include "base/kernel.h"

#define LONGEST_BLOCK_S	600

u64 get_unaligned_be64(const void *bytes)
{
	u64 value;

	memcpy(&value, bytes, sizeof(value));
	return be64toh(value);
}

int hex_to_bin(unsigned char digit)
{
	if (!isxdigit(digit))
		return -1;
	return isdigit(digit) ? digit - '0' : tolower(digit) - 'a' + 10;
}

int hex2bin(u8 *bytes, const char *text, size_t count)
{
	for (; count--; text += 2) {
		if (hex_to_bin(text[0]) < 0 || hex_to_bin(text[1]) < 0)
			return -EINVAL;
		*bytes++ = hex_to_bin(text[0]) << 4 | hex_to_bin(text[1]);
	}
	return 0;
}

static int parse_up_to(const char *text, unsigned int base, u64 max, u64 *value)
{
	char *end;

	if (!isxdigit((unsigned char)text[*text == '+']))
		return -EINVAL;
	errno = 0;
	*value = strtoull(text, &end, base);
	return *end || errno || *value > max ? -EINVAL : 0;
}

int kstrtou64(const char *text, unsigned int base, u64 *value)
{
	return parse_up_to(text, base, U64_MAX, value);
}

int kstrtou32(const char *text, unsigned int base, u32 *value)
{
	u64 wide = 0;
	int err = parse_up_to(text, base, U32_MAX, &wide);

	*value = wide;
	return err;
}

int kstrtou16(const char *text, unsigned int base, u16 *value)
{
	u64 wide = 0;
	int err = parse_up_to(text, base, U16_MAX, &wide);

	*value = wide;
	return err;
}

int kstrtoint(const char *text, unsigned int base, int *value)
{
	bool negative = text[0] == '-' && text[1] != '+';
	u64 wide = 0;
	int err = parse_up_to(text + negative, base, (u64)INT_MAX + negative, &wide);

	*value = negative ? -wide : wide;
	return err;
}

char *skip_spaces(const char *text)
{
	return (char *)text + strspn(text, " \t\n\v\f\r");
}

char *strim(char *text)
{
	return trim(text);
}

size_t str_has_prefix(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) ? 0 : strlen(prefix);
}

void strscpy(char *to, const char *from, size_t size)
{
	scnprintf(to, size, "%s", from);
}

int scnprintf(char *text, size_t size, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(text, size, format, args);
	va_end(args);
	return strlen(text);
}

/* Our messages are escaped as they are printed. */
int string_escape_mem(const char *text, size_t len, char *escaped, size_t size, unsigned int flags,
		      const char *only)
{
	return scnprintf(escaped, size, "%.*s", (int)len, text);
}

int in6_pton(const char *text, int len, u8 *bytes, int delimiter, const char **end)
{
	return inet_pton(AF_INET6, text, bytes);
}

/* A scope may name an interface that has yet to appear. It is then 0. */
int inet_pton_with_scope(struct net *net, sa_family_t family, const char *host, const char *port,
			 struct sockaddr_storage *address)
{
	struct sockaddr_in6 *six = (struct sockaddr_in6 *)address;
	struct sockaddr_in *four = (struct sockaddr_in *)address;
	char *scope = text_of("%s", host);
	u16 number = 0;

	if (port && kstrtou16(port, 0, &number))
		return -EINVAL;
	address->ss_family = family;
	if (family == AF_INET) {
		four->sin_port = htons(number);
		return inet_pton(family, host, &four->sin_addr) == 1 ? 0 : -EINVAL;
	}
	six->sin6_port = htons(number);
	if (inet_pton(family, strsep(&scope, "%"), &six->sin6_addr) != 1)
		return -EINVAL;
	if (scope && IN6_IS_ADDR_LINKLOCAL(&six->sin6_addr))
		six->sin6_scope_id = if_nametoindex(scope) ?: strtoul(scope, NULL, 0);
	return 0;
}

int srp_tmo_valid(int reconnect_delay, int fast_io_fail_tmo, long dev_loss_tmo)
{
	long first = fast_io_fail_tmo < 0 ? dev_loss_tmo : fast_io_fail_tmo;
	bool in_order = dev_loss_tmo < 0 || fast_io_fail_tmo < dev_loss_tmo;

	return in_order && first <= LONGEST_BLOCK_S &&
	       (reconnect_delay > 0 || (reconnect_delay && first >= 0)) ? 0 : -EINVAL;
}

// SPDX-License-Identifier: GPL-2.0
/* The kernel's library functions that the parsers call, in terms of the C library. */
#include <arpa/inet.h>
#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Of the classes in linux/ctype.h, only digits and hex digits are looked up. */
const unsigned char _ctype[256] = {
	['0' ... '9'] = 0x04, ['A' ... 'F'] = 0x41, ['a' ... 'f'] = 0x42,
};

char *skip_spaces(const char *text)
{
	return (char *)text + strspn(text, " \t\n\v\f\r");
}

char *strim(char *text)
{
	size_t len = strlen(text);

	while (len && isspace((unsigned char)text[len - 1]))
		text[--len] = '\0';
	return skip_spaces(text);
}

long sized_strscpy(char *to, const char *from, size_t size)
{
	size_t len = snprintf(to, size, "%s", from);

	return len < size ? (long)len : -E2BIG;
}

int scnprintf(char *text, size_t size, const char *format, ...)
{
	va_list args;
	size_t len;

	va_start(args, format);
	len = vsnprintf(text, size, format, args);
	va_end(args);
	return len < size ? len : size - !!size;
}

static int parse(const char *text, unsigned int base, unsigned long long max, void *out,
		 size_t size)
{
	unsigned long long value;
	char *end;

	errno = 0;
	value = strtoull(text, &end, base);
	if (!isxdigit((unsigned char)*text) || end == text || *end || errno || value > max)
		return -EINVAL;
	/* The fuzzers are built against x86's headers, so the low bytes come first. */
	memcpy(out, &value, size);
	return 0;
}

int kstrtoull(const char *text, unsigned int base, unsigned long long *out)
{
	return parse(text, base, ULLONG_MAX, out, sizeof(*out));
}

int kstrtouint(const char *text, unsigned int base, unsigned int *out)
{
	return parse(text, base, UINT_MAX, out, sizeof(*out));
}

int kstrtoint(const char *text, unsigned int base, int *out)
{
	return parse(text + (*text == '-'), base, INT_MAX, out, sizeof(*out));
}

int kstrtou16(const char *text, unsigned int base, unsigned short *out)
{
	return parse(text, base, USHRT_MAX, out, sizeof(*out));
}

int hex_to_bin(unsigned char digit)
{
	unsigned char value;

	return parse((char []){ digit, '\0' }, 16, 15, &value, 1) ? -1 : value;
}

int hex2bin(unsigned char *bytes, const char *text, size_t count)
{
	for (; count--; text += 2) {
		if (hex_to_bin(text[0]) < 0 || hex_to_bin(text[1]) < 0)
			return -EINVAL;
		*bytes++ = hex_to_bin(text[0]) << 4 | hex_to_bin(text[1]);
	}
	return 0;
}

int in6_pton(const char *text, int len, unsigned char *bytes, int delimiter, const char **end)
{
	return inet_pton(AF_INET6, text, bytes);
}

int inet_pton_with_scope(void *net, unsigned short family, const char *host, const char *port,
			 struct sockaddr_storage *address)
{
	struct in6_addr bytes;

	address->ss_family = family;
	return inet_pton(family, host, &bytes) == 1 ? 0 : -EINVAL;
}

int string_escape_mem(const char *text, size_t len, char *escaped, size_t size, unsigned int flags,
		      const char *only)
{
	size_t used = 0;

	for (; len--; text++)
		used += snprintf(escaped + used, size - used, "\\x%02x", (unsigned char)*text);
	return used;
}

/* Any rule will do that lets both outcomes be reached. */
int srp_tmo_valid(int reconnect_delay, int fast_io_fail_tmo, long dev_loss_tmo)
{
	return reconnect_delay ? 0 : -EINVAL;
}

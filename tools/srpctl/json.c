// SPDX-License-Identifier: GPL-2.0
/* Output for scripts. */
#include "output.h"

#define MAX_DEPTH	8
#define LAST_CODE_POINT	0x10ffff

bool json_wanted;
static char closers[MAX_DEPTH];
static unsigned int depth;
static bool empty;	/* the innermost object or array, so far */

static void put_string(const char *text)
{
	int len;

	putchar('"');
	for (; *text; text += len > 0 ? len : 1) {
		wchar_t wide;

		len = mbtowc(&wide, text, MB_CUR_MAX);
		if (len <= 0 || wide > LAST_CODE_POINT)
			fputs("\\ufffd", stdout);
		else if (wide == '"' || wide == '\\')
			printf("\\%c", *text);
		else if (wide < ' ' || (wide >= 0x7f && wide < 0xa0))
			printf("\\u%04x", (unsigned int)wide);
		else
			fwrite(text, 1, len, stdout);
	}
	putchar('"');
}

static void open_level(const char *brackets)
{
	putchar(brackets[0]);
	closers[depth++] = brackets[1];
	empty = true;
}

static void begin_value(const char *key)
{
	if (!depth)
		open_level("{}");
	printf("%s\n%*s", empty ? "" : ",", 2 * depth, "");
	empty = false;
	if (key) {
		put_string(key);
		fputs(": ", stdout);
	}
}

void json_object(const char *key)
{
	begin_value(key);
	open_level("{}");
}

void json_array(const char *key)
{
	begin_value(key);
	open_level("[]");
}

void json_end(void)
{
	depth--;
	if (!empty)
		printf("\n%*s", 2 * depth, "");
	putchar(closers[depth]);
	empty = false;
}

void json_end_to_top(void)
{
	while (depth > 1)
		json_end();
}

void json_string(const char *key, const char *value)
{
	begin_value(key);
	if (value)
		put_string(value);
	else
		fputs("null", stdout);
}

/* @value is in decimal, as the kernel prints it. Anything else, such as "off", is null. */
void json_number(const char *key, const char *value)
{
	const char *digits = value ? value + (*value == '-') : "";

	begin_value(key);
	fputs(*digits && !digits[strspn(digits, "0123456789")] ? value : "null", stdout);
}

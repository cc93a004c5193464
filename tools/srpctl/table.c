// SPDX-License-Identifier: GPL-2.0
/* Output for people. */
#include <wchar.h>
#include <wctype.h>

#include "output.h"

#define MAX_COLUMNS	8

static struct row {
	const char *cells[MAX_COLUMNS + 1];
} *rows;
static size_t row_count;

/* @text, with \xNN for each byte that a terminal might act on. */
char *printable(const char *text)
{
	char *safe = text_of("%*s", 4 * (int)strlen(text), ""), *end = safe;

	while (*text) {
		wchar_t wide;
		int len = mbtowc(&wide, text, MB_CUR_MAX);

		if (len > 0 && iswprint(wide)) {
			end = mempcpy(end, text, len);
			text += len;
		} else {
			end += sprintf(end, "\\x%02x", (unsigned char)*text++);
		}
	}
	*end = '\0';
	return safe;
}

void table_add(const char *const *cells)
{
	struct row *row = APPEND(rows, row_count);

	for (size_t i = 0; i < MAX_COLUMNS && cells[i]; i++)
		row->cells[i] = *cells[i] ? printable(cells[i]) : "-";
}

static int width_of(const char *cell)
{
	return mbstowcs(NULL, cell, 0);
}

void table_print(const char *indent)
{
	int widths[MAX_COLUMNS] = {};

	for (struct row *row = rows; row < rows + row_count; row++)
		for (size_t i = 0; row->cells[i]; i++)
			if (width_of(row->cells[i]) > widths[i])
				widths[i] = width_of(row->cells[i]);

	for (struct row *row = rows; row < rows + row_count; row++) {
		fputs(indent, stdout);
		for (size_t i = 0; row->cells[i]; i++)
			printf("%s%*s", row->cells[i],
			       row->cells[i + 1] ? widths[i] - width_of(row->cells[i]) + 2 : 0, "");
		putchar('\n');
	}
	row_count = 0;
}

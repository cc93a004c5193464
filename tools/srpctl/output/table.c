// SPDX-License-Identifier: GPL-2.0
/* Output for people. */
#include <libsmartcols/libsmartcols.h>
#include <wchar.h>
#include <wctype.h>

#include "output/output.h"

static struct libscols_table *table;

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

static void start_table(void)
{
	table = checked(scols_new_table());
	scols_table_enable_noheadings(table, true);
	/* Cells are escaped as messages are, and never cut to fit a terminal. */
	scols_table_enable_noencoding(table, true);
	scols_table_set_termforce(table, SCOLS_TERMFORCE_NEVER);
	scols_table_set_column_separator(table, "  ");
}

void table_add(const char *const *cells)
{
	struct libscols_line *row;

	if (!table)
		start_table();
	for (size_t i = 0; cells[i]; i++)
		if (i == scols_table_get_ncols(table))
			checked(scols_table_new_column(table, "", 0, 0));
	row = checked(scols_table_new_line(table, NULL));
	for (size_t i = 0; cells[i]; i++)
		if (scols_line_set_data(row, i, *cells[i] ? printable(cells[i]) : "-"))
			checked(NULL);
}

void table_print(const char *indent)
{
	char *text = NULL;

	if (!table)
		return;
	scols_print_table_to_string(table, &text);
	for (char **line = split_lines(checked(text)); *line; line++)
		printf("%s%s\n", indent, *line);
	scols_unref_table(table);
	table = NULL;
}

// SPDX-License-Identifier: GPL-2.0
/* Building the record in the order in which it is printed. */
#include "output.h"
#include "record.h"

static struct json_object **open_levels;
static size_t depth;

static struct json_object *innermost(void)
{
	return depth ? open_levels[depth - 1] : record_root();
}

static void enter(struct json_object *level)
{
	*APPEND(open_levels, depth) = level;
}

void json_object(const char *key)
{
	enter(add_object(innermost(), key));
}

void json_array(const char *key)
{
	enter(add_list(innermost(), key));
}

void json_end(void)
{
	depth--;
}

void json_string(const char *key, const char *value)
{
	add_text(innermost(), key, value);
}

void json_number(const char *key, const char *value)
{
	add_number(innermost(), key, value);
}

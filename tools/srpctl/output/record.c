// SPDX-License-Identifier: GPL-2.0
#include <json-c/json.h>

#include "output/record.h"

#define LAST_CODE_POINT	0x10ffff

struct json_object *record_root(void)
{
	static struct json_object *root;

	if (!root)
		root = checked(json_object_new_object());
	return root;
}

bool is_object(struct json_object *value)
{
	return json_object_is_type(value, json_type_object);
}

struct json_object *parse_record(const char *text)
{
	struct json_object *record = json_tokener_parse(text);

	return is_object(record) ? record : NULL;
}

const char *record_text(struct json_object *record)
{
	int flags = JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED |
		    JSON_C_TO_STRING_NOSLASHESCAPE;
	char *text = checked((char *)json_object_to_json_string_ext(record, flags));

	return text_of("%s\n", text);
}

static struct json_object *add(struct json_object *parent, const char *key,
			       struct json_object *value)
{
	if (key ? json_object_object_add(parent, key, value) : json_object_array_add(parent, value))
		checked(NULL);
	return value;
}

struct json_object *add_object(struct json_object *parent, const char *key)
{
	return add(parent, key, checked(json_object_new_object()));
}

struct json_object *add_list(struct json_object *parent, const char *key)
{
	return add(parent, key, checked(json_object_new_array()));
}

/* json-c would pass on bytes that are not UTF-8. */
static struct json_object *new_text(const char *text)
{
	char *valid = text_of("%*s", 3 * (int)strlen(text), ""), *end = valid;

	while (*text) {
		wchar_t wide;
		int len = mbtowc(&wide, text, MB_CUR_MAX);

		if (len > 0 && wide <= LAST_CODE_POINT)
			end = mempcpy(end, text, len);
		else
			end = stpcpy(end, "\xef\xbf\xbd");
		text += len > 0 ? len : 1;
	}
	return checked(json_object_new_string_len(valid, end - valid));
}

void add_text(struct json_object *parent, const char *key, const char *value)
{
	add(parent, key, value ? new_text(value) : NULL);
}

void add_number(struct json_object *parent, const char *key, const char *value)
{
	const char *digits = value ? value + (*value == '-') : "";

	if (!value)
		add(parent, key, NULL);
	else if (!*digits || digits[strspn(digits, "0123456789")])
		json_object_set_serializer(add(parent, key, new_text(value)),
					   json_object_userdata_to_json_string, "null", NULL);
	else if (*value == '-')
		add(parent, key, checked(json_object_new_int64(strtoll(value, NULL, 10))));
	else
		add_count(parent, key, strtoull(value, NULL, 10));
}

void add_count(struct json_object *parent, const char *key, unsigned long long value)
{
	add(parent, key, checked(json_object_new_uint64(value)));
}

void add_flag(struct json_object *parent, const char *key, bool value)
{
	add(parent, key, checked(json_object_new_boolean(value)));
}

void add_lines(struct json_object *parent, const char *key, const char *text)
{
	struct json_object *list = add_list(parent, key);

	for (char **line = split_lines(text ?: ""); *line; line++)
		add_text(list, NULL, *line);
}

void drop_member(struct json_object *object, const char *key)
{
	/* Like all else, it stays in memory for those who still point to it. */
	json_object_get(member(object, key));
	json_object_object_del(object, key);
}

struct json_object *member(struct json_object *object, const char *key)
{
	return json_object_object_get(object, key);
}

const char *as_text(struct json_object *value)
{
	return json_object_get_string(value);
}

const char *field(struct json_object *object, const char *key)
{
	return as_text(member(object, key)) ?: "";
}

const char **plain_keys(struct json_object *object)
{
	struct json_object_iter entry;
	const char **keys = NULL;
	size_t count = 0;

	json_object_object_foreachC(object, entry)
		if (entry.val && !json_object_is_type(entry.val, json_type_array) &&
		    !is_object(entry.val))
			*APPEND(keys, count) = entry.key;
	APPEND(keys, count);
	return keys;
}

const char **object_keys(struct json_object *object)
{
	struct json_object_iter entry;
	const char **keys = NULL;
	size_t count = 0;

	json_object_object_foreachC(object, entry)
		if (is_object(entry.val))
			*APPEND(keys, count) = text_of("%s", entry.key);
	APPEND(keys, count);
	return keys;
}

struct json_object **items_in(struct json_object *object, const char *key)
{
	struct json_object *list = member(object, key), **items = NULL;
	size_t count = 0;

	for (size_t i = 0; list && i < json_object_array_length(list); i++)
		*APPEND(items, count) = json_object_array_get_idx(list, i);
	APPEND(items, count);
	return items;
}

/* SPDX-License-Identifier: GPL-2.0 */
/* The record that a command builds. --json prints it as it is, and tables are made from it. */
#ifndef SRPCTL_RECORD_H
#define SRPCTL_RECORD_H

#include "base/util.h"

struct json_object;

struct json_object *record_root(void);
/* The object that @text is; or NULL. */
struct json_object *parse_record(const char *text);
const char *record_text(struct json_object *record);

/* @key is NULL within a list, and a NULL @value is null. */
struct json_object *add_object(struct json_object *parent, const char *key);
struct json_object *add_list(struct json_object *parent, const char *key);
void add_text(struct json_object *parent, const char *key, const char *value);
/* @value is in decimal. Anything else, such as "off", stays for tables and is null in JSON. */
void add_number(struct json_object *parent, const char *key, const char *value);
void add_count(struct json_object *parent, const char *key, unsigned long long value);
void add_flag(struct json_object *parent, const char *key, bool value);
/* A list with each line of @text, which may be NULL. */
void add_lines(struct json_object *parent, const char *key, const char *text);
void drop_member(struct json_object *object, const char *key);

/* These give NULL for what is missing or null. */
struct json_object *member(struct json_object *object, const char *key);
const char *as_text(struct json_object *value);
bool is_object(struct json_object *value);
/* Empty for what is missing or null. */
const char *field(struct json_object *object, const char *key);
/* The keys of what is neither a list, an object nor null, in their order; and then NULL. */
const char **plain_keys(struct json_object *object);
/* The keys of the objects in @object, and then NULL. */
const char **object_keys(struct json_object *object);
/* The elements of the list @key, and then NULL. */
struct json_object **items_in(struct json_object *object, const char *key);

#endif

// SPDX-License-Identifier: GPL-2.0
#include "view/problem.h"
#include "view/view.h"

static const char *const level_names[] = { "ok", "warning", "critical" };

static struct finding {
	enum level level;
	const char *kind, *subject, *message, *advice;
} *findings;
static size_t count;

void add_problem(enum level level, const char *kind, const char *subject, const char *message,
		 const char *advice)
{
	*APPEND(findings, count) = (struct finding) { level, kind, subject, message, advice };
}

enum level describe_problems(struct json_object *record)
{
	struct json_object *list = add_list(record, "problems");
	enum level worst = HEALTHY;

	for (size_t i = 0; i < count; i++) {
		struct json_object *problem = add_object(list, NULL);

		add_text(problem, "level", level_names[findings[i].level]);
		add_text(problem, "kind", findings[i].kind);
		add_text(problem, "subject", findings[i].subject);
		add_text(problem, "message", findings[i].message);
		add_text(problem, "advice", findings[i].advice);
		if (findings[i].level > worst)
			worst = findings[i].level;
	}
	add_text(record, "health", level_names[worst]);
	return worst;
}

void print_health(struct json_object *record)
{
	struct json_object **problem = items_in(record, "problems");

	if (!*problem)
		puts("OK: no problems");
	/* A monitor may show only the first line. */
	for (enum level level = CRITICAL; level > HEALTHY; level--)
		for (struct json_object **each = problem; *each; each++)
			if (equal(field(*each, "level"), level_names[level]))
				printf("%s: %s: %s; %s\n",
				       level == CRITICAL ? "CRITICAL" : "WARNING",
				       printable(field(*each, "subject")),
				       printable(field(*each, "message")),
				       printable(field(*each, "advice")));
}

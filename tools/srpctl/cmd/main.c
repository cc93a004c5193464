// SPDX-License-Identifier: GPL-2.0
/* srpctl: the command line. */
#include <getopt.h>
#include <limits.h>
#include <locale.h>

#include "base/kernel.h"
#include "output/record.h"
#include "portal/portal.h"
#include "cmd/table.h"

#define MAX_WAIT	3600

static const char short_options[] = ":ac:fhjnp:sV";
static const struct option long_options[] = {
	{ "all", no_argument, NULL, 'a' },
	{ "config", required_argument, NULL, 'c' },
	{ "dry-run", no_argument, NULL, 'n' },
	{ "early", no_argument, NULL, 'e' },
	{ "exact", no_argument, NULL, 'E' },
	{ "force", no_argument, NULL, 'f' },
	{ "forget", no_argument, NULL, 'F' },
	{ "help", no_argument, NULL, 'h' },
	{ "json", no_argument, NULL, 'j' },
	{ "missing-ok", no_argument, NULL, 'm' },
	{ "port", required_argument, NULL, 'p' },
	{ "save", no_argument, NULL, 's' },
	{ "unattended", no_argument, NULL, 'u' },
	{ "version", no_argument, NULL, 'V' },
	{ "wait", required_argument, NULL, 'w' },
	{}
};

static unsigned int parse_wait(const char *text)
{
	u32 seconds;

	if (!kstrtou32(text, 10, &seconds) && seconds <= MAX_WAIT)
		return seconds;
	fail(STATUS_USAGE, NULL, "--wait takes 0 to %d seconds, not '%s'", MAX_WAIT, text);
	return 0;
}

/* Notes in @given which options there were. A bad one is fatal only once --json is known. */
static void parse_options(int argc, char **argv, struct request *request, bool *given)
{
	int letter;

	while ((letter = getopt_long(argc, argv, short_options, long_options, NULL)) != -1) {
		given[letter] = true;
		if (letter == 'p')
			request->port = trim(optarg);
		else if (letter == 'c')
			request->config = optarg;
		else if (letter == 'w')
			request->wait = parse_wait(trim(optarg));
		else if (letter == ':')
			fail(STATUS_USAGE, NULL, "%s needs a value", argv[optind - 1]);
		else if (letter == '?')
			fail(STATUS_USAGE, "srpctl --help", "bad option '%s'",
			     optopt ? text_of("-%c", optopt) : argv[optind - 1]);
	}
	json_wanted = given['j'];
	request->all = given['a'];
	request->dry_run = given['n'];
	request->early = given['e'];
	request->exact = given['E'];
	request->force = given['f'];
	request->save = given['s'];
	request->forget = given['F'];
	request->unattended = given['u'];
	missing_ok = given['m'];
	request->args = argv + optind;
	for (char **arg = request->args; *arg; arg++)
		*arg = trim(*arg);
	if (has_failed())
		finish();
}

/* Takes the command's name off the arguments. */
static const struct command *find_command(struct request *request)
{
	const char *name = *request->args++;

	if (!strcasecmp(name, "portal"))
		name = text_of("portal %s", *request->args ? *request->args++ : "list");
	for (const struct command *command = commands; command->name; command++)
		if (!strcasecmp(name, command->name))
			return command;
	die(STATUS_USAGE, "srpctl --help", "unknown command '%s'", name);
}

static void check_usage(const struct command *command, char **args, const bool *given)
{
	const char *usage = text_of("srpctl %s %s", command->name, command->synopsis);
	int count = 0;

	for (const struct option *option = long_options; option->name; option++)
		if (given[option->val] && option->val != 'j' &&
		    !strchr(command->options, option->val))
			die(STATUS_USAGE, usage, "%s takes no --%s", command->name, option->name);
	while (args[count])
		count++;
	if (count < command->min_args || (command->run == run_connect && !count && !given['a']))
		die(STATUS_USAGE, usage, "an argument is missing");
	if (count > command->max_args)
		die(STATUS_USAGE, usage, "unexpected argument '%s'", args[command->max_args]);
}

int main(int argc, char **argv)
{
	const struct command *command;
	struct request request = {};
	bool given[UCHAR_MAX + 1] = {};

	/* JSON is UTF-8 whatever the user's locale. */
	setlocale(LC_CTYPE, "C.UTF-8");
	parse_options(argc, argv, &request, given);
	if (given['V']) {
		puts("srpctl " SRP_VERSION);
		return STATUS_OK;
	}
	if (*request.args && equal(*request.args, "help")) {
		given['h'] = true;
		request.args++;
	}
	if (given['h'] && (!*request.args || (equal(*request.args, "portal") && !request.args[1])))
		help_for_all();
	if (!*request.args)
		die(STATUS_USAGE, "srpctl --help", "a command is missing");
	command = find_command(&request);
	if (given['h'])
		help_for(command);
	check_usage(command, request.args, given);
	if (!strncmp(command->name, "portal ", strlen("portal ")) && json_wanted)
		watch_portals();
	command->run(&request);
	if (command->print && !json_wanted)
		command->print(record_root());
	finish();
}

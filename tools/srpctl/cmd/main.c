// SPDX-License-Identifier: GPL-2.0
/* srpctl: the command line. */
#include <getopt.h>
#include <limits.h>
#include <locale.h>

#include "base/kernel.h"
#include "output/record.h"
#include "view/view.h"
#include "portal/portal.h"
#include "cmd/command.h"

#define ANY		INT_MAX
#define MAX_WAIT	3600

static const struct command {
	const char *name, *synopsis, *purpose;
	void (*run)(const struct request *request);
	int min_args, max_args;
	const char *options;	/* beyond those of every command */
	void (*print)(struct json_object *record);
} commands[] = {
	{ "discover", "[--port PORT]", "list the targets on the fabric", run_discover, 0, 0, "p",
	  print_discover },
	{ "connect", "[--port PORT] [--save] [--dry-run] TARGET | --all [OPTION=VALUE...]",
	  "log in, and print the new disks", run_connect, 0, ANY, "acnps", print_logins },
	{ "disconnect", "[--force] [--forget] [--missing-ok] [--dry-run] HOST... | --all",
	  "log out, unless a disk is in use", run_disconnect, 0, ANY, "acfFmn", print_disconnect },
	{ "restore", "[--wait SECONDS] [--unattended] [--dry-run] [FILE]",
	  "bring the saved connections up", run_restore, 0, 1, "cnuw", print_logins },
	{ "stop", "[FILE]", "log out of those that nothing uses", run_stop, 0, 1, "c",
	  print_disconnect },
	{ "list", "[HOST]", "list the connections, their disks and their multipath maps",
	  run_list, 0, 1, "", print_list },
	{ "show", "[HOST | PORT]", "show addresses, counters, losses and past logins",
	  run_show, 0, 1, "", print_show },
	{ "rescan", "[HOST...]", "follow new, grown and removed LUNs", run_rescan, 0, ANY, "",
	  print_rescan },
	{ "reconnect", "HOST", "log in again, from the address that was given",
	  run_reconnect, 1, 1, "", print_list },
	{ "health", "[--config FILE]", "print a line for each problem", run_health, 0, 0, "c",
	  print_health },
	{ "metrics", "[--config FILE]", "print metrics for Prometheus", run_metrics, 0, 0, "c",
	  print_metrics },
	{ "report", "[--config FILE]", "gather what a bug report needs", run_report, 0, 0, "c",
	  print_report },
	{ "portal set", "PORTAL [SETTING=VALUE...]", "make or change a portal",
	  run_portal_set, 1, ANY, "" },
	{ "portal backend", "PORTAL NAME [SETTING=VALUE...]", "make or change a back end",
	  run_portal_backend, 2, ANY, "" },
	{ "portal rule", "PORTAL NAME [SETTING=VALUE...]", "make or change a rule",
	  run_portal_rule, 2, ANY, "" },
	{ "portal remove", "PORTAL [backend NAME | rule NAME]", "remove one of those",
	  run_portal_remove, 1, 3, "m" },
	{ "portal drain", "PORTAL BACKEND", "send no new login to a back end",
	  run_portal_drain, 2, 2, "" },
	{ "portal undrain", "PORTAL BACKEND", "use it again", run_portal_undrain, 2, 2, "" },
	{ "portal disable", "[PORTAL]", "stop one portal listening, or all",
	  run_portal_disable, 0, 1, "" },
	{ "portal list", "[PORTAL]", "list the portals", run_portal_list, 0, 1, "" },
	{ "portal save", "[--force] [FILE]", "write all portals to a file",
	  run_portal_save, 0, 1, "f" },
	{ "portal restore", "[--exact] [--force] [--dry-run] [FILE]", "set them up again",
	  run_portal_restore, 0, 1, "Efn" },
	{}
};

static const char short_options[] = ":ac:fhjnp:sV";
static const struct option long_options[] = {
	{ "all", no_argument, NULL, 'a' },
	{ "config", required_argument, NULL, 'c' },
	{ "dry-run", no_argument, NULL, 'n' },
	{ "exact", no_argument, NULL, 'E' },
	{ "force", no_argument, NULL, 'f' },
	/* These were short for --force before there was --forget. */
	{ "f", no_argument, NULL, 'f' },
	{ "fo", no_argument, NULL, 'f' },
	{ "for", no_argument, NULL, 'f' },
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

static noreturn void help(void)
{
	puts("Usage: srpctl [--json] COMMAND\n");
	for (const struct command *command = commands; command->name; command++)
		printf("  %s %s\n      %s\n", command->name, command->synopsis, command->purpose);
	puts("\nPORT is a local port, such as mlx5_0:1. TARGET is a GID or port GUID from");
	puts("'srpctl discover', or a PORT for all its targets. HOST is hostN, a disk, a");
	puts("multipath map, a target's address or a PORT. See srpctl(8).");
	json_wanted = false;
	finish();
}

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
	if (given['h'] || (*request.args && equal(*request.args, "help")))
		help();
	if (!*request.args)
		die(STATUS_USAGE, "srpctl --help", "a command is missing");
	command = find_command(&request);
	check_usage(command, request.args, given);
	if (!strncmp(command->name, "portal ", strlen("portal ")) && json_wanted)
		watch_portals();
	command->run(&request);
	if (command->print && !json_wanted)
		command->print(record_root());
	finish();
}

// SPDX-License-Identifier: GPL-2.0
/* srpctl --help, and srpctl COMMAND --help. */
#include "base/options.h"
#include "portal/portal.h"
#include "cmd/table.h"

static const struct option_help {
	char letter;
	const char *command;	/* NULL for any that has no row above */
	const char *form, *text;
} option_help[] = {
	{ 'a', "connect", "-a, --all", "take every path, from every port" },
	{ 'a', "accept", "-a, --all", "every disk" },
	{ 'a', "forget", "-a, --all", "every path that is gone" },
	{ 'a', NULL, "-a, --all", "every host" },
	{ 'c', NULL, "-c, --config FILE", "use this file of saved connections" },
	{ 'e', NULL, "--early", "leave out the paths over IP, as the network is not up" },
	{ 'E', NULL, "--exact", "also remove what the file lacks" },
	{ 'f', "disconnect", "-f, --force", "even if a disk is in use; data may be lost" },
	{ 'f', "portal save", "-f, --force", "empty the file if there is no portal" },
	{ 'f', "reconnect", "-f, --force", "even if a command hangs, or a flush fails" },
	{ 'f', "stop", "-f, --force", "even in a container, which hides some users" },
	{ 'f', NULL, "-f, --force", "with --exact, take names that look mistyped" },
	{ 'F', NULL, "--forget", "also take the connection out of the saved file" },
	{ 'j', NULL, "-j, --json", "print one JSON object" },
	{ 'm', NULL, "--missing-ok", "succeed if it is gone already" },
	{ 'n', NULL, "-n, --dry-run", "only check, and change nothing" },
	{ 'p', NULL, "-p, --port PORT", "use only this local port or device" },
	{ 's', "set", "-s, --save", "also change the saved connection" },
	{ 's', NULL, "-s, --save", "add the paths to the saved file" },
	{ 'u', "rescan", "--unattended", "only add and grow, and only on saved connections" },
	{ 'u', NULL, "--unattended", "leave out what 'srpctl disconnect' has taken down" },
	{ 'w', "portal drain", "--wait SECONDS", "wait this long for its initiators to leave" },
	{ 'w', NULL, "--wait SECONDS", "go on trying for this long" },
};

static const struct {
	const char *word, *meaning;
} terms[] = {
	{ " PORT]", "PORT is a local port, such as mlx5_0:1." },
	{ "TARGET", "TARGET is a GID or port GUID from 'srpctl discover', or a PORT for all its" },
	{ "TARGET", "targets. Over RoCE or iWARP, give id_ext=, ioc_guid= and dest= instead." },
	{ "DISK", "DISK is a device, a multipath map or an ID from 'srpctl list'. A host, a" },
	{ "DISK", "target's address or a local port stands for the paths through it." },
	{ "HOST", "HOST is hostN, a disk, a multipath map, a target's address or a local port." },
};

static noreturn void end_help(void)
{
	json_wanted = false;
	finish();
}

void help_for_all(void)
{
	puts("Usage: srpctl [--json] COMMAND\n");
	for (const struct command *command = commands; command->name; command++)
		printf("  %s %s\n      %s\n", command->name, command->synopsis, command->purpose);
	puts("\n'srpctl COMMAND --help' has its options and an example. See also srpctl(8).");
	end_help();
}

static void list_options(const struct command *command)
{
	for (const char *letter = text_of("%sj", command->options); *letter; letter++) {
		const struct option_help *help = option_help;

		while (help->letter != *letter ||
		       (help->command && !equal(help->command, command->name)))
			help++;
		table_row(help->form, help->text);
	}
	table_print("  ");
}

static void list_settings(const struct command *command)
{
	if (command->run == run_connect) {
		puts("\nOPTION=VALUE:");
		for (size_t i = 0; login_option_name(i); i++)
			table_row(login_option_name(i), login_option_values(i));
		table_print("  ");
	} else if (strstr(command->synopsis, "SETTING")) {
		printf("\nSETTING is %s.\n",
		       list_known_settings(command->run == run_portal_set ? PORTAL :
					   command->run == run_portal_rule ? RULE : BACKEND));
	}
}

void help_for(const struct command *command)
{
	printf("Usage: srpctl %s %s\n\n%c%s.\n", command->name, command->synopsis,
	       toupper(*command->purpose), command->purpose + 1);
	for (size_t i = 0; i < ARRAY_SIZE(terms); i++)
		if (strstr(command->synopsis, terms[i].word))
			puts(terms[i].meaning);
	puts("\nOptions:");
	list_options(command);
	list_settings(command);
	printf("\nExample:\n  srpctl %s %s\n", command->name, command->example);
	end_help();
}

// SPDX-License-Identifier: GPL-2.0
#include <spawn.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/program.h"

static char *take_text(int fd)
{
	struct stat file = {};
	ssize_t len;
	char *text;

	fstat(fd, &file);
	text = checked(malloc(file.st_size + 1));
	len = pread(fd, text, file.st_size, 0);
	text[len < 0 ? 0 : len] = '\0';
	close(fd);
	return text;
}

/* Files in memory keep the two streams apart, and cannot fill up as a pipe does. */
struct outcome run_program(const char *const *argv)
{
	int output = memfd_create("output", MFD_CLOEXEC);
	int errors = memfd_create("errors", MFD_CLOEXEC);
	posix_spawn_file_actions_t actions = {};
	struct outcome outcome = {};
	int status;
	pid_t pid;

	outcome.err = output < 0 || errors < 0 ? errno :
		      posix_spawn_file_actions_init(&actions) ?:
		      posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO) ?:
		      posix_spawn_file_actions_adddup2(&actions, errors, STDERR_FILENO) ?:
		      posix_spawnp(&pid, argv[0], &actions, NULL, (char *const *)argv, environ);
	posix_spawn_file_actions_destroy(&actions);
	outcome.ok = !outcome.err && waitpid(pid, &status, 0) == pid && !status;
	outcome.output = take_text(output);
	outcome.errors = take_text(errors);
	return outcome;
}

const char *outcome_text(const struct outcome *outcome)
{
	if (outcome->err)
		return strerror(outcome->err);
	return *split_lines(outcome->errors) ?: *split_lines(outcome->output) ?: "it has failed";
}

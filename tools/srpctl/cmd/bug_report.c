// SPDX-License-Identifier: GPL-2.0
/* srpctl report. It sends nothing: no discovery, no SCSI command, and no probe of a portal's. */
#include <sys/klog.h>
#include <sys/utsname.h>

#include "connection/saved.h"
#include "view/view.h"
#include "cmd/command.h"

#define LOG_LINES		500
#define SYSLOG_READ_ALL		3
#define SYSLOG_SIZE_BUFFER	10
#define MAX_FILE_LEN		(1024 * 1024)

static const struct {
	const char *dir, *pattern;
} settings[] = {
	{ "/etc", "os-release" },
	{ "/proc/sys/kernel", "tainted" },
	{ "/sys/module", "ib_srp/parameters/*" },
	{ "/sys/module", "ib_srp*/version" },
	{ "/sys/module", "ib_gsi*/version" },
	{ "/sys/class/infiniband", "*/fw_ver" },
	{ "/sys/class/infiniband", "*/hca_type" },
	{ "/sys/class/infiniband", "*/board_id" },
	{ "/sys/class/infiniband", "*/ports/*/counters/*err*" },
	{ "/sys/class/infiniband", "*/ports/*/counters/link_downed" },
	{ "/sys/class/infiniband_srp", "*/login_failures" },
	{ "/etc", "modprobe.d/*srp*" },
	{ "/etc", "srp_daemon.conf" },
	{ "/etc", "srp_portal.conf" },
	{ "/etc", "multipath.conf" },
	{ "/etc", "multipath/conf.d/*" },
};

static void add_file(struct json_object *files, const char *path)
{
	static char text[MAX_FILE_LEN];
	FILE *file = fopen(path, "re");
	struct json_object *entry;

	if (!file)
		return;
	text[fread(text, 1, sizeof(text) - 1, file)] = '\0';
	fclose(file);
	entry = add_object(files, NULL);
	add_text(entry, "path", path);
	add_lines(entry, "lines", text);
}

static void add_log(struct json_object *record)
{
	struct json_object *list = add_list(record, "kernel_log");
	int size = klogctl(SYSLOG_SIZE_BUFFER, NULL, 0), len = -1;
	char *text = NULL, **lines;
	size_t count = 0;

	if (size > 0) {
		text = checked(calloc(1, size + 1));
		len = klogctl(SYSLOG_READ_ALL, text, size);
	}
	if (len < 0) {
		note("the kernel's log is left out: %s", strerror(errno));
		return;
	}
	for (lines = split_lines(text); lines[count]; count++)
		;
	for (size_t i = count > LOG_LINES ? count - LOG_LINES : 0; i < count; i++)
		add_text(list, NULL, lines[i]);
}

void run_report(const struct request *request)
{
	struct json_object *record = record_root(), *files;
	struct utsname system = {};

	uname(&system);
	add_text(record, "srpctl", SRP_VERSION);
	add_text(record, "kernel",
		 text_of("%s %s %s", system.release, system.version, system.machine));
	describe_health(record, request->config, false);
	describe_ports(record, find_ports(NULL));
	files = add_list(record, "files");
	for (size_t i = 0; i < ARRAY_SIZE(settings); i++)
		for (char **path = find_paths(settings[i].dir, settings[i].pattern); *path; path++)
			add_file(files, *path);
	add_file(files, request->config ?: SAVED_FILE);
	add_log(record);
}

static void print_file(struct json_object *file)
{
	struct json_object **line = items_in(file, "lines");
	bool one_line = line[0] && !line[1];

	printf("%s:%s", printable(field(file, "path")), one_line ? "" : "\n");
	for (; *line; line++)
		printf("  %s\n", printable(as_text(*line)));
}

void print_report(struct json_object *record)
{
	for (const char **key = plain_keys(record); *key; key++)
		table_row(*key, field(record, *key));
	table_print("");
	puts("\n== Health");
	print_health(record);
	puts("\n== Ports, hosts and maps");
	print_show(record);
	puts("\n== Settings");
	for (struct json_object **file = items_in(record, "files"); *file; file++)
		print_file(*file);
	puts("\n== The end of the kernel's log");
	for (struct json_object **line = items_in(record, "kernel_log"); *line; line++)
		puts(printable(as_text(*line)));
}

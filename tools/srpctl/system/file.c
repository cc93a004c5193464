// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <libgen.h>
#include <sys/stat.h>

#include "system/file.h"

#define MAX_MIB		16
#define MAX_BYTES	(MAX_MIB << 20)

struct file read_file(const char *path)
{
	char *text = checked(malloc(MAX_BYTES + 1));
	FILE *file = equal(path, "-") ? stdin : fopen(path, "re");
	size_t len = file ? fread(text, 1, MAX_BYTES + 1, file) : 0;
	int err = !file || ferror(file) ? errno : 0;

	if (file)
		fclose(file);
	if (err)
		return (struct file) {
			"", 0, err == ENOENT ? STATUS_NOT_FOUND : STATUS_FAILED,
			advice_for_errno(err), text_of("cannot read %s: %s", path, strerror(err))
		};
	if (len > MAX_BYTES)
		return (struct file) {
			"", 0, STATUS_USAGE, NULL,
			text_of("%s is larger than %d MiB", path, MAX_MIB)
		};
	text[len] = '\0';
	return (struct file) { text, len };
}

void check_replaceable(const char *path)
{
	struct stat file;

	if (equal(path, "-") || (!stat(path, &file) && !S_ISREG(file.st_mode)))
		die(STATUS_USAGE, NULL, "%s is not a regular file", path);
}

const char *folder_of(const char *path)
{
	return dirname(text_of("%s", real_path(path)));
}

void cannot_write(const char *path, int err)
{
	die(STATUS_FAILED, advice_for_errno(err), "cannot write %s: %s", path, strerror(err));
}

/* Not everyone may give a file away, and a container does not know every owner. */
static bool copy_access(int fd, const char *path)
{
	struct stat old = { .st_mode = 0644, .st_uid = -1, .st_gid = -1 };

	stat(path, &old);
	return !fchmod(fd, old.st_mode & 0777) &&
	       (!fchown(fd, old.st_uid, old.st_gid) || errno == EPERM || errno == EINVAL);
}

static int sync_folder(const char *path)
{
	int fd = open(folder_of(path), O_RDONLY | O_CLOEXEC);

	return fd >= 0 && fsync(fd) && errno != EINVAL ? errno : 0;
}

int try_replace_file(const char *path, const char *text)
{
	char *temporary = text_of("%s.XXXXXX", real_path(path));
	FILE *file;
	int fd, err;

	errno = EFBIG;
	fd = strlen(text) > MAX_BYTES ? -1 : mkostemp(temporary, O_CLOEXEC);
	if (fd < 0)
		return errno;
	file = checked(fdopen(fd, "w"));
	if (fputs(text, file) < 0 || fflush(file) || !copy_access(fd, path) || fsync(fd) ||
	    fclose(file) || rename(temporary, real_path(path))) {
		err = errno;
		unlink(temporary);
		return err;
	}
	return sync_folder(path);
}

void replace_file(const char *path, const char *text)
{
	const struct file old = read_file(path);
	int err;

	if (strlen(text) > MAX_BYTES)
		die(STATUS_USAGE, NULL, "%s would be larger than %d MiB", path, MAX_MIB);
	err = try_replace_file(path, text);
	if (err)
		cannot_write(path, err);
	if (old.len != strlen(text) || !equal(old.text, text))
		mark_changed();
}

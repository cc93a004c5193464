// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <scsi/scsi.h>
#include <scsi/sg.h>
#include <sys/ioctl.h>

#include "base/kernel.h"
#include "system/scsi.h"

#define TIMEOUT_MS		30000
/* A unit can have several unit attentions to report. */
#define TRIES			8
#define SENSE_LEN		32
#define DESCRIPTOR_SENSE	0x72
#define MODE_HEADER_LEN		4
#define WRITE_CACHE_ENABLED	4
#define VPD_HEADER_LEN		4

static int sense_key(const __u8 *sense)
{
	return sense[(sense[0] & 0x7f) >= DESCRIPTOR_SENSE ? 1 : 2] & 0xf;
}

static struct answer read_answer(const struct sg_io_hdr *io)
{
	const __u8 *code = io->sbp + ((io->sbp[0] & 0x7f) >= DESCRIPTOR_SENSE ? 2 : 12);
	struct answer answer = {
		.conflict = io->masked_status == RESERVATION_CONFLICT,
		.unsupported = sense_key(io->sbp) == ILLEGAL_REQUEST,
		.code = code[0] << 8 | code[1],
	};

	if (answer.conflict)
		answer.error = "is reserved for another host or path";
	else if (sense_key(io->sbp) == NOT_READY)
		answer.error = "is not ready, as on a passive port";
	else if (answer.unsupported)
		answer.error = "refuses the command";
	else if ((io->info & SG_INFO_OK_MASK) != SG_INFO_OK || io->resid < 0 ||
		 io->resid > io->dxfer_len)
		answer.error = "fails commands";
	else
		answer.len = io->dxfer_len - io->resid;
	return answer;
}

struct answer ask_unit(const char *scsi_dir, const __u8 *cdb, size_t cdb_len, void *data,
		       size_t len)
{
	const char *dir = *find_paths(scsi_dir, "scsi_generic/*") ?:
			  *find_paths(scsi_dir, "block/*");
	int fd = dir ? open(text_of("/dev/%s", last_part(dir)), O_RDONLY | O_NONBLOCK | O_CLOEXEC) :
		       -1;
	__u8 sense[SENSE_LEN];
	struct sg_io_hdr io = {
		.interface_id = 'S',
		.dxfer_direction = !len ? SG_DXFER_NONE :
				   *cdb == MODE_SELECT ? SG_DXFER_TO_DEV : SG_DXFER_FROM_DEV,
		.cmd_len = cdb_len,
		.cmdp = (__u8 *)cdb,
		.dxfer_len = len,
		.dxferp = data,
		.mx_sb_len = sizeof(sense),
		.sbp = sense,
		.timeout = TIMEOUT_MS,
	};
	int tries = TRIES, err;

	if (fd < 0)
		return (struct answer) { "cannot be opened", .unsent = true };
	do {
		memset(sense, 0, sizeof(sense));
		err = ioctl(fd, SG_IO, &io);
	} while (!err && sense_key(sense) == UNIT_ATTENTION && --tries);
	close(fd);
	return err ? (struct answer) { "takes no SCSI command" } : read_answer(&io);
}

const char *parse_cache_mode(const __u8 *data, size_t len)
{
	const size_t page = len < MODE_HEADER_LEN ? len : MODE_HEADER_LEN + data[3];

	if (page + 2 >= len || (data[page] & 0x3f) != CACHING_PAGE)
		return NULL;
	return data[page + 2] & WRITE_CACHE_ENABLED ? WRITE_BACK : WRITE_THROUGH;
}

bool page_lacks_wwid(const __u8 *data, size_t len, const char *wwid)
{
	const size_t prefix = str_has_prefix(wwid, "naa.") ?: str_has_prefix(wwid, "eui.");
	const size_t id_len = strlen(wwid + prefix) / 2;
	__u8 id[16];

	if (!prefix || id_len > sizeof(id) || hex2bin(id, wwid + prefix, id_len) ||
	    len < VPD_HEADER_LEN || len < VPD_HEADER_LEN + (data[2] << 8 | data[3]))
		return false;
	/* A SCSI name string has it as text. */
	return !memmem(data, len, id, id_len) && !memmem(data, len, wwid, strlen(wwid));
}

/* dm and the ALUA handler know only what was true when the path was last used or checked. */
const char *why_unit_cannot_take_over(const char *scsi_dir)
{
	const char *block = *find_paths(scsi_dir, "block/*") ?: scsi_dir;
	size_t len = strtoul(attribute(block, "queue/logical_block_size"), NULL, 10);
	struct answer answer = ASK(scsi_dir, checked(malloc(len + 1)), len,
				   READ_10, [8] = 1, [9] = 0);
	__u32 header[2] = {};	/* the generation, and the length of what follows */

	if (answer.error)
		return answer.error;
	answer = ASK(scsi_dir, header, sizeof(header),
		     PERSISTENT_RESERVE_IN, READ_RESERVATION, [8] = sizeof(header), [9] = 0);
	if (header[1])
		return "has a persistent reservation, which may keep that path from writing";
	return answer.unsupported ? NULL : answer.error;
}

/* If sd gets no size it takes 0. If it gets no cache mode, it stops sending flushes. */
const char *why_unit_cannot_be_rescanned(const char *scsi_dir)
{
	__u8 data[8];
	struct answer answer = ASK(scsi_dir, data, sizeof(data), READ_CAPACITY, [9] = 0);

	if (answer.error)
		return answer.error;
	answer = ASK(scsi_dir, data, sizeof(data), MODE_SENSE, 0, CACHING_PAGE, 0, sizeof(data), 0);
	return answer.unsupported ? NULL : answer.error;
}

// SPDX-License-Identifier: GPL-2.0
/*
 * Asking the disks what sysfs does not show. No signal ends the wait for a SCSI command, so each
 * host is asked by a child process, which we can leave behind. Tapes, changers and removable
 * disks are not asked, as that would take the unit attentions that tell of a new medium.
 */
#include <scsi/scsi.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "base/kernel.h"
#include "output/output.h"
#include "system/luns.h"
#include "system/port.h"
#include "system/scsi.h"
#include "system/unit.h"

#define SERVICE_ACTION_IN	0x9e
#define READ_CAPACITY_16	0x10
#define VPD_DESIGNATORS		0x83
#define NO_BLOCK_DESCRIPTORS	0x08
#define PAGE_FORMAT		0x10
#define WRITE_PROTECTED		0x80
#define NO_MEDIUM		0x3a

/* One for each unit, in memory that the children share with us. */
struct slot {
	_Atomic enum { UNASKED, ASKING, DONE } stage;
	double since;		/* valid from ASKING on */
	struct reply reply;	/* valid once DONE */
};

struct child {
	pid_t pid;		/* 0 once we no longer wait for it */
	struct slot *first, *end;
};

static __u64 number_at(const __u8 *bytes, size_t len)
{
	__u64 number = 0;

	while (len--)
		number = number << 8 | *bytes++;
	return number;
}

static const char *passive_state_of(__u16 code)
{
	switch (code) {
	case 0x040a:
		return "transitioning";
	case 0x040b:
		return "standby";
	case 0x040c:
		return "unavailable";
	case 0x0412:
		return "offline";
	default:
		return NULL;
	}
}

static bool is_other_unit(const struct unit *unit)
{
	__u8 page[1024];
	const struct answer answer = ASK(unit->dir, page, sizeof(page),
					 INQUIRY, 1, VPD_DESIGNATORS, sizeof(page) >> 8, 0, 0);

	return page_lacks_wwid(page, answer.len, unit->wwid);
}

static unsigned long long ask_size(const char *dir)
{
	__u8 data[32];
	struct answer answer = ASK(dir, data, 8, READ_CAPACITY, [9] = 0);

	if (answer.len < 8)
		return 0;
	if (number_at(data, 4) != U32_MAX)
		return (number_at(data, 4) + 1) * number_at(data + 4, 4);
	answer = ASK(dir, data, sizeof(data),
		     SERVICE_ACTION_IN, READ_CAPACITY_16, [13] = sizeof(data), [15] = 0);
	return answer.len < 12 ? 0 : (number_at(data, 8) + 1) * number_at(data + 8, 4);
}

static void ask_modes(const char *dir, struct reply *reply)
{
	__u8 data[64];
	const size_t len = ASK(dir, data, sizeof(data), MODE_SENSE, NO_BLOCK_DESCRIPTORS,
			       CACHING_PAGE, 0, sizeof(data), 0).len;

	if (len < 4)
		return;
	reply->access = data[2] & WRITE_PROTECTED ? "read-only" : "read-write";
	/* sd takes such a disk to have no write cache. */
	if (!(data[2] & WRITE_PROTECTED))
		reply->cache = parse_cache_mode(data, len);
}

static void ask_reservation(const char *dir, struct reply *reply)
{
	static const char *const types[16] = {
		[1] = "write exclusive",
		[3] = "exclusive access",
		[5] = "write exclusive, registrants only",
		[6] = "exclusive access, registrants only",
		[7] = "write exclusive, all registrants",
		[8] = "exclusive access, all registrants",
	};
	__u8 data[24] = {};
	const struct answer answer = ASK(dir, data, sizeof(data), PERSISTENT_RESERVE_IN,
					 READ_RESERVATION, [8] = sizeof(data), [9] = 0);

	/* A RESERVE(6) gives this a conflict even for its holder. */
	if (answer.conflict) {
		reply->reservation = "RESERVE(6)";
	} else if (number_at(data + 4, 4)) {
		reply->reservation = types[data[21] & 0xf] ?: "unknown";
		reply->reservation_key = number_at(data + 8, 8);
	} else {
		reply->reservation = answer.len || answer.unsupported ? "none" : NULL;
		reply->may_write = reply->reservation && !reply->locked_out;
	}
}

/*
 * A MODE SELECT without pages changes nothing, but meets a conflict as a write does. SCST is not
 * asked, because there it holds up every initiator, and gives each a unit attention.
 */
static void ask_if_locked_out(const char *dir, struct reply *reply)
{
	__u8 header[4] = {};

	if (!reply->reservation || reply->may_write ||
	    str_has_prefix(attribute(dir, "vendor"), "SCST_"))
		return;
	reply->locked_out |= ASK(dir, header, sizeof(header),
				 MODE_SELECT, PAGE_FORMAT, 0, 0, sizeof(header), 0).conflict;
	reply->may_write = !reply->locked_out;
}

static struct reply ask_disk(const struct unit *unit)
{
	const struct answer ready = ASK(unit->dir, NULL, 0, TEST_UNIT_READY, [5] = 0);
	struct reply reply = {
		.unopened = ready.unsent,
		.passive = passive_state_of(ready.code),
		.locked_out = ready.conflict,
	};

	if (ready.error && !reply.passive && !ready.conflict) {
		reply.error = ready.unsent || ready.code >> 8 == NO_MEDIUM ? NULL : ready.error;
		return reply;
	}
	reply.other_unit = unit->wwid && is_other_unit(unit);
	reply.bytes = ask_size(unit->dir);
	ask_modes(unit->dir, &reply);
	ask_reservation(unit->dir, &reply);
	return reply;
}

static bool lacks_a_lun(const struct host *host, const struct luns *luns)
{
	size_t count = 0;

	for (char **dir = host_units(host); *dir; dir++)
		count += !surely_lacks(luns, *dir);
	return luns->count > count;
}

/* One more command for a disk that has stalled would tell nothing. */
static bool is_worth_asking(const struct unit *unit)
{
	return is_fixed_disk(unit) && equal(attribute(unit->dir, "state"), "running") &&
	       !stalled_seconds(unit);
}

/*
 * The first command is the one that waits if the path has died. It is the driver's own keep-alive,
 * an INQUIRY for no bytes, which holds up no fail-over and starts none of the timers.
 */
static bool is_reached(const struct unit *unit)
{
	const struct answer answer = ASK(unit->dir, NULL, 0, INQUIRY, [5] = 0);

	/* A port that is offline refuses even this, but it has answered. */
	return !answer.error || answer.code || answer.unsent;
}

static void ask_host(const struct unit *unit, const struct child *child, bool for_rescan)
{
	bool reached = false, lacks_luns = for_rescan;

	for (struct slot *slot = child->first; slot < child->end; slot++, unit++) {
		if (!is_worth_asking(unit) || !host_is_live(unit->host))
			continue;
		slot->since = monotonic_seconds();
		slot->stage = ASKING;
		if (!reached && !is_reached(unit)) {
			slot->stage = DONE;
			return;
		}
		reached = true;
		slot->reply = ask_disk(unit);
		if (!for_rescan)
			ask_if_locked_out(unit->dir, &slot->reply);
		if (lacks_luns) {
			const struct luns luns = ask_for_luns(unit->dir);

			slot->reply.new_luns = lacks_a_lun(unit->host, &luns);
			lacks_luns = !luns.complete;
		}
		slot->stage = DONE;
	}
}

static bool can_answer(const struct host *host)
{
	const struct port *port = find_ports(host->port);

	return host_is_live(host) && equal(attribute(host->dir, "state"), "running") &&
	       (!port->name || port_is_active(port));
}

static pid_t start_child(const struct unit *first, const struct child *child, bool for_rescan)
{
	const pid_t pid = fork();

	if (pid < 0)
		note("cannot ask the disks of %s: %s", first->host->name, strerror(errno));
	if (pid)
		return pid < 0 ? 0 : pid;
	/* Whoever reads our output must not have to wait for this process. */
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		close(fd);
	ask_host(first, child, for_rescan);
	_exit(0);
}

static bool is_overdue(const struct slot *slot)
{
	return slot->stage == ASKING && monotonic_seconds() - slot->since >= STALL_SECONDS;
}

static bool have_ended(const void *children)
{
	bool ended = true;

	for (struct child *child = (struct child *)children; child->first; child++) {
		if (child->pid && waitpid(child->pid, NULL, WNOHANG))
			child->pid = 0;
		for (struct slot *slot = child->first; child->pid && slot < child->end; slot++) {
			if (!is_overdue(slot))
				continue;
			kill(child->pid, SIGKILL);
			child->pid = 0;
		}
		ended &= !child->pid;
	}
	return ended;
}

void ask_disks(struct unit *units, bool for_rescan)
{
	size_t count = 0, child_count = 0;
	struct child *children = NULL;
	struct slot *slots;

	while (units[count].host)
		count++;
	if (!count || geteuid())
		return;
	slots = mmap(NULL, count * sizeof(*slots), PROT_READ | PROT_WRITE,
		     MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (slots == MAP_FAILED)
		checked(NULL);
	for (size_t first = 0, end = 0; first < count; first = end) {
		struct child *child;

		while (units[end].host == units[first].host)
			end++;
		if (units[first].skipped || !can_answer(units[first].host))
			continue;
		child = APPEND(children, child_count);
		*child = (struct child) { 0, slots + first, slots + end };
		child->pid = start_child(units + first, child, for_rescan);
	}
	APPEND(children, child_count);
	wait_until(have_ended, children, (count + 1) * STALL_SECONDS);
	for (size_t i = 0; i < count; i++)
		units[i].reply = slots[i].stage == DONE ? slots[i].reply :
				 (struct reply) { .silent = is_overdue(slots + i) };
}

// SPDX-License-Identifier: GPL-2.0
/* What sysfs shows of the past: each port's logins, and each host's lost connections. */
#include "srp.h"

/* Takes @line over. It may be NULL. */
static void srp_history_add(struct srp_port *port, struct srp_history *history, char *line)
{
	if (!line)
		return;
	scoped_guard(spinlock, &port->lock) {
		swap(line, history->lines[history->next]);
		history->next = (history->next + 1) % SRP_HISTORY_LINES;
	}
	kfree(line);
}

/* Add a line to the port's login_history. */
void srp_port_record(struct srp_port *port, const char *format, ...)
{
	time64_t now = ktime_get_real_seconds();
	va_list args;
	struct va_format message = { .fmt = format, .va = &args };
	char *line;

	va_start(args, format);
	line = kasprintf(GFP_KERNEL, "%ptT%c %pV\n", &now, 'Z', &message);
	va_end(args);
	srp_history_add(port, &port->logins, line);
}

void srp_record_login(struct srp_target *target, const char *line)
{
	srp_port_record(target->port, "host%u id_ext=%016llx %s", target->owner.host->host_no,
			target->options.id_ext, line);
}

/* Add a line to login_failures, for programs that should not have to understand the words. */
void srp_record_failure(struct srp_target *target, int err, const char *cause)
{
	const struct srp_login_result *result = &target->result;
	const struct srp_options *options = &target->options;

	srp_history_add(target->port, &target->port->failures,
			kasprintf(GFP_KERNEL, "%016llx %016llx %016llx %d %u 0x%08x %s: %s\n",
				  options->id_ext, options->ioc_guid, options->initiator_ext, -err,
				  result->reject, result->refusal, result->chain, cause));
}

/* Newest first, as far as whole lines fit. */
ssize_t srp_history_show(struct srp_port *port, const struct srp_history *history, char *page)
{
	int age, len = 0;

	guard(spinlock)(&port->lock);
	for (age = 1; age <= SRP_HISTORY_LINES; age++) {
		const char *line = history->lines[(history->next - age) % SRP_HISTORY_LINES];

		if (!line || len + strlen(line) >= PAGE_SIZE)
			break;
		len += sysfs_emit_at(page, len, "%s", line);
	}
	return len;
}

void srp_history_free(struct srp_history *history)
{
	int i;

	for (i = 0; i < SRP_HISTORY_LINES; i++)
		kfree(history->lines[i]);
}

static u64 srp_boot_ms(void)
{
	return ktime_to_ms(ktime_get_boottime());
}

/* The newest loss has @age 0. An entry that has never been used is zeroed. */
static struct srp_loss_entry *srp_loss_entry(struct srp_target *target, unsigned int age)
{
	BUILD_BUG_ON_NOT_POWER_OF_2(SRP_HISTORY_LINES);
	lockdep_assert_held(&target->lock);
	return &target->losses[(target->loss_count - 1 - age) & (SRP_HISTORY_LINES - 1)];
}

static u64 srp_loss_length_ms(const struct srp_loss_entry *entry)
{
	return entry->ongoing ? srp_boot_ms() - entry->began_ms : entry->length_ms;
}

void srp_loss_begin(struct srp_target *target, const char *cause)
{
	struct srp_loss_entry *entry;

	guard(spinlock_irqsave)(&target->lock);
	target->loss_count++;
	entry = srp_loss_entry(target, 0);
	entry->time = ktime_get_real_seconds();
	entry->began_ms = srp_boot_ms();
	entry->ongoing = true;
	strscpy(entry->cause, cause, sizeof(entry->cause));
	strscpy(target->last_error, cause, sizeof(target->last_error));
}

void srp_loss_end(struct srp_target *target)
{
	struct srp_loss_entry *entry;

	guard(spinlock_irqsave)(&target->lock);
	entry = srp_loss_entry(target, 0);
	entry->length_ms = srp_loss_length_ms(entry);
	entry->ongoing = false;
	target->ended_losses_ms += entry->length_ms;
}

static u64 __srp_loss_ongoing_ms(struct srp_target *target)
{
	const struct srp_loss_entry *newest = srp_loss_entry(target, 0);

	return newest->ongoing ? srp_loss_length_ms(newest) : 0;
}

u64 srp_loss_ongoing_ms(struct srp_target *target)
{
	guard(spinlock_irqsave)(&target->lock);
	return __srp_loss_ongoing_ms(target);
}

u64 srp_losses_total_ms(struct srp_target *target)
{
	guard(spinlock_irqsave)(&target->lock);
	return target->ended_losses_ms + __srp_loss_ongoing_ms(target);
}

/* Newest first. */
ssize_t srp_losses_show(struct srp_target *target, char *page)
{
	unsigned int age;
	int len = 0;

	guard(spinlock_irqsave)(&target->lock);
	for (age = 0; age < SRP_HISTORY_LINES && age < target->loss_count; age++) {
		const struct srp_loss_entry *entry = srp_loss_entry(target, age);

		len += sysfs_emit_at(page, len, "%ptT%c %llu %s %s\n", &entry->time, 'Z',
				     srp_loss_length_ms(entry),
				     entry->ongoing ? "ongoing" : "ended", entry->cause);
	}
	return len;
}

// SPDX-License-Identifier: GPL-2.0
#include <linux/sysfs.h>
#include <linux/timekeeping.h>

#include "srp_losses.h"

static u64 now_ms(void)
{
	return ktime_to_ms(ktime_get_boottime());
}

/* The newest has @age 0. One that has never been used is zeroed. */
static struct srp_loss_entry *entry_of(struct srp_losses *losses, unsigned int age)
{
	lockdep_assert_held(&losses->lock);
	return &losses->entries[(losses->count - 1 - age) & (SRP_LOSSES_KEPT - 1)];
}

static u64 length_ms(const struct srp_loss_entry *entry)
{
	return entry->ongoing ? now_ms() - entry->began_ms : entry->length_ms;
}

/* @losses must be zeroed. */
void srp_losses_init(struct srp_losses *losses)
{
	BUILD_BUG_ON_NOT_POWER_OF_2(SRP_LOSSES_KEPT);
	spin_lock_init(&losses->lock);
}

void srp_losses_begin(struct srp_losses *losses, const char *cause)
{
	struct srp_loss_entry *entry;

	guard(spinlock)(&losses->lock);
	losses->count++;
	entry = entry_of(losses, 0);
	entry->time = ktime_get_real_seconds();
	entry->began_ms = now_ms();
	entry->ongoing = true;
	strscpy(entry->cause, cause, sizeof(entry->cause));
}

void srp_losses_end(struct srp_losses *losses)
{
	struct srp_loss_entry *entry;

	guard(spinlock)(&losses->lock);
	entry = entry_of(losses, 0);
	entry->length_ms = length_ms(entry);
	entry->ongoing = false;
	losses->ended_ms += entry->length_ms;
}

u64 srp_losses_total_ms(struct srp_losses *losses)
{
	const struct srp_loss_entry *newest;

	guard(spinlock)(&losses->lock);
	newest = entry_of(losses, 0);
	return losses->ended_ms + (newest->ongoing ? length_ms(newest) : 0);
}

/* For a sysfs attribute. Newest first. */
int srp_losses_show(struct srp_losses *losses, char *page)
{
	unsigned int age;
	int len = 0;

	guard(spinlock)(&losses->lock);
	for (age = 0; age < SRP_LOSSES_KEPT && age < losses->count; age++) {
		const struct srp_loss_entry *entry = entry_of(losses, age);

		len += sysfs_emit_at(page, len, "%ptT%c %llu %s %s\n", &entry->time, 'Z',
				     length_ms(entry), entry->ongoing ? "ongoing" : "ended",
				     entry->cause);
	}
	return len;
}

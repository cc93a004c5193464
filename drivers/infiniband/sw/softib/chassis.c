// SPDX-License-Identifier: GPL-2.0
/* The HCAs of this machine, which can be plugged in and out. */
#undef pr_fmt
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/moduleparam.h>

#include "chassis.h"
#include "device.h"

static unsigned int hca_count = 2;
module_param_named(hcas, hca_count, uint, 0444);
MODULE_PARM_DESC(hcas, "Number of HCAs, 1 to 32 (default 2)");

static unsigned int first;
module_param(first, uint, 0444);
MODULE_PARM_DESC(first, "Number of the first HCA, for two machines in one subnet (default 0)");

static char *profile_names[SOFTIB_MAX_HCAS];
module_param_array_named(profiles, profile_names, charp, NULL, 0444);
MODULE_PARM_DESC(profiles,
		 "Kind of each HCA: default, one-pkey, dual-port, small, gaps, no-fast-reg, iommu, direct-dma, connectx, harsh or broken-inline");

/* Changed only by module load and unload, and by the control file under its mutex. */
static struct softib_hca *hcas[SOFTIB_MAX_HCAS];

struct softib_hca *softib_find_hca(unsigned int index)
{
	return index < SOFTIB_MAX_HCAS ? hcas[index] : NULL;
}

int softib_plug(unsigned int index)
{
	struct softib_profile profile;
	struct softib_hca *hca;
	const char *name;

	if (index < first || index - first >= hca_count)
		return -ENODEV;
	if (hcas[index])
		return -EEXIST;
	name = profile_names[index - first];
	if (!softib_get_profile(&profile, name && *name ? name : "default")) {
		pr_err("unknown profile '%*pE'; modinfo lists them\n", (int)strlen(name), name);
		return -EINVAL;
	}
	hca = softib_hca_create(index, &profile);
	if (IS_ERR(hca))
		return PTR_ERR(hca);
	hcas[index] = hca;
	return 0;
}

int softib_unplug(unsigned int index)
{
	if (!softib_find_hca(index))
		return -ENODEV;
	softib_hca_destroy(hcas[index]);
	hcas[index] = NULL;
	return 0;
}

void softib_chassis_stop(void)
{
	unsigned int i;

	for (i = 0; i < SOFTIB_MAX_HCAS; i++)
		softib_unplug(i);
}

int softib_chassis_start(void)
{
	unsigned int i;
	int err = 0;

	if (!hca_count || hca_count > SOFTIB_MAX_HCAS) {
		pr_err("hcas must be from 1 to %d\n", SOFTIB_MAX_HCAS);
		return -EINVAL;
	}
	if (first > SOFTIB_MAX_HCAS - hca_count) {
		pr_err("first and hcas must add up to %d at most\n", SOFTIB_MAX_HCAS);
		return -EINVAL;
	}
	softib_fabric_init(first, hca_count);
	for (i = 0; !err && i < hca_count; i++)
		err = softib_plug(first + i);
	return err;
}

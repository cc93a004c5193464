// SPDX-License-Identifier: GPL-2.0
/* softib: software InfiniBand HCAs, cabled to one switch. For tests; see Documentation. */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/debugfs.h>
#include <linux/module.h>

#include "log.h"
#include "verbs.h"

static unsigned int hca_count = 2;
module_param_named(hcas, hca_count, uint, 0444);
MODULE_PARM_DESC(hcas, "Number of HCAs, 1 to 32 (default 2)");

static char *profile_names[SOFTIB_MAX_HCAS];
module_param_array_named(profiles, profile_names, charp, NULL, 0444);
MODULE_PARM_DESC(profiles,
		 "Kind of each HCA: default, one-pkey, dual-port, small, gaps, no-fast-reg or iommu");

unsigned int softib_delay_us;
module_param_named(delay_us, softib_delay_us, uint, 0644);
MODULE_PARM_DESC(delay_us, "Start work, and report its end, up to this many microseconds late");

unsigned int softib_burst = 1;
module_param_named(burst, softib_burst, uint, 0644);
MODULE_PARM_DESC(burst,
		 "Requests of one queue to carry out between interrupts, up to 256 (default 1)");

/* Changed only by module load and unload, and by the control file under its mutex. */
static struct softib_hca *hcas[SOFTIB_MAX_HCAS];
static struct dentry *debug_dir;

struct softib_hca *softib_find_hca(unsigned int index)
{
	return index < hca_count ? hcas[index] : NULL;
}

int softib_plug(unsigned int index)
{
	const struct softib_profile *profile;
	struct softib_hca *hca;
	const char *name;

	if (index >= hca_count)
		return -ENODEV;
	if (hcas[index])
		return -EEXIST;
	name = profile_names[index] && *profile_names[index] ? profile_names[index] : "default";
	profile = softib_find_profile(name);
	if (!profile) {
		pr_err("unknown profile '%*pE'; modinfo lists them\n", (int)strlen(name), name);
		return -EINVAL;
	}
	hca = softib_hca_create(index, profile);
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

static void softib_exit(void)
{
	unsigned int i;

	debugfs_remove_recursive(debug_dir);
	for (i = 0; i < hca_count; i++)
		softib_unplug(i);
	softib_faults_stop();
	softib_engine_stop();
	softib_log_stop();
}

static int __init softib_init(void)
{
	unsigned int i;
	int err;

	if (!hca_count || hca_count > SOFTIB_MAX_HCAS) {
		pr_err("hcas must be from 1 to %d\n", SOFTIB_MAX_HCAS);
		return -EINVAL;
	}
	err = softib_engine_start();
	if (err)
		return err;
	softib_fabric_init(hca_count);
	for (i = 0; i < hca_count; i++) {
		err = softib_plug(i);
		if (err) {
			softib_exit();
			return err;
		}
	}
	debug_dir = debugfs_create_dir(KBUILD_MODNAME, NULL);
	softib_log_create_files(debug_dir);
	softib_control_create_files(debug_dir);
	return 0;
}

module_init(softib_init);
module_exit(softib_exit);

MODULE_DESCRIPTION("Software InfiniBand fabric");
MODULE_LICENSE("GPL");
MODULE_VERSION(SRP_VERSION);

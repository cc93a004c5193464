// SPDX-License-Identifier: GPL-2.0
/* ib_srp_portal: one stable address in front of many SRP targets. Loading and unloading. */
#include <linux/module.h>

#include "configfs.h"

static struct configfs_subsystem subsystem;

static int __init portal_init(void)
{
	int err = portal_watch_devices();

	if (err)
		return err;
	config_group_init_type_name(&subsystem.su_group, "srp_portal", &portal_root_type);
	mutex_init(&subsystem.su_mutex);
	err = configfs_register_subsystem(&subsystem);
	if (err)
		portal_unwatch_devices();
	return err;
}

static void __exit portal_exit(void)
{
	configfs_unregister_subsystem(&subsystem);
	portal_unwatch_devices();
}

module_init(portal_init);
module_exit(portal_exit);

MODULE_DESCRIPTION("SRP portal: one address that redirects logins to many targets");
MODULE_LICENSE("GPL");
MODULE_VERSION(SRP_VERSION);

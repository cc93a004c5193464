// SPDX-License-Identifier: GPL-2.0
/* softib: software InfiniBand HCAs, cabled to one switch. For tests; see Documentation. */
#include <linux/debugfs.h>
#include <linux/module.h>

#include "chassis.h"
#include "control.h"
#include "engine.h"
#include "fault.h"
#include "log.h"
#include "uplink.h"

static struct dentry *debug_dir;

static void softib_exit(void)
{
	debugfs_remove_recursive(debug_dir);
	softib_chassis_stop();
	softib_uplink_stop();
	softib_faults_stop();
	softib_engine_stop();
	softib_log_stop();
}

static int __init softib_init(void)
{
	int err;

	err = softib_engine_start();
	if (err)
		return err;
	err = softib_chassis_start() ?: softib_uplink_start();
	if (err) {
		softib_exit();
		return err;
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

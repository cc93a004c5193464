/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SOFTIB_CONTROL_H
#define SOFTIB_CONTROL_H

struct dentry;

void softib_control_create_files(struct dentry *dir);

#endif

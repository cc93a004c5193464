/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SOFTIB_UPLINK_H
#define SOFTIB_UPLINK_H

int softib_uplink_start(void);
void softib_uplink_stop(void);

#endif

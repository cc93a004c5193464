/* SPDX-License-Identifier: GPL-2.0 */
/* How the guest speaks to the plugin: by a NOP that no compiler emits. */
#ifndef MARK_H
#define MARK_H

#define MARK_BYTES	"\x0f\x1f\x80SRP!"
#define MARK_ASSEMBLY	".byte 0x0f, 0x1f, 0x80; .ascii \"SRP!\""

#endif

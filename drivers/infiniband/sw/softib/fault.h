/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SOFTIB_FAULT_H
#define SOFTIB_FAULT_H

#include "fabric.h"

#define SOFTIB_MAD_RULES	16
#define SOFTIB_ANY		U32_MAX

struct softib_mad_rule {
	enum { SOFTIB_MAD_DROP, SOFTIB_MAD_DUPLICATE, SOFTIB_MAD_DELAY, SOFTIB_MAD_BUSY } fault;
	u32 class, attribute;		/* or SOFTIB_ANY */
	u32 count;			/* of MADs still to be hit */
	u32 ms;
};

void softib_ud_transmit(struct softib_packet *packet);
void softib_ud_arrive(struct softib_packet *packet);
int softib_add_mad_rule(const struct softib_mad_rule *rule);
void softib_clear_mad_rules(void);
void softib_forget_mads(const struct softib_node *node);
void softib_faults_stop(void);

#endif

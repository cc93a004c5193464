/* SPDX-License-Identifier: GPL-2.0 */
/* Why a target cannot be reached, with the exit status and what to try. */
#ifndef SRPCTL_ADVICE_H
#define SRPCTL_ADVICE_H

#include "base/options.h"
#include "output/output.h"
#include "system/port.h"

#define CHECK_THE_SM "check with 'sminfo' that a subnet manager is running"

struct problem {
	enum status status;	/* STATUS_OK if there is none */
	const char *advice, *message;
	bool by_acl;		/* as far as the target says */
};

struct problem port_problem(const struct port *port, bool infiniband_only);
/* Of a write of @options to the add_target of @port that has just given @err. */
struct problem login_problem(const struct port *port, const struct srp_options *options, int err);
enum status status_of_login(int err);
void fail_with(const char *subject, struct problem problem);
/* What the target's ACL has to list. */
const char *initiator_id(const struct port *port, const struct srp_options *options);

#endif

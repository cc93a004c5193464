// SPDX-License-Identifier: GPL-2.0
/* Only numbers decide here. The driver's words are passed on, never read. */
#include "system/host.h"
#include "connection/advice.h"

/* Reasons in a REJ of the CM, and in an SRP_LOGIN_REJ. */
#define REJ_NO_RESOURCES	3
#define REJ_INVALID_SERVICE_ID	8
#define REJ_STALE_CONNECTION	10
#define SRP_UNABLE_TO_ESTABLISH	0x00010000
#define SRP_NO_RESOURCES	0x00010001
#define SRP_CHANNEL_LIMIT	0x00010006

#define TOPSPIN_OUI		0x0005ad
#define CISCO_OUI		0x001b0d

#define READ_THE_LOG		"read the kernel's log with 'dmesg'"

/* A line of login_failures. */
struct failure {
	unsigned int reject, refusal;
	const char *text;	/* NULL if the driver has none */
};

void fail_with(const char *subject, struct problem problem)
{
	fail(problem.status, problem.advice, "%s: %s", subject, problem.message);
}

struct problem port_problem(const struct port *port, bool infiniband_only)
{
	struct problem problem = { STATUS_UNREACHABLE };

	if (infiniband_only && !port_is_infiniband(port)) {
		problem.message = "not an InfiniBand port";
		problem.advice = "srpctl connect id_ext=ID ioc_guid=GUID dest=ADDRESS:PORT";
	} else if (equal(port_state(port), "down")) {
		problem.message = "the local port is down";
		problem.advice = "check the cable and the switch port; 'ibstat' shows the link";
	} else if (!port_is_active(port)) {
		problem.message = "no subnet manager has activated the local port";
		problem.advice = "start opensm on one machine of the fabric";
	} else {
		problem.status = STATUS_OK;
	}
	return problem;
}

const char *initiator_id(const struct port *port, const struct srp_options *options)
{
	__u64 oui = options->ioc_guid >> 40, node_guid;

	if ((oui == TOPSPIN_OUI || oui == CISCO_OUI) &&
	    !equal(attribute(MODULE_DIR, "parameters/topspin_workarounds"), "0") &&
	    parse_hex(attribute(port->dir, "../../node_guid"), &node_guid))
		return text_of("0x%032llx", node_guid);
	if (options->io_class == SRP_REV10_IB_IO_CLASS)
		return text_of("0x%016llx%016llx", port->gid.guid, options->initiator_ext);
	return text_of("0x%016llx%016llx", options->initiator_ext, port->gid.guid);
}

static struct failure find_failure(const struct port *port, const struct srp_options *options,
				   int err)
{
	const char *key = text_of("%016llx %016llx %016llx %d ", options->id_ext, options->ioc_guid,
				  options->initiator_ext, err);
	struct failure failure = {};
	char *rest;

	for (char **line = split_lines(attribute(port->srp_dir, "login_failures")); *line; line++) {
		if (strncmp(*line, key, strlen(key)))
			continue;
		failure.reject = strtoul(*line + strlen(key), &rest, 10);
		failure.refusal = strtoul(rest, &rest, 16);
		failure.text = trim(rest);
		break;
	}
	return failure;
}

enum status status_of_login(int err)
{
	switch (err) {
	case EINVAL:
	case ERANGE:
	case E2BIG:
	case ENOSPC:
		return STATUS_USAGE;
	case EEXIST:
		return STATUS_IN_USE;
	case EADDRNOTAVAIL:
	case EAGAIN:
	case EHOSTUNREACH:
	case ENETDOWN:
	case ENETUNREACH:
	case ENOENT:
	case ENXIO:
	case ETIMEDOUT:
		return STATUS_UNREACHABLE;
	case ECONNREFUSED:
	case ECONNRESET:
	case ELOOP:
		return STATUS_REFUSED;
	default:
		return STATUS_FAILED;
	}
}

static const char *advise_on_refusal(const struct port *port, const struct srp_options *options,
				     const struct failure *failure)
{
	if (failure->reject == REJ_NO_RESOURCES)
		return "the target may have no connections left; give a lower ch_count=";
	if (failure->reject == REJ_INVALID_SERVICE_ID)
		return "start the target, or take service_id from 'srpctl discover'";
	if (failure->reject == REJ_STALE_CONNECTION)
		return "wait for the target to drop the old connection";
	switch (failure->refusal) {
	case SRP_CHANNEL_LIMIT:
		return text_of("add %s to the target's ACL", initiator_id(port, options));
	case SRP_NO_RESOURCES:
		return "enable the port on the target";
	case SRP_UNABLE_TO_ESTABLISH:
		return "if it is a portal, see 'srpctl portal list' there for a usable back end";
	default:
		return "read the target's log";
	}
}

static const char *advise(const struct port *port, const struct srp_options *options, int err,
			  const struct failure *failure)
{
	if (srp_uses_rdma_cm(options) && status_of_login(err) == STATUS_UNREACHABLE)
		return "ping the address from this machine";
	switch (err) {
	case EEXIST:
		return "for another path to this target, give a new initiator_ext=, or --all";
	case EINVAL:
		return failure->text ? "name that device with --port" : READ_THE_LOG;
	case ENETDOWN:
		return port_problem(port, true).advice;
	case ENOENT:
		return text_of("%s has %s; give one as pkey=, or have the SM add the partition",
			       port->name, port_pkeys(port));
	case EHOSTUNREACH:
		return "check the GID, that its port is up and in the partition, and --port";
	case EAGAIN:
		return CHECK_THE_SM;
	case ETIMEDOUT:
		return CHECK_THE_SM
		       ", and that the last port named is up and a full member of the partition";
	case ELOOP:
		return "these portals name each other, or are too many; point one at a target";
	case EPROTO:
		return failure->reject ? "correct the back end on the last portal named" :
					 READ_THE_LOG;
	case ECONNREFUSED:
		return "start the target, and check the port number";
	case ECONNRESET:
		return advise_on_refusal(port, options, failure);
	default:
		return advice_for_errno(err) ?: READ_THE_LOG;
	}
}

static const char *describe(int err, const struct failure *failure)
{
	if (err == EEXIST)
		return "already logged in with this id_ext, ioc_guid and initiator_ext";
	if (err == ENOSPC)
		return "the port has as many targets as it can";
	if (failure->text)
		return text_of("login failed: %s", failure->text);
	return text_of("login failed: %s%s", strerror(err),
		       driver_is_in_tree() ? " (the kernel's own ib_srp is loaded)" : "");
}

struct problem login_problem(const struct port *port, const struct srp_options *options, int err)
{
	struct failure failure = find_failure(port, options, err);
	struct problem problem = {
		.status = status_of_login(err),
		.advice = advise(port, options, err, &failure),
		.message = describe(err, &failure),
		.by_acl = failure.refusal == SRP_CHANNEL_LIMIT,
	};

	if (failure.reject)
		problem.status = STATUS_REFUSED;
	/* The line was good, or no login would have begun, but it was for another port. */
	else if (failure.text && err == EINVAL)
		problem.status = STATUS_UNREACHABLE;
	/* The target let us in, and then the connection broke. */
	else if (failure.text && err == ECONNRESET)
		problem.status = STATUS_FAILED;
	return problem;
}

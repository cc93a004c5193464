// SPDX-License-Identifier: GPL-2.0
/* The decisions of the login loop: this answer, at this destination, gives that next step. */
#include "login.h"

static enum srp_step srp_step_to_last_hop(const struct srp_route *route)
{
	return srp_route_hop(route)->to.lid ? SRP_STEP_SEND : SRP_STEP_LOOK_UP;
}

void srp_route_clear_error(struct srp_route *route)
{
	route->error = 0;
	route->no_listener = false;
	route->refused = false;
	route->refusal = 0;
	route->cause[0] = '\0';
}

static enum srp_step srp_start_at(struct srp_route *route, enum srp_hop_kind kind,
				  const struct ib_redirect *to)
{
	route->hops[0].kind = kind;
	route->hops[0].to = *to;
	route->count = 1;
	route->stale_retries = 0;
	srp_route_clear_error(route);
	return srp_step_to_last_hop(route);
}

/**
 * srp_route_start() - begin a login
 * @route: initialised here
 * @given: the address that the user gave, or NULL to try nothing but @known
 * @known: where an earlier login ended up, to be tried first; or NULL
 *
 * Return: the first step.
 */
enum srp_step srp_route_start(struct srp_route *route, const struct ib_redirect *given,
			      const struct ib_redirect *known)
{
	route->may_restart = given && known;
	route->standbys_left = 0;
	route->given_misses = 0;
	if (given)
		route->given = *given;
	return srp_start_at(route, known ? SRP_HOP_KNOWN : SRP_HOP_GIVEN, known ?: given);
}

/* Let a login that was given an address go on to these, from number @first round. */
void srp_route_use_standbys(struct srp_route *route, const struct srp_standbys *standby,
			    unsigned int first)
{
	route->standby = standby;
	route->next_standby = first;
	route->standbys_left = standby->count;
}

/* Note why the last hop failed. Returns @error. */
int srp_route_error(struct srp_route *route, int error, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(route->cause, sizeof(route->cause), format, args);
	va_end(args);
	route->error = error;
	return error;
}

/* A refusal is somebody's decision, and asking elsewhere would undo it. */
static bool srp_nobody_is_there(const struct srp_route *route)
{
	return route->error == -ETIMEDOUT || route->error == -EHOSTUNREACH || route->no_listener;
}

static enum srp_step srp_start_at_standby(struct srp_route *route)
{
	struct ib_redirect to = route->given;

	to.gid = route->standby->gids[route->next_standby];
	route->next_standby = (route->next_standby + 1) % route->standby->count;
	route->standbys_left--;
	return srp_start_at(route, SRP_HOP_STANDBY, &to);
}

/* The step after srp_route_error(). */
enum srp_step srp_route_failed(struct srp_route *route)
{
	if (route->error == -ECANCELED)
		return SRP_STEP_GIVE_UP;
	if (route->may_restart) {
		route->may_restart = false;
		/* The given address has refused, even if the SA should now know no path to it. */
		if (route->refused && !route->no_listener &&
		    !memcmp(&route->hops[0].to.gid, &route->given.gid, sizeof(route->given.gid)))
			route->standbys_left = 0;
		return srp_start_at(route, SRP_HOP_GIVEN, &route->given);
	}
	if (route->standbys_left && srp_nobody_is_there(route))
		return srp_start_at_standby(route);
	return SRP_STEP_GIVE_UP;
}

/* The step after a look-up of the last hop, which has returned @error. */
enum srp_step srp_route_looked_up(struct srp_route *route, int error)
{
	enum srp_hop_kind kind = srp_route_hop(route)->kind;

	if (error) {
		route->given_misses += kind == SRP_HOP_GIVEN;
		return srp_route_failed(route);
	}
	if (kind != SRP_HOP_STANDBY || route->given_misses != 1)
		return SRP_STEP_SEND;
	/*
	 * ib_sa reports a busy SA as "no path". Now that the SA answers, ask once more for the
	 * given address, or this login might go round a portal that would refuse it.
	 */
	route->given_misses++;
	route->next_standby = (route->next_standby ?: route->standby->count) - 1;
	route->standbys_left++;
	return srp_start_at(route, SRP_HOP_GIVEN, &route->given);
}

static bool srp_same_destination(const struct ib_redirect *a, const struct ib_redirect *b)
{
	return !memcmp(&a->gid, &b->gid, sizeof(a->gid)) && a->lid == b->lid && a->qpn == b->qpn &&
	       !((a->pkey ^ b->pkey) & IB_DEFAULT_PKEY_PARTIAL);
}

static int srp_decode_redirect(struct srp_route *route, const struct srp_answer *answer,
			       struct srp_hop *next)
{
	const struct ib_redirect *here = &srp_route_hop(route)->to;
	bool has_port_info = answer->reason == IB_CM_REJ_PORT_CM_REDIRECT;
	size_t needed = has_port_info ? IB_REDIRECT_MIN_LEN : sizeof(next->to.gid);
	const char *fault;

	if (answer->ari_len < needed || answer->ari_len > sizeof(answer->ari))
		return srp_route_error(route, -EPROTO,
				       "invalid redirect: REJ %u has an ARI of %u bytes, not %zu to %zu",
				       answer->reason, answer->ari_len, needed,
				       sizeof(answer->ari));
	if (has_port_info) {
		next->kind = SRP_HOP_CM_REDIRECT;
		ib_redirect_decode(&next->to, answer->ari, answer->ari_len);
	} else {
		next->kind = SRP_HOP_PORT_REDIRECT;
		next->to = (struct ib_redirect) { .pkey = here->pkey, .qpn = 1 };
		memcpy(&next->to.gid, answer->ari, sizeof(next->to.gid));
	}
	fault = ib_redirect_fault(&next->to);
	if (fault)
		return srp_route_error(route, -EPROTO, "invalid redirect: %s", fault);
	if (!ib_redirect_has_gid(&next->to))
		next->to.gid = here->gid;
	return 0;
}

static int srp_add_hop(struct srp_route *route, const struct srp_answer *answer)
{
	struct srp_hop *next = &route->hops[route->count];
	unsigned int i, earlier = route->count;

	if (srp_decode_redirect(route, answer, next))
		return route->error;
	route->count++;
	for (i = 0; i < earlier; i++)
		if (srp_same_destination(&route->hops[i].to, &next->to))
			return srp_route_error(route, -ELOOP, "redirect cycle");
	if (earlier > SRP_MAX_REDIRECTS)
		return srp_route_error(route, -ELOOP, "more than %d redirects", SRP_MAX_REDIRECTS);
	return 0;
}

static void srp_explain_refusal(struct srp_route *route, const struct srp_answer *answer)
{
	const struct srp_login_rej *rej = &answer->data.rej;

	if (answer->data_len < offsetofend(struct srp_login_rej, reason) ||
	    rej->opcode != SRP_LOGIN_REJ) {
		srp_route_error(route, -ECONNRESET, "login refused, with no reason given");
		return;
	}
	route->refusal = be32_to_cpu(rej->reason);
	srp_route_error(route, -ECONNRESET, "login refused (0x%08x): %s", route->refusal,
			srp_refusal_text(route->refusal));
}

/**
 * srp_route_follow() - decide what to do about a REJ from the last hop
 * @route: gains a hop on a redirect, and a cause on failure
 * @answer: untrusted
 *
 * Return: the next step.
 */
enum srp_step srp_route_follow(struct srp_route *route, const struct srp_answer *answer)
{
	switch (answer->reason) {
	case IB_CM_REJ_PORT_CM_REDIRECT:
	case IB_CM_REJ_PORT_REDIRECT:
		if (!srp_add_hop(route, answer))
			return srp_step_to_last_hop(route);
		break;
	case IB_CM_REJ_STALE_CONN:
		if (route->stale_retries++ < SRP_MAX_STALE_RETRIES)
			return SRP_STEP_SEND;
		srp_route_error(route, -ECONNRESET, "still a stale connection after %d retries",
				SRP_MAX_STALE_RETRIES);
		break;
	case IB_CM_REJ_CONSUMER_DEFINED:
		srp_explain_refusal(route, answer);
		break;
	case IB_CM_REJ_INVALID_SERVICE_ID:
		srp_route_error(route, -ECONNRESET, "nothing listens on this service ID (REJ 8)");
		route->no_listener = true;
		break;
	default:
		srp_route_error(route, -ECONNRESET, "rejected: %s (REJ %u)",
				ibcm_reject_msg(answer->reason), answer->reason);
	}
	route->refused = route->error == -ECONNRESET;
	return srp_route_failed(route);
}

/* Point @path at the last hop, if that names a LID. MTU and rate stay as they were. */
void srp_route_adapt_path(const struct srp_route *route, struct sa_path_rec *path)
{
	const struct ib_redirect *to = &srp_route_hop(route)->to;

	if (!to->lid)
		return;
	path->dgid = to->gid;
	sa_path_set_dlid(path, to->lid);
	path->pkey = cpu_to_be16(to->pkey);
	path->sl = to->sl;
	path->traffic_class = to->traffic_class;
	path->flow_label = cpu_to_be32(to->flow_label);
}

/* The last hop, with what @path adds to it: enough to go there again without the SA. */
void srp_route_end(const struct srp_route *route, const struct sa_path_rec *path,
		   struct ib_redirect *end)
{
	*end = srp_route_hop(route)->to;
	end->lid = path->rec_type == SA_PATH_REC_TYPE_IB ? be16_to_cpu(path->ib.dlid) : 0;
	end->pkey = be16_to_cpu(path->pkey);
	end->sl = path->sl;
	end->traffic_class = path->traffic_class;
	end->flow_label = be32_to_cpu(path->flow_label);
}

/* The SA has just given @path to the last good address, which may be the one that @is_given. */
void srp_route_take_path(struct srp_route *route, const struct sa_path_rec *path, bool is_given)
{
	srp_route_end(route, path, &route->hops[0].to);
	/* To start again would only ask the same port the same thing. */
	if (is_given)
		route->may_restart = false;
}

/* The chain of hops on one line, such as "fe80::1 pkey 0xffff -> REJ 25 -> fe80::2 pkey ...". */
int srp_route_print(const struct srp_route *route, char *text, size_t size)
{
	static const char *const lead[] = {
		[SRP_HOP_GIVEN] = "",
		[SRP_HOP_KNOWN] = "last good ",
		[SRP_HOP_STANDBY] = "standby ",
		[SRP_HOP_CM_REDIRECT] = " -> REJ 24 -> ",
		[SRP_HOP_PORT_REDIRECT] = " -> REJ 25 -> ",
	};
	const struct srp_hop *hop;
	int len = 0;

	for (hop = route->hops; hop < route->hops + route->count; hop++) {
		len += scnprintf(text + len, size - len, "%s%pI6c", lead[hop->kind], &hop->to.gid);
		if (hop->to.lid)
			len += scnprintf(text + len, size - len, " lid %u", hop->to.lid);
		len += scnprintf(text + len, size - len, " pkey 0x%04x", hop->to.pkey);
		if (hop->to.qpn != 1)
			len += scnprintf(text + len, size - len, " qpn %u", hop->to.qpn);
	}
	return len;
}

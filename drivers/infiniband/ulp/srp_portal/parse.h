/* SPDX-License-Identifier: GPL-2.0 */
/* The values of a portal's files, and their limits. srpctl checks a saved file with these too. */
#ifndef PORTAL_PARSE_H
#define PORTAL_PARSE_H

#ifdef __KERNEL__
#include <rdma/ib_verbs.h>
#endif

#define PORTAL_MAX_BACKENDS	256
#define PORTAL_MAX_RULES	4096
#define PORTAL_MAX_TEXT		256
#define PORTAL_NAME_SIZE	64
#define PORTAL_ID_SIZE		16

enum portal_redirect {
	PORTAL_REDIRECT_PATH,
	PORTAL_REDIRECT_LID,
	PORTAL_REDIRECT_GID,
};

/* A port GUID (8 bytes) or an SRP initiator port ID (16). Unset, its size is 0. */
struct portal_initiator {
	u8 bytes[PORTAL_ID_SIZE];
	u8 size;
};

bool portal_means_auto(const char *text);
const char *portal_redirect_name(enum portal_redirect redirect);

/*
 * Each parser returns NULL; or what is wrong, and then it has changed nothing. All but
 * portal_trim() take trimmed text.
 */
const char *portal_trim(char text[PORTAL_MAX_TEXT + 1], const char *page, size_t size);
const char *portal_parse_name(const char *text, char name[PORTAL_NAME_SIZE]);
const char *portal_parse_group(const char *text, char group[PORTAL_NAME_SIZE]);
const char *portal_parse_bool(const char *text, bool *value);
const char *portal_parse_enable(const char *text, bool *on, bool *wait);
const char *portal_parse_port(const char *text, u32 *port);
const char *portal_parse_qpn(const char *text, u32 *qpn);
const char *portal_parse_sl(const char *text, u8 *sl);
const char *portal_parse_redirect(const char *text, enum portal_redirect *redirect);
const char *portal_parse_service_id(const char *text, u64 *id);
const char *portal_parse_pkey(const char *text, u16 *pkey);
const char *portal_parse_lid(const char *text, u16 *lid);
const char *portal_parse_gid(const char *text, union ib_gid *gid);
const char *portal_parse_initiator(const char *text, struct portal_initiator *initiator);

#endif

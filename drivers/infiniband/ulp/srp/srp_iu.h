/* SPDX-License-Identifier: GPL-2.0 */
/* Information units: building ours, and checking the target's. */
#ifndef SRP_IU_H
#define SRP_IU_H

#include <scsi/srp.h>

#include "srp_options.h"

/* Where, in an SRP_CMD, the descriptor table or the immediate data begins. */
#define SRP_TABLE_OFFSET	((u32)(sizeof(struct srp_cmd) + sizeof(struct srp_indirect_buf)))
#define SRP_MIN_IU_LEN		((u32)(sizeof(struct srp_cmd) + sizeof(struct srp_direct_buf)))
#define SRP_MAX_RECV_LEN	SZ_64K

/* Task attributes of an SRP_CMD. */
#define SRP_TASK_SIMPLE		0
#define SRP_TASK_ORDERED	2

/* What a login settled for one channel. */
struct srp_grant {
	u32 credits;
	u32 max_it_iu_len;
	u32 max_ti_iu_len;
	u32 max_imm_len;	/* 0: no immediate data */
};

/* A checked SRP_RSP. */
struct srp_result {
	u8 status;
	bool has_code;		/* the target speaks of the IU, not of the SCSI command */
	u8 code;
	u32 residual;
	u32 sense_len;
	const u8 *sense;
};

/* Credits of one channel. The last is kept for task management. */
struct srp_credits {
	s32 count;
	bool reserved;		/* one more is kept, for a probe that waits */
};

static inline bool srp_credits_take(struct srp_credits *credits, bool may_take_last)
{
	if (credits->count <= (may_take_last ? 0 : 1 + credits->reserved))
		return false;
	credits->count--;
	return true;
}

/* A delta can be negative, and no sum of them may wrap around. */
static inline void srp_credits_add(struct srp_credits *credits, __be32 delta)
{
	credits->count = clamp_t(s64, (s64)credits->count + (s32)be32_to_cpu(delta),
				 S32_MIN, S32_MAX);
}

static inline struct srp_direct_buf *srp_cmd_table(struct srp_cmd *cmd)
{
	return (void *)cmd + SRP_TABLE_OFFSET;
}

void srp_build_login(struct srp_login_req *req, const struct srp_options *options,
		     const struct srp_params *params, __be64 port_guid, __be64 node_guid,
		     bool first_channel);
void srp_login_for_rdma_cm(struct srp_login_req_rdma *out, const struct srp_login_req *req);
const char *srp_check_grant(struct srp_grant *grant, const struct srp_login_req *req,
			    const struct srp_login_rsp *rsp, size_t len);
const char *srp_refusal_text(u32 reason);

u32 srp_describe_direct(struct srp_cmd *cmd, bool write);
u32 srp_describe_indirect(struct srp_cmd *cmd, bool write, u32 count, u32 in_iu, u64 table_addr,
			  u32 table_key);
u32 srp_describe_immediate(struct srp_cmd *cmd, u32 length);

size_t srp_min_iu_len(u8 opcode);
const char *srp_check_rsp(struct srp_result *result, const struct srp_rsp *rsp, u32 len,
			  bool write, u32 data_len);

#endif

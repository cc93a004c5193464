// SPDX-License-Identifier: GPL-2.0
#include <rdma_compat.h>

#include "io.h"

#define OUI_TOPSPIN	0x0005ad
#define OUI_CISCO	0x001b0d
#define RSP_CODE_AT	3	/* in the response data */

static void srp_put_port_id(u8 id[16], u64 extension, u64 guid, u64 io_class)
{
	bool old_layout = io_class == SRP_REV10_IB_IO_CLASS;

	put_unaligned_be64(old_layout ? guid : extension, id);
	put_unaligned_be64(old_layout ? extension : guid, id + 8);
}

void srp_build_login(struct srp_login_req *req, const struct srp_options *options,
		     const struct srp_params *params, __be64 port_guid, __be64 node_guid,
		     bool first_channel)
{
	u32 len = SRP_TABLE_OFFSET + (options->cmd_sg_entries + 1) * sizeof(struct srp_direct_buf);
	u32 oui = options->ioc_guid >> 40;

	*req = (struct srp_login_req) {
		.opcode = SRP_LOGIN_REQ,
		.req_buf_fmt = cpu_to_be16(SRP_BUF_FORMAT_DIRECT | SRP_BUF_FORMAT_INDIRECT),
		.req_flags = first_channel ? SRP_MULTICHAN_SINGLE : SRP_MULTICHAN_MULTI,
	};
	if (READ_ONCE(params->use_imm_data)) {
		req->req_flags |= SRP_IMMED_REQUESTED;
		req->imm_data_offset = cpu_to_be16(SRP_TABLE_OFFSET);
		len = max(len,
			  SRP_TABLE_OFFSET + min_t(u32, READ_ONCE(params->max_imm_data), SZ_1G));
	}
	req->req_it_iu_len = cpu_to_be32(min_not_zero(len, options->max_it_iu_size));

	srp_put_port_id(req->target_port_id, options->id_ext, options->ioc_guid, options->io_class);
	if (params->topspin_workarounds && (oui == OUI_TOPSPIN || oui == OUI_CISCO))
		put_unaligned(node_guid, (__be64 *)(req->initiator_port_id + 8));
	else
		srp_put_port_id(req->initiator_port_id, options->initiator_ext,
				be64_to_cpu(port_guid),
				options->io_class);
}

/* The RDMA CM has less room for private data. */
void srp_login_for_rdma_cm(struct srp_login_req_rdma *out, const struct srp_login_req *req)
{
	*out = (struct srp_login_req_rdma) {
		.tag = req->tag,
		.req_buf_fmt = req->req_buf_fmt,
		.req_flags = req->req_flags,
		.opcode = req->opcode,
		.req_it_iu_len = req->req_it_iu_len,
		.imm_data_offset = req->imm_data_offset,
	};
	memcpy(out->initiator_port_id, req->initiator_port_id, sizeof(out->initiator_port_id));
	memcpy(out->target_port_id, req->target_port_id, sizeof(out->target_port_id));
}

/* Returns what is wrong with a login response, or NULL. We use no more than we asked for. */
const char *srp_check_grant(struct srp_grant *grant, const struct srp_login_req *req,
			    const struct srp_login_rsp *rsp, size_t len)
{
	s32 credits = be32_to_cpu(rsp->req_lim_delta);

	if (len < offsetofend(struct srp_login_rsp, rsp_flags) || rsp->opcode != SRP_LOGIN_RSP)
		return "not an SRP_LOGIN_RSP";
	*grant = (struct srp_grant) {
		.credits = credits,
		.max_it_iu_len = min(be32_to_cpu(rsp->max_it_iu_len),
				     be32_to_cpu(req->req_it_iu_len)),
		.max_ti_iu_len = min_t(u32, be32_to_cpu(rsp->max_ti_iu_len), SRP_MAX_RECV_LEN),
	};
	if (credits < 0)
		return "a negative number of credits";
	if (grant->max_it_iu_len < SRP_MIN_IU_LEN)
		return "its IUs are too short for a command";
	if (grant->max_ti_iu_len < sizeof(struct srp_rsp))
		return "its IUs are too short for a response";
	if ((req->req_flags & SRP_IMMED_REQUESTED) &&
	    (rsp->rsp_flags & SRP_LOGIN_RSP_IMMED_SUPP) && grant->max_it_iu_len > SRP_TABLE_OFFSET)
		grant->max_imm_len = grant->max_it_iu_len - SRP_TABLE_OFFSET;
	return NULL;
}

/* ib_srpt, the most common target, uses two of these for causes of its own. */
const char *srp_refusal_text(u32 reason)
{
	switch (reason) {
	case SRP_LOGIN_REJ_UNABLE_ESTABLISH_CHANNEL:
		return "unable to establish a channel";
	case SRP_LOGIN_REJ_INSUFFICIENT_RESOURCES:
		return "insufficient resources, or the target port is disabled";
	case SRP_LOGIN_REJ_REQ_IT_IU_LENGTH_TOO_LARGE:
		return "IU length too large; lower it with max_it_iu_size";
	case SRP_LOGIN_REJ_UNABLE_ASSOCIATE_CHANNEL:
		return "unknown target port; check id_ext, ioc_guid and io_class";
	case SRP_LOGIN_REJ_UNSUPPORTED_DESCRIPTOR_FMT:
		return "descriptor format not supported";
	case SRP_LOGIN_REJ_MULTI_CHANNEL_UNSUPPORTED:
		return "only one channel is supported; use ch_count=1";
	case SRP_LOGIN_REJ_CHANNEL_LIMIT_REACHED:
		return "channel limit reached, or the target's ACL does not list this initiator";
	default:
		return "unknown reason";
	}
}

/*
 * The srp_describe_*() functions finish an SRP_CMD whose descriptors, if any,
 * are in srp_cmd_table(). They return the length to send.
 */

u32 srp_describe_direct(struct srp_cmd *cmd, bool write)
{
	cmd->buf_fmt = SRP_DATA_DESC_DIRECT << (write ? 4 : 0);
	memcpy(cmd->add_data, srp_cmd_table(cmd), sizeof(struct srp_direct_buf));
	return SRP_MIN_IU_LEN;
}

/* The first @in_iu descriptors travel with the command. The target can read all at @table_addr. */
u32 srp_describe_indirect(struct srp_cmd *cmd, bool write, u32 count, u32 in_iu, u64 table_addr,
			  u32 table_key)
{
	struct srp_indirect_buf *indirect = (void *)cmd->add_data;
	u32 i, length = 0;

	for (i = 0; i < count; i++)
		length += be32_to_cpu(indirect->desc_list[i].len);
	in_iu = min(in_iu, count);
	cmd->buf_fmt = SRP_DATA_DESC_INDIRECT << (write ? 4 : 0);
	*(write ? &cmd->data_out_desc_cnt : &cmd->data_in_desc_cnt) = in_iu;
	indirect->table_desc.va = cpu_to_be64(table_addr);
	indirect->table_desc.key = cpu_to_be32(table_key);
	indirect->table_desc.len = cpu_to_be32(count * sizeof(struct srp_direct_buf));
	indirect->len = cpu_to_be32(length);
	return SRP_TABLE_OFFSET + in_iu * sizeof(struct srp_direct_buf);
}

u32 srp_describe_immediate(struct srp_cmd *cmd, u32 length)
{
	cmd->buf_fmt = SRP_DATA_DESC_IMM << 4;
	memset(cmd->add_data, 0, SRP_TABLE_OFFSET - sizeof(*cmd));
	((struct srp_imm_buf *)cmd->add_data)->len = cpu_to_be32(length);
	return SRP_TABLE_OFFSET;
}

/* The fixed part of an IU that a target may send; 0 for any other opcode. */
size_t srp_min_iu_len(u8 opcode)
{
	switch (opcode) {
	case SRP_RSP:
		return sizeof(struct srp_rsp);
	case SRP_CRED_REQ:
		return sizeof(struct srp_cred_req);
	case SRP_AER_REQ:
		return sizeof(struct srp_aer_req);
	case SRP_T_LOGOUT:
		return sizeof(struct srp_t_logout);
	default:
		return 0;
	}
}

/**
 * srp_check_rsp() - read an SRP_RSP without trusting its lengths
 * @result: filled in
 * @rsp: the IU
 * @len: bytes received, at least sizeof(*@rsp)
 * @write: the direction of the command
 * @data_len: the size of the command's buffer
 *
 * Sense data is cut to what arrived. An overflow is no residual.
 *
 * Return: NULL, or why the response cannot be believed.
 */
const char *srp_check_rsp(struct srp_result *result, const struct srp_rsp *rsp, u32 len,
			  bool write, u32 data_len)
{
	u32 room = len - sizeof(*rsp), skip = 0;

	*result = (struct srp_result) { .status = rsp->status };
	if (likely(!rsp->flags))
		return NULL;
	if (rsp->flags & SRP_RSP_FLAG_RSPVALID) {
		skip = be32_to_cpu(rsp->resp_data_len);
		if (skip > room)
			return "its response data runs past its end";
		result->has_code = skip > RSP_CODE_AT;
		if (result->has_code)
			result->code = rsp->data[RSP_CODE_AT];
	}
	if (rsp->flags & SRP_RSP_FLAG_SNSVALID) {
		result->sense = rsp->data + skip;
		result->sense_len = min(be32_to_cpu(rsp->sense_data_len), room - skip);
	}
	if (data_len && (rsp->flags & (write ? SRP_RSP_FLAG_DOUNDER : SRP_RSP_FLAG_DIUNDER)))
		result->residual = be32_to_cpu(write ? rsp->data_out_res_cnt :
						       rsp->data_in_res_cnt);
	if (result->residual <= data_len)
		return NULL;
	/* A failed command's sense data matters more than its residual. */
	result->residual = data_len;
	return rsp->status ? NULL : "its residual exceeds the buffer";
}

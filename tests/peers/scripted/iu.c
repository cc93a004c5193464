// SPDX-License-Identifier: GPL-2.0
/* What the target says. It shares no code with the initiator, so that each checks the other. */
#include <scsi/scsi_proto.h>

#include "scripted.h"

#define CODE_LEN		4
#define CODE_INVALID_FIELD	2
#define CODE_FAILED		5
#define ASC_NOT_READY		0x04
#define ASCQ_BECOMING_READY	0x01
#define ASC_READ_ERROR		0x11
#define REQUEST_TAG		0x7e577a6

struct response {
	u32 len;
	union {
		struct srp_rsp iu;
		u8 bytes[sizeof(struct srp_rsp) + CODE_LEN + SENSE_LEN];
	};
};

static struct srp_direct_buf held_buffer;

static void send_iu(struct connection *c, void *iu, u32 len)
{
	void *copy = kmemdup(iu, len, GFP_KERNEL);

	if (copy)
		connection_post(c, IB_WR_SEND, copy, len, NULL);
	kfree(copy);
}

void order_credit(struct connection *c, int delta)
{
	struct srp_cred_req iu = {
		.opcode = SRP_CRED_REQ,
		.req_lim_delta = cpu_to_be32(delta),
		.tag = REQUEST_TAG,
	};

	c->credits += delta;
	send_iu(c, &iu, sizeof(iu));
}

void order_event(struct connection *c, int delta)
{
	struct srp_aer_req iu = {
		.opcode = SRP_AER_REQ,
		.req_lim_delta = cpu_to_be32(delta),
		.tag = REQUEST_TAG,
	};

	c->credits += delta;
	send_iu(c, &iu, sizeof(iu));
}

void order_logout(struct connection *c, int reason)
{
	struct srp_t_logout iu = { .opcode = SRP_T_LOGOUT, .reason = cpu_to_be32(reason) };

	send_iu(c, &iu, sizeof(iu));
}

/* An IU of one byte. */
void order_opcode(struct connection *c, int opcode)
{
	u8 iu = opcode;

	send_iu(c, &iu, sizeof(iu));
}

/* A failure, which would show if the initiator took it for the answer to a command. */
static void send_stray(struct connection *c, u64 tag)
{
	struct srp_rsp iu = {
		.opcode = SRP_RSP,
		.tag = tag,
		.status = SAM_STAT_RESERVATION_CONFLICT,
	};

	send_iu(c, &iu, sizeof(iu));
}

void order_strays(struct connection *c, int count)
{
	while (count-- > 0)
		send_stray(c, count * 0x9e3779b97f4a7c15ULL);
}

/* Use the buffer of the last READ or WRITE again. */
void order_touch(struct connection *c, int write)
{
	if (c->last_buffer.len)
		connection_post(c, write ? IB_WR_RDMA_WRITE : IB_WR_RDMA_READ, c->reply, 1,
				&c->last_buffer);
}

/* Use the buffer of the last command that a fault has held, on whichever connection that was. */
void order_touch_held(struct connection *c, int write)
{
	c->last_buffer = held_buffer;
	order_touch(c, write);
}

static void start_response(struct response *rsp, u64 tag)
{
	memset(rsp, 0, sizeof(*rsp));
	rsp->len = sizeof(rsp->iu);
	rsp->iu.opcode = SRP_RSP;
	rsp->iu.tag = tag;
}

static void add_code(struct response *rsp, u8 code)
{
	rsp->iu.flags |= SRP_RSP_FLAG_RSPVALID;
	rsp->iu.resp_data_len = cpu_to_be32(CODE_LEN);
	rsp->bytes[rsp->len + CODE_LEN - 1] = code;
	rsp->len += CODE_LEN;
}

static void add_sense(struct response *rsp, u8 key, u8 asc, u8 ascq)
{
	const u8 sense[SENSE_LEN] = { 0x70, [2] = key, [7] = SENSE_LEN - 8, [12] = asc, ascq };

	rsp->iu.status = SAM_STAT_CHECK_CONDITION;
	rsp->iu.flags |= SRP_RSP_FLAG_SNSVALID;
	rsp->iu.sense_data_len = cpu_to_be32(SENSE_LEN);
	memcpy(rsp->bytes + rsp->len, sense, SENSE_LEN);
	rsp->len += SENSE_LEN;
}

static void add_residual(struct response *rsp, bool write, bool over, u32 count)
{
	if (write) {
		rsp->iu.flags |= over ? SRP_RSP_FLAG_DOOVER : SRP_RSP_FLAG_DOUNDER;
		rsp->iu.data_out_res_cnt = cpu_to_be32(count);
	} else {
		rsp->iu.flags |= over ? SRP_RSP_FLAG_DIOVER : SRP_RSP_FLAG_DIUNDER;
		rsp->iu.data_in_res_cnt = cpu_to_be32(count);
	}
}

static void respond(struct connection *c, struct response *rsp)
{
	int delta = c->owed;

	c->owed = 0;
	if (script.credit_by_request) {
		send_iu(c, &rsp->iu, rsp->len);
		order_credit(c, delta);
		return;
	}
	c->credits += delta;
	rsp->iu.req_lim_delta = cpu_to_be32(delta);
	send_iu(c, &rsp->iu, rsp->len);
}

/* Put the command's descriptors in c->table. Returns their number, or an error. */
static int fetch_table(struct connection *c, const struct srp_cmd *cmd, u8 format, u8 in_iu)
{
	const struct srp_indirect_buf *indirect = (const void *)cmd->add_data;
	struct srp_direct_buf where = indirect->table_desc;
	u32 i, total = 0, len = be32_to_cpu(where.len), count = len / sizeof(where);

	if (format == SRP_NO_DATA_DESC)
		return 0;
	if (format == SRP_DATA_DESC_DIRECT) {
		c->table[0] = where;
		return 1;
	}
	if (WARN_ON(format != SRP_DATA_DESC_INDIRECT || len % sizeof(where) ||
		    len > sizeof(c->table) || in_iu > count))
		return -EPROTO;
	if (in_iu < count) {
		atomic_inc(&tally.external_tables);
		if (connection_post(c, IB_WR_RDMA_READ, c->table, len, &where))
			return -EIO;
		WARN_ON(memcmp(c->table, indirect + 1, in_iu * sizeof(where)));
	} else {
		memcpy(c->table, indirect + 1, len);
	}
	for (i = 0; i < count; i++)
		total += be32_to_cpu(c->table[i].len);
	return WARN_ON(total != be32_to_cpu(indirect->len)) ? -EPROTO : count;
}

/* Returns how much of the initiator's buffer is left unused, or an error. */
static int move_data(struct connection *c, struct srp_cmd *cmd, struct task *task, enum fault fault)
{
	u8 format = task->write ? cmd->buf_fmt >> 4 : cmd->buf_fmt & 15;
	bool pull = task->write != (fault == FAULT_WRONG_DIRECTION);
	u32 done = 0, room = 0;
	int i, count;

	if (format == SRP_DATA_DESC_IMM) {
		atomic_inc(&tally.immediate);
		room = get_unaligned_be32(cmd->add_data);
		if (WARN_ON(room < task->len))
			return -EPROTO;
		memcpy(task->data, (u8 *)cmd + be16_to_cpu(c->login.imm_data_offset), task->len);
		return room - task->len;
	}
	count = fetch_table(c, cmd, format,
			    task->write ? cmd->data_out_desc_cnt : cmd->data_in_desc_cnt);
	if (count > 0 && task->medium)
		c->last_buffer = c->table[0];
	if (count > 0 && fault == FAULT_PAST_THE_END)
		be64_add_cpu(&c->table[count - 1].va, 1);
	for (i = 0; i < count; i++) {
		u32 len = min(be32_to_cpu(c->table[i].len), task->len - done);

		if (len && connection_post(c, pull ? IB_WR_RDMA_READ : IB_WR_RDMA_WRITE,
					   task->data + done, len, &c->table[i]))
			return -EIO;
		done += len;
		room += be32_to_cpu(c->table[i].len);
	}
	return count < 0 ? count : room - done;
}

static void spoil(struct connection *c, struct response *rsp, bool write, enum fault fault)
{
	switch (fault) {
	case FAULT_SENSE_AFTER_CODE:
		add_code(rsp, 0);
		fallthrough;
	case FAULT_SENSE:
	case FAULT_LONG_SENSE:
		add_sense(rsp, MEDIUM_ERROR, ASC_READ_ERROR, 0);
		if (fault == FAULT_LONG_SENSE)
			rsp->iu.sense_data_len = cpu_to_be32(U32_MAX);
		break;
	case FAULT_LONG_RESPONSE_DATA:
		add_code(rsp, 0);
		rsp->iu.resp_data_len = cpu_to_be32(U32_MAX);
		break;
	case FAULT_RESPONSE_CODE:
		add_code(rsp, CODE_INVALID_FIELD);
		break;
	case FAULT_HUGE_RESIDUAL:
	case FAULT_OVERFLOW:
		add_residual(rsp, write, fault == FAULT_OVERFLOW, U32_MAX);
		break;
	case FAULT_SHORT:
		rsp->len--;
		break;
	case FAULT_UNKNOWN_TAG:
		send_stray(c, rsp->iu.tag ^ U16_MAX);
		break;
	case FAULT_STALE_TAG:
		send_stray(c, rsp->iu.tag - BIT_ULL(32));
		break;
	case FAULT_KEEP_CREDIT:
		c->owed--;
		break;
	case FAULT_BUSY:
		rsp->iu.status = SAM_STAT_BUSY;
		break;
	case FAULT_TASK_SET_FULL:
		rsp->iu.status = SAM_STAT_TASK_SET_FULL;
		break;
	case FAULT_NOT_READY:
		add_sense(rsp, NOT_READY, ASC_NOT_READY, ASCQ_BECOMING_READY);
		break;
	default:
		break;
	}
}

static void execute(struct connection *c, struct receive *receive, enum fault fault)
{
	struct srp_cmd *cmd = receive->iu;
	struct response rsp;
	struct task task;
	int unused;

	disk_decode(cmd->cdb, cmd->lun.scsi_lun[1], c->reply, &task);
	if (fault == FAULT_HALF)
		task.len /= 2;
	else if (fault == FAULT_NOTHING || fault == FAULT_UNSAID || fault == FAULT_BUSY ||
		 fault == FAULT_TASK_SET_FULL || fault == FAULT_NOT_READY)
		task.len = 0;
	unused = move_data(c, cmd, &task, fault);
	start_response(&rsp, cmd->tag);
	connection_receive(c, receive);
	if (unused < 0)
		return;
	if (unused && fault != FAULT_UNSAID)
		add_residual(&rsp, task.write, false, unused);
	if (task.sense_key)
		add_sense(&rsp, task.sense_key, task.asc, 0);
	spoil(c, &rsp, task.write, fault);
	c->owed++;
	respond(c, &rsp);
	if (fault == FAULT_TWICE)
		send_stray(c, rsp.iu.tag);
}

static void command(struct connection *c, struct receive *receive)
{
	const struct srp_cmd *cmd = receive->iu;
	enum fault fault = FAULT_NONE;

	if (cmd->cdb[0] == INQUIRY && !cmd->cdb[3] && !cmd->cdb[4])
		atomic_inc(&tally.keepalives);
	if (cmd->cdb[0] == script.drop_at) {
		script.drop_at = -1;
		connection_close(c);
		return;
	}
	if (script.hung || cmd->lun.scsi_lun[1] == script.mute_lun)
		fault = FAULT_HOLD;
	else if ((cmd->cdb[0] == READ_10 || cmd->cdb[0] == WRITE_10) &&
		 atomic_dec_if_positive(&script.faults) >= 0)
		fault = script.fault;
	if (fault != FAULT_HOLD) {
		execute(c, receive, fault);
		return;
	}
	if (!script.hung && cmd->buf_fmt == SRP_DATA_DESC_DIRECT)
		memcpy(&held_buffer, cmd->add_data, sizeof(held_buffer));
	list_add_tail(&receive->held, &c->held);
	atomic_inc(&tally.held);
}

static void unhold(struct receive *receive)
{
	list_del(&receive->held);
	atomic_dec(&tally.held);
}

void iu_drop_held(struct connection *c)
{
	struct receive *receive, *next;

	list_for_each_entry_safe(receive, next, &c->held, held)
		unhold(receive);
}

static void answer_task_mgmt(struct connection *c, u64 tag, u8 code)
{
	struct response rsp;

	start_response(&rsp, tag);
	add_code(&rsp, code);
	c->owed++;
	respond(c, &rsp);
}

/* Do, late, what was held or ignored. */
void order_release(struct connection *c, int unused)
{
	struct receive *receive, *next;

	list_for_each_entry_safe(receive, next, &c->held, held) {
		unhold(receive);
		execute(c, receive, FAULT_NONE);
	}
	if (c->ignored_tag)
		answer_task_mgmt(c, c->ignored_tag, 0);
	c->ignored_tag = 0;
}

static void manage_tasks(struct connection *c, const struct srp_tsk_mgmt *iu)
{
	bool abort = iu->tsk_mgmt_func == SRP_TSK_ABORT_TASK;
	enum reaction reaction = abort ? script.on_abort : script.on_reset;
	struct receive *receive, *next;
	u8 code = CODE_FAILED;

	atomic_inc(abort ? &tally.aborts : &tally.resets);
	if (script.hung || reaction == REACT_IGNORE) {
		c->ignored_tag = iu->tag;
		return;
	}
	if (reaction == REACT_FINISH_FIRST)
		order_release(c, 0);
	if (reaction == REACT_OBEY || reaction == REACT_PRETEND)
		code = 0;
	list_for_each_entry_safe(receive, next, &c->held, held) {
		if (reaction != REACT_OBEY ||
		    (abort && ((struct srp_cmd *)receive->iu)->tag != iu->task_tag))
			continue;
		unhold(receive);
		connection_receive(c, receive);
		c->owed++;
	}
	answer_task_mgmt(c, iu->tag, code);
}

void iu_received(struct connection *c, struct receive *receive)
{
	const struct srp_cred_rsp *head = receive->iu;

	if ((head->opcode == SRP_CMD || head->opcode == SRP_TSK_MGMT) && --c->credits < 0)
		atomic_inc(&tally.overdrafts);
	if (head->opcode == SRP_CMD) {
		command(c, receive);
		return;
	}
	if (head->opcode == SRP_TSK_MGMT)
		manage_tasks(c, receive->iu);
	else if (!WARN_ON(head->tag != REQUEST_TAG))
		atomic_inc(head->opcode == SRP_CRED_RSP ? &tally.cred_rsps : &tally.aer_rsps);
	connection_receive(c, receive);
}

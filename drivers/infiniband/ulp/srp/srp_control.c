// SPDX-License-Identifier: GPL-2.0
/* IUs other than SCSI commands and their responses. All here runs under the channel's lock. */
#include <scsi/scsi_proto.h>

#include "srp_target.h"

static int send_control(struct srp_channel *ch, const void *iu, u32 len)
{
	struct srp_control *control = ch->controls;
	struct ib_sge sge = { .length = len, .lkey = ch->lkey };
	struct ib_send_wr wr = {
		.opcode = IB_WR_SEND,
		.send_flags = IB_SEND_SIGNALED,
		.sg_list = &sge,
		.num_sge = 1,
	};

	if (ch->closed)
		return -ENOTCONN;
	while (control->busy) {
		if (++control == ch->controls + SRP_CONTROL_IUS) {
			srp_session_fail(ch->session, "the target asks faster than it listens");
			return -ENOBUFS;
		}
	}
	control->busy = true;
	ib_dma_sync_single_for_cpu(ch->device, control->iu.dma, len, DMA_TO_DEVICE);
	memcpy(control->iu.data, iu, len);
	ib_dma_sync_single_for_device(ch->device, control->iu.dma, len, DMA_TO_DEVICE);
	sge.addr = control->iu.dma;
	wr.wr_cqe = &control->cqe;
	srp_chain_add(&ch->unposted, &wr);
	srp_io_post(ch);
	return 0;
}

void srp_control_sent(struct ib_cq *cq, struct ib_wc *wc)
{
	struct srp_channel *ch = cq->cq_context;

	if (!srp_completion_ok(ch, wc))
		return;
	guard(spinlock_bh)(&ch->lock);
	container_of(wc->wr_cqe, struct srp_control, cqe)->busy = false;
}

/* The reply clears task_mgmt.waiting. */
int srp_send_task_mgmt(struct srp_channel *ch, u8 function, u64 lun, u64 task_tag)
{
	struct srp_tsk_mgmt iu = {
		.opcode = SRP_TSK_MGMT,
		.tsk_mgmt_func = function,
		.task_tag = task_tag,
	};

	lockdep_assert_held(&ch->lock);
	if (!srp_credits_take(&ch->credits, true))
		return -EBUSY;
	ch->task_mgmt.tag += SRP_TAG_GENERATION;
	ch->task_mgmt.waiting = true;
	iu.tag = ch->task_mgmt.tag;
	int_to_scsilun(lun, &iu.lun);
	return send_control(ch, &iu, sizeof(iu));
}

/*
 * Give the HCA something to get acknowledged, so that it notices a dead peer.
 * TEST UNIT READY would swallow a unit attention meant for the midlayer. An
 * INQUIRY for no bytes leaves those alone, and is valid even without a LUN 0.
 */
void srp_send_keepalive(struct srp_channel *ch)
{
	const struct srp_cmd iu = {
		.opcode = SRP_CMD,
		.tag = SRP_TAG_KEEPALIVE,
		.cdb = { INQUIRY },
	};

	guard(spinlock_bh)(&ch->lock);
	if (!ch->keepalive_waiting && srp_credits_take(&ch->credits, false))
		ch->keepalive_waiting = !send_control(ch, &iu, sizeof(iu));
}

static void handle_own_response(struct srp_channel *ch, const struct srp_rsp *rsp, u32 len)
{
	if (rsp->tag == SRP_TAG_KEEPALIVE) {
		ch->keepalive_waiting = false;
	} else if (ch->task_mgmt.waiting && rsp->tag == ch->task_mgmt.tag) {
		if (srp_check_rsp(&ch->task_mgmt.result, rsp, len, false, 0))
			ch->task_mgmt.result.has_code = false;
		WRITE_ONCE(ch->task_mgmt.waiting, false);
	} else {
		srp_warn_limited(ch->target, "ignored a response with unknown tag %#llx", rsp->tag);
	}
}

void srp_control_received(struct srp_channel *ch, const void *iu, u32 len)
{
	/* Every IU of a target starts like this one. */
	const struct srp_cred_req *head = iu;
	struct srp_cred_rsp reply = { .opcode = SRP_CRED_RSP };
	u8 opcode = len ? head->opcode : SRP_RSP;

	if (!srp_min_iu_len(opcode)) {
		srp_warn_limited(ch->target, "ignored an IU with unknown opcode %#x", opcode);
		return;
	}
	if (len < srp_min_iu_len(opcode)) {
		/* It may have held a command's answer, or credits. A new login restores both. */
		srp_session_fail(ch->session, "the target sent IU %#x in only %u bytes", opcode,
				 len);
		return;
	}
	if (opcode == SRP_T_LOGOUT) {
		srp_session_fail(ch->session, "the target logged out, with reason %#x",
				 be32_to_cpu(((const struct srp_t_logout *)iu)->reason));
		return;
	}
	srp_credits_add(&ch->credits, head->req_lim_delta);
	if (opcode == SRP_RSP) {
		handle_own_response(ch, iu, len);
		return;
	}
	if (opcode == SRP_AER_REQ) {
		srp_warn_limited(ch->target, "ignored an asynchronous event of LUN %8phN",
				 &((const struct srp_aer_req *)iu)->lun);
		reply.opcode = SRP_AER_RSP;
	}
	reply.tag = head->tag;
	send_control(ch, &reply, sizeof(reply));
}

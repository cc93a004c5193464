// SPDX-License-Identifier: GPL-2.0
/* All here runs under the channel's lock. */
#include <scsi/scsi_proto.h>

#include "srp_control.h"
#include "srp_probe.h"

/* Returns NULL if the connection is over. */
static struct srp_control *send_control(struct srp_channel *ch, const void *iu, u32 len)
{
	struct srp_control *control = ch->controls;
	struct ib_sge sge = { .length = len, .lkey = ch->lkey };
	struct ib_send_wr wr = {
		.opcode = IB_WR_SEND,
		.send_flags = IB_SEND_SIGNALED,
		.sg_list = &sge,
		.num_sge = 1,
	};

	if (ch->state != SRP_CHANNEL_OPEN)
		return NULL;
	while (control->busy) {
		if (++control == ch->controls + SRP_CONTROL_IUS) {
			srp_channel_fail(ch, "the target asks faster than it listens");
			return NULL;
		}
	}
	control->busy = true;
	ib_dma_sync_single_for_cpu(ch->device, control->iu.dma, len, DMA_TO_DEVICE);
	memcpy(control->iu.data, iu, len);
	ib_dma_sync_single_for_device(ch->device, control->iu.dma, len, DMA_TO_DEVICE);
	sge.addr = control->iu.dma;
	wr.wr_cqe = &control->cqe;
	srp_chain_add(&ch->unposted, &wr);
	srp_channel_post(ch);
	return control;
}

void srp_control_sent(struct ib_cq *cq, struct ib_wc *wc)
{
	struct srp_control *control = container_of(wc->wr_cqe, struct srp_control, cqe);
	struct srp_channel *ch = cq->cq_context;

	if (!srp_completion_ok(ch, wc))
		return;
	guard(spinlock_bh)(&ch->lock);
	control->busy = false;
	if (control == ch->keepalive_control) {
		srp_end_keepalive(ch);
		WRITE_ONCE(ch->keepalive, SRP_KEEPALIVE_ACKED);
	}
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
	return send_control(ch, &iu, sizeof(iu)) ? 0 : -ENOTCONN;
}

/**
 * srp_send_keepalive() - give the HCA something to get acknowledged
 * @ch: the first channel
 * @pause: keep commands back until it is, so that none fails along with it
 *
 * TEST UNIT READY would swallow a unit attention meant for the midlayer. An
 * INQUIRY for no bytes leaves those alone, and is valid even without a LUN 0.
 *
 * Return: false if the last one is still unanswered, or there is no credit.
 */
bool srp_send_keepalive(struct srp_channel *ch, bool pause)
{
	const struct srp_cmd iu = {
		.opcode = SRP_CMD,
		.tag = SRP_TAG_KEEPALIVE,
		.cdb = { INQUIRY },
	};

	guard(spinlock_bh)(&ch->lock);
	if (ch->keepalive != SRP_KEEPALIVE_NONE || !srp_credits_take(&ch->credits, false))
		return false;
	WRITE_ONCE(ch->keepalive, SRP_KEEPALIVE_SENT);
	WRITE_ONCE(ch->owner->paused, pause);
	ch->keepalive_control = send_control(ch, &iu, sizeof(iu));
	return true;
}

/* The target has answered the keep-alive, or dropped it. */
void srp_end_keepalive(struct srp_channel *ch)
{
	lockdep_assert_held(&ch->lock);
	if (ch->keepalive == SRP_KEEPALIVE_SENT)
		WRITE_ONCE(ch->owner->paused, false);
	WRITE_ONCE(ch->keepalive, SRP_KEEPALIVE_NONE);
	ch->keepalive_control = NULL;
}

static void handle_own_response(struct srp_channel *ch, const struct srp_rsp *rsp, u32 len)
{
	if (rsp->tag == SRP_TAG_KEEPALIVE) {
		srp_end_keepalive(ch);
	} else if (ch->task_mgmt.waiting && rsp->tag == ch->task_mgmt.tag) {
		if (srp_check_rsp(&ch->task_mgmt.result, rsp, len, false, 0))
			ch->task_mgmt.result.has_code = false;
		WRITE_ONCE(ch->task_mgmt.waiting, false);
		wake_up_all(ch->owner->wait);
	} else if (!srp_probe_received(ch, rsp, len)) {
		srp_warn_limited(ch->log, "ignored a response with unknown tag %#llx", rsp->tag);
	}
}

void srp_control_received(struct srp_channel *ch, const void *iu, u32 len)
{
	/* Every IU of a target starts like this one. */
	const struct srp_cred_req *head = iu;
	struct srp_cred_rsp reply = { .opcode = SRP_CRED_RSP };
	u8 opcode = len ? head->opcode : SRP_RSP;

	if (!srp_min_iu_len(opcode)) {
		srp_warn_limited(ch->log, "ignored an IU with unknown opcode %#x", opcode);
		return;
	}
	if (len < srp_min_iu_len(opcode)) {
		/* It may have held a command's answer, or credits. A new login restores both. */
		srp_channel_fail(ch, "the target sent IU %#x in only %u bytes", opcode, len);
		return;
	}
	if (opcode == SRP_T_LOGOUT) {
		srp_channel_fail(ch, "the target logged out, with reason %#x",
				 be32_to_cpu(((const struct srp_t_logout *)iu)->reason));
		return;
	}
	srp_credits_add(&ch->credits, head->req_lim_delta);
	if (opcode == SRP_RSP) {
		handle_own_response(ch, iu, len);
		return;
	}
	if (opcode == SRP_AER_REQ) {
		srp_warn_limited(ch->log, "ignored an asynchronous event of LUN %8phN",
				 &((const struct srp_aer_req *)iu)->lun);
		reply.opcode = SRP_AER_RSP;
	}
	reply.tag = head->tag;
	send_control(ch, &reply, sizeof(reply));
	/* A login may be waiting for these credits. */
	wake_up_all(ch->owner->wait);
}

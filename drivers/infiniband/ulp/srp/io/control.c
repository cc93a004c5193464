// SPDX-License-Identifier: GPL-2.0
/* IUs other than SCSI commands and their responses. They are sent under the channel's lock. */
#include <scsi/scsi_proto.h>

#include "io.h"

/* Returns NULL if the connection is over. */
static struct srp_control *srp_send_control(struct srp_channel *ch, const void *iu, u32 len)
{
	struct srp_control *control = ch->controls;
	struct ib_sge sge = { .length = len, .lkey = ch->lkey };
	struct ib_send_wr wr = {
		.opcode = IB_WR_SEND,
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
	srp_channel_post_awaited(ch, &wr);
	return control;
}

void srp_control_sent(struct ib_cq *cq, struct ib_wc *wc)
{
	struct srp_control *control = container_of(wc->wr_cqe, struct srp_control, cqe);
	struct srp_channel *ch = cq->cq_context;

	if (!srp_completion_ok(ch, wc))
		return;
	ch->awaited--;
	control->busy = false;
	if (control == ch->keepalive.unacked) {
		WRITE_ONCE(ch->keepalive.unacked, NULL);
		WRITE_ONCE(ch->owner->paused, false);
	}
}

/* The reply clears tmf.waiting. */
int srp_send_tmf(struct srp_channel *ch, u8 function, u64 lun, u64 task_tag)
{
	struct srp_tsk_mgmt iu = {
		.opcode = SRP_TSK_MGMT,
		.tsk_mgmt_func = function,
		.task_tag = task_tag,
	};

	lockdep_assert_held(&ch->lock);
	if (!srp_credits_take(&ch->credits, true))
		return -EBUSY;
	ch->tmf.tag += SRP_TAG_GENERATION;
	ch->tmf.waiting = true;
	iu.tag = ch->tmf.tag;
	int_to_scsilun(lun, &iu.lun);
	return srp_send_control(ch, &iu, sizeof(iu)) ? 0 : -ENOTCONN;
}

/**
 * srp_send_keepalive() - give the HCA something to get acknowledged
 * @ch: the first channel
 * @pause: keep commands back until the acknowledgment, so that none fails along with it
 *
 * TEST UNIT READY would swallow a unit attention meant for the midlayer. An
 * INQUIRY for no bytes leaves those alone, and is valid even without a LUN 0.
 *
 * Return: false if the last keep-alive is not yet acknowledged, or no credit can be spared.
 */
bool srp_send_keepalive(struct srp_channel *ch, bool pause)
{
	struct srp_cmd iu = { .opcode = SRP_CMD, .cdb = { INQUIRY } };

	guard(spinlock_bh)(&ch->lock);
	/* Each unanswered keep-alive keeps a credit, and together they must not starve commands. */
	if (ch->keepalive.unanswered && ch->credits.count <= max_t(s32, ch->grant.credits / 2, 2))
		return false;
	if (ch->keepalive.unacked || !srp_credits_take(&ch->credits, false))
		return false;
	ch->keepalive.tag += SRP_TAG_GENERATION;
	iu.tag = ch->keepalive.tag;
	WRITE_ONCE(ch->keepalive.unanswered, ch->keepalive.unanswered + 1);
	WRITE_ONCE(ch->owner->paused, pause);
	WRITE_ONCE(ch->keepalive.unacked, srp_send_control(ch, &iu, sizeof(iu)));
	return true;
}

static void srp_handle_own_response(struct srp_channel *ch, const struct srp_rsp *rsp, u32 len)
{
	if (lower_32_bits(rsp->tag) == SRP_TAG_KEEPALIVE) {
		WRITE_ONCE(ch->keepalive.unanswered, 0);
	} else if (ch->tmf.waiting && rsp->tag == ch->tmf.tag) {
		if (srp_check_rsp(&ch->tmf.result, rsp, len, false, 0))
			ch->tmf.result.has_code = false;
		WRITE_ONCE(ch->tmf.waiting, false);
		wake_up_all(&ch->owner->wait);
	} else if (!srp_internal_received(ch, rsp, len)) {
		srp_warn_limited(ch->owner, "ignored a response with unknown tag %#llx", rsp->tag);
	}
}

void srp_control_received(struct srp_channel *ch, const void *iu, u32 len)
{
	/* Every IU of a target starts like this one. */
	const struct srp_cred_req *head = iu;
	struct srp_cred_rsp reply = { .opcode = SRP_CRED_RSP };
	u8 opcode = len ? head->opcode : SRP_RSP;

	if (!srp_min_iu_len(opcode)) {
		srp_warn_limited(ch->owner, "ignored an IU with unknown opcode %#x", opcode);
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
		srp_handle_own_response(ch, iu, len);
		return;
	}
	if (opcode == SRP_AER_REQ) {
		srp_warn_limited(ch->owner, "ignored an asynchronous event of LUN %8phN",
				 &((const struct srp_aer_req *)iu)->lun);
		reply.opcode = SRP_AER_RSP;
	}
	reply.tag = head->tag;
	/* Earlier replies may have completed since this pass over the receives began. */
	srp_poll_sends(ch);
	srp_send_control(ch, &reply, sizeof(reply));
	/* A login may be waiting for these credits. */
	wake_up_all(&ch->owner->wait);
}

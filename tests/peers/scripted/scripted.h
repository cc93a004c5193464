/* SPDX-License-Identifier: GPL-2.0 */
/* An SRP target that misbehaves to order. It runs on softib, where an address is a pointer. */
#ifndef SCRIPTED_H
#define SCRIPTED_H

#include <rdma/ib_cm.h>
#include <rdma_compat.h>
#include <scsi/srp.h>

#define RECEIVES	40
#define MAX_DESCRIPTORS	256
#define SENSE_LEN	18

/* What happens to a READ or WRITE. */
enum fault {
	FAULT_HOLD,		/* neither executed nor answered, until released */
	FAULT_SENSE,
	FAULT_SENSE_AFTER_CODE,
	FAULT_LONG_SENSE,
	FAULT_LONG_RESPONSE_DATA,
	FAULT_RESPONSE_CODE,
	FAULT_HALF,
	FAULT_NOTHING,
	FAULT_HUGE_RESIDUAL,
	FAULT_OVERFLOW,
	FAULT_SHORT,
	FAULT_UNKNOWN_TAG,
	FAULT_STALE_TAG,
	FAULT_TWICE,
	FAULT_KEEP_CREDIT,
	FAULT_WRONG_DIRECTION,
	FAULT_PAST_THE_END,
	FAULT_UNSAID,		/* moves no data, and reports no residual */
	FAULT_BUSY,		/* this and the next two refuse the command */
	FAULT_TASK_SET_FULL,
	FAULT_NOT_READY,
	FAULT_NONE,
};

/* What happens to a task-management request. */
enum reaction {
	REACT_OBEY,
	REACT_REFUSE,
	REACT_IGNORE,		/* until released */
	REACT_FINISH_FIRST,	/* answer the commands, and then refuse */
	REACT_PRETEND,		/* agree, but keep the commands */
};

/* Module parameters, which a test may change at any time. */
struct script {
	int credits;
	unsigned int max_it_iu, max_ti_iu;
	u8 login_opcode, login_flags;
	unsigned int refusal, cm_reject, max_channels;
	bool deaf, hung, credit_by_request;
	bool scst;		/* it has the vendor name of SCST */
	bool mode_select;	/* it accepts that command */
	unsigned int serial;	/* if not 0, there are two SPC-3 units, and this names them */
	int mute_lun;		/* its commands are held */
	int greeting;		/* credits that are sent as soon as a login is confirmed */
	int drop_at;		/* disconnect on this opcode, once */
	int fault, on_abort, on_reset;
	atomic_t faults;
};

/* Module parameters too, which a test reads. */
struct tally {
	atomic_t channels, held;
	char initiator_id[33], target_id[33];
	/* Events, from here to the end. */
	atomic_t requests, overdrafts, external_tables, immediate, keepalives;
	atomic_t aborts, resets, cred_rsps, aer_rsps, rdma_refused;
	atomic_t unfired;	/* faults that were still armed when others took their place */
};

struct receive {
	struct ib_cqe cqe;
	struct list_head held;
	void *iu;
};

struct connection {
	struct list_head node;		/* guarded by connections_lock */
	struct work_struct close_work;
	atomic_t closing;
	struct srp_login_req login;
	struct ib_cm_id *id;
	struct ib_cq *send_cq, *recv_cq;
	struct ib_qp *qp;
	u32 iu_len;

	/* Guards the rest. One request is on the send queue at a time. */
	struct mutex lock;
	bool open;
	struct ib_cqe send_cqe;
	struct completion sent;
	enum ib_wc_status send_status;
	s64 credits;			/* that the initiator has */
	int owed;			/* credits to return with the next response */
	struct list_head held;
	u64 ignored_tag;		/* of a task-management request */
	struct srp_direct_buf last_buffer, table[MAX_DESCRIPTORS];
	u8 reply[64];
	struct receive receives[RECEIVES];
};

/* The data phase of a command, and its outcome. */
struct task {
	u8 *data;
	u32 len;
	bool write, medium;
	u8 sense_key, asc;
};

extern struct script script;
extern struct tally tally;

/* connection.c */
int connections_start(void);
void connections_stop(void);
void visit_connections(void (*action)(struct connection *c, int argument), int argument);
void connection_close(struct connection *c);
void connection_receive(struct connection *c, struct receive *receive);
int connection_post(struct connection *c, enum ib_wr_opcode opcode, void *data, u32 len,
		    const struct srp_direct_buf *remote);

/* disk.c */
int disk_create(void);
void disk_destroy(void);
void disk_decode(const u8 *cdb, u8 lun, u8 reply[64], struct task *task);

/* iu.c: all are called with the connection's lock held. */
void iu_received(struct connection *c, struct receive *receive);
void iu_drop_held(struct connection *c);
void order_release(struct connection *c, int unused);
void order_credit(struct connection *c, int delta);
void order_event(struct connection *c, int delta);
void order_logout(struct connection *c, int reason);
void order_opcode(struct connection *c, int opcode);
void order_strays(struct connection *c, int count);
void order_touch_held(struct connection *c, int write);
void order_touch(struct connection *c, int write);

#endif

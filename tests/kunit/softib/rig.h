/* SPDX-License-Identifier: GPL-2.0 */
/* Two ends, by default on softib0 and softib1, of the fabric of tests/system/softib.sh. */
#ifndef RIG_H
#define RIG_H

#include <kunit/test.h>
#include <rdma/ib_verbs.h>

/* HCAs of other profiles. */
#define CONNECTX	4
#define HARSH		5
#define BROKEN_INLINE	6

/* Partitions, by the membership of ends a and b. */
#define BOTH_FULL	1
#define BOTH_LIMITED	2
#define A_LIMITED	3
#define ONLY_A		4

#define BUFFER_SIZE	(4 * PAGE_SIZE)
#define DEPTH		8
#define QKEY		0x1234
#define LENGTH		64
#define ALL_ACCESS	(IB_ACCESS_LOCAL_WRITE | IB_ACCESS_REMOTE_READ | IB_ACCESS_REMOTE_WRITE)

/* A case changes what it likes of the first group, and then makes the QPs. */
struct end {
	struct ib_qp_cap cap;
	struct ib_qp_attr attr;
	struct ib_sge sge;		/* of the next request */
	unsigned int send_flags;
	int recv_cq_size;

	struct kunit *test;
	struct end *peer;
	struct ib_device *device;
	struct ib_port_attr port;
	union ib_gid gid;
	struct ib_pd *pd, *other_pd;
	struct ib_cq *send_cq, *recv_cq;
	struct ib_qp *qp;
	struct ib_mr *mr;
	u8 *buffer;			/* a's holds a pattern, and b's zeros */
	u64 dma;
	u64 posted;			/* the last wr_id */
	unsigned long events;
	atomic_t interrupts;
};

/* Cases run one at a time, each with fresh ends. */
extern struct end *a, *b;

int rig_suite_init(struct kunit_suite *suite);
void rig_suite_exit(struct kunit_suite *suite);
int rig_init_on(struct kunit *test, unsigned int hca_a, unsigned int hca_b);
int rig_init(struct kunit *test);
void rig_exit(struct kunit *test);

#define RIG_SUITE(suite_name, cases) RIG_SUITE_WITH(suite_name, cases, rig_init)
#define RIG_SUITE_WITH(suite_name, cases, init_case)				\
	static struct kunit_suite suite_name##_suite = {			\
		.name = #suite_name, .test_cases = cases,			\
		.suite_init = rig_suite_init, .suite_exit = rig_suite_exit,	\
		.init = init_case, .exit = rig_exit,				\
	};									\
	kunit_test_suite(suite_name##_suite)

void order(const char *command);
void set_parameter(const char *name, unsigned int value);
void set_delay_us(unsigned int us);
void use_partition(struct end *end, u16 partition);
void use_grh(struct end *end);
struct ib_qp *try_create_qp(struct end *end, enum ib_qp_type type);
void create_qps(enum ib_qp_type type);
int try_move(struct end *end, enum ib_qp_state state);
void move_up_to(struct end *end, enum ib_qp_state state);
void connect(enum ib_qp_type type);
enum ib_qp_state state_of(struct end *end);

int try_receive(struct end *end);
int try_post(struct end *end, struct ib_send_wr *wr);
int try_send(struct end *end);
void post_receive(struct end *end);
void post_send(struct end *end);
void post_rdma(struct end *end, enum ib_wr_opcode opcode, u64 addr, u32 rkey);
void post_with_key(struct end *end, enum ib_wr_opcode opcode, u32 key);
int try_map(struct end *end, u32 offset, u32 length);
void post_registration(struct end *end, int access);
void register_memory(struct end *end, u32 offset, u32 length, int access);

/* The status of the next completion, which is left in @wc; or NOTHING, after @ms. */
#define NOTHING (-1)
extern struct ib_wc wc;
int next_status(struct ib_cq *cq, unsigned int ms);
bool saw_event(struct end *end, enum ib_event_type type);

#define EXPECT_SENT(end, status) KUNIT_EXPECT_EQ(test, next_status((end)->send_cq, 2000), status)
#define EXPECT_RECEIVED(end, status) \
	KUNIT_EXPECT_EQ(test, next_status((end)->recv_cq, 2000), status)
#define EXPECT_QUIET(cq) KUNIT_EXPECT_EQ(test, next_status(cq, 20), NOTHING)
#define EXPECT_UNTOUCHED(end) KUNIT_EXPECT_NULL(test, memchr_inv((end)->buffer, 0, BUFFER_SIZE))

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* What the user asked for: module parameters, and the options written to add_target. */
#ifndef SRP_OPTIONS_H
#define SRP_OPTIONS_H

#ifdef __KERNEL__
#include <linux/socket.h>
#include <rdma/ib_verbs.h>
#include <rdma_compat.h>
#endif

#define SRP_MAX_CHANNELS	256
#define SRP_MAX_QUEUE_SIZE	16384
#define SRP_MAX_CMD_SG_ENTRIES	255
#define SRP_MAX_WRITE_GRACE_MS	600000
#define SRP_MAX_ACK_TIMEOUT_MS	60000
#define SRP_MAX_KEEPALIVE_MS	3600000
#define SRP_KEEPALIVE_AUTO	U32_MAX
#define SRP_KEEPALIVE_MS	5000
#define SRP_MAX_COPY_LEN	32768
#define SRP_MAX_STANDBYS	8
#define SRP_MESSAGE_LEN		192

#define SRP_RECONNECT_DELAY	10
#define SRP_FAST_IO_FAIL_TMO	15
#define SRP_DEV_LOSS_TMO	600

/* Those of srp_tmo_valid(). */
#define SRP_TIMEOUT_RULES \
	"reconnect_delay must not be 0, the first of fast_io_fail_tmo and dev_loss_tmo must expire within 600 s and in that order, and not all may be off"

enum srp_write_fence {
	SRP_FENCE_OVERLAP,	/* ask for proof when a command changes blocks in doubt */
	SRP_FENCE_NONE,		/* never ask */
	SRP_FENCE_ORDERED,	/* also ask soon after a loss, and end the hold on the answer */
};

struct srp_params {
	unsigned int cmd_sg_entries;
	unsigned int indirect_sg_entries;
	bool indirect_sg_entries_set;
	bool allow_ext_sg;
	bool register_always;
	bool never_register;
	int topspin_workarounds;
	unsigned int ch_count;
	/* These can change at any time. */
	bool use_imm_data;
	unsigned int max_imm_data;
	unsigned int max_copy_data;
	int reconnect_delay, fast_io_fail_tmo, dev_loss_tmo;
	unsigned int ack_timeout_ms, keepalive_ms;
	unsigned int write_grace_ms;
	enum srp_write_fence write_fence;
};

extern struct srp_params srp_params;

/* Further addresses that lead to the same storage, in the order in which to try them. */
struct srp_standbys {
	union ib_gid gids[SRP_MAX_STANDBYS];
	unsigned int count;
};

/* Where zero is not a valid value, it stands for "not given". */
struct srp_options {
	u64 id_ext, ioc_guid, initiator_ext;
	u64 io_class;
	/* IB CM */
	union ib_gid dgid;
	u64 pkey, service_id;
	struct srp_standbys standby;
	/* RDMA CM */
	struct sockaddr_storage src, dest;

	u32 max_sect;
	u32 queue_size;
	u32 max_cmd_per_lun;
	u32 target_can_queue;
	u32 cmd_sg_entries;
	u32 sg_tablesize;
	bool allow_ext_sg;
	u32 ch_count;
	u32 poll_queues;
	u32 comp_vector;
	u32 tl_retry_count;
	u32 max_it_iu_size;
	u32 ack_timeout_ms;
	u32 keepalive_ms;
	bool keepalive_under_io;	/* keepalive_ms is a number, and not auto */
	bool bounces;		/* not an option: the device's DMA may go through swiotlb */
	int reconnect_delay, fast_io_fail_tmo, dev_loss_tmo;	/* negative for off */
	bool has_timeouts;	/* one of those three was given */
	u32 write_grace_ms;
	enum srp_write_fence write_fence;
};

static inline bool srp_uses_rdma_cm(const struct srp_options *options)
{
	return options->dest.ss_family != AF_UNSPEC;
}

static inline void srp_set_keepalive(struct srp_options *options, u32 ms)
{
	options->keepalive_ms = ms == SRP_KEEPALIVE_AUTO ? SRP_KEEPALIVE_MS : ms;
	options->keepalive_under_io = ms && ms != SRP_KEEPALIVE_AUTO;
}

static inline const char *srp_fence_name(enum srp_write_fence fence)
{
	if (fence == SRP_FENCE_OVERLAP)
		return "overlap";
	return fence == SRP_FENCE_NONE ? "none" : "ordered";
}

int srp_parse_setting(const char *name, void *value, char *text, char message[SRP_MESSAGE_LEN]);
int srp_print_setting(const char *name, const void *value, char *text, size_t size);
bool srp_parse_timeout(int *seconds, const char *text);
int srp_parse_options(struct srp_options *options, char *text, const struct srp_params *params,
		      struct net *net, char message[SRP_MESSAGE_LEN]);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/*
 * General services: answering and sending GMPs on QP1 (ib_gsi), and the QP pool (ib_gsi_pool).
 * Every function here may sleep. What was created on a device must be
 * destroyed before the caller's &ib_client.remove returns.
 */
#ifndef IB_GSI_H
#define IB_GSI_H

#include <rdma/ib_class_port_info.h>

/* Requests that a service holds, from arrival until the reply has left. */
#define IB_GSI_MAX_PENDING	256
/* Redirects that one call follows. */
#define IB_GSI_MAX_REDIRECTS	4
/* QPs in one pool. */
#define IB_GSI_POOL_MAX_QPS	128

struct ib_gsi_service;
struct ib_gsi_client;
struct ib_gsi_pool;

/**
 * struct ib_gsi_request - what a handler is told
 * @data: the attribute as the requester sent it; untrusted
 * @size: the size of @data and of the reply's attribute, which depends on the class
 * @attr_mod: the attribute modifier
 * @pkey: our own P_Key for the partition in which the request came
 * @slid: the requester's LID
 */
struct ib_gsi_request {
	const void *data;
	size_t size;
	u32 attr_mod;
	u16 pkey;
	u16 slid;
};

/**
 * struct ib_gsi_handler - how a service answers one method on one attribute
 * @method: a request's method, such as %IB_MGMT_METHOD_GET
 * @attr_id: the attribute
 * @handle: fills in the reply's attribute, which starts zeroed, and returns the
 *	MAD status in host byte order. It may sleep, and may run on several CPUs at once.
 */
struct ib_gsi_handler {
	u8 method;
	u16 attr_id;
	u16 (*handle)(void *context, const struct ib_gsi_request *request, void *reply);
};

/**
 * struct ib_gsi_class - a management class
 * @mgmt_class: its number
 * @version: its version
 * @oui: the vendor, for classes 0x30 to 0x4f
 * @resp_time: for ClassPortInfo: a handler takes at most 4.096 us * 2^@resp_time
 * @handlers: a service's handlers; a client needs none
 * @handler_count: how many there are
 */
struct ib_gsi_class {
	u8 mgmt_class;
	u8 version;
	u8 oui[3];
	u8 resp_time;
	const struct ib_gsi_handler *handlers;
	unsigned int handler_count;
};

/**
 * struct ib_gsi_stats - what became of a service's requests, on QP1 and on its pool
 * @received: all of them
 * @replied: the reply was sent
 * @overrun: dropped, because %IB_GSI_MAX_PENDING were waiting
 * @pkey_changed: the reply was dropped, because its P_Key index had changed partition
 * @failed: dropped for lack of memory, or by the device
 */
struct ib_gsi_stats {
	u64 received;
	u64 replied;
	u64 overrun;
	u64 pkey_changed;
	u64 failed;
};

struct ib_gsi_service *ib_gsi_register_service(struct ib_device *device, u32 port,
					       const struct ib_gsi_class *class, void *context);
void ib_gsi_unregister_service(struct ib_gsi_service *service);
void ib_gsi_read_stats(struct ib_gsi_service *service, struct ib_gsi_stats *stats);

/**
 * struct ib_gsi_query - one request and its response
 * @to: the destination; with no LID, ib_gsi_find_path() completes it. On return,
 *	where the last request went, which later calls can use to skip the redirects.
 * @global: send a GRH even within the subnet
 * @class: the management class
 * @method: a method that has a response
 * @attr_id: the attribute
 * @attr_mod: the attribute modifier
 * @request: the attribute to send, or NULL for zeroes
 * @response: where to put the attribute received, or NULL
 * @size: the size of @request and @response
 * @timeout_ms: how long to wait for each response, and after a Busy
 * @retries: how often to send again after silence, and how often after a Busy
 * @status: on return, the status of the last response
 */
struct ib_gsi_query {
	struct ib_redirect to;
	bool global;
	const struct ib_gsi_class *class;
	u8 method;
	u16 attr_id;
	u32 attr_mod;
	const void *request;
	void *response;
	size_t size;
	unsigned int timeout_ms;
	u8 retries;
	u16 status;
};

struct ib_gsi_client *ib_gsi_create_client(struct ib_device *device, u32 port);
void ib_gsi_cancel_client(struct ib_gsi_client *client);
void ib_gsi_destroy_client(struct ib_gsi_client *client);
int ib_gsi_find_path(struct ib_gsi_client *client, struct ib_redirect *to, unsigned int timeout_ms);
int ib_gsi_call(struct ib_gsi_client *client, struct ib_gsi_query *call);

/**
 * struct ib_gsi_origin - where a MAD that reached a pool came from
 * @wc: its completion, with the sender's LID, SL and QPN
 * @grh: its GRH, if @wc says that it had one
 * @qpn: the pool's QP that received it
 * @pkey: that QP's P_Key
 *
 * A plain value: copy it to answer later.
 */
struct ib_gsi_origin {
	struct ib_wc wc;
	struct ib_grh grh;
	u32 qpn;
	u16 pkey;
};

typedef void (*ib_gsi_pool_handler)(void *context, const struct ib_gsi_origin *origin,
				    const struct ib_mad *mad);

struct ib_gsi_pool *ib_gsi_create_pool(struct ib_device *device, u32 port,
				       ib_gsi_pool_handler handler, void *context);
struct ib_gsi_pool *ib_gsi_create_service_pool(struct ib_gsi_service *service);
void ib_gsi_destroy_pool(struct ib_gsi_pool *pool);
int ib_gsi_pool_add_qp(struct ib_gsi_pool *pool, u16 pkey);
int ib_gsi_pool_locate(struct ib_gsi_pool *pool, u16 pkey, struct ib_redirect *to);
int ib_gsi_pool_reply(struct ib_gsi_pool *pool, const struct ib_gsi_origin *origin,
		      const struct ib_mad *mad);

#endif

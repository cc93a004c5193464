// SPDX-License-Identifier: GPL-2.0
/*
 * Many initiators that send their first REQ at once, and want no connection.
 * Three parameters show what came back, and how soon.
 */
#include <linux/module.h>
#include <rdma/ib_cache.h>
#include <rdma/ib_cm.h>
#include <rdma_compat.h>
#include <scsi/srp.h>

static char *device_name = "";
module_param_named(device, device_name, charp, 0444);
MODULE_PARM_DESC(device, "The initiators' HCA");
static unsigned long long guid, service;
module_param(guid, ullong, 0444);
MODULE_PARM_DESC(guid, "The portal's port GUID");
module_param(service, ullong, 0444);
MODULE_PARM_DESC(service, "The service ID, and both halves of the target port ID");
static unsigned int lid, count;
module_param(lid, uint, 0444);
MODULE_PARM_DESC(lid, "The portal's LID");
module_param(count, uint, 0444);
MODULE_PARM_DESC(count, "How many initiators");

/* Guards the results, and each login's @heard. */
static DEFINE_MUTEX(lock);
static unsigned int redirected, mras, slowest_ms;
module_param(redirected, uint, 0444);
MODULE_PARM_DESC(redirected, "Shows how many got a REJ 24");
module_param(mras, uint, 0444);
MODULE_PARM_DESC(mras, "Shows how many got an MRA");
module_param(slowest_ms, uint, 0444);
MODULE_PARM_DESC(slowest_ms, "Shows the longest wait for an answer or an MRA");

struct login {
	struct ib_cm_id *id;
	bool heard;
};

static struct login *logins;
static ktime_t started;

static int cm_event(struct ib_cm_id *id, const struct ib_cm_event *event)
{
	struct login *login = id->context;

	guard(mutex)(&lock);
	if (!login->heard)
		slowest_ms = ktime_ms_delta(ktime_get(), started);
	login->heard = true;
	mras += event->event == IB_CM_MRA_RECEIVED;
	redirected += event->event == IB_CM_REJ_RECEIVED &&
		      event->param.rej_rcvd.reason == IB_CM_REJ_PORT_CM_REDIRECT;
	return 0;
}

static int send_request(struct ib_device *device, struct sa_path_rec *path, unsigned int index)
{
	struct srp_login_req request = { .opcode = SRP_LOGIN_REQ };
	struct ib_cm_req_param param = {
		.primary_path = path,
		.service_id = cpu_to_be64(service),
		.qp_num = 0x800000 + index,
		.qp_type = IB_QPT_RC,
		.private_data = &request,
		.private_data_len = sizeof(request),
		.remote_cm_response_timeout = 20,
		.local_cm_response_timeout = 20,
		.max_cm_retries = 15,
	};
	struct ib_cm_id *id = ib_create_cm_id(device, cm_event, &logins[index]);

	if (IS_ERR(id))
		return PTR_ERR(id);
	logins[index].id = id;
	put_unaligned_be64(index, request.initiator_port_id);
	put_unaligned_be64(service, request.target_port_id);
	put_unaligned_be64(service, request.target_port_id + 8);
	return ib_send_cm_req(id, &param);
}

static int flood(struct ib_device *device)
{
	struct sa_path_rec path = {
		.rec_type = SA_PATH_REC_TYPE_IB,
		.ib.dlid = cpu_to_be16(lid),
		.pkey = cpu_to_be16(IB_DEFAULT_PKEY_FULL),
		.mtu = IB_MTU_2048,
	};
	struct ib_port_attr port;
	unsigned int i;
	int err;

	err = ib_query_port(device, 1, &port) ?: rdma_query_gid(device, 1, 0, &path.sgid);
	if (err)
		return err;
	path.ib.slid = cpu_to_be16(port.lid);
	path.dgid.global.subnet_prefix = path.sgid.global.subnet_prefix;
	path.dgid.global.interface_id = cpu_to_be64(guid);
	started = ktime_get();
	for (i = 0; i < count && !err; i++)
		err = send_request(device, &path, i);
	return err;
}

static void remove_device(struct ib_device *device, void *unused)
{
	unsigned int i;

	for (i = 0; i < count && logins[i].id; i++)
		ib_destroy_cm_id(logins[i].id);
	kvfree(logins);
}

static int add_device(struct ib_device *device)
{
	int err;

	if (strcmp(dev_name(&device->dev), device_name))
		return -ENODEV;
	logins = kvcalloc(count, sizeof(*logins), GFP_KERNEL);
	if (!logins)
		return -ENOMEM;
	err = flood(device);
	if (err)
		remove_device(device, NULL);
	return err;
}

static struct ib_client client = {
	.name = "login_flood",
	.add = add_device,
	.remove = remove_device,
};

static int __init flood_init(void)
{
	return ib_register_client(&client);
}

static void __exit flood_exit(void)
{
	ib_unregister_client(&client);
}

module_init(flood_init);
module_exit(flood_exit);

MODULE_DESCRIPTION("Test peer: many SRP logins at once");
MODULE_LICENSE("GPL");

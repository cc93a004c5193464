// SPDX-License-Identifier: GPL-2.0
/*
 * Both ends of a general service, driven through debugfs. Write
 * "COMMAND NAME=NUMBER..." to gsi_peer/control; see commands[] and struct args.
 */
#include <linux/debugfs.h>
#include <linux/module.h>
#include <rdma/ib_cache.h>
#include <rdma/ib_gsi.h>
#include <rdma_compat.h>

#define MAX_HCAS	32
#define TEST_CLASS	0x3a
#define TEST_OUI	{ 0x06, 0x51, 0x00 }

enum {
	ATTR_WHO = 0x20,	/* answers with the P_Key and LID that the handler was told */
	ATTR_HOLD,		/* the same, after the command "release" */
	ATTR_BUSY,		/* Busy, as many times as the modifier says */
	ATTR_REDIRECT,		/* redirects to the place given to "serve", if any */
};

struct args {
	u64 hca, lid, guid, pkey, qpn, qkey, sl, grh;
	u64 class, version, method, attr, mod, timeout, retries, count;
};

struct hca {
	struct ib_device *device;
	struct ib_gsi_client *client;
	struct ib_mad_agent *raw;
	struct ib_mad_agent *naive;
	struct ib_gsi_service *service;
	struct ib_gsi_pool *pool;
	struct ib_redirect redirect;
	atomic_t busy_count;
};

/* Tests take care not to stop a thing while another command is using it. */
static struct hca hcas[MAX_HCAS];
static DECLARE_COMPLETION(released);
static atomic_t held;
static char result[160];
static struct dentry *debug_dir;

static u16 get_who(void *context, const struct ib_gsi_request *request, void *reply)
{
	put_unaligned_be16(request->pkey, reply);
	put_unaligned_be16(request->slid, reply + 2);
	return 0;
}

static u16 get_hold(void *context, const struct ib_gsi_request *request, void *reply)
{
	atomic_inc(&held);
	wait_for_completion(&released);
	atomic_dec(&held);
	return get_who(context, request, reply);
}

static u16 get_busy(void *context, const struct ib_gsi_request *request, void *reply)
{
	struct hca *hca = context;

	return atomic_inc_return(&hca->busy_count) <= request->attr_mod ?
	       IB_MGMT_MAD_STATUS_BUSY : 0;
}

static u16 get_redirect(void *context, const struct ib_gsi_request *request, void *reply)
{
	struct hca *hca = context;

	if (!hca->redirect.qpn && !hca->redirect.pkey)
		return get_who(context, request, reply);
	ib_redirect_encode(reply, &hca->redirect);
	return IB_MGMT_MAD_STATUS_REDIRECT_REQD;
}

static const struct ib_gsi_handler handlers[] = {
	{ IB_MGMT_METHOD_GET, ATTR_WHO, get_who },
	{ IB_MGMT_METHOD_GET, ATTR_HOLD, get_hold },
	{ IB_MGMT_METHOD_GET, ATTR_BUSY, get_busy },
	{ IB_MGMT_METHOD_GET, ATTR_REDIRECT, get_redirect },
};

static const struct ib_gsi_class test_class = {
	.mgmt_class = TEST_CLASS,
	.version = 1,
	.oui = TEST_OUI,
	.handlers = handlers,
	.handler_count = ARRAY_SIZE(handlers),
};

static struct ib_redirect destination(const struct args *args)
{
	return (struct ib_redirect) {
		.gid.global.subnet_prefix = cpu_to_be64(args->guid ? 0xfe80ULL << 48 : 0),
		.gid.global.interface_id = cpu_to_be64(args->guid),
		.lid = args->lid,
		.pkey = args->pkey,
		.qpn = args->qpn,
		.qkey = args->qkey,
		.sl = args->sl,
	};
}

static int do_serve(struct hca *hca, const struct args *args)
{
	struct ib_gsi_service *service;

	service = ib_gsi_register_service(hca->device, 1, &test_class, hca);
	if (IS_ERR(service))
		return PTR_ERR(service);
	hca->service = service;
	hca->redirect = args->lid || args->guid ? destination(args) : (struct ib_redirect) {};
	atomic_set(&hca->busy_count, 0);
	return 0;
}

static int do_pool(struct hca *hca, const struct args *args)
{
	struct ib_gsi_pool *pool = hca->pool;
	int qpn;

	if (!hca->service)
		return -ENOENT;
	pool = pool ?: ib_gsi_create_service_pool(hca->service);
	if (IS_ERR(pool))
		return PTR_ERR(pool);
	hca->pool = pool;
	qpn = ib_gsi_pool_add_qp(pool, args->pkey);
	snprintf(result, sizeof(result), "%d", qpn);
	return min(qpn, 0);
}

static void break_qp(void *context, const struct ib_gsi_origin *origin, const struct ib_mad *mad)
{
	ib_modify_qp(origin->wc.qp, &(struct ib_qp_attr) { .qp_state = IB_QPS_ERR }, IB_QP_STATE);
}

/* Have "pool" add QPs that the first MAD puts into the error state. */
static int do_fragile(struct hca *hca, const struct args *args)
{
	struct ib_gsi_pool *pool;

	if (hca->pool)
		return -EBUSY;
	pool = ib_gsi_create_pool(hca->device, 1, break_qp, NULL);
	if (!IS_ERR(pool))
		hca->pool = pool;
	return PTR_ERR_OR_ZERO(pool);
}

static int do_locate(struct hca *hca, const struct args *args)
{
	struct ib_redirect to;

	if (!hca->pool)
		return -ENOENT;
	snprintf(result, sizeof(result), "%d",
		 ib_gsi_pool_locate(hca->pool, args->pkey, &to) ?: (int)to.qpn);
	return 0;
}

static int do_unpool(struct hca *hca, const struct args *args)
{
	if (hca->pool)
		ib_gsi_destroy_pool(hca->pool);
	hca->pool = NULL;
	return 0;
}

static int do_stats(struct hca *hca, const struct args *args)
{
	struct ib_gsi_stats stats;

	if (!hca->service)
		return -ENOENT;
	ib_gsi_read_stats(hca->service, &stats);
	snprintf(result, sizeof(result),
		 "received=%llu replied=%llu overrun=%llu pkey_changed=%llu failed=%llu",
		 stats.received, stats.replied, stats.overrun, stats.pkey_changed, stats.failed);
	return 0;
}

/* Not %pe, which gives numbers on a kernel without CONFIG_SYMBOLIC_ERRNAME. */
static const char *error_name(int err)
{
	static const char *const names[] = {
		[EBUSY] = "EBUSY", [ECANCELED] = "ECANCELED", [EHOSTUNREACH] = "EHOSTUNREACH",
		[ELOOP] = "ELOOP", [ENOKEY] = "ENOKEY", [EPROTO] = "EPROTO",
		[EREMOTEIO] = "EREMOTEIO", [ETIMEDOUT] = "ETIMEDOUT",
	};

	return -err < ARRAY_SIZE(names) && names[-err] ? names[-err] : "unexpected";
}

static int do_call(struct hca *hca, const struct args *args)
{
	struct ib_gsi_class class = { .mgmt_class = args->class, .version = args->version };
	u8 data[8] = {};
	struct ib_gsi_query call = {
		.to = destination(args),
		.global = args->grh,
		.class = &class,
		.method = args->method,
		.attr_id = args->attr,
		.attr_mod = args->mod,
		.response = data,
		.size = sizeof(data),
		.timeout_ms = args->timeout,
		.retries = args->retries,
	};
	int err;

	if (args->class == TEST_CLASS)
		memcpy(class.oui, test_class.oui, sizeof(class.oui));
	err = ib_gsi_call(hca->client, &call);
	if (err)
		snprintf(result, sizeof(result), "-%s status=0x%04x errno=%d", error_name(err),
			 call.status, -err);
	else
		snprintf(result, sizeof(result), "ok lid=%u qpn=%u data=%8phN", call.to.lid,
			 call.to.qpn, data);
	return 0;
}

static int do_cancel(struct hca *hca, const struct args *args)
{
	ib_gsi_cancel_client(hca->client);
	return 0;
}

static int do_release(struct hca *hca, const struct args *args)
{
	complete_all(&released);
	return 0;
}

static void raw_sent(struct ib_mad_agent *agent, struct ib_mad_send_wc *wc)
{
	rdma_destroy_ah(wc->send_buf->ah, RDMA_DESTROY_AH_SLEEPABLE);
	ib_free_send_mad(wc->send_buf);
}

/* Takes over @ah. */
static int send_raw(struct ib_mad_agent *agent, struct ib_ah *ah, u32 qpn, u16 pkey_index,
		    const void *mad)
{
	struct ib_mad_send_buf *buf;
	int err;

	if (IS_ERR(ah))
		return PTR_ERR(ah);
	buf = ib_create_send_mad(agent, qpn, pkey_index, 0, IB_MGMT_MAD_HDR, IB_MGMT_MAD_DATA,
				 GFP_KERNEL, IB_MGMT_BASE_VERSION);
	if (IS_ERR(buf)) {
		rdma_destroy_ah(ah, RDMA_DESTROY_AH_SLEEPABLE);
		return PTR_ERR(buf);
	}
	memcpy(buf->mad, mad, sizeof(struct ib_mad));
	buf->ah = ah;
	err = ib_post_send_mad(buf, NULL);
	if (err)
		raw_sent(agent, &(struct ib_mad_send_wc) { .send_buf = buf });
	return err;
}

/* Send MADs past ib_gsi, and wait for nothing. Their TIDs count up from the modifier. */
static int do_send(struct hca *hca, const struct args *args)
{
	struct rdma_ah_attr to = { .type = RDMA_AH_ATTR_TYPE_IB, .port_num = 1 };
	struct ib_vendor_mad mad = {
		.mad_hdr.base_version = IB_MGMT_BASE_VERSION,
		.mad_hdr.mgmt_class = args->class,
		.mad_hdr.class_version = args->version,
		.mad_hdr.method = args->method,
		.mad_hdr.attr_id = cpu_to_be16(args->attr),
		.oui = TEST_OUI,
	};
	u16 index;
	int i, err;

	rdma_ah_set_dlid(&to, args->lid);
	err = ib_find_cached_pkey(hca->device, 1, args->pkey, &index);
	for (i = 0; i < args->count && !err; i++) {
		mad.mad_hdr.tid = cpu_to_be64(args->mod + i);
		err = send_raw(hca->raw,
			       rdma_create_ah(hca->raw->qp->pd, &to, RDMA_CREATE_AH_SLEEPABLE),
			       args->qpn, index, &mad);
	}
	return err;
}

/* The mistake that ib_gsi rules out: always answering on P_Key index 0. */
static void naive_received(struct ib_mad_agent *agent, struct ib_mad_send_buf *unused,
			   struct ib_mad_recv_wc *received)
{
	struct ib_mad_recv_buf *buf = &received->recv_buf;

	buf->mad->mad_hdr.method = IB_MGMT_METHOD_GET_RESP;
	send_raw(agent, ib_create_ah_from_wc(agent->qp->pd, received->wc, buf->grh, 1),
		 received->wc->src_qp, 0, buf->mad);
	ib_free_recv_mad(received);
}

static int do_naive(struct hca *hca, const struct args *args)
{
	struct ib_mad_reg_req wanted = {
		.mgmt_class = TEST_CLASS,
		.mgmt_class_version = 1,
		.oui = TEST_OUI,
		.method_mask = { BIT(IB_MGMT_METHOD_GET) },
	};
	struct ib_mad_agent *agent;

	agent = ib_register_mad_agent(hca->device, 1, IB_QPT_GSI, &wanted, 0, raw_sent,
				      naive_received, NULL, 0);
	if (IS_ERR(agent))
		return PTR_ERR(agent);
	hca->naive = agent;
	return 0;
}

static void stop_all(struct hca *hca)
{
	complete_all(&released);
	do_unpool(hca, NULL);
	if (hca->service)
		ib_gsi_unregister_service(hca->service);
	if (hca->naive)
		ib_unregister_mad_agent(hca->naive);
	if (!IS_ERR_OR_NULL(hca->raw))
		ib_unregister_mad_agent(hca->raw);
	if (!IS_ERR_OR_NULL(hca->client))
		ib_gsi_destroy_client(hca->client);
	*hca = (struct hca) {};
	reinit_completion(&released);
}

static int start(struct hca *hca, struct ib_device *device)
{
	int err;

	hca->device = device;
	hca->client = ib_gsi_create_client(device, 1);
	hca->raw = ib_register_mad_agent(device, 1, IB_QPT_GSI, NULL, 0, raw_sent, NULL, NULL, 0);
	err = PTR_ERR_OR_ZERO(hca->client) ?: PTR_ERR_OR_ZERO(hca->raw);
	if (err)
		stop_all(hca);
	return err;
}

static int do_reset(struct hca *hca, const struct args *args)
{
	struct ib_device *device = hca->device;

	stop_all(hca);
	return start(hca, device);
}

static const struct {
	const char *name;
	int (*run)(struct hca *hca, const struct args *args);
} commands[] = {
	{ "serve", do_serve }, { "naive", do_naive }, { "pool", do_pool }, { "unpool", do_unpool },
	{ "stats", do_stats }, { "release", do_release }, { "reset", do_reset },
	{ "call", do_call }, { "cancel", do_cancel }, { "send", do_send },
	{ "fragile", do_fragile }, { "locate", do_locate },
};

static int parse_argument(struct args *args, char *word)
{
#define ARG(name) { #name, offsetof(struct args, name) }
	static const struct {
		const char *name;
		size_t offset;
	} known[] = {
		ARG(hca), ARG(lid), ARG(guid), ARG(pkey), ARG(qpn), ARG(qkey), ARG(sl), ARG(grh),
		ARG(class), ARG(version), ARG(method), ARG(attr), ARG(mod), ARG(timeout),
		ARG(retries), ARG(count),
	};
	const char *name = strsep(&word, "=");
	unsigned int i;

	for (i = 0; word && i < ARRAY_SIZE(known); i++)
		if (!strcmp(name, known[i].name))
			return kstrtou64(word, 0, (void *)args + known[i].offset);
	return -EINVAL;
}

static int run_command(char *line)
{
	struct args args = {
		.pkey = IB_DEFAULT_PKEY_FULL, .qpn = 1, .class = TEST_CLASS, .version = 1,
		.method = IB_MGMT_METHOD_GET, .attr = ATTR_WHO, .timeout = 5000, .count = 1,
	};
	const char *name = strsep(&line, " ");
	unsigned int i;

	while (line)
		if (parse_argument(&args, strsep(&line, " ")))
			return -EINVAL;
	if (args.hca >= MAX_HCAS || !hcas[args.hca].device)
		return -ENODEV;
	for (i = 0; i < ARRAY_SIZE(commands); i++)
		if (!strcmp(name, commands[i].name))
			return commands[i].run(&hcas[args.hca], &args);
	return -EINVAL;
}

static ssize_t control_write(struct file *file, const char __user *text, size_t size, loff_t *pos)
{
	char line[200] = {};

	if (size >= sizeof(line))
		return -E2BIG;
	if (copy_from_user(line, text, size))
		return -EFAULT;
	return run_command(strim(line)) ?: size;
}

static const struct file_operations control_fops = { .owner = THIS_MODULE, .write = control_write };

static int result_show(struct seq_file *file, void *unused)
{
	seq_printf(file, "%s\n", result);
	return 0;
}
DEFINE_SHOW_ATTRIBUTE(result);

static struct ib_client client;

static int add_device(struct ib_device *device)
{
	unsigned int index;

	if (sscanf(dev_name(&device->dev), "softib%u", &index) != 1 || index >= MAX_HCAS)
		return -EOPNOTSUPP;
	ib_set_client_data(device, &client, &hcas[index]);
	return start(&hcas[index], device);
}

static void remove_device(struct ib_device *device, void *hca)
{
	stop_all(hca);
}

static struct ib_client client = { .name = "gsi_peer", .add = add_device, .remove = remove_device };

static int __init peer_init(void)
{
	int err = ib_register_client(&client);

	if (err)
		return err;
	debug_dir = debugfs_create_dir(KBUILD_MODNAME, NULL);
	debugfs_create_file("control", 0200, debug_dir, NULL, &control_fops);
	debugfs_create_file("result", 0400, debug_dir, NULL, &result_fops);
	debugfs_create_atomic_t("held", 0400, debug_dir, &held);
	return 0;
}

static void __exit peer_exit(void)
{
	debugfs_remove_recursive(debug_dir);
	ib_unregister_client(&client);
}

module_init(peer_init);
module_exit(peer_exit);

MODULE_DESCRIPTION("Test peer: both ends of a general service");
MODULE_LICENSE("GPL");

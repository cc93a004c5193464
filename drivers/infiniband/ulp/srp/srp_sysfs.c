// SPDX-License-Identifier: GPL-2.0
/* The files of /sys/class/scsi_host/hostN. See Documentation/ABI. */
#include "srp_port.h"
#include "srp_target.h"

static struct srp_target *to_target(struct device *dev)
{
	return shost_priv(class_to_shost(dev));
}

/* The arguments may use @target. An RDMA CM host has no value for those that are @ib_cm_only. */
#define SHOW(name, ib_cm_only, format, ...)						\
static ssize_t name##_show(struct device *dev, struct device_attribute *attr, char *buf) \
{											\
	struct srp_target *target = to_target(dev);					\
											\
	guard(spinlock_irqsave)(&target->lock);						\
	return (ib_cm_only) && srp_uses_rdma_cm(&target->options) ? -ENOENT :		\
	       sysfs_emit(buf, format "\n", __VA_ARGS__);				\
}											\
static DEVICE_ATTR_RO(name)

static int fewest_credits(struct srp_target *target)
{
	struct srp_session *session;
	int fewest = INT_MAX;
	unsigned int i;

	guard(rcu)();
	session = rcu_dereference(target->session);
	if (!session)
		return 0;
	for (i = 0; i < session->count; i++)
		fewest = min(fewest, READ_ONCE(session->channels[i]->credits.count));
	return fewest;
}

/* What the user wrote. srp_daemon matches on these, so a redirect changes none. */
SHOW(id_ext, false, "0x%016llx", target->options.id_ext);
SHOW(ioc_guid, false, "0x%016llx", target->options.ioc_guid);
SHOW(initiator_ext, false, "0x%016llx", target->options.initiator_ext);
SHOW(service_id, true, "0x%016llx", target->options.service_id);
SHOW(pkey, true, "0x%04llx", target->options.pkey);
SHOW(orig_dgid, true, "%pI6", &target->options.dgid);
SHOW(comp_vector, false, "%u", target->options.comp_vector);
SHOW(tl_retry_count, false, "%u", target->options.tl_retry_count);
SHOW(cmd_sg_entries, false, "%u", target->options.cmd_sg_entries);
SHOW(allow_ext_sg, false, "%s", target->options.allow_ext_sg ? "true" : "false");
SHOW(ack_timeout_ms, false, "%u", target->options.ack_timeout_ms);
SHOW(keepalive_ms, false, "%u", target->options.keepalive_ms);

SHOW(sgid, false, "%pI6", &target->sgid);
SHOW(local_ib_device, false, "%s", dev_name(&target->port->device->dev));
SHOW(local_ib_port, false, "%u", target->port->num);

/* What came of it. */
SHOW(login_state, false, "%s", srp_state_name(target->state));
SHOW(dgid, true, "%pI6", &target->last_good.gid);
SHOW(dlid, true, "%u", target->last_good.lid);
SHOW(path_pkey, true, "0x%04x", target->last_good.pkey);
SHOW(cm_qpn, true, "%u", target->last_good.qpn);
SHOW(redirect_chain, false, "%s", target->chain);
SHOW(last_error, false, "%s", target->last_error);
SHOW(ch_count, false, "%u", target->channel_count - target->polled_count);
SHOW(poll_queues, false, "%u", target->polled_count);
SHOW(req_lim, false, "%d", fewest_credits(target));
SHOW(zero_req_lim, false, "%u", atomic_read(&target->count.credit_stalls));
SHOW(logins, false, "%u", atomic_read(&target->count.logins));
SHOW(redirects, false, "%u", atomic_read(&target->count.redirects));
SHOW(reconnects, false, "%u", atomic_read(&target->count.reconnects));
SHOW(aborts, false, "%u", atomic_read(&target->count.aborts));

static struct attribute *srp_host_attrs[] = {
	&dev_attr_aborts.attr,
	&dev_attr_ack_timeout_ms.attr,
	&dev_attr_allow_ext_sg.attr,
	&dev_attr_ch_count.attr,
	&dev_attr_cm_qpn.attr,
	&dev_attr_cmd_sg_entries.attr,
	&dev_attr_comp_vector.attr,
	&dev_attr_dgid.attr,
	&dev_attr_dlid.attr,
	&dev_attr_id_ext.attr,
	&dev_attr_initiator_ext.attr,
	&dev_attr_ioc_guid.attr,
	&dev_attr_keepalive_ms.attr,
	&dev_attr_last_error.attr,
	&dev_attr_local_ib_device.attr,
	&dev_attr_local_ib_port.attr,
	&dev_attr_login_state.attr,
	&dev_attr_logins.attr,
	&dev_attr_orig_dgid.attr,
	&dev_attr_path_pkey.attr,
	&dev_attr_pkey.attr,
	&dev_attr_poll_queues.attr,
	&dev_attr_reconnects.attr,
	&dev_attr_redirect_chain.attr,
	&dev_attr_redirects.attr,
	&dev_attr_req_lim.attr,
	&dev_attr_service_id.attr,
	&dev_attr_sgid.attr,
	&dev_attr_tl_retry_count.attr,
	&dev_attr_zero_req_lim.attr,
	NULL
};

static const struct attribute_group srp_host_group = {
	.attrs = srp_host_attrs,
};

const struct attribute_group *srp_host_groups[] = {
	&srp_host_group,
	NULL
};

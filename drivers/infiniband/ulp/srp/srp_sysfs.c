// SPDX-License-Identifier: GPL-2.0
#include <rdma/ib_cache.h>
#include <rdma/ib_text.h>

#include "srp_sysfs.h"
#include "srp_target.h"
#include "srp_unit.h"

static struct srp_target *to_target(struct device *dev)
{
	return shost_priv(class_to_shost(dev));
}

/* An RDMA CM host has no value for those that are @ib_cm_only. */
static bool lacks(struct device *dev, bool ib_cm_only)
{
	return ib_cm_only && srp_uses_rdma_cm(&srp_target_config(to_target(dev))->options);
}

/* The arguments may use @config. */
#define SHOW_CONFIG(name, ib_cm_only, format, ...)					\
static ssize_t name##_show(struct device *dev, struct device_attribute *attr, char *buf) \
{											\
	const struct srp_target_config *config = srp_target_config(to_target(dev));	\
											\
	return lacks(dev, ib_cm_only) ? -ENOENT : sysfs_emit(buf, format "\n", __VA_ARGS__); \
}											\
static DEVICE_ATTR_RO(name)

static struct srp_target_status *take_status(struct device *dev)
{
	struct srp_target_status *status = kmalloc(sizeof(*status), GFP_KERNEL);

	if (status)
		srp_target_status(to_target(dev), status);
	return status;
}

/* The arguments may use @status. */
#define SHOW_STATUS(name, ib_cm_only, format, ...)					\
static ssize_t name##_show(struct device *dev, struct device_attribute *attr, char *buf) \
{											\
	struct srp_target_status *status __free(kfree) = take_status(dev);		\
											\
	return lacks(dev, ib_cm_only) ? -ENOENT :					\
	       status ? sysfs_emit(buf, format "\n", __VA_ARGS__) : -ENOMEM;		\
}											\
static DEVICE_ATTR_RO(name)

/* What the user wrote. srp_daemon matches on these, so a redirect changes none. */
SHOW_CONFIG(id_ext, false, "0x%016llx", config->options.id_ext);
SHOW_CONFIG(ioc_guid, false, "0x%016llx", config->options.ioc_guid);
SHOW_CONFIG(initiator_ext, false, "0x%016llx", config->options.initiator_ext);
SHOW_CONFIG(service_id, true, "0x%016llx", config->options.service_id);
SHOW_CONFIG(pkey, true, "0x%04llx", config->options.pkey);
SHOW_CONFIG(orig_dgid, true, "%pI6", &config->options.dgid);
SHOW_CONFIG(comp_vector, false, "%u", config->options.comp_vector);
SHOW_CONFIG(tl_retry_count, false, "%u", config->options.tl_retry_count);
SHOW_CONFIG(cmd_sg_entries, false, "%u", config->options.cmd_sg_entries);
SHOW_CONFIG(allow_ext_sg, false, "%s", config->options.allow_ext_sg ? "true" : "false");
SHOW_CONFIG(ack_timeout_ms, false, "%u", config->options.ack_timeout_ms);
SHOW_CONFIG(keepalive_ms, false, "%u", config->options.keepalive_ms);
SHOW_CONFIG(write_grace_ms, false, "%u", config->options.write_grace_ms);
SHOW_CONFIG(write_fence, false, "%s", srp_fence_name(config->options.write_fence));

SHOW_CONFIG(local_ib_device, false, "%s", dev_name(&config->device->dev));
SHOW_CONFIG(local_ib_port, false, "%u", config->port);

/* The SM can change the subnet prefix at any time. */
static ssize_t sgid_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	const struct srp_target_config *config = srp_target_config(to_target(dev));
	union ib_gid gid;

	if (rdma_query_gid(config->device, config->port, 0, &gid))
		gid = config->sgid;
	return sysfs_emit(buf, "%pI6\n", &gid);
}
static DEVICE_ATTR_RO(sgid);

static ssize_t standby_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	const struct srp_standbys *standby = &srp_target_config(to_target(dev))->options.standby;
	unsigned int i;
	int len = 0;

	for (i = 0; i < standby->count; i++)
		len += sysfs_emit_at(buf, len, "%s%pI6", i ? "+" : "", &standby->gids[i]);
	return len + sysfs_emit_at(buf, len, "\n");
}
static DEVICE_ATTR_RO(standby);

/* What came of it. */
SHOW_STATUS(login_state, false, "%s", srp_state_name(status->state));
SHOW_STATUS(dgid, true, "%pI6", &status->last_good.gid);
SHOW_STATUS(dlid, true, "%u", status->last_good.lid);
SHOW_STATUS(path_pkey, true, "0x%04x", status->last_good.pkey);
SHOW_STATUS(cm_qpn, true, "%u", status->last_good.qpn);
SHOW_STATUS(redirect_chain, false, "%s", status->chain);
SHOW_STATUS(last_error, false, "%s", status->last_error);
SHOW_STATUS(ch_count, false, "%u", status->channels - status->polled);
SHOW_STATUS(poll_queues, false, "%u", status->polled);
SHOW_STATUS(req_lim, false, "%d", status->credits);
SHOW_STATUS(zero_req_lim, false, "%u", status->credit_stalls);
SHOW_STATUS(logins, false, "%u", status->logins);
SHOW_STATUS(redirects, false, "%u", status->redirects);
SHOW_STATUS(reconnects, false, "%u", status->reconnects);
SHOW_STATUS(aborts, false, "%u", status->aborts);
SHOW_STATUS(writes_held, false, "%u", status->writes_held);
SHOW_STATUS(writes_fenced, false, "%u", status->writes_fenced);

static ssize_t loss_history_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	return srp_losses_show(srp_target_losses(to_target(dev)), buf);
}
static DEVICE_ATTR_RO(loss_history);

static ssize_t outage_ms_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%llu\n", srp_losses_total_ms(srp_target_losses(to_target(dev))));
}
static DEVICE_ATTR_RO(outage_ms);

static ssize_t reconnect_store(struct device *dev, struct device_attribute *attr, const char *buf,
			       size_t count)
{
	char *text __free(kfree) = kmemdup_nul(buf, count, GFP_KERNEL);
	bool wanted;

	if (!text)
		return -ENOMEM;
	if (!ib_parse_bool(strim(text), &wanted) || !wanted)
		return -EINVAL;
	return srp_target_restart(to_target(dev)) ?: count;
}
static DEVICE_ATTR_WO(reconnect);

struct attribute *srp_host_attrs[] = {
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
	&dev_attr_loss_history.attr,
	&dev_attr_orig_dgid.attr,
	&dev_attr_outage_ms.attr,
	&dev_attr_path_pkey.attr,
	&dev_attr_pkey.attr,
	&dev_attr_poll_queues.attr,
	&dev_attr_reconnect.attr,
	&dev_attr_reconnects.attr,
	&dev_attr_redirect_chain.attr,
	&dev_attr_redirects.attr,
	&dev_attr_req_lim.attr,
	&dev_attr_service_id.attr,
	&dev_attr_sgid.attr,
	&dev_attr_standby.attr,
	&dev_attr_tl_retry_count.attr,
	&dev_attr_write_fence.attr,
	&dev_attr_write_grace_ms.attr,
	&dev_attr_writes_fenced.attr,
	&dev_attr_writes_held.attr,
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

static ssize_t srp_identity_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%s\n", srp_unit_state_name(to_scsi_device(dev)->hostdata));
}
static DEVICE_ATTR_RO(srp_identity);

static struct attribute *srp_device_attrs[] = {
	&dev_attr_srp_identity.attr,
	NULL
};

static const struct attribute_group srp_device_group = {
	.attrs = srp_device_attrs,
};

const struct attribute_group *srp_device_groups[] = {
	&srp_device_group,
	NULL
};

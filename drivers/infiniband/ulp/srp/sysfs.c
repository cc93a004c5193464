// SPDX-License-Identifier: GPL-2.0
/* The files of our SCSI hosts and devices. See Documentation/ABI. */
#include <rdma/ib_cache.h>
#include <rdma/ib_text.h>

#include "lu.h"

static struct srp_target *srp_dev_to_target(struct device *dev)
{
	return shost_priv(class_to_shost(dev));
}

/*
 * The arguments may use @target. An RDMA CM host has no value for a file that is @ib_cm_only.
 * is_visible() cannot hide those files: RHEL 9 takes a list of attributes, and not a group.
 */
#define SRP_ATTR(name, mode, store, ib_cm_only, format, ...)				\
static ssize_t name##_show(struct device *dev, struct device_attribute *attr, char *buf) \
{											\
	struct srp_target *target = srp_dev_to_target(dev);				\
											\
	guard(spinlock_irqsave)(&target->lock);						\
	return (ib_cm_only) && srp_uses_rdma_cm(&target->options) ? -ENOENT :		\
	       sysfs_emit(buf, format "\n", __VA_ARGS__);				\
}											\
static struct device_attribute dev_attr_##name = __ATTR(name, mode, name##_show, store)

#define SRP_SHOW(name, ...)	SRP_ATTR(name, 0444, NULL, __VA_ARGS__)
#define SRP_OPTION(name, ...)	SRP_ATTR(name, 0644, srp_option_store, false, __VA_ARGS__)

/* Change an option of a live host. A command that is held, or a login, keeps the old value. */
static ssize_t srp_option_store(struct device *dev, struct device_attribute *attr, const char *buf,
				size_t count)
{
	char *text __free(kfree) = kmemdup_nul(buf, count, GFP_KERNEL);
	struct srp_target *target = srp_dev_to_target(dev);
	struct srp_options *options = &target->options;
	const char *name = attr->attr.name;
	char message[SRP_MESSAGE_LEN];
	union {
		struct srp_standbys standby;
		u32 number;
	} value;
	int err;

	if (!text)
		return -ENOMEM;
	err = srp_parse_setting(name, &value, text, message);
	if (!err && !strcmp(name, "standby") && value.standby.count && srp_uses_rdma_cm(options)) {
		strscpy(message, "standby goes with dgid, not with dest", sizeof(message));
		err = -EINVAL;
	}
	if (err) {
		srp_log(KERN_ERR, &target->owner, "%s", message);
		return err;
	}
	scoped_guard(spinlock_irqsave, &target->lock) {
		if (!strcmp(name, "standby"))
			options->standby = value.standby;
		else if (!strcmp(name, "keepalive_ms"))
			srp_set_keepalive(options, value.number);
		else if (!strcmp(name, "write_fence"))
			WRITE_ONCE(options->write_fence, value.number);
		else
			WRITE_ONCE(options->write_grace_ms, value.number);
	}
	srp_requeue_unsent(target, NULL);
	srp_target_kick(target);
	return count;
}

/* What the user wrote. srp_daemon matches on these, so a redirect changes none. */
SRP_SHOW(id_ext, false, "0x%016llx", target->options.id_ext);
SRP_SHOW(ioc_guid, false, "0x%016llx", target->options.ioc_guid);
SRP_SHOW(initiator_ext, false, "0x%016llx", target->options.initiator_ext);
SRP_SHOW(service_id, true, "0x%016llx", target->options.service_id);
SRP_SHOW(pkey, true, "0x%04llx", target->options.pkey);
SRP_SHOW(orig_dgid, true, "%pI6", &target->options.dgid);
SRP_SHOW(comp_vector, false, "%u", target->options.comp_vector);
SRP_SHOW(tl_retry_count, false, "%u", target->options.tl_retry_count);
SRP_SHOW(cmd_sg_entries, false, "%u", target->options.cmd_sg_entries);
SRP_SHOW(allow_ext_sg, false, "%s", target->options.allow_ext_sg ? "true" : "false");
SRP_SHOW(ack_timeout_ms, false, "%u", target->options.ack_timeout_ms);
SRP_OPTION(keepalive_ms, "%u", target->options.keepalive_ms);
SRP_OPTION(write_grace_ms, "%u", target->options.write_grace_ms);
SRP_OPTION(write_fence, "%s", srp_fence_name(target->options.write_fence));

SRP_SHOW(local_ib_device, false, "%s", dev_name(&target->port->device->dev));
SRP_SHOW(local_ib_port, false, "%u", target->port->num);

/* The SM can change the subnet prefix at any time. */
static ssize_t sgid_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	const struct srp_target *target = srp_dev_to_target(dev);
	union ib_gid gid;

	if (rdma_query_gid(target->port->device, target->port->num, 0, &gid))
		gid = target->sgid;
	return sysfs_emit(buf, "%pI6\n", &gid);
}
static DEVICE_ATTR_RO(sgid);

static ssize_t standby_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	struct srp_target *target = srp_dev_to_target(dev);
	const struct srp_standbys *standby = &target->options.standby;
	unsigned int i;
	int len = 0;

	guard(spinlock_irqsave)(&target->lock);
	for (i = 0; i < standby->count; i++)
		len += sysfs_emit_at(buf, len, "%s%pI6", i ? "+" : "", &standby->gids[i]);
	return len + sysfs_emit_at(buf, len, "\n");
}

static struct device_attribute dev_attr_standby = __ATTR(standby, 0644, standby_show,
							 srp_option_store);

/* What came of it. */
SRP_SHOW(login_state, false, "%s", srp_state_name(target->state));
SRP_SHOW(dgid, true, "%pI6", &target->known.to.gid);
SRP_SHOW(dlid, true, "%u", target->known.to.lid);
SRP_SHOW(path_pkey, true, "0x%04x", target->known.to.pkey);
SRP_SHOW(cm_qpn, true, "%u", target->known.to.qpn);
SRP_SHOW(redirect_chain, false, "%s", target->chain);
SRP_SHOW(last_error, false, "%s", target->last_error);
SRP_SHOW(ch_count, false, "%u", target->channels - target->polled);
SRP_SHOW(poll_queues, false, "%u", target->polled);
SRP_SHOW(zero_req_lim, false, "%u", atomic_read(&target->credit_stalls));
SRP_SHOW(logins, false, "%u", target->logins);
SRP_SHOW(failed_logins, false, "%u", target->failed_logins);
SRP_SHOW(redirects, false, "%u", target->redirects);
SRP_SHOW(reconnects, false, "%u", target->reconnects);
SRP_SHOW(aborts, false, "%u", atomic_read(&target->aborts));
SRP_SHOW(proof_resets, false, "%u", atomic_read(&target->proof_resets));
SRP_SHOW(early_failovers, false, "%u", target->early_failovers);
SRP_SHOW(writes_held, false, "%u", target->writes_held);
SRP_SHOW(writes_fenced, false, "%u", target->writes_fenced);

static ssize_t req_lim_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	struct srp_session *session;
	int fewest = INT_MAX;
	unsigned int i;

	guard(rcu)();
	session = rcu_dereference(srp_dev_to_target(dev)->session);
	for (i = 0; session && i < session->pool->count; i++)
		fewest = min(fewest, READ_ONCE(session->channels[i]->credits.count));
	return sysfs_emit(buf, "%d\n", session ? fewest : 0);
}
static DEVICE_ATTR_RO(req_lim);

static ssize_t loss_history_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	return srp_losses_show(srp_dev_to_target(dev), buf);
}
static DEVICE_ATTR_RO(loss_history);

static ssize_t outage_ms_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%llu\n", srp_losses_total_ms(srp_dev_to_target(dev)));
}
static DEVICE_ATTR_RO(outage_ms);

static ssize_t reconnect_store(struct device *dev, struct device_attribute *attr, const char *buf,
			       size_t count)
{
	char *text __free(kfree) = kmemdup_nul(buf, count, GFP_KERNEL);
	bool wanted, now;

	if (!text)
		return -ENOMEM;
	now = !strcasecmp(strim(text), "now");
	if (!now && (!ib_parse_bool(strim(text), &wanted) || !wanted))
		return -EINVAL;
	return srp_target_restart(srp_dev_to_target(dev), now) ?: count;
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
	&dev_attr_early_failovers.attr,
	&dev_attr_failed_logins.attr,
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
	&dev_attr_proof_resets.attr,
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
	return sysfs_emit(buf, "%s\n", srp_path_state_name(to_scsi_device(dev)->hostdata));
}

static ssize_t srp_identity_store(struct device *dev, struct device_attribute *attr,
				  const char *buf, size_t count)
{
	char *text __free(kfree) = kmemdup_nul(buf, count, GFP_KERNEL);

	if (!text)
		return -ENOMEM;
	if (strcasecmp(strim(text), "accept"))
		return -EINVAL;
	srp_path_accept(to_scsi_device(dev)->hostdata);
	return count;
}
static DEVICE_ATTR_RW(srp_identity);

static ssize_t srp_refusal_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%s\n", srp_path_refusal(to_scsi_device(dev)->hostdata) ?: "");
}
static DEVICE_ATTR_RO(srp_refusal);

static ssize_t srp_blocks_in_doubt_show(struct device *dev, struct device_attribute *attr,
					char *buf)
{
	const struct srp_path *path = to_scsi_device(dev)->hostdata;
	struct srp_lu *lu = READ_ONCE(path->lu);

	return sysfs_emit(buf, "%llu\n", lu ? srp_count_blocks_in_doubt(lu) : 0);
}
static DEVICE_ATTR_RO(srp_blocks_in_doubt);

struct srp_oldest_command {
	const struct scsi_device *sdev;
	unsigned long allocated_at;
};

static bool srp_note_if_older(struct scsi_cmnd *scmd, void *data)
{
	unsigned long allocated_at = READ_ONCE(scmd->jiffies_at_alloc);
	struct srp_oldest_command *oldest = data;

	if (READ_ONCE(scmd->device) == oldest->sdev &&
	    time_before(allocated_at, oldest->allocated_at))
		oldest->allocated_at = allocated_at;
	return true;
}

static ssize_t srp_oldest_command_ms_show(struct device *dev, struct device_attribute *attr,
					  char *buf)
{
	unsigned long now = jiffies;
	struct srp_oldest_command oldest = { .sdev = to_scsi_device(dev), .allocated_at = now };

	scsi_host_busy_iter(oldest.sdev->host, srp_note_if_older, &oldest);
	return sysfs_emit(buf, "%u\n", jiffies_to_msecs(now - oldest.allocated_at));
}
static DEVICE_ATTR_RO(srp_oldest_command_ms);

static struct attribute *srp_device_attrs[] = {
	&dev_attr_srp_blocks_in_doubt.attr,
	&dev_attr_srp_identity.attr,
	&dev_attr_srp_oldest_command_ms.attr,
	&dev_attr_srp_refusal.attr,
	NULL
};

static const struct attribute_group srp_device_group = {
	.attrs = srp_device_attrs,
};

const struct attribute_group *srp_device_groups[] = {
	&srp_device_group,
	NULL
};

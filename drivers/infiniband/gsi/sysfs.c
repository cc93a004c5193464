// SPDX-License-Identifier: GPL-2.0
/* /sys/class/infiniband_gsi: each service, with its counters. */
#include <linux/idr.h>

#include "gsi.h"

static DEFINE_IDA(service_numbers);

static struct ib_gsi_stats stats_of(struct ib_gsi_service *service)
{
	guard(spinlock_irqsave)(&service->lock);
	return service->stats;
}

/* The arguments may use @service. */
#define SHOW_SERVICE(name, format, ...)							\
static ssize_t name##_show(struct device *dev, struct device_attribute *attr, char *buf) \
{											\
	struct ib_gsi_service *service = dev_get_drvdata(dev);				\
											\
	return sysfs_emit(buf, format "\n", __VA_ARGS__);				\
}											\
static DEVICE_ATTR_RO(name)

SHOW_SERVICE(ibdev, "%s", dev_name(&service->agent->device->dev));
SHOW_SERVICE(port, "%u", service->agent->port_num);
SHOW_SERVICE(mgmt_class, "0x%02x", service->class->mgmt_class);
SHOW_SERVICE(class_version, "%u", service->class->version);
SHOW_SERVICE(oui, "0x%3phN", service->class->oui);
SHOW_SERVICE(received, "%llu", stats_of(service).received);
SHOW_SERVICE(replied, "%llu", stats_of(service).replied);
SHOW_SERVICE(overrun, "%llu", stats_of(service).overrun);
SHOW_SERVICE(pkey_changed, "%llu", stats_of(service).pkey_changed);
SHOW_SERVICE(failed, "%llu", stats_of(service).failed);

static struct attribute *gsi_service_attrs[] = {
	&dev_attr_ibdev.attr,
	&dev_attr_port.attr,
	&dev_attr_mgmt_class.attr,
	&dev_attr_class_version.attr,
	&dev_attr_oui.attr,
	&dev_attr_received.attr,
	&dev_attr_replied.attr,
	&dev_attr_overrun.attr,
	&dev_attr_pkey_changed.attr,
	&dev_attr_failed.attr,
	NULL
};
ATTRIBUTE_GROUPS(gsi_service);

struct class gsi_sysfs_class = {
	.name = "infiniband_gsi",
	.dev_groups = gsi_service_groups,
};

int gsi_sysfs_add(struct ib_gsi_service *service)
{
	service->number = ida_alloc(&service_numbers, GFP_KERNEL);
	if (service->number < 0)
		return service->number;
	service->dev = device_create(&gsi_sysfs_class, &service->agent->device->dev, 0, service,
				     "gsi%d", service->number);
	if (IS_ERR(service->dev))
		ida_free(&service_numbers, service->number);
	return PTR_ERR_OR_ZERO(service->dev);
}

/* Waits for those who are reading. */
void gsi_sysfs_remove(struct ib_gsi_service *service)
{
	device_unregister(service->dev);
	ida_free(&service_numbers, service->number);
}

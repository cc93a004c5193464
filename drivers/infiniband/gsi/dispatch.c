// SPDX-License-Identifier: GPL-2.0
/* From a request to the bytes of its reply. Nothing here touches a device. */
#include "gsi.h"

static bool class_has_oui(u8 mgmt_class)
{
	return mgmt_class >= IB_MGMT_CLASS_VENDOR_RANGE2_START &&
	       mgmt_class <= IB_MGMT_CLASS_VENDOR_RANGE2_END;
}

/* ib_core's limits, checked here so that its EINVAL can only mean that the class is taken. */
bool gsi_class_is_valid(const struct ib_gsi_class *class)
{
	if (class->mgmt_class <= IB_MGMT_CLASS_SUBN_LID_ROUTED ||
	    class->mgmt_class > IB_MGMT_CLASS_VENDOR_RANGE2_END || class->version > 0x82)
		return false;
	return class_has_oui(class->mgmt_class) == !!memchr_inv(class->oui, 0, sizeof(class->oui));
}

void gsi_init_mad(struct ib_mad *mad, const struct ib_gsi_class *class)
{
	*mad = (struct ib_mad) {
		.mad_hdr.base_version = IB_MGMT_BASE_VERSION,
		.mad_hdr.mgmt_class = class->mgmt_class,
		.mad_hdr.class_version = class->version,
	};
	if (class_has_oui(class->mgmt_class))
		memcpy(((struct ib_vendor_mad *)mad)->oui, class->oui, sizeof(class->oui));
}

/* On QP1, ib_core has checked most of this. On a pool's QP, nobody has. */
static bool is_request_for(const struct ib_gsi_class *class, const struct ib_mad *mad)
{
	const struct ib_vendor_mad *vendor = (const void *)mad;
	const struct ib_mad_hdr *hdr = &mad->mad_hdr;

	if (hdr->base_version != IB_MGMT_BASE_VERSION || hdr->mgmt_class != class->mgmt_class ||
	    ib_response_mad(hdr))
		return false;
	if (ib_is_mad_class_rmpp(hdr->mgmt_class) &&
	    (vendor->rmpp_hdr.rmpp_rtime_flags & IB_MGMT_RMPP_FLAG_ACTIVE))
		return false;
	return !class_has_oui(hdr->mgmt_class) ||
	       !memcmp(vendor->oui, class->oui, sizeof(class->oui));
}

static void describe_class(const struct ib_gsi_class *class, const struct ib_redirect *moved_to,
			   struct ib_class_port_info *info)
{
	info->base_version = IB_MGMT_BASE_VERSION;
	info->class_version = class->version;
	ib_set_cpi_resp_time(info, class->resp_time);
	if (moved_to)
		ib_redirect_encode(info, moved_to);
}

static u16 run_handler(const struct ib_gsi_class *class, void *context,
		       const struct gsi_arrival *arrival, struct ib_mad *reply)
{
	const struct ib_mad_hdr *hdr = &arrival->mad->mad_hdr;
	const size_t offset = ib_get_mad_data_offset(class->mgmt_class);
	const struct ib_gsi_request request = {
		.data = (const u8 *)arrival->mad + offset,
		.size = sizeof(*reply) - offset,
		.attr_mod = be32_to_cpu(hdr->attr_mod),
		.pkey = arrival->pkey,
		.slid = arrival->slid,
	};
	/* Every class has these two, for ClassPortInfo. */
	bool method_known = hdr->method == IB_MGMT_METHOD_GET || hdr->method == IB_MGMT_METHOD_SET;
	void *data = (u8 *)reply + offset;
	unsigned int i;

	if (hdr->class_version != class->version)
		return IB_MGMT_MAD_STATUS_BAD_VERSION;
	/* A Send or a Trap has no response that could carry a redirect. */
	if (arrival->moved_to && hdr->method != IB_MGMT_METHOD_SEND &&
	    hdr->method != IB_MGMT_METHOD_TRAP) {
		reply->mad_hdr.attr_id = IB_MGMT_CLASSPORTINFO_ATTR_ID;
		describe_class(class, arrival->moved_to, data);
		return IB_MGMT_MAD_STATUS_REDIRECT_REQD;
	}
	for (i = 0; i < class->handler_count; i++) {
		if (class->handlers[i].method != hdr->method)
			continue;
		if (class->handlers[i].attr_id == be16_to_cpu(hdr->attr_id))
			return class->handlers[i].handle(context, &request, data);
		method_known = true;
	}
	if (hdr->method == IB_MGMT_METHOD_GET && hdr->attr_id == IB_MGMT_CLASSPORTINFO_ATTR_ID) {
		describe_class(class, NULL, data);
		return IB_MGMT_MAD_STATUS_SUCCESS;
	}
	return method_known ? IB_MGMT_MAD_STATUS_UNSUPPORTED_METHOD_ATTRIB :
			      IB_MGMT_MAD_STATUS_UNSUPPORTED_METHOD;
}

/* Serve a request. Returns whether @reply is to be sent. */
bool gsi_dispatch(const struct ib_gsi_class *class, void *context,
		  const struct gsi_arrival *arrival, struct ib_mad *reply)
{
	const struct ib_mad_hdr *request = &arrival->mad->mad_hdr;
	struct ib_mad_hdr *hdr = &reply->mad_hdr;

	if (!is_request_for(class, arrival->mad))
		return false;
	gsi_init_mad(reply, class);
	hdr->tid = request->tid;
	hdr->attr_id = request->attr_id;
	hdr->attr_mod = request->attr_mod;
	hdr->status = cpu_to_be16(run_handler(class, context, arrival, reply));

	switch (request->method) {
	case IB_MGMT_METHOD_SEND:
		return false;
	case IB_MGMT_METHOD_TRAP:
		hdr->method = IB_MGMT_METHOD_TRAP_REPRESS;
		return !hdr->status;
	case IB_MGMT_METHOD_SET:
		hdr->method = IB_MGMT_METHOD_GET_RESP;
		return true;
	default:
		hdr->method = request->method | IB_MGMT_METHOD_RESP;
		return true;
	}
}

/* SPDX-License-Identifier: GPL-2.0 */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM ib_gsi

#if !defined(GSI_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define GSI_TRACE_H

#include <linux/tracepoint.h>
#include <rdma/ib_mad.h>

/* @qp is ours; @lid and @qpn are the peer's. */
DECLARE_EVENT_CLASS(gsi_mad,
		    TP_PROTO(const struct ib_qp *qp, const struct ib_mad *mad, u32 lid, u32 qpn,
			     u16 pkey),
		    TP_ARGS(qp, mad, lid, qpn, pkey),
		    TP_STRUCT__entry(__array(char, device, IB_DEVICE_NAME_MAX)
				     __field(u64, tid)
				     __field(u32, port)
				     __field(u32, own_qpn)
				     __field(u32, lid)
				     __field(u32, qpn)
				     __field(u16, pkey)
				     __field(u16, attr_id)
				     __field(u16, status)
				     __field(u8, mgmt_class)
				     __field(u8, method)),
		    TP_fast_assign(strscpy_pad(__entry->device, qp->device->name,
					       sizeof(__entry->device));
				   __entry->tid = be64_to_cpu(mad->mad_hdr.tid);
				   __entry->port = qp->port;
				   __entry->own_qpn = qp->qp_num;
				   __entry->lid = lid;
				   __entry->qpn = qpn;
				   __entry->pkey = pkey;
				   __entry->attr_id = be16_to_cpu(mad->mad_hdr.attr_id);
				   __entry->status = be16_to_cpu(mad->mad_hdr.status);
				   __entry->mgmt_class = mad->mad_hdr.mgmt_class;
				   __entry->method = mad->mad_hdr.method;),
		    TP_printk("%s:%u qpn=%u peer_lid=%u peer_qpn=%u pkey=0x%04x class=0x%02x method=0x%02x attr=0x%04x status=0x%04x tid=0x%llx",
			      __entry->device, __entry->port, __entry->own_qpn, __entry->lid,
			      __entry->qpn, __entry->pkey, __entry->mgmt_class, __entry->method,
			      __entry->attr_id, __entry->status, __entry->tid));

DEFINE_EVENT(gsi_mad, gsi_mad_send,
	     TP_PROTO(const struct ib_qp *qp, const struct ib_mad *mad, u32 lid, u32 qpn, u16 pkey),
	     TP_ARGS(qp, mad, lid, qpn, pkey));

DEFINE_EVENT(gsi_mad, gsi_mad_receive,
	     TP_PROTO(const struct ib_qp *qp, const struct ib_mad *mad, u32 lid, u32 qpn, u16 pkey),
	     TP_ARGS(qp, mad, lid, qpn, pkey));

#endif

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH .
#define TRACE_INCLUDE_FILE trace
#include <trace/define_trace.h>

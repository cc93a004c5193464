/* SPDX-License-Identifier: GPL-2.0 */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM ib_srp

#if !defined(SRP_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define SRP_TRACE_H

#include <linux/tracepoint.h>
#include <rdma/ib_class_port_info.h>
#include <scsi/scsi_cmnd.h>
#include <scsi/scsi_device.h>
#include <scsi/scsi_host.h>

TRACE_EVENT(srp_login_step,
	    TP_PROTO(unsigned int host, const struct ib_redirect *to, const char *step, int error),
	    TP_ARGS(host, to, step, error),
	    TP_STRUCT__entry(__field(unsigned int, host)
			     __array(char, step, 16)
			     __field(int, error)
			     __array(u8, gid, 16)
			     __field(u16, lid)
			     __field(u16, pkey)
			     __field(u32, qpn)),
	    TP_fast_assign(__entry->host = host;
			   strscpy(__entry->step, step, sizeof(__entry->step));
			   __entry->error = error;
			   memcpy(__entry->gid, to->gid.raw, sizeof(__entry->gid));
			   __entry->lid = to->lid;
			   __entry->pkey = to->pkey;
			   __entry->qpn = to->qpn;),
	    TP_printk("host%u %s gid=%pI6c lid=%u pkey=0x%04x qpn=%u error=%d", __entry->host,
		      __entry->step, __entry->gid, __entry->lid, __entry->pkey, __entry->qpn,
		      __entry->error));

TRACE_EVENT(srp_state,
	    TP_PROTO(unsigned int host, const char *state),
	    TP_ARGS(host, state),
	    TP_STRUCT__entry(__field(unsigned int, host)
			     __array(char, state, 16)),
	    TP_fast_assign(__entry->host = host;
			   strscpy(__entry->state, state, sizeof(__entry->state));),
	    TP_printk("host%u %s", __entry->host, __entry->state));

DECLARE_EVENT_CLASS(srp_command,
		    TP_PROTO(struct scsi_cmnd *scmd, u64 tag, u8 mrs),
		    TP_ARGS(scmd, tag, mrs),
		    TP_STRUCT__entry(__field(unsigned int, host)
				     __field(u64, tag)
				     __field(u8, opcode)
				     __field(u8, mrs)
				     __field(u32, length)
				     __field(int, result)),
		    TP_fast_assign(__entry->host = scmd->device->host->host_no;
				   __entry->tag = tag;
				   __entry->opcode = scmd->cmnd[0];
				   __entry->mrs = mrs;
				   __entry->length = scsi_bufflen(scmd);
				   __entry->result = scmd->result;),
		    TP_printk("host%u tag=0x%llx opcode=0x%02x length=%u mrs=%u result=0x%x",
			      __entry->host, __entry->tag, __entry->opcode, __entry->length,
			      __entry->mrs, __entry->result));

DEFINE_EVENT(srp_command, srp_command_send, TP_PROTO(struct scsi_cmnd *scmd, u64 tag, u8 mrs),
	     TP_ARGS(scmd, tag, mrs));
DEFINE_EVENT(srp_command, srp_command_done, TP_PROTO(struct scsi_cmnd *scmd, u64 tag, u8 mrs),
	     TP_ARGS(scmd, tag, mrs));

#endif

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH .
#define TRACE_INCLUDE_FILE trace
#include <trace/define_trace.h>

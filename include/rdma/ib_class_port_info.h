/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The redirection fields of ClassPortInfo (IBA 13.4.8.1), as found in a MAD
 * with status Redirect and in the ARI of a CM REJ 24. All inline, so that a
 * user of this codec depends on no module.
 */
#ifndef IB_CLASS_PORT_INFO_H
#define IB_CLASS_PORT_INFO_H

#include <rdma/ib_mad.h>

/* The bytes of ClassPortInfo that a redirect cannot do without: up to RedirectQP. */
#define IB_REDIRECT_MIN_LEN	offsetofend(struct ib_class_port_info, redirect_qp)

/**
 * struct ib_redirect - where a ClassPortInfo sends its reader, in host byte order
 * @gid: the port; may be zero if @lid is not
 * @lid: the port's LID; zero tells the reader to ask the SA for a path to @gid
 * @pkey: the partition
 * @qpn: the QP that serves the class there
 * @qkey: its Q_Key; zero if the input ended before it
 * @flow_label: for use with @lid
 * @traffic_class: for use with @lid
 * @sl: for use with @lid
 */
struct ib_redirect {
	union ib_gid gid;
	u16 lid;
	u16 pkey;
	u32 qpn;
	u32 qkey;
	u32 flow_label;
	u8 traffic_class;
	u8 sl;
};

/**
 * ib_redirect_encode() - set the redirection fields of a ClassPortInfo
 * @info: the attribute; its other fields are left alone
 * @to: the destination
 */
static inline void ib_redirect_encode(struct ib_class_port_info *info, const struct ib_redirect *to)
{
	memcpy(info->redirect_gid, to->gid.raw, sizeof(info->redirect_gid));
	info->redirect_tcslfl = cpu_to_be32((u32)to->traffic_class << 24 | (to->sl & 0xf) << 20 |
					    (to->flow_label & IB_GRH_FLOWLABEL_MASK));
	info->redirect_lid = cpu_to_be16(to->lid);
	info->redirect_pkey = cpu_to_be16(to->pkey);
	info->redirect_qp = cpu_to_be32(to->qpn & IB_MULTICAST_QPN);
	info->redirect_qkey = cpu_to_be32(to->qkey);
}

/**
 * ib_redirect_decode() - read the redirection fields of a ClassPortInfo
 * @to: filled in
 * @data: the attribute, at any alignment
 * @len: how many bytes of it there are
 *
 * Return: 0, or -EMSGSIZE if @len is below %IB_REDIRECT_MIN_LEN. The values
 * are still untrusted: see ib_redirect_fault().
 */
static inline int ib_redirect_decode(struct ib_redirect *to, const void *data, size_t len)
{
	struct ib_class_port_info info = {};
	u32 tcslfl;

	if (len < IB_REDIRECT_MIN_LEN)
		return -EMSGSIZE;
	memcpy(&info, data, min(round_down(len, sizeof(u32)), sizeof(info)));
	tcslfl = be32_to_cpu(info.redirect_tcslfl);
	*to = (struct ib_redirect) {
		.lid = be16_to_cpu(info.redirect_lid),
		.pkey = be16_to_cpu(info.redirect_pkey),
		.qpn = be32_to_cpu(info.redirect_qp) & IB_MULTICAST_QPN,
		.qkey = be32_to_cpu(info.redirect_qkey),
		.flow_label = tcslfl & IB_GRH_FLOWLABEL_MASK,
		.traffic_class = tcslfl >> 24,
		.sl = (tcslfl >> 20) & 0xf,
	};
	memcpy(to->gid.raw, info.redirect_gid, sizeof(to->gid.raw));
	return 0;
}

static inline bool ib_redirect_has_gid(const struct ib_redirect *to)
{
	return to->gid.global.subnet_prefix || to->gid.global.interface_id;
}

/**
 * ib_redirect_fault() - say why nobody could follow a redirect
 * @to: the destination
 *
 * Whether the local port is a member of the partition is for the caller to check.
 *
 * Return: the cause in words, or NULL if the destination is well formed.
 */
static inline const char *ib_redirect_fault(const struct ib_redirect *to)
{
	if (!to->lid && !ib_redirect_has_gid(to))
		return "GID and LID are both zero";
	if (to->gid.raw[0] == 0xff)
		return "multicast GID";
	if (to->lid >= be16_to_cpu(IB_MULTICAST_LID_BASE))
		return "multicast LID";
	if (!to->qpn)
		return "QPN 0";
	if (to->qpn == IB_MULTICAST_QPN)
		return "multicast QPN";
	if (!(to->pkey & IB_DEFAULT_PKEY_PARTIAL))
		return "invalid P_Key";
	return NULL;
}

#endif

// SPDX-License-Identifier: GPL-2.0
/* An HCA as ib_core sees it. */
#undef pr_fmt
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/iommu.h>
#include <linux/module.h>
#include <linux/pci.h>

#include "cq.h"
#include "device.h"
#include "engine.h"
#include "fault.h"
#include "firmware.h"
#include "link.h"
#include "mr.h"
#include "post.h"
#include "qp.h"
#include "sma.h"

/* QEMU's pci-testdev: a function that does nothing, whose DMA mappings we borrow. */
#define DMA_DEVICE_ID	0x0005

static struct softib_port *port_of(struct ib_device *ibdev, u32 num)
{
	return &to_hca(ibdev)->ports[num];
}

static int query_device(struct ib_device *ibdev, struct ib_device_attr *attr,
			struct ib_udata *udata)
{
	const struct softib_profile *profile = &to_hca(ibdev)->profile;

	*attr = (struct ib_device_attr) {
		.sys_image_guid = ibdev->node_guid,
		.vendor_id = SOFTIB_OUI,
		.max_mr_size = U64_MAX,
		.page_size_cap = ~(u64)(PAGE_SIZE - 1),
		.max_qp = SOFTIB_24_BITS,
		.max_qp_wr = profile->max_wr,
		.max_send_sge = profile->max_sge,
		.max_recv_sge = profile->max_sge,
		.max_sge_rd = profile->max_sge,
		.max_cq = INT_MAX,
		.max_cqe = SOFTIB_MAX_CQE,
		.max_mr = profile->max_mrs,
		.max_pd = INT_MAX,
		.max_ah = INT_MAX,
		.max_qp_rd_atom = SOFTIB_MAX_RD_ATOMIC,
		.max_qp_init_rd_atom = SOFTIB_MAX_RD_ATOMIC,
		.max_res_rd_atom = INT_MAX,
		.max_fast_reg_page_list_len = profile->mr_pages,
		.max_pkeys = profile->pkeys,
		.device_cap_flags = IB_DEVICE_BAD_PKEY_CNTR | IB_DEVICE_BAD_QKEY_CNTR |
				    IB_DEVICE_PORT_ACTIVE_EVENT | IB_DEVICE_SYS_IMAGE_GUID |
				    IB_DEVICE_RC_RNR_NAK_GEN,
		.kernel_cap_flags = profile->gaps ? IBK_SG_GAPS_REG : 0,
	};
	if (profile->mr_pages)
		attr->device_cap_flags |= IB_DEVICE_MEM_MGT_EXTENSIONS;
	return 0;
}

static int query_port(struct ib_device *ibdev, u32 num, struct ib_port_attr *attr)
{
	const struct softib_port *port = port_of(ibdev, num);
	const struct ib_port_info *info = &port->info;

	softib_firmware(ibdev, SOFTIB_OTHER_COMMAND);
	guard(spinlock_irqsave)(&softib_lock);
	attr->state = softib_port_state(port);
	attr->phys_state = info->portphysstate_linkdown >> 4;
	attr->max_mtu = IB_MTU_4096;
	attr->active_mtu = info->neighbormtu_mastersmsl >> 4;
	attr->gid_tbl_len = 1;
	attr->pkey_tbl_len = port->node->pkey_count;
	attr->port_cap_flags = be32_to_cpu(info->cap_mask);
	attr->max_msg_sz = SZ_2G;
	attr->bad_pkey_cntr = be16_to_cpu(info->pkey_violations);
	attr->qkey_viol_cntr = be16_to_cpu(info->qkey_violations);
	attr->lid = softib_port_lid(port);
	attr->lmc = info->mkeyprot_resv_lmc & 7;
	attr->sm_lid = be16_to_cpu(info->sm_lid);
	attr->sm_sl = info->neighbormtu_mastersmsl & 0xf;
	attr->max_vl_num = 1;
	attr->subnet_timeout = info->clientrereg_resv_subnetto & 0x1f;
	attr->active_width = IB_WIDTH_4X;
	attr->active_speed = IB_SPEED_QDR;
	return 0;
}

static int modify_port(struct ib_device *ibdev, u32 num, int mask, struct ib_port_modify *change)
{
	struct softib_port *port = port_of(ibdev, num);
	__be32 old;

	if (mask)
		return -EOPNOTSUPP;
	guard(spinlock_irqsave)(&softib_lock);
	old = port->info.cap_mask;
	port->info.cap_mask |= cpu_to_be32(change->set_port_cap_mask);
	port->info.cap_mask &= ~cpu_to_be32(change->clr_port_cap_mask);
	if (port->info.cap_mask != old)
		softib_send_trap(port, IB_NOTICE_TRAP_CAP_MASK_CHG);
	return 0;
}

static int get_port_immutable(struct ib_device *ibdev, u32 num, struct ib_port_immutable *port)
{
	port->pkey_tbl_len = to_hca(ibdev)->node.pkey_count;
	port->gid_tbl_len = 1;
	port->core_cap_flags = RDMA_CORE_PORT_IBA_IB;
	port->max_mad_size = IB_MGMT_MAD_SIZE;
	return 0;
}

static int query_gid(struct ib_device *ibdev, u32 num, int index, union ib_gid *gid)
{
	const struct softib_port *port = port_of(ibdev, num);

	guard(spinlock_irqsave)(&softib_lock);
	gid->global.subnet_prefix = port->info.gid_prefix;
	gid->global.interface_id = port->guid;
	return index ? -EINVAL : 0;
}

static int query_pkey(struct ib_device *ibdev, u32 num, u16 index, u16 *pkey)
{
	const struct softib_port *port = port_of(ibdev, num);

	if (index >= port->node->pkey_count)
		return -EINVAL;
	guard(spinlock_irqsave)(&softib_lock);
	*pkey = be16_to_cpu(port->pkeys[index]);
	return 0;
}

static int process_mad(struct ib_device *ibdev, int flags, u32 num, const struct ib_wc *wc,
		       const struct ib_grh *grh, const struct ib_mad *in, struct ib_mad *out,
		       size_t *out_size, u16 *out_pkey_index)
{
	if (in->mad_hdr.mgmt_class != IB_MGMT_CLASS_SUBN_LID_ROUTED &&
	    in->mad_hdr.mgmt_class != IB_MGMT_CLASS_SUBN_DIRECTED_ROUTE)
		return IB_MAD_RESULT_SUCCESS;
	guard(spinlock_irqsave)(&softib_lock);
	return softib_sma(port_of(ibdev, num), (const struct ib_smp *)in, (struct ib_smp *)out);
}

static int create_ah(struct ib_ah *ibah, struct rdma_ah_init_attr *init, struct ib_udata *udata)
{
	to_ah(ibah)->attr = *init->ah_attr;
	to_ah(ibah)->attr.grh.sgid_attr = NULL;
	return 0;
}

static int query_ah(struct ib_ah *ibah, struct rdma_ah_attr *attr)
{
	*attr = to_ah(ibah)->attr;
	return 0;
}

/* ib_core allocates these objects, and their addresses are all that we need of them. */
static int destroy_ah(struct ib_ah *ibah, u32 flags)
{
	return 0;
}

static int alloc_pd(struct ib_pd *pd, struct ib_udata *udata)
{
	softib_firmware(pd->device, SOFTIB_OTHER_COMMAND);
	return softib_verb_fails(pd->device) ? -ENOMEM : 0;
}

static int dealloc_pd(struct ib_pd *pd, struct ib_udata *udata)
{
	softib_firmware(pd->device, SOFTIB_OTHER_COMMAND);
	return 0;
}

static int alloc_ucontext(struct ib_ucontext *context, struct ib_udata *udata)
{
	return 0;
}

static void drop_ucontext(struct ib_ucontext *context)
{
}

static const struct ib_device_ops softib_ops = {
	.owner = THIS_MODULE,
	.uverbs_abi_ver = 1,

	.alloc_mr = softib_alloc_mr,
	.alloc_pd = alloc_pd,
	.alloc_ucontext = alloc_ucontext,
	.create_ah = create_ah,
	.create_cq = softib_create_cq,
	.create_qp = softib_create_qp,
	.create_user_ah = create_ah,
	.dealloc_pd = dealloc_pd,
	.dealloc_ucontext = drop_ucontext,
	.dereg_mr = softib_dereg_mr,
	.destroy_ah = destroy_ah,
	.destroy_cq = softib_destroy_cq,
	.destroy_qp = softib_destroy_qp,
	.disassociate_ucontext = drop_ucontext,
	.get_dma_mr = softib_get_dma_mr,
	.get_port_immutable = get_port_immutable,
	.map_mr_sg = softib_map_mr_sg,
	.modify_port = modify_port,
	.modify_qp = softib_modify_qp,
	.poll_cq = softib_poll_cq,
	.post_recv = softib_post_recv,
	.post_send = softib_post_send,
	.process_mad = process_mad,
	.query_ah = query_ah,
	.query_device = query_device,
	.query_gid = query_gid,
	.query_pkey = query_pkey,
	.query_port = query_port,
	.query_qp = softib_query_qp,
	.reg_user_mr = softib_reg_user_mr,
	.req_notify_cq = softib_req_notify_cq,

	INIT_RDMA_OBJ_SIZE(ib_ah, softib_ah, ibah),
	INIT_RDMA_OBJ_SIZE(ib_cq, softib_cq, ibcq),
	INIT_RDMA_OBJ_SIZE(ib_pd, softib_pd, ibpd),
	INIT_RDMA_OBJ_SIZE(ib_qp, softib_qp, ibqp),
	INIT_RDMA_OBJ_SIZE(ib_ucontext, softib_ucontext, ibucontext),
};

static int borrow_dma_device(struct softib_hca *hca)
{
	struct pci_dev *pdev = pci_get_device(PCI_VENDOR_ID_REDHAT, DMA_DEVICE_ID, NULL);

	if (pdev) {
		hca->ibdev.dev.parent = &pdev->dev;
		hca->iommu = iommu_get_domain_for_dev(&pdev->dev);
	}
	if (hca->profile.dma == SOFTIB_DMA_IOMMU && !hca->iommu) {
		pr_err("the iommu profile needs QEMU's pci-testdev behind an IOMMU\n");
		return -ENODEV;
	}
	if (hca->profile.dma == SOFTIB_DMA_DIRECT && (!pdev || hca->iommu)) {
		pr_err("the direct-dma profile needs QEMU's pci-testdev, and no IOMMU\n");
		return -ENODEV;
	}
	dma_set_max_seg_size(&pdev->dev, SZ_1G);
	/*
	 * The HCAs share this function, so set its mask only once: that also turns
	 * dma_sync_*() off until the next buffer is bounced, even for live mappings.
	 */
	if (dma_get_mask(&pdev->dev) == DMA_BIT_MASK(64))
		return 0;
	return dma_set_mask_and_coherent(&pdev->dev, DMA_BIT_MASK(64));
}

static void set_links(struct softib_hca *hca, bool up)
{
	unsigned int num;

	guard(spinlock_irqsave)(&softib_lock);
	for (num = 1; num <= hca->node.port_count; num++)
		softib_set_link(&hca->ports[num], up);
}

static void free_hca(struct softib_hca *hca)
{
	WARN_ON(!xa_empty(&hca->qps) || !xa_empty(&hca->mrs));
	put_device(hca->ibdev.dev.parent);
	ib_dealloc_device(&hca->ibdev);
}

static void init_node(struct softib_hca *hca)
{
	u64 guid = (u64)SOFTIB_OUI << 40 | (hca->index + 1) << 8;
	struct softib_node *node = &hca->node;
	unsigned int num;

	node->hca = hca;
	node->guid = cpu_to_be64(guid);
	snprintf(node->desc, sizeof(node->desc), "softib%u", hca->index);
	node->port_count = hca->profile.ports;
	node->pkey_count = hca->profile.pkeys;
	node->ports = hca->ports;
	for (num = 1; num <= node->port_count; num++)
		softib_port_init(node, num, cpu_to_be64(guid + num));
}

struct softib_hca *softib_hca_create(unsigned int index, const struct softib_profile *profile)
{
	struct softib_hca *hca = ib_alloc_device(softib_hca, ibdev);
	struct ib_device *ibdev;
	int err;

	if (!hca)
		return ERR_PTR(-ENOMEM);
	hca->index = index;
	hca->profile = *profile;
	mutex_init(&hca->firmware);
	xa_init_flags(&hca->qps, XA_FLAGS_ALLOC);
	xa_init_flags(&hca->mrs, XA_FLAGS_ALLOC);
	init_node(hca);
	/* Different numbers on each HCA, so that mixing up the two ends cannot go unnoticed. */
	hca->next_qpn = (index + 1) << 12;
	hca->next_mr = (index + 1) << 12;

	ibdev = &hca->ibdev;
	ibdev->node_type = RDMA_NODE_IB_CA;
	ibdev->node_guid = hca->node.guid;
	memcpy(ibdev->node_desc, hca->node.desc, sizeof(ibdev->node_desc));
	ibdev->phys_port_cnt = profile->ports;
	ibdev->num_comp_vectors = profile->vectors;
	ibdev->uverbs_cmd_mask |= BIT_ULL(IB_USER_VERBS_CMD_POLL_CQ) |
				  BIT_ULL(IB_USER_VERBS_CMD_POST_RECV) |
				  BIT_ULL(IB_USER_VERBS_CMD_POST_SEND) |
				  BIT_ULL(IB_USER_VERBS_CMD_REQ_NOTIFY_CQ);
	ib_set_device_ops(ibdev, &softib_ops);
	ibdev->ops.driver_id = profile->driver_id;
	/* Any other provider of rdma-core would expect its vendor's hardware. */
	ibdev->ops.uverbs_no_driver_id_binding = profile->driver_id != RDMA_DRIVER_QIB;

	err = profile->dma == SOFTIB_DMA_VIRTUAL ? 0 : borrow_dma_device(hca);
	if (!err)
		err = ib_register_device(ibdev, hca->node.desc, ibdev->dev.parent);
	if (err) {
		free_hca(hca);
		return ERR_PTR(err);
	}
	set_links(hca, true);
	return hca;
}

void softib_hca_destroy(struct softib_hca *hca)
{
	/* No more port events: unregistering waits only for those already queued. */
	scoped_guard(spinlock_irqsave, &softib_lock)
		hca->leaving = true;
	/* As on hardware, the clients can still say goodbye over the link. */
	ib_unregister_device(&hca->ibdev);
	set_links(hca, false);
	softib_forget_mads(&hca->node);
	free_hca(hca);
}

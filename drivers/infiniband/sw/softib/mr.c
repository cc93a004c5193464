// SPDX-License-Identifier: GPL-2.0
/* Memory regions, and every access that the HCA makes through them. */
#include <linux/iommu.h>
#include <linux/moduleparam.h>
#include <rdma/ib_umem.h>

#include "firmware.h"
#include "mr.h"

static unsigned int max_mrs;
module_param(max_mrs, uint, 0644);
MODULE_PARM_DESC(max_mrs, "MRs that one HCA can hold (default 0: as many as its profile says)");

static struct softib_mr *make_mr(struct ib_pd *pd, size_t capacity)
{
	struct softib_hca *hca = to_hca(pd->device);
	struct softib_mr *mr;
	u32 index;
	int err;

	mr = kvzalloc(struct_size(mr, extents, capacity), GFP_KERNEL);
	if (!mr)
		return ERR_PTR(-ENOMEM);
	mr->capacity = capacity;
	mr->ibmr.device = pd->device;
	mr->ibmr.pd = pd;
	err = xa_alloc_cyclic(&hca->mrs, &index, mr, XA_LIMIT(1, SOFTIB_24_BITS), &hca->next_mr,
			      GFP_KERNEL);
	if (err < 0) {
		kvfree(mr);
		return ERR_PTR(err);
	}
	mr->key = index << 8;
	mr->ibmr.lkey = mr->key;
	mr->ibmr.rkey = mr->key;
	return mr;
}

static struct softib_mr *new_mr(struct ib_pd *pd, size_t capacity)
{
	struct softib_hca *hca = to_hca(pd->device);
	unsigned int limit = min_not_zero(READ_ONCE(max_mrs), hca->profile.max_mrs);
	struct softib_mr *mr = ERR_PTR(-ENOMEM);

	softib_firmware(pd->device, SOFTIB_CREATE_MR);
	if (atomic_inc_return(&hca->mr_count) <= limit && !softib_verb_fails(pd->device))
		mr = make_mr(pd, capacity);
	if (IS_ERR(mr))
		atomic_dec(&hca->mr_count);
	return mr;
}

static int add_extent(struct softib_mr *mr, u64 dma, u64 length)
{
	u64 start = mr->count ? mr->extents[mr->count - 1].end : 0;

	if (mr->count == mr->capacity)
		return -ENOMEM;
	mr->extents[mr->count++] = (struct softib_extent) { dma, start + length };
	return 0;
}

static void make_valid(struct softib_mr *mr, u64 iova, u64 length, int access)
{
	mr->iova = iova;
	mr->length = length;
	mr->access = access;
	mr->valid = true;
}

struct ib_mr *softib_get_dma_mr(struct ib_pd *pd, int access)
{
	struct softib_mr *mr = new_mr(pd, 0);

	if (IS_ERR(mr))
		return ERR_CAST(mr);
	guard(spinlock_irqsave)(&softib_lock);
	make_valid(mr, 0, U64_MAX, access);
	return &mr->ibmr;
}

struct ib_mr *softib_reg_user_mr(struct ib_pd *pd, u64 start, u64 length, u64 iova, int access,
				 COMPAT_DMAH_ARG struct ib_udata *udata)
{
	struct ib_umem *umem = compat_umem_get(pd->device, start, length, access);
	struct sg_dma_page_iter page;
	struct softib_mr *mr;

	if (IS_ERR(umem))
		return ERR_CAST(umem);
	mr = new_mr(pd, ib_umem_num_pages(umem));
	if (IS_ERR(mr)) {
		ib_umem_release(umem);
		return ERR_CAST(mr);
	}
	mr->umem = umem;
	mr->first_offset = ib_umem_offset(umem);
	for_each_sgtable_dma_page(&umem->sgt_append.sgt, &page, 0)
		add_extent(mr, sg_page_iter_dma_address(&page), PAGE_SIZE);
	guard(spinlock_irqsave)(&softib_lock);
	make_valid(mr, iova, length, access);
	return &mr->ibmr;
}

struct ib_mr *softib_alloc_mr(struct ib_pd *pd, enum ib_mr_type type, u32 max_sg)
{
	const struct softib_profile *profile = &to_hca(pd->device)->profile;
	struct softib_mr *mr;

	if (!profile->mr_pages ||
	    (type != IB_MR_TYPE_MEM_REG && (type != IB_MR_TYPE_SG_GAPS || !profile->gaps)))
		return ERR_PTR(-EOPNOTSUPP);
	if (!max_sg || max_sg > profile->mr_pages)
		return ERR_PTR(-EINVAL);
	mr = new_mr(pd, max_sg);
	if (IS_ERR(mr))
		return ERR_CAST(mr);
	mr->fast = true;
	return &mr->ibmr;
}

int softib_dereg_mr(struct ib_mr *ibmr, struct ib_udata *udata)
{
	struct softib_hca *hca = to_hca(ibmr->device);
	struct softib_mr *mr = to_mr(ibmr);

	softib_firmware(ibmr->device, SOFTIB_DESTROY_MR);
	atomic_dec(&hca->mr_count);
	xa_erase(&hca->mrs, mr->key >> 8);
	/* An access that found the region holds the lock until it is over. */
	scoped_guard(spinlock_irqsave, &softib_lock)
		hca->cached_mrs[(mr->key >> 8) % SOFTIB_CACHED] = NULL;
	ib_umem_release(mr->umem);
	kvfree(mr);
	return 0;
}

static int add_page(struct ib_mr *ibmr, u64 dma)
{
	return add_extent(to_mr(ibmr), dma, ibmr->page_size);
}

static int map_with_gaps(struct softib_mr *mr, struct scatterlist *sgl, int nents,
			 unsigned int *offset)
{
	unsigned int skip = offset ? *offset : 0;
	struct scatterlist *sg;
	int i;

	mr->ibmr.iova = sg_dma_address(sgl) + skip;
	for_each_sg(sgl, sg, nents, i) {
		if (add_extent(mr, sg_dma_address(sg) + skip, sg_dma_len(sg) - skip))
			break;
		skip = 0;
	}
	mr->ibmr.length = mr->extents[mr->count - 1].end;
	mr->first_offset = 0;
	if (offset)
		*offset = 0;
	return i;
}

int softib_map_mr_sg(struct ib_mr *ibmr, struct scatterlist *sg, int nents, unsigned int *offset)
{
	struct softib_mr *mr = to_mr(ibmr);
	int mapped;

	if (nents <= 0 || softib_verb_fails(ibmr->device))
		return -EINVAL;
	/* Only the DMA mapping can make an entry longer than the memory that it began with. */
	if (to_hca(ibmr->device)->iommu && sg_page(sg) && sg_dma_len(sg) > sg->length) {
		guard(spinlock_irqsave)(&softib_lock);
		to_hca(ibmr->device)->count.merged_segments++;
	}
	/* No lock, as on hardware: the list belongs to the consumer while the MR is invalid. */
	mr->count = 0;
	mr->list_spent = false;
	if (ibmr->type == IB_MR_TYPE_SG_GAPS)
		return map_with_gaps(mr, sg, nents, offset);
	mapped = ib_sg_to_pages(ibmr, sg, nents, offset, add_page);
	mr->first_offset = ibmr->iova & (ibmr->page_size - 1);
	return mapped;
}

static struct softib_mr *find_mr(const struct softib_qp *qp, u32 key)
{
	struct softib_mr **cached = &qp->hca->cached_mrs[(key >> 8) % SOFTIB_CACHED];

	if (!*cached || ((*cached)->key ^ key) >> 8)
		*cached = xa_load(&qp->hca->mrs, key >> 8);
	return *cached && (*cached)->ibmr.pd == qp->ibqp.pd ? *cached : NULL;
}

bool softib_register(struct softib_qp *qp, const struct softib_wqe *wqe)
{
	struct softib_mr *mr = find_mr(qp, wqe->key);

	if (!mr || !mr->fast || mr->valid)
		return false;
	if ((wqe->reg.access & IB_ACCESS_REMOTE_WRITE) &&
	    !(wqe->reg.access & IB_ACCESS_LOCAL_WRITE))
		return false;
	mr->key = wqe->key;
	make_valid(mr, wqe->reg.iova, wqe->reg.length, wqe->reg.access);
	qp->hca->count.registrations++;
	qp->hca->count.gap_registrations += mr->ibmr.type == IB_MR_TYPE_SG_GAPS;
	return true;
}

bool softib_invalidate(struct softib_qp *qp, u32 key)
{
	struct softib_mr *mr = find_mr(qp, key);

	if (!mr || !mr->fast || (mr->valid && mr->key != key))
		return false;
	mr->valid = false;
	qp->hca->count.invalidations++;
	return true;
}

/* Append memory to @buffer, if its key is valid on this QP and grants @access to all of it. */
bool softib_buffer_add(struct softib_buffer *buffer, const struct softib_qp *qp,
		       const struct ib_sge *sge, int access)
{
	const struct softib_mr *mr;

	/* An empty access is not checked (IBA C9-88). */
	if (!sge->length)
		return true;
	mr = find_mr(qp, sge->lkey);
	if (!mr || !mr->valid || mr->key != sge->lkey || (mr->access & access) != access)
		return false;
	if (sge->addr < mr->iova || sge->length > mr->length ||
	    sge->addr - mr->iova > mr->length - sge->length)
		return false;
	buffer->spans[buffer->count++] = (struct softib_span) { mr, sge->addr, sge->length };
	buffer->length += sge->length;
	return true;
}

void softib_buffer_of_memory(struct softib_buffer *buffer, const void *memory, u32 length)
{
	buffer->count = 1;
	buffer->length = length;
	buffer->spans[0] = (struct softib_span) { NULL, (uintptr_t)memory, length };
}

bool softib_buffer_of_wqe(struct softib_buffer *buffer, const struct softib_qp *qp,
			  const struct softib_wqe *wqe, int access)
{
	unsigned int i;

	if (wqe->flags & IB_SEND_INLINE) {
		softib_buffer_of_memory(buffer, wqe->sge, wqe->length);
		return true;
	}
	buffer->count = 0;
	buffer->length = 0;
	for (i = 0; i < wqe->num_sge; i++)
		if (!softib_buffer_add(buffer, qp, &wqe->sge[i], access))
			return false;
	return true;
}

static bool translate_iova(const struct softib_mr *mr, u64 *addr, u64 *length)
{
	u64 offset = *addr - mr->iova + mr->first_offset;
	u32 low = 0, high = mr->count;

	while (low < high) {
		u32 middle = (low + high) / 2;

		if (mr->extents[middle].end <= offset)
			low = middle + 1;
		else
			high = middle;
	}
	if (low >= mr->count)
		return false;
	*addr = mr->extents[low].dma + offset - (low ? mr->extents[low - 1].end : 0);
	*length = min(*length, mr->extents[low].end - offset);
	return true;
}

/* The CPU's view of @buffer at @offset. Lowers @length to what is contiguous there. */
static void *locate(const struct softib_buffer *buffer, u64 offset, u64 *length)
{
	const struct softib_span *span = buffer->spans;
	const struct softib_hca *hca;
	phys_addr_t phys;
	u64 addr;

	for (; offset >= span->length; span++)
		offset -= span->length;
	addr = span->addr + offset;
	*length = min(*length, span->length - offset);
	if (!span->mr)
		return (void *)(uintptr_t)addr;
	if (span->mr->capacity && !translate_iova(span->mr, &addr, length))
		return NULL;

	hca = to_hca(span->mr->ibmr.device);
	if (hca->profile.dma == SOFTIB_DMA_VIRTUAL)
		return virt_addr_valid((void *)(uintptr_t)addr) ? (void *)(uintptr_t)addr : NULL;
	*length = min_t(u64, *length, PAGE_SIZE - offset_in_page(addr));
	phys = hca->iommu ? iommu_iova_to_phys(hca->iommu, addr) : addr;
	if (WARN_ONCE(!phys || !pfn_valid(PHYS_PFN(phys)),
		      "softib: DMA to unmapped address %#llx\n", addr))
		return NULL;
	return phys_to_virt(phys);
}

/* Both buffers must be long enough. */
bool softib_copy(const struct softib_buffer *to, u64 to_offset,
		 const struct softib_buffer *from, u64 from_offset, u64 length)
{
	u64 done, piece;

	for (done = 0; done < length; done += piece) {
		const void *source;
		void *destination;

		piece = length - done;
		source = locate(from, from_offset + done, &piece);
		destination = locate(to, to_offset + done, &piece);
		if (!source || !destination)
			return false;
		memmove(destination, source, piece);
	}
	return true;
}

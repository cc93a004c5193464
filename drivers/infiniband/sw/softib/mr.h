/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SOFTIB_MR_H
#define SOFTIB_MR_H

#include "verbs.h"

/* Memory whose keys, bounds and rights have been checked. */
struct softib_buffer {
	unsigned int count;
	u64 length;
	struct softib_span {
		const struct softib_mr *mr;	/* NULL: @addr is a CPU address */
		u64 addr;
		u32 length;
	} spans[SOFTIB_MAX_SGE];
};

struct ib_mr *softib_get_dma_mr(struct ib_pd *pd, int access);
struct ib_mr *softib_reg_user_mr(struct ib_pd *pd, u64 start, u64 length, u64 iova, int access,
				 COMPAT_DMAH_ARG struct ib_udata *udata);
struct ib_mr *softib_alloc_mr(struct ib_pd *pd, enum ib_mr_type type, u32 max_sg);
int softib_map_mr_sg(struct ib_mr *ibmr, struct scatterlist *sg, int nents, unsigned int *offset);
int softib_dereg_mr(struct ib_mr *ibmr, struct ib_udata *udata);
bool softib_register(struct softib_qp *qp, const struct softib_wqe *wqe);
bool softib_invalidate(struct softib_qp *qp, u32 key);
bool softib_buffer_add(struct softib_buffer *buffer, const struct softib_qp *qp,
		       const struct ib_sge *sge, int access);
bool softib_buffer_of_wqe(struct softib_buffer *buffer, const struct softib_qp *qp,
			  const struct softib_wqe *wqe, int access);
void softib_buffer_of_memory(struct softib_buffer *buffer, const void *memory, u32 length);
bool softib_copy(const struct softib_buffer *to, u64 to_offset,
		 const struct softib_buffer *from, u64 from_offset, u64 length);

#endif

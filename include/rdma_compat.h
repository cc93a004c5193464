/* SPDX-License-Identifier: GPL-2.0 */
/* Every difference between the kernels that we build on, 6.1 and later. */
#ifndef RDMA_COMPAT_H
#define RDMA_COMPAT_H

#include <linux/cleanup.h>
#include <linux/hrtimer.h>
#include <linux/spinlock.h>
#include <linux/version.h>

#define COMPAT_SINCE(major, minor) (KERNEL_VERSION(major, minor, 0) <= LINUX_VERSION_CODE)

#if COMPAT_SINCE(6, 12)
#include <linux/unaligned.h>
#else
#include <asm/unaligned.h>
#endif

#if COMPAT_SINCE(6, 4)
#include <linux/hex.h>
#endif

/* Some stable kernels have this guard and some do not, so ours goes by another name. */
#if !COMPAT_SINCE(6, 15)
DEFINE_LOCK_GUARD_1(compat_spinlock_bh, spinlock_t, spin_lock_bh(_T->lock),
		    spin_unlock_bh(_T->lock))
#define spinlock_bh compat_spinlock_bh
#endif

#if COMPAT_SINCE(6, 11)
#define compat_cq_udata_t struct uverbs_attr_bundle
#else
#define compat_cq_udata_t struct ib_udata
#endif

/* Newer kernels send an MRA only when the request is repeated, and choose its timeout. */
#if COMPAT_SINCE(6, 16)
#define compat_cm_mra(cm_id, timeout) ((void)(timeout), ib_prepare_cm_mra(cm_id))
#else
#define compat_cm_mra(cm_id, timeout) ib_send_cm_mra(cm_id, timeout, NULL, 0)
#endif

#if COMPAT_SINCE(6, 17)
#define COMPAT_DMAH_ARG struct ib_dmah *dmah,
#else
#define COMPAT_DMAH_ARG
#endif

#if COMPAT_SINCE(6, 1) && !COMPAT_SINCE(6, 3)
#define COMPAT_SA_PATH_COUNT int count,
#else
#define COMPAT_SA_PATH_COUNT unsigned int count,
#endif

#if COMPAT_SINCE(6, 4)
#define COMPAT_HOST_TEMPLATE_CONST const
#else
#define COMPAT_HOST_TEMPLATE_CONST
#endif

#if COMPAT_SINCE(6, 14)
#define compat_sdev_init sdev_init
#define compat_sdev_destroy sdev_destroy
#define compat_sdev_configure sdev_configure
#define COMPAT_WITH_LIMITS(sdev) sdev, struct queue_limits *limits
#else
#define compat_sdev_init slave_alloc
#define compat_sdev_destroy slave_destroy
#define compat_sdev_configure slave_configure
#define COMPAT_WITH_LIMITS(sdev) sdev
#endif

#if COMPAT_SINCE(6, 2)
#define compat_timeout_action enum scsi_timeout_action
#else
#define compat_timeout_action enum blk_eh_timer_return
#define SCSI_EH_RESET_TIMER BLK_EH_RESET_TIMER
#endif

#if !COMPAT_SINCE(6, 5)
#define exec_cmd_ops sbc_ops
#endif

#if COMPAT_SINCE(7, 0)
#define compat_queuecommand_t enum scsi_qc_status
#else
#define compat_queuecommand_t int
#endif

#if COMPAT_SINCE(7, 2)
#define compat_umem_get ib_umem_get_va
#else
#define compat_umem_get ib_umem_get
#endif

#if !COMPAT_SINCE(6, 13)
static inline void compat_hrtimer_setup(struct hrtimer *timer,
					enum hrtimer_restart (*function)(struct hrtimer *),
					clockid_t clock, enum hrtimer_mode mode)
{
	hrtimer_init(timer, clock, mode);
	timer->function = function;
}

#define hrtimer_setup compat_hrtimer_setup
#endif

#endif

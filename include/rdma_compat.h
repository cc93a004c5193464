/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Every difference between the kernels that we build on. Each COMPAT_HAS_X comes from
 * scripts/kbuild/probes.c: distributions backport, so a version number would say nothing.
 */
#ifndef RDMA_COMPAT_H
#define RDMA_COMPAT_H

#include <linux/cleanup.h>
#include <linux/hrtimer.h>
#include <linux/spinlock.h>

#ifdef COMPAT_HAS_UNALIGNED_H
#include <linux/unaligned.h>
#else
#include <asm/unaligned.h>
#endif

#ifdef COMPAT_HAS_HEX_H
#include <linux/hex.h>
#endif

#ifndef COMPAT_HAS_BH_GUARD
DEFINE_LOCK_GUARD_1(spinlock_bh, spinlock_t, spin_lock_bh(_T->lock), spin_unlock_bh(_T->lock))
#endif

#ifndef COMPAT_HAS_HRTIMER_SETUP
static inline void hrtimer_setup(struct hrtimer *timer,
				 enum hrtimer_restart (*function)(struct hrtimer *),
				 clockid_t clock, enum hrtimer_mode mode)
{
	hrtimer_init(timer, clock, mode);
	timer->function = function;
}
#endif

#ifdef COMPAT_HAS_CQ_ATTRS
#define compat_cq_udata_t struct uverbs_attr_bundle
#else
#define compat_cq_udata_t struct ib_udata
#endif

#ifdef COMPAT_HAS_DMAH
#define COMPAT_DMAH_ARG struct ib_dmah *dmah,
#else
#define COMPAT_DMAH_ARG
#endif

#ifdef COMPAT_HAS_UMEM_GET_VA
#define compat_umem_get ib_umem_get_va
#else
#define compat_umem_get ib_umem_get
#endif

/* Newer kernels send an MRA only when the request is repeated, and choose its timeout. */
#ifdef COMPAT_HAS_PREPARE_MRA
#define compat_cm_mra(cm_id, timeout) ((void)(timeout), ib_prepare_cm_mra(cm_id))
#else
#define compat_cm_mra(cm_id, timeout) ib_send_cm_mra(cm_id, timeout, NULL, 0)
#endif

#if defined(COMPAT_HAS_SA_PATH_COUNT)
#define COMPAT_SA_PATH_COUNT unsigned int count,
#elif defined(COMPAT_HAS_SA_SIGNED_PATH_COUNT)
#define COMPAT_SA_PATH_COUNT int count,
#else
#define COMPAT_SA_PATH_COUNT
#endif

#ifdef COMPAT_HAS_CONST_HOST_TEMPLATE
#define COMPAT_HOST_TEMPLATE_CONST const
#else
#define COMPAT_HOST_TEMPLATE_CONST
#endif

/* RHEL 9 wants a list of device attributes, each of which begins with its plain attribute. */
#ifdef COMPAT_HAS_SHOST_GROUPS
#define compat_shost_files shost_groups
#define compat_files_of(name) name##_groups
#else
#define compat_shost_files shost_attrs
#define compat_files_of(name) ((struct device_attribute **)name##_attrs)
#endif

#ifdef COMPAT_HAS_SDEV_INIT
#define compat_sdev_init sdev_init
#define compat_sdev_destroy sdev_destroy
#else
#define compat_sdev_init slave_alloc
#define compat_sdev_destroy slave_destroy
#endif

#ifdef COMPAT_HAS_SDEV_CONFIGURE
#define compat_sdev_configure sdev_configure
#define COMPAT_WITH_LIMITS(sdev) sdev, struct queue_limits *limits
#else
#define compat_sdev_configure slave_configure
#define COMPAT_WITH_LIMITS(sdev) sdev
#endif

#ifdef COMPAT_HAS_RESCAN_SDEV
#define compat_rescan_device(sdev) scsi_rescan_device(sdev)
#else
#define compat_rescan_device(sdev) scsi_rescan_device(&(sdev)->sdev_gendev)
#endif

#ifdef COMPAT_HAS_TIMEOUT_ACTION
#define compat_timeout_action enum scsi_timeout_action
#else
#define compat_timeout_action enum blk_eh_timer_return
#define SCSI_EH_RESET_TIMER BLK_EH_RESET_TIMER
#endif

#ifdef COMPAT_HAS_QC_STATUS
#define compat_queuecommand_t enum scsi_qc_status
#else
#define compat_queuecommand_t int
#endif

#ifndef COMPAT_HAS_EXEC_CMD_OPS
#define exec_cmd_ops sbc_ops
#endif

#endif

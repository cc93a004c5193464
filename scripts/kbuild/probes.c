// SPDX-License-Identifier: GPL-2.0
/*
 * What the script "probe" asks of a kernel. Each section is compiled by itself.
 *
 * If a section HAS_X compiles, the modules are built with COMPAT_HAS_X.
 * If a section NEEDS_X does not, the build stops with the words of its comment.
 */
#define IS(value, type) _Static_assert(__builtin_types_compatible_p(__typeof__(value), type), "")
#define MEMBER(name, member) typeof_member(struct name, member)

#if defined(NEEDS_COMPILER) /* its headers do not compile with this compiler */
#include <linux/module.h>

#elif defined(NEEDS_GUARDS) /* it lacks guard(), which came in Linux 6.5, late 6.1.y and RHEL 9.4 */
#include <linux/cleanup.h>
#include <linux/mutex.h>
#include <linux/rwsem.h>
#include <linux/slab.h>
void probe(struct mutex *mutex, struct rw_semaphore *rwsem, spinlock_t *lock)
{
	void *memory __free(kfree) = NULL;

	guard(mutex)(mutex);
	guard(rwsem_read)(rwsem);
	guard(rcu)();
	guard(irqsave)();
	scoped_guard(spinlock_irqsave, lock)
		break;
}

#elif defined(NEEDS_SCSI) /* its SCSI midlayer is older than that of Linux 6.1 */
#include <scsi/scsi_cmnd.h>
#include <scsi/scsi_host.h>
IS(scsi_done, void (struct scsi_cmnd *));
IS(MEMBER(scsi_cmnd, submitter), enum scsi_cmnd_submitter);
IS(MEMBER(scsi_host_template, map_queues), void (*)(struct Scsi_Host *));

#elif defined(NEEDS_RDMA) /* its RDMA core is older than that of Linux 6.1 */
#include <rdma/ib_cm.h>
IS(MEMBER(ib_device_attr, kernel_cap_flags), u64);
IS(ib_cm_listen, int (struct ib_cm_id *, __be64));

#elif defined(HAS_UNALIGNED_H)
#include <linux/unaligned.h>

#elif defined(HAS_RESCAN_SDEV)
#include <scsi/scsi_device.h>
#include <scsi/scsi_host.h>
void probe(struct scsi_device *sdev)
{
	scsi_rescan_device(sdev);
}

#elif defined(HAS_HEX_H)
#include <linux/hex.h>

#elif defined(HAS_BH_GUARD)
#include <linux/spinlock.h>
class_spinlock_bh_t probe;

#elif defined(HAS_HRTIMER_SETUP)
#include <linux/hrtimer.h>
void *probe = hrtimer_setup;

#elif defined(HAS_CQ_ATTRS)
#include <rdma/ib_verbs.h>
int (*wanted)(struct ib_cq *, const struct ib_cq_init_attr *, struct uverbs_attr_bundle *);
IS(MEMBER(ib_device_ops, create_cq), __typeof__(wanted));

#elif defined(HAS_DMAH)
#include <rdma/ib_verbs.h>
struct ib_mr *(*wanted)(struct ib_pd *, u64, u64, u64, int, struct ib_dmah *, struct ib_udata *);
IS(MEMBER(ib_device_ops, reg_user_mr), __typeof__(wanted));

#elif defined(HAS_UMEM_GET_VA)
#include <rdma/ib_umem.h>
void *probe = ib_umem_get_va;

#elif defined(HAS_PREPARE_MRA)
#include <rdma/ib_cm.h>
void *probe = ib_prepare_cm_mra;

#elif defined(HAS_SA_PATH_COUNT) || defined(HAS_SA_SIGNED_PATH_COUNT)
#include <rdma/ib_sa.h>
#ifdef HAS_SA_PATH_COUNT
void answered(int status, struct sa_path_rec *path, unsigned int count, void *context);
#else
void answered(int status, struct sa_path_rec *path, int count, void *context);
#endif
int probe(void)
{
	return ib_sa_path_rec_get(NULL, NULL, 0, NULL, 0, 0, 0, answered, NULL, NULL);
}

#elif defined(HAS_CONST_HOST_TEMPLATE)
#include <scsi/scsi_host.h>
IS(MEMBER(Scsi_Host, hostt), const struct scsi_host_template *);

#elif defined(HAS_SHOST_GROUPS)
#include <scsi/scsi_host.h>
struct scsi_host_template probe = { .shost_groups = NULL };

#elif defined(HAS_SDEV_INIT)
#include <scsi/scsi_host.h>
struct scsi_host_template probe = { .sdev_init = NULL, .sdev_destroy = NULL };

#elif defined(HAS_SDEV_CONFIGURE)
#include <scsi/scsi_host.h>
struct scsi_host_template probe = { .sdev_configure = NULL };

#elif defined(HAS_TIMEOUT_ACTION)
#include <scsi/scsi_host.h>
int probe = SCSI_EH_RESET_TIMER;

#elif defined(HAS_QC_STATUS)
#include <scsi/scsi_host.h>
enum scsi_qc_status (*wanted)(struct Scsi_Host *, struct scsi_cmnd *);
IS(MEMBER(scsi_host_template, queuecommand), __typeof__(wanted));

#elif defined(HAS_EXEC_CMD_OPS)
#include <target/target_core_backend.h>
struct exec_cmd_ops probe = { };
#endif

// SPDX-License-Identifier: GPL-2.0
/*
 * A peer that answers every REQ with a REJ of the test's choosing, however
 * malformed. Lines written to /sys/kernel/debug/srp_rejecter:
 *
 *   listen DEVICE SERVICE-ID    take the service on that device
 *   reject REASON [ARI-IN-HEX]  add an answer; the last one is repeated
 *   clear                       forget the answers
 */
#include <linux/debugfs.h>
#include <linux/module.h>
#include <rdma/ib_cm.h>
#include <rdma_compat.h>

#define MAX_ANSWERS	32

struct answer {
	u16 reason;
	u8 ari_len;
	u8 ari[IB_CM_REJ_ARI_LENGTH];
};

/* Guards the answers. */
static DEFINE_MUTEX(answers_mutex);
static struct answer answers[MAX_ANSWERS];
static unsigned int answer_count, next_answer;

static struct dentry *control;
static struct ib_cm_id *listener;
static char device_name[IB_DEVICE_NAME_MAX];
static u64 service_id;

static int cm_event(struct ib_cm_id *id, const struct ib_cm_event *event)
{
	struct answer *answer;

	guard(mutex)(&answers_mutex);
	if (event->event == IB_CM_REQ_RECEIVED && answer_count) {
		answer = &answers[min(next_answer++, answer_count - 1)];
		ib_send_cm_rej(id, answer->reason, answer->ari, answer->ari_len, NULL, 0);
	}
	/* Has ib_cm destroy the new cm_id. */
	return -ECONNREFUSED;
}

static int add_device(struct ib_device *device)
{
	struct ib_cm_id *id;
	int err;

	if (strcmp(dev_name(&device->dev), device_name))
		return -ENODEV;
	id = ib_create_cm_id(device, cm_event, NULL);
	if (IS_ERR(id))
		return PTR_ERR(id);
	err = ib_cm_listen(id, cpu_to_be64(service_id));
	if (err)
		ib_destroy_cm_id(id);
	else
		listener = id;
	return err;
}

static void remove_device(struct ib_device *device, void *data)
{
	ib_destroy_cm_id(listener);
}

static struct ib_client client = {
	.name = KBUILD_MODNAME,
	.add = add_device,
	.remove = remove_device,
};

static int start_listening(void)
{
	int err = ib_register_client(&client);

	if (err || listener)
		return err;
	ib_unregister_client(&client);
	return -ENODEV;
}

static int run_command(const char *line)
{
	char hex[2 * IB_CM_REJ_ARI_LENGTH + 1] = "";
	struct answer answer = {};

	if (!listener && sscanf(line, "listen %63s %llx", device_name, &service_id) == 2)
		return start_listening();
	guard(mutex)(&answers_mutex);
	if (sysfs_streq(line, "clear")) {
		answer_count = 0;
		next_answer = 0;
		return 0;
	}
	if (answer_count == MAX_ANSWERS || sscanf(line, "reject %hu %144s", &answer.reason,
						  hex) < 1)
		return -EINVAL;
	answer.ari_len = strlen(hex) / 2;
	if (hex2bin(answer.ari, hex, answer.ari_len))
		return -EINVAL;
	answers[answer_count++] = answer;
	return 0;
}

static ssize_t control_write(struct file *file, const char __user *text, size_t size, loff_t *pos)
{
	char line[200] = {};

	if (size >= sizeof(line) || copy_from_user(line, text, size))
		return -EINVAL;
	return run_command(line) ?: size;
}

static const struct file_operations control_fops = {
	.owner = THIS_MODULE,
	.write = control_write,
};

static int __init rejecter_init(void)
{
	control = debugfs_create_file(KBUILD_MODNAME, 0200, NULL, NULL, &control_fops);
	return PTR_ERR_OR_ZERO(control);
}

static void __exit rejecter_exit(void)
{
	debugfs_remove(control);
	if (listener)
		ib_unregister_client(&client);
}

module_init(rejecter_init);
module_exit(rejecter_exit);

MODULE_DESCRIPTION("Test peer that rejects IB CM requests");
MODULE_LICENSE("GPL");

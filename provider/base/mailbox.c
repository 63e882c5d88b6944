// SPDX-License-Identifier: MIT
#include "provider/base/mailbox.h"

#include <errno.h>
#include <event2/event.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

struct mailbox {
	pthread_mutex_t lock;
	size_t first, count; /* under lock */
	size_t message_size, capacity;
	unsigned char *messages;
	int wake_fd;
	struct event *wake_event;
	void (*deliver)(void *context, const void *message);
	void *context;
};

static void *slot(struct mailbox *mailbox, size_t index)
{
	return mailbox->messages + index % mailbox->capacity * mailbox->message_size;
}

/* Takes only the messages already there, so that a busy sender cannot hold the loop. */
void mailbox_deliver(struct mailbox *mailbox)
{
	size_t first, count;
	eventfd_t wakeups;
	bool more;

	eventfd_read(mailbox->wake_fd, &wakeups);
	pthread_mutex_lock(&mailbox->lock);
	first = mailbox->first;
	count = mailbox->count;
	pthread_mutex_unlock(&mailbox->lock);

	for (size_t i = 0; i < count; i++)
		mailbox->deliver(mailbox->context, slot(mailbox, first + i));

	pthread_mutex_lock(&mailbox->lock);
	mailbox->count -= count;
	more = mailbox->count;
	/* Starting over when empty keeps a quiet mailbox within its first pages. */
	mailbox->first = more ? (first + count) % mailbox->capacity : 0;
	pthread_mutex_unlock(&mailbox->lock);
	if (more)
		eventfd_write(mailbox->wake_fd, 1);
}

static void on_wake(evutil_socket_t fd, short what, void *context)
{
	mailbox_deliver(context);
}

int mailbox_open(struct event_base *events, size_t message_size, size_t capacity,
		 void (*deliver)(void *context, const void *message), void *context,
		 struct mailbox **mailbox)
{
	struct mailbox *box = malloc(sizeof(*box));

	if (!box)
		return -ENOMEM;
	*box = (struct mailbox){
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.message_size = message_size,
		.capacity = capacity,
		/* Not cleared, which would make slots that are never used take memory. */
		.messages = reallocarray(NULL, capacity, message_size),
		.wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
		.deliver = deliver,
		.context = context,
	};
	if (box->wake_fd >= 0)
		box->wake_event =
			event_new(events, box->wake_fd, EV_READ | EV_PERSIST, on_wake, box);
	if (!box->messages || !box->wake_event || event_add(box->wake_event, NULL)) {
		int err = box->wake_fd < 0 ? -errno : -ENOMEM;

		mailbox_close(box);
		return err;
	}
	*mailbox = box;
	return 0;
}

int mailbox_post(struct mailbox *mailbox, const void *message, size_t size)
{
	size_t before;

	pthread_mutex_lock(&mailbox->lock);
	before = mailbox->count;
	if (before < mailbox->capacity)
		memcpy(slot(mailbox, mailbox->first + mailbox->count++), message, size);
	pthread_mutex_unlock(&mailbox->lock);

	if (!before)
		eventfd_write(mailbox->wake_fd, 1);
	return before < mailbox->capacity ? 0 : -ENOBUFS;
}

bool mailbox_half_full(struct mailbox *mailbox)
{
	size_t count;

	pthread_mutex_lock(&mailbox->lock);
	count = mailbox->count;
	pthread_mutex_unlock(&mailbox->lock);
	return count >= mailbox->capacity / 2;
}

void mailbox_close(struct mailbox *mailbox)
{
	if (!mailbox)
		return;
	if (mailbox->wake_event)
		event_free(mailbox->wake_event);
	if (mailbox->wake_fd >= 0)
		close(mailbox->wake_fd);
	free(mailbox->messages);
	free(mailbox);
}

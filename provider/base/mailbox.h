/* SPDX-License-Identifier: MIT */
/* A bounded queue of fixed-size messages from any thread to the control thread. */
#ifndef PROVIDER_BASE_MAILBOX_H
#define PROVIDER_BASE_MAILBOX_H

#include <stdbool.h>
#include <stddef.h>

struct event_base;
struct mailbox;

/* deliver runs on the control thread, and must not close the mailbox. */
int mailbox_open(struct event_base *events, size_t message_size, size_t capacity,
		 void (*deliver)(void *context, const void *message), void *context,
		 struct mailbox **mailbox);

/* Copies the message's first size bytes. Never waits for room: -ENOBUFS if there is none. */
int mailbox_post(struct mailbox *mailbox, const void *message, size_t size);

bool mailbox_half_full(struct mailbox *mailbox);

/* Undelivered messages are lost. The posting threads must have stopped. */
void mailbox_close(struct mailbox *mailbox);

/* Delivers what is waiting now, without the event loop but on its thread. */
void mailbox_deliver(struct mailbox *mailbox);

#endif

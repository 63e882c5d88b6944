/* SPDX-License-Identifier: MIT */
/* A bounded queue of fixed-size letters from any thread to the control thread. */
#ifndef PROVIDER_BASE_MAILBOX_H
#define PROVIDER_BASE_MAILBOX_H

#include <stdbool.h>
#include <stddef.h>

struct event_base;
struct mailbox;

/* deliver runs on the control thread, and must not close the mailbox. */
int mailbox_open(struct event_base *events, size_t letter_size, size_t capacity,
		 void (*deliver)(void *context, const void *letter), void *context,
		 struct mailbox **mailbox);

/* Copies the letter's first size bytes. Never waits for room: -ENOBUFS if there is none. */
int mailbox_post(struct mailbox *mailbox, const void *letter, size_t size);

bool mailbox_half_full(struct mailbox *mailbox);

/* Undelivered letters are lost. The posting threads must have stopped. */
void mailbox_close(struct mailbox *mailbox);

#endif

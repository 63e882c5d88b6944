// SPDX-License-Identifier: MIT
#include "provider/base/handover.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

/* What Linux reads or writes in one call is a little under twice this. */
#define SECTIONS_LENGTH_MAX (1U << 30)

/* NULL after a failure. */
static void *grow(struct handover_writer *writer, void *array, size_t *capacity, size_t needed)
{
	if (!writer->err && needed > SECTIONS_LENGTH_MAX)
		writer->err = -EFBIG;
	if (writer->err)
		return NULL;
	if (needed <= *capacity)
		return array;
	array = realloc(array, 2 * needed);
	if (array)
		*capacity = 2 * needed;
	else
		writer->err = -ENOMEM;
	return array;
}

static void append(struct handover_writer *writer, const void *bytes, size_t size)
{
	uint8_t *sections =
		grow(writer, writer->sections, &writer->capacity, writer->length + size);

	if (!sections)
		return;
	writer->sections = sections;
	memcpy(sections + writer->length, bytes, size);
	writer->length += size;
}

void handover_put(struct handover_writer *writer, enum handover_type type, const void *body,
		  size_t size)
{
	struct handover_section_header header = { .type = type, .body_length = (uint32_t)size };

	append(writer, &header, sizeof(header));
	if (size)
		append(writer, body, size);
}

size_t handover_begin(struct handover_writer *writer, enum handover_type type, const void *body,
		      size_t size)
{
	size_t begun = writer->length;

	handover_put(writer, type, body, size);
	return begun;
}

void handover_end(struct handover_writer *writer, size_t begun)
{
	struct handover_section_header header;

	if (writer->err)
		return;
	memcpy(&header, writer->sections + begun, sizeof(header));
	header.inner_length =
		(uint32_t)(writer->length - begun - sizeof(header) - header.body_length);
	memcpy(writer->sections + begun, &header, sizeof(header));
}

void handover_put_name(struct handover_writer *writer, const char *name)
{
	handover_put(writer, HANDOVER_NAME, name, strlen(name));
}

handover_fd_t handover_put_fd(struct handover_writer *writer, int fd)
{
	size_t needed = (writer->fd_count + 1) * sizeof(*writer->fds);
	int32_t *fds = fd < 0 ? NULL : grow(writer, writer->fds, &writer->fd_capacity, needed);

	if (!fds)
		return 0;
	writer->fds = fds;
	fds[writer->fd_count++] = fd;
	return (handover_fd_t)writer->fd_count;
}

int handover_write(const struct handover_writer *writer)
{
	struct handover_header header = { HANDOVER_MAGIC, HANDOVER_VERSION,
					  (uint32_t)writer->fd_count, writer->length };
	const struct iovec parts[] = {
		{ &header, sizeof(header) },
		{ writer->fds, writer->fd_count * sizeof(*writer->fds) },
		{ writer->sections, writer->length },
	};
	ssize_t written;
	int fd, err;

	if (writer->err)
		return writer->err;
	fd = memfd_create("ibat-handover", MFD_CLOEXEC);
	if (fd < 0)
		return -errno;
	written = writev(fd, parts, ARRAY_SIZE(parts));
	if (written == (ssize_t)(sizeof(header) + parts[1].iov_len + writer->length))
		return fd;
	err = written < 0 ? -errno : -ENOSPC;
	close(fd);
	return err;
}

void handover_writer_free(struct handover_writer *writer)
{
	free(writer->sections);
	free(writer->fds);
}

/*
 * Those that were handed over are the ones that outlived exec. Marking each as it is met tells
 * them from a number that is named twice, or that this program has opened since.
 */
static void claim_fds(struct handover *handover)
{
	for (size_t i = 0; i < handover->fd_count; i++) {
		int fd = handover->fds[i];

		if (fd <= STDERR_FILENO || fcntl(fd, F_GETFD) || fcntl(fd, F_SETFD, FD_CLOEXEC))
			handover->fds[i] = -1;
	}
}

static int read_contents(struct handover *handover, int fd, const struct handover_header *header,
			 struct why *why)
{
	uint64_t fds_length = (uint64_t)header->fd_count * sizeof(*handover->fds);
	struct stat file;
	size_t length;

	if (fstat(fd, &file) || (uint64_t)file.st_size < sizeof(*header) + fds_length)
		return fail(why, -EBADMSG, "it is cut short");
	length = (size_t)file.st_size - sizeof(*header);
	handover->bytes = malloc(length + 1);
	if (!handover->bytes ||
	    pread(fd, handover->bytes, length, sizeof(*header)) != (ssize_t)length)
		return fail(why, -EIO, "it cannot be read: %m");
	handover->fds = (int32_t *)(void *)handover->bytes;
	handover->fd_count = header->fd_count;
	claim_fds(handover);

	if (header->version != HANDOVER_VERSION)
		return fail(why, -EPROTONOSUPPORT,
			    "it has version %u, and this program knows only %u", header->version,
			    HANDOVER_VERSION);
	if (header->length != length - fds_length)
		return fail(why, -EBADMSG, "it is cut short");
	handover->top = (struct handover_section){ .handover = handover,
						   .inner = handover->bytes + fds_length,
						   .inner_length = (size_t)header->length };
	return 0;
}

int handover_open(struct handover *handover, int fd, struct why *why)
{
	struct handover_header header;
	int err;

	*handover = (struct handover){ 0 };
	if (pread(fd, &header, sizeof(header), 0) != sizeof(header) ||
	    memcmp(header.magic, HANDOVER_MAGIC, sizeof(header.magic)) != 0)
		return fail(why, -EBADMSG, "descriptor %d does not hold a saved state", fd);
	fcntl(fd, F_SETFD, FD_CLOEXEC);
	err = read_contents(handover, fd, &header, why);
	close(fd);
	if (err)
		handover_close(handover);
	return err;
}

void handover_close(struct handover *handover)
{
	for (size_t i = 0; i < handover->fd_count; i++)
		if (handover->fds[i] >= 0)
			close(handover->fds[i]);
	free(handover->bytes);
	*handover = (struct handover){ 0 };
}

bool handover_next(struct handover_section *rest, enum handover_type type,
		   struct handover_section *found)
{
	struct handover_section_header header;

	while (rest->inner_length >= sizeof(header)) {
		const uint8_t *body = rest->inner + sizeof(header);
		uint64_t length;

		memcpy(&header, rest->inner, sizeof(header));
		length = (uint64_t)sizeof(header) + header.body_length + header.inner_length;
		if (length > rest->inner_length)
			break;
		rest->inner += length;
		rest->inner_length -= (size_t)length;
		if (header.type != type)
			continue;
		*found = (struct handover_section){ rest->handover, body, body + header.body_length,
						    header.body_length, header.inner_length };
		return true;
	}
	*found = (struct handover_section){ 0 };
	return false;
}

struct handover_section handover_find(struct handover_section outer, enum handover_type type)
{
	struct handover_section found;

	handover_next(&outer, type, &found);
	return found;
}

bool handover_read(struct handover_section section, void *structure, size_t size)
{
	memset(structure, 0, size);
	if (section.body)
		memcpy(structure, section.body, MIN(size, section.body_length));
	return section.body;
}

bool handover_has_name(struct handover_section section, const char *name)
{
	struct handover_section saved = handover_find(section, HANDOVER_NAME);

	return saved.body && saved.body_length == strlen(name) &&
	       !memcmp(saved.body, name, saved.body_length);
}

int handover_take_fd(struct handover_section section, handover_fd_t fd)
{
	int taken;

	if (!fd || !section.handover || fd > section.handover->fd_count)
		return -1;
	taken = section.handover->fds[fd - 1];
	section.handover->fds[fd - 1] = -1;
	return taken;
}

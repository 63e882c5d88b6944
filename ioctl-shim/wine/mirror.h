/* SPDX-License-Identifier: MIT */
/* Keeps our keys in Wine's registry in step with the provider's. It is part of ibatlink.dll. */
#ifndef IOCTL_SHIM_WINE_MIRROR_H
#define IOCTL_SHIM_WINE_MIRROR_H

/* It goes on until the process ends. */
void mirror_start(void);

/* Returns once the changes made in Wine so far are in effect, refused, or cannot be sent. */
void mirror_flush(void);

#endif

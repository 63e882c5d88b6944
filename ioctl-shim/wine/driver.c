// SPDX-License-Identifier: MIT
/* ibat.sys provides \\.\ibat under Wine, and leaves every decision to ibat-wine-relay. */
#include <ntddk.h>
#include <winerror.h>

#include "ioctl-shim/statuses.h"
#include "ioctl-shim/wine/link.h"
#include "ioctl-shim/wine/mirror.h"

static UNICODE_STRING device_name = RTL_CONSTANT_STRING(L"\\Device\\ibat");
static UNICODE_STRING dos_name = RTL_CONSTANT_STRING(L"\\DosDevices\\ibat");

static NTSTATUS complete(IRP *irp, struct relay_reply reply)
{
	NTSTATUS status = (NTSTATUS)status_from_error(reply.error);

	irp->IoStatus.Status = status;
	irp->IoStatus.Information = reply.returned;
	IoCompleteRequest(irp, IO_NO_INCREMENT);
	return status;
}

/* Wine opens the device whatever we say, so it is a request that finds no provider. */
static NTSTATUS NTAPI on_open_or_close(DEVICE_OBJECT *device, IRP *irp)
{
	return complete(irp, (struct relay_reply){ .error = ERROR_SUCCESS });
}

static unsigned long __stdcall forward(void *context)
{
	IRP *irp = context;
	const IO_STACK_LOCATION *stack = IoGetCurrentIrpStackLocation(irp);
	struct relay_request request = {
		.magic = RELAY_MAGIC,
		.code = stack->Parameters.DeviceIoControl.IoControlCode,
		.input_length =
			min(stack->Parameters.DeviceIoControl.InputBufferLength, RELAY_INPUT_MAX),
		.output_length =
			min(stack->Parameters.DeviceIoControl.OutputBufferLength, RELAY_OUTPUT_MAX),
	};

	/* Only then is there room for the output in the system buffer. No request of ours differs.
	 */
	if (METHOD_FROM_CTL_CODE(request.code) != METHOD_BUFFERED)
		request.output_length = 0;
	mirror_flush();
	complete(irp, link_exchange(&request, irp->AssociatedIrp.SystemBuffer));
	return 0;
}

/* Wine gives a driver one thread, which a slow lookup must not hold. */
static NTSTATUS NTAPI on_ioctl(DEVICE_OBJECT *device, IRP *irp)
{
	IoMarkIrpPending(irp);
	if (!link_defer(forward, irp))
		complete(irp, (struct relay_reply){ .error = ERROR_NO_SYSTEM_RESOURCES });
	return STATUS_PENDING;
}

static void NTAPI on_unload(DRIVER_OBJECT *driver)
{
	IoDeleteSymbolicLink(&dos_name);
	IoDeleteDevice(driver->DeviceObject);
}

DRIVER_INITIALIZE DriverEntry;

NTSTATUS NTAPI DriverEntry(DRIVER_OBJECT *driver, UNICODE_STRING *registry_path)
{
	DEVICE_OBJECT *device;
	NTSTATUS status;

	driver->MajorFunction[IRP_MJ_CREATE] = on_open_or_close;
	driver->MajorFunction[IRP_MJ_CLOSE] = on_open_or_close;
	driver->MajorFunction[IRP_MJ_DEVICE_CONTROL] = on_ioctl;
	driver->DriverUnload = on_unload;

	status = IoCreateDevice(driver, 0, &device_name, FILE_DEVICE_UNKNOWN, 0, FALSE, &device);
	if (!NT_SUCCESS(status))
		return status;
	status = IoCreateSymbolicLink(&dos_name, &device_name);
	if (NT_SUCCESS(status))
		mirror_start();
	else
		IoDeleteDevice(device);
	return status;
}

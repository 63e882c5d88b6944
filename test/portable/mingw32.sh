#!/bin/bash
# SPDX-License-Identifier: MIT
# ibat.dll, the driver and the legacy programs build for 32-bit Windows. wine64 cannot run them.
# shellcheck source=test/support/legacy.sh
source "$(dirname "$0")/../support/legacy.sh"

build_for_windows i686 "$scratch/usr"

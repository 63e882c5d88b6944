#!/bin/bash
# SPDX-License-Identifier: MIT
# The wire, registry and path code on 32-bit x86.
# shellcheck source=test/support/cross.sh
source "$(dirname "$0")/../support/cross.sh"

run_cross_tests i386 i686-linux-gnu

#!/bin/bash
# SPDX-License-Identifier: MIT
# The wire, registry and path code on a big-endian processor.
# shellcheck source=test/support/cross.sh
source "$(dirname "$0")/../support/cross.sh"

run_cross_tests s390x s390x-linux-gnu

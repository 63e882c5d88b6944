#!/bin/bash
# SPDX-License-Identifier: MIT
# The Reg* stand-ins reach the provider's registry.

# shellcheck source=test/support/daemon.sh
source "$(dirname "$0")/../support/daemon.sh"

assert_eq "with no provider there is no key" 2 "$(registry_calls 1)"
service_file >"$config"
daemon_start
assert_ok "the calls behave as on Windows" registry_calls
assert_eq "a program sets PathRecordSource" 0 "$(registry_calls 1)"
assert_eq "which takes effect" SA "$(ibatctl reg get PathRecordSource)"
assert_ok "and is saved" grep -qx '"PathRecordSource"=dword:00000001' "$config"
assert_eq "out of range is ERROR_INVALID_PARAMETER" 87 "$(registry_calls 3)"
assert_eq "and changes nothing" SA "$(ibatctl reg get PathRecordSource)"
daemon_stop

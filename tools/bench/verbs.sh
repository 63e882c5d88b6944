# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# The datapath on verbs, beside perftest. Both ends poll, so each needs a processor.

VMLAB_CPUS=2 sample_in_guest verbs-in-guest
compare "UD on Soft-RoCE, emulated" Mb/s guest_sample ibat-bw ib_send_bw

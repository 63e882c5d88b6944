# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# Warm lookups beside the real ibacm.

sample_in_guest ibacm-in-guest
compare "Warm lookup by our API, emulated" thousand/s guest_sample ibat_resolve 'ibacm>=50'
compare "Warm lookup by ib_acme, emulated" thousand/s guest_sample ibat 'ibacm>=1'

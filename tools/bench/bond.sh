# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# The longest time without an answer to a ping, when a bond's active member fails.

sample_in_guest bond-in-guest
compare "Failover, by carrier" ms guest_sample 'link monitoring<=1000'
compare "Failover, by silence" ms guest_sample 'ARP monitoring<=1000'

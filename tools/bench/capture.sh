# SPDX-License-Identifier: MIT
# shellcheck shell=bash disable=SC2154 # $seconds and $work are bench's
# What being able to capture costs while nobody does.

declare -A layer=(['capture off']=with ['no capture layer']=without)

small_datagrams() { # CONTENDER
	ibat-capture-cost "${layer[$1]}" "$work/fabric" 64 1 "$seconds"
}

full_datagrams() { # CONTENDER
	ibat-capture-cost "${layer[$1]}" "$work/fabric" 4096 16 "$seconds"
}

compare "A datagram of 64 bytes, alone" ns small_datagrams 'capture off' 'no capture layer'
compare "One of 4096 bytes, in a batch of 16" ns full_datagrams 'capture off' 'no capture layer'

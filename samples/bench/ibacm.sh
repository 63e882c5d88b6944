# SPDX-License-Identifier: MIT
# shellcheck shell=bash disable=SC2154 # $here, $rounds, $seconds and $work are bench's
# Warm lookups beside the real ibacm. One guest takes all the samples, in turn; they are read here.

this_round() { # CONTENDER
	awk -F '\t' -v contender="$1" -v round="$round" '$1 == round && $2 == contender { print $3 }' \
		"$work/guest"
}

status=0
bash "$here/ibacm-in-guest" "$rounds" "$seconds" >"$work/guest" || status=$?
((status != 77)) || exit 0
((status == 0)) || die "the guest failed"
compare "Warm lookup by our API, emulated" thousand/s this_round ibat_resolve 'ibacm>=50'
compare "Warm lookup by ib_acme, emulated" thousand/s this_round ibat 'ibacm>=1'

#!/bin/bash
# SPDX-License-Identifier: MIT
# The broadcast group decides the MTU and who may join, and each refusal names its cause.
# shellcheck source=test/support/lab.sh
source "$(dirname "$0")/../support/lab.sh"
# shellcheck source=test/support/ipoib.sh
source "$source_dir/test/support/ipoib.sh"

require tshark

standing() { # HOST INTERFACE
	adapter_of "$1" "$2" '"\(.state): \(.reason)"'
}

interface_mtu() { # HOST
	on "$1" cat /sys/class/net/ibe0/mtu
}

cat >"$scratch/partitions" <<END
Default=0x7fff, ipoib, rate=3, mtu=4 : ALL=full ;
large=0x0004, ipoib, rate=3, mtu=5 : ALL=full ;
END
lab_up --hosts h1,h2,h6 --partitions "$scratch/partitions"

assert_eq "a slow port stays down" \
	"rate-mismatch: the port's rate, 2.5 Gb/s, is below the broadcast group's, 10 Gb/s" \
	"$(standing h6 ibe0)"
assert_eq "with no carrier" 0 "$(on h6 cat /sys/class/net/ibe0/carrier)"
add_adapter h1 1 8004
wait_until "so does a 2K port in a 4K partition" \
	prints "mtu-mismatch: the port's MTU, 2048, is below the broadcast group's, 4096" \
	standing h1 ibe1

joins() { # CAPTURE PKEY
	dissect "$1" "infiniband.mad.method == 2 &&
		infiniband.mcmemberrecord.mgid == ff12:401b:$2::ffff:ffff" frame.number | wc -l
}

joins_reach() { # CAPTURE PKEY COUNT
	(($(joins "$1" "$2") >= $3))
}

no_sa_retries h2
no_sa_retries h6
set_on h6 BCJoinRetry 2
set_on h6 Enabled 0
capture_start h6 limited
capture_start h2 usual
set_on h6 Enabled 1
wait_until "a refused join is tried again" joins_reach limited ffff 2
add_adapter h2 2 8004
wait_until "and again" joins_reach usual 8004 4
capture_stop limited
capture_stop usual
assert_eq "but only BCJoinRetry times" 2 "$(joins limited ffff)"

assert_eq "a 2K group gives an IP MTU of 2044" 2044 "$(interface_mtu h1)"
set_on h1 PayloadMtu 1500
wait_until "PayloadMtu lowers it" prints 1500 interface_mtu h1
wait_until "a peer's larger packets still arrive" on h2 ping -c 1 -W 1 -M "do" -s 2016 192.0.2.1
set_on h1 PayloadMtu 4092
wait_until "but does not raise it" prints 2044 interface_mtu h1

# Like a new virtual function, whose partition the SM has not been told of yet.
capture_start h2 waiting
add_adapter h2 1 8005
wait_until "a port waits for its P_Key" \
	prints "no-pkey: P_Key 0x8005 is not in the port's table" standing h2 ibe1
echo 'late=0x0005, ipoib : ALL=full ;' >>"$lab/lab.partitions"
sm reload
adapter_up h2 ibe1
capture_stop waiting
assert_eq "and then joins once" 1 "$(joins waiting 8005)"

# Linux would fail to join for ever here.
lab_down
echo 'Default=0x7fff : ALL=full ;' >"$scratch/partitions"
lab_up --hosts h1,h5 --partitions "$scratch/partitions"
wait_until "with no group at all, the first host creates one" reaches h1 192.0.2.2
assert_eq "at 2K" 2044 "$(interface_mtu h5)"
assert_ok "and says so" grep 'partition 0xffff had no IPoIB broadcast group.*MTU 2048 and 10 Gb/s' \
	"$lab"/h[15]/ibatd.log

lab_down
lab_up --no-sm
assert_eq "a 4K group gives an IP MTU of 4092" 4092 "$(interface_mtu h1)"
wait_until "which a packet can fill" on h1 ping -c 1 -W 1 -M "do" -s 4064 192.0.2.2

#!/bin/bash
# SPDX-License-Identifier: MIT
# A QEMU guest behind a lab host's bridge gets a lease from another host, and copies a file.
# shellcheck source=test/support/containers.sh
source "$(dirname "$0")/../support/containers.sh"

[[ $(uname -m) == x86_64 ]] || skip "the guest runs this machine's programs, and is x86-64"
require qemu-system-x86_64 busybox cpio depmod make dnsmasq socat
cached kernel >/dev/null || require apt-get
"$source_dir/test/guest/vmlab" --prepare
lab_up
bridge_up h1
# shellcheck disable=SC2016
network=$(on h1 sh -ec "$(recipe 'A virtual machine')"'; echo $network')

head -c 8M /dev/urandom >"$scratch/file"
dhcp_serve h2 ibe0 192.0.2.100 192.0.2.199 --user=root
start_on h2 socat -U TCP-LISTEN:5001 "OPEN:$scratch/file"
start_on h2 socat -u TCP-LISTEN:5002 "CREATE:$scratch/returned"
receiver=$!

cat >"$scratch/script" <<'END'
modprobe virtio_net
ip link set eth0 up
address=$(busybox udhcpc -i eth0 -f -q -n -t 60 -T 2 -s /bin/true 2>&1 | grep -Po 'lease of \K[0-9.]+')
ip address add "$address/24" dev eth0
socat -u TCP:192.0.2.2:5001,retry=60 CREATE:/run/copy
socat -u OPEN:/run/copy TCP:192.0.2.2:5002,retry=60
echo "$address $(cat /sys/class/net/eth0/mtu) $(sha256sum </run/copy)"
END
result=$(on h1 env "VMLAB_NETWORK=$network" "$source_dir/test/guest/vmlab" sh -ec "$(<"$scratch/script")")
read -r address mtu sum <<<"$result"

assert_eq "the guest has a lease of its own" ff:69:62:61:74:00:03:00:01:52:54:00:00:00:50 \
	"$(leased_id "$address")"
assert_eq "and the link's MTU" 2044 "$mtu"
assert_eq "its copy has the right checksum" "$(sha256sum <"$scratch/file")" "$sum"
wait "$receiver"
assert_ok "and so has what it sent back" cmp "$scratch/file" "$scratch/returned"
assert_ge "in large frames" 1 "$(counter h1 tx_large_frames)"
assert_eq "of which none was refused" "0 0" "$(counter h1 tx_guest_not_ip) $(counter h1 tx_too_long)"

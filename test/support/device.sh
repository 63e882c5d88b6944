# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# The device's behaviour, byte by byte, for a little-endian caller on h1 of the lab that
# device_lab_up makes. Nothing here comes from our headers.
# shellcheck disable=SC2034 # the tests use these names

# shellcheck source=test/support/lab.sh
source "$(dirname "${BASH_SOURCE[0]}")/lab.sh"

PORTS=0x222004 IP_ADDRESSES=0x222008 MAC_TO_GID=0x22200c IP_TO_PORT=0x222010
MAC_TO_PATH=0x222014 QUERY_PATH=0x222018 UNNAMED=0x22201c REMOVE_REMOTE_MAC=0x222020

v5=05000000 v6=06000000
guid1=0002000000000011 gid1=fe800000000000000002000000000011 gid2=fe800000000000000002000000000021
ip1=c0000201 ip2=c0000202 blue1=c6336401 blue2=c6336402 dead=c0000263
ip6_1=20010db8000000000000000000000001 ip6_2=20010db8000000000000000000000002
port=0002000000000010${guid1}ffff010000000000
blue_port=0002000000000010${guid1}8001010000000000

# The caller, and its AF_INET6.
asker=(device_ask)
af_inet6=0a00

repeat() { # TEXT COUNT
	local spaces
	printf -v spaces '%*s' "$2" ''
	echo "${spaces// /$1}"
}

# In an input, ee stands where the original's callers left rubbish.
junk() { repeat ee "$1"; }
zeros() { repeat 00 "$1"; }
le32() { printf '%02x%02x0000' $(($1 & 255)) $(($1 >> 8)); }
inet4() { echo "0200$(junk 2)$1$(junk 20)"; }
inet6() { echo "${2:-$af_inet6}$(junk 6)$1$(zeros 4)"; }
by_mac() { echo "${3:-$v5}$(junk 4)${2:-$guid1}$1$(junk 2)"; } # MAC [GUID [VERSION]]
by_guid() { echo "$1$(junk 4)$2"; }                            # VERSION GUID

ask() { # CODE INPUT OUTPUT-LENGTH
	on h1 "${asker[@]}" "$@" | tr -d '\r'
}

expect() { # WHAT EXPECTED CODE INPUT OUTPUT-LENGTH
	assert_eq "$1" "$2" "$(ask "${@:3}")"
}

# What the broadcast group of the default partition gives, from h1.
group_path() { # DGID DLID [PACKET-LIFE]
	echo "$(zeros 8)$1$gid1${2}000b000000000081ffff00008483${3:-92}$(zeros 7)"
}

mac_of() { # HOST ADAPTER
	json ".[$2].mac" on "$1" ibatctl ports --json | tr -d :
}

add_blue_adapter() { # HOST ADDRESS
	printf '%s\n' 'Windows Registry Editor Version 5.00' \
		'[HKLM\SYSTEM\CurrentControlSet\Control\Class\{4D36E972-E325-11CE-BFC1-08002BE10318}\0001]' \
		'"Link"="soft"' '"Interface"="ibe1"' '"PartitionKey"="8001"' >"$scratch/blue.reg"
	on "$1" ibatctl reg import "$scratch/blue.reg" >/dev/null
	wait_until "$1 has a second interface" on "$1" ip link set ibe1 up
	on "$1" ip address add "$2/24" dev ibe1
	wait_until "it is up" prints up json '.[1].state' on "$1" ibatctl ports --json
}

# h1 and h2 each get a second adapter, in partition 0x8001, and h1 a known link-local address.
device_lab_up() {
	lab_up --partitions partitions.conf --qos qos-policy.conf
	add_blue_adapter h1 198.51.100.1
	add_blue_adapter h2 198.51.100.2
	# Linux adds its own a moment after the carrier, and must not do so after the flush.
	wait_until "h1 has a link-local address" on h1 grep -q '^fe80.* ibe0$' /proc/net/if_inet6
	on h1 ip -6 address flush scope link
	on h1 ip address add fe80::1/64 dev ibe0 nodad
	wait_until "the provider has the addresses" prints 4 \
		json '[.[].addresses[]] | length' on h1 ibatctl ports --json
	wait_until "h2 answers" reaches h1 192.0.2.2
	wait_until "h2 answers in the partition" reaches h1 198.51.100.2
	mac1=$(mac_of h1 0) mac2=$(mac_of h2 0) blue_mac2=$(mac_of h2 1)
}

check_lengths_and_versions() {
	local row code input output requests=() version
	for row in "$PORTS $v5 32" "$IP_ADDRESSES $(by_guid $v5 $guid1) 28" \
		"$IP_ADDRESSES $(by_guid $v6 $guid1) 36" "$MAC_TO_GID $(by_mac "$mac2") 16" \
		"$IP_TO_PORT ${v5}04$(junk 12)$ip1$(junk 3) 24" "$IP_TO_PORT $v6$(inet4 $ip1) 24" \
		"$MAC_TO_PATH $(by_mac "$mac2") 64" "$QUERY_PATH $v6$(inet4 $ip1)$(inet4 $ip2) 64"; do
		read -r code input output <<<"$row"
		assert_match "$code of version ${input:1:1}" '^[0-9a-f]+$' "$(ask "$code" "$input" "$output")"
		requests=("$code" "${input}00" "$output" "$code" "${input%??}" "$output"
			"$code" "" "$output" "$code" "$input" $((output - 1)) "$code" "$input" 0)
		[[ $code == "$PORTS" || $code == "$IP_ADDRESSES" ]] || requests+=("$code" "$input" $((output + 1)))
		for version in 00000000 04000000 07000000 00000005; do
			requests+=("$code" "$version${input:8}" "$output")
		done
		assert_eq "and with any other length or version" "error 87" "$(ask "${requests[@]}" | sort -u)"
	done
	for code in $QUERY_PATH $UNNAMED $REMOVE_REMOTE_MAC 0x222000 0x222017; do
		expect "version 5 does not know $code" "error 87" "$code" "$(by_mac "$mac2")" 64
	done
	for code in $PORTS $MAC_TO_GID $MAC_TO_PATH $UNNAMED 0x222000; do
		expect "version 6 does not know $code" "error 1" "$code" "$(by_mac "$mac2" $guid1 $v6)" 64
	done
}

check_lists() {
	local first second all
	expect "PORTS repeats the port for a partition, with its P_Key" \
		"$(le32 56)$(le32 2)$port$blue_port" $PORTS $v5 1000
	expect "a PORTS that is cut short succeeds" "$(le32 56)$(le32 1)$port" $PORTS $v5 55

	first=04$(zeros 12)$ip1 second=04$(zeros 12)$blue1
	expect "version 5 lists IPv4 addresses" "$(le32 45)$(le32 2)$first${second}000000" \
		$IP_ADDRESSES "$(by_guid $v5 "$(zeros 8)")" 45
	expect "a port's list covers its partitions, and may be cut short" \
		"$(le32 45)$(le32 1)${first}000000" $IP_ADDRESSES "$(by_guid $v5 $guid1)" 44
	expect "an unknown port has none" "$(le32 11)$(le32 0)000000" \
		$IP_ADDRESSES "$(by_guid $v5 "$(junk 8)")" 28

	all=$(ask $IP_ADDRESSES "$(by_guid $v6 "$(zeros 8)")" 120)
	assert_eq "version 6 lists both families, in the caller's terms" "$(le32 120)$(le32 4) $(
		printf '%s\n' "02000000$ip1$(zeros 20)" "02000000$blue1$(zeros 20)" \
			"$af_inet6$(zeros 6)$ip6_1$(zeros 4)" \
			"$af_inet6$(zeros 6)fe80$(zeros 13)01$(le32 "$(json '.[0].ifindex' on h1 ip -j link show ibe0)")" |
			sort
	)" "${all:0:16} $(fold -w 56 <<<"${all:16}" | sort)"
	expect "that list may be cut short" "$(le32 120)$(le32 3)${all:16:168}" \
		$IP_ADDRESSES "$(by_guid $v6 $guid1)" 119
	expect "or be empty" "$(le32 8)$(le32 0)" $IP_ADDRESSES "$(by_guid $v6 "$(junk 8)")" 36
}

check_ip_to_port() {
	local address family
	expect "IP_TO_PORT 5" $port $IP_TO_PORT "${v5}04$(junk 12)$ip1$(junk 3)" 24
	expect "in a partition" $blue_port $IP_TO_PORT "${v5}04$(junk 12)$blue1$(junk 3)" 24
	expect "it refuses IPv6" "error 87" $IP_TO_PORT "${v5}06$ip6_1$(junk 3)" 24
	for address in $ip2 00000000 7f000001; do
		expect "$address is on no adapter" "error 1168" $IP_TO_PORT "${v5}04$(junk 12)$address$(junk 3)" 24
		expect "nor for version 6" "error 1168" $IP_TO_PORT "$v6$(inet4 "$address")" 24
	done
	expect "nor is ::1" "error 1168" $IP_TO_PORT "$v6$(inet6 "$(zeros 15)01")" 24
	expect "version 6 gives the P_Key in network order" $blue_port $IP_TO_PORT "$v6$(inet4 $blue1)" 24
	expect "a mapped address is IPv4" $port $IP_TO_PORT "$v6$(inet6 "$(zeros 10)ffff$ip1")" 24
	for family in 0a00 1700 6300; do
		expect "family $family is IPv6, whatever its port and scope" $port \
			$IP_TO_PORT "$v6$family$(junk 6)fe80$(zeros 13)01$(junk 4)" 24
	done
}

check_by_mac() {
	local input broadcast=ff12401bffff000000000000ffffffff
	expect "MAC_TO_GID" $gid2 $MAC_TO_GID "$(by_mac "$mac2")" 16
	expect "with room for both GIDs" $gid2$gid1 $MAC_TO_GID "$(by_mac "$mac2")" 32
	expect "with room for neither exactly" "error 87" $MAC_TO_GID "$(by_mac "$mac2")" 24
	expect "MAC_TO_PATH" "$(group_path $gid2 000c)" $MAC_TO_PATH "$(by_mac "$mac2")" 64
	expect "a peer in the port's second partition, with the group's SL" \
		"$(zeros 8)$gid2${gid1}000c000b00000000008180010001838692$(zeros 7)" \
		$MAC_TO_PATH "$(by_mac "$blue_mac2")" 64

	for input in "$(by_mac "$mac2" "$(zeros 8)")" "$(by_mac "$mac2" "$(junk 8)")" \
		"$(by_mac 020000123456)" "$(by_mac 01005e7f7f7f)"; do
		assert_eq "no such port, peer or group" $'error 87\nerror 87' \
			"$(ask $MAC_TO_GID "$input" 16 $MAC_TO_PATH "$input" 64)"
	done
	expect "the zero MAC has no GID" "error 87" $MAC_TO_GID "$(by_mac "$(zeros 6)")" 16
	expect "but the loopback path" "$(group_path $gid1 000b 80)" $MAC_TO_PATH "$(by_mac "$(zeros 6)")" 64
	expect "our own MAC has our GID" $gid1 $MAC_TO_GID "$(by_mac "$mac1")" 16
	expect "and the loopback path" "$(group_path $gid1 000b 80)" $MAC_TO_PATH "$(by_mac "$mac1")" 64
	expect "the broadcast MGID" $broadcast $MAC_TO_GID "$(by_mac ffffffffffff)" 16
	expect "its path carries the MLID" "$(group_path $broadcast c000)" $MAC_TO_PATH "$(by_mac ffffffffffff)" 64
	expect "a joined group" "ff12401bffff$(zeros 9)01" $MAC_TO_GID "$(by_mac 01005e000001)" 16
}

check_query_path() {
	local address
	expect "QUERY_PATH" "$(group_path $gid2 000c)" $QUERY_PATH "$v6$(inet4 $ip1)$(inet4 $ip2)" 64
	expect "by IPv6, with either system's family" "$(group_path $gid2 000c)" \
		$QUERY_PATH "$v6$(inet6 $ip6_1 0a00)$(inet6 $ip6_2 1700)" 64
	expect "with mixed families" "$(group_path $gid2 000c)" \
		$QUERY_PATH "$v6$(inet6 $ip6_1)$(inet4 $ip2)" 64
	expect "to ourselves" "$(group_path $gid1 000b 80)" $QUERY_PATH "$v6$(inet4 $ip1)$(inet4 $ip1)" 64
	for address in $ip2 00000000 7f000001; do
		expect "from $address" "error 59" $QUERY_PATH "$v6$(inet4 "$address")$(inet4 $ip2)" 64
	done
	expect "to a dead address" "error 67" $QUERY_PATH "$v6$(inet4 $ip1)$(inet4 $dead)" 64
	expect "to one off the link" "error 67" $QUERY_PATH "$v6$(inet4 $ip1)$(inet4 cb007101)" 64
}

check_device() {
	check_lengths_and_versions
	check_lists
	check_ip_to_port
	check_by_mac
	check_query_path
}

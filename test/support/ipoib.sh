# SPDX-License-Identifier: MIT
# shellcheck shell=bash disable=SC2154 # $scratch is assert.sh's
# IP traffic and captures, in a lab or a guest. Source it after whatever defines on and start_on.

declare -A capture_pid

counter() { # HOST NAME: summed over its adapters and ports
	json "[.[].counters.$2 // empty] | add" on "$1" ibatctl stats --json
}

counter_reaches() { # HOST NAME VALUE
	[[ $(counter "$1" "$2") -ge $3 ]]
}

adapter_of() { # HOST INTERFACE JQ-FILTER
	json ".[] | select(.interface == \"$2\") | $3" on "$1" ibatctl ports --json
}

group_of() { # HOST MGID JQ-FILTER: prints nothing unless the group is joined
	json ".[] | select(.mgid == \"$2\" and .state == \"joined\") | $3" on "$1" ibatctl groups --json
}

# add_adapter HOST NUMBER PKEY: ibeNUMBER, on the same link as the host's first.
add_adapter() {
	cat >"$scratch/adapter.reg" <<-END
		Windows Registry Editor Version 5.00

		[HKEY_LOCAL_MACHINE\\SYSTEM\\CurrentControlSet\\Control\\Class\\{4D36E972-E325-11CE-BFC1-08002BE10318}\\000$2]
		"Link"="$(adapter_of "$1" ibe0 .link)"
		"PartitionKey"="$3"
		"Interface"="ibe$2"
	END
	on "$1" ibatctl reg import "$scratch/adapter.reg" >/dev/null
}

adapter_up() { # HOST INTERFACE
	wait_until "$1's $2 is up" prints up adapter_of "$1" "$2" .state
}

link_local() { # HOST INTERFACE: fails until duplicate address detection has passed it
	on "$1" ip -j -6 address show dev "$2" scope link -tentative |
		jq -er 'first(.[].addr_info[].local // empty)'
}

port_open() { # HOST -t|-u PORT
	[[ -n $(on "$1" ss -Hln "$2" "sport = :$3") ]]
}

end_job() { # PID
	kill "$1"
	wait "$1" || true
}

assert_tcp() { # WHAT FROM TO ADDRESS BYTES [SOCAT-OPTION]: random bytes arrive unchanged
	local server
	head -c "$5" /dev/urandom >"$scratch/sent"
	start_on "$3" socat -u TCP6-LISTEN:5001,reuseaddr,ipv6only=0 "CREATE:$scratch/received"
	server=$!
	wait_until "$3 listens" port_open "$3" -t 5001 2>/dev/null
	on "$2" socat -u "OPEN:$scratch/sent" "TCP:$4:5001${6:+,$6}"
	wait "$server"
	assert_ok "$1" cmp "$scratch/sent" "$scratch/received"
}

listen_to() { # HOST INTERFACE GROUP: its pid is in $!
	local socket="UDP4-RECV:5002,reuseaddr,ip-add-membership=$3:$2"
	[[ $3 != *:* ]] || socket="UDP6-RECV:5002,reuseaddr,ipv6-join-group=[$3]:$2"
	start_on "$1" socat -u "$socket" "CREATE:$scratch/heard.$1.${3//:/_}"
}

send_to() { # HOST INTERFACE GROUP: each line of the input is a datagram of 8 bytes
	local group=$3
	[[ $group != *:* ]] || group="[$group]"
	on "$1" socat -u -b 8 - "UDP-DATAGRAM:$group:5002,so-bindtodevice=$2"
}

hears() { # LISTENER SENDER INTERFACE GROUP
	send_to "$2" "$3" "$4" <<<payload
	grep -q payload "$scratch/heard.$1.${4//:/_}"
}

assert_multicast() { # SENDER INTERFACE LISTENER INTERFACE GROUP
	local listener
	listen_to "$3" "$4" "$5"
	listener=$!
	wait_until "$3 hears $1 in $5" hears "$3" "$1" "$2" "$5"
	end_job "$listener"
}

# dhcp_serve HOST INTERFACE FIRST LAST [DNSMASQ-OPTION...]: its pid is in $!
dhcp_serve() {
	start_on "$1" dnsmasq --no-daemon --conf-file=/dev/null --port=0 --no-ping \
		--interface="$2" --dhcp-range="$3,$4" --dhcp-leasefile="$scratch/leases" \
		"${@:5}" 2>>"$scratch/dnsmasq.log"
}

dhcp_lease() { # HOST INTERFACE [UDHCPC-OPTION...]: prints the address, and does not configure it
	on "$1" busybox udhcpc -i "$2" -f -q -n -t 30 -T 1 -s /bin/true "${@:3}" 2>&1 |
		grep -Po 'lease of \K[0-9.]+'
}

leased_id() { # ADDRESS: the client identifier that the server filed it under
	awk -v address="$1" '$3 == address { print $5 }' "$scratch/leases"
}

capture_start() { # HOST NAME [OPTION...]: into $scratch/NAME.pcap
	start_on "$1" ibatctl capture "${@:3}" "$scratch/$2.pcap" 2>"$scratch/$2.log"
	capture_pid[$2]=$!
	wait_until "$1 is capturing" grep -q capturing "$scratch/$2.log"
}

capture_stop() { # NAME
	kill "${capture_pid[$1]}"
	wait "${capture_pid[$1]}"
}

# Left to itself, tshark takes random bytes from a random port for some protocol, and malformed.
dissect() { # NAME FILTER FIELD...: each different line once
	local field options=(-d "tcp.port==5001,data" -d "udp.port==5002,data")
	for field in "${@:3}"; do
		options+=(-e "$field")
	done
	tshark -n -r "$scratch/$1.pcap" -o ip.check_checksum:TRUE -o tcp.check_checksum:TRUE \
		-o udp.check_checksum:TRUE -Y "$2" -T fields -E separator=/s "${options[@]}" \
		2> >(grep -v '^Running as user' >&2) | sort -u
}

has_captured() { # NAME FILTER
	[[ -n $(dissect "$1" "$2" frame.number) ]]
}

assert_dissects() { # NAME PROTOCOL...: the capture has those, and tshark finds no fault in it
	local protocol seen
	seen=$(dissect "$1" frame frame.protocols)
	for protocol in "${@:2}"; do
		assert_match "the capture has $protocol" ":$protocol([:[:space:]]|$)" "$seen"
	done
	assert_silent "nothing is malformed or undissected, and no checksum is bad" \
		dissect "$1" '_ws.malformed || !(arp || ip || ipv6 || infiniband.mad) ||
			ip.checksum.status == 0 || tcp.checksum.status == 0 ||
			udp.checksum.status == 0 || icmp.checksum.status == 0 ||
			icmpv6.checksum.status == 0 || igmp.checksum.status == 0' \
			frame.number frame.protocols
}

// SPDX-License-Identifier: MIT
/* The original's codes and layouts. This only has to compile, as C or C++, with either version. */
#include <iba/ibat.h>

#include <assert.h>
#include <iba/ib_at_ioctl.h>
#include <iphlpapi.h>
#include <stddef.h>

#define HOLDS(condition) static_assert(condition, #condition)
#define TYPE(type, size, alignment) \
	HOLDS(sizeof(type) == (size) && __alignof__(type) == (alignment))
#define STRUCT(type, size, alignment) \
	TYPE(type, size, alignment);  \
	TYPE(struct _##type, size, alignment)
#define FIELD(type, name, offset, size) \
	HOLDS(offsetof(type, name) == (offset) && sizeof(((type *)0)->name) == (size))

HOLDS(IOCTL_IBAT_PORTS == 0x00222004);
HOLDS(IOCTL_IBAT_IP_ADDRESSES == 0x00222008);
HOLDS(IOCTL_IBAT_MAC_TO_GID == 0x0022200C);
HOLDS(IOCTL_IBAT_IP_TO_PORT == 0x00222010);
HOLDS(IOCTL_IBAT_MAC_TO_PATH == 0x00222014);
HOLDS(IOCTL_IBAT_QUERY_PATH == 0x00222018);
HOLDS(IOCTL_IBAT_REMOVE_REMOTE_MAC == 0x00222020);
HOLDS(sizeof(ULONG) == 4 && sizeof(LONG) == 4 && sizeof(HRESULT) == 4 && sizeof(BOOL) == 4);

TYPE(MIB_IPNET_ROW2, 88, 8);
FIELD(MIB_IPNET_ROW2, InterfaceLuid, 32, 8);
FIELD(MIB_IPNET_ROW2, State, 76, 4);
HOLDS(NlnsIncomplete == 1 && NlnsReachable == 5);

STRUCT(IBAT_PORT_RECORD, 24, 8);
FIELD(IBAT_PORT_RECORD, CaGuid, 0, 8);
FIELD(IBAT_PORT_RECORD, PortGuid, 8, 8);
FIELD(IBAT_PORT_RECORD, PKey, 16, 2);
FIELD(IBAT_PORT_RECORD, PortNum, 18, 1);

STRUCT(IP_ADDRESS, 17, 1);
FIELD(IP_ADDRESS, IpVersion, 0, 1);
FIELD(IP_ADDRESS, Address, 1, 16);

STRUCT(IOCTL_IBAT_PORTS_IN, 4, 4);
FIELD(IOCTL_IBAT_PORTS_IN, Version, 0, 4);

STRUCT(IOCTL_IBAT_PORTS_OUT, 32, 8);
FIELD(IOCTL_IBAT_PORTS_OUT, Size, 0, 4);
FIELD(IOCTL_IBAT_PORTS_OUT, NumPorts, 4, 4);
FIELD(IOCTL_IBAT_PORTS_OUT, Ports, 8, 24);

STRUCT(IOCTL_IBAT_IP_ADDRESSES_IN, 16, 8);
FIELD(IOCTL_IBAT_IP_ADDRESSES_IN, Version, 0, 4);
FIELD(IOCTL_IBAT_IP_ADDRESSES_IN, PortGuid, 8, 8);

STRUCT(IOCTL_IBAT_MAC_TO_GID_IN, 24, 8);
FIELD(IOCTL_IBAT_MAC_TO_GID_IN, Version, 0, 4);
FIELD(IOCTL_IBAT_MAC_TO_GID_IN, PortGuid, 8, 8);
FIELD(IOCTL_IBAT_MAC_TO_GID_IN, DestMac, 16, 6);

STRUCT(IOCTL_IBAT_MAC_TO_PATH_IN, 24, 8);
FIELD(IOCTL_IBAT_MAC_TO_PATH_IN, Version, 0, 4);
FIELD(IOCTL_IBAT_MAC_TO_PATH_IN, PortGuid, 8, 8);
FIELD(IOCTL_IBAT_MAC_TO_PATH_IN, DestMac, 16, 6);

STRUCT(IOCTL_IBAT_MAC_TO_GID_OUT, 16, 1);
FIELD(IOCTL_IBAT_MAC_TO_GID_OUT, DestGid, 0, 16);

STRUCT(IOCTL_IBAT_MAC_TO_GID_PAIR_OUT, 32, 1);
FIELD(IOCTL_IBAT_MAC_TO_GID_PAIR_OUT, DestGid, 0, 16);
FIELD(IOCTL_IBAT_MAC_TO_GID_PAIR_OUT, SrcGid, 16, 16);

STRUCT(IOCTL_IBAT_MAC_TO_PATH_OUT, 64, 8);
FIELD(IOCTL_IBAT_MAC_TO_PATH_OUT, Path, 0, 64);

STRUCT(IOCTL_IBAT_IP_TO_PORT_OUT, 24, 8);
FIELD(IOCTL_IBAT_IP_TO_PORT_OUT, Port, 0, 24);

STRUCT(IBAT_PATH_BLOB, 64, 1);
FIELD(IBAT_PATH_BLOB, byte, 0, 64);

TYPE(ib_gid_t, 16, 1);
FIELD(ib_gid_t, raw, 0, 16);
FIELD(ib_gid_t, unicast.interface_id, 8, 8);
FIELD(ib_gid_t, multicast.raw_group_id, 2, 14);

TYPE(ib_path_rec_t, 64, 8);
FIELD(ib_path_rec_t, service_id, 0, 8);
FIELD(ib_path_rec_t, dgid, 8, 16);
FIELD(ib_path_rec_t, sgid, 24, 16);
FIELD(ib_path_rec_t, dlid, 40, 2);
FIELD(ib_path_rec_t, slid, 42, 2);
FIELD(ib_path_rec_t, hop_flow_raw, 44, 4);
FIELD(ib_path_rec_t, tclass, 48, 1);
FIELD(ib_path_rec_t, num_path, 49, 1);
FIELD(ib_path_rec_t, pkey, 50, 2);
FIELD(ib_path_rec_t, qos_class_sl, 52, 2);
FIELD(ib_path_rec_t, mtu, 54, 1);
FIELD(ib_path_rec_t, rate, 55, 1);
FIELD(ib_path_rec_t, pkt_life, 56, 1);
FIELD(ib_path_rec_t, preference, 57, 1);
FIELD(ib_path_rec_t, resv2, 58, 6);

TYPE(ib_member_rec_t, 56, 1);
FIELD(ib_member_rec_t, mgid, 0, 16);
FIELD(ib_member_rec_t, port_gid, 16, 16);
FIELD(ib_member_rec_t, qkey, 32, 4);
FIELD(ib_member_rec_t, mlid, 36, 2);
FIELD(ib_member_rec_t, mtu, 38, 1);
FIELD(ib_member_rec_t, tclass, 39, 1);
FIELD(ib_member_rec_t, pkey, 40, 2);
FIELD(ib_member_rec_t, rate, 42, 1);
FIELD(ib_member_rec_t, pkt_life, 43, 1);
FIELD(ib_member_rec_t, sl_flow_hop, 44, 4);
FIELD(ib_member_rec_t, scope_state, 48, 1);
FIELD(ib_member_rec_t, proxy_join, 49, 1);
FIELD(ib_member_rec_t, reserved, 50, 2);
FIELD(ib_member_rec_t, pad, 52, 4);

#if IBAT_IOCTL_VERSION == 5

STRUCT(IOCTL_IBAT_IP_ADDRESSES_OUT, 28, 4);
FIELD(IOCTL_IBAT_IP_ADDRESSES_OUT, Size, 0, 4);
FIELD(IOCTL_IBAT_IP_ADDRESSES_OUT, AddressCount, 4, 4);
FIELD(IOCTL_IBAT_IP_ADDRESSES_OUT, Address, 8, 17);

STRUCT(IOCTL_IBAT_IP_TO_PORT_IN, 24, 4);
FIELD(IOCTL_IBAT_IP_TO_PORT_IN, Version, 0, 4);
FIELD(IOCTL_IBAT_IP_TO_PORT_IN, Address, 4, 17);

#else

STRUCT(IOCTL_IBAT_IP_ADDRESSES_OUT, 36, 4);
FIELD(IOCTL_IBAT_IP_ADDRESSES_OUT, Size, 0, 4);
FIELD(IOCTL_IBAT_IP_ADDRESSES_OUT, AddressCount, 4, 4);
FIELD(IOCTL_IBAT_IP_ADDRESSES_OUT, Address, 8, 28);

STRUCT(IOCTL_IBAT_IP_TO_PORT_IN, 32, 4);
FIELD(IOCTL_IBAT_IP_TO_PORT_IN, Version, 0, 4);
FIELD(IOCTL_IBAT_IP_TO_PORT_IN, Address, 4, 28);

STRUCT(IOCTL_IBAT_QUERY_PATH_IN, 60, 4);
FIELD(IOCTL_IBAT_QUERY_PATH_IN, Version, 0, 4);
FIELD(IOCTL_IBAT_QUERY_PATH_IN, LocalAddress, 4, 28);
FIELD(IOCTL_IBAT_QUERY_PATH_IN, RemoteAddress, 32, 28);

TYPE(IOCTL_IBAT_QUERY_PATH_OUT, 64, 8);
FIELD(IOCTL_IBAT_QUERY_PATH_OUT, dgid, 8, 16);

STRUCT(IOCTL_IBAT_REMOVE_REMOTE_MAC_IN, 24, 8);
FIELD(IOCTL_IBAT_REMOVE_REMOTE_MAC_IN, Version, 0, 4);
FIELD(IOCTL_IBAT_REMOVE_REMOTE_MAC_IN, PortGuid, 8, 8);
FIELD(IOCTL_IBAT_REMOVE_REMOTE_MAC_IN, DestMac, 16, 6);

STRUCT(IOCTL_IBAT_REMOVE_REMOTE_MAC_OUT, 4, 4);
FIELD(IOCTL_IBAT_REMOVE_REMOTE_MAC_OUT, Status, 0, 4);

TYPE(SOCKADDR_INET, 28, 4);
FIELD(SOCKADDR_INET, si_family, 0, 2);
FIELD(SOCKADDR_INET, Ipv4, 0, 16);
FIELD(SOCKADDR_INET, Ipv4.sin_port, 2, 2);
FIELD(SOCKADDR_INET, Ipv4.sin_addr, 4, 4);
FIELD(SOCKADDR_INET, Ipv4.sin_zero, 8, 8);
FIELD(SOCKADDR_INET, Ipv6, 0, 28);
FIELD(SOCKADDR_INET, Ipv6.sin6_port, 2, 2);
FIELD(SOCKADDR_INET, Ipv6.sin6_flowinfo, 4, 4);
FIELD(SOCKADDR_INET, Ipv6.sin6_addr, 8, 16);
FIELD(SOCKADDR_INET, Ipv6.sin6_scope_id, 24, 4);

#endif

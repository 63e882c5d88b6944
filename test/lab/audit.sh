#!/bin/bash
# SPDX-License-Identifier: MIT
# ibatctl audit, resolve --explain and the forms of stats.
# shellcheck source=test/support/lab.sh
source "$(dirname "$0")/../support/lab.sh"

lab_up --qos "$source_dir/tools/lab/qos-policy.conf" \
	--partitions "$source_dir/tools/lab/partitions.conf"
audit=$(on h1 ibatctl audit --json 192.0.2.2)
assert_json "h2 by the group and by the SA" '[10,100,0,2]' \
	'.peers[] | [.broadcast.rate_gbps, .sa.rate_gbps, .broadcast.sl, .sa.sl]' "$audit"
assert_json "the costs" '["rate-low","sl"]' '.findings | map(.check)' "$audit"
assert_match "in words" "10 against 100 Gb/s.*0 against 2" "$(on h1 ibatctl audit)"

explained=$(on h1 ibatctl resolve --explain 192.0.2.2)
assert_match "each step" \
	"1. Adapter: ibe0.*2. IP to MAC.*by ARP.*3. MAC to GID.*fe80::2:0:0:21.*4. GID to path" "$explained"
assert_match "each field" "Rate +10 Gb/s +the broadcast group" "$explained"
assert_json "a group" "GID to path: built from that group's own record" '.steps[-1]' \
	"$(on h1 ibatctl resolve --explain --json --from sa 192.0.2.255)"
set_on h1 TrafficClass 32
assert_json "the SA, a setting and an option" '["the SA","the TrafficClass setting","--sl"]' \
	'.origins | [.rate_gbps, .traffic_class, .sl]' \
	"$(on h1 ibatctl resolve --explain --json --from sa --sl 3 192.0.2.2)"

metrics=$(on h1 ibatctl stats --prometheus)
assert_match "a metric" 'ibat_sa_path_queries_total\{port="[^"]+/1"\} [1-9]' "$metrics"
assert_eq "no line outside the format" "" "$(grep -Ev \
	'^(# (HELP|TYPE) ibat_[a-z0-9_]+ .+|ibat_[a-z0-9_]+\{([a-z]+="[^"]+",?)+\} [0-9.]+)$' <<<"$metrics" || true)"
assert_eq "no metric twice" "" "$(grep '^# TYPE' <<<"$metrics" | sort | uniq -d)"
assert_match "rates" "requests +[0-9]+ +[1-9]" "$(on h1 ibatctl stats --watch --count 2)"

for setting in Link=soft Interface=other "NetNamespace=$(on h1 ibatctl reg get NetNamespace)" \
	Interface=twin; do
	on h2 ibatctl reg set "${setting%%=*}" "${setting#*=}" --adapter 2
done
on h2 ibatctl reg set Link soft --adapter 1
on h2 ibatctl reg set Interface twin --adapter 1
assert_json "one name in two namespaces" '["ibe0","twin","twin/2"]' \
	'map(select(.scope == "adapter") | .name) | sort' "$(on h2 ibatctl stats --json)"

sm kill
assert_fails "no SA to compare with" "no peer could be compared" on h1 ibatctl audit
assert_json "the steps before a failure" 3 '.steps | length' \
	"$(on h1 ibatctl resolve --explain --json --from sa --service-id 7 --timeout 3000 192.0.2.2 || true)"
lab_down

cat >"$scratch/pairs.conf" <<END
qos-ulps
	default : 0
	any, target-port-guid 0x0002000000000031 : 5
end-qos-ulps
END
lab_up --hosts h1,h2,h3 --qos "$scratch/pairs.conf"
wait_until "h1 hears h2's IPv6 address too" reaches h2 2001:db8::1
status=0
audit=$(on h1 ibatctl audit --json 192.0.2.98 192.0.2.2 198.51.100.1 192.0.2.3) || status=$?
assert_eq "peers that are not there fail the audit" 1 $status
assert_json "the others are compared, under their IPv4 addresses" '{"192.0.2.2":0,"192.0.2.3":5}' \
	'[.peers[] | select(.sa)] | sort_by(.ip) | map({(.ip): .sa.sl}) | add' "$audit"
assert_json "and each failure has its row" '["192.0.2.98","198.51.100.1"]' \
	'[.peers[] | select(.error).ip] | sort' "$audit"
assert_fails "a wrong address is the command line's fault" "Try 'ibatctl audit --help'" \
	on h1 ibatctl audit 192.0.2.2 192.0.2
assert_json "hosts come from lists and files too" '["192.0.2.97","n[1"]' '[.peers[] | select(.error).ip]' \
	"$(on h1 ibatctl audit --json '192.0.2.[2-3]' --hosts - <<<$'192.0.2.97\nn[1' || true)"
assert_match "SLs that differ by peer" "only PathRecordSource=SA is safe" \
	"$(on h1 ibatctl audit 192.0.2.2 192.0.2.3)"
assert_json "the doctor warns too" sls-differ '.[].check' "$(on h1 ibatctl doctor --json || true)"
set_on h1 PathRecordSource SA
assert_ok "until the SA's paths are used" on h1 ibatctl doctor
set_on h1 ServiceLevel 7
assert_json "a setting does not pass for the SA's SL" '[0,5]' '[.peers[].sa.sl] | sort' \
	"$(on h1 ibatctl audit --json)"
assert_json "and the doctor warns of it" sl-overridden '.[].check' \
	"$(on h1 ibatctl doctor --json || true)"

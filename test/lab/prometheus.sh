#!/bin/bash
# SPDX-License-Identifier: MIT
# The gauges follow the fabric, and promtool accepts the metrics and tests the alert rules.
# shellcheck source=test/support/lab.sh
source "$(dirname "$0")/../support/lab.sh"

PATH=$PATH:$(cached prometheus || true)/usr/bin
require promtool
rules=$source_dir/system/ibat-alerts.yml
metrics=$scratch/ibat.prom

scrape() {
	on h1 ibatctl stats --prometheus --output "$metrics"
}

value() { # METRIC [LABEL-REGEX]: in the last scrape
	sed -En "s/^ibat_$1\{.*${2-}.*\} //p" "$metrics"
}

scraped() { # METRIC [LABEL-REGEX]
	scrape && value "$@"
}

assert_well_formed() { # WHAT
	assert_ok "$1: promtool has no complaint" promtool check metrics <"$metrics"
	assert_eq "$1: no series comes twice" "" "$(sed '/^#/d; s/ [^ ]*$//' "$metrics" | sort | uniq -d)"
}

look_up() {
	on h1 ibatctl resolve --from sa --fresh 192.0.2.2
}

reachable_after_lookup() {
	look_up >/dev/null && scraped sa_reachable
}

assert_ok "the rules are valid" promtool check rules "$rules"
assert_ok "and fire when they should" promtool test rules "$source_dir/test/data/alerts-test.yml"
assert_eq "each has a test" "$(sed -n 's/.*- alert: //p' "$rules")" \
	"$(sed -n 's/.*- alertname: //p' "$source_dir/test/data/alerts-test.yml")"

lab_up --set PathRecordSource=SA
wait_until "h1 finds h2" look_up
scrape
assert_well_formed "a sound node"
while read -r metric; do
	assert_ok "$metric, which a rule or the manual names, exists" grep -q "^${metric}[{_]" "$metrics"
done < <(grep -ohE '\bibat_[a-z_]+[a-z]\b' "$rules" "$source_dir/docs/monitoring.md" | sort -u)
assert_eq "the manual has every gauge" "" "$(sed -n 's/^# TYPE \(.*\) gauge$/\1/p' "$metrics" |
	grep -vxFf <(grep -oE 'ibat_[a-z_]+' "$source_dir/docs/monitoring.md") || true)"

assert_eq "all is up" "1 1 1 1 1" \
	"$(value up) $(value adapter_up) $(value adapter_state '"up"') $(value port_active) $(value sa_reachable)"
assert_eq "in one state only" 1 "$(value adapter_state | grep -c 1)"
assert_eq "100 Gb/s, a 10 Gb/s group, and the MTU" "12500000000 1250000000 2044" \
	"$(value adapter_rate_bytes_per_second) $(value adapter_group_rate_bytes_per_second) $(value adapter_mtu_bytes)"
assert_eq "the path source" "0 1 0" "$(value adapter_path_source | xargs)"
for table in peers addresses paths groups; do
	assert_ge "the table of $table is in use" 1 "$(value table_entries "\"$table\"")"
done
assert_ge "the histogram has the join and the path" 2 "$(value sa_latency_seconds_count)"
assert_eq "in its last bucket" "$(value sa_latency_seconds_count)" "$(value sa_latency_seconds_bucket Inf)"
assert_ok "and its buckets are cumulative" sort -nc <(value sa_latency_seconds_bucket)

assert_eq "the manual names every limit" "" "$(sed -n 's/^ibat_limit_reached.*limit="\([^"]*\)".*/\1/p' "$metrics" |
	grep -vxFf <(grep -oP '(?<=\x60)[a-z-]+(?=\x60)' "$source_dir/docs/reliability.md") || true)"
assert_eq "no limit has been reached" 0 "$(value limit_reached error | sort -u)"

assert_eq "it does not stand in for ibacm" "0 0" "$(value ibacm_enabled) $(value ibacm_serving)"
set_on h1 IbacmDirectory "$scratch/acm"
set_on h1 ServeIbacm 1
assert_eq "nor can it without the directory" "1 0" "$(scraped ibacm_enabled) $(value ibacm_serving)"
mkdir "$scratch/acm"
set_on h1 ServeIbacm 1
assert_eq "but now it does" 1 "$(scraped ibacm_serving)"

assert_eq "the settings are sound" "1 1" "$(value settings_valid) $(value settings_current)"
sed -i 's/"SA"/"SM"/' "$lab/h1/ibat.reg"
assert_eq "until the file changes" 0 "$(scraped settings_current)"
kill -HUP "$(<"$lab/h1/ibatd.pid")"
wait_until "and its slip is read" prints 0 scraped settings_valid
set_on h1 PathRecordSource SA

on h1 ibatctl reg set Interface 'a"b\c' --adapter 1
on h1 ibatctl reg set NetNamespace "$scratch/absent" --adapter 1
assert_eq "an adapter that cannot start is down" 0 "$(scraped adapter_up 'a\\"b\\\\c')"
assert_well_formed "with an odd name"

set_on h1 SaTimeout 250
set_on h1 SaRetries 1
sm kill
assert_fails "with the SM dead a lookup fails" . look_up
wait_until "and the SA is unreachable" prints 0 scraped sa_reachable
sm start
wait_until "with the SM back the SA is reachable" prints 1 reachable_after_lookup

ibat-lab stop "$lab" h1
assert_fails "with no ibatd the command fails" . scrape
assert_eq "and leaves no stale good news" 'ibat_up{service="ibatd"} 0' "$(grep -v '^#' "$metrics")"

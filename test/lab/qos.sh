#!/bin/bash
# SPDX-License-Identifier: MIT
# A QoS policy that matches on what only a lookup can give: service ID and QoS class.
# shellcheck source=test/support/lab.sh
source "$(dirname "$0")/../support/lab.sh"

cat >"$scratch/policy" <<END
qos-levels
	qos-level
		name: DEFAULT
		sl: 0
	end-qos-level
	qos-level
		name: service
		sl: 4
	end-qos-level
	qos-level
		name: class
		sl: 5
	end-qos-level
end-qos-levels
qos-match-rules
	qos-match-rule
		service-id: 0x01060000-0x0106ffff
		qos-level-name: service
	end-qos-match-rule
	qos-match-rule
		qos-class: 7
		qos-level-name: class
	end-qos-match-rule
end-qos-match-rules
END
lab_up --qos "$scratch/policy" --set PathRecordSource=SA
no_sa_retries h1

level() { # OPTION...
	json '"\(.source) \(.sl)"' on h1 ibatctl resolve --json "$@" 192.0.2.2
}

ask_all() {
	assert_eq "with no service ID" 'sa 0' "$(level)"
	assert_eq "with one in the rule's range" 'sa 4' "$(level --service-id 0x01061234)"
	assert_eq "with one outside it" 'sa 0' "$(level --service-id 0x01071234)"
	assert_eq "with a QoS class" 'sa 5' "$(level --qos-class 7)"
	assert_eq "with a traffic class" 'sa 0' "$(level --traffic-class 32)"
}

ask_all
wait_until "each was a query of its own" prints 5 path_queries h1
ask_all
assert_eq "and is cached on its own" 5 "$(path_queries h1)"
assert_eq "a path from the group says that it is one" 'broadcast 0' "$(level --from broadcast)"

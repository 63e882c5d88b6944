# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# For the scripts that run in a clean root.
# shellcheck source=test/support/assert.sh
source "$(dirname "${BASH_SOURCE[0]}")/../support/assert.sh"

[[ -e /etc/apt/apt.conf.d/50outside ]] || fail "this is for a root that ./run fresh has made"

apt_get() {
	DEBIAN_FRONTEND=noninteractive apt-get -qq -y "$@" >/dev/null
}

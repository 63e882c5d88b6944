// SPDX-License-Identifier: MIT
#include "provider/adapter/drop_watch.h"

/* Reports are at least a second apart, so a single burst is not enough. */
#define REPORTS_TO_WARN 3
#define QUIET_MSEC (120 * MSEC_PER_SEC)

static const struct {
	enum adapter_warning warning;
	const char *frames, *counter;
} reasons[DROP_REASONS] = {
	[DROP_MALFORMED] = { WARNING_DROPS_MALFORMED,
			     "have no ethertype, like spanning tree's, or are malformed",
			     "tx_malformed" },
	[DROP_TOO_LONG] = { WARNING_DROPS_TOO_LONG, "exceed the link's MTU", "tx_too_long" },
	[DROP_VLAN_TAGGED] = { WARNING_DROPS_VLAN_TAGGED, "have a VLAN tag", "tx_vlan_tagged" },
	[DROP_FOREIGN_SOURCE] = { WARNING_DROPS_FOREIGN_SOURCE,
				  "come from another MAC while Guests is 0", "tx_foreign_source" },
	[DROP_GUEST_NOT_IP] = { WARNING_DROPS_GUEST_NOT_IP, "come from a guest and are not IP",
				"tx_guest_not_ip" },
};

static void review(struct drop_run *run)
{
	size_t reason = (size_t)(run - run->watch->runs);

	adapter_warn(run->watch->adapter, reasons[reason].warning, run->reports >= REPORTS_TO_WARN,
		     "frames that %s are being dropped, and counted as %s", reasons[reason].frames,
		     reasons[reason].counter);
}

static void on_quiet(struct timer *timer)
{
	struct drop_run *run = container_of(timer, struct drop_run, end);

	run->reports = 0;
	review(run);
}

static void on_dropped(struct drop_listener *listener, enum drop_reason reason)
{
	struct drop_watch *watch = container_of(listener, struct drop_watch, listener);
	struct drop_run *run = &watch->runs[reason];

	run->reports++;
	review(run);
	timer_arm(watch->adapter->runtime->clock, &run->end, QUIET_MSEC);
}

void drop_watch_init(struct drop_watch *watch, struct adapter *adapter)
{
	*watch = (struct drop_watch){ .listener.dropped = on_dropped, .adapter = adapter };
	for (size_t i = 0; i < DROP_REASONS; i++)
		watch->runs[i] = (struct drop_run){ .watch = watch, .end.fire = on_quiet };
}

void drop_watch_stop(struct drop_watch *watch)
{
	for (size_t i = 0; i < DROP_REASONS; i++)
		timer_cancel(watch->adapter->runtime->clock, &watch->runs[i].end);
}

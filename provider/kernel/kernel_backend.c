// SPDX-License-Identifier: MIT
#include "provider/kernel/kernel_backend.h"

#include "provider/base/hash.h"

/* A Linux peer asks the SA for a path to us before it can answer. */
#define PROBE_WAIT 500
#define PROBE_TRIES 2
/* As long as the kernel's own three tries take. */
#define KERNEL_WAIT (3 * MSEC_PER_SEC)

/* An address that the resolver wants. The kernel says which port has it; a probe may show its LID.
 */
struct solicitation {
	struct ibat_ip ip;
	unsigned int probes;
	struct timer timer;
	struct kernel_backend *kernel;
	UT_hash_handle hh;
};

static struct clock *clock_of(struct kernel_backend *kernel)
{
	return kernel->probe.runtime->clock;
}

static struct solicitation *find(struct kernel_backend *kernel, const struct ibat_ip *ip)
{
	struct solicitation *solicitation;

	HASH_FIND(hh, kernel->solicitations, ip, sizeof(*ip), solicitation);
	return solicitation;
}

static void solicitation_free(struct solicitation *solicitation)
{
	timer_cancel(clock_of(solicitation->kernel), &solicitation->timer);
	free(solicitation);
}

static void drop(struct kernel_backend *kernel, struct solicitation *solicitation)
{
	HASH_DEL(kernel->solicitations, solicitation);
	solicitation_free(solicitation);
}

static struct ipoib_address datagram_address(const struct neighbour *neighbour)
{
	struct ipoib_address address = neighbour->address.ipoib;

	address.flags = 0;
	return address;
}

static struct neighbour kernels_entry(struct kernel_backend *kernel, const struct ibat_ip *ip)
{
	return netns_neighbour(kernel->netns, kernel->listener.ifindex, ip);
}

static void accept_entry(struct kernel_backend *kernel, const struct neighbour *neighbour,
			 struct peer_origin origin)
{
	struct solicitation *solicitation = find(kernel, &neighbour->ip);
	struct ipoib_address address = datagram_address(neighbour);

	if (solicitation)
		drop(kernel, solicitation);
	resolver_learn(kernel->resolver, &neighbour->ip, &address, origin, NULL);
}

/*
 * IPv6 has no harmless probe: a solicitation from :: makes a peer give up an address that is still
 * tentative, and its answer goes to all nodes. Paths from the SA bring their own LIDs.
 */
static bool worth_probing(struct kernel_backend *kernel, const struct neighbour *neighbour)
{
	return kernel->probe.link && kernel->settings->arp_probes && ip_is_v4(&neighbour->ip) &&
	       kernel->settings->path_source != PATHS_FROM_SA &&
	       !resolver_has_answered(kernel->resolver, &neighbour->address.ipoib.gid);
}

/* A stale entry serves, as for rdma_cm. If it proves wrong, the kernel's event says so. */
static void probe_or_accept(struct solicitation *solicitation, const struct neighbour *neighbour)
{
	struct kernel_backend *kernel = solicitation->kernel;

	if (solicitation->probes < PROBE_TRIES && worth_probing(kernel, neighbour)) {
		solicitation->probes++;
		kernel->counters.probes_sent++;
		kernel_probe_send(&kernel->probe, &solicitation->ip);
		timer_arm(clock_of(kernel), &solicitation->timer, PROBE_WAIT);
		return;
	}
	kernel->counters.probes_unanswered += solicitation->probes == PROBE_TRIES;
	accept_entry(kernel, neighbour, (struct peer_origin){ 0 });
}

static void on_timeout(struct timer *timer)
{
	struct solicitation *solicitation = container_of(timer, struct solicitation, timer);
	struct neighbour neighbour = kernels_entry(solicitation->kernel, &solicitation->ip);

	if (neighbour_is_usable(&neighbour))
		probe_or_accept(solicitation, &neighbour);
	else
		drop(solicitation->kernel, solicitation);
}

static void ask_kernel(struct kernel_backend *kernel, struct solicitation *solicitation)
{
	struct neighbour neighbour = kernels_entry(kernel, &solicitation->ip);

	if (neighbour.state < NEIGHBOUR_REACHABLE) {
		kernel->counters.kernel_solicits++;
		netns_solicit(kernel->netns, &neighbour);
	}
	if (neighbour_is_usable(&neighbour))
		probe_or_accept(solicitation, &neighbour);
	else
		timer_arm(clock_of(kernel), &solicitation->timer, KERNEL_WAIT);
}

static void solicit(struct neighbour_backend *backend, const struct ibat_ip *target)
{
	struct kernel_backend *kernel = container_of(backend, struct kernel_backend, backend);
	struct solicitation *solicitation = find(kernel, target);

	if (solicitation)
		return;
	solicitation = calloc(1, sizeof(*solicitation));
	if (!solicitation)
		return;
	solicitation->ip = *target;
	solicitation->kernel = kernel;
	solicitation->timer.fire = on_timeout;
	HASH_ADD(hh, kernel->solicitations, ip, sizeof(*target), solicitation);
	if (HASH_ADDED(solicitation->hh))
		ask_kernel(kernel, solicitation);
	else
		free(solicitation);
}

/*
 * Every port of a Linux peer answers a probe, and may speak for any of the peer's addresses. So a
 * packet shows only where its own GID is.
 */
static void heard(struct kernel_probe *probe, const struct ibat_ip *ip,
		  const struct ipoib_address *address, struct peer_origin origin)
{
	struct kernel_backend *kernel = container_of(probe, struct kernel_backend, probe);
	struct neighbour neighbour;

	if (netns_has_address(kernel->netns, kernel->listener.ifindex, ip)) {
		resolver_note_rival(kernel->resolver, ip, &address->gid);
		return;
	}
	kernel->counters.arp_heard++;
	neighbour = kernels_entry(kernel, ip);
	/* A broadcast does not show whether its sender needs a GRH, so it spares no probe. */
	if (neighbour_is_usable(&neighbour) &&
	    gid_equal(&neighbour.address.ipoib.gid, &address->gid) &&
	    (origin.unicast || !worth_probing(kernel, &neighbour))) {
		accept_entry(kernel, &neighbour, origin);
		return;
	}
	resolver_learn_port(kernel->resolver, address, origin);
}

static void note_entry(void *context, const struct neighbour *neighbour)
{
	struct kernel_backend *kernel = context;
	struct solicitation *solicitation = find(kernel, &neighbour->ip);
	struct ipoib_address address = datagram_address(neighbour);

	if (neighbour->state == NEIGHBOUR_FAILED) {
		if (solicitation)
			drop(kernel, solicitation);
		resolver_lose(kernel->resolver, &neighbour->ip);
	}
	/* With no entry to update, the kernel would not tell us if the address moved. */
	if (neighbour->state == NEIGHBOUR_ABSENT)
		resolver_expire(kernel->resolver, &neighbour->ip);
	if (!neighbour_is_usable(neighbour))
		return;
	if (solicitation && !solicitation->probes)
		probe_or_accept(solicitation, neighbour);
	else
		resolver_hint(kernel->resolver, &neighbour->ip, &address);
}

static void expire(void *resolver, const struct neighbour_view *neighbour)
{
	if (neighbour->ip)
		resolver_expire(resolver, neighbour->ip);
}

static void neighbour_changed(struct neighbour_listener *listener,
			      const struct neighbour *neighbour)
{
	struct kernel_backend *kernel = container_of(listener, struct kernel_backend, listener);

	if (neighbour) {
		note_entry(kernel, neighbour);
		return;
	}
	/* Any entry may have been deleted meanwhile. */
	resolver_visit(kernel->resolver, expire, kernel->resolver);
	netns_visit_neighbours(kernel->netns, listener->ifindex, note_entry, kernel);
}

void kernel_backend_init(struct kernel_backend *kernel, const struct runtime *runtime,
			 const struct settings *settings, struct netns *netns, uint32_t ifindex)
{
	*kernel = (struct kernel_backend){
		.backend.solicit = solicit,
		.probe = { .runtime = runtime, .heard = heard },
		.settings = settings,
		.netns = netns,
		.listener = { .ifindex = ifindex, .changed = neighbour_changed },
	};
}

int kernel_backend_start(struct kernel_backend *kernel, struct resolver *resolver)
{
	int err = netns_listen_neighbours(kernel->netns, &kernel->listener);

	if (err)
		return err;
	kernel->resolver = resolver;
	neighbour_changed(&kernel->listener, NULL);
	return 0;
}

void kernel_backend_stop(struct kernel_backend *kernel)
{
	struct solicitation *solicitation;

	kernel_probe_stop(&kernel->probe);
	if (kernel->resolver)
		netns_unlisten_neighbours(kernel->netns, &kernel->listener);
	HASH_DRAIN(hh, kernel->solicitations, solicitation, solicitation_free(solicitation));
}

void kernel_backend_counters(struct kernel_backend *kernel, struct counter_sink *sink)
{
	const struct kernel_backend_counters *counters = &kernel->counters;

	KERNEL_BACKEND_COUNTERS(COUNTER_PUT)
}

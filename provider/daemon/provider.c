// SPDX-License-Identifier: MIT
/* The provider as a whole: its parts, its event loop, and how it starts and stops. */
#include <ibat/provider.h>

#include <errno.h>
#include <event2/event.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <sys/param.h>
#include <unistd.h>

#include "common/protocol.h"
#include "provider/acm/acm_server.h"
#include "provider/adapter/adapter_handover.h"
#include "provider/base/hash.h"
#include "provider/daemon/control_loop.h"
#include "provider/daemon/restart.h"
#include "provider/registry/review.h"
#include "provider/server/capture_requests.h"
#include "provider/server/monitors.h"
#include "provider/server/operations.h"
#include "provider/server/prefetch_requests.h"
#include "provider/server/publisher.h"
#include "provider/server/registry_requests.h"

#define CONFIG_FILE_DEFAULT "/etc/ibat/ibat.reg"

/* How long a stop waits for the SA to confirm our leaves. */
#define LEAVE_WAIT 2000
#define LEAVE_POLL_USEC 10000

struct ibat_provider {
	struct ibat_provider_options options;
	struct control_loop loop;
	struct config *config;
	struct server *server;
	struct registry_requests *registry;
	struct capture_requests captures;
	struct adapter_set adapters;
	struct publisher publisher;
	struct monitors monitors;
	struct acm_server *acm;
	struct restart restart;

	int wake_fd;
	struct event *wake_event;
	atomic_bool stop_wanted, reload_wanted;
};

static struct ibat_provider_options read_options(const struct ibat_provider_options *given)
{
	struct ibat_provider_options options = { 0 };

	if (given)
		memcpy(&options, given, MIN(given->size, sizeof(options)));
	return options;
}

static int open_config(const struct ibat_provider_options *options, struct logger *log,
		       struct config **config, struct why *why)
{
	const char *path = options->config_file;
	bool may_be_absent = !path || options->flags & IBAT_PROVIDER_SETTINGS_ONLY;

	return config_open(path ? path : CONFIG_FILE_DEFAULT, may_be_absent, log, config, why);
}

int ibat_provider_check(const struct ibat_provider_options *options)
{
	struct ibat_provider_options known = read_options(options);
	struct logger log = { .write = known.log, .context = known.context };
	struct config *config;
	struct why why;
	int err = open_config(&known, &log, &config, &why);

	if (!err) {
		if (known.flags & IBAT_PROVIDER_STRICT)
			err = config_check_strictly(config, &why);
		else if (known.flags & IBAT_PROVIDER_STRICT_VALUES)
			err = review_refuse(config_store(config), FAULT_VALUE, &why);
		config_close(config);
	}
	if (err)
		log_at(&log, LOG_ERR, "%s", why.text);
	return err;
}

static void wake(struct ibat_provider *provider, atomic_bool *wanted)
{
	int saved_errno = errno;

	*wanted = true;
	eventfd_write(provider->wake_fd, 1);
	errno = saved_errno;
}

static void read_service_settings(struct ibat_provider *provider, struct settings *service)
{
	config_settings(provider->config, CONFIG_SERVICE, service);
	provider->loop.verbose = service->debug_level >= DEBUG_LEVEL_VERBOSE;
}

static bool runs_adapters(const struct ibat_provider *provider)
{
	return !(provider->options.flags & IBAT_PROVIDER_SETTINGS_ONLY);
}

/* After a cold start the state is absent. */
static void start_services(struct ibat_provider *provider, struct handover_section state)
{
	struct settings service;

	read_service_settings(provider, &service);
	adapter_set_resume(&provider->adapters, state);
	if (!provider->adapters.passive)
		acm_server_resume(provider->acm, &service, state);
}

static void apply_settings(void *context, struct logger *reply_log)
{
	struct ibat_provider *provider = context;
	struct settings service;

	if (provider->stop_wanted || !runs_adapters(provider))
		return;
	read_service_settings(provider, &service);
	provider->adapters.reply_log = reply_log;
	adapter_set_apply(&provider->adapters);
	if (!provider->adapters.passive)
		acm_server_apply(provider->acm, &service);
	provider->adapters.reply_log = NULL;
}

static size_t list_running(void *context, uint32_t *numbers, size_t capacity)
{
	const struct ibat_provider *provider = context;
	const struct adapter *adapter;
	size_t count = 0;

	DL_FOREACH(provider->adapters.adapters, adapter)
		if (count < capacity)
			numbers[count++] = adapter->number;
	return count;
}

static const struct settings *running_settings(void *context, uint32_t number)
{
	const struct ibat_provider *provider = context;
	const struct adapter *adapter;

	DL_SEARCH_SCALAR(provider->adapters.adapters, adapter, number, number);
	return adapter ? &adapter->settings : NULL;
}

static void handle_request(void *context, struct request *request)
{
	struct ibat_provider *provider = context;

	switch (request->operation) {
	case OP_ADAPTERS:
		serve_adapters(&provider->adapters, request);
		break;
	case OP_ADDRESSES:
		serve_addresses(&provider->adapters, request);
		break;
	case OP_RESOLVE:
	case OP_TRACE:
		publisher_renew_if_due(&provider->publisher);
		serve_resolve(&provider->adapters, request);
		break;
	case OP_ANSWER_TABLE:
		publisher_serve(&provider->publisher, request);
		break;
	case OP_PREFETCH:
		serve_prefetch(&provider->adapters, request);
		break;
	case OP_FORGET:
		serve_forget(&provider->adapters, request);
		break;
	case OP_REPORT:
		serve_report(&provider->adapters, provider->server, provider->acm, request);
		break;
	case OP_RESTART:
		restart_serve(&provider->restart, request);
		break;
	case OP_CAPTURE:
		capture_requests_handle(&provider->captures, provider->adapters.adapters, request);
		break;
	case OP_MONITOR:
	case OP_WATCH:
	case OP_UNWATCH:
		monitors_handle(&provider->monitors, request);
		break;
	case OP_REGISTRY_FIRST ... OP_REGISTRY_LAST:
		registry_requests_handle(provider->registry, request);
		break;
	default:
		request_fail(request, -EOPNOTSUPP, NULL);
	}
}

static void reload(struct ibat_provider *provider)
{
	struct why why;

	if (config_reload(provider->config, &why)) {
		log_at(&provider->loop.log, LOG_ERR, "the settings stay as they were: %s",
		       why.text);
		return;
	}
	apply_settings(provider, NULL);
	log_at(&provider->loop.log, LOG_INFO, "the settings have been reloaded");
}

static struct ibat_provider *provider_of(struct restart *restart)
{
	return container_of(restart, struct ibat_provider, restart);
}

static bool is_saving_settings(struct restart *restart)
{
	return registry_requests_saving(provider_of(restart)->registry);
}

static int reload_for_restart(struct restart *restart, struct why *why)
{
	struct ibat_provider *provider = provider_of(restart);
	int err = config_reload(provider->config, why);

	if (err)
		return err;
	apply_settings(provider, NULL);
	/* The next program has only the file, and would take defaults for the values kept here. */
	return review_refuse(config_store(provider->config), FAULT_KEPT, why);
}

static bool is_waiting_for_sa(struct restart *restart)
{
	return !adapter_set_settled(&provider_of(restart)->adapters);
}

/* The shared table is sealed against new writers, so its readers move to the next provider's. */
static int save_state(struct restart *restart, struct handover_writer *writer, struct why *why)
{
	struct ibat_provider *provider = provider_of(restart);

	if (provider->stop_wanted)
		return fail(why, -ECANCELED, "it has been told to stop");
	server_save(provider->server, writer);
	acm_server_save(provider->acm, writer);
	adapter_set_save(&provider->adapters, writer);
	publisher_suspend(&provider->publisher);
	return 0;
}

static const struct restart_ops restart_ops = {
	.busy = is_saving_settings,
	.reload = reload_for_restart,
	.settling = is_waiting_for_sa,
	.save = save_state,
};

static void on_wake(evutil_socket_t fd, short what, void *context)
{
	struct ibat_provider *provider = context;
	eventfd_t wakeups;

	eventfd_read(fd, &wakeups);
	if (provider->stop_wanted)
		event_base_loopbreak(provider->loop.runtime.events);
	else if (atomic_exchange(&provider->reload_wanted, false))
		reload(provider);
}

static int open_loop(struct ibat_provider *provider, struct why *why)
{
	const struct ibat_provider_options *options = &provider->options;
	struct logger out = { options->log, options->context };
	int err = control_loop_open(&provider->loop, out, options->runtime_dir, why);

	if (err)
		return err;
	provider->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (provider->wake_fd >= 0)
		provider->wake_event = event_new(provider->loop.runtime.events, provider->wake_fd,
						 EV_READ | EV_PERSIST, on_wake, provider);
	if (!provider->wake_event || event_add(provider->wake_event, NULL))
		return fail(why, -ENOMEM, "cannot make an event loop: %m");
	return 0;
}

static int open_parts(struct ibat_provider *provider, struct handover_section state,
		      struct why *why)
{
	struct registry_hooks hooks = { runs_adapters(provider) ? apply_settings : NULL,
					list_running, running_settings, provider };
	int err = open_config(&provider->options, &provider->loop.log, &provider->config, why);

	if (err)
		return err;
	if (registry_requests_open(&provider->loop.runtime, provider->config, &hooks,
				   &provider->registry))
		return fail(why, -ENOMEM, "out of memory");
	provider->adapters.config = provider->config;
	provider->adapters.runtime_dir = provider->loop.runtime_dir;
	err = server_open(&provider->loop.runtime, provider->loop.runtime_dir, handle_request,
			  provider, state, &provider->server, why);
	if (err)
		return err;
	if (answer_writer_open(&provider->adapters.answers, why))
		log_at(&provider->loop.log, LOG_WARNING,
		       "there is no shared table, so lookups will be slower: %s", why->text);
	publisher_open(&provider->publisher, &provider->loop.runtime, provider->server,
		       provider->adapters.answers);
	monitors_init(&provider->monitors, &provider->adapters);
	provider->acm = acm_server_create(&provider->adapters);
	return provider->acm ? 0 : fail(why, -ENOMEM, "out of memory");
}

static void take_over(struct ibat_provider *provider, struct handover *handover)
{
	struct why why;

	if (handover_open(handover, provider->options.resume_fd, &why))
		log_at(&provider->loop.log, LOG_WARNING,
		       "ibatd starts with empty caches, because it cannot use the state that was "
		       "handed over: %s",
		       why.text);
	else
		log_at(&provider->loop.log, LOG_INFO, "version " IBAT_VERSION " is taking over");
}

int ibat_provider_open(const struct ibat_provider_options *options, struct ibat_provider **provider)
{
	struct ibat_provider *opened = calloc(1, sizeof(*opened));
	struct handover handover = { 0 };
	struct why why;
	int err;

	if (!opened)
		return -ENOMEM;
	opened->options = read_options(options);
	opened->wake_fd = -1;
	err = open_loop(opened, &why);
	opened->adapters.runtime = &opened->loop.runtime;
	opened->adapters.passive = opened->options.flags & IBAT_PROVIDER_PASSIVE;
	opened->adapters.capture = &opened->captures.capture;
	capture_requests_init(&opened->captures, opened->loop.runtime.clock);
	opened->restart = (struct restart){
		.runtime = &opened->loop.runtime,
		.ops = &restart_ops,
		.successor = { .program = opened->options.restart_program,
			       .arguments = opened->options.restart_arguments },
	};
	if (opened->options.resume_fd)
		take_over(opened, &handover);
	if (!err)
		err = open_parts(opened, handover.top, &why);
	if (!err && runs_adapters(opened))
		start_services(opened, handover.top);
	handover_close(&handover);
	if (err) {
		log_at(&opened->loop.log, LOG_ERR, "%s", why.text);
		ibat_provider_close(opened);
		return err;
	}
	if (!opened->adapters.adapters && runs_adapters(opened))
		log_at(&opened->loop.log, LOG_NOTICE,
		       "no adapter yet: the kernel has no IPoIB or RoCE interface, and the "
		       "settings name none");
	*provider = opened;
	return 0;
}

static void stop_serving(struct ibat_provider *provider)
{
	acm_server_destroy(provider->acm);
	provider->acm = NULL;
	publisher_close(&provider->publisher);
	if (provider->server)
		server_stop(provider->server);
	restart_cancel(&provider->restart);
}

int ibat_provider_run(struct ibat_provider *provider)
{
	struct event_base *events = provider->loop.runtime.events;
	int err = event_base_dispatch(events) < 0 ? -EIO : 0;
	msec_t give_up_at = monotonic_now() + LEAVE_WAIT;

	stop_serving(provider);
	adapter_set_stop(&provider->adapters);
	while (adapter_set_leaving(&provider->adapters) && monotonic_now() < give_up_at) {
		event_base_loopexit(events, &(struct timeval){ .tv_usec = LEAVE_POLL_USEC });
		event_base_dispatch(events);
	}
	return err;
}

void ibat_provider_stop(struct ibat_provider *provider)
{
	wake(provider, &provider->stop_wanted);
}

void ibat_provider_reload(struct ibat_provider *provider)
{
	wake(provider, &provider->reload_wanted);
}

void ibat_provider_close(struct ibat_provider *provider)
{
	if (!provider)
		return;
	provider->stop_wanted = true;
	stop_serving(provider);
	if (provider->registry)
		registry_requests_close(provider->registry);
	adapter_set_close(&provider->adapters);
	answer_writer_close(provider->adapters.answers);
	server_close(provider->server);
	capture_requests_finish(&provider->captures);
	if (provider->config)
		config_close(provider->config);
	if (provider->wake_event)
		event_free(provider->wake_event);
	if (provider->wake_fd >= 0)
		close(provider->wake_fd);
	control_loop_close(&provider->loop);
	free(provider);
}

// SPDX-License-Identifier: MIT
/*
 * ud_check CHECK FROM TO [OPTION...]: tries something with a UD queue pair on each of two devices,
 * by libibverbs alone, and prints what the adapters did. test/guest/simib.sh judges it.
 */
#include <arpa/inet.h>
#include <err.h>
#include <errno.h>
#include <infiniband/verbs.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define DEPTH 8
#define QKEY 0x1234
#define PAYLOAD_MAX 4096
#define TIMEOUT_SECONDS 60

struct endpoint {
	struct ibv_context *context;
	struct ibv_pd *pd;
	struct ibv_cq *cq;
	struct ibv_qp *qp;
	struct ibv_mr *mr;
	struct {
		struct ibv_grh grh;
		char payload[PAYLOAD_MAX];
	} buffer;
};

static struct endpoint from, to;
static struct ibv_ah_attr address = { .port_num = 1 };
static uint32_t length = 64;

static void *made(void *object, const char *what)
{
	if (!object)
		err(1, "cannot make %s", what);
	return object;
}

static void must(int error, const char *what)
{
	if (error)
		errx(1, "cannot %s: %s", what, strerror(abs(error)));
}

static void open_endpoint(struct endpoint *end, const char *name, int completions)
{
	struct ibv_device **devices = made(ibv_get_device_list(NULL), "a list of devices");
	struct ibv_qp_init_attr attr = { .qp_type = IBV_QPT_UD, .cap = { DEPTH, DEPTH, 1, 1, 0 } };

	for (size_t i = 0; devices[i]; i++)
		if (!strcmp(ibv_get_device_name(devices[i]), name))
			end->context = ibv_open_device(devices[i]);
	ibv_free_device_list(devices);
	end->pd = made(ibv_alloc_pd(made(end->context, name)), "a protection domain");
	end->mr =
		made(ibv_reg_mr(end->pd, &end->buffer, sizeof(end->buffer), IBV_ACCESS_LOCAL_WRITE),
		     "a memory region");
	end->cq = made(ibv_create_cq(end->context, completions, NULL, NULL, 0), "a CQ");
	attr.send_cq = attr.recv_cq = end->cq;
	end->qp = made(ibv_create_qp(end->pd, &attr), "a QP");
}

static void move_to(struct endpoint *end, enum ibv_qp_state state, int mask)
{
	struct ibv_qp_attr attr = { .qp_state = state, .port_num = 1, .qkey = QKEY };

	must(ibv_modify_qp(end->qp, &attr, IBV_QP_STATE | mask), "change the QP's state");
}

static void start(struct endpoint *end)
{
	struct ibv_sge sge = { (uintptr_t)&end->buffer, sizeof(end->buffer), end->mr->lkey };
	struct ibv_recv_wr request = { .sg_list = &sge, .num_sge = 1 }, *refused;

	move_to(end, IBV_QPS_INIT, IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_QKEY);
	for (int i = 0; i < DEPTH; i++)
		must(ibv_post_recv(end->qp, &request, &refused), "post a receive");
	move_to(end, IBV_QPS_RTR, 0);
	move_to(end, IBV_QPS_RTS, IBV_QP_SQ_PSN);
}

static bool is_multicast(void)
{
	return address.grh.dgid.raw[0] == 0xff;
}

static int post_send(unsigned int flags)
{
	static struct ibv_ah *ah;
	struct ibv_sge sge = { (uintptr_t)from.buffer.payload, length, from.mr->lkey };
	struct ibv_send_wr *refused, request = {
		.sg_list = &sge,
		.num_sge = 1,
		.opcode = IBV_WR_SEND,
		.send_flags = flags,
	};

	if (!ah)
		ah = made(ibv_create_ah(from.pd, &address), "an address handle");
	request.wr.ud.ah = ah;
	request.wr.ud.remote_qpn = is_multicast() ? 0xffffff : to.qp->qp_num;
	request.wr.ud.remote_qkey = QKEY;
	return ibv_post_send(from.qp, &request, &refused);
}

static const char *await_completion(struct endpoint *end)
{
	struct ibv_wc wc;

	while (ibv_poll_cq(end->cq, 1, &wc) < 1)
		usleep(1000);
	return ibv_wc_status_str(wc.status);
}

static const char *send_and_wait(void)
{
	must(post_send(IBV_SEND_SIGNALED), "post a send");
	return await_completion(&from);
}

/* simib has delivered a datagram by the time that its send completes. */
static void check_send(void)
{
	struct ibv_wc wc;

	printf("%s, ", send_and_wait());
	if (ibv_poll_cq(to.cq, 1, &wc) < 1)
		puts("lost");
	else
		printf("received from LID %u at path bits %u%s\n", wc.slid, wc.dlid_path_bits,
		       wc.wc_flags & IBV_WC_GRH ? " with a GRH" : "");
}

static void check_late(void)
{
	struct ibv_wc wc;

	strcpy(from.buffer.payload, "before");
	must(post_send(IBV_SEND_SIGNALED), "post a send");
	strcpy(from.buffer.payload, "after");
	printf("%d completions at once, ", ibv_poll_cq(from.cq, 1, &wc));
	await_completion(&to);
	printf("sent what was written %s the post\n", to.buffer.payload);
}

static void check_fill(void)
{
	for (int i = 1; i <= DEPTH; i++)
		must(post_send(i == DEPTH ? IBV_SEND_SIGNALED : 0), "post a send");
	for (int i = 1; i <= DEPTH; i++)
		await_completion(&to);
	printf("%s, ", strerror(post_send(0)));
	await_completion(&from);
	printf("after a poll %s\n", strerror(post_send(0)));
}

static void check_error(void)
{
	printf("%s, ", send_and_wait());
	printf("%s, ", send_and_wait());
	move_to(&from, IBV_QPS_RTS, 0);
	puts(send_and_wait());
}

static void check_overrun(void)
{
	struct ibv_async_event event;

	for (int i = 0; i <= to.cq->cqe; i++)
		send_and_wait();
	for (int i = 0; i < 2; i++) {
		must(ibv_get_async_event(to.context, &event) ? errno : 0, "get an event");
		printf("%s%s", ibv_event_type_str(event.event_type), i ? "\n" : ", ");
		ibv_ack_async_event(&event);
	}
}

static void check_attach_in_reset(void)
{
	move_to(&from, IBV_QPS_RESET, 0);
	puts(strerror(ibv_attach_mcast(from.qp, &address.grh.dgid, address.dlid)));
}

static const struct {
	const char *name;
	void (*run)(void);
} checks[] = {
	{ "send", check_send },	      { "late", check_late },
	{ "fill", check_fill },	      { "error", check_error },
	{ "overrun", check_overrun }, { "attach-in-reset", check_attach_in_reset },
};

static _Noreturn void usage(void)
{
	errx(2, "usage: ud_check CHECK FROM TO [-d DLID] [-g DGID] [-p PATH-BITS] [-s BYTES]");
}

static void parse_options(int argc, char **argv)
{
	int option;

	while ((option = getopt(argc, argv, "d:g:p:s:")) != -1) {
		if (option == 'd')
			address.dlid = (uint16_t)strtoul(optarg, NULL, 0);
		else if (option == 'g' && inet_pton(AF_INET6, optarg, &address.grh.dgid) == 1)
			address.is_global = 1;
		else if (option == 'p')
			address.src_path_bits = (uint8_t)strtoul(optarg, NULL, 0);
		else if (option == 's')
			length = (uint32_t)strtoul(optarg, NULL, 0);
		else
			usage();
	}
	if (argc - optind != 3)
		usage();
}

int main(int argc, char **argv)
{
	struct ibv_port_attr port;

	alarm(TIMEOUT_SECONDS);
	parse_options(argc, argv);
	argv += optind;
	open_endpoint(&from, argv[1], DEPTH);
	open_endpoint(&to, argv[2], strcmp(argv[0], "overrun") ? 2 * DEPTH : DEPTH / 2);
	start(&from);
	start(&to);
	must(ibv_query_port(to.context, 1, &port), "query the port");
	if (!address.dlid)
		address.dlid = port.lid;
	if (is_multicast())
		must(ibv_attach_mcast(to.qp, &address.grh.dgid, address.dlid), "attach the QP");

	for (size_t i = 0; i < sizeof(checks) / sizeof(checks[0]); i++) {
		if (!strcmp(argv[0], checks[i].name)) {
			checks[i].run();
			return 0;
		}
	}
	usage();
}

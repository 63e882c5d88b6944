// SPDX-License-Identifier: MIT
/*
 * From an IP address to verbs traffic, on InfiniBand or RoCE. Two ends trade queue pair numbers by
 * TCP, ask the provider for the path to each other, and send a message each over it.
 *
 *     here$  ibat-message pong
 *     there$ ibat-message ping HERE
 *
 * cc message.c $(pkg-config --cflags --libs ibat libibverbs)
 */
#include <err.h>
#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include <ibat/ibat.h>
#include <ibat/verbs.h>

#define TCP_PORT 18519
#define QKEY 0x11111111
#define MESSAGE_MAX 256 /* the smallest MTU there is */
#define TIMEOUT_SECONDS 30

struct buffers {
	char out[MESSAGE_MAX];
	struct ibv_grh grh; /* a UD receive begins with room for one, whether it has one or not */
	char in[MESSAGE_MAX];
};

struct endpoint {
	struct ibv_context *context;
	struct ibv_pd *pd;
	struct ibv_mr *mr;
	struct ibv_cq *cq;
	struct ibv_qp *qp;
	struct ibv_ah *ah;
	struct buffers buffers;
};

static void *need(void *object, const char *verb)
{
	if (!object)
		err(EXIT_FAILURE, "%s", verb);
	return object;
}

static void check(int status, const char *verb)
{
	if (status)
		errx(EXIT_FAILURE, "%s: %s", verb, strerror(abs(status)));
}

static void require_device(void)
{
	int devices = 0;
	struct ibv_device **list = ibv_get_device_list(&devices);

	if (!devices)
		errx(EXIT_FAILURE,
		     "there is no RDMA device. Soft-RoCE makes one of an Ethernet interface:\n"
		     "    sudo modprobe rdma_rxe\n"
		     "    sudo rdma link add rxe0 type rxe netdev eth0");
	ibv_free_device_list(list);
}

static int await_peer(void)
{
	struct sockaddr_in6 any = { .sin6_family = AF_INET6, .sin6_port = htons(TCP_PORT) };
	int listener = socket(AF_INET6, SOCK_STREAM, 0), peer, on = 1, off = 0;

	if (listener < 0 || setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)) ||
	    setsockopt(listener, IPPROTO_IPV6, IPV6_V6ONLY, &off, sizeof(off)) ||
	    bind(listener, (struct sockaddr *)&any, sizeof(any)) || listen(listener, 1))
		err(EXIT_FAILURE, "cannot listen on TCP port %d", TCP_PORT);
	peer = accept(listener, NULL, NULL);
	if (peer < 0)
		err(EXIT_FAILURE, "accept");
	close(listener);
	return peer;
}

static int call_peer(const char *host)
{
	struct addrinfo hints = { .ai_socktype = SOCK_STREAM }, *found;
	char port[8];
	int peer, status;

	snprintf(port, sizeof(port), "%d", TCP_PORT);
	status = getaddrinfo(host, port, &hints, &found);
	if (status)
		errx(EXIT_FAILURE, "%s: %s", host, gai_strerror(status));
	peer = socket(found->ai_family, SOCK_STREAM, 0);
	if (peer < 0 || connect(peer, found->ai_addr, found->ai_addrlen))
		err(EXIT_FAILURE, "cannot connect to %s", host);
	freeaddrinfo(found);
	return peer;
}

static void resolve_peer(int peer, struct ibat_path *path)
{
	struct sockaddr_storage local, remote;
	struct ibat *ibat;

	if (getsockname(peer, (struct sockaddr *)&local, &(socklen_t){ sizeof(local) }) ||
	    getpeername(peer, (struct sockaddr *)&remote, &(socklen_t){ sizeof(remote) }))
		err(EXIT_FAILURE, "the connection has no addresses");
	if (ibat_open(NULL, &ibat) ||
	    ibat_resolve(ibat, (struct sockaddr *)&local, (struct sockaddr *)&remote, path))
		errx(EXIT_FAILURE, "%s", ibat_last_error());
	ibat_close(ibat);
}

static struct ibv_context *open_device(const char *name)
{
	struct ibv_device **devices = need(ibv_get_device_list(NULL), "ibv_get_device_list");
	struct ibv_device **device = devices;
	struct ibv_context *context;

	while (*device && strcmp(ibv_get_device_name(*device), name) != 0)
		device++;
	if (!*device)
		errx(EXIT_FAILURE, "there is no RDMA device %s", name);
	context = need(ibv_open_device(*device), "ibv_open_device");
	ibv_free_device_list(devices);
	return context;
}

static void start_queue_pair(struct endpoint *end, const struct ibat_path *path)
{
	struct ibv_qp_init_attr shape = {
		.send_cq = end->cq,
		.recv_cq = end->cq,
		.cap = { .max_send_wr = 1, .max_recv_wr = 1, .max_send_sge = 1, .max_recv_sge = 1 },
		.qp_type = IBV_QPT_UD,
		.sq_sig_all = 1,
	};
	struct ibv_qp_attr attr = {
		.qp_state = IBV_QPS_INIT,
		.pkey_index = path->pkey_index,
		.port_num = path->port_number,
		.qkey = QKEY,
	};

	end->qp = need(ibv_create_qp(end->pd, &shape), "ibv_create_qp");
	check(ibv_modify_qp(end->qp, &attr,
			    IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_QKEY),
	      "INIT");
	attr.qp_state = IBV_QPS_RTR;
	check(ibv_modify_qp(end->qp, &attr, IBV_QP_STATE), "RTR");
	attr.qp_state = IBV_QPS_RTS;
	check(ibv_modify_qp(end->qp, &attr, IBV_QP_STATE | IBV_QP_SQ_PSN), "RTS");
}

static void endpoint_open(struct endpoint *end, const struct ibat_path *path)
{
	struct ibv_port_attr port;
	struct ibv_ah_attr address;

	end->context = open_device(path->device);
	end->pd = need(ibv_alloc_pd(end->context), "ibv_alloc_pd");
	end->mr = need(
		ibv_reg_mr(end->pd, &end->buffers, sizeof(end->buffers), IBV_ACCESS_LOCAL_WRITE),
		"ibv_reg_mr");
	end->cq = need(ibv_create_cq(end->context, 2, NULL, NULL, 0), "ibv_create_cq");
	start_queue_pair(end, path);

	check(ibv_query_port(end->context, path->port_number, &port), "ibv_query_port");
	check(ibat_path_to_ah_attr(path, &port, &address), "ibat_path_to_ah_attr");
	end->ah = need(ibv_create_ah(end->pd, &address), "ibv_create_ah");
}

static void endpoint_close(struct endpoint *end)
{
	ibv_destroy_ah(end->ah);
	ibv_destroy_qp(end->qp);
	ibv_destroy_cq(end->cq);
	ibv_dereg_mr(end->mr);
	ibv_dealloc_pd(end->pd);
	ibv_close_device(end->context);
}

static void post_receive(struct endpoint *end)
{
	struct ibv_sge part = { (uintptr_t)&end->buffers.grh, sizeof(struct ibv_grh) + MESSAGE_MAX,
				end->mr->lkey };
	struct ibv_recv_wr request = { .sg_list = &part, .num_sge = 1 }, *refused;

	check(ibv_post_recv(end->qp, &request, &refused), "ibv_post_recv");
}

static uint32_t trade_numbers(int peer, uint32_t qpn)
{
	uint32_t number = htonl(qpn);

	if (send(peer, &number, sizeof(number), MSG_NOSIGNAL) != sizeof(number) ||
	    recv(peer, &number, sizeof(number), MSG_WAITALL) != sizeof(number))
		errx(EXIT_FAILURE, "the peer gave up");
	return ntohl(number);
}

static void post_send(struct endpoint *end, uint32_t qpn, const char *text)
{
	struct ibv_sge part = { (uintptr_t)end->buffers.out, (uint32_t)strlen(text),
				end->mr->lkey };
	struct ibv_send_wr *refused, request = {
		.sg_list = &part,
		.num_sge = 1,
		.opcode = IBV_WR_SEND,
		.wr.ud = { .ah = end->ah, .remote_qpn = qpn, .remote_qkey = QKEY },
	};

	memcpy(end->buffers.out, text, part.length);
	check(ibv_post_send(end->qp, &request, &refused), "ibv_post_send");
}

static void await_completion(struct endpoint *end)
{
	time_t deadline = time(NULL) + TIMEOUT_SECONDS;
	struct ibv_wc done;

	while (ibv_poll_cq(end->cq, 1, &done) < 1) {
		if (time(NULL) > deadline)
			errx(EXIT_FAILURE, "no message came in %d seconds", TIMEOUT_SECONDS);
		usleep(1000);
	}
	if (done.status != IBV_WC_SUCCESS)
		errx(EXIT_FAILURE, "%s", ibv_wc_status_str(done.status));
	if (done.opcode == IBV_WC_RECV)
		printf("received on %s: %.*s\n", ibv_get_device_name(end->context->device),
		       (int)(done.byte_len - sizeof(struct ibv_grh)), end->buffers.in);
}

static const char usage[] =
	"Usage: ibat-message TEXT          wait for a peer to connect\n"
	"       ibat-message TEXT HOST     connect to the peer that waits on HOST\n"
	"Each end sends its TEXT in a UD datagram, over the path that ibat resolves.\n"
	"Both hosts need an RDMA device.\n"
	"Example: ibat-message ping 192.0.2.2\n";

int main(int argc, char **argv)
{
	struct endpoint end = { 0 };
	struct ibat_path path;
	int peer;

	if (argc == 2 && !strcmp(argv[1], "--help"))
		return fputs(usage, stdout) < 0;
	if (argc == 2 && !strcmp(argv[1], "--version"))
		return printf("ibat-message %s\n", ibat_version()) < 0;
	if (argc < 2 || argc > 3 || argv[1][0] == '-') {
		fputs(usage, stderr);
		return 2;
	}
	if (strlen(argv[1]) > MESSAGE_MAX)
		errx(EXIT_FAILURE, "a message has at most %d bytes", MESSAGE_MAX);

	require_device();
	peer = argc == 3 ? call_peer(argv[2]) : await_peer();
	resolve_peer(peer, &path);
	endpoint_open(&end, &path);

	/* A datagram that finds no receive is lost, so post one before the peer learns our number.
	 */
	post_receive(&end);
	post_send(&end, trade_numbers(peer, end.qp->qp_num), argv[1]);
	await_completion(&end);
	await_completion(&end);

	endpoint_close(&end);
	close(peer);
	return EXIT_SUCCESS;
}

// SPDX-License-Identifier: MIT
/*
 * From IbatQueryPath to a connection, on InfiniBand or RoCE. The client gives the path record to
 * rdma_cm, writes a block into the server's memory, and sends a message. The server checks both,
 * and sends its verdict back. With --datagram there is no connection to write over, so only the
 * message is sent.
 *
 *     there$ ibat-connect THERE
 *     here$  ibat-connect HERE THERE
 *
 * cc connect.c $(pkg-config --cflags --libs ibat-win32 librdmacm libibverbs)
 */
#include <iba/ibat.h>

#include <err.h>
#include <rdma/rdma_verbs.h>
#include <stdbool.h>

#include <ibat/rdmacm.h>

#define PORT "18520"
#define BLOCK_SIZE 65536
#define MESSAGE_SIZE 256 /* the smallest MTU there is */
#define TIMEOUT_MS 30000

/* The server's block, as it tells the client when it accepts. In network byte order. */
struct target {
	uint64_t address;
	uint32_t rkey;
} __attribute__((packed));

static struct {
	uint8_t block[BLOCK_SIZE];
	uint8_t out[MESSAGE_SIZE];
	struct ibv_grh grh; /* a datagram is received with room for one before it */
	uint8_t in[MESSAGE_SIZE];
} memory;

static bool datagram;

/* For librdmacm's calls, which set errno. */
static void check(bool failed, const char *call)
{
	if (failed)
		err(EXIT_FAILURE, "%s", call);
}

static void fill(uint8_t *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++)
		bytes[i] = (uint8_t)(i % 251 + 1);
}

static bool is_filled(const uint8_t *bytes, size_t size)
{
	static uint8_t expected[BLOCK_SIZE];

	fill(expected, size);
	return !memcmp(bytes, expected, size);
}

static struct sockaddr *parse(const char *ip, const char *port, struct sockaddr_storage *address)
{
	struct addrinfo hints = { .ai_flags = AI_NUMERICHOST }, *found;

	if (getaddrinfo(ip, port, &hints, &found))
		errx(2, "%s is not an IP address", ip);
	memcpy(address, found->ai_addr, found->ai_addrlen);
	freeaddrinfo(found);
	return (struct sockaddr *)address;
}

/* With no event channel, each call on the id waits for its outcome. */
static struct rdma_cm_id *create_id(void)
{
	struct rdma_cm_id *id;
	int devices = 0;
	struct ibv_device **list = ibv_get_device_list(&devices);

	if (!devices)
		errx(EXIT_FAILURE,
		     "there is no RDMA device. Soft-RoCE makes one of an Ethernet interface:\n"
		     "    sudo modprobe -a rdma_rxe rdma_ucm\n"
		     "    sudo rdma link add rxe0 type rxe netdev eth0");
	ibv_free_device_list(list);
	check(rdma_create_id(NULL, &id, NULL, datagram ? RDMA_PS_UDP : RDMA_PS_TCP),
	      "rdma_create_id (is the module rdma_ucm loaded?)");
	return id;
}

/* The receive is posted before the peer can know of us. */
static struct ibv_mr *start_queue_pair(struct rdma_cm_id *id, unsigned int access)
{
	struct ibv_qp_init_attr shape = {
		.cap = { .max_send_wr = 1, .max_recv_wr = 1, .max_send_sge = 1, .max_recv_sge = 1 },
		.qp_type = id->qp_type,
		.sq_sig_all = 1,
	};
	size_t before = datagram ? sizeof(memory.grh) : 0;
	struct ibv_mr *mr;

	check(rdma_create_qp(id, NULL, &shape),
	      datagram ? "rdma_create_qp"
		       : "rdma_create_qp (a device without RC needs --datagram)");
	mr = ibv_reg_mr(id->pd, &memory, sizeof(memory), IBV_ACCESS_LOCAL_WRITE | access);
	check(!mr, "ibv_reg_mr");
	check(rdma_post_recv(id, NULL, datagram ? (void *)&memory.grh : memory.in,
			     before + MESSAGE_SIZE, mr),
	      "rdma_post_recv");
	return mr;
}

static struct ibv_wc await_completion(struct ibv_cq *cq)
{
	struct ibv_wc done;

	for (int waited = 0; ibv_poll_cq(cq, 1, &done) < 1; waited++) {
		if (waited == TIMEOUT_MS)
			errx(EXIT_FAILURE, "the peer has fallen silent");
		Sleep(1);
	}
	if (done.status != IBV_WC_SUCCESS)
		errx(EXIT_FAILURE, "%s", ibv_wc_status_str(done.status));
	return done;
}

/* Only a datagram needs ah and qpn. */
static void send_message(struct rdma_cm_id *id, struct ibv_mr *mr, struct ibv_ah *ah, uint32_t qpn)
{
	check(datagram && !ah, "ibv_create_ah");
	check(datagram ? rdma_post_ud_send(id, NULL, memory.out, MESSAGE_SIZE, mr, 0, ah, qpn)
		       : rdma_post_send(id, NULL, memory.out, MESSAGE_SIZE, mr, 0),
	      "rdma_post_send");
	await_completion(id->send_cq);
	if (ah)
		ibv_destroy_ah(ah);
}

static int finish(struct rdma_cm_id *id, struct ibv_mr *mr, bool intact)
{
	if (intact)
		printf("verified on %s: %d bytes written, %d sent\n",
		       ibv_get_device_name(id->verbs->device), datagram ? 0 : BLOCK_SIZE,
		       MESSAGE_SIZE);
	else
		warnx("the data did not arrive intact");
	rdma_destroy_qp(id);
	ibv_dereg_mr(mr);
	rdma_destroy_id(id);
	return intact ? EXIT_SUCCESS : EXIT_FAILURE;
}

static int serve(struct sockaddr *local)
{
	struct rdma_cm_id *listener = create_id(), *id;
	struct ibv_ah *ah = NULL;
	struct target target;
	struct rdma_conn_param reply = { .private_data = &target,
					 .private_data_len = sizeof(target) };
	struct ibv_wc received;
	struct ibv_mr *mr;
	bool intact;
	int status;

	check(rdma_bind_addr(listener, local) || rdma_listen(listener, 1), "cannot listen");
	warnx("listening");
	check(rdma_get_request(listener, &id), "rdma_get_request");
	mr = start_queue_pair(id, IBV_ACCESS_REMOTE_WRITE);
	target = (struct target){ htobe64((uintptr_t)memory.block), htobe32(mr->rkey) };
	check(rdma_accept(id, &reply), "rdma_accept");

	/* The message follows the write on one connection, so the block is there by then. */
	received = await_completion(id->recv_cq);
	intact = is_filled(memory.in, MESSAGE_SIZE) &&
		 (datagram || is_filled(memory.block, BLOCK_SIZE));
	if (intact)
		fill(memory.out, MESSAGE_SIZE);
	if (datagram)
		ah = ibv_create_ah_from_wc(id->pd, &received, &memory.grh, id->port_num);
	send_message(id, mr, ah, received.src_qp);
	if (!datagram)
		rdma_disconnect(id);
	status = finish(id, mr, intact);
	/* Last, since it waits until id has let go of the request's event. */
	rdma_destroy_id(listener);
	return status;
}

static int call(struct sockaddr *local, struct sockaddr *remote)
{
	struct rdma_cm_id *id = create_id();
	struct rdma_conn_param request = { .retry_count = 7 };
	struct rdma_ud_param peer = { 0 };
	struct target target;
	IBAT_PATH_BLOB path;
	struct ibv_mr *mr;
	HRESULT result = IbatQueryPath(local, remote, &path);

	if (FAILED(result))
		errx(EXIT_FAILURE, "IbatQueryPath failed with error %d; ibatctl resolve says why",
		     HRESULT_CODE(result));
	check(rdma_resolve_addr(id, local, remote, TIMEOUT_MS), "rdma_resolve_addr");
	errno = -ibat_rdma_set_path(id, &path);
	check(errno, "ibat_rdma_set_path");
	mr = start_queue_pair(id, 0);
	check(rdma_connect(id, &request), "rdma_connect");

	if (datagram) {
		peer = id->event->param.ud;
	} else {
		memcpy(&target, id->event->param.conn.private_data, sizeof(target));
		fill(memory.block, BLOCK_SIZE);
		check(rdma_post_write(id, NULL, memory.block, BLOCK_SIZE, mr, 0,
				      be64toh(target.address), be32toh(target.rkey)),
		      "rdma_post_write");
		await_completion(id->send_cq);
	}
	fill(memory.out, MESSAGE_SIZE);
	send_message(id, mr, datagram ? ibv_create_ah(id->pd, &peer.ah_attr) : NULL, peer.qp_num);
	await_completion(id->recv_cq);

	/* The server hangs up, once its verdict has been acknowledged. */
	if (!datagram && !rdma_ack_cm_event(id->event))
		check(rdma_get_cm_event(id->channel, &id->event), "rdma_get_cm_event");
	return finish(id, mr, is_filled(memory.in, MESSAGE_SIZE));
}

static const char usage[] =
	"Usage: ibat-connect [--datagram] LOCAL_IP              wait for one client\n"
	"       ibat-connect [--datagram] LOCAL_IP SERVER_IP    send data to that server\n"
	"Connect with rdma_cm over the path that IbatQueryPath returns, and verify a transfer.\n"
	"To use UD instead of RC, give --datagram at both ends.\n"
	"Example: ibat-connect 192.0.2.1 192.0.2.2\n";

int main(int argc, char **argv)
{
	struct sockaddr_storage local, remote;

	if (argc == 2 && !strcmp(argv[1], "--help"))
		return fputs(usage, stdout) < 0;
#ifdef IBAT_VERSION
	if (argc == 2 && !strcmp(argv[1], "--version"))
		return puts("ibat-connect " IBAT_VERSION) < 0;
#endif
	datagram = argc > 1 && !strcmp(argv[1], "--datagram");
	argc -= datagram;
	argv += datagram;
	if (argc == 2)
		return serve(parse(argv[1], PORT, &local));
	if (argc == 3)
		return call(parse(argv[1], "0", &local), parse(argv[2], PORT, &remote));
	fputs(usage, stderr);
	return 2;
}

#include "zarrfs/store/transport.h"

#include <errno.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"

#define MAX_EXCUSE (16 * ZF_KIB)
#define MAX_HEADERS 1000
#define MAX_REDIRECTS 10L
#define RECEIVE_BUFFER (64L * 1024)

struct ZfTransport {
	CURLM *multi;
	int poller, waker;
	gint64 curl_deadline; /* when libcurl wants to be called, or G_MAXINT64 */
	GQueue spare;         /* exchanges to reuse, with their easy handles */
};

struct ZfExchange {
	ZfTransport *transport;
	CURL *easy;
	struct curl_slist *headers;
	const ZfExchangeHandlers *handlers;
	void *context;
	ZfResponse response;
	bool head_delivered, declined;
	char cause[CURL_ERROR_SIZE];
};

const char *zf_response_header(const ZfResponse *response, const char *name)
{
	for (size_t i = 0; i < response->headers->len; i += 2)
		if (zf_is(response->headers->pdata[i], name))
			return response->headers->pdata[i + 1];
	return NULL;
}

static size_t on_header_line(char *line, size_t one, size_t size, void *context)
{
	ZfExchange *exchange = context;
	GPtrArray *headers = exchange->response.headers;
	const char *colon = memchr(line, ':', size);

	if (size > strlen("HTTP/") && memcmp(line, "HTTP/", strlen("HTTP/")) == 0) {
		g_ptr_array_set_size(headers, 0); /* those of a redirect or a proxy */
	} else if (colon && headers->len < 2 * MAX_HEADERS) {
		g_ptr_array_add(headers, g_ascii_strdown(line, colon - line));
		g_ptr_array_add(headers, g_strstrip(g_strndup(colon + 1, line + size - colon - 1)));
	}
	return size;
}

static bool succeeded(const ZfExchange *exchange)
{
	return exchange->response.status / 100 == 2;
}

static void deliver_head(ZfExchange *exchange)
{
	if (exchange->head_delivered)
		return;
	exchange->head_delivered = true;
	curl_easy_getinfo(exchange->easy, CURLINFO_RESPONSE_CODE, &exchange->response.status);
	if (succeeded(exchange))
		exchange->declined =
		        !exchange->handlers->on_head(exchange->context, &exchange->response);
}

static size_t on_data(char *data, size_t one, size_t size, void *context)
{
	ZfExchange *exchange = context;

	deliver_head(exchange);
	if (!succeeded(exchange)) {
		g_string_append_len(exchange->response.excuse, data, (gssize)size);
		exchange->declined = exchange->response.excuse->len > MAX_EXCUSE;
	} else if (!exchange->declined) {
		exchange->declined = !exchange->handlers->on_body(exchange->context, data, size);
	}
	return exchange->declined ? 0 : size;
}

static void choose_certificates(CURL *easy)
{
	static const char *const variables[] = { "SSL_CERT_FILE", "CURL_CA_BUNDLE",
		                                 "AWS_CA_BUNDLE" };

	for (size_t i = 0; i < G_N_ELEMENTS(variables); i++)
		if (g_getenv(variables[i]) && *g_getenv(variables[i]))
			curl_easy_setopt(easy, CURLOPT_CAINFO, g_getenv(variables[i]));
}

CURL *zf_easy_new(void)
{
	CURL *easy = curl_easy_init();

	curl_easy_setopt(easy, CURLOPT_USERAGENT, "zarrfs/" PACKAGE_VERSION);
	curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
	curl_easy_setopt(easy, CURLOPT_PATH_AS_IS, 1L);
	curl_easy_setopt(easy, CURLOPT_TCP_KEEPALIVE, 1L);
	curl_easy_setopt(easy, CURLOPT_MAXREDIRS, MAX_REDIRECTS);
	/* Throughput comes from many connections, which HTTP/2 would fold into one. */
	curl_easy_setopt(easy, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
#if CURL_AT_LEAST_VERSION(7, 85, 0)
	curl_easy_setopt(easy, CURLOPT_PROTOCOLS_STR, "http,https");
#else
	curl_easy_setopt(easy, CURLOPT_PROTOCOLS, (long)(CURLPROTO_HTTP | CURLPROTO_HTTPS));
#endif
	choose_certificates(easy);
	return easy;
}

static ZfExchange *exchange_new(ZfTransport *transport)
{
	ZfExchange *exchange = g_new0(ZfExchange, 1);
	CURL *easy = zf_easy_new();

	exchange->transport = transport;
	exchange->easy = easy;
	exchange->response.headers = g_ptr_array_new_with_free_func(g_free);
	exchange->response.excuse = g_string_new(NULL);
	curl_easy_setopt(easy, CURLOPT_PRIVATE, exchange);
	curl_easy_setopt(easy, CURLOPT_ERRORBUFFER, exchange->cause);
	curl_easy_setopt(easy, CURLOPT_HEADERFUNCTION, on_header_line);
	curl_easy_setopt(easy, CURLOPT_HEADERDATA, exchange);
	curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, on_data);
	curl_easy_setopt(easy, CURLOPT_WRITEDATA, exchange);
	curl_easy_setopt(easy, CURLOPT_BUFFERSIZE, RECEIVE_BUFFER);
	return exchange;
}

static void exchange_free(void *data)
{
	ZfExchange *exchange = data;

	curl_easy_cleanup(exchange->easy);
	g_ptr_array_unref(exchange->response.headers);
	g_string_free(exchange->response.excuse, TRUE);
	g_free(exchange);
}

ZfExchange *zf_exchange_start(ZfTransport *transport, const ZfRequest *request,
                              const ZfExchangeHandlers *handlers, void *context)
{
	ZfExchange *exchange = g_queue_pop_head(&transport->spare);

	if (!exchange)
		exchange = exchange_new(transport);
	exchange->handlers = handlers;
	exchange->context = context;
	exchange->head_delivered = exchange->declined = false;
	exchange->cause[0] = '\0';
	exchange->response.status = 0;
	g_string_truncate(exchange->response.excuse, 0);
	ZF_EACH (char, header, request->headers)
		exchange->headers = curl_slist_append(exchange->headers, header);
	curl_easy_setopt(exchange->easy, CURLOPT_URL, request->url);
	curl_easy_setopt(exchange->easy, CURLOPT_HTTPHEADER, exchange->headers);
	curl_easy_setopt(exchange->easy, CURLOPT_FOLLOWLOCATION, (long)request->follow_redirects);
	curl_multi_add_handle(transport->multi, exchange->easy);
	return exchange;
}

void zf_exchange_cancel(ZfExchange *exchange)
{
	curl_multi_remove_handle(exchange->transport->multi, exchange->easy);
	g_clear_pointer(&exchange->headers, curl_slist_free_all);
	g_queue_push_head(&exchange->transport->spare, exchange);
}

static ZfExchangeEnd classify(CURLcode code)
{
	switch (code) {
	case CURLE_OK:
		return ZF_EXCHANGE_DONE;
	case CURLE_COULDNT_RESOLVE_PROXY:
	case CURLE_COULDNT_RESOLVE_HOST:
	case CURLE_COULDNT_CONNECT:
	case CURLE_SSL_CONNECT_ERROR:
	case CURLE_WEIRD_SERVER_REPLY:
		return ZF_EXCHANGE_UNREACHABLE;
	case CURLE_UNSUPPORTED_PROTOCOL:
	case CURLE_URL_MALFORMAT:
	case CURLE_TOO_MANY_REDIRECTS:
	case CURLE_PEER_FAILED_VERIFICATION:
	case CURLE_SSL_CACERT_BADFILE:
		return ZF_EXCHANGE_REFUSED;
	default:
		return ZF_EXCHANGE_BROKEN;
	}
}

static void end_finished_exchanges(ZfTransport *transport)
{
	const CURLMsg *message;
	int left;

	while ((message = curl_multi_info_read(transport->multi, &left))) {
		CURLcode code = message->data.result;
		char *private;

		curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &private);
		ZfExchange *exchange = (ZfExchange *)private;

		if (code == CURLE_OK)
			deliver_head(exchange); /* there was no body */
		exchange->handlers->on_end(
		        exchange->context, exchange->declined ? ZF_EXCHANGE_DONE : classify(code),
		        &exchange->response,
		        *exchange->cause ? exchange->cause : curl_easy_strerror(code));
		zf_exchange_cancel(exchange);
	}
}

static int on_socket(CURL *easy, curl_socket_t socket, int what, void *context, void *unused)
{
	ZfTransport *transport = context;
	struct epoll_event event = {
		.events =
		        (what & CURL_POLL_IN ? EPOLLIN : 0) | (what & CURL_POLL_OUT ? EPOLLOUT : 0),
		.data.fd = socket,
	};

	if (what == CURL_POLL_REMOVE)
		epoll_ctl(transport->poller, EPOLL_CTL_DEL, socket, NULL);
	else if (epoll_ctl(transport->poller, EPOLL_CTL_ADD, socket, &event) != 0)
		epoll_ctl(transport->poller, EPOLL_CTL_MOD, socket, &event);
	return 0;
}

static int on_timer(CURLM *multi, long milliseconds, void *context)
{
	ZfTransport *transport = context;

	transport->curl_deadline =
	        milliseconds < 0 ? G_MAXINT64 : g_get_monotonic_time() + milliseconds * 1000;
	return 0;
}

void zf_transport_run(ZfTransport *transport, gint64 timeout)
{
	struct epoll_event events[256];
	gint64 now = g_get_monotonic_time();
	gint64 wait = CLAMP(transport->curl_deadline - now, 0, timeout);
	int count = epoll_wait(transport->poller, events, G_N_ELEMENTS(events),
	                       (int)zf_div_up(wait, 1000));
	eventfd_t wakes;
	int running;

	for (int i = 0; i < count; i++) {
		uint32_t ready = events[i].events;
		int mask = (ready & (EPOLLIN | EPOLLHUP) ? CURL_CSELECT_IN : 0) |
		           (ready & EPOLLOUT ? CURL_CSELECT_OUT : 0) |
		           (ready & EPOLLERR ? CURL_CSELECT_ERR : 0);

		if (events[i].data.fd == transport->waker)
			eventfd_read(transport->waker, &wakes);
		else
			curl_multi_socket_action(transport->multi, events[i].data.fd, mask,
			                         &running);
	}
	if (transport->curl_deadline <= g_get_monotonic_time()) {
		transport->curl_deadline = G_MAXINT64;
		curl_multi_socket_action(transport->multi, CURL_SOCKET_TIMEOUT, 0, &running);
	}
	end_finished_exchanges(transport);
}

void zf_transport_wake(ZfTransport *transport)
{
	eventfd_write(transport->waker, 1);
}

ZfTransport *zf_transport_new(unsigned connections, GError **error)
{
	ZfTransport *transport = g_new0(ZfTransport, 1);

	transport->multi = curl_multi_init();
	transport->curl_deadline = G_MAXINT64;
	transport->poller = epoll_create1(EPOLL_CLOEXEC);
	transport->waker = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);

	struct epoll_event event = { .events = EPOLLIN, .data.fd = transport->waker };

	if (epoll_ctl(transport->poller, EPOLL_CTL_ADD, transport->waker, &event) != 0) {
		zf_set_error(error, FAILED, "cannot set up the network: %s", g_strerror(errno));
		zf_transport_free(transport);
		return NULL;
	}
	curl_multi_setopt(transport->multi, CURLMOPT_SOCKETFUNCTION, on_socket);
	curl_multi_setopt(transport->multi, CURLMOPT_SOCKETDATA, transport);
	curl_multi_setopt(transport->multi, CURLMOPT_TIMERFUNCTION, on_timer);
	curl_multi_setopt(transport->multi, CURLMOPT_TIMERDATA, transport);
	curl_multi_setopt(transport->multi, CURLMOPT_MAXCONNECTS, (long)connections);
	return transport;
}

void zf_transport_free(ZfTransport *transport)
{
	g_queue_clear_full(&transport->spare, exchange_free);
	curl_multi_cleanup(transport->multi);
	close(transport->waker);
	close(transport->poller);
	g_free(transport);
}

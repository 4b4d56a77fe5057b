#include "zarrfs/net/transport.h"

#include <errno.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <unistd.h>

#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"
#include "zarrfs/net/easy.h"

#define MAX_ERROR_BODY (16 * ZF_KIB)
#define RECEIVE_BUFFER (64L * 1024)

struct ZfTransport {
	CURLM *multi;
	ZfStats *stats;
	int poller, waker;
	gint64 curl_deadline; /* when libcurl wants to be called, or G_MAXINT64 */
	unsigned sockets;     /* open */
	unsigned exchanges;   /* under way */
	GQueue paused;        /* in the order in which they resume */
	GQueue cancelled;     /* but still in the multi handle, which no callback may change */
	GQueue unused;        /* with their easy handles */
};

struct ZfExchange {
	ZfTransport *transport;
	GList link;
	CURL *easy;
	struct curl_slist *headers;
	const ZfExchangeHandlers *handlers; /* NULL once it is cancelled */
	void *context;
	const char *ca_file;
	ZfCookies *cookies; /* or NULL; a handle that has had any is not used again */
	struct curl_slist *lent_cookies;
	ZfResponse response;
	size_t booked;     /* bytes that are yet to be delivered */
	gint64 resumes_at; /* or 0, unless it is paused */
	bool has_opened, has_head, is_declined;
	char cause[CURL_ERROR_SIZE];
};

static bool succeeded(const ZfExchange *exchange)
{
	return exchange->response.status / 100 == 2;
}

static gint64 time_of(const ZfExchange *exchange, CURLINFO event)
{
	curl_off_t time = 0;

	curl_easy_getinfo(exchange->easy, event, &time);
	return time;
}

ZfExchangeTimes zf_exchange_times(const ZfExchange *exchange)
{
	return (ZfExchangeTimes){
		.is_new_connection = exchange->has_opened,
		.connected = time_of(exchange, CURLINFO_PRETRANSFER_TIME_T),
		.first_byte = time_of(exchange, CURLINFO_STARTTRANSFER_TIME_T),
	};
}

static void count_connections(const ZfExchange *exchange)
{
	long count = 0;

	curl_easy_getinfo(exchange->easy, CURLINFO_NUM_CONNECTS, &count);
	zf_stats_add(exchange->transport->stats, ZF_CONNECTIONS, count);
	if (time_of(exchange, CURLINFO_APPCONNECT_TIME_T) > 0)
		zf_stats_add(exchange->transport->stats, ZF_HANDSHAKES, count);
}

static void deliver_head(ZfExchange *exchange)
{
	if (exchange->has_head)
		return;
	exchange->has_head = true;
	count_connections(exchange);
	curl_easy_getinfo(exchange->easy, CURLINFO_RESPONSE_CODE, &exchange->response.status);
	if (succeeded(exchange))
		exchange->is_declined =
		        !exchange->handlers->on_head(exchange->context, &exchange->response);
}

bool zf_exchange_is_paused(const ZfExchange *exchange)
{
	return exchange->resumes_at != 0;
}

/* After a pause, libcurl offers the same bytes again. Meanwhile TCP slows the server down. */
static bool pause_if_early(ZfExchange *exchange, size_t size)
{
	gint64 due = size > exchange->booked
	                     ? exchange->handlers->book(exchange->context, size - exchange->booked)
	                     : 0;

	exchange->booked = MAX(exchange->booked, size);
	if (due == 0 || due <= g_get_monotonic_time()) {
		exchange->booked -= size;
		return false;
	}
	exchange->resumes_at = due;
	g_queue_push_tail_link(&exchange->transport->paused, &exchange->link);
	return true;
}

static void end_pause(ZfExchange *exchange)
{
	if (exchange->resumes_at)
		g_queue_unlink(&exchange->transport->paused, &exchange->link);
	exchange->resumes_at = 0;
}

static size_t on_data(char *data, size_t one, size_t size, void *context)
{
	ZfExchange *exchange = context;

	if (!exchange->handlers)
		return 0;
	deliver_head(exchange);
	if (!succeeded(exchange)) {
		g_string_append_len(exchange->response.body, data, (gssize)size);
		exchange->is_declined = exchange->response.body->len > MAX_ERROR_BODY;
	} else if (!exchange->is_declined) {
		if (pause_if_early(exchange, size))
			return CURL_WRITEFUNC_PAUSE;
		exchange->is_declined = !exchange->handlers->on_body(exchange->context, data, size);
	}
	return exchange->is_declined ? 0 : size;
}

static curl_socket_t open_socket(void *context, curlsocktype purpose, struct curl_sockaddr *address)
{
	ZfExchange *exchange = context;
	int opened = socket(address->family, address->socktype | SOCK_CLOEXEC, address->protocol);

	exchange->has_opened = true;
	exchange->transport->sockets += opened >= 0;
	return opened;
}

static int close_socket(void *transport, curl_socket_t socket)
{
	((ZfTransport *)transport)->sockets--;
	return close(socket);
}

static ZfExchange *exchange_new(ZfTransport *transport, const char *ca_file)
{
	ZfExchange *exchange = g_new0(ZfExchange, 1);
	CURL *easy = zf_easy_new(ca_file);

	exchange->transport = transport;
	exchange->link.data = exchange;
	exchange->easy = easy;
	exchange->ca_file = ca_file;
	exchange->response = zf_response_new();
	curl_easy_setopt(easy, CURLOPT_OPENSOCKETFUNCTION, open_socket);
	curl_easy_setopt(easy, CURLOPT_OPENSOCKETDATA, exchange);
	curl_easy_setopt(easy, CURLOPT_CLOSESOCKETFUNCTION, close_socket);
	curl_easy_setopt(easy, CURLOPT_CLOSESOCKETDATA, transport);
	curl_easy_setopt(easy, CURLOPT_PRIVATE, exchange);
	curl_easy_setopt(easy, CURLOPT_ERRORBUFFER, exchange->cause);
	curl_easy_setopt(easy, CURLOPT_HEADERFUNCTION, zf_response_take_line);
	curl_easy_setopt(easy, CURLOPT_HEADERDATA, &exchange->response);
	curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, on_data);
	curl_easy_setopt(easy, CURLOPT_WRITEDATA, exchange);
	curl_easy_setopt(easy, CURLOPT_BUFFERSIZE, RECEIVE_BUFFER);
	return exchange;
}

static void exchange_free(ZfExchange *exchange)
{
	curl_easy_cleanup(exchange->easy);
	curl_slist_free_all(exchange->lent_cookies);
	zf_response_clear(&exchange->response);
	g_free(exchange);
}

static ZfExchange *exchange_for(ZfTransport *transport, const ZfRequest *request)
{
	GList *link = g_queue_pop_head_link(&transport->unused);
	ZfExchange *exchange = link ? link->data : NULL;

	if (exchange && exchange->ca_file != request->ca_file)
		g_clear_pointer(&exchange, exchange_free);
	return exchange ? exchange : exchange_new(transport, request->ca_file);
}

static void log_in(ZfExchange *exchange, ZfCookies *cookies)
{
	g_autofree char *chosen = zf_trimmed(g_getenv("NETRC"));

	exchange->cookies = cookies;
	exchange->lent_cookies = zf_cookies_lend(cookies, exchange->easy);
	curl_easy_setopt(exchange->easy, CURLOPT_NETRC, (long)CURL_NETRC_OPTIONAL);
	curl_easy_setopt(exchange->easy, CURLOPT_NETRC_FILE, chosen);
}

ZfExchange *zf_exchange_start(ZfTransport *transport, const ZfRequest *request,
                              const ZfExchangeHandlers *handlers, void *context)
{
	ZfExchange *exchange = exchange_for(transport, request);

	if (request->cookies && g_str_has_prefix(request->url, "https:"))
		log_in(exchange, request->cookies);
	exchange->handlers = handlers;
	exchange->context = context;
	exchange->has_opened = exchange->has_head = exchange->is_declined = false;
	exchange->booked = 0;
	exchange->cause[0] = '\0';
	zf_response_reset(&exchange->response);
	exchange->response.asked_at = request->prepared_at;
	ZF_EACH (char, header, request->headers)
		exchange->headers = curl_slist_append(exchange->headers, header);
	curl_easy_setopt(exchange->easy, CURLOPT_URL, request->url);
	curl_easy_setopt(exchange->easy, CURLOPT_HTTPHEADER, exchange->headers);
	curl_easy_setopt(exchange->easy, CURLOPT_FOLLOWLOCATION, (long)request->follow_redirects);
	curl_multi_add_handle(transport->multi, exchange->easy);
	transport->exchanges++;
	return exchange;
}

void zf_exchange_cancel(ZfExchange *exchange)
{
	if (!exchange->has_head)
		count_connections(exchange);
	end_pause(exchange);
	exchange->handlers = NULL;
	exchange->transport->exchanges--;
	g_queue_push_tail_link(&exchange->transport->cancelled, &exchange->link);
}

static void remove_cancelled(ZfTransport *transport)
{
	GList *link;

	while ((link = g_queue_pop_head_link(&transport->cancelled))) {
		ZfExchange *exchange = link->data;

		curl_multi_remove_handle(transport->multi, exchange->easy);
		g_clear_pointer(&exchange->headers, curl_slist_free_all);
		if (exchange->cookies || exchange->booked > 0) /* libcurl would keep it paused */
			exchange_free(exchange);
		else
			g_queue_push_head_link(&transport->unused, link);
	}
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

static void end_exchange(ZfExchange *exchange, CURLcode code)
{
	long redirects = 0;

	if (code == CURLE_OK)
		deliver_head(exchange); /* there was no body */
	curl_easy_getinfo(exchange->easy, CURLINFO_REDIRECT_COUNT, &redirects);
	if (redirects > 0)
		curl_easy_getinfo(exchange->easy, CURLINFO_EFFECTIVE_URL,
		                  &exchange->response.redirected_to);
	if (exchange->cookies)
		zf_cookies_take_back(exchange->cookies, exchange->easy,
		                     g_steal_pointer(&exchange->lent_cookies));
	exchange->handlers->on_end(
	        exchange->context, exchange->is_declined ? ZF_EXCHANGE_DONE : classify(code),
	        &exchange->response, zf_easy_cause(code, exchange->cause, exchange->ca_file));
	zf_exchange_cancel(exchange);
}

static void end_finished_exchanges(ZfTransport *transport)
{
	const CURLMsg *message;
	char *exchange;
	int left;

	while ((message = curl_multi_info_read(transport->multi, &left))) {
		curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &exchange);
		if (((ZfExchange *)exchange)->handlers)
			end_exchange((ZfExchange *)exchange, message->data.result);
	}
	remove_cancelled(transport);
}

static gint64 first_resumption(const ZfTransport *transport)
{
	const GList *first = transport->paused.head;

	return first ? ((const ZfExchange *)first->data)->resumes_at : G_MAXINT64;
}

/* libcurl delivers what it has kept within the call, and reports a failure of that only here. */
static void resume_exchanges(ZfTransport *transport)
{
	for (gint64 now = g_get_monotonic_time(); first_resumption(transport) <= now;) {
		ZfExchange *exchange = g_queue_peek_head(&transport->paused);

		end_pause(exchange);

		CURLcode code = curl_easy_pause(exchange->easy, CURLPAUSE_CONT);

		if (code != CURLE_OK && exchange->handlers)
			end_exchange(exchange, code);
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

static int await_events(ZfTransport *transport, struct epoll_event *events, int room,
                        gint64 timeout)
{
	gint64 now = g_get_monotonic_time();
	gint64 wait =
	        CLAMP(MIN(transport->curl_deadline, first_resumption(transport)) - now, 0, timeout);

	return epoll_wait(transport->poller, events, room, (int)zf_div_up(wait, 1000));
}

void zf_transport_run(ZfTransport *transport, gint64 timeout)
{
	remove_cancelled(transport);

	struct epoll_event events[256];
	int count = await_events(transport, events, G_N_ELEMENTS(events), timeout);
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
	resume_exchanges(transport);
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

unsigned zf_transport_exchanges(const ZfTransport *transport)
{
	return transport->exchanges;
}

unsigned zf_transport_connections(const ZfTransport *transport)
{
	return transport->sockets;
}

ZfTransport *zf_transport_new(unsigned connections, ZfStats *stats, GError **error)
{
	ZfTransport *transport = g_new0(ZfTransport, 1);

	transport->multi = curl_multi_init();
	transport->stats = stats;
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
	remove_cancelled(transport);
	while (transport->unused.length > 0)
		exchange_free(g_queue_pop_head_link(&transport->unused)->data);
	curl_multi_cleanup(transport->multi);
	close(transport->waker);
	close(transport->poller);
	g_free(transport);
}

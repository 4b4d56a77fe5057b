#include "zarrfs/net/sockets.h"

#include <sys/socket.h>
#include <unistd.h>

#define MOST_ADDRESSES 16

/* Only among IPv4 addresses, so that a skip never leaves the transfer to a dead IPv6 route. */
static bool skips(ZfDialer *dialer, int family)
{
	ZfSockets *sockets = dialer->sockets;

	if (dialer->may_skip && family == AF_INET)
		dialer->to_skip = sockets->turn++ %
		                  (sockets->addresses ? sockets->addresses : MOST_ADDRESSES);
	dialer->may_skip = false;
	if (dialer->to_skip == 0 || dialer->has_opened)
		return false;
	if (family != AF_INET)
		return true;
	if (dialer->skipped == dialer->to_skip)
		return false;
	dialer->skipped++;
	return true;
}

static curl_socket_t open_socket(void *context, curlsocktype purpose, struct curl_sockaddr *address)
{
	ZfDialer *dialer = context;

	if (skips(dialer, address->family))
		return CURL_SOCKET_BAD;

	int opened = socket(address->family, address->socktype | SOCK_CLOEXEC, address->protocol);

	dialer->has_opened = true;
	dialer->sockets->open += opened >= 0;
	return opened;
}

static int close_socket(void *sockets, curl_socket_t socket)
{
	((ZfSockets *)sockets)->open--;
	return close(socket);
}

void zf_dialer_attach(ZfDialer *dialer, ZfSockets *sockets, CURL *easy)
{
	dialer->sockets = sockets;
	curl_easy_setopt(easy, CURLOPT_OPENSOCKETFUNCTION, open_socket);
	curl_easy_setopt(easy, CURLOPT_OPENSOCKETDATA, dialer);
	curl_easy_setopt(easy, CURLOPT_CLOSESOCKETFUNCTION, close_socket);
	curl_easy_setopt(easy, CURLOPT_CLOSESOCKETDATA, sockets);
}

void zf_dialer_reset(ZfDialer *dialer)
{
	*dialer = (ZfDialer){ .sockets = dialer->sockets, .may_skip = true };
}

bool zf_dialer_should_redial(ZfDialer *dialer)
{
	if (dialer->skipped == 0)
		return false;
	if (!dialer->has_opened)
		dialer->sockets->addresses = dialer->skipped;
	*dialer = (ZfDialer){ .sockets = dialer->sockets };
	return true;
}

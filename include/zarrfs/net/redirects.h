/* Under a guard, and with secrets, redirects are followed here and not by libcurl. */
#pragma once

#include "zarrfs/net/server.h"

/* Starts as zeros. With a count of 0, the next request goes to the server itself again. */
typedef struct {
	char *url; /* last asked for or pointed to, if a redirect from it may be followed */
	unsigned count;
} ZfRedirects;

/* As the server's dialect would, for where the redirects so far have led. */
void zf_redirects_prepare(ZfRedirects *redirects, const ZfServer *server, const ZfFetch *fetch,
                          ZfRequest *request);

bool zf_is_redirect_to_follow(const ZfRedirects *redirects, const ZfResponse *response);

/* `guard` may be NULL. */
bool zf_redirects_take(ZfRedirects *redirects, const ZfGuard *guard, const ZfResponse *response,
                       GError **error);

/* Fails, giving the address to use, if the response redirects to a bucket or a repository. */
bool zf_check_redirect_to_store(const ZfResponse *response, GError **error);

/* To another name on another host, as a login page, whose refusal says nothing of the key. */
bool zf_redirects_lead_elsewhere(const ZfRedirects *redirects, const ZfServer *server,
                                 const ZfFetch *fetch, const ZfResponse *response);

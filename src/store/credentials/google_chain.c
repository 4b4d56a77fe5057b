#include "zarrfs/store/credentials/google_chain.h"

#include "zarrfs/base/error.h"
#include "zarrfs/store/credentials/aws_chain.h"
#include "zarrfs/store/credentials/command.h"
#include "zarrfs/store/store.h"

#define TOKEN_LIFE (20 * G_TIME_SPAN_MINUTE) /* a command may print one that is not new */

static ZfCredentials *ask_for_token(const char *command, GError **error)
{
	g_autoptr(GString) output = zf_command_output(command, error);
	g_autoptr(ZfCredentials) credentials =
	        output ? zf_credentials_new(NULL, NULL, output->str, "its output", error) : NULL;

	if (credentials && !credentials->token)
		return zf_fail_null(error, FAILED, "--token-command printed nothing");
	if (credentials)
		credentials->expires = g_get_real_time() + TOKEN_LIFE;
	g_prefix_error(error, "--token-command: ");
	return g_steal_pointer(&credentials);
}

/* Amazon's keys are never sent to Google unasked. */
ZfCredentials *zf_google_find_credentials(const void *context, GError **error)
{
	const ZfStoreOptions *options = context;

	if (options->no_sign_request || options->profile)
		return zf_aws_find_credentials(options, error);
	if (options->token_command)
		return ask_for_token(options->token_command, error);

	ZfCredentials *credentials =
	        zf_credentials_new(g_getenv("GS_ACCESS_KEY_ID"), g_getenv("GS_SECRET_ACCESS_KEY"),
	                           NULL, "the environment", error);

	if (credentials)
		credentials->is_fixed = true;
	return credentials;
}

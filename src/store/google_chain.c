#include "zarrfs/store/google_chain.h"

#include "zarrfs/base/error.h"
#include "zarrfs/store/aws_chain.h"
#include "zarrfs/store/errand.h"
#include "zarrfs/store/store.h"

#define TOKEN_LIFE (20 * G_TIME_SPAN_MINUTE) /* a command may print one that is not new */

static ZfKeys *ask_for_token(const char *command, GError **error)
{
	g_autoptr(GString) output = zf_errand_command(command, error);
	g_autoptr(ZfKeys) keys =
	        output ? zf_keys_new(NULL, NULL, output->str, "its output", error) : NULL;

	if (keys && !keys->token)
		return zf_fail_null(error, FAILED, "--token-command printed nothing");
	if (keys)
		keys->expires = g_get_real_time() + TOKEN_LIFE;
	g_prefix_error(error, "--token-command: ");
	return g_steal_pointer(&keys);
}

/* Amazon's keys are never sent to Google unasked. */
ZfKeys *zf_google_find_keys(const void *context, GError **error)
{
	const ZfStoreOptions *options = context;

	if (options->no_sign_request || options->profile)
		return zf_aws_find_keys(options, error);
	if (options->token_command)
		return ask_for_token(options->token_command, error);

	ZfKeys *keys = zf_keys_new(g_getenv("GS_ACCESS_KEY_ID"), g_getenv("GS_SECRET_ACCESS_KEY"),
	                           NULL, "the environment", error);

	if (keys)
		keys->is_fixed = true;
	return keys;
}

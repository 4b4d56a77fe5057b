#include "zarrfs/engine/opening.h"

#include "zarrfs/base/util.h"
#include "zarrfs/net/fetch.h"

/* Counted, since the openers may answer long after the read has ended. */
typedef struct ZfOpeningWait {
	GDestroyNotify resume;
	void *context;

	GMutex lock;
	size_t pending;
	bool is_asking; /* so that the read must not end yet, which would let its members go */
	bool has_resumed;
	GError *error;
} Wait;

static void add_member(void *members, const ZfMember *member)
{
	GPtrArray **list = members;

	*list = *list ? *list : g_ptr_array_new();
	g_ptr_array_add(*list, (void *)member);
}

GPtrArray *zf_list_unopened(const GArray *outputs)
{
	GPtrArray *members = NULL;

	for (guint i = 0; i < outputs->len; i++)
		zf_run_unopened(&g_array_index(outputs, ZfRunOutput, i).run, SIZE_MAX, add_member,
		                &members);
	return members;
}

static void clear_wait(void *data)
{
	Wait *wait = data;

	g_clear_error(&wait->error);
	g_mutex_clear(&wait->lock);
}

/* Takes the lock, which the caller holds, and a reference. */
static void resume_if_due(Wait *wait, const GError *error)
{
	if (error && !wait->error && !wait->has_resumed)
		wait->error = g_error_copy(error);

	bool is_due = !wait->has_resumed && !wait->is_asking && (wait->pending == 0 || wait->error);

	wait->has_resumed |= is_due;
	g_mutex_unlock(&wait->lock);
	if (is_due)
		wait->resume(wait->context);
	g_atomic_rc_box_release_full(wait, clear_wait);
}

static void take_answer(void *context, const GError *error)
{
	Wait *wait = context;

	g_mutex_lock(&wait->lock);
	wait->pending--;
	resume_if_due(wait, error);
}

void zf_opening_start(ZfOpening *opening, const GPtrArray *members, GDestroyNotify resume,
                      void *context)
{
	Wait *wait = g_atomic_rc_box_new(Wait);

	*wait = (Wait){
		.resume = resume, .context = context, .pending = members->len, .is_asking = true
	};
	g_mutex_init(&wait->lock);
	opening->wait = g_atomic_rc_box_acquire(wait);
	if (opening->is_cancelled)
		zf_opening_cancel(opening);
	ZF_EACH (ZfMember, member, members)
		zf_member_open(member, take_answer, g_atomic_rc_box_acquire(wait));
	g_mutex_lock(&wait->lock);
	wait->is_asking = false;
	resume_if_due(wait, NULL);
}

void zf_opening_cancel(ZfOpening *opening)
{
	g_autoptr(GError) error = NULL;

	opening->is_cancelled = true;

	Wait *wait = opening->wait;

	if (!wait)
		return;
	zf_fail_cancelled(&error);
	g_mutex_lock(&wait->lock);
	resume_if_due(g_atomic_rc_box_acquire(wait), error);
}

GError *zf_opening_take_error(ZfOpening *opening)
{
	Wait *wait = opening->wait;

	if (!wait)
		return NULL;

	ZF_LOCK_SCOPE(&wait->lock);

	return g_steal_pointer(&wait->error);
}

void zf_opening_clear(ZfOpening *opening)
{
	if (opening->wait)
		g_atomic_rc_box_release_full(opening->wait, clear_wait);
}

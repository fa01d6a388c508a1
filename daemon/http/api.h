/* The paths under /api/, which only the dashboard's page reads. */
#ifndef HTTP_API_H
#define HTTP_API_H

#include "daemon/http/views.h"
#include "daemon/http/visit.h"
#include "daemon/net/connection.h"

/*   /api/list     a page of sessions: `after` a name, holding the text `search`, in `state`
 *   /api/stats    the stats of `session`, without its features or experts
 *   /api/picture  what picture.h describes, if `session` is still that `instance`
 *   /api/doors    {host, port, socket, needs_token}: how a client reaches this daemon
 *
 * The first three are views. Their header Age gives the seconds since their figures were true, and
 * Rest the seconds for which each answer is kept. */
enum MHD_Result api_answer(struct views *views, const struct connections *connections,
                           struct visit *visit);

#endif

/* Who may use the server. */
#pragma once

#include "server/request.h"

/* Refuses a request without the token, and one that another site's page made a browser send. */
tc_status tc_guard_check(tc_request *request);
